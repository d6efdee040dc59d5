"""Tells that the proxy's password has changed, with nothing in the plain state that could help to guess it."""

import shlex

from ..config.secrets import Secrets
from . import hosts
from .membership import Membership


def last_changes(membership: Membership, secrets: Secrets, run_id: str) -> dict[str, str]:
    """By joined node, the id of the run that last changed its password; nothing for a node where none has.

    The step `secrets` saves that id with the password, and the node is updated until it has reported the id.
    """
    login, changes = hosts.secret_files(membership.config, secrets).get("proxy"), {}
    for name in membership.reachable:
        saved = membership.history[f"{name}/secrets"]
        if login and "\n[proxy]=" in saved.stdin and f"\n[proxy]={shlex.quote(login)}\n" not in saved.stdin:
            changes[name] = run_id
        elif earlier := saved.variable("proxy_change"):
            changes[name] = earlier
    return changes
