"""slipway validate."""

import argparse
import contextlib
import datetime
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node

from ..config import ClusterConfig, ConfigError, Problem, rules
from ..config.includes import as_text
from ..config.places import located
from ..config.prefixes import NAMESPACE
from ..config.project_files import read_project_file
from ..config.stack_file import read_stack_file
from ..config.stack_location import StackLocation
from ..config.stack_yaml import YamlError, compose, entries, secure_paths, value_of
from ..objects import charts
from ..objects.reading import ReadError
from ..objects.reading.manifests import existing, read_path
from .stack import CommandError

_MAX_BYTES = 8 * 2**20


def run(arguments: argparse.Namespace) -> int:
    """Each file is checked as its own stack. Nothing is downloaded, decrypted or connected to."""
    status = 0
    for file in arguments.files:
        try:
            warnings = _validate(file)
        except ConfigError as error:
            print(f"{file} needs changes:\n{error}", file=sys.stderr)
            status = 1
            continue
        for warning in warnings:
            print(f"warning: {warning}", file=sys.stderr)
        print(f"{file} is valid.")
    return status


def _validate(given: Path) -> list[str]:
    top, file = _read(given), given.absolute()
    root = next((each for each in file.parents if (each / "Pulumi.yaml").is_file()), Path.cwd())
    project: Any = value_of(_read(root / "Pulumi.yaml")) if (root / "Pulumi.yaml").is_file() else {}
    name = str(project.get("name", NAMESPACE))
    defaults = _project_keys(project.get("config"), name)
    sections = {key.value: node for key, node in entries(top)}
    texts, secret_keys = dict(defaults), set()
    for key, node in entries(sections.get("config")):
        full_key = key.value if ":" in key.value else f"{name}:{key.value}"
        texts[full_key] = as_text(_with_stand_ins(value_of(node)))
        if any(secure_paths(node, (full_key,))):
            secret_keys.add(full_key)
    with contextlib.chdir(root):
        stack = read_stack_file(texts, secret_keys, StackLocation(name, file, tuple(defaults)), reads_keys=False)
        problems = list(_local_sources(stack.config))
    if problems:
        raise located(problems, stack.files)
    warnings = [str(each) for each in rules.warnings(stack.config, datetime.date.today())]
    if "environment" in sections:
        warnings.append("the values of its ESC environment were not read.")
    return warnings


def _read(file: Path) -> MappingNode:
    try:
        top: Node | None = compose(read_project_file(str(file), _MAX_BYTES))
    except ValueError as error:
        raise CommandError(str(error).replace(" relative to the project", " to a stack file")) from None
    except YamlError as error:
        raise ConfigError([Problem((), f"{file}, line {error.line}: {error}")]) from None
    if not isinstance(top, MappingNode):
        raise ConfigError([Problem((), f"{file} has no keys. Write them under config:.")])
    return top


def _project_keys(config: Any, project: str) -> dict[str, str]:
    """Pulumi.yaml may give every stack a key, as a plain value or under `value` or `default`."""
    texts = {}
    for key, given in config.items() if isinstance(config, dict) else ():
        value = given.get("value", given.get("default")) if isinstance(given, dict) else given
        if value is not None:
            texts[key if ":" in key else f"{project}:{key}"] = as_text(value)
    return texts


def _with_stand_ins(value: Any) -> Any:
    """Each secret becomes a string, as it would once Pulumi had decrypted it."""
    if isinstance(value, list):
        return [_with_stand_ins(item) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["secure"] and isinstance(value["secure"], str):
        return "secret"
    return {key: _with_stand_ins(item) for key, item in value.items()}


def _local_sources(config: ClusterConfig) -> Iterator[Problem]:
    for name, entry in sorted(config.manifests.items()):
        if entry.path and entry.enabled and entry.managed:
            try:
                existing(entry.path)
                read_path(entry.path)
            except ReadError as error:
                yield Problem(("manifests", name), str(error))
    for name, chart in sorted(config.charts.items()):
        if chart.enabled and chart.managed:
            try:
                existing(chart.path or ".")
                charts.values_of(chart)
            except ReadError as error:
                yield Problem(("charts", name), str(error))
