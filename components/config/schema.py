"""Reads the models' structure, for messages and for the reference."""

import types
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .models import ClusterConfig
from .problems import KeyPath


def bare(annotation: Any) -> Any:
    """Returns the type without its validators or its `| None`."""
    while get_origin(annotation) in (Annotated, Union, types.UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def fields(annotation: Any) -> dict[str, FieldInfo]:
    """Returns a model's fields by their names in the stack file. Any other type has no fields."""
    model = bare(annotation)
    if isinstance(model, type) and issubclass(model, BaseModel):
        return {field.alias or name: field for name, field in model.model_fields.items()}
    return {}


def fields_at(path: KeyPath) -> dict[str, FieldInfo]:
    annotation: Any = ClusterConfig
    for part in path:
        known = fields(annotation)
        annotation = known[str(part)].annotation if known else get_args(bare(annotation))[-1]
    return fields(annotation)
