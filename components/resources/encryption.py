"""A rotation of the encryption key, as one chain of steps. They are kept for their place in the state."""

import base64
import secrets

import pulumi

from ..plan.encryption import PHASES, Rotation
from .commands import After, Commands
from .node import Node


class Encryption:
    def __init__(self, rotation: Rotation, nodes: dict[str, Node], commands: Commands) -> None:
        self._rotation, self._nodes, self._commands = rotation, nodes, commands
        self._secret = base64.b64encode(secrets.token_bytes(32)).decode()

    def before_the_roll(self, after: After) -> After:
        if not self._rotation.is_due:
            return after
        attempt = self._commands.record("encryption-attempt", self._rotation.plan.nonce, after)
        return self._run(self._rotation.before_the_roll, [attempt])

    def after_the_roll(self, after: After) -> After:
        rotation, plan = self._rotation, self._rotation.plan
        if rotation.is_due:
            after = self._run(PHASES[len(rotation.before_the_roll) :], after)
            after = [self._commands.record("encrypted", rotation.record(), after)]
        earlier = (f"{name}/encryption-{phase}" for name in plan.config.control_planes for phase in PHASES)
        self._commands.keep(plan.history, "encryption-attempt", "encrypted", *earlier)
        return after

    def _run(self, phases: tuple[str, ...], after: After) -> After:
        names = self._rotation.control_planes
        for phase in phases:
            for name in names[:1] if phase == "rewrite" else names:
                text = self._rotation.stdin(name, phase, self._secret)
                stdin = pulumi.Output.secret(text) if phase == "add" else text
                after = [self._commands.on_host(f"{name}/encryption-{phase}", self._nodes[name].login, stdin, after)]
        return after
