"""IP addresses, subnets and ranges, of either family. Each error says what the value should look like."""

import ipaddress
import re
from collections.abc import Callable

from pydantic import BeforeValidator

from .problems import show


def as_ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return None if "%" in text else ipaddress.ip_address(text)
    except ValueError:
        return None


def is_node_ip(text: str) -> bool:
    ip = as_ip(text)
    return not (ip is None or ip.is_loopback or ip.is_multicast or ip.is_unspecified or ip.is_link_local)


def node_ip(text: str) -> str:
    if not is_node_ip(text):
        raise ValueError(f"{show(text)} cannot be a node's address. Give the IP address that the other nodes reach.")
    return str(as_ip(text))


def dns_server(text: str) -> str:
    """A link-local address is allowed, because clouds have their DNS servers there."""
    ip = as_ip(text)
    if not is_node_ip(text) and not (ip and ip.version == 4 and ip.is_link_local):
        raise ValueError(f"{show(text)} cannot be asked from a pod. Give an IP address that is not a loopback one.")
    return str(ip)


def subnet(text: str) -> str:
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        network = None
    if network is None or not re.fullmatch(r"[^%]+/[0-9]+", text):
        raise ValueError(f"{show(text)} is not a subnet. Write it like 10.244.0.0/16 or fd00:10:244::/56.")
    if network[0] != as_ip(text.partition("/")[0]):
        raise ValueError(f"{show(text)} is not the start of a subnet. Write {network}.")
    return str(network)


def one_for_each_family(check: Callable[[str], str]) -> BeforeValidator:
    """Accepts a list, or kubeadm's form with a comma. The model holds the form with a comma."""

    def joined(value: object) -> object:
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list) or not items or not all(isinstance(item, str) for item in items):
            return value
        texts = [check(item.strip(" ")) for item in items]
        if len({":" in text for text in texts}) < len(texts):
            raise ValueError("has two of one IP family. Give one, or one IPv4 and one IPv6.")
        return ",".join(texts)

    return BeforeValidator(joined, json_schema_input_type=str | list[str])


def address_range(text: str) -> tuple[tuple[int, int], tuple[int, int]]:
    """Returns the first and last address, each as its IP version and number, so that any two can be compared."""
    try:
        if "-" in text:
            first, last = (ipaddress.ip_address(end.strip()) for end in text.split("-", 1))
        else:
            network = ipaddress.ip_network(text if "/" in text else "")
            first, last = network[0], network[-1]
        if first.version == last.version and int(first) <= int(last) and "%" not in text:
            return (first.version, int(first)), (last.version, int(last))
    except ValueError:
        pass
    raise ValueError(f"{show(text)} is not a range. Write it like 10.0.0.240/28, or like 10.0.0.240-10.0.0.250.")
