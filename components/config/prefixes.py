"""Finds Slipway's keys under another prefix. Pulumi accepts such keys, and nothing would read them."""

import difflib
import re
from collections.abc import Collection, Iterator

from .models import SECRETS, ClusterConfig
from .problems import Problem
from .schema import fields

NAMESPACE = "slipway"
TOP_LEVEL_KEYS = frozenset((*fields(ClusterConfig), *SECRETS))
#: Leaving one of these out deletes objects or lifts the protection, so no other prefix is taken for a provider's.
_COSTLY_KEYS = ("addons", "charts", "manifests", "protect")


def misprefixed(keys: Collection[str], project: str) -> Iterator[Problem]:
    """Pulumi gives the project's name to a key that has no prefix."""
    for key in sorted(keys):
        prefix, _, name = key.partition(":")
        if prefix == NAMESPACE:
            continue
        if prefix == project:
            # A key such as `slipway.charts` has no colon, so it has the project's prefix.
            name = re.sub(rf"(?i)^{NAMESPACE}[-_. ]", "", name)
            is_ours = name in TOP_LEVEL_KEYS
        else:
            is_ours = resembles(prefix, NAMESPACE) or name in _COSTLY_KEYS
        if is_ours:
            yield Problem((name,), f"is given as {key}, which Slipway does not read. Write {NAMESPACE}:{name}.")


def resembles(word: str, other: str) -> bool:
    return difflib.SequenceMatcher(None, word.lower(), other).ratio() >= 0.75
