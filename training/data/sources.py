"""Find the panoramas in a data folder, and give each its split."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from ...model_core import SoldNetError, colour
from ...model_core.formats import map_files
from ..names import SPLITS

VALIDATION_ONE_IN = 7
# That share has too few suns to choose by, so these sunny places of Poly Haven's join it.
SUNNY_VALIDATION = (
    "crystal_falls",
    "delta_2",
    "little_paris_eiffel_tower",
    "pretoria_gardens",
    "scythian_tombs_2",
    "spiaggia_di_mondello",
    "sunny_vondelpark",
    "turning_area",
    "winter_sky",
)
SUFFIXES = {"hdr": (".exr", ".hdr"), "ldr": (".jpg", ".jpeg", ".png"), "street": (".jpg", ".jpeg", ".png")}


@dataclass(frozen=True)
class Source:
    """One panorama file, with its row of the folder's optional index.csv."""

    path: Path
    kind: str  # hdr, ldr or street
    row: dict[str, str]

    @property
    def place(self) -> str:
        return self.row.get("place") or self.path.stem

    @property
    def split(self) -> str:
        """The index's split. Validation is carved from train by place, so no site is on both sides."""
        split = self.row.get("split") or "train"
        if split not in SPLITS:
            raise SoldNetError(f"{self.path}: the split {split!r} is not one of {', '.join(SPLITS)}")
        held_out = zlib.crc32(self.place.encode()) % VALIDATION_ONE_IN == 0 or self.place in SUNNY_VALIDATION
        return "validation" if split == "train" and held_out else split

    def read(self) -> np.ndarray:
        """(rows, 2 * rows, 3) linear float32."""
        if self.kind == "hdr":
            return map_files.read_map(self.path)
        try:
            return map_files.checked(colour.bytes_to_linear(iio.imread(self.path, plugin="pillow", mode="RGB")))
        except (OSError, ValueError) as error:
            raise SoldNetError(f"Cannot read '{self.path}': {error}") from error


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def find(data: Path, kind: str, split: str | None = None) -> list[Source]:
    """The panoramas in `data/kind`, by name. A file that the index does not list is for training."""
    folder = data / kind
    index = folder / "index.csv"
    rows = {row["file"]: row for row in read_table(index)} if index.exists() else {}
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES[kind])
    sources = [Source(path, kind, rows.get(path.name, {})) for path in paths]
    return [source for source in sources if split in (None, source.split)]
