"""The admission plugins, each with the settings that it cannot start without."""

from typing import Any

from ...config.flag_rules import NEED_A_CONFIG_FILE
from ...documents import for_people
from .draft import Draft
from .forms import items, mapping, number, text

_PLUGINS, _SWITCH = "kube_apiserver_enable_admission_plugins", "kube_apiserver_admission_control_config_file"
_LIMITS, _QUOTA = "kube_apiserver_admission_event_rate_limits", "kube_resource_quota_limited_resources"
_SELECTOR = "kube_apiserver_admission_plugins_podnodeselector_default_node_selector"
_POD_SECURITY = "kube_pod_security_use_default"
#: Kubespray's defaults.
_LEVELS = {"enforce": "baseline", "audit": "restricted", "warn": "restricted"}
_EXEMPTIONS = {"namespaces": "namespaces", "usernames": "usernames", "runtime_class_names": "runtimeClasses"}
_FILE_FLAG = "admission-control-config-file"
_API = "apiserver.config.k8s.io/v1"


def map_admission(draft: Draft) -> None:
    plugins = draft.get(_PLUGINS, items) or []
    # Kubespray gives a plugin its settings only if the plugin is named, and this switch is on.
    configured = plugins if draft.is_on(_SWITCH) else []
    settings = {plugin: found for plugin in configured if (found := _settings_of(draft, plugin))}
    if "PodSecurity" not in configured and draft.is_on(_POD_SECURITY):
        cause = f"does nothing without {_SWITCH} and the plugin PodSecurity, so it was left out"
        draft.decide(f"{_POD_SECURITY}: {cause}. To enforce levels, set security.podSecurity.")
    _put_settings(draft, settings)
    has_own_file = ("apiServer", "extraArgs", _FILE_FLAG) in draft.origins
    lacking = [each for each in plugins if each in NEED_A_CONFIG_FILE and each not in settings and not has_own_file]
    for plugin in lacking:
        remedy = f"Put its settings in apiServer.files.{_FILE_FLAG}, and enable it."
        draft.decide(f"{_PLUGINS}: {plugin} was left out, since it cannot start without settings. {remedy}")
    kept = [each for each in plugins if each not in lacking]
    if kept:
        draft.put("apiServer.extraArgs.enable-admission-plugins", ",".join(kept), _PLUGINS)


def _settings_of(draft: Draft, plugin: str) -> tuple[str, dict[str, Any]] | None:
    """Returns the variables that were read, and the plugin's configuration."""
    if plugin == "EventRateLimit" and (limits := draft.get(_LIMITS, _limits)):
        kind = {"apiVersion": "eventratelimit.admission.k8s.io/v1alpha1", "kind": "Configuration"}
        return _LIMITS, kind | {"limits": limits}
    if plugin == "PodNodeSelector" and (selector := draft.get(_SELECTOR, text)):
        return _SELECTOR, {"podNodeSelectorPluginConfig": {"clusterDefaultNodeSelector": selector}}
    if plugin == "ResourceQuota" and (limited := draft.get(_QUOTA, lambda given: list(map(mapping, given)))):
        return _QUOTA, {"apiVersion": _API, "kind": "ResourceQuotaConfiguration", "limitedResources": limited}
    if plugin == "PodSecurity" and draft.is_on(_POD_SECURITY):
        return _pod_security(draft)
    return None


def _limits(given: Any) -> list[dict[str, Any]]:
    return [
        {"type": text(limit["type"]), "qps": number(limit["qps"]), "burst": number(limit["burst"])}
        | ({"cacheSize": number(limit["cache_size"])} if "cache_size" in limit else {})
        for limit in mapping(given).values()
    ]


def _pod_security(draft: Draft) -> tuple[str, dict[str, Any]] | None:
    of_levels = {f"kube_pod_security_default_{mode}": mode for mode in _LEVELS}
    of_exemptions = {f"kube_pod_security_exemptions_{name}": key for name, key in _EXEMPTIONS.items()}
    levels = {mode: draft.get(name, text) or _LEVELS[mode] for name, mode in of_levels.items()}
    exempt = {key: found for name, key in of_exemptions.items() if (found := draft.get(name, items))}
    names = [_POD_SECURITY, *filter(draft.has, [*of_levels, *of_exemptions])]
    if draft.leave_open_if_unreadable(("security", "podSecurity"), *names):
        return None
    kind = {"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration"}
    return ", ".join(names), kind | {"defaults": levels, "exemptions": exempt}


def _put_settings(draft: Draft, settings: dict[str, tuple[str, dict[str, Any]]]) -> None:
    """The API server takes one file for all plugins. `security.podSecurity` is such a file, with nothing else in it."""
    if not settings:
        return
    origin = ", ".join([_SWITCH, *(names for names, _ in settings.values())])
    configurations = {plugin: configuration for plugin, (_, configuration) in settings.items()}
    pod_security = configurations.get("PodSecurity")
    if pod_security:
        exempt = pod_security["exemptions"]
        if len(settings) == 1 and exempt.keys() <= {"namespaces"}:
            namespaces = {"exemptNamespaces": exempt["namespaces"]} if exempt else {}
            draft.put("security.podSecurity", pod_security["defaults"] | namespaces, origin)
            return
        # The pod network runs there.
        exempt["namespaces"] = list(dict.fromkeys(["kube-system", *exempt.get("namespaces", [])]))
    plugins = [{"name": plugin, "configuration": each} for plugin, each in configurations.items()]
    content = for_people({"apiVersion": _API, "kind": "AdmissionConfiguration", "plugins": plugins})
    draft.put(("apiServer", "files", _FILE_FLAG, "content"), content, origin)
