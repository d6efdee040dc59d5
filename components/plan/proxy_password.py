"""Tells that the proxy's password has changed, with nothing in the plain state that could help to guess it."""

from urllib.parse import quote

from ..config import ClusterConfig
from ..config.secrets import Secrets
from ..digest import digest
from ..state.reports import SecretsReport
from .membership import Membership


def proxy_login(config: ClusterConfig, secrets: Secrets) -> str:
    """Returns USER:PASSWORD as it stands in a URL, or an empty string."""
    if not config.proxy.username:
        return ""
    return f"{quote(config.proxy.username, safe='')}:{quote(secrets.proxy_password, safe='')}"


def last_changes(membership: Membership, secrets: Secrets, run_id: str) -> dict[str, str]:
    """Returns, by joined node, the id of the run that last changed its password. A node with no change is left out.

    The step `secrets` saves that id with the password, and the node is updated until it has reported the id.
    """
    login, changes = proxy_login(membership.config, secrets), {}
    for name in membership.reachable:
        saved = membership.state.notes(SecretsReport.key(name))
        if login and saved.proxy_login and saved.proxy_login != digest([login]):
            changes[name] = run_id
        elif saved.proxy_change:
            changes[name] = saved.proxy_change
    return changes
