"""Load Photo, for a movie or a sequence: a clip, its frames, rate and size, and a camera that follows it."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core import Camera, SoldNetError
from ...model_core.formats.kinds import is_movie
from ...model_core.tracking import levelling
from ...model_core.worker.protocol import FindCamera
from .. import compat, jobs
from ..rig import assembly
from ..scene import cameras, framing, ledger, movies, sources, state, tracking
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import bake, load, refresh, solving
from .transaction import transaction

MAX_FRAMES = 4000  # that are tracked
UNGROUNDED = "Too little ground was tracked to be sure of its height, so objects may slide. Play the shot to check"


def _first_file(path: Path) -> Path:
    """Of the numbered sequence that this file is in."""
    while not is_movie(path) and (earlier := movies.renumbered(path, -1)) and earlier.is_file():
        path = earlier
    return path


def _users_clip(scene: Any, path: Path) -> Any:
    """The user's own clip of this footage, which has their solve, their lens and their timing; or a copy to show."""
    clips = sorted(bpy.data.movieclips, key=lambda clip: clip != scene.active_clip)
    files = {clip: movies.file(clip) for clip in clips if ROLE not in clip}
    clip = next((clip for clip, file in files.items() if _first_file(file.resolve()) == path), None)
    if not clip or ((plate := Plate.find(scene, scene.camera)) and plate.picture == clip):
        return clip
    copy = clip.copy()
    copy[ROLE], copy.use_fake_user = "footage", False
    return copy


def _new_clip(path: Path) -> Any:
    try:
        clip = bpy.data.movieclips.load(str(path))
    except RuntimeError as error:
        raise SoldNetError(f"Blender cannot open '{path.name}'") from error
    clip[ROLE] = "footage"
    return clip


def _require_footage(clip: Any, path: Path) -> None:
    if not (all(clip.size) and clip.frame_duration):
        raise SoldNetError(f"Blender cannot read '{path.name}': it is damaged, or not a movie")
    if clip.frame_duration < 2:
        raise SoldNetError(f"'{path.name}' is one picture, and not a movie or a numbered sequence. Load it as a photo")
    if not compat.TURNS_MOVIES and movies.header(clip).is_turned:
        raise SoldNetError(f"'{path.name}' is stored on its side or upside down, which needs Blender 4.4 or later")


def _is_tracked(camera: Any) -> bool:
    """By the user."""
    if not camera or camera.type != "CAMERA":
        return False
    return state.is_rigged(camera) or bool(camera.parent and _is_moved(camera.parent))


def _is_moved(thing: Any) -> bool:
    return bool(thing.animation_data or thing.constraints or (thing.parent and _is_moved(thing.parent)))


def _estimates(scene: Any, clip: Any) -> jobs.Job:
    """The cameras of a few frames, by their index."""
    data, found = bpy.data.cameras.new("SOLD-Net Frames"), {}
    try:
        background = data.background_images.new()
        background.source, background.clip = "MOVIE_CLIP", clip
        for index in sorted({0, clip.frame_duration // 2, clip.frame_duration - 1}):
            frame = sources.Frame(Plate(scene, None, background), index + 1, 1)
            found[index] = yield from jobs.ask(FindCamera(frame.describe()), [frame])
    finally:
        bpy.data.cameras.remove(data)
    return found


def _tracked_camera(scene: Any, clip: Any, path: Path) -> jobs.Job:
    """The result is the camera, and a warning or ""."""
    if clip.frame_duration > MAX_FRAMES:
        raise SoldNetError(f"'{path.name}' has {clip.frame_duration} frames. Trim it to {MAX_FRAMES} or fewer")
    estimates: dict[int, Camera] = yield from _estimates(scene, clip)
    focal = float(np.median([1 / max(camera.frame) for camera in estimates.values()]))
    with tracking.tracker(path) as tracker:
        solve, doubt = yield from solving.solve(tracker, path.name, focal)
    if solve.kind == "locked" and load.is_matched(scene.camera):
        return framing.own_camera(scene, scene.camera), doubt
    levelled = levelling.level(solve, estimates)
    eye = load.standing_point(scene, estimates[0], load.EYE_HEIGHT)
    height, poses = load.EYE_HEIGHT * state.metre(scene), levelled.poses
    poses[:, :3, 3] = (poses[:, :3, 3] - poses[0, :3, 3]) * height + eye
    camera = cameras.new(scene)
    camera.data.lens = camera.data.sensor_width * solve.focal
    clip.tracking.camera.focal_length_pixels = solve.focal * max(clip.size)
    cameras.give_path(camera, poses)
    return camera, doubt or ("" if levelled.is_grounded else UNGROUNDED)


def load_footage(scene: Any, path: Path) -> jobs.Job:
    """The result is the camera, and a warning or "". What was lit before is baked in this footage."""
    try:
        with transaction(scene) as changes:
            if not path.is_file():
                raise SoldNetError(f"There is no footage at '{path}'")
            path, before = _first_file(path.resolve()), scene.camera
            is_tracked = _is_tracked(before)
            clip = (is_tracked and _users_clip(scene, path)) or _new_clip(path)
            _require_footage(clip, path)
            if is_tracked:
                camera, doubt = framing.own_camera(scene, before), ""
            else:
                camera, doubt = yield from _tracked_camera(scene, clip, path)
                clip[movies.DOUBT] = doubt
                ledger.change(scene, scene, {"active_clip": clip})
            load.show(scene, changes, camera, clip)
            if assembly.lit_objects(scene):
                yield from bake.bake(scene, camera, [], scene.frame_start, scene.frame_end, afresh=True)
            elif scene.soldnet.is_lit:
                yield from refresh.light_again(scene, camera, afresh=True)
        cameras.retire(scene, before)
        return camera, doubt
    finally:
        cameras.delete_unused_photos()
