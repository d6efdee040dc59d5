"""slipway status."""

import argparse
import dataclasses
import datetime
import json
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from ...state.status import NodeFacts, ObjectFacts
from ...steps.command_line import Status
from ..stack import CommandError, NoClusterError, Stack, open_stack, stack_to_take_over
from ..table import print_table
from . import before_takeover, objects
from .clocks import Offset
from .health import Answer, NodeStatus, status_of_nodes
from .pending import pending_work

#: How long a workload may take to become ready, so that a pod which is only starting is no problem.
_GRACE_SECONDS = 15


def run(arguments: argparse.Namespace) -> int:
    try:
        stack = open_stack(arguments)
    except NoClusterError:
        file = stack_to_take_over(arguments)
        if file is None:
            raise
        return before_takeover.report(file, arguments.json)
    nodes, problems = examine(stack, arguments.stack)
    found = as_json(nodes, problems)
    if arguments.json:
        print(json.dumps(found, indent=2))
    else:
        _print(nodes, problems)
    return 0 if found["ok"] else 1


def examine(stack: Stack, stack_name: str | None) -> tuple[dict[str, NodeStatus], list[str]]:
    """Returns the status of each node, and the problems of the whole cluster."""
    names = stack.plan.membership.reachable
    with ThreadPoolExecutor(32) as pool:
        pending = pool.submit(lambda: list(pending_work(stack_name)))
        asked = {name: pool.submit(_ask, stack, name) for name in names}
        answers: dict[str, Answer] = {}
        errors: dict[str, str] = {}
        for name, answer in asked.items():
            try:
                answers[name] = answer.result()
            except CommandError as error:
                errors[name] = str(error)
        nodes = status_of_nodes(stack.plan, answers, errors, datetime.datetime.now(datetime.UTC))
        trust = [str(problem) for problem in stack.plan.authority.warnings()]
        return nodes, [*trust, *_object_problems(stack, answers), *pending.result()]


def as_json(nodes: Mapping[str, NodeStatus], problems: list[str]) -> dict[str, object]:
    is_ok = not problems and not any(node.problems for node in nodes.values())
    listed = {name: {to_camel(k): v for k, v in dataclasses.asdict(node).items()} for name, node in nodes.items()}
    return {"ok": is_ok, "nodes": listed, "problems": problems}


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


def _ask(stack: Stack, name: str) -> Answer:
    step = Status.of_node(stack.plan, name)
    asked = time.time()
    stdout = stack.run_step(step, seconds=90)
    answered = time.time()
    try:
        facts = NodeFacts.parse(stdout)
    except ValidationError as error:
        raise CommandError(f"its report has no valid {error.errors()[0]['loc'][0]}. Run this again.") from None
    return Answer(facts, Offset.between(asked, facts.clock_at_start, facts.clock_at_end, answered))


def _object_problems(stack: Stack, answers: Mapping[str, Answer]) -> list[str]:
    """Asks through a control plane, because this machine may have no route to the API."""
    with_api = [name for name, answer in answers.items() if answer.facts.node_objects]
    if not with_api:
        return ["its objects were not checked, as no API server answers."]
    groups = objects.managed_objects(stack.plan, stack.resources)
    step = objects.step_for(stack.plan, with_api[0], groups)
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        try:
            facts = ObjectFacts.parse(stack.run_step(step, seconds=300))
        except CommandError as error:
            return [f"its objects could not be checked from {with_api[0]}: {error}"]
        unready = list(objects.unready_workloads(groups, facts))
        if not unready or time.monotonic() > deadline:
            return [*objects.missing_objects(groups, facts), *unready]
        time.sleep(3)
