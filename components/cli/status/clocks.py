"""Compares the hosts' clocks. A wrong one rejects certificates and tokens, and lets leases run out."""

from collections.abc import Mapping
from typing import NamedTuple

#: How far the nodes' clocks may be apart.
_TOLERATED_SECONDS = 10
#: How far they may be from the clock where Pulumi runs, which decides when certificates are renewed.
_TOLERATED_HERE = 300


class Offset(NamedTuple):
    """How many seconds a host's clock is ahead of this machine's. A slow login makes the range wider, never wrong."""

    at_least: float
    at_most: float

    @classmethod
    def between(cls, asked: float, host_at_start: int, host_at_end: int, answered: float) -> "Offset":
        # The host drops fractions of a second.
        return cls(host_at_end - answered, host_at_start + 1 - asked)

    def gap_to(self, other: "Offset") -> float:
        """Returns the least by which this clock is ahead of the other. It is negative if this clock is behind."""
        return max(self.at_least - other.at_most, 0) + min(self.at_most - other.at_least, 0)


_HERE = Offset(0, 0)


def clock_problems(offsets: Mapping[str, Offset]) -> dict[str, str]:
    """Returns a problem by node. The right time is the one that most clocks agree with, this machine's included."""

    def support(offset: Offset) -> tuple[int, float]:
        agreeing = sum(abs(offset.gap_to(other)) <= _TOLERATED_SECONDS for other in (*offsets.values(), _HERE))
        # The host that answered fastest has the narrowest range.
        return agreeing, offset.at_least - offset.at_most

    if not offsets:
        return {}
    reference = max(offsets, key=lambda name: support(offsets[name]))
    problems = {}
    for name, offset in offsets.items():
        if abs(offset.gap_to(offsets[reference])) > _TOLERATED_SECONDS:
            problems[name] = _sentence(offset.gap_to(offsets[reference]), reference)
    if abs(offsets[reference].gap_to(_HERE)) > _TOLERATED_HERE:
        problems[reference] = _sentence(offsets[reference].gap_to(_HERE), "this machine")
    return problems


def _sentence(gap: float, other: str) -> str:
    side = "ahead of" if gap > 0 else "behind"
    return f"its clock is {abs(gap):.0f} s {side} that of {other}. Check NTP on both, with `timedatectl`."
