"""YAML in which text stays text."""

import re
from collections.abc import Mapping
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Go's parser reads `y` and `1e3` as other types, which PyYAML does not expect and would leave unquoted.
    plain = re.fullmatch(r"[A-Za-z/][-A-Za-z0-9./]+", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if plain else '"')


_Dumper.add_representer(str, _represent_text)


def to_yaml(*documents: Mapping[str, Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, width=1 << 20)


class _DumperForPeople(_Dumper):
    pass


def _represent_for_people(dumper: _DumperForPeople, text: str) -> yaml.ScalarNode:
    if "\n" in text:
        # PyYAML falls back to quotes where a block cannot hold the text.
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|")
    is_clear = re.fullmatch(r"slipway:\w+|[0-9]+(\.[0-9]+){2,3}(/[0-9]+)?", text)
    return dumper.represent_str(text) if is_clear else _represent_text(dumper, text)


_DumperForPeople.add_representer(str, _represent_for_people)


def for_people(document: Mapping[str, Any]) -> str:
    """In its own order, with each innermost list or mapping on one line."""
    return yaml.dump(document, Dumper=_DumperForPeople, width=120, sort_keys=False, default_flow_style=None)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """With sorted keys, so that their order in the stack file means nothing."""
    result = {}
    for key in sorted({*base, *changes}):
        old = base.get(key)
        new = changes.get(key, old)
        result[key] = merged(old if isinstance(old, Mapping) else {}, new) if isinstance(new, Mapping) else new
    return result
