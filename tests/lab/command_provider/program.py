"""The Pulumi program of check.py: registers the Commands that resources.json describes."""

import json
import os
from pathlib import Path
from typing import Any

import pulumi
from pulumi_command import local, remote

ssh = json.loads(os.environ["CHECK_SSH"])
keys = Path(ssh["keys"])
made: dict[str, Any] = {}


def resolve(value: Any) -> Any:
    match value:
        case {"secret": text}:
            return pulumi.Output.secret(text)
        case {"stdout_of": other}:
            return made[other].stdout
        case {"id_of": other}:
            return made[other].id.apply(lambda _: "known")
        case {"public_key": key}:
            return " ".join((keys / f"{key}.pub").read_text().split()[:2])
    return value


def login(changes: dict[str, Any]) -> dict[str, Any]:
    usual = {"host": "127.0.0.1", "port": ssh["port"], "user": ssh["user"], "dial_error_limit": 1}
    usual |= {"private_key": (keys / "user").read_text(), "host_key": {"public_key": "host"}}
    return {k: resolve(v) for k, v in (usual | changes).items()}


for name, spec in json.loads(Path("resources.json").read_text()).items():
    opts = pulumi.ResourceOptions(**spec.pop("opts", {}))
    is_local, changes, proxy = spec.pop("local", False), spec.pop("connection", {}), spec.pop("proxy", None)
    props = {"add_previous_output_in_env": False} | {k: resolve(v) for k, v in spec.items()}
    if is_local:
        made[name] = local.Command(name, **props, opts=opts)
    else:
        via = None if proxy is None else remote.ProxyConnectionArgs(**login(proxy))
        made[name] = remote.Command(
            name, connection=remote.ConnectionArgs(**login(changes), proxy=via), **props, opts=opts
        )
