"""Scripts that reach a host through OpenSSH, for what the command provider cannot do.

`keys` has the pinned host keys, by node name and under BASTION.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ..config.secrets import Credentials
from .bundles import bundle, script
from .history import Report, digest
from .shell import Value, as_root, assignments, launcher, with_sudo_password
from .steps import Plan

#: No node can have this name.
BASTION = "_bastion"
Keys = Mapping[str, str]
# As a command, since hardened hosts refuse TCP forwarding. It ends as soon as either direction does.
_RELAY = "bash -c 'exec 3<>/dev/tcp/127.0.0.1/6443; cat <&0 >&3 & cat <&3 & wait -n; kill 0'"


@dataclass(frozen=True)
class Hop:
    address: str
    port: int
    user: str
    credentials: Credentials
    #: The one that the stack file gives.
    host_key: str | None


@dataclass(frozen=True)
class SharedScript:
    """One that runs for every node. Its code is the same for all, and so need not be in the state."""

    variables: str
    code: str
    #: Changes with what the code does.
    id: str


def hop_to(plan: Plan, name: str) -> Hop:
    config, bastion = plan.config, plan.config.ssh.bastion
    if name == BASTION and bastion:
        user = bastion.user or config.ssh.user
        return Hop(bastion.address, bastion.port, user, plan.secrets.bastion, bastion.host_key)
    node = config.nodes[name]
    return Hop(node.address, config.port_of(name), config.user_of(name), plan.secrets.of(name), node.ssh.host_key)


def route_to(plan: Plan, name: str) -> list[str]:
    """Those whose host keys a login needs."""
    return [name, BASTION] if name != BASTION and plan.config.uses_bastion(name) else [name]


def holds_a_secret(plan: Plan, name: str) -> bool:
    """Whether a script that logs in to it does."""
    return any(hop_to(plan, each).credentials.needs_secret_text for each in route_to(plan, name))


def host_key_step(name: str) -> str:
    return "bastion-key" if name == BASTION else f"{name}/host-key"


def saved_keys(plan: Plan, name: str) -> Keys:
    return {each: plan.history[host_key_step(each)].report.get("key", "") for each in route_to(plan, name)}


def first_contact(plan: Plan, name: str, keys: Keys) -> SharedScript:
    hop, ssh, saved = hop_to(plan, name), plan.config.ssh, plan.history[host_key_step(name)].report
    pinned = saved["key"] if saved.get("target") == _target(plan, name) else ""
    leave_for = assignments({"leave_for": name if plan.is_new_worker(name) else ""})
    variables: dict[str, Value] = {
        "node": name.strip("_"),
        "target": _target(plan, name),
        "checking": ssh.host_key_checking,
        "known_hosts": ssh.known_hosts_file,
        "connect_seconds": plan.config.timeouts.connect,
        "nonce": plan.nonce,
        **({"command": "", "input": ""} if name == BASTION else _as_step(hop, "login", leave_for)),
    }
    logins = _logins(plan, name, {**keys, name: hop.host_key or pinned})
    code = script("local/ssh.sh") + script("local/scan.sh") + script("local/host-key.sh")
    on_login = assignments(
        {"on_login": assignments({"preflight": bundle("preflight").unpacking()}) + script("login.sh")}
    )
    return SharedScript(_tried(hop) + assignments(logins | variables), on_login + code, digest([on_login, code]))


def has_made_contact(plan: Plan, name: str) -> bool:
    """With these passwords too: a new one is tried once before any step gets it."""
    saved = plan.history[host_key_step(name)]
    return saved.report.get("target") == _target(plan, name) and _tried(hop_to(plan, name)) in saved.stdin


def deliver_scripts(plan: Plan, name: str, keys: Keys, teardown_id: str, found_owner: str) -> SharedScript:
    heading = plan.heading(name, "scripts", again=plan.afresh(name, teardown_id), **plan.claim(name, found_owner))
    variables = _logins(plan, name, keys) | _as_step(hop_to(plan, name), "scripts", heading)
    scripts, code = bundle("worker"), script("local/ssh.sh") + script("local/deliver.sh")
    packed = assignments({"packed": scripts.unpacking()})
    return SharedScript(assignments(variables), packed + code, digest([scripts.id, script("unpack.sh"), code]))


def await_reboot(plan: Plan, name: str, keys: Keys, reboot: Report) -> str:
    seconds = plan.config.timeouts.reboot
    variables: dict[str, Value] = {"node": name, "goes_down": reboot["goes_down"], "reboot_seconds": seconds}
    session = _session(plan, name, keys, variables | {"nonce": plan.nonce})
    return session + script("local/scan.sh") + script("local/await-reboot.sh")


def run_step(plan: Plan, name: str, step: str, keys: Keys, **variables: Value) -> str:
    """It prints the step's report."""
    given = _as_step(hop_to(plan, name), step, plan.with_scripts(name, step, "command-line", **variables))
    return _session(plan, name, keys, given) + 'printf %s "$input" | remote "$command"\n'


def login_for_step(plan: Plan, name: str, step: str, keys: Keys) -> str:
    """What local/ssh.sh needs, the step's `command`, and the `input` with which its stdin must begin."""
    return assignments(_logins(plan, name, keys) | _as_step(hop_to(plan, name), step, ""))


def upload_backup(plan: Plan, keys: Keys) -> str:
    assert plan.backup
    hop = hop_to(plan, plan.config.first)
    password = hop.credentials.sudo_password
    given: dict[str, Value] = {
        "command": as_root(hop.user, "umask 077; cat >/var/lib/slipway/backup.tar.gz", "upload", bool(password)),
        "input": with_sudo_password(password, ""),
        "file": str(plan.backup.path),
        "nonce": plan.nonce,
    }
    return (
        _session(plan, plan.config.first, keys, given) + '{ printf %s "$input" && cat "$file"; } | remote "$command"\n'
    )


def relay_to_api(plan: Plan, keys: Keys) -> str:
    """Joins its stdin and stdout to the API server of the first control plane."""
    return _session(plan, plan.config.first, keys, {"command": _RELAY}) + 'remote "$command"\n'


def _target(plan: Plan, name: str) -> str:
    hop = hop_to(plan, name)
    return f"{hop.address} {hop.port}" if name == BASTION else plan.target(name)


def _tried(hop: Hop) -> str:
    given = [hop.host_key or "", hop.credentials.password, hop.credentials.sudo_password]
    return assignments({"tried": given}) if any(given) else ""


def _as_step(hop: Hop, step: str, stdin: str) -> dict[str, Value]:
    password = hop.credentials.sudo_password
    return {"command": launcher(hop.user, step, bool(password)), "input": with_sudo_password(password, stdin)}


def _session(plan: Plan, name: str, keys: Keys, variables: dict[str, Value]) -> str:
    return assignments(_logins(plan, name, keys) | variables) + script("local/ssh.sh")


def _logins(plan: Plan, name: str, keys: Keys) -> dict[str, Value]:
    logins: dict[str, Value] = {"bastion": []}
    for variable, each in zip(("login", "bastion"), route_to(plan, name), strict=False):
        hop = hop_to(plan, each)
        given = hop.credentials
        secrets = (given.key_file or given.private_key, given.private_key_password, given.password)
        logins[variable] = [hop.address, str(hop.port), hop.user, keys[each], *secrets]
    return logins
