"""The `slipway` command, for what Pulumi has no verb for. It never changes a cluster."""

import argparse
import importlib.metadata
import sys
from pathlib import Path

from .. import catalog
from ..config import ConfigError
from . import backup, mirror, status, tunnel, versions
from .stack import CommandError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="slipway", description="Clusters are made and changed with `pulumi up`.")
    parser.add_argument("--version", action="version", version=importlib.metadata.version("pulumi-slipway"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    made = {}
    for module, text in (
        (status, "show each node's health and drift; exits with 1 on a problem, and 2 if it cannot look"),
        (backup, "take a backup and bring it to this machine"),
        (mirror, "list all that the stack downloads, or download it for a site with no internet"),
        (tunnel, "lead the stack's kubeconfig to an API that only SSH reaches"),
        (versions, "list the supported versions"),
    ):
        made[module] = commands.add_parser(module.__name__.rpartition(".")[2], help=text, description=text)
        made[module].set_defaults(run=module.run)
    for module in (status, backup, mirror, tunnel):
        made[module].add_argument("-s", "--stack", help="default: the one that Pulumi has selected")
    for module in (status, mirror):
        made[module].add_argument("--json", action="store_true", help="print JSON in place of a table")
    add = made[mirror].add_argument
    add("-o", "--output", type=Path, metavar="FOLDER", help="download into this folder; without it, only list")
    add("--arch", action="append", choices=catalog.ARCHITECTURES, help="of the nodes; may be repeated; default: amd64")
    platforms = [f"{system}-{arch}" for system in ("linux", "darwin") for arch in catalog.ARCHITECTURES]
    add("--platform", choices=platforms, help="where Pulumi will run; default: as here")
    add("--no-images", action="store_true", help="download no images, and so need no skopeo")
    made[backup].add_argument("-o", "--output", type=Path, metavar="FILE", help="default: STACK-TIME.tar.gz")
    made[backup].add_argument("--node", help="the control plane to take it on; default: any that is healthy")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    try:
        return int(arguments.run(arguments))
    except (CommandError, ConfigError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
