"""The keys under `coredns`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from . import addresses
from . import values as v
from .problems import show
from .section import Section


def _quantity(value: object) -> str:
    if isinstance(value, bool) or not re.fullmatch(r"[0-9]+(\.[0-9]+)?(m|k|[KMG]i|[MG])?", str(value)):
        raise ValueError(f"{show(value)} is not a quantity. Write it like 200m for a CPU, or 300Mi for memory.")
    return str(value)


def _server(text: str) -> str:
    found = re.fullmatch(r"(?:([0-9.]+)|\[(.+)\]):([1-9][0-9]{0,4})", text)
    has_port = found is not None and int(found[3]) <= 65535
    if not addresses.as_ip((found[1] or found[2]) if found and has_port else text):
        raise ValueError(f"{show(text)} is not a DNS server. Give its IP address, or one like 192.0.2.53:5353.")
    return text


Quantities = dict[
    Literal["cpu", "memory"], Annotated[str, BeforeValidator(_quantity, json_schema_input_type=str | int)]
]
Servers = Annotated[list[Annotated[str, AfterValidator(_server)]], Field(min_length=1, max_length=15)]


class Resources(Section):
    requests: Quantities = {}
    """What each pod asks for. kubeadm's are 100m of a CPU and 70Mi of memory."""
    limits: Quantities = {}
    """What each pod may use. kubeadm's limit is 170Mi of memory."""


class CoreDns(Section):
    replicas: Annotated[v.WholeNumber, Field(ge=1, le=1000)] | None = None
    """The number of pods. Default: 2, or whatever an autoscaler sets."""
    resources: Resources = Resources()
    """The pods' CPU and memory."""
    zones: dict[v.DnsName, Servers] = {}
    """By DNS zone, the servers that are asked for its names."""
