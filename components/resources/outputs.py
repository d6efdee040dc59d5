"""Outputs among the library's arguments. They are waited for before the graph is made, since its shape follows from
them: a new `instanceId` means a removal. Making resources inside `apply` would hide them all from a preview.
"""

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pulumi

from ..config.problems import KeyPath
from ..plan.placeholders import PLACEHOLDER


@dataclass
class Resolved:
    unknown: list[KeyPath] = field(default_factory=list)
    secret: list[KeyPath] = field(default_factory=list)
    #: The resources that each Output comes from.
    sources: dict[KeyPath, set[pulumi.Resource]] = field(default_factory=dict)

    async def plain(self, value: Any, path: KeyPath = ()) -> Any:
        """With None for what is unknown."""
        if isinstance(value, Awaitable):
            value = pulumi.Output.from_input(value)
        if isinstance(value, pulumi.Output):
            self.sources[path] = await value.resources()
            if await value.is_secret():
                self.secret.append(path)
            if not await value.is_known():
                self.unknown.append(path)
                return None
            value = await value.future()
        if isinstance(value, Mapping):
            return {key: await self.plain(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [await self.plain(item, (*path, index)) for index, item in enumerate(value)]
        return value


def unknown_in_preview(value: Any) -> Any:
    """In a preview, each string that holds a placeholder becomes unknown again, so that none is shown as a fact."""
    if not pulumi.runtime.is_dry_run():
        return value
    if isinstance(value, pulumi.Output):
        return value.apply(unknown_in_preview)
    if isinstance(value, dict):
        return {key: unknown_in_preview(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(unknown_in_preview, value))
    if isinstance(value, str) and PLACEHOLDER.search(value):
        return pulumi.Output(set(), asyncio.sleep(0, pulumi.UNKNOWN), asyncio.sleep(0, False))
    return value
