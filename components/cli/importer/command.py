"""slipway import."""

import argparse
import os
import sys
from pathlib import Path

import yaml

from ...config import parse
from ..stack import CommandError, require_stack_name
from . import InventoryError, live
from .ansible import read_inventory
from .translate import Translation, translate


def run(arguments: argparse.Namespace) -> int:
    target = _new_stack_file(arguments.stack) if arguments.stack is not None else None
    try:
        translation = _translation(arguments)
    except InventoryError as error:
        raise CommandError(str(error)) from None
    if target:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("x", encoding="utf-8") as file:
                file.write(translation.text())
        except OSError as error:
            raise CommandError(f"{target} cannot be written ({error.strerror}).") from None
    else:
        print(translation.text(), end="", flush=True)
    print(*translation.report(arguments.stack), sep="\n", file=sys.stderr)
    if target:
        print(f"Wrote {target}. Next: pulumi stack init {arguments.stack} && pulumi preview", file=sys.stderr)
    return int(bool(translation.problems))


def _translation(arguments: argparse.Namespace) -> Translation | live.LiveImport:
    if bool(arguments.inventory) == bool(arguments.login):
        raise CommandError("Give an inventory, or --live with --from USER@HOST.")
    if arguments.live and arguments.kubernetes_version:
        raise CommandError("--kubernetes-version: a cluster is taken over at the version that it runs. Leave it out.")
    if arguments.key and not arguments.login:
        raise CommandError("--key: is for --from. In an inventory, set ansible_ssh_private_key_file.")
    if arguments.login and not arguments.live:
        raise CommandError("--from: reads a running cluster. Add --live.")
    if arguments.login:
        return live.from_host(arguments.login, arguments.key and str(Path(arguments.key).expanduser().absolute()))
    inventory = read_inventory(arguments.inventory)
    if arguments.live:
        return live.from_inventory(inventory)
    return translate(inventory, _checked(arguments.kubernetes_version))


def _checked(version: str | None) -> str | None:
    one_node = {"any": {"role": "control-plane", "address": "203.0.113.1"}}
    return parse({"kubernetesVersion": version, "nodes": one_node}).kubernetes_version if version is not None else None


def _new_stack_file(name: str) -> Path:
    require_stack_name(name)
    try:
        directory = Path(yaml.safe_load(Path("Pulumi.yaml").read_bytes()).get("stackConfigDir", "."))
    except (OSError, yaml.YAMLError, AttributeError):
        raise CommandError(
            "--stack writes into the project, and no Pulumi.yaml can be read here. Run it there."
        ) from None
    target = directory / f"Pulumi.{name}.yaml"
    if any(map(os.path.lexists, (target, target.with_suffix(".yml")))):
        raise CommandError(f"{target} exists, and is never overwritten. Choose another name, or leave --stack out.")
    return target
