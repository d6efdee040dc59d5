"""A node's taints, written as `key=value:Effect`."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from . import values as v
from .problems import show

_TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @classmethod
    def parse(cls, text: str) -> "Taint":
        match = re.fullmatch(r"([^=:]*)(?:=([^:]*))?:(.*)", text)
        if not match or match[3] not in _TAINT_EFFECTS:
            effects = ", ".join(_TAINT_EFFECTS)
            raise ValueError(
                f"{show(text)} is not a taint. Write key=value:Effect or key:Effect, with one of {effects}."
            )
        taint = cls(match[1], match[2] or "", match[3])
        if not re.fullmatch(v.LABEL_KEY, taint.key) or not re.fullmatch(f"({v.LABEL_WORD})?", taint.value):
            raise ValueError(f"{show(text)} has a bad key or value. Use {v.LABEL_WORD_RULE}.")
        return taint

    def __str__(self) -> str:
        if self.value:
            return f"{self.key}={self.value}:{self.effect}"
        return f"{self.key}:{self.effect}"

    @property
    def admits_dns(self) -> bool:
        return self.effect == "PreferNoSchedule" or self.key == "CriticalAddonsOnly" or self == CONTROL_PLANE_TAINT


CONTROL_PLANE_TAINT = Taint("node-role.kubernetes.io/control-plane", "", "NoSchedule")


def _taints(texts: list[str]) -> list[str]:
    seen = set()
    for taint in map(Taint.parse, texts):
        if taint.key == CONTROL_PLANE_TAINT.key:
            raise ValueError(f"{taint.key} is set by Slipway. Remove it; `schedulable` decides it.")
        if (taint.key, taint.effect) in seen:
            raise ValueError(f"has {taint.key}:{taint.effect} twice. Keep one.")
        seen.add((taint.key, taint.effect))
    return sorted(texts)


Taints = Annotated[list[Annotated[str, v.checked_by(Taint.parse)]], AfterValidator(_taints)]
