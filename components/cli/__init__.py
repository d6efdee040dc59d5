"""The `slipway` command, for what Pulumi has no command for. It changes no setting of a cluster."""

import argparse
import importlib.metadata
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import catalog
from ..config import ConfigError
from ..state import NewerFormatError
from . import backup, etcd, init, kubeconfig, schema, tunnel, validate, versions
from .importer import command as importer
from .mirror import command as mirror
from .stack import CommandError
from .status import command as status
from .support import command as support

_EXITS = "exit status: 0 done; 1 done, and something needs your attention; 2 not done; 130 interrupted"
_JSON = "print JSON in place of a table"


def _parser() -> argparse.ArgumentParser:
    description = "Clusters are made and changed with `pulumi up`. This command does what Pulumi has no command for."
    parser = argparse.ArgumentParser(prog="slipway", description=description, epilog=_EXITS)
    parser.add_argument("--version", action="version", version=importlib.metadata.version("pulumi-slipway"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], int], text: str, *, reads_stack: bool = True, of: Any = commands
    ) -> Callable[..., object]:
        made: argparse.ArgumentParser = of.add_parser(name, help=text, description=text, epilog=_EXITS)
        made.set_defaults(run=run)
        if reads_stack:
            made.add_argument("-s", "--stack", help="default: the one that Pulumi has selected")
            made.add_argument("--cluster", metavar="NAME", help="which Cluster, if a library program has several")
        return made.add_argument

    add = command(
        "init", init.run, "make a project of your own, with Slipway as a pinned dependency", reads_stack=False
    )
    add("directory", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: this directory")
    add("-s", "--stack", default="staging", metavar="NAME", help="the name of its first stack; default: staging")

    add = command("validate", validate.run, "check stack files with no backend, passphrase or host", reads_stack=False)
    add("files", type=Path, nargs="+", metavar="FILE", help="such as stacks/Pulumi.prod.yaml")

    add = command("import", importer.run, "make a stack file from an inventory or a running cluster", reads_stack=False)
    add("inventory", type=Path, nargs="*", metavar="INVENTORY", help="its files or directory; group_vars are read too")
    add("--live", action="store_true", help="read the settings from the running hosts, to take their cluster over")
    add("--from", dest="login", metavar="USER@HOST", help="with --live, a control plane in place of an inventory")
    add("--key", metavar="FILE", help="with --from, the SSH private key; default: the agent's")
    add("-s", "--stack", metavar="NAME", help="write it as this stack's, unless that exists; default: print it")
    add("--kubernetes-version", metavar="X.Y.Z", help="in place of kube_version")

    add = command("status", status.run, "show each node's health and drift; exits with 1 on a problem")
    add("--json", action="store_true", help=_JSON)

    add = command("backup", backup.run, "take a backup and bring it to this machine")
    add("-o", "--output", type=Path, metavar="FILE", help="default: STACK-TIME.tar.gz")
    add("--node", help="the control plane to take it on; default: any that is healthy")

    add = command("kubeconfig", kubeconfig.run, "print a short-lived kubeconfig for a person")
    add("--user", required=True, help="the name that RBAC and the audit log know that person by")
    add("--group", action="append", help="a group of that person; may be repeated")
    add("--ttl", default="8h", help="how long it works, from 10m to 30d; default: 8h")

    add = command("support-bundle", support.run, "save versions, status and logs of all hosts, with secrets redacted")
    add("-o", "--output", type=Path, metavar="FILE", help="default: STACK-support-TIME.tar.gz")

    of_etcd = commands.add_parser("etcd", help="show or defragment etcd").add_subparsers(
        required=True, metavar="ACTION"
    )
    add = command("status", etcd.status, "show each member's state, size and alarms", of=of_etcd)
    add("--json", action="store_true", help=_JSON)
    command("defrag", etcd.defrag, "give unused space back, one member at a time", of=of_etcd)

    add = command("mirror", mirror.run, "list all that the stack downloads, or download it for an air gap")
    add("--json", action="store_true", help=_JSON)
    add("-o", "--output", type=Path, metavar="DIR", help="download into this directory; without it, only list")
    add("--arch", action="append", choices=catalog.ARCHITECTURES, help="of the nodes; may be repeated; default: amd64")
    platforms = [f"{system}-{arch}" for system in ("linux", "darwin") for arch in catalog.ARCHITECTURES]
    add("--platform", choices=platforms, help="where Pulumi will run; default: as here")
    add("--no-images", action="store_true", help="download no images, and so need no skopeo")

    command("tunnel", tunnel.run, "forward the stack's kubeconfig to an API server that only SSH reaches")
    add = command("versions", versions.run, "list the supported versions", reads_stack=False)
    add("--pin", metavar="X.Y.Z", help="print the artifacts key for this patch release of Kubernetes")
    command("schema", schema.run, "print the JSON Schema of the stack file", reads_stack=False)
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    try:
        return int(arguments.run(arguments))
    except (CommandError, ConfigError, NewerFormatError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Without this, Python would fail again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
