"""From the stack's keys, as Pulumi hands them over, to a config and its secrets."""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import includes
from .layers import layered
from .models import SECRETS, ClusterConfig
from .nesting import refuse_deep_nesting
from .parse import parse
from .places import WrittenKeys, located
from .pools import as_written
from .prefixes import NAMESPACE, misprefixed, values_in
from .problems import ConfigError, KeyPath, Problem
from .secret_places import keep_secret_files_private, may_be_secret, places_for_secrets
from .secrets import Secrets, check_secrets, read_secrets
from .stack_location import StackLocation
from .stack_text import StackText, read_stack_text
from .stack_yaml import secure_paths

_NOT_FOR_SECRETS = (
    "holds a secure value, which would be saved unencrypted. "
    "Write it in plain text; docs/configuration.md lists the keys that are secrets."
)


@dataclass(frozen=True)
class StackFile:
    config: ClusterConfig
    secrets: Secrets
    #: The included files and then the stack file, as far as their text is known.
    files: Sequence[WrittenKeys] = field(default=(), repr=False)


def read_stack_file(
    texts: Mapping[str, str],
    secret_keys: Collection[str],
    location: StackLocation | None = None,
    *,
    reads_keys: bool = True,
) -> StackFile:
    """Keys have their `slipway:` prefix here. With `location`, the file's own text is checked too."""
    values, problems = values_in(texts), list(misprefixed(texts, location.project if location else NAMESPACE))
    refuse_deep_nesting(values)
    text = read_stack_text(location, values) if location else StackText()
    secret = [key for key in values if f"{NAMESPACE}:{key}" in secret_keys]
    secure = [path for key in secret if key not in SECRETS for path in _secure_paths(key, values[key], text)]
    problems += _misplaced_secrets(values, secret, secure)
    files = [text.written]
    try:
        included = includes.read_includes(values.pop(includes.KEY, []), text.written)
        files = [*(each.written for each in included), text.written]
        values = functools.reduce(layered, [*(each.values for each in included), values], {})
        stack = read_values(values, secure, reads_keys=reads_keys)
    except ConfigError as error:
        problems += error.problems
    # One mistake gets one line.
    refused = {problem.path for problem in problems if problem.path}
    problems += [each for each in text.problems if each.path not in refused]
    if problems:
        raise located(problems, files)
    return StackFile(stack.config, stack.secrets, files)


def read_values(values: Mapping[str, Any], secure: Sequence[KeyPath] = (), *, reads_keys: bool = True) -> StackFile:
    """`secure` has the settings that are secrets. Without `reads_keys`, the secrets are checked and left out."""
    keep_secret_files_private(values, secure)
    config, given = config_in(values), {key: value for key, value in values.items() if key in SECRETS}
    if not reads_keys:
        check_secrets(given, config)
        return StackFile(config, Secrets(registry_passwords=given.get("registryPasswords", {})))
    try:
        return StackFile(config, read_secrets(given, config, secure))
    except ConfigError as error:
        raise as_written(error.problems, values) from None


def config_in(values: Mapping[str, Any]) -> ClusterConfig:
    return parse({key: value for key, value in values.items() if key not in SECRETS})


def _secure_paths(key: str, value: Any, text: StackText) -> list[KeyPath]:
    """Pulumi only tells that a top-level key holds a secret somewhere. The file's text tells where."""
    written = list(secure_paths(text.written.keys[key][1], (key,))) if key in text.written.keys else []
    if written and not text.has_environment:
        return written
    return [*written, *places_for_secrets(value, (key,))] or [(key,)]


def _misplaced_secrets(values: Mapping[str, Any], secret: list[str], secure: list[KeyPath]) -> Iterator[Problem]:
    for key in values:
        if key in SECRETS and key not in secret:
            yield Problem((key,), f"is in plain text. Set it with: pulumi config set --secret {key}")
    for path in secure:
        if not may_be_secret(path):
            yield Problem(path, _NOT_FOR_SECRETS)
    entries = values.get("secrets")
    for name in entries if isinstance(entries, dict) else ():
        if not any(path[:2] == ("secrets", name) for path in secure):
            remedy = f"Set its entries with: pulumi config set --secret --path 'secrets[\"{name}\"].data.KEY'"
            yield Problem(("secrets", name), f"holds no Pulumi secret, so it is in plain text. {remedy}")
