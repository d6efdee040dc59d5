"""The step that runs each phase of a key rotation."""

from dataclasses import dataclass
from typing import Self

from ..plan import Plan
from ..plan.key_rotation import key_of
from ..plan.settings import encryption_generation
from ..state import Notes
from .base import Host, HostStep


@dataclass(frozen=True, kw_only=True)
class RotateKey(HostStep):
    """Runs one phase on one control plane. Each phase checks on the live cluster that those before it have run."""

    name = "encryption"
    script = "key_rotation/encryption.sh"

    phase: str
    #: It is empty when the Secrets are to be decrypted.
    key_name: str
    #: The new key itself. It is empty except in AddKey.
    secret: str
    control_planes: str
    generation: str
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan, name: str, phase: str, secret: str) -> Self:
        config = plan.config
        return cls(
            host=Host.of(plan, name),
            phase=phase,
            key_name=plan.key_rotation.key_name(plan.run_id),
            secret=secret,
            control_planes=" ".join(plan.key_rotation.control_planes),
            generation=encryption_generation(config),
            kubeadm_seconds=config.timeouts.kubeadm,
            notes=Notes(operation=plan.run_id),
        )

    @property
    def key(self) -> str:
        return key_of(self.host.node, self.phase)


@dataclass(frozen=True, kw_only=True)
class AddKey(RotateKey):
    """Runs the phase `add`, which brings the new key."""

    is_secret = True
