"""What is particular to a plate that moves: its timing, its lens, and the colours of HDR video."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core.formats.movie_header import Header, read_header

DOUBT = "soldnet_doubt"  # on a clip that the add-on has tracked: why its camera may be wrong
COEFFICIENTS = {
    "POLYNOMIAL": ("k1", "k2", "k3"),
    "DIVISION": ("division_k1", "division_k2"),
    "NUKE": ("nuke_k1", "nuke_k2", "nuke_p1", "nuke_p2"),
    "BROWN": ("brown_k1", "brown_k2", "brown_k3", "brown_k4", "brown_p1", "brown_p2"),
}


def is_clip(picture: Any) -> bool:
    return isinstance(picture, bpy.types.MovieClip)


def file(picture: Any) -> Path:
    return Path(bpy.path.abspath(picture.filepath, library=picture.library))


def renumbered(path: Path, step: int) -> Path | None:
    """The file of a sequence that is so many after this one. None if it has no number, or would have a negative one."""
    if not (parts := re.fullmatch(r"(.*?)(\d+)(\D*)", path.stem)) or (number := int(parts[2]) + step) < 0:
        return None
    return path.with_name(f"{parts[1]}{number:0{len(parts[2])}}{parts[3]}{path.suffix}")


def frame_file(clip: Any, frame: int) -> Path | None:
    """The file that a sequence shows at a frame of the scene."""
    return renumbered(file(clip), frame - clip.frame_start + clip.frame_offset)


def header(picture: Any) -> Header:
    path = file(picture)
    return _header(path, path.stat().st_mtime_ns) if picture.source == "MOVIE" and path.is_file() else Header()


@lru_cache(maxsize=8)
def _header(path: Path, version: int) -> Header:
    return read_header(path)


def timing(scene: Any, clip: Any) -> dict[str, Any]:
    """The settings of a scene that plays all of a clip. A sequence has no rate of its own."""
    start = max(clip.frame_start, 0)
    end = max(clip.frame_start + clip.frame_duration - clip.frame_offset - 1, start)
    settings = {"frame_start": start, "frame_end": end, "frame_current": int(np.clip(scene.frame_current, start, end))}
    if clip.source == "MOVIE" and clip.fps > 0:
        whole = max(round(clip.fps), 1)
        settings |= {"render.fps": whole, "render.fps_base": whole / clip.fps}
    return settings


def is_distorted(picture: Any) -> bool:
    """Whether a solve has found that the clip's lens bends straight lines."""
    if not is_clip(picture):
        return False
    lens = picture.tracking.camera
    return any(getattr(lens, name, 0) for name in COEFFICIENTS[lens.distortion_model])
