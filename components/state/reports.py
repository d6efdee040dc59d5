"""What each step reports. An alias is the key as hosts print it and states hold it, so it never changes."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from ..config.roles import Capabilities, Duties
from .report import Number, Report, ReportWithSettings, Words, pairs_in


class HostKeyReport(Report):
    step = "host-key"
    #: The address, port and instanceId that the key was pinned for.
    target: str
    public_key: str = Field(alias="key")
    #: The id of the run, if its trial login succeeded.
    logged_in: str = ""


class BastionKeyReport(HostKeyReport):
    step = "bastion-key"


class NodeRecord(ReportWithSettings, Capabilities):
    """What a node joined with. The host keeps the same text in /var/lib/slipway/member."""

    step = "kubeadm"
    duties: Duties = Field(alias="role")
    ip: str
    second_ip: str = Field("", alias="ip.1")
    instance_id: str = Field(alias="instanceId")
    #: The id of the node's `teardown` command when it joined. A replaced teardown has reset the host.
    teardown_id: str = Field(alias="teardown")
    #: The hash of the cluster's CA certificate.
    ca: str
    version: str = Field(alias="kubernetesVersion")
    taints: str = ""
    #: A date before which the kubelet's client certificate cannot have expired, in seconds since 1970.
    kubelet_expires: Number = Field(0, alias="kubeletExpires")
    #: The control planes that the node's load balancer knew.
    balances_to: Words = Field([], alias="balancesTo")
    #: The id of the state whose hook `afterJoin` is to run for this join.
    after_join: str = Field("", alias="afterJoin")
    # Only control planes have the rest.
    certificate_names: Words = Field([], alias="names")
    api_address: str = Field("", alias="apiEndpoint.address")
    encryption_key: str = Field("", alias="encryptionKey")
    restore_from: str = Field("", alias="restoreFrom")
    was_restored: bool = Field(False, alias="restored")
    #: The size of the user's files that a restore put back.
    restored_bytes: Number = Field(0, alias="restoredBytes")

    @property
    def role(self) -> str:
        """As the stack file has it."""
        return "control-plane" if self.runs_api_server else self.duties.partition("+")[0]


#: The record on a host, which is None unless the host has joined a cluster.
RecordOnHost = Annotated[NodeRecord | None, BeforeValidator(lambda pairs: pairs or None)]


class HostFacts(Report):
    step = "preflight"
    target: str
    run_id: str = Field(alias="nonce")
    architecture: str
    #: ID and ID_LIKE of os-release.
    system: Words
    kernel: str
    machine_id: str = Field(alias="machine")
    product_uuid: str
    hostname: str
    cpus: Number
    memory_kb: Number
    #: For /opt and for /var/lib/containerd.
    free_mb: Words
    cgroup_version: Number = Field(alias="cgroup")
    nameservers: Words
    #: The control planes' ports that the host cannot reach, as IP/PORT.
    unreachable: Words
    #: The first line of the owner file.
    owner: str
    ca: str
    record: RecordOnHost = Field(None, alias="member.")
    missing_commands: Words
    missing_features: Words
    own_addresses: Words
    listening_ports: Words
    traces_of_a_cluster: Words
    services: Words
    # A report of format 1 lacks these.
    cni_configs: Words = Field([])
    #: NAME,MTU,ADDRESS,... of each link. Empty if the host has no `ip`.
    links: Words = Field([])
    #: The version of glibc, or "" if the host does not say.
    glibc: str = ""
    #: Whether the host has iptables or nft.
    has_packet_filter: bool = Field(True, alias="packet_filter")
    #: Whether containerd can confine pods with AppArmor. A host without it does not report this.
    has_apparmor: bool = Field(False, alias="apparmor")


class ScriptsReport(Report):
    step = "scripts"
    #: The id of the bundle. It is empty if the delivery failed.
    installed: str = ""


class SecretsReport(Report):
    step = "secrets"
    #: A time stamp, which makes `prepare` run again.
    stored: str


class HostSettingsReport(Report):
    step = "host-settings"
    #: The copies of files that had been edited by hand.
    kept_edits: str = Field("", alias="keptEdits")


class PrepareReport(Report):
    step = "prepare"
    machine_id: str = Field(alias="machine")
    instance_id: str = Field(alias="instanceId")
    teardown_id: str = Field(alias="teardown")
    #: The id of the run in which the node joined, or was to join.
    run_id: str = Field(alias="nonce")
    ip: str
    #: `pending` if containerd runs with another proxy login than the stack's.
    proxy: str = ""


class TeardownReport(Report):
    """A teardown runs only when it is deleted, so the state has its notes and never a report."""

    step = "teardown"


class CredentialsReport(Report):
    step = "credentials"
    run_id: str = Field(alias="nonce")
    ca: str
    #: In base64.
    ca_certificate: str
    token: str
    certificate_key: str
    encryption_keys: str
    restored_files: str = ""


class EtcdCaReport(Report):
    step = "etcd-ca"
    #: The hash of the cluster's CA certificate.
    ca: str
    #: Whether kubeadm has bootstrapped the cluster. etcd is then never started anew.
    has_cluster: bool
    #: Both are in base64.
    certificate: str
    private_key: str


class KubeconfigReport(Report):
    step = "kubeconfig"
    expires: Number
    admin_conf: str

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The report is admin.conf itself, with the expiry in a comment."""
        return cls(expires=int(pairs_in(text)["#expires"]), admin_conf=text)


class MaintenanceReport(Report):
    step = "upkeep"
    #: When the first of kubeadm's certificates expires.
    expires: Number


class KubeletRenewalReport(Report):
    step = "kubelet-renewal"
    #: By node: its generation, its certificate's expiry, and the control planes that its load balancer knows.
    seen: dict[str, Words] = Field({}, alias="expires.")
    #: By node: why it was not repaired.
    failed: dict[str, str] = Field({}, alias="failed.")
    #: The repaired nodes that did not become Ready.
    late: Words = Field([])


class UpdateStepReport(Report):
    """Every step of a rolling update reports which node and run it was for."""

    generation: str = Field(alias="member")
    run_id: str = Field(alias="nonce")


class EtcdMinimumReport(UpdateStepReport):
    step = "etcd-floor"
    minimum: str = Field(alias="floor")


class DrainReport(UpdateStepReport):
    """It says what the node was drained for, so that a later run finishes that even if the edit is reverted."""

    step = "drain"
    version: str = Field(alias="kubernetesVersion")
    changes_binaries: bool = Field(alias="programs")
    #: The value of `reboot`, or empty if the node does not reboot.
    reboot: str


class UpdateReport(UpdateStepReport, ReportWithSettings):
    step = "roll"
    #: The run in which the proxy password that the node uses was set.
    proxy_change: str = Field("", alias="proxyChange")
    #: The copies of files that had been edited by hand.
    kept_edits: str = Field("", alias="keptEdits")


class RebootReport(Report):
    step = "reboot"
    old_boot: str
    goes_down: bool


class UncordonReport(UpdateStepReport):
    step = "uncordon"


class DnsCheckReport(Report):
    step = "dns-check"
    #: The node that the rest of its batch must wait for, if any.
    first: str = ""


class ConfigureReport(ReportWithSettings):
    step = "configure"


class ForceRemovalReport(Report):
    step = "evict-dead"
    #: One for each dead node that has been removed; see `Membership.dead`.
    marks: Words


class NodeObjectsReport(Report):
    step = "members"
    #: The Nodes that the step was not told of.
    others: Words = Field([])


class CoreDnsReport(Report):
    """The state has this step's notes, and it reports nothing."""

    step = "coredns"


class ReadyReport(Report):
    step = "ready"
    nodes: Words
    #: The nodes that had to be Ready.
    required: Words
    down: Words


class RestoredWorkloadsReport(Report):
    step = "restored-workloads"
    waiting: str = ""
    lost: str = ""


class AuthoritiesReport(Report):
    """What the first control plane has in its PKI."""

    step = "authority-keys"
    #: By path in /etc/kubernetes/pki, in base64.
    files: dict[str, str] = Field(alias="file.")
    #: The next authority, in base64, if an earlier run has made it and not got as far as signing with it.
    staged: str = ""


class AuthorityNumbers(Report):
    """The authority that signs, and the oldest that is trusted. A report that has neither key means 1 for both."""

    authority: int = Field(1, alias="certificates.authority")
    trust_from: int = Field(1, alias="certificates.trustFrom")


class SignedReport(AuthorityNumbers):
    step = "authority-sign"
    generation: str = Field(alias="member")


class DroppedReport(SignedReport):
    step = "authority-drop"


class PublishedReport(AuthorityNumbers):
    step = "authority-publish"


class WithdrawnReport(AuthorityNumbers):
    step = "authority-withdraw"


class RestartedPodsReport(Report):
    step = "authority-pods"
    count: Number = 0
    #: The first of them, as NAMESPACE/NAME.
    pods: Words = Field([])


class SurveyReport(Report):
    """What runs on a host of another tool's cluster. It has no items for any other host."""

    step = "survey"
    #: In base64. host/lib/survey.sh has their names.
    items: dict[str, str] = Field(alias="item.")


class OldEtcdCaReport(Report):
    step = "adopt-etcd-ca"
    #: Both are in base64, and empty if there is no takeover.
    certificate: str = ""
    private_key: str = ""
