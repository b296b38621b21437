"""HDR maps as OpenEXR and Radiance files."""

import os
import re
from io import BytesIO
from pathlib import Path

import numpy as np

from ..errors import SoldNetError
from ..files import written_whole
from . import colour_spaces, exr
from .exr_header import EXR_MAGIC

RADIANCE_MAGIC = b"#?"
MIN_WIDTH, MAX_WIDTH = 16, 16384
BAND_ROWS = 256
MapSource = str | os.PathLike[str] | bytes


def write_map(path: Path, radiance: np.ndarray) -> None:
    """Save a linear (height, width, 3) map, row 0 on top, in the format that the suffix names."""
    encode = {".exr": exr.encode, ".hdr": encode_radiance}.get(path.suffix.lower())
    if not encode:
        raise SoldNetError(f"A map's file name must end in .exr or .hdr, unlike '{path.name}'")
    with written_whole(path) as partial:
        partial.write_bytes(encode(np.ascontiguousarray(radiance, np.float32)))  # a sun overflows half floats


def encode_radiance(radiance: np.ndarray) -> bytes:
    """A Radiance file, which keeps each pixel's brightest channel to 0.4%."""
    height, width = radiance.shape[:2]
    channels = [np.maximum(radiance[..., channel], 0) for channel in range(3)]  # NumPy is slow along a short axis
    peak = np.maximum(np.maximum(channels[0], channels[1]), channels[2])
    exponent = np.frexp(peak * np.float32(1.002))[1].clip(-100, 127)  # so that no mantissa rounds up to 256
    scale = np.ldexp(np.float32(1), 8 - exponent)
    mantissas = [(channel * scale + np.float32(0.5)).astype(np.uint8) for channel in channels]
    rgbe = np.stack([*mantissas, (exponent + 128).astype(np.uint8) * (peak > 1e-30)], -1)
    return f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n".encode() + rgbe.tobytes()


def _contents(source: MapSource) -> bytes:
    return source if isinstance(source, bytes) else Path(source).read_bytes()


def is_panorama(source: MapSource) -> bool:
    """Whether a file is HDR and twice as wide as it is high. Photos are seldom both."""
    try:
        width, height = _size(_contents(source))
    except (OSError, RuntimeError, ValueError):
        return False
    return width == 2 * height


def read_map(source: MapSource) -> np.ndarray:
    """A (height, 2 * height, 3) float32 panorama, from an EXR or Radiance file or its bytes."""
    try:
        data = _contents(source)
        _check_size(*_size(data))
        return checked(_decode_exr(data) if data.startswith(EXR_MAGIC) else _decode_radiance(data))
    except (OSError, RuntimeError, ValueError, LookupError) as error:
        name = "the panorama" if isinstance(source, bytes) else f"'{os.fspath(source)}'"
        known = error if isinstance(error, SoldNetError) else getattr(error, "strerror", None)
        raise SoldNetError(f"Cannot read {name}: {known or 'the file is truncated or damaged'}") from error


def checked(radiance: np.ndarray) -> np.ndarray:
    """The map as float32, without the small negative values that lossy files have."""
    if radiance.ndim != 3 or radiance.shape[2] < 3 or not np.isfinite(radiance).all():
        raise SoldNetError("a panorama must hold finite RGB values")
    _check_size(radiance.shape[1], radiance.shape[0])
    return np.maximum(radiance[..., :3], 0, dtype=np.float32)


def _check_size(width: int, height: int) -> None:
    if width != 2 * height or not MIN_WIDTH <= width <= MAX_WIDTH:
        raise SoldNetError(
            f"a panorama must be 2:1, and {MIN_WIDTH} to {MAX_WIDTH} pixels wide, not {width} x {height}"
        )


def _size(data: bytes) -> tuple[int, int]:
    if data.startswith(EXR_MAGIC):
        return exr.ExrPicture(BytesIO(data)).size
    found = _radiance_header(data)
    lines, length = int(found["lines"]), int(found["length"])
    return (length, lines) if found["first"].endswith(b"Y") else (lines, length)


def _decode_exr(data: bytes) -> np.ndarray:
    picture = exr.ExrPicture(BytesIO(data))
    picture.load()
    width, height = picture.size
    radiance = np.empty((height, width, 3), np.float32)
    for top in range(0, height, BAND_ROWS):
        radiance[top : top + BAND_ROWS] = picture.rows(top, min(top + BAND_ROWS, height))
    return radiance


def _radiance_header(data: bytes) -> re.Match[bytes]:
    """The line that gives the size and the order of the pixels, which follow it."""
    found = re.search(rb"\n(?P<first>[-+][XY]) (?P<lines>\d+) (?P<second>[-+][XY]) (?P<length>\d+)\r?\n", data[:8192])
    if not (found and data.startswith(RADIANCE_MAGIC)):
        raise SoldNetError("it is not an OpenEXR or Radiance (.hdr) file")
    return found


def _decode_radiance(data: bytes) -> np.ndarray:
    """Neither Pillow nor OpenEXR reads this format, and the libraries that do are larger than the model."""
    found = _radiance_header(data)
    rgbe = _radiance_lines(data, found.end(), int(found["lines"]), int(found["length"]))
    if found["first"].endswith(b"X"):
        rgbe = rgbe.swapaxes(0, 1)
    axes = found["first"], found["second"]
    rgbe = rgbe[:: -1 if b"+Y" in axes else 1, :: -1 if b"-X" in axes else 1]
    exponent = rgbe[..., 3:].astype(np.int32)
    values = rgbe[..., :3] * np.ldexp((exponent > 0).astype(np.float32), exponent - 136)
    is_xyz = b"FORMAT=32-bit_rle_xyze" in data[: found.start()]
    return colour_spaces.converted(values, colour_spaces.to_rec709(colour_spaces.XYZ) if is_xyz else None)


def _radiance_lines(data: bytes, at: int, lines: int, length: int) -> np.ndarray:
    if data[at : at + 4] != bytes([2, 2, length >> 8, length & 255]):
        return np.frombuffer(data, np.uint8, lines * length * 4, at).reshape(lines, length, 4)
    planes = bytearray()
    for line in range(lines):
        at += 4
        while len(planes) < (line + 1) * length * 4:
            count = data[at]
            taken = 1 if count > 128 else count
            planes += data[at + 1 : at + 1 + taken] * max(count - 128, 1)
            at += 1 + taken
    return np.frombuffer(planes, np.uint8).reshape(lines, 4, length).swapaxes(1, 2)
