"""Reports the variables that were not mapped. Their values are never shown: any may be a secret."""

import re
from typing import Any

from .draft import UNDECIDED, Draft

#: By reason, a pattern of the variables that change nothing here, whatever their values.
_NOT_NEEDED = {
    "Ansible's own": r"ansible_python_interpreter|unsafe_show_logs|retry_stagger|credentials_dir",
    "Slipway has its own directories, users and downloads": (
        r"bin_dir|local_release_dir|kube_(owner|cert_group)|kube_(config|script|manifest|cert|token|users)_dir"
        r"|etcd_(cert|config)_dir|\w*kubelet_config(uration)?_dir|kubeadm_patches_dir|download_\w+|skip_downloads"
        r"|audit_log_path|allow_unsupported_distribution_setup"
    ),
    "kubeadm and Slipway manage this": (
        r"etcd_(member_name|deployment_type|kubeadm_enabled|address)|kubelet_(deployment_type|csr_approver_\w+)"
        r"|kubeadm_(certificate_key\w*|(init_)?upload_certs)|kube_apiserver_ip|skydns_server\w*|dnsmasq_dns_server"
        r"|loadbalancer_apiserver_(type|port|healthcheck_port)|nodelocaldns_(ip|\w*health_port|secondary_\w+)"
        r"|auto_renew_certificates_systemd_calendar|no_proxy_exclude_workers|resolvconf_mode"
        r"|metrics_server_kubelet_\w+|force_certificate_regeneration|coredns_k8s_external_zone"
    ),
    "the kubeconfig is a stack output, and Helm runs where Pulumi does": r"kube(config|ctl)_localhost|helm_\w+",
    "Slipway runs containerd": r"docker_\w+",
}
#: Values that say no more than what Slipway does anyway.
_AS_HERE: dict[str, Any] = {
    "container_manager": "containerd",
    "dns_mode": "coredns",
    "k8s_image_pull_policy": "IfNotPresent",
    "kube_apiserver_bind_address": "0.0.0.0",
    "kube_apiserver_port": 6443,
    "kube_authorization_modes": ["Node", "RBAC"],
    "cert_manager_namespace": "cert-manager",
    "metallb_namespace": "metallb-system",
    "local_path_provisioner_namespace": "local-path-storage",
    "local_path_provisioner_reclaim_policy": "Delete",
    "local_path_provisioner_storage_class": "local-path",
}
_ADVICE = {
    r"ingress_nginx_\w+": "ingress-nginx is retired. Use addons.gatewayApi with addons.envoyGateway.",
    r"dashboard_\w+": "the Dashboard is retired. Headlamp can come under charts.",
    r"(efk|istio|krew|podsecuritypolicy|pod_security_policy)_enabled": "is retired, in Kubespray too.",
    r"ntp_\w+": "Slipway does not set the hosts' clocks. Have their own system do it.",
    r"searchdomains|ndots": "pods get the search domains of their host. Set them there, or in a pod's dnsConfig.",
    r"external_\w+|\w+_csi_\w+": "a cloud's controller and CSI driver come under charts or manifests.",
    r"container_manager": "Slipway runs containerd only.",
    r"kube_vip_\w+": "Slipway's kube-vip only holds the API's address, by ARP. For Services use addons.metallb.",
    r"drain_grace_period": "each pod gets its own grace period, within timeouts.drain.",
    r"\w+_download_url|files_repo": "`slipway mirror` fills a mirror for mirror.files.",
    r"kube_oidc_ca_file": "put the certificate's text in security.oidc.ca.",
}
#: By the start of their names, the switch without which variables do nothing.
_SWITCHES = {
    "kube_oidc_": "kube_oidc_auth",
    "kube_pod_security_": "kube_pod_security_use_default",
    "kube_apiserver_admission_": "kube_apiserver_admission_control_config_file",
    **{
        f"{name}_": f"{name}_enabled"
        for name in ("metallb", "ingress_nginx", "dashboard", "kube_vip", "ntp", "cert_manager", "metrics_server")
    },
    "local_path_provisioner_": "local_path_provisioner_enabled",
}
_NETWORKS = {
    "calico_": "calico",
    "cilium_": "cilium",
    "flannel_": "flannel",
    "kube_router_": "kube-router",
    "weave_": "weave",
}
_OFF: tuple[object, ...] = (False, None, "", [], {}, "false", "False", "no")


def report_leftovers(draft: Draft) -> None:
    given: dict[str, list[Any]] = {}
    for host in draft.all_hosts:
        for name, value in draft.inventory.variables[host].items():
            given.setdefault(name, []).append(value)
    undecided: dict[str, list[str]] = {}
    reported = _reported_variables(draft)
    for name in sorted(given.keys() - reported):
        reason = _why_not_needed(draft, name, given)
        if reason:
            draft.skip(name, reason)
        else:
            undecided.setdefault(_advice_for(name), []).append(name)
    for advice, names in undecided.items():
        draft.decide(f"{', '.join(names)}: {advice}")


def _reported_variables(draft: Draft) -> set[str]:
    subjects = [*draft.origins.values(), *(decision.partition(":")[0] for decision in draft.decisions)]
    return set(re.findall(r"\w+", " ".join(subjects))).union(*draft.not_needed.values())


def _advice_for(name: str) -> str:
    for pattern, advice in _ADVICE.items():
        if re.fullmatch(pattern, name):
            return advice
    return "unknown, or with no equivalent. See docs/from-kubespray.md."


def _why_not_needed(draft: Draft, name: str, given: dict[str, list[Any]]) -> str | None:
    values, cni = given[name], draft.values["network"].get("cni", "calico")
    if name in draft.seen or name == "cluster_name":
        return "empty" if all(value in _OFF for value in values) else "read, and covered by other keys or secrets"
    for reason, pattern in _NOT_NEEDED.items():
        if re.fullmatch(pattern, name):
            return reason
    for start, switch in _SWITCHES.items():
        if name.startswith(start) and all(value in _OFF for value in given.get(switch, [])):
            return "of something that is switched off"
    if cni != UNDECIDED and any(name.startswith(start) and plugin != cni for start, plugin in _NETWORKS.items()):
        return f"of another pod network than {cni}"
    if name.endswith("_ipv6") and "nodePrefixV6" not in draft.values["network"]:
        return "of something that is switched off"
    if name in _AS_HERE:
        return "what Slipway does anyway" if all(value == _AS_HERE[name] for value in values) else None
    is_switch = re.search(
        r"_enabled$|^(enable|deploy)_|^kube_(network_plugin_multus|webhook_token_auth)|^kubeadm_patches$", name
    )
    return "switched off" if is_switch and all(value in _OFF for value in values) else None
