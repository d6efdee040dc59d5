"""The commands of ./dev."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from ..bench import PARTS
from ..conformance import SUITES
from . import stack_file
from .checks import benchmark, check, check_conformance
from .folders import CHECKOUT, SCRATCH
from .machines.host import address_of
from .machines.lab import Lab, build_lab, require_root_on_linux
from .process import LabError, progress, run, say
from .tools.toolchain import toolchain

LAB = Lab("dev")
#: How the lab's stack file finds the lab's SSH key.
LAB_LINK = SCRATCH / "lab"
HOW_TO_USE = """
The cluster is up. To use it:

  eval "$(./dev env)"
  kubectl get nodes
  pulumi preview        # after an edit of stacks/Pulumi.lab.yaml

`./dev ssh cp1` logs in to a host, and `./dev down` removes the lab."""


def environment() -> dict[str, str]:
    tools = toolchain()
    say(f"Command provider: {tools.command_provider}")
    return tools.environment(LAB.folder / "state") | {"KUBECONFIG": str(LAB.folder / "kubeconfig")}


def start_hosts(*names: str) -> None:
    build_lab()
    with progress(f"Starting {', '.join(names)}"):
        LAB.start(*names)
    SCRATCH.mkdir(exist_ok=True)
    LAB_LINK.unlink(missing_ok=True)
    LAB_LINK.symlink_to(LAB.folder)


def up(_: argparse.Namespace) -> None:
    build_lab()
    variables = os.environ | environment()
    stack_file.update_checksums()
    start_hosts(*sorted(stack_file.lab_settings().get("nodes", {})))
    run("pulumi", "stack", "select", "--create", "lab", cwd=CHECKOUT, env=variables)
    if subprocess.run(["pulumi", "up", "--yes", "--skip-preview"], cwd=CHECKOUT, env=variables).returncode:
        raise LabError("`pulumi up` failed. The hosts still run: fix the cause and run `./dev up` again.")
    kubeconfig = Path(variables["KUBECONFIG"])
    kubeconfig.touch(mode=0o600)
    kubeconfig.write_text(run("pulumi", "stack", "output", "kubeconfig", "--show-secrets", cwd=CHECKOUT, env=variables))
    print(HOW_TO_USE)


def down(_: argparse.Namespace) -> None:
    require_root_on_linux()
    LAB.remove()
    LAB_LINK.unlink(missing_ok=True)


def env(_: argparse.Namespace) -> None:
    for name, value in environment().items():
        print(f"export {name}={shlex.quote(value)}")


def host(arguments: argparse.Namespace) -> None:
    require_root_on_linux()
    address_of(arguments.name)
    if arguments.action != "start":
        machine = LAB.host(arguments.name)
        machine.stop() if arguments.action == "stop" else machine.remove()
    if arguments.action != "stop":
        if arguments.virtual and not LAB.host(arguments.name).folder.exists():
            LAB.build(arguments.name, is_virtual=True)
        start_hosts(arguments.name)


def ssh(arguments: argparse.Namespace) -> None:
    require_root_on_linux()
    machine = LAB.host(arguments.name)
    # With the lab down, its addresses could be someone else's.
    if not machine.netns.pids():
        raise LabError(f"{machine.name} is not running. Start it with `./dev host start {machine.name}`.")
    os.execvp("ssh", machine.ssh_command(*arguments.command))


def test(arguments: argparse.Namespace) -> None:
    if not arguments.quick:
        require_root_on_linux()
    check(arguments.quick, arguments.all, arguments.pytest)


def bench(arguments: argparse.Namespace) -> None:
    benchmark(max(1, arguments.rounds), arguments.only or list(PARTS))


def conformance(arguments: argparse.Namespace) -> None:
    check_conformance(arguments.focus, arguments.only or list(SUITES))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="./dev", description="Slipway's lab and tests; see docs/development.md.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    made = {}
    for action, text in (
        (up, "set everything up, start the lab and build its cluster"),
        (test, "lint, types and tests"),
        (bench, "measure the speed and size targets, in a lab of their own"),
        (conformance, "run Kubernetes' conformance suite and the CIS checks, in a lab of their own"),
        (env, "print the export lines for the tools and the lab"),
        (host, "start a lab host, cut its power, or replace it by a blank one"),
        (ssh, "run a command on a lab host, as root"),
        (down, "remove the lab; caches stay"),
    ):
        made[action] = commands.add_parser(action.__name__, help=text, description=text)
        made[action].set_defaults(run=action)
    scope = made[test].add_mutually_exclusive_group()
    scope.add_argument("--quick", action="store_true", help="only what needs no lab")
    scope.add_argument("--all", action="store_true", help="the slow scenarios too")
    made[test].add_argument("pytest", nargs="*", metavar="-- ARGUMENT", help="passed on to pytest")
    made[bench].add_argument("--only", action="append", choices=PARTS, help="one part, and not all")
    made[bench].add_argument("--rounds", type=int, default=3, help="how many runs a median is of (default: 3)")
    made[conformance].add_argument("--only", action="append", choices=SUITES, help="one suite, and not both")
    made[conformance].add_argument("--focus", default="", help="only the e2e tests whose names match this expression")
    made[host].add_argument("action", choices=("start", "stop", "wipe"))
    made[host].add_argument("--virtual", action="store_true", help="make a new host a virtual machine")
    for action in (host, ssh):
        made[action].add_argument("name", help="cpN, eN or wN")
    made[ssh].add_argument("command", nargs=argparse.REMAINDER)
    return top


if __name__ == "__main__":
    try:
        chosen = parser().parse_args()
        chosen.run(chosen)
    except LabError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
