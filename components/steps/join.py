"""The steps that make a host a node. Each of them runs once for a node."""

import base64
from dataclasses import dataclass, field
from typing import Self

from ..plan import Plan, authority, endpoint, settings
from ..state import Notes
from ..state.report import as_lines
from ..state.reports import CredentialsReport, EtcdCaReport, NodeRecord
from ..transport.scripts import Code
from ..transport.ssh import HostKeys
from .base import Host, HostStep, InstalledOn, NodeStep, Step
from .files import kubeadm
from .files.needed_files import NeededFiles
from .sealing import new_seal, pad
from .session import AsRoot, Session
from .shared import KubeadmPatches
from .variables import IF_SET, NOT_SENT, Variables


@dataclass(frozen=True)
class KubeadmRun(Variables):
    """What an init and a join have in common."""

    #: The settings that the node joins with. The host keeps them, and reports them as its NodeRecord.
    record: str
    #: The keys of the record that cannot change once kubeadm has begun.
    fixed_keys: str
    #: The keys of the NodeRecord that are of this run, even if an earlier run has done the work.
    this_run: str
    patches: KubeadmPatches
    files: NeededFiles
    has_balancer: bool
    control_plane_ips: list[str]
    kubeadm_seconds: int

    @classmethod
    def of(cls, plan: Plan, name: str, by: str, teardown_id: str) -> Self:
        config, node = plan.config, plan.config.nodes[name]
        immutable = settings.identity(config, name)
        if node.runs_api_server:
            immutable |= settings.immutable(config)
        record = {"by": by, **immutable, **settings.of_node(config, name), "reboot": str(config.reboot)}
        if node.runs_api_server:
            record |= settings.of_cluster(config)
            record["names"] = " ".join(kubeadm.certificate_names(config, [name]))
            record["restoreFrom"] = config.restore_from or ""
            record["encryptionKey"] = settings.encryption_generation(config)
        if config.certificates.authority > 1:
            record |= authority.as_settings(plan.authority.wanted)
        if config.hooks.after_join:
            record["afterJoin"] = plan.state_id
        record["taints"] = " ".join(map(str, config.taints_of(name)))
        return cls(
            record=as_lines(record),
            fixed_keys=" ".join(immutable),
            this_run=as_lines({"teardown": teardown_id, "instanceId": node.instance_id or "", "nonce": plan.run_id}),
            patches=KubeadmPatches.of(config, name),
            files=NeededFiles.of(config, name),
            has_balancer=config.has_load_balancer(name),
            control_plane_ips=[config.nodes[each].cluster_ip for each in config.control_planes],
            kubeadm_seconds=config.timeouts.kubeadm,
        )


@dataclass(frozen=True, kw_only=True)
class UploadBackup(Step):
    """Copies the backup to the first control plane. A remote command would save all of it in the state."""

    name = "upload-backup"

    session: Session
    as_root: AsRoot
    file: str
    node: str = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, keys: HostKeys) -> Self:
        assert plan.backup
        name = plan.config.first
        return cls(
            session=Session.to(plan, name, keys),
            as_root=AsRoot.on(plan, name, "upload", code="umask 077; cat >/var/lib/slipway/backup.tar.gz"),
            file=str(plan.backup.path),
            node=name,
            notes=Notes(run_id=plan.run_id),
        )

    @property
    def key(self) -> str:
        return self.key_for(self.node)

    def code(self) -> Code:
        return Code.of("local/ssh.sh", "local/upload.sh")


@dataclass(frozen=True, kw_only=True)
class Init(NodeStep):
    """Bootstraps the cluster on the first control plane, from nothing or from a backup."""

    Result = NodeRecord
    # An init and a join have one name, so that a node's resources do not depend on its place in the cluster.
    name = Result.step
    script = "join/init.sh"

    run: KubeadmRun
    kubeadm_config: str
    encrypts: bool
    adopts: bool
    backup_sha256: str
    #: The Nodes that a restore keeps.
    nodes: list[str]

    @classmethod
    def planned(cls, plan: Plan, teardown_id: str) -> Self:
        config = plan.config
        return cls(
            host=Host.first(plan),
            run=KubeadmRun.of(plan, config.first, "init", teardown_id),
            kubeadm_config=kubeadm.init_configuration(config, config.first),
            encrypts=config.encrypts,
            adopts=config.adopt,
            backup_sha256=plan.backup.sha256 if plan.backup else "",
            nodes=plan.membership.wanted if plan.backup else [],
        )


@dataclass(frozen=True, kw_only=True)
class CreateCredentials(HostStep):
    """Creates one token and one certificate key for all the joins of a run."""

    Result = CredentialsReport
    name = Result.step
    script = "join/credentials.sh"
    is_secret = True

    ca: str
    nonce: str
    control_planes: str
    #: etcd's peer port on each joining stacked member, as IP/PORT.
    newcomers: list[str]
    kubeadm_config: str
    token_seconds: int
    kubeadm_seconds: int
    pad: str

    @classmethod
    def planned(cls, plan: Plan, first: NodeRecord) -> Self:
        config, seal = plan.config, new_seal()
        joining = plan.membership.kubernetes_nodes(plan.membership.joining)
        control_planes = plan.membership.api_servers(joining)
        stacked = [] if config.has_separate_etcd else control_planes
        # Control planes also get the files that a restore put back, which may have grown since.
        room_for_files = 2 * first.restored_bytes if control_planes else 0
        return cls(
            host=Host.first(plan),
            ca=(plan.state.control_plane or first).ca,
            nonce=plan.run_id,
            control_planes=" ".join(control_planes),
            newcomers=[f"{config.nodes[name].cluster_ip}/2380" for name in stacked],
            kubeadm_config=kubeadm.init_configuration(config, config.first) if control_planes else "",
            # This is enough for the control planes one by one, and for the workers in Pulumi's smallest batches.
            token_seconds=900 + 300 * len(control_planes) + 15 * len(joining),
            kubeadm_seconds=config.timeouts.kubeadm,
            pad=pad(seal, room_for_files),
            notes=Notes(seal=seal),
        )


@dataclass(frozen=True, kw_only=True)
class Join(NodeStep):
    """Joins a node to the cluster."""

    Result = NodeRecord
    name = Result.step
    script = "join/join.sh"
    installed_on = InstalledOn.ALL
    is_secret = True
    is_compressed = True

    run: KubeadmRun
    ca: str
    kubeadm_config: str
    discovery: str
    ca_certificate: str
    role: str
    endpoint: str
    encryption_keys: str
    restored_files: str
    encryption_file: str
    #: kubeadm does not pass on the key of a separate etcd's CA, and a control plane needs it to renew its certificate.
    etcd_ca_key: str = field(metadata=IF_SET)

    @classmethod
    def planned(
        cls,
        plan: Plan,
        name: str,
        teardown_id: str,
        credentials: CredentialsReport,
        etcd_ca: EtcdCaReport | None,
    ) -> Self:
        config, node = plan.config, plan.config.nodes[name]
        return cls(
            host=Host.of(plan, name),
            run=KubeadmRun.of(plan, name, "join", teardown_id),
            ca=credentials.ca,
            kubeadm_config=kubeadm.join_configuration(config, name, credentials.token, credentials.certificate_key),
            discovery=kubeadm.discovery_kubeconfig(config),
            ca_certificate=base64.b64decode(credentials.ca_certificate).decode(),
            role=node.duties,
            endpoint=endpoint.joined(*endpoint.for_nodes(config)),
            encryption_keys=credentials.encryption_keys if node.runs_api_server else "",
            restored_files=credentials.restored_files if node.runs_api_server else "",
            encryption_file=config.encryption_file or "",
            etcd_ca_key=etcd_ca.private_key if etcd_ca else "",
        )
