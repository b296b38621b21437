"""What the readers give: a picture whose rows come in bands, so that a huge one is never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from ..colour import linear_to_bytes
from ..errors import SoldNetError
from .exif import Tags

MAX_MEGAPIXELS = 250
BAND_PIXELS = 1 << 21
TRANSPARENT_GREY = 128  # stands in for fully transparent pixels, whose stored colour is arbitrary

Size = tuple[int, int]
Rows = Callable[[int, int], np.ndarray]  # top and bottom -> (bottom - top, width, 3)
Depth = Literal["uint8", "uint16", "float16", "float32"]


@dataclass(frozen=True, repr=False)  # no repr, so that the place cannot reach a log or a message
class Metadata:
    orientation: int = 1
    tags: Tags = field(default_factory=dict)
    gps: Tags = field(default_factory=dict)
    xmp: bytes = b""


@dataclass(frozen=True, eq=False)
class Picture:
    size: Size
    rows: Rows  # sRGB uint8 or linear Rec.709 float32, normally exposed
    depth: Depth = "uint8"  # what a copy needs, to lose nothing
    metadata: Metadata = field(default_factory=Metadata)
    gain: float = 1  # as in `Photo`
    plain: str | None = None  # its format, if a reader that ignores colour profiles shows the same colours
    is_upright: bool = False  # whether the decoder has applied the orientation
    scale: int = 1  # the rows are this many times smaller than `size`, where a decoder can save work so
    reduced: Callable[[int], "Picture"] | None = None  # by a whole factor, where that is quicker than reading its rows

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Picture":
        return cls((pixels.shape[1], len(pixels)), lambda top, bottom: pixels[top:bottom])

    def srgb(self, top: int, bottom: int) -> np.ndarray:
        """Rows as sRGB uint8."""
        band = self.rows(top, bottom)
        if band.dtype == np.uint8:
            return band
        return _encoding_table()[(band.clip(0, 1) * 65535 + 0.5).astype(np.uint16)]


def check_size(size: Size) -> None:
    if size[0] * size[1] > MAX_MEGAPIXELS * 1e6:
        raise SoldNetError(f"at {size[0]} x {size[1]} it is over the limit of {MAX_MEGAPIXELS} megapixels")


def bands(size: Size, multiple: int = 1) -> Iterator[tuple[int, int]]:
    """The top and bottom of each band. All but the last are a multiple of `multiple` rows high."""
    width, height = size
    rows = multiple * (BAND_PIXELS // width // multiple + 1)
    return ((top, min(top + rows, height)) for top in range(0, height, rows))


@cache
def _encoding_table() -> np.ndarray:
    """`linear_to_bytes` by table is several times faster."""
    return linear_to_bytes(np.linspace(0, 1, 65536))
