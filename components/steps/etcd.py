"""The steps that build an etcd which is not stacked. kubeadm does this work for a stacked one."""

from dataclasses import dataclass, field
from typing import Self

from ..plan import Plan
from ..state import Notes
from ..state.reports import EtcdCaReport, NodeRecord
from ..transport.scripts import Code
from ..transport.ssh import HostKeys
from .base import Host, HostStep, NodeStep, Step
from .files import kubeadm
from .files.needed_files import NeededFiles
from .join import KubeadmRun
from .sealing import new_seal, pad
from .session import AsRoot, Session
from .shared import KubeletPatches
from .variables import NOT_SENT


@dataclass(frozen=True, kw_only=True)
class ShareEtcdCa(HostStep):
    """Reports etcd's CA from the first control plane. For a new cluster it first makes the CAs, or restores them."""

    Result = EtcdCaReport
    name = Result.step
    script = "etcd/etcd-ca.sh"
    is_secret = True

    #: The hash of the CA that the state knows, if it knows one.
    ca: str
    etcd_config: str
    backup_sha256: str
    files: NeededFiles
    pad: str

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        config, cluster, seal = plan.config, plan.state.control_plane, new_seal()
        return cls(
            host=Host.first(plan),
            ca=cluster.ca if cluster else "",
            etcd_config=kubeadm.etcd_configuration(config, config.first),
            backup_sha256=plan.backup.sha256 if plan.backup else "",
            files=NeededFiles.of(config, config.first),
            pad=pad(seal),
            notes=Notes(seal=seal),
        )


@dataclass(frozen=True, kw_only=True)
class UploadSnapshot(Step):
    """Copies the backup's snapshot, and none of its keys, to the first member."""

    name = "upload-snapshot"

    session: Session
    as_root: AsRoot
    file: str
    node: str = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, name: str, keys: HostKeys) -> Self:
        assert plan.backup
        return cls(
            session=Session.to(plan, name, keys),
            as_root=AsRoot.on(plan, name, "upload", code="umask 077; cat >/var/lib/slipway/snapshot.db"),
            file=str(plan.backup.path),
            node=name,
            notes=Notes(run_id=plan.run_id),
        )

    @property
    def key(self) -> str:
        return self.key_for(self.node)

    def code(self) -> Code:
        return Code.of("local/ssh.sh", "local/upload-snapshot.sh")


@dataclass(frozen=True, kw_only=True)
class JoinEtcd(NodeStep):
    """Makes a host a voting member of etcd. A control plane or a worker does this before its `kubeadm` step."""

    name = "etcd"
    script = "etcd/join-etcd.sh"
    is_secret = True
    is_compressed = True

    record: str
    fixed_keys: str
    this_run: str
    patches: KubeletPatches
    files: NeededFiles
    kubeadm_seconds: int
    role: str
    ca: str
    etcd_ca_certificate: str
    etcd_ca_key: str
    etcd_config: str
    #: Those of the other members, and of those that are yet to join or to leave.
    member_ips: list[str]
    #: Whether the host starts etcd anew, unless it has data already.
    bootstraps: bool
    snapshot_sha256: str

    @classmethod
    def planned(cls, plan: Plan, name: str, teardown_id: str, etcd_ca: EtcdCaReport, may_bootstrap: bool) -> Self:
        config, membership = plan.config, plan.membership
        run = KubeadmRun.of(plan, name, "etcd", teardown_id)
        ips = [config.nodes[each].cluster_ip for each in config.etcd_members if each != name]
        ips += map(membership.last_ip, membership.etcd_members(membership.leaving))
        bootstraps = may_bootstrap and not etcd_ca.has_cluster and name == membership.joining_etcd[0]
        return cls(
            host=Host.of(plan, name),
            record=run.record,
            fixed_keys=run.fixed_keys,
            this_run=run.this_run,
            patches=KubeletPatches.of(config, name, is_standalone=True),
            files=run.files,
            kubeadm_seconds=run.kubeadm_seconds,
            role=config.nodes[name].duties,
            ca=etcd_ca.ca,
            etcd_ca_certificate=etcd_ca.certificate,
            etcd_ca_key=etcd_ca.private_key,
            etcd_config=kubeadm.etcd_configuration(config, name),
            member_ips=ips,
            bootstraps=bootstraps,
            snapshot_sha256=plan.backup.snapshot_sha256() if plan.backup and bootstraps else "",
        )


@dataclass(frozen=True, kw_only=True)
class JoinEtcdHost(JoinEtcd):
    """For an etcd host that is the whole join, so the step has the name and the report of any other node's."""

    Result = NodeRecord
    name = Result.step
