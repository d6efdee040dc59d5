"""docs/configuration.md, made from the models."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from .addons import Addon
from .applied import Applied
from .models import INCLUDE, SECRETS, ClusterConfig
from .nodes import NodePool
from .schema import bare, fields
from .security import ANONYMOUS_PATHS

# The rows of a Markdown table cannot be wrapped.
# ruff: noqa: E501
_INTRODUCTION = """\
# Configuration

<!-- Made from the models in components/config. To update it: UPDATE_GOLDEN=1 ./dev test --quick -->

These keys go under `config:` in `stacks/Pulumi.STACK.yaml` or in a file that it includes, each top-level one with the
prefix `slipway:`.
`NAME` stands for a key of your own. [Operations](operations.md) says which may change once the cluster exists.
The first line of each example stack gives your editor their JSON Schema, which `slipway schema` prints too.

## How the file is read

Preview refuses what Pulumi would skip or rewrite, and names the line:

| In the stack file | Write |
|---|---|
| A key outside `config:`, or with a mistyped prefix | `slipway:KEY` under `config:`. A key that only holds anchors may start with `x-`. |
| A second YAML document | One document |
| A date, or a number with a leading zero such as the node name `01` | The value in quotes |
| `yes`, `no`, `on`, `off`, `y` or `n` in `values`, a patch or a `config` | `true` or `false`; or the word in quotes, for the string |
| A `tag` or `version` in those, such as `1.10` | The value in quotes |

Settings may nest 100 deep. A path on the hosts for your backups, volumes, logs or files is refused if a reset would
delete it: for example one under `/opt/slipway`, `/etc/slipway` or `/etc/kubernetes/slipway`.

## Flags

A flag under `extraArgs` replaces that of kubeadm or Slipway. These lists keep their default items after yours:

| Flag | Keeps | To drop one |
|---|---|---|
| `enable-admission-plugins` | `NodeRestriction` | Name it in `disable-admission-plugins` |
| `authorization-mode` | `Node`, `RBAC` | Use `authorization-config` |
| `feature-gates` | The gates of `featureGates` | Give the gate a value in the flag |
| `controllers` | `*`, `bootstrapsigner`, `tokencleaner` | Name a controller with `-` before it |
| `authorization-always-allow-paths` | The health checks' paths | |
| `requestheader-allowed-names`, `requestheader-*-headers`, `requestheader-extra-headers-prefix` | What the API server sends to extension servers | |
| `service-account-key-file` | The cluster's key | Give your own `service-account-signing-key-file` |

Preview refuses a flag that would fail the health checks or joins. In place of `anonymous-auth: false`, set
`security.restrictAnonymous: true`. If you have your own `authentication-config`, add this to that file instead:

```yaml
anonymous:
  enabled: true
  conditions:
{paths}```

## Top-level keys
""".format(paths="".join(f"    - path: {path}\n" for path in ANONYMOUS_PATHS))
_SECRETS = """\
## Pulumi secrets

A chart's `values`, the `data` under `secrets`, and a file's `content` may hold Pulumi secrets. The keys below must be
secrets: set each with `pulumi config set --secret KEY`.

| Key | Meaning |
|---|---|
"""
_HEAD = "| Key | Type | Default | Meaning |\n|---|---|---|---|"
_TYPES = {str: "string", int: "number", bool: "true or false", list: "list", dict: "mapping"}


def reference() -> str:
    top = fields(ClusterConfig)
    plain = {key: field for key, field in top.items() if not _children(key, field.annotation)}
    parts = [_INTRODUCTION, f"{_table(plain)}| `include` | list | | {INCLUDE} |\n"]
    for key, field in top.items():
        if key == "nodePools":
            listed = ", ".join(f"`{name}`" for name in fields(NodePool))
            parts.append(f"## {key}\n\n{field.description}\nA pool has these keys of a [node](#nodes): {listed}.\n")
        elif key not in plain:
            parts += [f"## {key}\n\n{field.description}\n", _table(_children(key, field.annotation))]
    for title, model in (("Every addon, manifest and chart", Applied), ("Every addon", Addon)):
        parts += [f"## {title}\n", _table(_own_fields(model))]
    secrets = "".join(f"| `{key}` | {meaning} |\n" for key, meaning in SECRETS.items())
    parts.append(f"{_SECRETS}{secrets}")
    return "\n".join(parts)


def _children(key: str, annotation: Any) -> dict[str, FieldInfo]:
    if get_origin(bare(annotation)) is dict:
        names, value = get_args(bare(annotation))
        name = "{" + ",".join(get_args(names)) + "}" if get_origin(names) is Literal else "NAME"
        return _children(f"{key}.{name}", value)
    return {f"{key}.{name}": field for name, field in _own_fields(annotation).items()}


def _own_fields(annotation: Any) -> dict[str, FieldInfo]:
    """Leaves out the inherited fields that have a section of their own."""
    all_fields, model = fields(annotation), bare(annotation)
    bases = [base for base in (Applied, Addon) if all_fields and model is not base and issubclass(model, base)]
    shared = {(name, field.description) for base in bases for name, field in fields(base).items()}
    return {name: field for name, field in all_fields.items() if (name, field.description) not in shared}


def _table(keys: dict[str, FieldInfo]) -> str:
    return "\n".join([_HEAD, *_rows(keys), ""])


def _rows(keys: dict[str, FieldInfo]) -> Iterator[str]:
    for key, field in keys.items():
        yield f"| `{key}` | {_type(field.annotation)} | {_default(field)} | {field.description} |"
        # The section `hosts` lists those.
        if key != "nodes.NAME.hosts":
            yield from _rows(_children(key, field.annotation))


def _type(annotation: Any) -> str:
    kind = bare(annotation)
    if get_origin(kind) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    return _TYPES.get(get_origin(kind) or kind, "mapping")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, str):
        return f"`{field.default}`"
    if isinstance(field.default, int):
        return f"`{json.dumps(field.default)}`"
    return ""
