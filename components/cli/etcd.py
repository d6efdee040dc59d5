"""slipway etcd status, and slipway etcd defrag."""

import argparse
import dataclasses
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from pydantic.alias_generators import to_camel

from ..state.status import EtcdFacts
from ..steps.base import Host
from ..steps.command_line import AskEtcdMember
from .stack import CommandError, Stack, open_stack
from .table import print_table


@dataclass
class Member:
    #: leader, follower or learner; `unknown` if it did not answer.
    state: str = "unknown"
    version: str | None = None
    #: The size of its file, and how much of that holds data.
    size_bytes: int | None = None
    used_bytes: int | None = None
    alarms: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def status(arguments: argparse.Namespace) -> int:
    members = _members(open_stack(arguments))
    is_ok = not any(member.problems or member.alarms for member in members.values())
    if arguments.json:
        listed = {name: {to_camel(k): v for k, v in dataclasses.asdict(each).items()} for name, each in members.items()}
        print(json.dumps({"ok": is_ok, "members": listed}, indent=2))
    else:
        _print(members)
    return 0 if is_ok else 1


def defrag(arguments: argparse.Namespace) -> int:
    stack = open_stack(arguments)
    members = _members(stack)
    for name, member in members.items():
        if member.problems or "CORRUPT" in member.alarms:
            cause = member.problems[0] if member.problems else "etcd has the alarm CORRUPT"
            raise CommandError(f"Nothing was defragmented, since a member pauses meanwhile. Fix {name} first: {cause}")
    # The leader goes last, so that leadership moves once.
    for name in sorted(members, key=lambda each: members[each].state == "leader"):
        print(f"{name}: defragmenting", file=sys.stderr)
        try:
            after = _member_in(_ask(stack, name, "defrag"))
        except CommandError as error:
            raise CommandError(f"{name}: {error}") from None
        print(f"{name}: {_size(members[name].size_bytes)} to {_size(after.size_bytes)}")
    if any("NOSPACE" in member.alarms for member in members.values()):
        _ask(stack, next(iter(members)), "disarm")
        print("The alarm NOSPACE is disarmed. etcd raises it again if it is still at its quota.")
    return 0


def _ask(stack: Stack, name: str, action: str) -> EtcdFacts:
    step = AskEtcdMember(host=Host.of(stack.plan, name), action=action)
    return EtcdFacts.parse(stack.run_step(step, seconds=60 if action == "status" else None))


def _members(stack: Stack) -> dict[str, Member]:
    """Each member is asked on its own host, so that one without a quorum still answers."""
    membership, listed = stack.plan.membership, set[str]()

    def examine(name: str) -> Member:
        if name not in membership.reachable:
            return Member(problems=["is marked offline, and was not looked at."])
        try:
            facts = _ask(stack, name, "status")
        except CommandError as error:
            return Member(problems=[str(error)])
        listed.update(
            each.get("name") or f"{each['ID']:x}" for each in json.loads(facts.members or "{}").get("members", ())
        )
        return _member_in(facts)

    names = membership.etcd_members(membership.joined)
    with ThreadPoolExecutor(8) as pool:
        members = dict(zip(names, pool.map(examine, names), strict=True))
    return members | {
        name: Member(problems=["is a member, and no node of the stack."]) for name in sorted(listed - {*names})
    }


def _member_in(facts: EtcdFacts) -> Member:
    found = json.loads(facts.status)[0]["Status"]
    state = "leader" if found.get("leader") == found["header"]["member_id"] else "follower"
    errors = found.get("errors", [])
    return Member(
        state="learner" if found.get("isLearner") else state,
        version=found["version"],
        size_bytes=found["dbSize"],
        used_bytes=found.get("dbSizeInUse"),
        alarms=sorted({error.rpartition("alarm:")[2].strip() for error in errors if "alarm:" in error}),
        problems=[error for error in errors if "alarm:" not in error],
    )


def _print(members: dict[str, Member]) -> None:
    rows = [("MEMBER", "STATE", "VERSION", "SIZE", "IN USE", "ALARMS")]
    for name, each in members.items():
        sizes = _size(each.size_bytes), _size(each.used_bytes)
        rows.append((name, each.state, each.version or "-", *sizes, " ".join(each.alarms) or "-"))
    print_table(rows)
    lines = [f"{name}: {text}" for name, member in members.items() for text in member.problems]
    if lines:
        print("", *lines, sep="\n")


def _size(size: int | None) -> str:
    return "-" if size is None else f"{size / 2**20:.1f} MiB"
