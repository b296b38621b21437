"""Dataset files. A shard is an .npz holding a list of records; a record maps names to numbers, text and maps."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...model_core import SoldNetError
from ...model_core.files import written_whole

FORMAT_VERSION = 2  # version 1 has no geometry, albedo or sun pass
EXACT_LEVELS = 4095
Record = dict[str, Any]


class OldCities(SoldNetError):
    def __init__(self) -> None:
        super().__init__(
            "The shape and surroundings stages need cities with their distances and passes, which shards of version 1 "
            "lack. Render some into a new folder with `soldnet data`"
        )


@dataclass(frozen=True, eq=False)
class Packed:
    """A non-negative map stored as a picture of log(1 + value / knee), so that its error is relative."""

    file: np.ndarray
    knee: float
    peak: float

    @classmethod
    def of(cls, values: np.ndarray, knee: float | None = None, quality: int = 92) -> "Packed":
        """Pack (rows, columns) or (rows, columns, 3) values. Below `knee` the error is absolute."""
        peak = max(float(values.max()), 1e-9)
        knee = max(0.1 * float(values.mean()), peak * 1e-5) if knee is None else knee
        levels = np.log1p(np.maximum(values, 0) / knee) / np.log1p(peak / knee)
        file = io.BytesIO()
        image = Image.fromarray((levels * 255 + 0.5).astype(np.uint8))
        image.save(file, "JPEG", quality=quality, subsampling=0)  # Pillow cannot `optimize` a very noisy one
        return cls(np.frombuffer(file.getvalue(), np.uint8), knee, peak)

    @classmethod
    def exactly(cls, values: np.ndarray, knee: float) -> "Packed":
        """Pack (rows, columns) values as a 12-bit PNG, which keeps their edges and their zeros."""
        peak, file = max(float(values.max()), 1e-9), io.BytesIO()
        levels = np.log1p(values / knee) / np.log1p(peak / knee)
        Image.fromarray((levels * EXACT_LEVELS + 0.5).astype(np.uint16)).save(file, "PNG")
        return cls(np.frombuffer(file.getvalue(), np.uint8), knee, peak)

    def unpack(self) -> np.ndarray:
        levels = np.asarray(Image.open(io.BytesIO(self.file.tobytes())))
        top = 255 if levels.dtype == np.uint8 else EXACT_LEVELS
        steps = np.arange(top + 1) / top
        return (self.knee * np.expm1(steps * np.log1p(self.peak / self.knee))).astype(np.float32).take(levels)


def write(path: Path, records: list[Record]) -> None:
    """Write a shard whole or not at all."""
    blob = bytearray()

    def encode(value: Any) -> Any:
        if not isinstance(value, Packed):
            return value.tolist()
        blob.extend(value.file.tobytes())
        return {"span": [len(blob) - len(value.file), len(blob)], "knee": value.knee, "peak": value.peak}

    text = json.dumps({"version": FORMAT_VERSION, "records": records}, default=encode, allow_nan=False)
    with written_whole(path) as partial:
        np.savez_compressed(partial, index=np.frombuffer(text.encode(), np.uint8), maps=np.frombuffer(blob, np.uint8))


def read(path: Path) -> list[Record]:
    """A shard's records, each with its `file`. Maps stay packed."""
    try:
        with np.load(path) as file:
            text, blob = file["index"].tobytes(), file["maps"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SoldNetError(f"{path} is damaged ({error}). Delete it and generate the data again") from error

    def decode(value: dict[str, Any]) -> Any:
        return Packed(blob[slice(*value["span"])], value["knee"], value["peak"]) if "span" in value else value

    index = json.loads(text, object_hook=decode)
    if index["version"] > FORMAT_VERSION:
        raise SoldNetError(f"{path} has format version {index['version']}, which needs a newer SOLD-Net")
    return [record | {"file": str(path)} for record in index["records"]]


def read_all(dataset: Path, split: str, pattern: str) -> list[Record]:
    return [record for path in sorted((dataset / split).glob(f"{pattern}.npz")) for record in read(path)]


def unpacked(record: Record) -> Record:
    """The record with arrays in place of its packed maps."""
    return {name: value.unpack() if isinstance(value, Packed) else value for name, value in record.items()}
