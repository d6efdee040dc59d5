"""The steps that take over a cluster of another tool, in their order. docs/takeover.md says what each restarts."""

from dataclasses import dataclass
from typing import Self

from ..digest import digest
from ..plan import Plan
from ..plan.takeover import control_plane
from ..plan.takeover.progress import Takeover
from ..state import Notes
from ..state.reports import OldEtcdCaReport, SurveyReport
from ..transport.scripts import Code
from .base import Host, HostStep, InstalledOn, NodeStep, Step
from .files import hosts, kubeadm
from .files.needed_files import NeededFiles
from .join import KubeadmRun
from .sealing import new_seal, pad
from .shared import KubeadmSettings, KubeletPatches, Software


@dataclass(frozen=True, kw_only=True)
class SurveyHost(NodeStep):
    """Reports what runs on a host of another tool's cluster, and changes nothing."""

    Result = SurveyReport
    name = Result.step
    script = "takeover/survey.sh"
    installed_on = InstalledOn.NONE

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        return cls(host=Host.of(plan, name), notes=Notes(run_id=plan.run_id))

    def code(self) -> Code:
        return self.code_that_brings(self.own_bundle())


@dataclass(frozen=True, kw_only=True)
class NoWork(Step):
    """Takes the place of each later step if the survey finds a blank host, or one of Slipway's."""

    name = "no-work"

    def code(self) -> Code:
        return Code("exit 0\n", digest([self.name]))


@dataclass(frozen=True, kw_only=True)
class ReadOldEtcdCa(HostStep):
    """Reports etcd's CA from one member."""

    Result = OldEtcdCaReport
    name = Result.step
    script = "takeover/adopt-etcd-ca.sh"
    is_secret = True

    certificate_file: str
    key_file: str
    pad: str

    @classmethod
    def planned(cls, takeover: Takeover, name: str) -> Self:
        (certificate, key), seal = takeover.surveys[name].etcd_ca_files, new_seal()
        host = Host.of(takeover.plan, name)
        return cls(host=host, certificate_file=certificate, key_file=key, pad=pad(seal), notes=Notes(seal=seal))


@dataclass(frozen=True, kw_only=True)
class CheckTakeover(NodeStep):
    """Saves the host's files, issues etcd's certificates, and compares kubeadm's manifests with those that run."""

    name = "adopt-check"
    script = "takeover/adopt-check.sh"
    installed_on = InstalledOn.ALL
    is_secret = True

    role: str
    record: str
    kubernetes_version: str
    downloads: list[str]
    download_seconds: int
    proxy: list[str]
    kubeadm_config: str
    etcd_config: str
    patches: KubeletPatches
    files: NeededFiles
    etcd_ca_certificate: str
    etcd_ca_key: str
    #: That of the encryption key, if Slipway's file takes the place of the old one.
    key_name: str
    etcd_version: str
    etcd_tags: list[str]
    keeps_etcd_image: bool

    @classmethod
    def planned(cls, takeover: Takeover, name: str, etcd_ca: OldEtcdCaReport) -> Self:
        plan, survey = takeover.plan, takeover.surveys[name]
        config, node = plan.config, plan.config.nodes[name]
        software = Software.of(config, name, takeover.facts[name].architecture)
        version = next((each.version for each in takeover.first.members if each.ip == node.cluster_ip), "")
        image = survey.pod("etcd").get("containers", [{}])[0].get("image", "")
        return cls(
            host=Host.of(plan, name),
            role=node.duties,
            record=KubeadmRun.of(plan, name, "takeover", teardown_id="").record,
            kubernetes_version=config.kubernetes_version,
            downloads=software.downloads,
            download_seconds=config.timeouts.download,
            proxy=software.proxy,
            kubeadm_config=kubeadm.init_configuration(config, name),
            etcd_config="" if node.is_worker else kubeadm.etcd_configuration(config, name),
            patches=KubeletPatches.of(config, name, is_standalone=not node.has_node_object),
            files=NeededFiles.of(config, name),
            etcd_ca_certificate="" if node.is_worker else etcd_ca.certificate,
            etcd_ca_key="" if node.is_worker else etcd_ca.private_key,
            key_name=control_plane.key_name(survey),
            etcd_version=version,
            etcd_tags=control_plane.etcd_tags(version) if version else [],
            keeps_etcd_image=image.startswith("registry.k8s.io/etcd:"),
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class BackUpOldCluster(HostStep):
    """Takes a backup, and saves the ConfigMaps for the way back."""

    name = "adopt-backup"
    script = "takeover/adopt-backup.sh"

    backup_folder: str
    backup_keep: int

    @classmethod
    def planned(cls, takeover: Takeover, name: str) -> Self:
        plan, backup = takeover.plan, takeover.plan.config.backup
        notes = Notes(run_id=plan.run_id)
        return cls(host=Host.of(plan, name), backup_folder=backup.folder, backup_keep=backup.keep, notes=notes)


@dataclass(frozen=True, kw_only=True)
class AdoptNode(NodeStep):
    """Replaces containerd and the kubelet under the running containers, and starts the load balancer."""

    name = "adopt-node"
    script = "takeover/adopt-node.sh"
    installed_on = InstalledOn.ALL

    software: Software
    settings: KubeadmSettings
    patches: KubeletPatches
    local_port: str
    control_plane_ips: list[str]
    certificate_names: list[str]
    awaits_pods: bool
    ready_seconds: int

    @classmethod
    def planned(cls, takeover: Takeover, name: str) -> Self:
        plan, config = takeover.plan, takeover.plan.config
        return cls(
            host=Host.of(plan, name),
            software=Software.of(config, name, takeover.facts[name].architecture),
            settings=KubeadmSettings.of(config, name),
            patches=KubeletPatches.of(config, name, is_standalone=False),
            local_port=str(config.local_port_of(name) or ""),
            control_plane_ips=[config.nodes[each].cluster_ip for each in config.control_planes],
            certificate_names=kubeadm.certificate_names(config, [name]) if config.nodes[name].runs_api_server else [],
            awaits_pods=name not in config.force_drain,
            ready_seconds=config.timeouts.ready,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class AdoptEtcd(NodeStep):
    """Makes one member of etcd Slipway's static pod."""

    name = "adopt-etcd"
    script = "takeover/adopt-etcd.sh"

    role: str
    etcd_config: str
    patches: KubeletPatches
    kubeadm_seconds: int

    @classmethod
    def planned(cls, takeover: Takeover, name: str) -> Self:
        plan, config = takeover.plan, takeover.plan.config
        return cls(
            host=Host.of(plan, name),
            role=config.nodes[name].duties,
            etcd_config=kubeadm.etcd_configuration(config, name),
            patches=KubeletPatches.of(config, name, is_standalone=True),
            kubeadm_seconds=config.timeouts.kubeadm,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class AdoptControlPlane(NodeStep):
    """Gives one control plane Slipway's manifests and kubeconfigs."""

    name = "adopt-control-plane"
    script = "takeover/adopt-control-plane.sh"

    role: str
    ip: str
    settings: KubeadmSettings

    @classmethod
    def planned(cls, takeover: Takeover, name: str) -> Self:
        plan, config = takeover.plan, takeover.plan.config
        return cls(
            host=Host.of(plan, name),
            role=config.nodes[name].duties,
            ip=config.nodes[name].cluster_ip,
            settings=KubeadmSettings.of(config, name),
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class AdoptConfigMaps(HostStep):
    """Rewrites the ConfigMaps of kubeadm and of kube-proxy."""

    name = "adopt-configure"
    script = "takeover/adopt-configure.sh"

    settings: KubeadmSettings
    runs_proxy: bool

    @classmethod
    def planned(cls, takeover: Takeover, name: str) -> Self:
        plan, config = takeover.plan, takeover.plan.config
        return cls(
            host=Host.of(plan, name),
            settings=KubeadmSettings.of(config, name),
            runs_proxy=config.runs_kube_proxy,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class FinishTakeover(NodeStep):
    """Retires the old tool's files, and writes the node's record. Its init or join then finds nothing to do."""

    name = "adopt-finish"
    script = "takeover/adopt-finish.sh"
    installed_on = InstalledOn.ALL

    role: str
    this_run: str
    ca: str
    #: A teardown takes these out of the host's resolver.
    dns_addresses: list[str]

    @classmethod
    def planned(cls, takeover: Takeover, name: str, teardown_id: str) -> Self:
        plan = takeover.plan
        return cls(
            host=Host.of(plan, name),
            role=plan.config.nodes[name].duties,
            this_run=KubeadmRun.of(plan, name, "takeover", teardown_id).this_run,
            ca=takeover.ca,
            dns_addresses=hosts.cluster_dns(plan.config),
        )
