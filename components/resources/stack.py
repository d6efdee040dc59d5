"""The stack file as a cluster: reads its keys, and turns what is wrong with them into plain lines."""

import os
import socket
from pathlib import Path

import pulumi

from ..config import ConfigError, Problem
from ..config.places import located
from ..config.stack_file import StackFile, read_stack_file
from ..config.stack_location import locate_stack
from ..state import NewerFormatError
from .cluster import Cluster
from .sdk import drop_debug_messages, start_registrations
from .state import read_state

#: The exit status after which Pulumi adds no "unhandled error" of its own.
_ALREADY_EXPLAINED = 32


def deploy_stack() -> None:
    drop_debug_messages()
    try:
        stack = _read_stack()
        try:
            cluster = Cluster(stack, read_state("cluster"), {})
        except ConfigError as error:
            raise located(error.problems, stack.files) from None
    except ConfigError as error:
        pulumi.log.error(f"the stack file needs changes; no host was contacted.\n{error}")
        raise SystemExit(_ALREADY_EXPLAINED) from None
    except NewerFormatError as error:
        pulumi.log.error(str(error))
        raise SystemExit(_ALREADY_EXPLAINED) from None
    pulumi.export("kubeconfig", cluster.kubeconfig)
    pulumi.export("apiEndpoint", cluster.api_endpoint)
    pulumi.export("kubernetesVersion", cluster.kubernetes_version)
    pulumi.export("nodes", cluster.nodes)
    if cluster.pending_nodes:
        pulumi.export("pendingNodes", cluster.pending_nodes)
    start_registrations()


def _read_stack() -> StackFile:
    texts = pulumi.runtime.config.get_config_env()
    secret_keys = set(filter(pulumi.runtime.config.is_config_secret, texts))
    location = locate_stack(Path.cwd(), pulumi.get_stack())
    stack = read_stack_file(texts, secret_keys, location)
    _warn_about_the_agent(is_needed=not all(each.private_key or each.password for each in stack.secrets.nodes.values()))
    return stack


def _warn_about_the_agent(is_needed: bool) -> None:
    """These are only warnings, since a preview needs no login."""
    path = os.environ.get("SSH_AUTH_SOCK")
    if path:
        try:
            with socket.socket(socket.AF_UNIX) as agent:
                agent.connect(path)
        except OSError:
            pulumi.log.warn("No SSH agent answers at SSH_AUTH_SOCK, which fails every login. Unset it, or start one.")
    elif is_needed:
        remedy = "Set it or the secret sshPrivateKey, or start an agent."
        pulumi.log.warn(str(Problem(("ssh", "privateKeyFile"), f"is not set, and no SSH agent runs. {remedy}")))
