"""From the stack's keys, as Pulumi hands them over, to a config and its secrets."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .models import SECRETS, ClusterConfig
from .parse import parse
from .problems import ConfigError, Problem
from .secrets import MAPPINGS, Secrets, read_secrets

_NAMESPACE = "slipway"
#: Pulumi hands every top-level value over as text. The others are JSON.
_TEXT_KEYS = {"kubernetesVersion", "firstControlPlane", "recoverFrom", "restoreFrom", *SECRETS} - {*MAPPINGS}


@dataclass(frozen=True)
class StackFile:
    config: ClusterConfig
    secrets: Secrets


def read_stack_file(texts: Mapping[str, str], secret_keys: Collection[str]) -> StackFile:
    """Keys have their `slipway:` prefix here."""
    values, problems = values_in(texts), []
    for key in values:
        is_secret = f"{_NAMESPACE}:{key}" in secret_keys
        if key in SECRETS and not is_secret:
            problems.append(Problem((key,), f"is in plain text. Set it with: pulumi config set --secret {key}"))
        elif is_secret and key not in SECRETS:
            remedy = "Write it in plain text; docs/configuration.md lists the keys that are secrets."
            problems.append(Problem((key,), f"holds a secure value, which would be saved unencrypted. {remedy}"))
    try:
        stack = read_values(values)
    except ConfigError as error:
        problems += error.problems
    if problems:
        raise ConfigError(problems)
    return stack


def read_values(values: Mapping[str, Any]) -> StackFile:
    config = config_in(values)
    return StackFile(config, read_secrets({key: value for key, value in values.items() if key in SECRETS}, config))


def config_in(values: Mapping[str, Any]) -> ClusterConfig:
    return parse({key: value for key, value in values.items() if key not in SECRETS})


def values_in(texts: Mapping[str, str]) -> dict[str, Any]:
    prefix = f"{_NAMESPACE}:"
    ours = {key.removeprefix(prefix): text for key, text in sorted(texts.items()) if key.startswith(prefix)}
    return {key: text if key in _TEXT_KEYS else _from_json(text) for key, text in ours.items()}


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
