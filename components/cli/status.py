"""slipway status."""

import argparse
import dataclasses
import datetime
import json
from concurrent.futures import ThreadPoolExecutor

from pydantic.alias_generators import to_camel

from ..plan.history import Report, parse_report
from ..plan.hosts import forwarding
from ..plan.shell import Value
from ..plan.status import ERROR, judge
from .stack import CommandError, Stack, open_stack
from .table import print_table


def run(arguments: argparse.Namespace) -> int:
    stack = open_stack(arguments.stack)
    names = stack.plan.membership.reachable
    with ThreadPoolExecutor(32) as pool:
        facts = dict(zip(names, pool.map(lambda name: _look(stack, name), names), strict=True))
    nodes = judge(stack.plan, facts, datetime.datetime.now(datetime.UTC))
    is_ok = not any(node.problems for node in nodes.values())
    if arguments.json:
        listed = {name: {to_camel(k): v for k, v in dataclasses.asdict(node).items()} for name, node in nodes.items()}
        print(json.dumps({"ok": is_ok, "nodes": listed}, indent=2))
        return int(not is_ok)
    rows = [("NODE", "ROLE", "VERSION", "HEALTH", "CERTIFICATES EXPIRE", "LAST BACKUP", "PROBLEMS")]
    for name, node in nodes.items():
        dates = ((node.certificates_expire or "-")[:10], (node.last_backup or "-")[:16].replace("T", " "))
        rows.append((name, node.role or "-", node.version or "-", node.health, *dates, str(len(node.problems) or "-")))
    print_table(rows)
    if not is_ok:
        print("", *(f"{name}: {text}" for name, node in nodes.items() for text in node.problems), sep="\n")
    return int(not is_ok)


def _look(stack: Stack, name: str) -> Report:
    config = stack.plan.config
    balancer = ["slipway-balancer", "slipway-balancer-sync.timer"] * (config.api_endpoint.mode == "local")
    variables: dict[str, Value] = {
        "role": config.nodes[name].role,
        "backup_folder": config.backup.folder,
        "services": ["containerd", "kubelet", *balancer],
        "forwarding": forwarding(config),
    }
    try:
        return parse_report(stack.run_step(name, "status", None, 90, **variables))
    except CommandError as error:
        return {ERROR: str(error)}
