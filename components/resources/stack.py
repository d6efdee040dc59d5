"""The stack file as a cluster: reads its keys, and turns what is wrong with them into plain lines."""

import json
import os
from pathlib import Path
from typing import Any

import pulumi

from ..config import ClusterConfig, ConfigError, Problem, parse
from ..config.models import SECRETS
from ..config.private_key import check_private_key, read_private_key
from .cluster import Cluster
from .commands import Credentials

_NAMESPACE = "slipway"
#: The exit status after which Pulumi adds no "unhandled error" of its own.
_ALREADY_EXPLAINED = 32
#: Pulumi hands every top-level value over as text. The others are JSON.
_TEXT_KEYS = {"kubernetesVersion", "firstControlPlane", *SECRETS}


def deploy_stack() -> None:
    try:
        cluster = Cluster("cluster", *_read_stack())
    except ConfigError as error:
        pulumi.log.error(f"the stack file needs changes; no host was contacted.\n{error}")
        raise SystemExit(_ALREADY_EXPLAINED) from None
    pulumi.export("kubeconfig", cluster.kubeconfig)
    pulumi.export("apiEndpoint", cluster.api_endpoint)
    pulumi.export("kubernetesVersion", cluster.kubernetes_version)
    pulumi.export("nodes", cluster.nodes)


def _read_stack() -> tuple[ClusterConfig, Credentials]:
    values, problems = _values()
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
    _warn_about_the_agent(is_needed=private_key is None and password is None)
    return config, Credentials(*(pulumi.Output.secret(text) if text else None for text in (private_key, password)))


def _values() -> tuple[dict[str, Any], list[Problem]]:
    values: dict[str, Any] = {}
    problems = []
    for full_key, text in sorted(pulumi.runtime.config.get_config_env().items()):
        namespace, _, key = full_key.partition(":")
        if namespace != _NAMESPACE:
            continue
        values[key] = text if key in _TEXT_KEYS else _from_json(text)
        is_secret = pulumi.runtime.config.is_config_secret(full_key)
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


def _warn_about_the_agent(is_needed: bool) -> None:
    """Only warnings: a preview needs no login."""
    socket = os.environ.get("SSH_AUTH_SOCK")
    if socket and not Path(socket).is_socket():
        pulumi.log.warn("SSH_AUTH_SOCK names no socket, which fails every login. Unset it, or start the agent.")
    elif is_needed and not socket:
        remedy = "Set it or the secret sshPrivateKey, or start an agent."
        pulumi.log.warn(str(Problem(("ssh", "privateKeyFile"), f"is not set, and no SSH agent runs. {remedy}")))
