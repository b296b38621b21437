"""Image files to sRGB bytes. Work goes band by band, so that a huge picture is never copied whole."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from io import BytesIO
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import IFD, Base

from ..colour import linear_to_bytes
from ..errors import SoldNetError
from .exif import Tags
from .kinds import FORMATS
from .map_files import EXR_MAGIC

MAX_MEGAPIXELS = 160
BAND_PIXELS = 1 << 21
FILTER_MARGIN = 1.5  # whole-number reduction stops this far above the target size, and a filter does the rest
TRANSPARENT_GREY = 128  # stands in for fully transparent pixels, whose stored colour is arbitrary

Size = tuple[int, int]
ReadBand = Callable[[int, int], Image.Image]  # top and bottom row -> those rows in RGB


@dataclass(frozen=True, eq=False, repr=False)
class StoredImage:
    """A picture the way up that its file stores it."""

    pixels: np.ndarray
    size: Size  # before shrinking
    orientation: int = 1
    tags: Tags = field(default_factory=dict)
    gps: Tags = field(default_factory=dict)
    plain: str | None = None  # its format, if a reader that ignores colour profiles shows the same colours


def decode(file: BinaryIO, max_side: int | None) -> StoredImage:
    """Decode a file by its content, whatever its name. Errors give only the cause."""
    magic = file.read(4)
    file.seek(0)
    if not magic:
        raise SoldNetError("the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of large pictures and of untidy EXIF
            return _decode_exr(file, max_side) if magic == EXR_MAGIC else _decode_with_pillow(file, max_side)
    except (SoldNetError, ImportError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise SoldNetError(
            "it is not a JPEG, PNG, TIFF, WebP, AVIF, HEIC or EXR image, or its header is damaged"
        ) from error
    except Image.DecompressionBombError as error:
        raise SoldNetError(f"it is over the limit of {MAX_MEGAPIXELS} megapixels") from error
    except Exception as error:  # each codec has exception types of its own
        raise SoldNetError(f"the file is truncated or damaged ({' '.join(str(error).split())})") from error


def fit(size: Size, max_side: int | None) -> Size:
    """The size with its longer side at most `max_side`."""
    scale = min(1, max_side / max(size)) if max_side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrink(read_band: ReadBand, size: Size, target: Size, extent: tuple[float, float] | None = None) -> np.ndarray:
    """Gather bands into a uint8 array of the target size. `extent` is the part of `size` that is picture."""
    width, height = size
    factor = max(1, int(max(size) / max(target) / FILTER_MARGIN))
    rows = factor * math.ceil(BAND_PIXELS / width / factor)
    reduced = np.empty((math.ceil(height / factor), math.ceil(width / factor), 3), np.uint8)
    for top in range(0, height, rows):
        band = read_band(top, min(top + rows, height)).reduce(factor)
        reduced[top // factor : (top + rows) // factor] = np.asarray(band)
    if target == size:
        return reduced
    right, bottom = extent or size
    box = (0, 0, right / factor, bottom / factor)
    return np.array(Image.fromarray(reduced).resize(target, Image.Resampling.BICUBIC, box))


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of stored pixels with an EXIF orientation applied."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _check_size(size: Size) -> None:
    if size[0] * size[1] > MAX_MEGAPIXELS * 1e6:
        raise SoldNetError(f"at {size[0]} x {size[1]} it is over the limit of {MAX_MEGAPIXELS} megapixels")


def _decode_with_pillow(file: BinaryIO, max_side: int | None) -> StoredImage:
    import pillow_heif

    pillow_heif.register_heif_opener()
    with Image.open(file, formats=[name for name in FORMATS if name != "EXR"]) as image:
        size = image.size
        _check_size(size)
        exif = image.getexif()
        tags, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
        orientation = int(exif[Base.Orientation]) if exif.get(Base.Orientation) in range(1, 9) else 1
        target = fit(size, max_side)
        draft = image.draft(None, (int(target[0] * FILTER_MARGIN), int(target[1] * FILTER_MARGIN)))
        image.load()
        pixels = shrink(
            lambda top, bottom: _to_srgb(image.crop((0, top, image.width, bottom))),
            image.size,
            target,
            draft[1][2:] if draft else None,
        )
        profile = image.info.get("icc_profile")
        is_plain = image.mode == "RGB" and not (profile and _profile_transform(profile, "RGB"))
        if image.format == "TIFF":  # the one format that Pillow turns upright as it loads
            pixels = turn_upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))
            size = (size[1], size[0]) if orientation > 4 else size
    return StoredImage(pixels, size, orientation, tags, gps, image.format if is_plain else None)


def _to_srgb(band: Image.Image) -> Image.Image:
    profile, alpha = band.info.get("icc_profile"), None
    if band.mode == "F":
        band = Image.fromarray(_encode_linear(np.asarray(band)))
    elif band.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        band = Image.fromarray((np.asarray(band).clip(0, 65535) >> 8).astype(np.uint8))
    elif band.has_transparency_data:
        alpha = band.convert("RGBA").getchannel("A")
    mode = "CMYK" if band.mode == "CMYK" else "L" if band.mode in ("1", "L", "LA") else "RGB"
    transform = _profile_transform(profile, mode) if profile else None
    band = transform.apply(band.convert(mode)) if transform else band.convert("RGB")
    if alpha:
        band.paste((TRANSPARENT_GREY,) * 3, mask=alpha.point([255] + [0] * 255))
    return band


@lru_cache(maxsize=8)
def _profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion to sRGB; None for a profile that is sRGB already, or that no viewer could apply."""
    try:
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    levels = np.linspace(0, 255, 6).astype(np.uint8)
    chart = Image.fromarray(np.stack(np.meshgrid(levels, levels, levels), -1).reshape(1, -1, 3)).convert(mode)
    change = np.asarray(transform.apply(chart), int) - np.asarray(chart.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None


def _decode_exr(file: BinaryIO, max_side: int | None) -> StoredImage:
    import Imath
    import OpenEXR

    exr = OpenEXR.InputFile(file)  # unlike OpenEXR.File, this reads a range of rows
    header = exr.header()
    low, high = header["dataWindow"].min, header["dataWindow"].max
    size = high.x - low.x + 1, high.y - low.y + 1
    _check_size(size)
    names = next((names for names in ("RGB", "Y") if set(names) <= set(header["channels"])), None)
    if not names:
        raise SoldNetError("the EXR has no R, G and B channels; save it as a single layer")

    def read_band(top: int, bottom: int) -> Image.Image:
        float32 = Imath.PixelType(Imath.PixelType.FLOAT)
        planes = exr.channels(list(names), float32, low.y + top, low.y + bottom - 1)
        linear = np.stack([np.frombuffer(plane, np.float32) for plane in planes], -1)
        encoded = _encode_linear(linear).reshape(bottom - top, size[0], -1)
        return Image.fromarray(encoded if names == "RGB" else encoded[..., 0]).convert("RGB")

    return StoredImage(shrink(read_band, size, fit(size, max_side)), size, plain="EXR")


def _encode_linear(linear: np.ndarray) -> np.ndarray:
    """`linear_to_bytes` by table, which is several times faster. NaN becomes black."""
    return _encoding_table()[(np.fmin(np.fmax(linear, 0), 1) * 65535 + 0.5).astype(np.uint16)]


@cache
def _encoding_table() -> np.ndarray:
    return linear_to_bytes(np.linspace(0, 1, 65536))
