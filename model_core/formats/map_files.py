"""HDR maps as OpenEXR and Radiance files."""

import os
import re
from io import BytesIO
from pathlib import Path

import numpy as np

from ..errors import SoldNetError
from ..files import written_whole

EXR_MAGIC, RADIANCE_MAGIC = b"v/1\x01", b"#?"
MIN_WIDTH, MAX_WIDTH = 16, 16384
MapSource = str | os.PathLike[str] | bytes


def write_map(path: Path, radiance: np.ndarray) -> None:
    """Save a linear (height, width, 3) map, row 0 on top, in the format that the suffix names."""
    encode = {".exr": _encode_exr, ".hdr": encode_radiance}.get(path.suffix.lower())
    if not encode:
        raise SoldNetError(f"A map's file name must end in .exr or .hdr, unlike '{path.name}'")
    with written_whole(path) as partial:
        partial.write_bytes(encode(np.ascontiguousarray(radiance, np.float32)))


def _encode_exr(radiance: np.ndarray) -> bytes:
    import OpenEXR

    file, header = BytesIO(), {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    OpenEXR.File(header, {"RGB": radiance}).write(file)  # float32: a sun overflows half floats
    return file.getvalue()


def encode_radiance(radiance: np.ndarray) -> bytes:
    """A Radiance file, which keeps each pixel's brightest channel to 0.4%."""
    height, width = radiance.shape[:2]
    radiance = np.maximum(radiance, 0)
    peak = np.maximum(np.maximum(radiance[..., 0], radiance[..., 1]), radiance[..., 2])
    exponent = np.frexp(peak * np.float32(1.002))[1].clip(-100, 127)  # so that no mantissa rounds up to 256
    rgbe = np.empty((height, width, 4), np.uint8)
    rgbe[..., :3] = radiance * np.ldexp(np.float32(1), 8 - exponent)[..., None] + np.float32(0.5)
    rgbe[..., 3] = np.where(peak > 1e-30, exponent + 128, 0)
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
        import OpenEXR

        window = OpenEXR.InputFile(BytesIO(data)).header()["dataWindow"]
        return window.max.x - window.min.x + 1, window.max.y - window.min.y + 1
    return _radiance_header(data)[:2]


def _decode_exr(data: bytes) -> np.ndarray:
    import OpenEXR

    channels = OpenEXR.File(BytesIO(data)).channels()
    return channels["RGB" if "RGB" in channels else "RGBA"].pixels


def _radiance_header(data: bytes) -> tuple[int, int, int]:
    """The width, the height, and where the pixels begin."""
    found = re.search(rb"\n-Y (\d+) \+X (\d+)\r?\n", data[:8192])
    if not (found and data.startswith(RADIANCE_MAGIC)):
        raise SoldNetError("it is not an OpenEXR or Radiance (.hdr) file")
    return int(found[2]), int(found[1]), found.end()


def _decode_radiance(data: bytes) -> np.ndarray:
    """Neither Pillow nor OpenEXR reads this format, and the libraries that do are larger than the model."""
    width, height, at = _radiance_header(data)
    if data[at : at + 4] != bytes([2, 2, width >> 8, width & 255]):
        rgbe = np.frombuffer(data, np.uint8, height * width * 4, at).reshape(height, width, 4)
    else:
        planes = bytearray()
        for row in range(height):
            at += 4
            while len(planes) < (row + 1) * width * 4:
                count = data[at]
                taken = 1 if count > 128 else count
                planes += data[at + 1 : at + 1 + taken] * max(count - 128, 1)
                at += 1 + taken
        rgbe = np.frombuffer(planes, np.uint8).reshape(height, 4, width).swapaxes(1, 2)
    exponent = rgbe[..., 3:].astype(np.int32)
    return rgbe[..., :3] * np.ldexp((exponent > 0).astype(np.float32), exponent - 136)
