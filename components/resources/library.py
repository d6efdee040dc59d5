"""The Cluster of other Pulumi programs: arguments in place of a stack file, and machines that are resources."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Unpack

import pulumi
from pulumi_kubernetes import Provider

from ..args import ClusterArgs
from ..config import ConfigError, Problem
from ..config.arguments import COPY_TO, as_stack_values, saved_arguments, snake_case
from ..config.models import SECRETS
from ..config.problems import dotted
from ..config.secret_places import may_be_secret
from ..config.stack_file import read_values
from ..plan.placeholders import fill_in
from ..state import ClusterState, NewerFormatError, records
from . import cluster
from .node import Machine
from .outputs import Resolved
from .run import Run
from .sdk import is_mocked, wait_for
from .state import read_state

#: A machine that has just been made needs longer than one that runs.
_BOOT_SECONDS = 300


class Cluster(cluster.Cluster):
    """A kubeadm cluster. The arguments are the keys of the stack file in snake case: see docs/library.md."""

    #: For the caller's own Kubernetes resources. It waits for the whole cluster.
    provider: Provider
    _names: ClassVar[set[str]] = set()

    def __init__(self, name: str, opts: pulumi.ResourceOptions | None = None, **arguments: Unpack[ClusterArgs]) -> None:
        opts, resolved = opts or pulumi.ResourceOptions(), Resolved()
        # A user's unit tests are many programs in one process.
        is_taken = name in self._names and not is_mocked()
        if not re.fullmatch(r"[A-Za-z0-9][-A-Za-z0-9_.]*", name) or is_taken:
            raise pulumi.RunError(f"Cluster {name!r} needs a name of its own, of letters, digits, '-', '_' and '.'.")
        self._names.add(name)
        state = read_state(name)
        opts = _following_a_move(state, opts)
        try:
            values = as_stack_values(wait_for(resolved.plain(as_stack_values(arguments))))
            problems = list(_refusals(resolved))
            if problems:
                raise ConfigError(problems)
            fill_in(values, resolved.unknown, state)
            timeouts = values.setdefault("timeouts", {})
            if isinstance(timeouts, dict):
                timeouts.setdefault("connect", _BOOT_SECONDS)
            secure = [path for path in resolved.secret if path[0] not in SECRETS]
            stack = read_values(values, secure)
            self._arguments = saved_arguments(values, secure)
            if COPY_TO in os.environ and pulumi.runtime.is_dry_run():
                Path(os.environ[COPY_TO], name).write_text(self._arguments)
            super().__init__(stack, state, _machines(stack.config.nodes, resolved, opts), opts)
        except ConfigError as error:
            lines = "".join(f"\n{_as_argument(problem)}" for problem in error.problems)
            raise pulumi.RunError(
                f"the arguments of Cluster {name} need changes; no host was contacted.{lines}"
            ) from None
        except NewerFormatError as error:
            raise pulumi.RunError(str(error)) from None
        self.kubeconfig = pulumi.Output.all(self.kubeconfig, self._ended)[0]
        self.provider = Provider(
            f"{name}/provider",
            kubeconfig=self.kubeconfig,
            cluster_identifier=self._plan.cluster_id,
            enable_server_side_apply=True,
            opts=pulumi.ResourceOptions(parent=self),
        )

    def _save_arguments(self, run: Run) -> None:
        run.commands.record(records.ARGUMENTS, pulumi.Output.secret(self._arguments))


def _refusals(resolved: Resolved) -> Iterator[Problem]:
    for path in resolved.secret:
        if path[0] not in SECRETS and not may_be_secret(path):
            remedy = "Pass it through pulumi.Output.unsecret."
            yield Problem(path, f"is a secret, and would be saved as plain text. {remedy}")
    if not pulumi.runtime.is_dry_run():
        for path in resolved.unknown:
            yield Problem(path, "is unknown, as its resource has failed or was not targeted. Fix that, and run again.")


def _following_a_move(state: ClusterState, opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Under another parent all of its resources would be new, and deleting the old ones would reset the hosts."""
    if state.urn is None:
        return opts
    return opts.merge(pulumi.ResourceOptions(aliases=[state.urn]))


def _machines(nodes: Mapping[str, Any], resolved: Resolved, opts: pulumi.ResourceOptions) -> dict[str, Machine]:
    """A component's own `depends_on` does not reach its children, so it is given to each node's first step."""
    asked = wait_for(Resolved().plain(opts.depends_on or []))
    common = asked if isinstance(asked, list) else [asked]
    own: dict[object, list[pulumi.Resource]] = {name: [] for name in nodes}
    for path, resources in resolved.sources.items():
        if path[0] == "nodes" and len(path) > 1 and path[1] in own:
            own[path[1]].extend(resources)
        else:
            common.extend(resources)
    machines = {}
    for name in nodes:
        # The one resource that gives a node its instance_id is taken to be its machine.
        sources = list(resolved.sources.get(("nodes", name, "instanceId"), ()))
        machines[name] = Machine([*common, *own[name]], sources[0] if len(sources) == 1 else None)
    return machines


def _as_argument(problem: Problem) -> str:
    path = tuple(snake_case(part) if isinstance(part, str) and part.isalnum() else part for part in problem.path)
    return f"{dotted(path)}: {problem.text}"
