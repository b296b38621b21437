"""Lighting by script. Each call names its scene, finishes before it returns, and works under `blender -b`.

Bad input raises `SoldNetError` and changes nothing. The operators run the same jobs as these functions.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from .. import register, unregister
from ..model_core import LocalLight, SoldNetError
from . import jobs, rig
from .actions import bake, editing, export, lighting, photo_setup
from .actions.editing import edit, mark_holdouts, reset_edits
from .jobs import stop_worker
from .scene import state

__all__ = [
    "SoldNetError",
    "bake_lighting",
    "edit",
    "enabled",
    "estimate_lighting",
    "export_map",
    "light_of",
    "load_photo",
    "mark_holdouts",
    "match_camera",
    "remove_lighting",
    "reset_edits",
    "setup_composite",
    "stand_at",
    "stop_worker",
]
PathLike = str | os.PathLike[str]


@contextmanager
def enabled() -> Iterator[None]:
    """Register the add-on for a block, where Blender has not: in a script that imports bpy as a module."""
    if is_ours := not hasattr(bpy.types.Scene, "soldnet"):
        register()
    try:
        yield
    finally:
        if is_ours:
            unregister()


def _path(path: PathLike) -> Path:
    return Path(bpy.path.abspath(os.fspath(path)))


def load_photo(scene: Any, path: PathLike, camera: Any = None) -> Any:
    """Put a photo behind a camera, and return that camera. One that you pass keeps its place and lens."""
    return jobs.finish(photo_setup.load(scene, _path(path), camera))[0]


def match_camera(scene: Any, camera: Any) -> None:
    """Give the camera its photo's lens, pitch and roll."""
    jobs.finish(photo_setup.match_camera(scene, camera))


def stand_at(scene: Any, camera: Any, thing: Any, u: float, v: float) -> None:
    """Stand an object on the ground where the photo shows (u, v)."""
    editing.stand_at(scene, camera, thing, u, v)


def estimate_lighting(
    scene: Any, camera: Any, objects: Iterable[Any], shadow: Sequence[Sequence[float]] | None = None
) -> str:
    """Give each object the light of its spot. Returns why the photo is outside the model's reach, or "".

    `shadow` is the (u, v) of an upright thing's foot, its top and its shadow's tip.
    """
    return jobs.finish(lighting.estimate(scene, camera, list(objects), shadow=shadow))


def setup_composite(scene: Any, camera: Any, objects: Iterable[Any] = ()) -> None:
    """Add the shadow catcher and the compositor's nodes. `objects` are lit first, if nothing is lit yet."""
    jobs.finish(editing.setup_composite(scene, camera, list(objects)))


def bake_lighting(
    scene: Any, camera: Any, objects: Iterable[Any], start: int | None = None, end: int | None = None
) -> str:
    """As `estimate_lighting`, for each frame of a range, which is the scene's by default."""
    first, last = scene.frame_start if start is None else start, scene.frame_end if end is None else end
    return jobs.finish(bake.bake(scene, camera, list(objects), first, last))


def light_of(scene: Any, thing: Any) -> LocalLight:
    """An object's light at the current frame, edits included."""
    return export.local_light(scene, export.light_of(scene, thing))


def export_map(scene: Any, thing: Any, path: PathLike, height: int = 512) -> None:
    """Write an object's map, with its sun, as .exr or .hdr."""
    jobs.finish(export.export_map(scene, thing, _path(path), height))


def remove_lighting(scene: Any) -> None:
    """Remove the lighting and the composite, and bring back the scene's own world, lamps and settings."""
    state.of(scene)
    rig.remove(scene)
