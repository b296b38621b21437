"""The formats that Pillow reads, and HEIC."""

from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from sys import byteorder
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageCms, ImageFile
from PIL.ExifTags import IFD, Base

from ..errors import SoldNetError
from . import avif, colour_spaces, containers, samples
from .colour_spaces import ColourSpace
from .kinds import FORMATS
from .picture import MAX_MEGAPIXELS, TRANSPARENT_GREY, Metadata, Picture, Rows, check_size

_PILLOW_FORMATS = [name for name in FORMATS if name not in ("EXR", "HEIF")]
# Pillow's own limit is lower than a phone's photo, and can be set only for the whole process.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6)


def read_heif(file: BinaryIO) -> Picture:
    """The library stands the picture upright, so the EXIF orientation is spent."""
    import pillow_heif

    heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(heif.size)
    info, exif = heif.info, Image.Exif()
    exif.load(info.get("exif") or b"")
    metadata = replace(_metadata(exif, info), orientation=1)
    codes = info.get("nclx_profile", {})
    stated = colour_spaces.from_cicp(codes.get("color_primaries", 1), codes.get("transfer_characteristics", 13))
    space = _space(stated, info.get("icc_profile"), info["bit_depth"] > 8)
    pixels = np.asarray(heif)
    size, bits = (pixels.shape[1], pixels.shape[0]), info["bit_depth"]
    if space:
        return samples.from_integers(size, lambda top, bottom: pixels[top:bottom], 2**bits - 1, space, metadata)

    def rows(top: int, bottom: int) -> np.ndarray:
        band = Image.fromarray((pixels[top:bottom] >> bits - 8).astype(np.uint8))
        return _to_srgb(band, info.get("icc_profile"))

    return Picture(size, rows, "uint16" if bits > 8 else "uint8", metadata)


def read_with_pillow(file: BinaryIO, head: bytes, max_side: int | None) -> Picture:
    """With a `max_side`, the rows may be as coarse as that allows."""
    image = Image.open(file, formats=_PILLOW_FORMATS)
    size = image.size
    check_size(size)
    _check_jpeg2000(image, head)
    is_deep, ppm = _is_deep(image, head), _deep_ppm(image, file)
    if is_deep and image.format == "AVIF":
        file.seek(0)
        image = Image.open(BytesIO(avif.relabelled(file.read(), head)), formats=["AVIF"])
    elif is_deep:
        _choose_bytes(image, high=True)
    draft = max_side and image.draft(None, (size[0] * max_side // max(size) + 1, size[1] * max_side // max(size) + 1))
    metadata = _metadata(image.getexif(), image.info)
    if not ppm:
        image.load()
    profile = image.info.get("icc_profile")
    space = _space(_stated_space(image, head), profile, is_deep)
    is_plain = _is_srgb(space, profile) and image.mode == "RGB" and not image.has_transparency_data
    size, scale = (size, round(size[0] / draft[1][2])) if draft else (image.size, 1)

    def crop(top: int, bottom: int) -> Image.Image:
        return image.crop((0, top, image.width, bottom))

    if image.mode == "F":
        picture = samples.from_floats(size, lambda *band: _grey_floats(crop(*band)), "float32", metadata)
    elif ppm:
        picture = samples.from_integers(size, *ppm, ColourSpace(), metadata)
    elif space and image.mode != "CMYK" and not (max_side and is_plain and image.format != "AVIF"):
        picture = samples.from_integers(image.size, *_integers(image, file, head, is_deep), space, metadata)
    else:
        depth = "uint16" if is_deep else "uint8"
        picture = Picture(size, lambda *band: _to_srgb(crop(*band), profile), depth, metadata)
        if scale == 1 and image.mode == "RGB" and not image.has_transparency_data:
            picture = replace(picture, reduced=lambda factor: _reduced(image, factor, profile))
    plain = image.format if is_plain else None
    return replace(picture, size=size, scale=scale, plain=plain, is_upright=image.format == "TIFF")


def _reduced(image: Image.Image, factor: int, profile: bytes | None) -> Picture:
    return replace(Picture.of(_to_srgb(image.reduce(factor), profile)), size=image.size, scale=factor)


def _metadata(exif: Image.Exif, info: dict[Any, Any]) -> Metadata:
    orientation = int(exif[Base.Orientation]) if exif.get(Base.Orientation) in range(1, 9) else 1
    xmp = info.get("xmp") or b""
    xmp = xmp if isinstance(xmp, bytes) else str(xmp).encode(errors="replace")
    return Metadata(orientation, exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo), xmp)


def _stated_space(image: Image.Image, head: bytes) -> ColourSpace:
    """What the file says of its colours, other than by an ICC profile."""
    if image.format == "AVIF":
        return avif.stated_space(head)
    if image.format == "PNG":
        for name, chunk in containers.png_chunks(head):
            if name == b"cICP" and len(chunk) == 16:
                return colour_spaces.from_cicp(chunk[8], chunk[9], full_range=bool(chunk[11]))
        if "srgb" not in image.info:
            white_first = image.info.get("chromaticity", ())
            return colour_spaces.from_gamma(image.info.get("gamma"), white_first[2:] + white_first[:2])
    return ColourSpace()


def _space(stated: ColourSpace, profile: bytes | None, is_deep: bool) -> ColourSpace | None:
    """The space to convert from; None where Pillow's conversion, which is quicker, loses nothing or is the only one."""
    if stated.hdr or not profile:
        return stated if is_deep or not stated.is_srgb else None
    space = colour_spaces.from_profile(profile)
    if space and (is_deep or space.hdr):
        return space
    is_applicable = _profile_transform(profile, "RGB") or _profile_transform(profile, "CMYK")
    return stated if is_deep and not is_applicable else None


def _is_srgb(space: ColourSpace | None, profile: bytes | None) -> bool:
    if space and (space.hdr or not profile):
        return space.is_srgb
    return not (profile and _profile_transform(profile, "RGB"))


def _is_deep(image: ImageFile.ImageFile, head: bytes) -> bool:
    """Whether the file has whole numbers of more than 8 bits."""
    if image.format == "AVIF":
        return avif.is_deep(head)
    if image.format == "PNG":
        return head[24] == 16
    if image.format == "TIFF" and image.mode != "F":
        return bool(np.max(image.getexif().get(Base.BitsPerSample, 1)) > 8)
    return image.mode.startswith("I")


def _check_jpeg2000(image: Image.Image, head: bytes) -> None:
    """Pillow rounds deep colour to 8 bits, in which its whites overflow to black."""
    if image.format != "JPEG2000" or image.mode.startswith("I"):
        return
    sizes = head.partition(b"\xff\x4f\xff\x51")[2]
    if len(sizes) > 38 and sizes[38] % 128 + 1 > 8:
        raise SoldNetError("a colour JPEG 2000 of more than 8 bits is not read; save it as a 16-bit TIFF or PNG")


def _deep_ppm(image: ImageFile.ImageFile, file: BinaryIO) -> tuple[Rows, int] | None:
    """The rows and the peak of a colour PPM of over 8 bits, which Pillow would round, and slowly."""
    if image.format != "PPM" or image.mode != "RGB" or image.tile[0].codec_name != "ppm":
        return None
    tile: Any = image.tile[0]
    if tile.args[-1] < 256:
        return None
    file.seek(tile.offset)
    pixels = np.frombuffer(file.read(), ">u2", image.width * image.height * 3).reshape(image.height, -1, 3)
    return lambda top, bottom: pixels[top:bottom], tile.args[-1]


def _choose_bytes(image: ImageFile.ImageFile, high: bool) -> None:
    """Pillow keeps the high byte of a 16-bit colour. Told the wrong byte order, it keeps the low one instead."""
    if image.format not in ("PNG", "TIFF") or image.mode.startswith("I"):
        return
    is_little = image.format == "TIFF" and image.tag_v2.prefix == b"II"  # pyright: ignore[reportAttributeAccessIssue]
    tiles: list[Any] = image.tile
    for index, tile in enumerate(tiles):
        layout, *rest = [tile.args] if isinstance(tile.args, str) else tile.args
        if tile.codec_name == "libtiff":
            is_little = byteorder == "little"
        channels = layout.partition(";")[0]
        # Grey and alpha has no such layout, but as four bytes it can be had whole.
        layout = "RGBA" if channels == "LA" else f"{channels};16{'L' if is_little == high else 'B'}"
        tiles[index] = tile._replace(args=(layout, *rest) if rest else layout)


def _integers(image: ImageFile.ImageFile, file: BinaryIO, head: bytes, is_deep: bool) -> tuple[Rows, int]:
    """The stored values of a loaded image, and their peak."""
    if image.mode.startswith("I"):
        bits = image.getexif().get(Base.BitsPerSample, 16) if image.format == "TIFF" else 16
        return _rows(image), 2 ** min(bits, 16) - 1
    high = _rows(image, "RGBA" if image.has_transparency_data else "RGB")
    if not is_deep:
        return high, 255
    if image.format == "AVIF":
        return avif.fine_rows(high, image.height, head), 65535
    file.seek(0)
    again = Image.open(file, formats=_PILLOW_FORMATS)
    if again.tile[0].args == "LA;16B":
        return lambda *band: np.ascontiguousarray(high(*band)).view(">u2"), 65535
    _choose_bytes(again, high=False)
    again.load()
    low = _rows(again, "RGBA" if image.has_transparency_data else "RGB")
    return lambda *band: high(*band).astype(np.uint16) << 8 | low(*band), 65535


def _rows(image: Image.Image, mode: str | None = None) -> Rows:
    return lambda top, bottom: np.asarray(image.crop((0, top, image.width, bottom)).convert(mode or image.mode))


def _grey_floats(band: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(band), posinf=1e4, neginf=0)[..., None].repeat(3, 2)


def _to_srgb(band: Image.Image, profile: bytes | None) -> np.ndarray:
    alpha = band.convert("RGBA").getchannel("A") if band.has_transparency_data else None
    mode = {"CMYK": "CMYK", "1": "L", "L": "L", "LA": "L"}.get(band.mode, "RGB")
    transform = _profile_transform(profile, mode) if profile else None
    band = transform.apply(band.convert(mode)) if transform else band.convert("RGB")
    if alpha:
        band.paste((TRANSPARENT_GREY,) * 3, mask=alpha.point([255] + [0] * 255))
    return np.asarray(band)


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
