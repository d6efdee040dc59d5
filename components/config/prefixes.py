"""Slipway's keys among those that Pulumi hands over, and those that seem to be Slipway's under another prefix."""

import difflib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .models import SECRETS, ClusterConfig
from .nesting import TOO_DEEP
from .problems import ConfigError, Problem
from .schema import fields
from .secrets import MAPPINGS

NAMESPACE = "slipway"
TOP_LEVEL_KEYS = frozenset((*fields(ClusterConfig), *SECRETS, "include"))
#: Leaving one of these out deletes objects or lifts the protection, so no other prefix is taken for a provider's.
_COSTLY_KEYS = ("addons", "charts", "manifests", "protect")
#: Pulumi passes every top-level value as a string. For keys other than these, that string is JSON.
_TEXT_KEYS = {"kubernetesVersion", "firstControlPlane", "recoverFrom", "restoreFrom", *SECRETS} - {*MAPPINGS}


def values_in(texts: Mapping[str, str]) -> dict[str, Any]:
    prefix = f"{NAMESPACE}:"
    ours = {key.removeprefix(prefix): text for key, text in sorted(texts.items()) if key.startswith(prefix)}
    return {key: text if key in _TEXT_KEYS else _from_json(key, text) for key, text in ours.items()}


def _from_json(key: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
    except RecursionError:
        raise ConfigError([Problem((key,), TOO_DEEP)]) from None


def misprefixed(keys: Collection[str], project: str) -> Iterator[Problem]:
    """Nothing would read such keys. Pulumi gives the project's name to a key that has no prefix."""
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
