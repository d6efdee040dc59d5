"""The steps that take a host and give it scripts, secrets, binaries and images. They restart nothing that runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..config import Problem
from ..digest import digest
from ..plan import Plan, endpoint, host_settings
from ..plan.proxy_password import proxy_login
from ..state import Notes
from ..state.reports import HostFacts, PrepareReport, ScriptsReport, SecretsReport
from ..transport.script_cache import cached_or_skipped
from ..transport.scripts import Code
from ..transport.shell import assignments
from ..transport.ssh import HostKeys
from .base import Host, InstalledOn, NodeStep, Step, installed_bundle
from .files import api_server, containerd, hosts
from .session import AsRoot, Session
from .shared import Software
from .variables import IF_SET, NOT_SENT, Variables


@dataclass(frozen=True)
class Found:
    """What the steps before have found out about a host."""

    #: The id of the node's `teardown` command. A new one means that the host has been reset.
    teardown_id: str
    facts: HostFacts
    #: Whether a worker's scripts are on the host already.
    has_scripts: bool = False

    def after_delivery(self, report: ScriptsReport | None) -> "Found":
        return replace(self, has_scripts=bool(report and report.installed))


@dataclass(frozen=True)
class Claim(Variables):
    """For each step that may be the first to change a host."""

    #: The owner that `adopt` allows this state to replace.
    found_owner: str
    protection: str

    @classmethod
    def of(cls, plan: Plan, name: str, facts: HostFacts) -> Self:
        return cls(facts.owner if plan.may_adopt(name, facts.owner) else "", plan.protection.id_for_hosts)


@dataclass(frozen=True, kw_only=True)
class InstallScripts(NodeStep):
    """Installs the scripts that came with it. DeliverScripts runs it."""

    Result = ScriptsReport
    name = Result.step
    script = "prepare/scripts.sh"
    installed_on = InstalledOn.WORKERS

    claim: Claim

    def code(self) -> Code:
        """DeliverScripts adds the bundle, which the state is to hold nowhere."""
        return self.code_in()


@dataclass(frozen=True, kw_only=True)
class DeliverScripts(Step):
    """Sends a worker its scripts through OpenSSH. If that fails, `prepare` brings them."""

    Result = ScriptsReport
    name = Result.step

    session: Session
    as_root: AsRoot
    node: str = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, name: str, keys: HostKeys, found: Found) -> Self:
        install = InstallScripts(host=Host.of(plan, name), claim=Claim.of(plan, name, found.facts))
        return cls(
            session=Session.to(plan, name, keys),
            as_root=AsRoot.on(plan, name, install.name, install.body()),
            node=name,
            notes=when_the_host_may_be_blank(plan, name, found),
        )

    @property
    def key(self) -> str:
        return self.key_for(self.node)

    def code(self) -> Code:
        packed, local = (
            installed_bundle(InstalledOn.WORKERS).run_unpacked(),
            Code.of("local/ssh.sh", "local/deliver.sh"),
        )
        return cached_or_skipped(Code(assignments({"packed": packed.text}) + local.text, digest([packed.id, local.id])))


@dataclass(frozen=True, kw_only=True)
class BeforePrepare(NodeStep):
    """A secret step that may be the first on a control plane, which then has no scripts yet."""

    installed_on = InstalledOn.WORKERS
    is_secret = True

    claim: Claim
    has_scripts: bool = field(metadata=NOT_SENT)

    def code(self) -> Code:
        if self.has_scripts:
            return super().code()
        if self.host.kind in self.installed_on:
            # A worker keeps the teardown of the first bundle that claims it.
            return self.code_that_brings(installed_bundle(self.host.kind))
        return self.code_that_brings(self.own_bundle())


@dataclass(frozen=True, kw_only=True)
class StoreSecrets(BeforePrepare):
    """Stores the passwords of the proxy and the registries, so that the inputs of `prepare` can stay readable."""

    Result = SecretsReport
    name = Result.step
    script = "prepare/secrets.sh"

    files: dict[str, str]

    @classmethod
    def planned(cls, plan: Plan, name: str, found: Found) -> Self:
        login = proxy_login(plan.config, plan.secrets)
        password_notes = {
            "proxy_login": digest([login]) if login else "",
            "proxy_change": plan.update.proxy_changes.get(name, ""),
        }
        return cls(
            host=Host.of(plan, name),
            files=hosts.secret_files(plan.config, plan.secrets),
            claim=Claim.of(plan, name, found.facts),
            has_scripts=found.has_scripts,
            notes=when_the_host_may_be_blank(plan, name, found).model_copy(update=password_notes),
        )

    @classmethod
    def is_needed(cls, plan: Plan, name: str) -> bool:
        """Once it has run it stays, and removes from the host what the stack no longer has."""
        return bool(hosts.secret_files(plan.config, plan.secrets)) or plan.state.has(cls.key_for(name))


@dataclass(frozen=True, kw_only=True)
class Prepare(NodeStep):
    """Makes a host ready to join. On a joined node it only downloads, and starts what has stopped."""

    Result = PrepareReport
    name = Result.step
    script = "prepare/prepare.sh"
    installed_on = InstalledOn.ALL
    also_needs = ("balancer.sh", "units/*")

    software: Software
    download_seconds: int
    registry_mirrors: dict[str, str]
    mirror_ca: str
    more_images: list[str]
    modules: list[str]
    sysctls: list[str]
    firewalld_files: dict[str, str]
    api_files: dict[str, str]
    claim: Claim
    ip: str
    local_port: str = field(metadata=IF_SET)
    needs_cgroup_v2: bool
    instance_id: str
    teardown_id: str
    nonce: str
    has_scripts: bool = field(metadata=NOT_SENT)
    #: For a node that is to join. `body` sends them, so that they are no reason to run the step again.
    network_images: Sequence[str] = field(metadata=NOT_SENT)

    @classmethod
    def planned(
        cls, plan: Plan, name: str, found: Found, secrets: SecretsReport | None, network_images: Sequence[str] = ()
    ) -> Self:
        """What the facts show to be of no use to the host is left out, and so out of the state."""
        config, node, host = plan.config, plan.config.nodes[name], Host.of(plan, name)
        # firewalld may have been stopped when preflight looked a second time.
        has_firewalld = "firewalld" in found.facts.services or plan.state.notes(cls.key_for(name)).firewalld
        firewalld_files = hosts.firewalld_files(config, name) if has_firewalld else {}
        return cls(
            host=host,
            software=Software.of(config, name, found.facts.architecture),
            download_seconds=config.timeouts.download,
            registry_mirrors=containerd.hosts_tomls(config),
            mirror_ca=config.mirror.ca or "",
            more_images=[config.images.kube_vip] if endpoint.floating_address(config, name) else [],
            modules=hosts.kernel_modules(config, name),
            sysctls=hosts.sysctls(config, name),
            firewalld_files=firewalld_files,
            api_files=api_server.files(config) if node.runs_api_server else {},
            claim=Claim.of(plan, name, found.facts),
            ip=node.cluster_ip,
            local_port=str(config.local_port_of(name) or ""),
            needs_cgroup_v2=config.needs_cgroup_v2(name),
            instance_id=node.instance_id or "",
            teardown_id=found.teardown_id,
            # Until the node has joined, the step runs in every run. So no setting that failed stays on the host.
            nonce=plan.joined_in(name),
            has_scripts=found.has_scripts,
            network_images=network_images if node.has_node_object and name in plan.membership.unjoined else (),
            notes=Notes(
                reconcile=config.reconcile,
                after=secrets.stored if secrets else "",
                owner=host.owner_to_note,
                firewalld=bool(firewalld_files),
                own_reconcile=plan.update.counters_of(name).reconcile_run,
                settings=host_settings.of_prepare(config, name),
                scripts="" if node.is_worker else installed_bundle(InstalledOn.CONTROL_PLANES).id,
            ),
        )

    def code(self) -> Code:
        if self.has_scripts:
            return super().code()
        return self.code_that_brings(installed_bundle(self.host.kind))

    def body(self) -> str:
        return assignments({"network_images": list(self.network_images)}) + super().body()


def when_the_host_may_be_blank(plan: Plan, name: str, found: Found) -> Notes:
    """Returns notes that change whenever the host may lack what it has been sent."""
    return Notes(
        run_id=plan.joined_in(name),
        reconcile=plan.config.reconcile,
        own_reconcile=plan.update.counters_of(name).reconcile_run,
        after=digest([found.teardown_id]),
    )


def held_with_old_scripts(plan: Plan) -> Iterator[Problem]:
    """Every run needs this Slipway's scripts on the control planes, and they come with `prepare`."""
    current = installed_bundle(InstalledOn.CONTROL_PLANES).id
    held = filter(plan.is_held, plan.membership.api_servers(plan.membership.reachable))
    old = [name for name in held if plan.state.notes(Prepare.key_for(name)).scripts != current]
    if old:
        text = f"leaves out {', '.join(old)}, which lacks the scripts of this version of Slipway."
        yield Problem(
            ("rollout", "only"), f"{text} Add it, or first run one `up` with neither this key nor other edits."
        )
