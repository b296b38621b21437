"""Time the operators. The memory is the worker's, except where the add-on is enabled."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import bpy
from PIL import Image

from ...soldnet_addon import api, compat, jobs
from ..batch import movie
from ..rendering import logged_to
from .renders import render_timings
from .timing import Cost, Timing, cold, fresh_copies, timed, write_pan

PAN_FRAMES = (10, 60)
ENABLE = """
import bpy, time
start = time.perf_counter()
import soldnet
soldnet.register()
print("seconds", time.perf_counter() - start)
soldnet.unregister()
"""


def _timed(action: Callable[[], Any], repeats: int = 5, before: Callable[[], Any] = lambda: None) -> Cost:
    worker = jobs.session.worker
    return timed(action, repeats, before, worker.process.pid if worker else "none")


def _stills(photos: dict[int, Path], frames: list[int]) -> Iterator[Timing]:
    scene, cube, operators = bpy.context.scene, bpy.context.object, bpy.ops.soldnet
    background, copies = (
        scene.camera.data.background_images.new(),
        {size: fresh_copies(photos[size]) for size in photos},
    )

    def new_photo(size: int = 24) -> None:
        if background.image:
            bpy.data.images.remove(background.image)
        background.image = bpy.data.images.load(str(next(copies[size])))
        assert background.image.size[0]  # decoded, as the viewport has it before any click

    def move() -> None:
        cube.location.x += 0.02

    yield "first click, which starts the worker", _timed(operators.estimate_lighting, 0, new_photo)
    for size in sorted(photos, key=lambda size: size == 24):
        yield (
            f"click on a new {size} MP photo",
            _timed(operators.estimate_lighting, 3, lambda size=size: new_photo(size)),
        )
    yield "click again after a move", _timed(operators.estimate_lighting, before=move)
    yield "turning the sun", _timed(lambda: api.edit(scene, sun_azimuth=cube.location.x * 99), 15, move)
    yield "a gain", _timed(lambda: api.edit(scene, sun_gain=cube.location.x), 15, move)
    yield "Set Up Composite on a new 24 MP photo", _timed(operators.setup_composite, 2, new_photo)
    yield "click after a move, with the composite", _timed(operators.estimate_lighting, before=move)
    yield (
        "turning the sun, with the composite",
        _timed(lambda: api.edit(scene, sun_azimuth=cube.location.x * 99), 5, move),
    )
    yield "Place Object", _timed(lambda: api.stand_at(scene, scene.camera, cube, 0.5, 0.9), 3, move)
    for length in frames:
        yield f"bake {length} frames", _timed(lambda length=length: operators.bake_lighting(frame_end=length), 0)
    things = [cube]
    for number in (20, 60):
        while len(things) < number:
            things.append(cube.copy())
            scene.collection.objects.link(things[-1])
        yield (
            f"{number} objects, with the composite",
            _timed(lambda: api.estimate_lighting(scene, scene.camera, things), 1),
        )
    api.remove_lighting(scene)
    for size, path in photos.items():
        yield f"Load Photo, {size} MP", _timed(lambda path=path: operators.load_photo(filepath=str(path)), 1)


def _write_movie(photo: Path, frames: int) -> Path:
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    scene, path = bpy.context.scene, photo.with_suffix(".mp4")
    compat.new_strips(scene).new_image("Photo", str(photo), 1, 1).frame_final_duration = scene.frame_end = frames
    scene.render.resolution_x, scene.render.resolution_y = (side // 2 * 2 for side in Image.open(photo).size)
    scene.view_settings.view_transform = "Standard"
    movie.render_to(path, scene)
    return path


def _footage(photo: Path, frames: list[int], log: Path) -> Iterator[Timing]:
    first, *_ = islice(fresh_copies(photo), max(frames))
    with logged_to(log):
        clips = {"JPEG sequence": first, "H.264 movie": _write_movie(photo, max(frames))}
    for kind, path in clips.items():
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        background = bpy.context.scene.camera.data.background_images.new()
        background.source, background.clip = "MOVIE_CLIP", bpy.data.movieclips.load(str(path))
        for length in frames:
            with logged_to(log):
                cost = _timed(lambda length=length: bpy.ops.soldnet.bake_lighting(frame_end=length), 0)
            yield f"bake {length} frames of a 1 MP {kind}", cost


def _tracking(photo: Path, log: Path) -> Iterator[Timing]:
    for length in PAN_FRAMES:
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        first = write_pan(photo, length)
        with logged_to(log):
            cost = _timed(lambda first=first: api.load_footage(bpy.context.scene, first), 0)
        yield f"load and track a pan of {length} frames", cost


def operator_timings(photos: dict[int, Path], frames: list[int], log: Path) -> Iterator[Timing]:
    yield "Blender: enabling the add-on", cold(ENABLE)
    with api.enabled():
        for timings in (_stills(photos, frames), _footage(photos[1], frames, log), _tracking(photos[1], log)):
            yield from ((f"Blender: {name}", cost) for name, cost in timings)
        with logged_to(log):
            renders = list(render_timings(photos[1], log.parent))
        yield from ((f"Blender: {name}", cost) for name, cost in renders)
