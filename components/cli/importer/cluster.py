"""The variables of Kubernetes' control plane."""

import base64
import re
from collections.abc import Callable
from typing import Any

from ... import catalog
from ...config.control_plane import names_a_file
from ...config.stack_yaml import YamlError, compose, value_of
from .draft import Draft
from .forms import UnusableError, flag, items, mapping, number, text, texts
from .nodes import node_name


def _gates(given: Any) -> dict[str, bool]:
    return {name.strip(): flag(value.strip()) for name, value in (each.split("=") for each in items(given))}


def _flags(given: dict[str, Any]) -> dict[str, Any]:
    return {name: str(value) if isinstance(value, float) else value for name, value in mapping(given).items()}


def _variables(given: dict[str, Any]) -> dict[str, str]:
    if any(re.search("PASS|TOKEN|SECRET", name.upper()) for name in given):
        raise UnusableError("seems to hold a secret")
    return texts(given)


def _joined(given: Any) -> str:
    return ",".join(items(given))


def _volumes(given: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        node_name(text(each["name"])): {
            "hostPath": text(each["hostPath"]),
            "mountPath": text(each["mountPath"]),
            "readOnly": flag(each.get("readOnly", not flag(each.get("writable", False)))),
        }
        for each in given
    }


def _audit_rules(given: Any) -> list[dict[str, Any]]:
    """Kubespray has them as the text of a YAML list."""
    try:
        rules = compose(text(given).encode())
    except YamlError:
        raise UnusableError("is not a YAML list of rules") from None
    return list(map(mapping, value_of(rules))) if rules else []


def _seconds(given: Any) -> int:
    parts = re.fullmatch(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s?)?", str(given))
    if not parts:
        raise ValueError("not a duration")
    hours, minutes, seconds = (int(count or 0) for count in parts.groups())
    return hours * 3600 + minutes * 60 + seconds


#: Each row has a variable, its key, and the function that converts its value.
_MAPPINGS: list[tuple[str, str, Callable[[Any], Any]]] = [
    ("kube_kubeadm_apiserver_extra_args", "apiServer.extraArgs", _flags),
    ("kube_kubeadm_controller_extra_args", "controllerManager.extraArgs", _flags),
    ("kube_kubeadm_scheduler_extra_args", "scheduler.extraArgs", _flags),
    ("apiserver_extra_volumes", "apiServer.extraVolumes", _volumes),
    ("controller_manager_extra_volumes", "controllerManager.extraVolumes", _volumes),
    ("scheduler_extra_volumes", "scheduler.extraVolumes", _volumes),
]
_COPIES: list[tuple[str, str, Callable[[Any], Any]]] = [
    ("kube_apiserver_disable_admission_plugins", "apiServer.extraArgs.disable-admission-plugins", _joined),
    ("kube_api_runtime_config", "apiServer.extraArgs.runtime-config", _joined),
    ("kube_apiserver_node_port_range", "apiServer.extraArgs.service-node-port-range", text),
    ("event_ttl_duration", "apiServer.extraArgs.event-ttl", text),
    ("kube_feature_gates", "featureGates", _gates),
    ("etcd_extra_vars", "etcd.extraEnv", _variables),
    ("etcd_quota_backend_bytes", "etcd.extraArgs.quota-backend-bytes", text),
    ("etcd_heartbeat_interval", "etcd.extraArgs.heartbeat-interval", text),
    ("etcd_election_timeout", "etcd.extraArgs.election-timeout", text),
    ("etcd_metrics_port", "etcd.extraArgs.listen-metrics-urls", lambda port: f"http://0.0.0.0:{number(port)}"),
    ("kube_encrypt_secret_data", "security.encryptSecrets", flag),
    ("kubernetes_audit", "security.audit", flag),
    ("audit_policy_custom_rules", "security.auditLog.rules", _audit_rules),
    ("audit_log_maxage", "security.auditLog.maxAge", number),
    ("audit_log_maxbackups", "security.auditLog.maxBackups", number),
    ("audit_log_maxsize", "security.auditLog.maxSize", number),
    ("kubelet_rotate_server_certificates", "security.kubeletCertificates", flag),
    ("auto_renew_certificates", "certificates.autoRenew", flag),
    ("cloud_provider", "cloudProvider", text),
    ("serial", "maxUnavailable", text),
    ("drain_timeout", "timeouts.drain", _seconds),
]
_OIDC = {
    "url": "issuerUrl",
    "client_id": "clientId",
    "username_claim": "usernameClaim",
    "username_prefix": "usernamePrefix",
    "groups_claim": "groupsClaim",
    "groups_prefix": "groupsPrefix",
}


def map_version(draft: Draft, given: str | None) -> None:
    found = (draft.get("kube_version", text) or "").removeprefix("v")
    if given:
        draft.put("kubernetesVersion", given, "--kubernetes-version")
        if found:
            draft.skip("kube_version", "replaced by --kubernetes-version")
    elif draft.leave_open_if_unreadable(("kubernetesVersion",), "kube_version"):
        return
    elif found in catalog.kubernetes_versions():
        draft.put("kubernetesVersion", found, "kube_version")
    else:
        cause = f"kube_version is {found}, which is not supported" if found else "kube_version is not set"
        draft.leave_open(("kubernetesVersion",), "kube_version", f"{cause}. Write one of `slipway versions`.")


def map_components(draft: Draft) -> None:
    for name, key, convert in _MAPPINGS:
        draft.copy_entries(name, key, convert)
    for name, key, convert in _COPIES:
        draft.copy(name, key, convert)
    _map_anonymous_auth(draft)
    for name in ("kube_encrypt_secret_data", "kubernetes_audit", "auto_renew_certificates"):
        if draft.get(name, flag) is False:
            draft.decide(f"{name}: was kept off, as in Kubespray's sample. Slipway's default is on.")
    if draft.values.get("cloudProvider") == "external":
        draft.decide("cloud_provider: bring the cloud controller under charts or manifests, with early: true.")
    _map_etcd_timing(draft)
    _report_named_files(draft)
    if draft.is_on("kube_oidc_auth"):
        for name, key in _OIDC.items():
            draft.copy(f"kube_oidc_{name}", ("security", "oidc", key), text)
        draft.copy("kube_oidc_ca_cert", "security.oidc.ca", lambda given: base64.b64decode(given).decode())


def _map_etcd_timing(draft: Draft) -> None:
    """etcd does not start unless the election lasts five heartbeats, so one of them brings the other."""
    defaults = {"heartbeat-interval": "250", "election-timeout": "5000"}
    given = draft.values.get("etcd", {}).get("extraArgs", {})
    if given.keys() & defaults:
        missing = {name: value for name, value in defaults.items() if name not in given}
        draft.put_entries(("etcd", "extraArgs"), missing, "Kubespray's default")


def _report_named_files(draft: Draft) -> None:
    for path, origin in draft.origins.items():
        if path[1:2] == ("extraArgs",) and names_a_file(str(path[2])):
            remedy = f"Move the flag to {path[0]}.files, or put the file on each control plane."
            draft.decide(f"{origin}: {path[2]} names a file, which the inventory does not hold. {remedy}")


def _map_anonymous_auth(draft: Draft) -> None:
    """The flag would fail the health checks, which have no credentials."""
    path = ("apiServer", "extraArgs", "anonymous-auth")
    if path in draft.origins and str(draft.values["apiServer"]["extraArgs"]["anonymous-auth"]).lower() == "false":
        draft.put("security.restrictAnonymous", True, draft.origins[path])
        draft.remove(path)
    is_allowed = draft.get("kube_api_anonymous_auth", flag)
    if is_allowed is False:
        draft.put("security.restrictAnonymous", True, "kube_api_anonymous_auth")
    elif is_allowed:
        draft.skip("kube_api_anonymous_auth", "what Slipway does anyway")
