"""Messages between Blender and the worker: JSON, followed by the raw bytes and arrays that it points to."""

import json
import struct
from typing import IO, Any

import numpy as np

_SIZES = struct.Struct("<QQ")


def send(pipe: IO[bytes], message: Any) -> None:
    blob = bytearray()

    def encode(value: Any) -> Any:
        start = len(blob)
        blob.extend(value if isinstance(value, bytes) else value.tobytes())
        layout = {} if isinstance(value, bytes) else {"dtype": value.dtype.str, "shape": value.shape}
        return {"$span": [start, len(blob)]} | layout

    text = json.dumps(message, default=encode).encode()
    pipe.write(_SIZES.pack(len(text), len(blob)) + text)
    pipe.write(blob)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError when the other side has gone."""
    text, blob = (_read(pipe, size) for size in _SIZES.unpack(_read(pipe, _SIZES.size)))

    def decode(value: dict[str, Any]) -> Any:
        if "$span" not in value:
            return value
        data = blob[slice(*value["$span"])]
        return np.frombuffer(data, value["dtype"]).reshape(value["shape"]).copy() if "dtype" in value else data

    return json.loads(text, object_hook=decode)


def _read(pipe: IO[bytes], size: int) -> bytes:
    if len(data := pipe.read(size)) < size:
        raise EOFError
    return data
