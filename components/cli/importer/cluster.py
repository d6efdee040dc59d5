"""The variables of Kubernetes' own components, and of the addons."""

import re
from collections.abc import Callable
from typing import Any

from ... import catalog
from .draft import Draft, UnusableError, flag
from .nodes import node_name


def _gates(given: list[str]) -> dict[str, bool]:
    return {name.strip(): flag(value.strip()) for name, value in (each.split("=") for each in given)}


def _flags(given: dict[str, Any]) -> dict[str, Any]:
    return {name: str(value) if isinstance(value, float) else value for name, value in given.items()}


def _variables(given: dict[str, Any]) -> dict[str, str]:
    if any(re.search("PASS|TOKEN|SECRET", name.upper()) for name in given):
        raise UnusableError("seems to hold a secret")
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in given.items()}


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
]
_COPIES: list[tuple[str, str, Callable[[Any], Any]]] = [
    (
        "kube_apiserver_enable_admission_plugins",
        "apiServer.extraArgs.enable-admission-plugins",
        lambda given: ",".join(given),
    ),
    (
        "kube_apiserver_disable_admission_plugins",
        "apiServer.extraArgs.disable-admission-plugins",
        lambda given: ",".join(given),
    ),
    ("kube_apiserver_node_port_range", "apiServer.extraArgs.service-node-port-range", str),
    ("event_ttl_duration", "apiServer.extraArgs.event-ttl", str),
    ("kube_feature_gates", "featureGates", _gates),
    ("etcd_extra_vars", "etcd.extraEnv", _variables),
    ("etcd_metrics_port", "etcd.extraArgs.listen-metrics-urls", lambda port: f"http://0.0.0.0:{int(port)}"),
    ("kube_encrypt_secret_data", "security.encryptSecrets", flag),
    ("kubernetes_audit", "security.audit", flag),
    ("audit_log_maxage", "security.auditLog.maxAge", int),
    ("audit_log_maxbackups", "security.auditLog.maxBackups", int),
    ("audit_log_maxsize", "security.auditLog.maxSize", int),
    ("kubelet_rotate_server_certificates", "security.kubeletCertificates", flag),
    ("auto_renew_certificates", "certificates.autoRenew", flag),
    ("additional_sysctl", "hosts.sysctls", lambda given: {each["name"]: str(each["value"]) for each in given}),
    ("cloud_provider", "cloudProvider", str),
    ("serial", "maxUnavailable", str),
    ("drain_timeout", "timeouts.drain", _seconds),
]
_KUBELET: list[tuple[str, tuple[str, ...], Callable[[Any], Any]]] = [
    ("kubelet_config_extra_args", (), dict),
    ("kubelet_max_pods", ("maxPods",), int),
    ("kubelet_fail_swap_on", ("failSwapOn",), flag),
    ("kube_cpu_reserved", ("kubeReserved", "cpu"), str),
    ("kube_memory_reserved", ("kubeReserved", "memory"), str),
    ("system_cpu_reserved", ("systemReserved", "cpu"), str),
    ("system_memory_reserved", ("systemReserved", "memory"), str),
]
_OIDC = {
    "url": "issuerUrl",
    "client_id": "clientId",
    "username_claim": "usernameClaim",
    "username_prefix": "usernamePrefix",
    "groups_claim": "groupsClaim",
    "groups_prefix": "groupsPrefix",
}
_ADDONS = {
    "metrics_server_enabled": "metricsServer",
    "metallb_enabled": "metallb",
    "local_path_provisioner_enabled": "localPath",
    "argocd_enabled": "argoCd",
    "gateway_api_enabled": "gatewayApi",
    "cert_manager_enabled": "certManager",
    "csi_snapshot_controller_enabled": "csiSnapshots",
    "prometheus_operator_crds_enabled": "prometheusCrds",
}


def map_version(draft: Draft, given: str | None) -> None:
    found, newest = (draft.get("kube_version", str) or "").removeprefix("v"), catalog.kubernetes_versions()[-1]
    if given:
        draft.put("kubernetesVersion", given, "--kubernetes-version")
        if found:
            draft.skip("kube_version", "replaced by --kubernetes-version")
    elif found in catalog.kubernetes_versions():
        draft.put("kubernetesVersion", found, "kube_version")
    else:
        draft.put("kubernetesVersion", newest, "the newest supported version")
        cause = f"{found} is not supported" if found else "is not set"
        draft.decide(f"kube_version: {cause}, so {newest} was taken. Choose with --kubernetes-version.")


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
    _map_kubelet(draft)
    if draft.is_on("kube_oidc_auth"):
        for name, key in _OIDC.items():
            draft.copy(f"kube_oidc_{name}", ("security", "oidc", key), str)
    if draft.is_on("kube_pod_security_use_default"):
        for mode, level in (("enforce", "baseline"), ("audit", "restricted"), ("warn", "restricted")):
            if not draft.copy(f"kube_pod_security_default_{mode}", ("security", "podSecurity", mode), str):
                draft.put(("security", "podSecurity", mode), level, "kube_pod_security_use_default")
        draft.copy("kube_pod_security_exemptions_namespaces", "security.podSecurity.exemptNamespaces", list)


def _map_kubelet(draft: Draft) -> None:
    """A setting that all hosts share goes under `kubelet`. Any other goes under its node."""
    for name, path, convert in _KUBELET:
        found = {host: draft.of_host(host, name, convert) for host in draft.hosts}
        is_common = all(value == found[draft.hosts[0]] for value in found.values())
        for host, value in found.items():
            place = ("kubelet", "config", *path)
            if not is_common:
                place = ("nodes", node_name(host), *place)
            if isinstance(value, dict):
                draft.put_entries(place, value, name)
            elif value is not None:
                draft.put(place, value, name)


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


def map_addons(draft: Draft) -> None:
    enabled = {key for name, key in _ADDONS.items() if draft.is_on(name)}
    for name, key in _ADDONS.items():
        if key in enabled:
            draft.put(("addons", key, "enabled"), True, name)
    if "gatewayApi" in enabled:
        draft.copy("gateway_api_channel", "addons.gatewayApi.channel", str)
    if "localPath" in enabled:
        draft.copy("local_path_provisioner_claim_root", "addons.localPath.path", str)
        if not draft.copy("local_path_provisioner_is_default_storageclass", "addons.localPath.defaultClass", flag):
            draft.put("addons.localPath.defaultClass", True, "Kubespray's default")
    if "metallb" in enabled:
        draft.copy("metallb_ip_range", "addons.metallb.pools.default.addresses", _ranges)
        if draft.get("metallb_protocol", str) == "bgp":
            draft.decide("metallb_protocol: is bgp. Set the pool's protocol, and addons.metallb.peers.")
        pools, peers, rest = draft.get("metallb_config", _metallb) or _metallb({})
        for section, entries in (("peers", peers), ("pools", pools)):
            for name, entry in entries.items():
                draft.put(("addons", "metallb", section, node_name(name)), entry, "metallb_config")
        if rest:
            draft.decide(f"metallb_config: has {', '.join(rest)}, for which there are only addons.metallb.patches.")


def _ranges(given: list[str]) -> list[str]:
    return [each.replace(" ", "") for each in given]


def _metallb(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """Returns the pools, the peers, and the names of the settings that have no key."""
    routers = (given.get("layer3") or {}).get("metallb_peers", {})
    routed = {pool for peer in routers.values() for pool in peer.get("address_pool", [])}
    pools = {
        name: {"addresses": _ranges(pool["ip_range"]), "autoAssign": flag(pool.get("auto_assign", True))}
        | ({"protocol": "bgp"} if name in routed else {})
        for name, pool in given.get("address_pools", {}).items()
    }
    peers = {
        name: {"address": peer["peer_address"], "asn": int(peer["peer_asn"]), "localAsn": int(peer["my_asn"])}
        for name, peer in routers.items()
    }
    rest = {*given, *(given.get("layer3") or {}), *(key for peer in routers.values() for key in peer)}
    taken = {"address_pools", "layer2", "layer3", "metallb_peers", "address_pool", "peer_address", "peer_asn", "my_asn"}
    return pools, peers, sorted(rest - taken)
