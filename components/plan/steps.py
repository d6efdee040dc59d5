"""What each step is sent. One method for each script of components/host, in the order in which they run."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network

from ..config import ClusterConfig
from ..config.downloads import downloads
from . import containerd, kubeadm
from .bundles import bundle, script
from .documents import to_yaml
from .guards import cluster_settings, node_settings
from .history import History, Report
from .shell import Value, assignments


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Plan:
    config: ClusterConfig
    history: History
    project: str
    stack: str
    #: The name of the Cluster resource.
    cluster: str
    #: New in each run. A step that holds it runs afresh.
    nonce: str

    @cached_property
    def pending(self) -> frozenset[str]:
        """The nodes on which kubeadm has yet to finish."""
        return frozenset(name for name in self.config.nodes if not self.history.is_member(name))

    @cached_property
    def joiners(self) -> list[str]:
        return sorted(self.pending - {self.config.first})

    @property
    def state_id(self) -> str:
        """Tells this state from any other of a stack with the same name."""
        return self.history["identity"].stdin or self.nonce

    def owner(self, name: str) -> str:
        names = {"project": self.project, "stack": self.stack, "cluster": self.cluster, "node": name}
        return json.dumps(names | {"nonce": self.state_id}, separators=(",", ":"))

    def target(self, name: str) -> str:
        """Changes when the node's address may lead to another machine."""
        node = self.config.nodes[name]
        return f"{node.address} {self.config.port_of(name)} {node.instance_id or '-'}"

    def has_seen(self, name: str, step: str) -> bool:
        return self.history[f"{name}/{step}"].report.get("target") == self.target(name)

    def host_key(self, name: str) -> str:
        variables: dict[str, Value] = {
            "node": name,
            "address": self.config.nodes[name].address,
            "port": self.config.port_of(name),
            "target": self.target(name),
            "checking": self.config.ssh.host_key_checking,
            "known_hosts": self.config.ssh.known_hosts_file,
            "connect_seconds": self.config.timeouts.connect,
        }
        return assignments(variables) + script("local/host-key.sh")

    def preflight(self, name: str) -> str:
        return self._with_scripts(name, "preflight", "preflight", target=self.target(name), nonce=self.nonce)

    def teardown(self, name: str) -> str:
        network = self.config.network
        return self._with_scripts(name, "teardown", "teardown", cni=network.cni, pod_subnet=network.pod_subnet)

    def prepare(self, name: str, teardown_id: str) -> str:
        config, node = self.config, self.config.nodes[name]
        return self._with_scripts(
            name,
            "prepare",
            node.role,
            role=node.role,
            kubernetes_version=config.kubernetes_version,
            downloads=self._downloads,
            download_seconds=config.timeouts.download,
            containerd_config=containerd.config_toml(config),
            registry_mirrors=containerd.hosts_tomls(config),
            balancer_image=config.images.haproxy,
            swap="keep" if config.kubelet.config.get("failSwapOn") is False else "off",
            instance_id=node.instance_id or "",
            teardown_id=teardown_id,
            # Or a setting that failed and was put back would show no change, and stay on the host.
            nonce=self.nonce if name in self.pending else self.history[f"{name}/prepare"].report.get("nonce", ""),
            reconcile=config.reconcile,
        )

    def init(self, teardown_id: str) -> str:
        return self._kubeadm(
            self.config.first,
            "init",
            teardown_id,
            kubeadm_config=kubeadm.init_configuration(self.config),
            certificate_names=" ".join(kubeadm.certificate_names(self.config)),
        )

    def credentials(self, ca: str) -> str:
        control_planes = [name for name in self.joiners if self.config.nodes[name].is_control_plane]
        return self.on_first(
            "credentials",
            ca=ca,
            nonce=self.nonce,
            control_planes=" ".join(control_planes),
            # Enough for the control planes one by one, and for the workers in Pulumi's smallest batches.
            token_seconds=900 + 300 * len(control_planes) + 15 * len(self.joiners),
            kubeadm_seconds=self.config.timeouts.kubeadm,
        )

    def join(self, name: str, teardown_id: str, credentials: Report) -> str:
        if name not in self.pending:
            return ""
        token, key = credentials["token"], credentials["certificate_key"]
        return self._kubeadm(
            name,
            "join",
            teardown_id,
            ca=credentials["ca"],
            kubeadm_config=kubeadm.join_configuration(self.config, name, token, key),
            discovery=kubeadm.discovery_kubeconfig(credentials["ca_certificate"]),
        )

    def kubeconfig(self, ca: str) -> str:
        return self.on_first("kubeconfig", ca=ca, reconcile=self.config.reconcile)

    def members(self, ca: str) -> str:
        taints = {name: " ".join(map(str, self.config.taints_of(name))) for name in self.config.nodes}
        nodes = [
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": node.labels, "annotations": {"slipway/taints": taints[name]}},
            }
            for name, node in sorted(self.config.nodes.items())
        ]
        return self.on_first(
            "members",
            ca=ca,
            node_objects=to_yaml({"apiVersion": "v1", "kind": "List", "items": nodes}),
            taints=taints,
            kubeadm_seconds=self.config.timeouts.kubeadm,
            after_joins=self._last_joins,
            reconcile=self.config.reconcile,
        )

    def ready(self, network_workloads: Sequence[str], after: Iterable[str]) -> str:
        """It runs again whenever one of the texts in `after` changes."""
        return self.on_first(
            "ready",
            nodes=sorted(self.config.nodes),
            workloads=[*network_workloads, *(["kube-system/DaemonSet/kube-proxy"] * self.config.runs_kube_proxy)],
            dns_ip=str(IPv4Network(self.config.network.service_subnet)[10]),
            spread_dns=len(self.config.dns_nodes) > 1,
            ready_seconds=self.config.timeouts.ready,
            after=digest([self._last_joins, *after]),
            reconcile=self.config.reconcile,
        )

    @property
    def _last_joins(self) -> str:
        return self.nonce if self.joiners else self.history["credentials"].report.get("nonce", "")

    @cached_property
    def _downloads(self) -> list[str]:
        return [
            f"{each.program} {architecture} {sha256} {each.url(architecture, self.config.mirror.files)}"
            for each in downloads(self.config)
            for architecture, sha256 in sorted(each.sha256.items())
        ]

    def _kubeadm(self, name: str, step: str, teardown_id: str, **variables: Value) -> str:
        record = {"by": step, "teardown": teardown_id, **node_settings(self.config, name)}
        if self.config.nodes[name].is_control_plane:
            record |= cluster_settings(self.config)
        return self._installed(
            name,
            step,
            record="\n".join(f"{key}={value}" for key, value in record.items()),
            control_plane_ips=[self.config.nodes[each].cluster_ip for each in self.config.control_planes],
            kubeadm_seconds=self.config.timeouts.kubeadm,
            **variables,
        )

    def on_first(self, step: str, **variables: Value) -> str:
        return self._installed(self.config.first, step, **variables)

    def _installed(self, name: str, step: str, **variables: Value) -> str:
        """For a script that the node's preparation has put on the host."""
        folder = bundle(self.config.nodes[name].role).folder
        common = {"node": name, "step": step, "owner": self.owner(name), "scripts": folder}
        return assignments(common | variables) + 'source "$scripts/$step.sh"\n'

    def _with_scripts(self, name: str, step: str, kind: str, **variables: Value) -> str:
        scripts = bundle(kind)
        common = {"node": name, "step": step, "owner": self.owner(name)}
        packed = {"scripts_id": scripts.id, "bundle": scripts.packed_as_in(self.history[f"{name}/{step}"].stdin)}
        return assignments(common | variables | packed) + script("unpack.sh")
