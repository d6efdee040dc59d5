"""What the steps that build a cluster are sent: one method for each script, in the order in which they run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..config import ClusterConfig
from ..config.backup_file import BackupFile
from ..config.downloads import downloads
from ..config.secrets import Secrets
from . import containerd, endpoint, hosts, kubeadm, proxy_login, security
from .bundles import bundle, script
from .history import History, Report, digest, parse_report
from .membership import Membership
from .owner import Owner, saved_owner
from .protection import Protection
from .shell import Value, assignments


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
    #: What the cluster is to be founded from.
    backup: BackupFile | None = None
    secrets: Secrets = field(default_factory=Secrets)

    @property
    def cluster_id(self) -> str:
        """A new one would replace the Kubernetes provider, and delete its objects."""
        return f"{self._names.project}/{self._names.stack}/{self._names.cluster}"

    @cached_property
    def membership(self) -> Membership:
        return Membership(self.config, self.history)

    @property
    def pending(self) -> frozenset[str]:
        return self.membership.pending

    @property
    def joiners(self) -> list[str]:
        return self.membership.joiners

    @cached_property
    def protection(self) -> Protection:
        return Protection.of(self.config.protect, self.history, self.nonce)

    @cached_property
    def _names(self) -> Owner:
        state_id = self.history["identity"].stdin or self.nonce
        return saved_owner(self.history) or Owner(self.project, self.stack, self.cluster, "", state_id)

    @property
    def state_id(self) -> str:
        """Tells this state from any other of a stack with the same name."""
        return self._names.nonce

    def owner(self, name: str) -> str:
        return self._names.of_node(name).line

    def may_adopt(self, name: str, found_owner: str) -> bool:
        """The stack may have had another name. The node may not, since it is in the cluster under that one."""
        found = Owner.parse(found_owner)
        return self.config.adopt and found is not None and found.node == name

    def claim(self, name: str, found_owner: str) -> dict[str, Value]:
        """For each step that may be the first to change a host. `found_owner` is the one that preflight reported."""
        return {
            "found_owner": found_owner if self.may_adopt(name, found_owner) else "",
            "protection": self.protection.id_for_hosts,
        }

    def target(self, name: str) -> str:
        """Changes when the node's address may lead to another machine."""
        node = self.config.nodes[name]
        return f"{node.address} {self.config.port_of(name)} {node.instance_id or '-'}"

    def arrival(self, name: str) -> str:
        """The nonce of the run in which the node joined, or of this one if it has yet to."""
        return self.nonce if name in self.pending else self.history[f"{name}/prepare"].report.get("nonce", "")

    def has_seen(self, name: str, step: str) -> bool:
        return self.history[f"{name}/{step}"].report.get("target") == self.target(name)

    def is_new_worker(self, name: str) -> bool:
        return name in self.pending and not self.config.nodes[name].is_control_plane

    def preflight(self, name: str, contact: Report) -> str:
        """`contact` is the report of `host-key`, which may be of an earlier run."""
        config = self.config
        heading = self.heading(
            name,
            "preflight",
            target=self.target(name),
            nonce=self.nonce,
            commands=["ip"] if endpoint.floating_address(config, name) else [],
            features=["ipv6"] * (6 in config.network.pod_subnets) + ["ip_vs"] * hosts.uses_ipvs(config),
            peers=list(self.peers(name)),
            cluster_dns=hosts.cluster_dns(config),
        )
        was_left = self.is_new_worker(name) and contact.get("logged_in") == self.nonce
        return heading + (script("left-preflight.sh") if was_left else bundle("preflight").unpacking())

    def peers(self, name: str) -> dict[str, str]:
        """The control planes that the node must reach, by IP/PORT."""
        nodes = self.config.nodes
        ports = (6443, 2379, 2380) if nodes[name].is_control_plane else (6443,)
        others = (each for each in self.config.control_planes if each != name and not nodes[each].offline)
        return {f"{nodes[each].cluster_ip}/{port}": each for each in others for port in ports}

    def afresh(self, name: str, teardown_id: str) -> list[str]:
        """Changes when the host may lack what it has been sent."""
        return [teardown_id, self.arrival(name), str(self.config.reconcile)]

    @cached_property
    def proxy_changes(self) -> dict[str, str]:
        return proxy_login.last_changes(self.membership, self.secrets, self.nonce)

    def store_secrets(self, name: str, teardown_id: str, facts: Report, delivery: str = "") -> str:
        files, again = hosts.secret_files(self.config, self.secrets), self.afresh(name, teardown_id)
        kind = "secrets" if self.config.nodes[name].is_control_plane else "worker"
        claim, change = self.claim(name, facts["owner"]), self.proxy_changes.get(name, "")
        return self._unless_delivered(
            name, "secrets", kind, delivery, files=files, proxy_change=change, again=again, **claim
        )

    def prepare(self, name: str, teardown_id: str, facts: Report, delivery: str = "", secrets_report: str = "") -> str:
        """`facts` are preflight's. What they show to be of no use to the host is left out, and so out of the state."""
        config, node = self.config, self.config.nodes[name]
        # It may have been stopped when preflight looked a second time.
        had_firewalld = "[zones/slipway.xml]" in self.history[f"{name}/prepare"].stdin
        has_firewalld = had_firewalld or "firewalld" in facts.get("services", "").split()
        return self._unless_delivered(
            name,
            "prepare",
            node.role,
            delivery,
            **self.software(name, facts["architecture"]),
            download_seconds=config.timeouts.download,
            registry_mirrors=containerd.hosts_tomls(config),
            mirror_ca=config.mirror.ca or "",
            more_images=[config.images.kube_vip] if endpoint.floating_address(config, name) else [],
            **hosts.kernel(config),
            firewalld_files=hosts.firewalld_files(config, name) if has_firewalld else {},
            api_files=security.api_files(config) if node.is_control_plane else {},
            after_secrets=secrets_report,
            **self.claim(name, facts["owner"]),
            ip=node.cluster_ip,
            needs_cgroup_v2=config.needs_cgroup_v2(name),
            instance_id=node.instance_id or "",
            teardown_id=teardown_id,
            # Or a setting that failed and was put back would show no change, and stay on the host.
            nonce=self.arrival(name),
            reconcile=config.reconcile,
        )

    def software(self, name: str, architecture: str) -> dict[str, Value]:
        """What `prepare` stages, and what it or a roll puts to use."""
        config = self.config
        return {
            "role": config.nodes[name].role,
            "kubernetes_version": config.kubernetes_version,
            "downloads": self._downloads.get(architecture, []),
            "containerd_config": containerd.config_toml(config),
            "balancer_image": config.images.haproxy if config.api_endpoint.mode == "local" else "",
            "proxy": hosts.proxy_variables(config, name),
            "swap": "keep" if config.kubelet_setting(name, "failSwapOn") is False else "off",
        }

    def around_kubeadm(self, name: str) -> dict[str, Value]:
        """What a host adds to kubeadm's work, in an init, a join and a roll."""
        config = self.config
        own_keys = (key for key in ("resolvConf", "volumePluginDir") if config.kubelet_setting(name, key) is not None)
        return {
            "ip": config.nodes[name].cluster_ip,
            "kubelet_patch": kubeadm.kubelet_patch(config, name),
            "own_kubelet_keys": " ".join(own_keys),
            "upstream_dns": config.network.upstream_dns,
            "cluster_dns": hosts.cluster_dns(config),
            "kube_vip": endpoint.kube_vip_pod(config, name),
        }

    def ready(self, network_workloads: Sequence[str], after: Iterable[str]) -> str:
        """It runs again whenever one of the texts in `after` changes."""
        return self.on_first(
            "ready",
            nodes=" ".join(self.config.online),
            required=self._required,
            workloads=[*network_workloads, *(["kube-system/DaemonSet/kube-proxy"] * self.config.runs_kube_proxy)],
            dns_ip=self.config.network.dns_ip,
            upstream_dns=" ".join(self.config.network.upstream_dns),
            awaits_dns=not self.config.cloud_provider or self.config.brings_cloud_controller,
            dns_domain=self.config.network.dns_domain,
            dns_nodes=" ".join(sorted(set(self.config.dns_nodes).intersection(self.config.online))),
            ready_seconds=self.config.timeouts.ready,
            after=digest([self.last_joins, *after]),
            reconcile=self.config.reconcile,
        )

    @property
    def _required(self) -> str:
        """The nodes that `ready` cannot do without. Any other may be down: its trouble is not this run's."""
        saved, online = self.history["ready"], self.config.online
        if saved.variable("reconcile") != str(self.config.reconcile):
            return " ".join(online)
        seen = saved.report.get("nodes", "").split() or self.membership.members
        if not self.pending and seen == online:
            return saved.report.get("required", "")
        return " ".join(sorted(self.pending | (set(online) - set(seen))))

    @property
    def last_joins(self) -> str:
        return self.nonce if self.joiners else self.history["credentials"].report.get("nonce", "")

    @cached_property
    def _downloads(self) -> dict[str, list[str]]:
        """By architecture."""
        listed: dict[str, list[str]] = {}
        for each in downloads(self.config):
            for architecture, sha256 in each.sha256.items():
                url = each.url(architecture, self.config.mirror.files)
                listed.setdefault(architecture, []).append(f"{each.program} {sha256} {url}")
        return listed

    def on_first(self, step: str, **variables: Value) -> str:
        return self.installed(self.config.first, step, **variables)

    def installed(self, name: str, step: str, **variables: Value) -> str:
        """For a script that is on the host."""
        folder = bundle(self.config.nodes[name].role).folder
        return self.heading(name, step, scripts=folder, **variables) + script("installed.sh")

    def with_scripts(self, name: str, step: str, kind: str, **variables: Value) -> str:
        return self.heading(name, step, **variables) + bundle(kind).unpacking(self.history[f"{name}/{step}"].stdin)

    def heading(self, name: str, step: str, **variables: Value) -> str:
        return assignments({"node": name, "step": step, "owner": self.owner(name)} | variables)

    def _unless_delivered(self, name: str, step: str, kind: str, delivery: str, **variables: Value) -> str:
        """`delivery` is what the step `scripts` printed, if the node has one."""
        if installed := parse_report(delivery).get("installed"):
            return self.installed(name, step, scripts_id=installed, **variables)
        return self.with_scripts(name, step, kind, **variables)
