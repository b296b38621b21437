"""Saving HDR maps as OpenEXR or Radiance files."""

from pathlib import Path

import numpy as np

from .errors import SoldNetError
from .files import written_whole


def write_map(path: Path, radiance: np.ndarray) -> None:
    """Save a linear (height, width, 3) map, row 0 on top, in the format that the suffix names."""
    write = {".exr": _write_exr, ".hdr": _write_radiance}.get(path.suffix.lower())
    if not write:
        raise SoldNetError(f"A map's file name must end in .exr or .hdr, unlike '{path.name}'")
    with written_whole(path) as partial:
        write(partial, np.ascontiguousarray(radiance, np.float32))


def _write_exr(path: Path, radiance: np.ndarray) -> None:
    import OpenEXR

    header = {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    with path.open("wb") as file:
        OpenEXR.File(header, {"RGB": radiance}).write(file)  # float32: a sun overflows half floats


def _write_radiance(path: Path, radiance: np.ndarray) -> None:
    height, width = radiance.shape[:2]
    radiance = np.maximum(radiance, 0)
    peak = radiance.max(-1, keepdims=True)
    exponent = np.frexp(peak)[1].clip(-100, 127)
    mantissas = np.minimum(np.rint(np.ldexp(radiance, 8 - exponent)), 255)
    rgbe = np.where(peak > 1e-30, np.concatenate([mantissas, exponent + 128], -1), 0).astype(np.uint8)
    path.write_bytes(
        f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n".encode() + rgbe.tobytes()
    )
