"""The steps that the first control plane runs for the whole cluster, once its API is up."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ..digest import digest
from ..documents import to_yaml
from ..plan import Plan, settings
from ..plan.host_settings import of_node_object
from ..plan.readiness import required_nodes
from ..state import Notes
from ..state.reports import KubeconfigReport, NodeObjectsReport, ReadyReport, RestoredWorkloadsReport
from .base import Host, HostStep
from .files import kubelet_names
from .sealing import pad


@dataclass(frozen=True, kw_only=True)
class FetchKubeconfig(HostStep):
    """Reports the administrator's kubeconfig."""

    Result = KubeconfigReport
    name = Result.step
    script = "cluster/kubeconfig.sh"
    is_secret = True

    ca: str
    kubeadm_seconds: int
    pad: str

    @classmethod
    def planned(cls, plan: Plan, ca: str, seal: str) -> Self:
        run_id = plan.run_id if plan.expiry.renews_kubeconfig else plan.state.notes(cls.key_for()).run_id
        authority = plan.config.certificates.authority
        after = f"authority {authority}" if authority > 1 else ""
        return cls(
            host=Host.first(plan),
            ca=ca,
            kubeadm_seconds=plan.config.timeouts.kubeadm,
            pad=pad(seal),
            notes=Notes(run_id=run_id, reconcile=plan.config.reconcile, after=after, seal=seal),
        )

    @classmethod
    def is_done(cls, plan: Plan) -> bool:
        """Whether the saved kubeconfig will do. Otherwise the step runs with a new seal, so that none serves twice."""
        state = plan.state
        if state.control_plane is None:
            return False
        return cls.planned(plan, state.control_plane.ca, state.notes(cls.key_for()).seal).is_saved_in(state)


@dataclass(frozen=True, kw_only=True)
class ApplyNodeObjects(HostStep):
    """Sets the Nodes' labels, annotations and taints, and checks that every node has really joined."""

    Result = NodeObjectsReport
    name = Result.step
    script = "cluster/members.sh"

    ca: str
    node_objects: str
    taints: dict[str, str]
    #: The taints that nodes joined with, where they differ. A run may have failed between the join and this step.
    joined_with: dict[str, str]
    #: The members of etcd.
    control_planes: list[str]
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan, ca: str) -> Self:
        config, membership = plan.config, plan.membership
        taints = {
            name: " ".join(map(str, config.taints_of(name))) for name in membership.kubernetes_nodes(membership.wanted)
        }
        nodes = []
        for name in taints:
            annotations = config.nodes[name].annotations | {"slipway/taints": taints[name]}
            metadata = {"name": name, "labels": config.labels_of(name), "annotations": annotations}
            nodes.append({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
        joined_with = {name: plan.state.joined[name].taints for name in membership.kubernetes_nodes(membership.joined)}
        return cls(
            host=Host.first(plan),
            ca=ca,
            node_objects=to_yaml({"apiVersion": "v1", "kind": "List", "items": nodes}),
            taints=taints,
            joined_with={name: old for name, old in joined_with.items() if old and old != taints[name]},
            control_planes=membership.etcd_members(membership.wanted),
            kubeadm_seconds=config.timeouts.kubeadm,
            notes=Notes(
                reconcile=config.reconcile,
                own_reconcile=" ".join(sorted({each.reconcile_run for each in plan.update.counters.values()} - {""})),
                after=plan.last_joins,
                settings={name: text for name in membership.wanted if (text := of_node_object(config, name))},
            ),
        )


@dataclass(frozen=True, kw_only=True)
class SignKubeletCertificates(HostStep):
    """Approves the kubelets' requests for serving certificates, if they ask for their own names."""

    name = "kubelet-certificates"
    script = "cluster/kubelet-certificates.sh"

    config_map: str
    ips: dict[str, str]
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        config = plan.config
        wanted = plan.membership.kubernetes_nodes(plan.membership.wanted)
        names = [name for name in wanted if config.kubelet_setting(name, "serverTLSBootstrap") is not False]
        return cls(
            host=Host.first(plan),
            config_map=kubelet_names.config_map(config, names),
            ips={name: config.nodes[name].cluster_ip for name in names if not config.nodes[name].offline},
            kubeadm_seconds=config.timeouts.kubeadm,
            notes=Notes(after=_last_work_on_nodes(plan)),
        )


@dataclass(frozen=True, kw_only=True)
class SpreadDns(HostStep):
    """Gives a new cluster's CoreDNS a head start on what AwaitReady asks of it."""

    name = "spread-dns"
    script = "cluster/spread-dns.sh"

    #: The first two nodes that may run CoreDNS. It takes two that are Ready.
    pair: list[str]

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        """Returns None unless a control plane joins after those two."""
        config = plan.config
        if plan.state.has_cluster or plan.backup or config.adopt or config.cloud_provider:
            return None
        later = plan.membership.api_servers(plan.membership.joining)
        takes_dns = set(config.dns_nodes)
        early = (config.first, *plan.membership.workers(plan.membership.joining), *later[:-1])
        pair = [name for name in early if name in takes_dns][:2]
        return cls(host=Host.first(plan), pair=pair) if later and len(pair) == 2 else None


@dataclass(frozen=True, kw_only=True)
class AwaitReady(HostStep):
    """Waits until the nodes are Ready, the pod network runs on them, and DNS answers."""

    Result = ReadyReport
    name = Result.step
    script = "cluster/ready.sh"

    nodes: str
    required: str
    #: Each is NAMESPACE/KIND/NAME.
    workloads: list[str]
    dns_ip: str
    upstream_dns: str
    awaits_dns: bool
    dns_domain: str
    dns_nodes: str
    ready_seconds: int

    @classmethod
    def planned(cls, plan: Plan, network_workloads: Iterable[str], after: Iterable[str]) -> Self:
        """The step runs again whenever one of the texts in `after` changes."""
        config, workloads = plan.config, list(network_workloads)
        after = [*after, *settings.of_coredns(config).values()]
        if config.runs_kube_proxy:
            workloads.append("kube-system/DaemonSet/kube-proxy")
        return cls(
            host=Host.first(plan),
            nodes=" ".join(config.online_kubernetes_nodes),
            required=" ".join(required_nodes(plan)),
            workloads=workloads,
            dns_ip=config.network.dns_ip,
            upstream_dns=" ".join(config.network.upstream_dns),
            awaits_dns=not config.cloud_provider or config.brings_cloud_controller,
            dns_domain=config.network.dns_domain,
            # The pods of a CoreDNS that is kept stay where they are.
            dns_nodes="" if config.network.core_dns else " ".join(sorted(set(config.dns_nodes) & set(config.online))),
            ready_seconds=config.timeouts.ready,
            notes=Notes(reconcile=config.reconcile, after=digest([_last_work_on_nodes(plan), *after])),
        )


@dataclass(frozen=True, kw_only=True)
class AwaitRestoredWorkloads(HostStep):
    """Waits until the workloads of a restored cluster run."""

    Result = RestoredWorkloadsReport
    name = Result.step
    script = "cluster/restored-workloads.sh"

    ready_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        return cls(host=Host.first(plan), ready_seconds=plan.config.timeouts.ready)


def _last_work_on_nodes(plan: Plan) -> str:
    """Returns a text that changes with each join and each rolling update."""
    operation = plan.update.operation(plan.run_id).model_copy(update={"counters": {}})
    return digest([plan.last_joins, operation.text()])
