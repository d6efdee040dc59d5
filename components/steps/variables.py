"""Dataclasses whose fields become the variables of a shell script."""

import dataclasses
from dataclasses import dataclass

from ..transport.shell import Value

#: The metadata of a field that the script is not sent.
NOT_SENT = {"is_sent": False}
#: The metadata of a field that is left out while it is empty, so that only stacks that need it save it.
IF_SET = {"is_sent": "if set"}


@dataclass(frozen=True)
class Variables:
    """A field that is itself a `Variables` stands for all of its fields."""

    def variables(self) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Variables):
                found |= value.variables()
            elif field.metadata != NOT_SENT and (value or field.metadata != IF_SET):
                found[field.name] = value
        return found
