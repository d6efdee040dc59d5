"""The library's arguments: the stack file's keys in snake case. components/args.py is made by `typed_arguments`."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args, get_origin

from .json_schema import of_the_models
from .models import SECRETS, ClusterConfig
from .nesting import refuse_deep_nesting
from .problems import KeyPath, dotted
from .schema import bare, fields

#: Pulumi masks secrets in a preview's JSON. So `slipway mirror` names a private directory in this variable, and a
#: preview puts each Cluster's arguments there.
COPY_TO = "SLIPWAY_COPY_ARGUMENTS_TO"
#: By model, the keys whose values may be unknown in preview.
MAY_BE_UNKNOWN = {
    "NodeConfig": ("address", "ip", "port", "instanceId"),
    "NodeSsh": ("hostKey",),
    "Bastion": ("address", "hostKey"),
    "ApiEndpoint": ("address", "extraSans"),
    "FileContent": ("content",),
    "HostFile": ("content",),
    "KubernetesSecret": ("data",),
}
_TYPES = {"string": "str", "integer": "int", "boolean": "bool", "null": "None"}
_HEAD = '''"""The arguments of Cluster. Made from the models: UPDATE_GOLDEN=1 ./dev test --quick"""

# fmt: off
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

from pulumi import Input


class NodeSecretsArgs(TypedDict, total=False):
    ssh_private_key: Input[str]
    ssh_private_key_password: Input[str]
    ssh_password: Input[str]
    sudo_password: Input[str]
'''


def snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])([A-Z])", r"_\1", key).lower()


def as_stack_values(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Renames keys to camel case. The user's own keys, such as labels and raw settings, stay as they are."""
    refuse_deep_nesting(arguments)
    secret_keys = {snake_case(key): key for key in SECRETS}
    values: dict[str, Any] = {secret_keys.get(k, k): v for k, v in _renamed(arguments, ClusterConfig).items()}
    of_nodes = values.get("nodeSecrets")
    if isinstance(of_nodes, dict):
        values["nodeSecrets"] = {
            name: {secret_keys.get(k, k): v for k, v in own.items()} if isinstance(own, dict) else own
            for name, own in of_nodes.items()
        }
    return values


def saved_arguments(values: Mapping[str, Any], secure: Sequence[KeyPath]) -> str:
    """Returns the text that the state keeps of a library program's arguments. It holds their secrets."""
    return json.dumps({"values": values, "secure": sorted(secure, key=dotted)}, sort_keys=True, default=str)


def read_arguments(text: str) -> tuple[dict[str, Any], list[KeyPath]]:
    saved = json.loads(text)
    return saved["values"], [tuple(path) for path in saved["secure"]]


def _renamed(value: Any, annotation: Any) -> Any:
    inner = get_args(bare(annotation))[-1] if get_origin(bare(annotation)) in (dict, list) else None
    if isinstance(value, list | tuple):
        return [_renamed(item, inner) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, Mapping):
        return value
    # A number as a key, such as a port, becomes a string, as it does in a stack file.
    value = {str(key) if type(key) is int else key: item for key, item in value.items()}
    known = fields(annotation)
    if not known:
        return {key: _renamed(item, inner) for key, item in value.items()}
    aliases = {snake_case(key): key for key in known}
    named = {aliases.get(key, key): item for key, item in value.items() if item is not None}
    return {key: _renamed(item, known[key].annotation if key in known else None) for key, item in named.items()}


def typed_arguments() -> str:
    schema, classes = of_the_models(), dict[str, str]()

    def type_of(part: dict[str, Any], may_be_unknown: bool = False) -> str:
        if "anyOf" in part:
            return " | ".join(type_of(each, may_be_unknown) for each in part["anyOf"])
        if "$ref" in part:
            name = part["$ref"].rpartition("/")[2]
            return define(name, schema["$defs"][name]) if "properties" in schema["$defs"][name] else "Any"
        if "enum" in part or "const" in part:
            choices = part.get("enum") or [part["const"]]
            return "Literal[{}]".format(", ".join(f'"{choice}"' for choice in choices))
        if part.get("type") == "array":
            return f"Sequence[{type_of(part['items'], may_be_unknown)}]"
        if part.get("type") == "object":
            return f"Mapping[str, {type_of(part['additionalProperties'], may_be_unknown)}]"
        if may_be_unknown and part["type"] != "null":
            return f"Input[{_TYPES[part['type']]}]"
        return _TYPES[part["type"]]

    def define(name: str, model: dict[str, Any]) -> str:
        title = f"{name.removesuffix('Config')}Args"
        lines = [f"\n\nclass {title}(TypedDict, total=False):"]
        for key, part in model["properties"].items():
            text = type_of(part, key in MAY_BE_UNKNOWN.get(name, ()))
            text = f"Required[{text}]" if key in model.get("required", ()) else text
            lines += [f"    {snake_case(key)}: {text}", f'    """{part["description"]}"""']
        classes[title] = "\n".join(lines) + "\n"
        return title

    define("ClusterConfig", schema)
    kinds = {"nodeSecrets": "Mapping[str, NodeSecretsArgs]", "registryPasswords": "Mapping[str, Input[str]]"}
    secrets = "".join(f"    {snake_case(key)}: {kinds.get(key, 'Input[str]')}\n" for key in SECRETS)
    return _HEAD + "".join(classes.values()) + secrets
