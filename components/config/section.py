"""The base of every model."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Section(BaseModel):
    # Deferred: only the outermost model needs a validator, and every run waits for these to load.
    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )
