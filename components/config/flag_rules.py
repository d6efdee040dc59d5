"""Rules for flags with which the control plane would fail, or fail its health checks. See rules.py for `intact`."""

from collections.abc import Iterator

from .control_plane import Component, items_of
from .models import ClusterConfig
from .problems import Intact, Problem, show

#: Go's spellings of false. It refuses `no` and `off`.
_FALSE = ("0", "f", "F", "false", "False", "FALSE")
_NOT_BOOLEAN = ("no", "off")
#: The API server exits if one of these admission plugins has no settings.
NEED_A_CONFIG_FILE = ("EventRateLimit", "ImagePolicyWebhook")


def _is_off(component: Component, flag: str) -> bool:
    values = component.extra_args.get(flag)
    if not values:
        return False
    return values[-1] in _FALSE or values[-1].lower() in _NOT_BOOLEAN


def _api_server(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    server, path = config.api_server, ("apiServer", "extraArgs")
    if _is_off(server, "anonymous-auth"):
        text = "is false, which fails the health checks and joins. Remove it, and set security.restrictAnonymous: true."
        yield Problem((*path, "anonymous-auth"), text)
    if _is_off(server, "enable-bootstrap-token-auth"):
        text = "is false, so no node could join. Remove it: Slipway revokes its token after each join."
        yield Problem((*path, "enable-bootstrap-token-auth"), text)
    if _is_off(server, "allow-privileged") and (config.runs_kube_proxy or config.network.cni != "none"):
        text = "is false, so kube-proxy and the pod network could not run. Remove it, and use security.podSecurity."
        yield Problem((*path, "allow-privileged"), text)
    if {"authorization-mode", "authorization-config"} <= server.extra_args.keys():
        yield Problem((*path, "authorization-mode"), "cannot be used with authorization-config. Remove one of them.")


def _admission(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    flags, path = config.api_server.extra_args, ("apiServer", "extraArgs", "disable-admission-plugins")
    disabled = items_of(flags.get("disable-admission-plugins", []))
    for plugin in items_of(flags.get("enable-admission-plugins", [])):
        if plugin in disabled:
            yield Problem(path, f"has {show(plugin)}, which enable-admission-plugins has too. Keep it in one of them.")
        elif plugin in NEED_A_CONFIG_FILE and "admission-control-config-file" not in flags:
            text = f"has {plugin}, which needs settings. Give them in apiServer.files.admission-control-config-file."
            yield Problem(("apiServer", "extraArgs", "enable-admission-plugins"), text)
    if config.security.pod_security and "PodSecurity" in disabled:
        yield Problem(path, "has PodSecurity, so security.podSecurity would do nothing. Remove one of them.")


def _anonymous(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    """restrictAnonymous writes an authentication config, and the API server refuses these flags with one."""
    if not config.security.restrict_anonymous:
        return
    path = ("security", "restrictAnonymous")
    for flag in sorted(config.api_server.extra_args):
        if flag == "authentication-config":
            remedy = "Remove the key, and put `anonymous` in your file, as docs/configuration.md shows."
            yield Problem(path, f"cannot be used with the flag {flag} of apiServer. {remedy}")
        elif flag.startswith("oidc-"):
            yield Problem(path, f"cannot be used with the flag {flag} of apiServer. Use security.oidc in its place.")
        elif flag == "anonymous-auth" and not _is_off(config.api_server, flag):
            yield Problem(path, f"cannot be used with the flag {flag} of apiServer. Remove the flag.")


def _controllers(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for key, component in (("controllerManager", config.controller_manager), ("scheduler", config.scheduler)):
        addresses = component.extra_args.get("bind-address", [])
        if addresses and addresses[-1] not in ("127.0.0.1", "0.0.0.0", "::"):
            text = "would hide it from its health check on 127.0.0.1. Use 0.0.0.0 or '::' to listen on every address."
            yield Problem((key, "extraArgs", "bind-address"), text)
        if _is_off(component, "leader-elect") and len(config.control_planes) > 1:
            text = "is false, so every control plane would act on the same objects at once. Remove it."
            yield Problem((key, "extraArgs", "leader-elect"), text)
    if _is_off(config.controller_manager, "use-service-account-credentials"):
        text = "is false, which leaves the controllers without their permissions. Remove it."
        yield Problem(("controllerManager", "extraArgs", "use-service-account-credentials"), text)


def _etcd(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    """kubeadm probes the first of these URLs, with no client certificate."""
    urls = config.etcd.extra_args.get("listen-metrics-urls")
    if urls and not urls[-1].startswith("http://"):
        text = "must start with an http:// URL, for etcd's health check. Put http://127.0.0.1:2381 first, and a comma."
        yield Problem(("etcd", "extraArgs", "listen-metrics-urls"), text)


FLAG_RULES = (_api_server, _admission, _anonymous, _controllers, _etcd)
