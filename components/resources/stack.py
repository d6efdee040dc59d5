"""The stack file as a cluster: reads its keys, and turns what is wrong with them into plain lines."""

import os
from pathlib import Path

import pulumi

from ..config import ClusterConfig, ConfigError, Problem
from ..config.stack_file import read_stack_file
from .cluster import Cluster
from .commands import Credentials

#: The exit status after which Pulumi adds no "unhandled error" of its own.
_ALREADY_EXPLAINED = 32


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
    texts = pulumi.runtime.config.get_config_env()
    stack = read_stack_file(texts, set(filter(pulumi.runtime.config.is_config_secret, texts)))
    secrets = (stack.private_key, stack.password)
    _warn_about_the_agent(is_needed=secrets == (None, None))
    return stack.config, Credentials(*(pulumi.Output.secret(text) if text else None for text in secrets))


def _warn_about_the_agent(is_needed: bool) -> None:
    """Only warnings: a preview needs no login."""
    socket = os.environ.get("SSH_AUTH_SOCK")
    if socket and not Path(socket).is_socket():
        pulumi.log.warn("SSH_AUTH_SOCK names no socket, which fails every login. Unset it, or start the agent.")
    elif is_needed and not socket:
        remedy = "Set it or the secret sshPrivateKey, or start an agent."
        pulumi.log.warn(str(Problem(("ssh", "privateKeyFile"), f"is not set, and no SSH agent runs. {remedy}")))
