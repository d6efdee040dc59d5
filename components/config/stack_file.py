"""From the stack's keys, as Pulumi hands them over, to a config and its secrets."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .models import SECRETS, ClusterConfig
from .nesting import TOO_DEEP, refuse_deep_nesting
from .parse import parse
from .prefixes import NAMESPACE, misprefixed
from .problems import ConfigError, Problem
from .secrets import MAPPINGS, Secrets, read_secrets
from .stack_location import StackLocation
from .stack_text import problems_in_text

#: Pulumi passes every top-level value as a string. For keys other than these, that string is JSON.
_TEXT_KEYS = {"kubernetesVersion", "firstControlPlane", "recoverFrom", "restoreFrom", *SECRETS} - {*MAPPINGS}


@dataclass(frozen=True)
class StackFile:
    config: ClusterConfig
    secrets: Secrets


def read_stack_file(
    texts: Mapping[str, str], secret_keys: Collection[str], location: StackLocation | None = None
) -> StackFile:
    """Keys have their `slipway:` prefix here. With `location`, the file's own text is checked too."""
    project = location.project if location else NAMESPACE
    values, problems = values_in(texts), list(misprefixed(texts, project))
    refuse_deep_nesting(values)
    for key in values:
        is_secret = f"{NAMESPACE}:{key}" in secret_keys
        if key in SECRETS and not is_secret:
            problems.append(Problem((key,), f"is in plain text. Set it with: pulumi config set --secret {key}"))
        elif is_secret and key not in SECRETS:
            remedy = "Write it in plain text; docs/configuration.md lists the keys that are secrets."
            problems.append(Problem((key,), f"holds a secure value, which would be saved unencrypted. {remedy}"))
    try:
        stack = read_values(values)
    except ConfigError as error:
        problems += error.problems
    if location:
        # One mistake gets one line.
        refused = {problem.path for problem in problems}
        problems += [each for each in problems_in_text(location, values) if each.path not in refused]
    if problems:
        raise ConfigError(problems)
    return stack


def read_values(values: Mapping[str, Any]) -> StackFile:
    config = config_in(values)
    return StackFile(config, read_secrets({key: value for key, value in values.items() if key in SECRETS}, config))


def config_in(values: Mapping[str, Any]) -> ClusterConfig:
    return parse({key: value for key, value in values.items() if key not in SECRETS})


def values_in(texts: Mapping[str, str]) -> dict[str, Any]:
    prefix = f"{NAMESPACE}:"
    ours = {key.removeprefix(prefix): text for key, text in sorted(texts.items()) if key.startswith(prefix)}
    return {key: text if key in _TEXT_KEYS else _from_json(key, text) for key, text in ours.items()}


def _from_json(key: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
    except RecursionError:
        raise ConfigError([Problem((key,), TOO_DEEP)]) from None
