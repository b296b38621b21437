"""Typed records to and from the plain values that JSON holds. A record is a dataclass with annotated fields."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import repeat
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")
_hints = cache(get_type_hints)


def to_plain(value: Any) -> Any:
    """Arrays and bytes are left as they are."""
    if is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_plain(kind: Any, value: Any) -> Any:
    """The inverse of `to_plain`, for a value of this type. A field that is left out takes its default."""
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        kinds = [one for one in arguments if one is not NoneType]
        return from_plain(kinds[0], value) if len(kinds) == 1 else value
    if origin is tuple:
        return tuple(map(from_plain, repeat(arguments[0]) if arguments[-1] is ... else arguments, value))
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: from_plain(_hints(kind)[name], item) for name, item in value.items()})
    return np.asarray(value) if kind is np.ndarray else value


def to_json(record: Any) -> str:
    return json.dumps(to_plain(record), default=lambda array: array.tolist())


def from_json(kind: type[Record], text: str) -> Record:
    return from_plain(kind, json.loads(text))
