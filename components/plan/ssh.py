"""Scripts that reach a host through OpenSSH, for what cannot go through Pulumi: a backup, or a look at the host."""

from .bundles import script
from .history import Report
from .shell import Value, as_root, assignments, launcher
from .steps import Plan


def run_step(plan: Plan, name: str, step: str, login: Report, **variables: Value) -> str:
    """It prints the step's report. `login` has host_key, private_key and password."""
    stdin = plan.with_scripts(name, step, "command-line", **variables)
    given: dict[str, Value] = {"command": launcher(plan.config.ssh.user, step), "input": stdin}
    return _session(plan, name, login, given) + 'printf %s "$input" | remote "$command"\n'


def upload_backup(plan: Plan, login: Report) -> str:
    assert plan.backup
    command = as_root(plan.config.ssh.user, "bash -c 'umask 077; cat >/var/lib/slipway/backup.tar.gz'")
    given: dict[str, Value] = {"command": command, "file": str(plan.backup.path), "nonce": plan.nonce}
    return _session(plan, plan.config.first, login, given) + 'remote "$command" <"$file"\n'


def _session(plan: Plan, name: str, login: Report, variables: dict[str, Value]) -> str:
    config = plan.config
    where: dict[str, Value] = {
        "address": config.nodes[name].address,
        "port": config.port_of(name),
        "user": config.ssh.user,
    }
    return assignments({**where, **login, **variables}) + script("local/ssh.sh")
