"""docs/configuration.md, made from the models."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from .addons import Addon, Applied
from .models import SECRETS, ClusterConfig
from .schema import bare, fields

_INTRODUCTION = """\
# Configuration

<!-- Made from components/config/models.py. To update it: UPDATE_GOLDEN=1 ./dev test --quick -->

These keys go under `config:` in `stacks/Pulumi.STACK.yaml`, each top-level one with the prefix `slipway:`.
`NAME` stands for a key of your own. [Operations](operations.md) says which may change once the cluster exists.
The first line of each example stack gives your editor their JSON Schema, which `slipway schema` prints too.
"""
_HEAD = "| Key | Type | Default | Meaning |\n|---|---|---|---|"
_TYPES = {str: "text", int: "number", bool: "true or false", list: "list", dict: "mapping"}


def reference() -> str:
    top = fields(ClusterConfig)
    plain = {key: field for key, field in top.items() if not _children(key, field.annotation)}
    parts = [_INTRODUCTION, _table(plain)]
    for key, field in top.items():
        if key not in plain:
            parts += [f"## {key}\n\n{field.description}\n", _table(_children(key, field.annotation))]
    for title, model in (("Every addon, manifest and chart", Applied), ("Every addon", Addon)):
        parts += [f"## {title}\n", _table(_own_fields(model))]
    secrets = "".join(f"| `{key}` | {meaning} |\n" for key, meaning in SECRETS.items())
    parts.append(
        f"## Secrets\n\nSet each with `pulumi config set --secret KEY`.\n\n| Key | Meaning |\n|---|---|\n{secrets}"
    )
    return "\n".join(parts)


def _children(key: str, annotation: Any) -> dict[str, FieldInfo]:
    if get_origin(bare(annotation)) is dict:
        names, value = get_args(bare(annotation))
        name = "{" + ",".join(get_args(names)) + "}" if get_origin(names) is Literal else "NAME"
        return _children(f"{key}.{name}", value)
    return {f"{key}.{name}": field for name, field in _own_fields(annotation).items()}


def _own_fields(annotation: Any) -> dict[str, FieldInfo]:
    """Without those that it inherits and that have a section of their own."""
    all_fields, model = fields(annotation), bare(annotation)
    bases = [base for base in (Applied, Addon) if all_fields and model is not base and issubclass(model, base)]
    shared = {(name, field.description) for base in bases for name, field in fields(base).items()}
    return {name: field for name, field in all_fields.items() if (name, field.description) not in shared}


def _table(keys: dict[str, FieldInfo]) -> str:
    return "\n".join([_HEAD, *_rows(keys), ""])


def _rows(keys: dict[str, FieldInfo]) -> Iterator[str]:
    for key, field in keys.items():
        yield f"| `{key}` | {_type(field.annotation)} | {_default(field)} | {field.description} |"
        yield from _rows(_children(key, field.annotation))


def _type(annotation: Any) -> str:
    kind = bare(annotation)
    if get_origin(kind) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    return _TYPES.get(get_origin(kind) or kind, "mapping")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, str | int):
        return f"`{json.dumps(field.default).strip(chr(34))}`"
    return ""
