"""Secrets, as Pulumi's protocol and its exported states wrap them."""

import json

_SIGNATURE = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}


def is_secret(value):
    return isinstance(value, dict) and _SIGNATURE.items() <= value.items()


def secret(value):
    return value if is_secret(value) else _SIGNATURE | {"value": value}


def with_secrets(value, change):
    """With each secret in it replaced by `change` of its content."""
    if is_secret(value):
        content = json.loads(value["plaintext"]) if "plaintext" in value else value["value"]
        return change(with_secrets(content, change))
    if isinstance(value, dict):
        return {key: with_secrets(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_secrets(item, change) for item in value]
    return value


def revealed(value):
    return with_secrets(value, lambda content: content)
