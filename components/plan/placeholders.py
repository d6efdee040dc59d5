"""What a preview works with in place of values that only `up` will know. No host is ever dialled in a preview."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..config import ConfigError, Problem
from ..config.models import SECRETS
from ..config.problems import KeyPath
from .history import History

_TEXT = "known-after-up"
#: The addresses are of ranges that no host can have.
PLACEHOLDER = re.compile(rf"\b240\.254\.\d+\.\d+\b|\b2001:db8:ffff:fffe:|{_TEXT}")
_PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{_TEXT}\n-----END PRIVATE KEY-----\n"


def fill_in(values: dict[str, Any], unknown: Sequence[KeyPath], history: History) -> None:
    """A member whose machine stays is taken to keep its addresses, or its preview would be refused for moving them."""
    problems = []
    for number, path in enumerate(unknown, 1):
        stays = path[0] == "nodes" and (*path[:2], "instanceId") not in unknown
        saved = _saved(path, values, history) if stays or path[0] == "apiEndpoint" else None
        if (value := saved or _placeholder(path, number, values)) is None:
            remedy = "Give a plain value: only addresses, ports, host keys, instance_id and secrets may be."
            problems.append(Problem(path, f"is unknown in preview. {remedy}"))
        holder = values
        for part in path[:-1]:
            holder = holder[part]  # type: ignore[index]
        holder[path[-1]] = value  # type: ignore[index]
    if problems:
        raise ConfigError(problems)


def _saved(path: KeyPath, values: Mapping[str, Any], history: History) -> Any:
    if path == ("apiEndpoint", "address"):
        return (history.cluster or {}).get("apiEndpoint.address")
    joined = history.members.get(str(path[1])) if path[0] == "nodes" else None
    if not joined or joined["instanceId"] != (values["nodes"][path[1]].get("instanceId") or ""):
        return None
    address, port, _ = history[f"{path[1]}/host-key"].report["target"].split(" ", 2)
    ips = [ip for ip in (joined["ip"], joined.get("ip.1")) if ip]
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
