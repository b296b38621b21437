"""The formats of a batch's renders, and whether a file holds all of one."""

import warnings
from pathlib import Path

import OpenEXR
from PIL import Image

from ...model_core.formats import movie_header, raster  # noqa: F401 (raster lifts Pillow's limit on size)

FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".exr": "OPEN_EXR",
}
CONTAINERS = {".mp4": "MPEG4", ".mov": "QUICKTIME"}


def is_whole(path: Path) -> bool:
    """Only decoding tells, since Blender reports success after a write that a full disk cut off."""
    try:
        if path.suffix.lower() in CONTAINERS:
            return movie_header.is_whole(path)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if path.suffix.lower() == ".exr":
                return bool(OpenEXR.File(file).channels())
            Image.open(file).verify()
            Image.open(file).load()
    except (OSError, RuntimeError, SyntaxError, ValueError):
        return False
    return True
