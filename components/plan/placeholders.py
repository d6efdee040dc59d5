"""What a preview works with in place of values that only `up` will know. A preview connects to no host."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..config import ConfigError, Problem
from ..config.models import SECRETS
from ..config.problems import KeyPath
from ..config.secret_places import may_be_secret
from ..state import ClusterState
from ..state.reports import HostKeyReport

_TEXT = "known-after-up"
#: The addresses are of ranges that no host can have.
PLACEHOLDER = re.compile(rf"\b240\.254\.\d+\.\d+\b|\b2001:db8:ffff:fffe:|{_TEXT}")
_PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{_TEXT}\n-----END PRIVATE KEY-----\n"


def fill_in(values: dict[str, Any], unknown: Sequence[KeyPath], state: ClusterState) -> None:
    """A joined node whose machine stays is taken to keep its addresses. Otherwise its preview would be refused."""
    problems = []
    for number, path in enumerate(unknown, 1):
        stays = path[0] == "nodes" and (*path[:2], "instanceId") not in unknown
        saved = _saved(path, values, state) if stays or path[0] == "apiEndpoint" else None
        value = saved or _placeholder(path, number, values)
        if value is None:
            remedy = "Give a plain value: only addresses, ports, host keys, instance_id and secrets may be."
            problems.append(Problem(path, f"is unknown in preview. {remedy}"))
        holder = values
        for part in path[:-1]:
            holder = holder[part]  # type: ignore[index]
        holder[path[-1]] = value  # type: ignore[index]
    if problems:
        raise ConfigError(problems)


def _saved(path: KeyPath, values: Mapping[str, Any], state: ClusterState) -> Any:
    if path == ("apiEndpoint", "address"):
        return state.control_plane.api_address if state.control_plane else None
    if path[0] != "nodes":
        return None
    name = str(path[1])
    joined, pinned = state.joined.get(name), state.report(HostKeyReport, name)
    if not joined or not pinned or joined.instance_id != (values["nodes"][name].get("instanceId") or ""):
        return None
    address, port, _ = pinned.target.split(" ", 2)
    ips = [ip for ip in (joined.ip, joined.second_ip) if ip]
    known: dict[KeyPath, Any] = {("address",): address, ("port",): int(port), ("ip",): ips}
    return (known | {("ip", index): ip for index, ip in enumerate(ips)}).get(path[2:])


def _placeholder(path: KeyPath, number: int, values: Mapping[str, Any]) -> Any:
    subnets = values.get("network", {}).get("podSubnet") or "0.0.0.0/0"
    ips = [
        f"2001:db8:ffff:fffe::{number:x}" if ":" in str(subnet) else f"240.254.{number // 250}.{number % 250 + 1}"
        for subnet in (subnets.split(",") if isinstance(subnets, str) else subnets)
    ]
    match path:
        case (str(top), *_) if top in SECRETS:
            return _PRIVATE_KEY if str(path[-1]).endswith("PrivateKey") else _TEXT
        case _ if may_be_secret(path):
            return _TEXT
        case ("nodes", _, "address") | ("ssh", "bastion", "address") | ("apiEndpoint", "address"):
            return ips[0]
        case ("apiEndpoint", "extraSans", _):
            return _TEXT
        case ("nodes", _, "ip"):
            return ips
        case ("nodes", _, "ip", int(index)):
            return ips[index % len(ips)]
        case ("nodes", _, "port"):
            return 22
        case ("nodes", _, "instanceId"):
            return _TEXT
        case ("nodes", _, "ssh", "hostKey") | ("ssh", "bastion", "hostKey"):
            return "ssh-ed25519 AAAA"
    return None
