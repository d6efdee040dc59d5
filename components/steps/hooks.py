"""The steps that run the user's hooks: where Pulumi runs, or on the node."""

import base64
from dataclasses import dataclass, field
from typing import Self

from ..config.project_files import read_project_file
from ..plan import Plan, hooks
from ..state import Notes
from ..transport.scripts import Code
from .base import Host, InstalledOn, NodeStep, Step
from .session import pinned_key
from .variables import NOT_SENT, Variables


@dataclass(frozen=True)
class HookCall(Variables):
    hook: str
    #: An empty command is not run.
    command: str
    hook_seconds: int
    #: Each is NAME=value.
    environment: list[str]

    @classmethod
    def of(cls, plan: Plan, key: str, name: str, is_wanted: bool) -> Self:
        hook, node = plan.config.hooks.by_key()[key], plan.config.nodes.get(name)
        # A node that leaves has no entry any more.
        pinned = pinned_key(plan, name)
        variables = {
            "SLIPWAY_HOOK": key,
            "SLIPWAY_NODE": name,
            "SLIPWAY_ADDRESS": node.address if node else pinned.target.split()[0] if pinned else "",
            "SLIPWAY_ROLE": (node or plan.state.joined[name]).role,
            "SLIPWAY_POOL": (node.pool if node else None) or "",
            "SLIPWAY_STACK": plan.stack,
        }
        environment = [f"{variable}={value}" for variable, value in variables.items()]
        return cls(key, hook.command if is_wanted else "", hook.timeout, environment)


@dataclass(frozen=True, kw_only=True)
class LocalHook(Step):
    """Runs a hook in the project's directory, with a kubeconfig that lasts as long as the hook."""

    name = "hook"
    is_secret = True
    is_compressed = True

    call: HookCall
    node: str
    kubeconfig: str

    @classmethod
    def planned(cls, plan: Plan, key: str, name: str, is_wanted: bool, kubeconfig: str) -> Self:
        notes = Notes(run_id=hooks.occasion_of(plan, key, name))
        return cls(call=HookCall.of(plan, key, name, is_wanted), node=name, kubeconfig=kubeconfig, notes=notes)

    @property
    def key(self) -> str:
        return hooks.key_of(self.call.hook, self.node)

    def code(self) -> Code:
        return Code.of("lib/hook.sh", "local/local-hook.sh")


@dataclass(frozen=True, kw_only=True)
class NodeHook(NodeStep):
    """Runs a hook as root on the node. It brings its code, since a node that leaves may have older scripts."""

    name = "hook"
    script = "hooks/node-hook.sh"
    installed_on = InstalledOn.NONE
    is_secret = True
    is_compressed = True

    call: HookCall
    #: The project's file that the command begins with, if any, and its content in base64.
    program_path: str
    program: str
    step_key: str = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, key: str, name: str, is_wanted: bool) -> Self:
        path = plan.config.hooks.by_key()[key].script
        return cls(
            host=Host(name, plan.owner(name), InstalledOn.NONE),
            call=HookCall.of(plan, key, name, is_wanted),
            program_path=path or "",
            program=base64.b64encode(read_project_file(path)).decode() if path else "",
            step_key=hooks.key_of(key, name),
            notes=Notes(run_id=hooks.occasion_of(plan, key, name)),
        )

    @property
    def key(self) -> str:
        return self.step_key

    def code(self) -> Code:
        return self.code_in("lib/hook.sh", self.script)
