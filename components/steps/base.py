"""What all steps have in common. A step's stdin is its variables, then its code, then its notes."""

import enum
import functools
import importlib
import pkgutil
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import ClassVar, Self

from ..digest import digest
from ..plan import Plan
from ..state import ClusterState, Notes
from ..transport.scripts import Bundle, Code, pack
from ..transport.shell import assignments, compressed
from .variables import NOT_SENT, Variables

# Scripts source this one only on a control plane or a member of etcd, so `pack` cannot see that they need it.
_CONTROL_PLANE_LIBRARIES = ("lib/control-plane.sh",)


@dataclass(frozen=True, kw_only=True)
class Step(Variables):
    #: The step's name in the state. It is a part of URNs, so it never changes.
    name: ClassVar[str]
    #: Whether its stdin holds a secret.
    is_secret: ClassVar[bool] = False
    #: Whether its stdin is large. Make such a step secret too, or `--diff` shows the start of the packed text.
    is_compressed: ClassVar[bool] = False

    notes: Notes = field(default=Notes(), metadata=NOT_SENT)

    @classmethod
    def key_for(cls, node: str = "") -> str:
        """Returns the name under which the state has this step. A step of the whole cluster has no node."""
        return f"{node}/{cls.name}" if node else cls.name

    @property
    def key(self) -> str:
        return self.key_for()

    def code(self) -> Code:
        raise NotImplementedError

    def body(self) -> str:
        text = assignments(self.variables()) + self.code().text
        return compressed(text) if self.is_compressed else text

    def stdin(self, state: ClusterState) -> str:
        # Builds of zlib differ in what they make of the same scripts, which must not show as a change.
        inputs = self._inputs()
        body = state.body_of(self.key, inputs) or self.body()
        return body + self.notes.model_copy(update={"inputs": inputs, "length": len(body)}).line()

    def is_saved_in(self, state: ClusterState) -> bool:
        """Whether the step last succeeded with these same inputs."""
        return state.notes(self.key).inputs == self._inputs()

    def in_operation(self, operation_id: str) -> Self:
        return replace(self, notes=self.notes.model_copy(update={"operation": operation_id}))

    def _inputs(self) -> str:
        notes = self.notes.model_dump_json(exclude={"operation"}, exclude_defaults=True)
        return digest([assignments(self.variables()), self.code().id, notes])


class InstalledOn(enum.Flag):
    """The nodes on which `prepare` installs a step's script."""

    NONE = 0
    #: The members of etcd too.
    CONTROL_PLANES = enum.auto()
    WORKERS = enum.auto()
    ALL = CONTROL_PLANES | WORKERS


@dataclass(frozen=True)
class Host(Variables):
    """The node that a step runs on."""

    node: str
    #: Every script checks that the host's owner file has this line.
    owner: str
    kind: InstalledOn = field(metadata=NOT_SENT)

    @classmethod
    def of(cls, plan: Plan, name: str) -> "Host":
        kind = InstalledOn.WORKERS if plan.config.nodes[name].is_worker else InstalledOn.CONTROL_PLANES
        return cls(name, plan.owner(name), kind)

    @classmethod
    def first(cls, plan: Plan) -> "Host":
        """Returns the first control plane, which does all work on the API."""
        return cls.of(plan, plan.config.first)

    @property
    def owner_to_note(self) -> str:
        """All nodes have one owner. Workers may be many, so only a control plane's notes hold it."""
        return "" if self.kind is InstalledOn.WORKERS else self.owner


@dataclass(frozen=True, kw_only=True)
class HostStep(Step):
    """A step of the whole cluster that runs as root on one host. Each field becomes a variable of its script."""

    #: The file in components/host.
    script: ClassVar[str]
    installed_on: ClassVar[InstalledOn] = InstalledOn.CONTROL_PLANES
    #: Patterns of the other files that the script uses, apart from the libraries that it sources.
    also_needs: ClassVar[tuple[str, ...]] = ()

    host: Host

    def code(self) -> Code:
        return self._named(installed_bundle(self.host.kind).run_installed())

    def code_that_brings(self, bundle: Bundle) -> Code:
        """For a step that cannot count on the installed scripts."""
        return self._named(bundle.run_unpacked())

    def code_in(self, *files: str, runs_bundle: bool = True) -> Code:
        """For a step whose code is small enough to be sent as it is."""
        return self._named(Code.of(*files), runs_bundle)

    @classmethod
    def own_bundle(cls) -> Bundle:
        return pack(cls.script, *cls.also_needs)

    def _named(self, code: Code, runs_bundle: bool = True) -> Code:
        """`$step` names the step in its messages, and its log on the host. `$step_script` is its file in a bundle."""
        heading = assignments({"step": PurePosixPath(self.script).stem})
        if runs_bundle:
            heading += assignments({"step_script": self.script})
        return Code(heading + code.text, digest([heading, code.id]))


@dataclass(frozen=True, kw_only=True)
class NodeStep(HostStep):
    """A step that the state has once for each node that it runs on."""

    @property
    def key(self) -> str:
        return self.key_for(self.host.node)


@functools.cache
def host_steps() -> list[type[HostStep]]:
    """Returns every type of this package that has a script."""
    found = set()
    for module in pkgutil.iter_modules(importlib.import_module(__package__).__path__):
        for value in vars(importlib.import_module(f"{__package__}.{module.name}")).values():
            if isinstance(value, type) and issubclass(value, HostStep) and hasattr(value, "script"):
                found.add(value)
    return sorted(found, key=lambda kind: kind.__name__)


@functools.cache
def installed_bundle(kind: InstalledOn) -> Bundle:
    patterns = list(_CONTROL_PLANE_LIBRARIES) if kind is InstalledOn.CONTROL_PLANES else []
    for step in host_steps():
        if kind in step.installed_on:
            patterns += [step.script, *step.also_needs]
    return pack(*patterns)
