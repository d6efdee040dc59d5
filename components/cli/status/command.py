"""slipway status."""

import argparse
import dataclasses
import datetime
import json
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from pydantic.alias_generators import to_camel

from ...state import Settings as Report
from ...state.loose import parse_report
from ...steps.files.copy_command import copy_programs
from ...steps.files.hosts import forwarding
from ...transport.shell import Value
from ..stack import CommandError, Stack, open_stack
from ..table import print_table
from . import objects
from .health import ANSWERED, ASKED, ERROR, NodeStatus, judge, token_review
from .pending import pending_work

#: How long a workload may take to become ready, so that a pod which is only starting is no problem.
_GRACE_SECONDS = 15


def run(arguments: argparse.Namespace) -> int:
    stack = open_stack(arguments.stack)
    names = stack.plan.membership.reachable
    with ThreadPoolExecutor(32) as pool:
        pending = pool.submit(lambda: list(pending_work(arguments.stack)))
        facts = dict(zip(names, pool.map(lambda name: _look(stack, name), names), strict=True))
        nodes = judge(stack.plan, facts, datetime.datetime.now(datetime.UTC))
        problems = [*_look_at_objects(stack, facts), *pending.result()]
    is_ok = not problems and not any(node.problems for node in nodes.values())
    if arguments.json:
        listed = {name: {to_camel(k): v for k, v in dataclasses.asdict(node).items()} for name, node in nodes.items()}
        print(json.dumps({"ok": is_ok, "nodes": listed, "problems": problems}, indent=2))
    else:
        _print(nodes, problems)
    return 0 if is_ok else 1


def _print(nodes: Mapping[str, NodeStatus], problems: list[str]) -> None:
    rows = [("NODE", "ROLE", "VERSION", "HEALTH", "CERTIFICATES EXPIRE", "LAST BACKUP", "PROBLEMS")]
    for name, node in nodes.items():
        dates = ((node.certificates_expire or "-")[:10], (node.last_backup or "-")[:16].replace("T", " "))
        rows.append((name, node.role or "-", node.version or "-", node.health, *dates, str(len(node.problems) or "-")))
    print_table(rows)
    lines = [f"{name}: {text}" for name, node in nodes.items() for text in node.problems]
    lines += [f"cluster: {text}" for text in problems]
    if lines:
        print("", *lines, sep="\n")


def _look(stack: Stack, name: str) -> Report:
    config = stack.plan.config
    services = ["containerd", "kubelet"]
    if config.api_endpoint.mode == "local":
        services += ["slipway-balancer", "slipway-balancer-sync.timer"]
    variables: dict[str, Value] = {
        "subject": "node",
        "role": config.nodes[name].role,
        "backup_folder": config.backup.folder,
        "copy_programs": copy_programs(config),
        "token_review": token_review(config),
        "services": services,
        "forwarding": forwarding(config),
    }
    asked = time.time()
    try:
        found = parse_report(stack.run_step(name, "status", None, 90, **variables))
    except CommandError as error:
        return {ERROR: str(error)}
    return found | {ASKED: str(asked), ANSWERED: str(time.time())}


def _look_at_objects(stack: Stack, facts: Mapping[str, Report]) -> list[str]:
    """Through a control plane, since this machine may have no route to the API."""
    name = next((name for name, found in facts.items() if any(key.startswith("node.") for key in found)), None)
    if name is None:
        return ["its objects were not checked, as no API server answers."]
    groups, deadline = objects.managed_objects(stack.plan, stack.resources), time.monotonic() + _GRACE_SECONDS
    while True:
        try:
            report = stack.run_step(name, "status", None, 300, subject="objects", groups=objects.as_sent(groups))
        except CommandError as error:
            return [f"its objects could not be checked from {name}: {error}"]
        found = parse_report(report)
        unready = list(objects.unready_workloads(groups, found))
        if not unready or time.monotonic() > deadline:
            return [*objects.missing_objects(groups, found), *unready]
        time.sleep(3)
