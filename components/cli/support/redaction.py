"""Takes secrets out of logs: those of the stack, and whatever looks like one."""

import base64
import dataclasses
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ...config import ClusterConfig
from ...config.secrets import Secrets, basic_login
from ...objects.secrecy import leaves_of

_MASK = "[redacted]"
#: A shorter secret would match ordinary words and numbers.
_SHORTEST = 4
_LOOKS_SECRET = re.compile(
    r"""(?sx)
    -----BEGIN\ [A-Z ]*PRIVATE\ KEY-----.*?(?:-----END\ [A-Z ]*PRIVATE\ KEY-----|\Z)
    | \b[a-z0-9]{6}\.[a-z0-9]{16}\b                  # A bootstrap token.
    | \beyJ[-\w]{8,}\.[-\w]+\.[-\w]*                 # A JSON Web Token.
    | (?<=://)[^/\s@]+(?=@)                          # The login in a URL.
    | (?i:(?<=bearer\ )|(?<=basic\ ))[-\w+/=.]{8,}
    """
)
_NAMED = re.compile(
    r"""(?i)((?:password|passwd|secret|token|api[-_]?key|access[-_]?key|signature|credential|key-data)\\?"? ?[=:] ?)"""
    r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s&,]+)"""
)


class Redactor:
    def __init__(self, config: ClusterConfig, secrets: Secrets) -> None:
        spellings = {each for text in _secrets_of(config, secrets) for each in _spellings(text)}
        ordered = sorted((each for each in spellings if len(each) >= _SHORTEST), key=len, reverse=True)
        self._known = re.compile("|".join(map(re.escape, ordered))) if ordered else None

    def __call__(self, text: str) -> str:
        if self._known:
            text = self._known.sub(_MASK, text)
        return _NAMED.sub(rf"\1{_MASK}", _LOOKS_SECRET.sub(_MASK, text))


def _secrets_of(config: ClusterConfig, secrets: Secrets) -> Iterator[str]:
    for login in {*secrets.nodes.values(), secrets.bastion}:
        yield from dataclasses.astuple(dataclasses.replace(login, key_file=""))
    yield secrets.proxy_password
    for name, password in secrets.registry_passwords.items():
        yield password
        for registry in (config.registries.get(name), config.mirror.registries.get(name)):
            if registry and registry.username:
                yield basic_login(registry.username, password)
    values = config.model_dump(by_alias=True)
    for key, component in config.components.items():
        values[key]["files"] = {flag: file.model_dump() for flag, file in component.files.items()}
    for path in secrets.paths:
        value: Any = values
        for part in path:
            value = value[part]
        yield from leaves_of(value)


def _spellings(text: str) -> Iterator[str]:
    yield from (line.strip() for line in text.splitlines())
    yield from (json.dumps(text)[1:-1], quote(text, safe=""), base64.b64encode(text.encode()).decode())
