"""slipway import."""

import argparse
import os
import sys
from pathlib import Path

import yaml

from ...config import parse
from ..stack import CommandError, require_stack_name
from . import InventoryError
from .ansible import read_inventory
from .translate import translate


def run(arguments: argparse.Namespace) -> int:
    target = _new_stack_file(arguments.stack) if arguments.stack is not None else None
    try:
        translation = translate(read_inventory(arguments.inventory), _checked(arguments.kubernetes_version))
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
