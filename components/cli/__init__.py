"""The `slipway` command, for what Pulumi has no verb for. It never changes a cluster."""

import argparse
import importlib.metadata
import sys
from pathlib import Path

from ..config import ConfigError
from . import backup, status, versions
from .stack import CommandError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="slipway", description="Clusters are made and changed with `pulumi up`.")
    parser.add_argument("--version", action="version", version=importlib.metadata.version("pulumi-slipway"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    made = {}
    for module, text in (
        (status, "show each node's health and drift; exits with 1 on a problem, and 2 if it cannot look"),
        (backup, "take a backup and bring it to this machine"),
        (versions, "list the supported versions"),
    ):
        made[module] = commands.add_parser(module.__name__.rpartition(".")[2], help=text, description=text)
        made[module].set_defaults(run=module.run)
    for module in (status, backup):
        made[module].add_argument("-s", "--stack", help="default: the one that Pulumi has selected")
    made[status].add_argument("--json", action="store_true", help="print JSON in place of a table")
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
