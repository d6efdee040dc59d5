"""components/stack.schema.json, made from the models. It is for editors; the models do the validation."""

import json
from typing import Any

from .models import INCLUDE, SECRETS, ClusterConfig


def of_the_models() -> dict[str, Any]:
    schema = dict(_tidy(ClusterConfig.model_json_schema()))
    # A node may have its role from its pool.
    schema["$defs"]["NodeConfig"]["required"].remove("role")
    return schema


def stack_file_schema() -> str:
    models = of_the_models()
    keys = models["properties"] | {key: {"type": "object", "description": text} for key, text in SECRETS.items()}
    keys["include"] = {"type": "array", "items": {"type": "string"}, "description": INCLUDE}
    # Any key may stand in an included file, and a secret is a mapping in the file.
    for model in models["$defs"].values():
        model.pop("required", None)
    text_or_secret = {"type": ["string", "object"]}
    models["$defs"]["KubernetesSecret"]["properties"]["data"]["additionalProperties"] = text_or_secret
    for name in ("FileContent", "HostFile"):
        content = models["$defs"][name]["properties"]["content"]
        content |= {"anyOf": [text_or_secret]}
    config = {
        "type": "object",
        "properties": {f"slipway:{key}": value for key, value in keys.items()},
        # These are the keys of Pulumi and its providers.
        "patternProperties": {"^(?!slipway:).+:": {}},
        "additionalProperties": False,
    }
    top = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A Slipway stack file", "type": "object"}
    return json.dumps(top | {"properties": {"config": config}, "$defs": models["$defs"]}, indent=1) + "\n"


def _tidy(schema: Any) -> Any:
    """Drops titles, which only repeat the keys, and defaults that are whole sections."""
    if isinstance(schema, list):
        return list(map(_tidy, schema))
    if not isinstance(schema, dict):
        return schema
    if "properties" in schema and isinstance(schema.get("title"), str):
        schema = {key: value for key, value in schema.items() if key != "description"}
    needless = {"title"}
    if isinstance(schema.get("default"), dict | list | None):
        needless.add("default")
    return {key: _tidy(value) for key, value in schema.items() if key not in needless}
