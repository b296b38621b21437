"""Lighting by script. Each call names its scene, finishes before it returns, and works under `blender -b`.

Bad input raises `SoldNetError` and changes nothing. The operators run the same jobs as these functions.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from .. import register, unregister
from ..model_core import LocalLight, SoldNetError
from ..model_core.known_surface import KnownSurface
from . import jobs
from .actions import arrange, bake, correct, estimate, export, footage, layers, live, load, look, restore
from .actions import edit as editing
from .actions.transaction import open_scene
from .jobs import stop_worker

__all__ = [
    "SoldNetError",
    "bake_lighting",
    "edit",
    "enabled",
    "estimate_lighting",
    "export_layers",
    "export_map",
    "light_of",
    "load_footage",
    "load_photo",
    "make_shape_editable",
    "mark_holdouts",
    "match_camera",
    "put_in_front",
    "remove_lighting",
    "reset_edits",
    "set_horizon",
    "set_look",
    "set_scale",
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


def load_photo(scene: Any, path: PathLike, camera: Any = None, max_side: int | None = None) -> Any:
    """Put a photo behind a camera, and return that camera. One that you pass keeps its place and lens.

    With `max_side`, a larger photo is reduced to that many pixels first.
    """
    if max_side is not None and not (isinstance(max_side, int) and max_side >= 4):
        raise SoldNetError(f"max_side must be a whole number from 4 up, not {max_side!r}")
    return jobs.finish(load.load(scene, _path(path), camera, max_side))[0]


def load_footage(scene: Any, path: PathLike) -> Any:
    """Put a movie, or the sequence that a frame is in, behind a camera that follows it, and return that camera.

    It sets the frame range, rate and size. A camera that you have tracked is kept. A shot that cannot be solved
    raises, and a doubtful solve gives a Python warning.
    """
    camera, doubt = jobs.finish(footage.load_footage(scene, _path(path)))
    if doubt:
        warnings.warn(doubt, stacklevel=2)
    return camera


def match_camera(scene: Any, camera: Any) -> None:
    """Give the camera its photo's lens, pitch and roll."""
    jobs.finish(load.match_camera(scene, restore.resume(scene, camera)))


def stand_at(scene: Any, camera: Any, thing: Any, u: float, v: float) -> None:
    """Stand an object on what the photo shows at (u, v)."""
    jobs.finish(arrange.stand_at(scene, restore.resume(scene, camera), thing, u, v))


def estimate_lighting(
    scene: Any,
    camera: Any,
    objects: Iterable[Any],
    shadow: Sequence[Sequence[float]] | None = None,
    surface: Any = None,
    composite: bool = False,
) -> str:
    """Give each object the light of its spot. Returns a warning, or "".

    It warns of a photo outside the model's reach, and of an object that will not be seen. `shadow` is the (u, v) of
    an upright thing's foot, its top and its shadow's tip. `surface` is as `Estimator.estimate` takes it.
    With `composite` that is set up too.
    """
    hint = None if shadow is None else estimate.checked_points(shadow)
    known, camera = None if surface is None else KnownSurface.of(surface), restore.resume(scene, camera)
    return jobs.finish(estimate.estimate(scene, camera, list(objects), composite, shadow=hint, surface=known))


def setup_composite(scene: Any, camera: Any, objects: Iterable[Any] = ()) -> None:
    """Add the shadow catcher and the compositor's nodes. `objects` are lit first, if nothing is lit yet."""
    jobs.finish(arrange.setup_composite(scene, restore.resume(scene, camera), list(objects)))


def bake_lighting(
    scene: Any,
    camera: Any,
    objects: Iterable[Any],
    start: int | None = None,
    end: int | None = None,
    composite: bool = False,
) -> str:
    """As `estimate_lighting`, for each frame of a range, which is the scene's by default.

    With `composite` that is set up too, which spares reading footage twice.
    """
    first, last = scene.frame_start if start is None else start, scene.frame_end if end is None else end
    return jobs.finish(bake.bake(scene, restore.resume(scene, camera), list(objects), first, last, composite))


def edit(scene: Any, **changes: Any) -> None:
    """Set edits by the names of `Scene.edit`. Donors are images; None clears one, `sunny` or `sun_visibility`."""
    jobs.finish(editing.edit(scene, changes))


def reset_edits(scene: Any) -> None:
    """Go back to the estimate: clear the edits, their keyframes and the shadow hint."""
    jobs.finish(editing.reset(scene))


def set_look(scene: Any, **changes: Any) -> None:
    """Set the Look section's sliders, where 1 is as measured, and `view`: the objects' own view transform, or None."""
    look.set_look(scene, changes)


def mark_holdouts(scene: Any, objects: Iterable[Any], holdout: bool = True) -> None:
    """Make objects stand for things in the photo: they hide what is behind them, catch shadows and reflect it."""
    jobs.finish(arrange.mark_holdouts(scene, objects, holdout))


def put_in_front(scene: Any, u: float, v: float, in_front: bool = True) -> None:
    """Put the real thing that the photo shows at (u, v) in front of the lit objects, or behind them."""
    jobs.finish(correct.mark(scene, u, v, in_front))


def make_shape_editable(scene: Any) -> Any:
    """Turn the photo's shape into a stand-in of your own, and return it."""
    with jobs.undisturbed():
        return correct.make_editable(scene)


def set_scale(scene: Any, camera: Any, foot: Sequence[float], top: Sequence[float], height: float) -> None:
    """Set the camera's height from the (u, v) of a thing's foot on the ground and of its top, and its real height."""
    base, summit = estimate.checked_points((foot, top))
    jobs.finish(correct.set_scale(scene, camera, base, summit, height))


def set_horizon(scene: Any, camera: Any, first: Sequence[float], second: Sequence[float]) -> None:
    """Pitch and roll the camera so that the horizon passes through two (u, v) of the photo."""
    jobs.finish(correct.set_horizon(scene, camera, *estimate.checked_points((first, second))))


def light_of(scene: Any, thing: Any) -> LocalLight:
    """An object's light at the current frame, edits included."""
    open_scene(scene)
    return export.local_light(scene, export.light_of(scene, thing), is_sharp=True)


def export_map(scene: Any, thing: Any, path: PathLike, height: int = 512) -> None:
    """Write an object's map, with its sun, as .exr or .hdr."""
    live.catch_up(scene)
    jobs.finish(export.export_map(scene, thing, _path(path), height))


def export_layers(scene: Any, path: PathLike) -> None:
    """Render the current frame of the composite into a multilayer .exr."""
    layers.export_layers(scene, _path(path))


def remove_lighting(scene: Any) -> None:
    """Give back everything that the add-on changed: the world, the lamps, the camera and the settings."""
    restore.restore(scene, keep_photo=True)
