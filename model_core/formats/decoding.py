"""Any photo's file to a `Picture`, by its content, and pictures to arrays of the size that is wanted."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..errors import SoldNetError
from . import containers, raster, raw, samples
from .exr import ExrPicture
from .exr_header import EXR_MAGIC
from .framing import panorama_refusal
from .map_files import RADIANCE_MAGIC
from .picture import MAX_MEGAPIXELS, Metadata, Picture, Rows, Size, bands, check_size

FILTER_MARGIN = 1.5  # whole-number reduction stops this far above the target size, and a filter does the rest
HEAD_BYTES = 1 << 20  # room for a header's profile and thumbnails
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}


@contextmanager
def opened(file: BinaryIO, max_side: int | None = None) -> Iterator[Picture]:
    """The file's picture, at least as fine as `max_side` needs. Errors give only the cause."""
    head = file.read(HEAD_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of large pictures and of untidy EXIF
            yield _read(file, head, max_side)
    except (SoldNetError, ImportError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        cause = "it is not a JPEG, PNG, TIFF, WebP, AVIF, HEIC or EXR image, or its header is damaged"
        if head.startswith(raw.TIFF_MAGICS):
            cause = "the TIFF is damaged, or of a kind that is not read, such as 32-bit colour; use 16 bits or EXR"
        raise SoldNetError(cause) from error
    except Image.DecompressionBombError as error:
        raise SoldNetError(f"it is over the limit of {MAX_MEGAPIXELS} megapixels") from error
    except Exception as error:  # each codec has exception types of its own
        raise SoldNetError(f"the file is truncated or damaged ({' '.join(str(error).split())})") from error


def stored_pixels(picture: Picture, max_side: int | None) -> tuple[np.ndarray, Size]:
    """sRGB uint8 the way up that the file stores it, shrunk to at most `max_side`, and its size before that."""
    (width, height), target = picture.size, fit(picture.size, max_side)
    factor = int(width / target[0] / FILTER_MARGIN)
    coarse = picture.reduced(factor) if picture.reduced and factor > 1 else picture
    pixels = shrink(coarse.srgb, (width / coarse.scale, height / coarse.scale), target)
    orientation = picture.metadata.orientation if picture.is_upright else 1
    size = (height, width) if orientation > 4 else picture.size
    return turn_upright(pixels, inverse(orientation)), size


def fit(size: Size, max_side: int | None) -> Size:
    """The size with its longer side at most `max_side`."""
    scale = min(1, max_side / max(size)) if max_side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrink(rows: Rows, extent: tuple[float, float], target: Size) -> np.ndarray:
    """Gather bands of uint8 into an array of the target size. `extent` is their size, whose last pixel may be part."""
    size = math.ceil(extent[0]), math.ceil(extent[1])
    factor = max(1, int(max(size) / max(target) / FILTER_MARGIN))
    reduced = np.empty((math.ceil(size[1] / factor), math.ceil(size[0] / factor), 3), np.uint8)
    for top, bottom in bands(size, factor):
        band = rows(top, bottom)
        reduced[top // factor : math.ceil(bottom / factor)] = (
            Image.fromarray(band).reduce(factor) if factor > 1 else band
        )
    if target == extent:
        return reduced
    box = (0, 0, extent[0] / factor, extent[1] / factor)
    return np.array(Image.fromarray(reduced).resize(target, Image.Resampling.BICUBIC, box))


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of stored pixels with an EXIF orientation applied."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def inverse(orientation: int) -> int:
    """The orientation that undoes this one."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def _read(file: BinaryIO, head: bytes, max_side: int | None) -> Picture:
    if not head:
        raise SoldNetError("the file is empty")
    if raw.is_raw(file, head):
        raise SoldNetError(raw.REFUSAL)
    if head.startswith(RADIANCE_MAGIC):
        raise SoldNetError("a Radiance (.hdr) file is read only as a 360° panorama, to borrow a sun or sky from")
    file.seek(0)
    if head.startswith(EXR_MAGIC):
        return _read_exr(file)
    brands = containers.brands(head)
    if brands & _HEIF_BRANDS and not brands & {b"avif", b"avis"}:
        return raster.read_heif(file)
    return raster.read_with_pillow(file, head, max_side and math.ceil(max_side * FILTER_MARGIN))


def _read_exr(file: BinaryIO) -> Picture:
    exr = ExrPicture(file)
    check_size(exr.largest_size)
    if exr.is_environment:
        raise panorama_refusal(360)
    exr.load()
    return samples.from_floats(exr.size, exr.rows, "float16" if exr.is_half else "float32", Metadata())
