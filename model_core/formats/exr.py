"""The picture in an OpenEXR file, as linear Rec.709: from any part, layer, window and primaries."""

import re
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import BytesIO, StringIO
from typing import Any, BinaryIO

import numpy as np

from ..errors import SoldNetError
from . import colour_spaces

_COLOURS = (("R", "G", "B"), ("RED", "GREEN", "BLUE"), ("Y", "RY", "BY"))
_GREYS = ("Y", "V", "R", "G")
_MAIN_LAYERS = {"", "combined", "rgba", "rgb", "beauty", "image", "main", "left"}
_HALF_MAX = 65504


@dataclass(frozen=True)
class _Layer:
    part: int
    name: str  # in lower case
    channels: Mapping[str, str]  # what each holds -> its name in the file

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """Lowest for the finished picture: colour, then a name such as "beauty", then Blender's composite."""
        is_main = self.name.rpartition(".")[2] in _MAIN_LAYERS
        return len(self.channels) == 1, not is_main, not self.name.startswith("composite")


class ExrPicture:
    """The display window of an EXR's main layer. Making one reads the headers alone."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        headers = [part.header for part in self._parts(header_only=True)]
        layers = [layer for part, header in enumerate(headers) for layer in _layers(part, header)]
        if not layers:
            raise SoldNetError("the EXR has no R, G and B or Y channels in any flat layer")
        self._layer = min(layers, key=lambda layer: layer.rank)
        header = headers[self._layer.part]
        self._corner, self.size = _window(header["displayWindow"])
        self._origin, self._data_size = _window(header["dataWindow"])
        self.largest_size = max(self.size, self._data_size, key=lambda size: size[0] * size[1])
        self.is_environment = "envmap" in header
        self._primaries = _primaries(self._layer, headers[0] | header)
        self._channels: dict[str, Any] = {}

    def load(self) -> None:
        import OpenEXR

        version = tuple(map(int, re.findall(r"\d+", OpenEXR.__version__)))
        if "RY" in self._layer.channels and version < (3, 5, 5):  # which an earlier release may have installed
            raise SoldNetError("its subsampled colour needs OpenEXR 3.5.5 or later; reinstall the packages")
        parts = [part for part in self._parts(header_only=False) if part.part_index == self._layer.part]
        if not parts or not set(self._layer.channels.values()) <= set(parts[0].channels):
            raise SoldNetError("the file is truncated or damaged")
        self._channels = {role: parts[0].channels[name] for role, name in self._layer.channels.items()}

    @property
    def is_half(self) -> bool:
        return all(channel.pixels.dtype == np.float16 for channel in self._channels.values())

    def rows(self, top: int, bottom: int) -> np.ndarray:
        """(bottom - top, width, 3) float32. What the data window leaves out is black, as is NaN."""
        band = np.zeros((bottom - top, self.size[0], 3), np.float32)
        width, height = self._data_size
        left, above = self._corner[0] - self._origin[0], self._corner[1] - self._origin[1] + top
        rows = range(max(above, 0), min(above + len(band), height))
        columns = range(max(left, 0), min(left + self.size[0], width))
        if rows and columns:
            planes = {role: self._samples(role, rows, columns) for role in self._channels}
            band[rows.start - above : rows.stop - above, columns.start - left : columns.stop - left] = self._rgb(planes)
        return band

    def _parts(self, header_only: bool) -> list[Any]:
        import OpenEXR

        self._file.seek(0)
        with redirect_stdout(StringIO()):  # where the library reports a damaged part, which it then leaves out
            self._exr = OpenEXR.File(self._file, separate_channels=True, header_only=header_only)
        return self._exr.parts

    def _samples(self, role: str, rows: range, columns: range) -> np.ndarray:
        channel = self._channels[role]
        samples = _spread(_spread(channel.pixels, rows, channel.ySampling).T, columns, channel.xSampling).T
        return np.nan_to_num(samples.astype(np.float32), copy=False, posinf=_HALF_MAX, neginf=0)

    def _rgb(self, planes: dict[str, np.ndarray]) -> np.ndarray:
        if len(planes) == 1:
            return next(iter(planes.values()))[..., None]
        if "RY" in planes:  # luminance, and each of red and blue as its excess over that
            grey, weights = planes["Y"], colour_spaces.to_xyz(self._primaries)[1].astype(np.float32)
            red, blue = (planes["RY"] + 1) * grey, (planes["BY"] + 1) * grey
            planes = {"R": red, "G": (grey - weights[0] * red - weights[2] * blue) / weights[1], "B": blue}
        return colour_spaces.converted(np.stack(list(planes.values()), -1), colour_spaces.to_rec709(self._primaries))


def encode(linear: np.ndarray) -> bytes:
    """A (height, width, 3) array of half or single floats as a file with no metadata."""
    import OpenEXR

    file, header = BytesIO(), {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    OpenEXR.File(header, {"RGB": linear}).write(file)
    return file.getvalue()


def _window(corners: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    """The top left corner and the size."""
    (left, top), (right, bottom) = (map(int, corner) for corner in corners)
    return (left, top), (right - left + 1, bottom - top + 1)


def _layers(part: int, header: Mapping[str, Any]) -> list[_Layer]:
    """The part's sets of channels that make a picture."""
    if "deep" in str(header.get("type")):
        return []
    groups: dict[str, dict[str, str]] = {}
    for channel in header["channels"]:
        prefix, _, role = channel.name.rpartition(".")
        groups.setdefault(prefix, {})[role.upper()] = channel.name
    layers = []
    for prefix, names in groups.items():
        choices = [*_COLOURS, *((grey,) for grey in _GREYS)]
        if "X" in names:  # in a named layer, these are normals or positions
            choices = [*_COLOURS] if prefix else [*_COLOURS, ("X", "Y", "Z")]
        roles = next((roles for roles in choices if set(roles) <= set(names)), None)
        name = (prefix or header.get("name", "")).lower()
        if roles and "crypto" not in name:
            layers.append(_Layer(part, name, {role: names[role] for role in roles}))
    return layers


def _primaries(layer: _Layer, header: Mapping[str, Any]) -> colour_spaces.Chromaticities:
    if "X" in layer.channels:
        return colour_spaces.XYZ
    named = colour_spaces.INTEROP_PRIMARIES.get(header.get("colorInteropID", ""), colour_spaces.REC_709)
    return header.get("chromaticities", named)


def _spread(plane: np.ndarray, rows: range, step: int) -> np.ndarray:
    """Rows of the picture, from a plane that holds every `step`th."""
    if step == 1:
        return plane[rows.start : rows.stop]
    before, excess = np.divmod(np.array(rows), step)
    share = (excess / step).astype(np.float32)[:, None]
    return plane[before] * (1 - share) + plane[np.minimum(before + 1, len(plane) - 1)] * share
