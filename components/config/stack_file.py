"""From the stack's keys, as Pulumi hands them over, to a config and the secrets that log in."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .models import SECRETS, ClusterConfig
from .parse import parse
from .private_key import check_private_key, read_private_key
from .problems import ConfigError, Problem

_NAMESPACE = "slipway"
#: Pulumi hands every top-level value over as text. The others are JSON.
_TEXT_KEYS = {"kubernetesVersion", "firstControlPlane", "recoverFrom", "restoreFrom", *SECRETS}


@dataclass(frozen=True)
class StackFile:
    config: ClusterConfig
    private_key: str | None = field(repr=False)
    password: str | None = field(repr=False)


def read_stack_file(texts: Mapping[str, str], secret_keys: Collection[str]) -> StackFile:
    """Keys have their `slipway:` prefix here."""
    values, problems = _values(texts, secret_keys)
    private_key, password = values.pop("sshPrivateKey", None), values.pop("sshPassword", None)
    ssh = values.get("ssh")
    key_file = ssh.get("privateKeyFile") if isinstance(ssh, dict) else None
    try:
        if private_key is not None:
            check_private_key(private_key, ("sshPrivateKey",), also_given=key_file is not None)
        elif isinstance(key_file, str):
            private_key = read_private_key(key_file)
    except ConfigError as error:
        problems += error.problems
    try:
        config = parse(values)
    except ConfigError as error:
        problems += error.problems
    if problems:
        raise ConfigError(problems)
    return StackFile(config, private_key, password)


def _values(texts: Mapping[str, str], secret_keys: Collection[str]) -> tuple[dict[str, Any], list[Problem]]:
    values: dict[str, Any] = {}
    problems = []
    for full_key, text in sorted(texts.items()):
        namespace, _, key = full_key.partition(":")
        if namespace != _NAMESPACE:
            continue
        values[key] = text if key in _TEXT_KEYS else _from_json(text)
        is_secret = full_key in secret_keys
        if key in SECRETS and not is_secret:
            problems.append(Problem((key,), f"is in plain text. Set it with: pulumi config set --secret {key}"))
        elif is_secret and key not in SECRETS:
            remedy = f"Write it in plain text; only {' and '.join(SECRETS)} are secrets."
            problems.append(Problem((key,), f"holds a secure value, which would be saved unencrypted. {remedy}"))
    return values, problems


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
