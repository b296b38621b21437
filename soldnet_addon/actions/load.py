"""Load Photo: a plate, a render size, and a camera that matches them."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...model_core import Camera, SoldNetError, records
from ...model_core.worker.protocol import FindCamera, Load, Loaded
from .. import jobs
from ..scene import cameras, colour_spaces, framing, ledger, placement, sources, state
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import refresh
from .transaction import Transaction, transaction

EYE_HEIGHT = 1.6  # metres
DISTANCES = (4, 30)  # metres from the camera to the world's origin, which shows on the ground in the photo
ORIGIN_V = 0.8
NEW_LENS = 50


def is_matched(camera: Any) -> bool:
    """Whether the user has fitted this camera to a picture, by fSpy, by tracking or by eye."""
    if not camera or camera.type != "CAMERA" or camera.data.type != "PERSP" or camera.library:
        return False
    if state.is_rigged(camera):
        return True
    data = camera.data
    if ROLE in camera:
        return False
    return bool(data.lens != NEW_LENS or data.shift_x or data.shift_y or len(data.background_images))


def standing_point(scene: Any, seen: Camera, height: float) -> np.ndarray:
    ray = seen.rays(0.5, ORIGIN_V)
    distance = min(np.hypot(*ray[:2]) / max(-ray[2], 1e-3), DISTANCES[1] / EYE_HEIGHT) * height
    if ray[2] > -0.5:  # unless it looks steeply down, a thing of a person's size should fit
        distance = max(distance, DISTANCES[0])
    ground = scene.soldnet.catcher.location.z if scene.soldnet.catcher else 0
    return np.array([0, -distance, height]) * state.metre(scene) + (0, 0, ground)


def _own_camera(scene: Any, loaded: Loaded, changes: Transaction) -> Any:
    """The user's camera is left as it was, and ours takes over from it."""
    camera = scene.camera
    is_ours = camera and ROLE in camera and not camera.animation_data
    camera = framing.own_camera(scene, camera) if is_ours else cameras.new(scene)
    pose, lens = cameras.fitted(loaded.camera, 0, standing_point(scene, loaded.camera, loaded.height or EYE_HEIGHT))
    for name, value in lens.items():
        changes.set(camera.data, name, value)
    changes.move(camera, pose)
    return camera


def _plate_image(name: str, loaded: Loaded) -> Any:
    image = bpy.data.images.new(name.encode(errors="replace").decode(), 1, 1)
    image.pack(data=loaded.plate, data_len=len(loaded.plate))
    image.source, image.filepath_raw = "FILE", f"//{loaded.notes.name}"
    image.colorspace_settings.name = colour_spaces.rec709() if sources.is_linear_file(image) else colour_spaces.srgb()
    image[sources.NOTES] = records.to_json(loaded.notes)
    return image


def show(scene: Any, changes: Transaction, camera: Any, picture: Any) -> None:
    if (old := cameras.plate_slot(camera)) is not None:
        for name in ("source", "image", "clip"):
            changes.set(old, name, getattr(old, name))
    cameras.show(scene, camera, picture)


def load(scene: Any, path: Path, camera: Any = None, max_side: int | None = None) -> jobs.Job:
    """The result is the camera, and a warning or "". A `camera` that is given is taken as matched.

    What was lit by another photo is lit by this one, without the edits that corrected the other.
    """
    try:
        with transaction(scene) as changes:
            if not path.is_file():
                raise SoldNetError(f"There is no photo at '{path}'")
            if camera and camera.type != "CAMERA":
                raise SoldNetError(f"'{camera.name}' is not a camera")
            loaded = yield from jobs.ask(Load(str(path.resolve()), max_side))
            if camera or is_matched(scene.camera):
                camera = framing.own_camera(scene, camera or scene.camera)
            else:
                camera = _own_camera(scene, loaded, changes)
            before = scene.camera
            show(scene, changes, camera, _plate_image(path.name, loaded))
            if scene.soldnet.is_lit:
                yield from refresh.light_again(scene, camera, afresh=True)
            cameras.retire(scene, before)
            return camera, loaded.doubt
    finally:
        cameras.delete_unused_photos()


def match_camera(scene: Any, camera: Any) -> jobs.Job:
    """Give the camera the photo's lens, pitch and roll. It keeps its place and heading."""
    with transaction(scene):
        plate = Plate.of(scene, camera)
        view, turn = plate.view(placement.evaluated(scene))
        if plate.camera.animation_data or plate.camera.constraints:
            raise SoldNetError(f"The camera '{camera.name}' is animated or constrained, so it cannot be matched")
        photo = plate.source(turn)
        wanted: Camera = yield from jobs.ask(FindCamera(photo.describe()), [photo])

        camera = framing.own_camera(scene, plate.camera)
        pose, lens = cameras.fitted(wanted, view.yaw, view.position)
        ledger.change(scene, camera, {f"data.{name}": value for name, value in lens.items()})
        cameras.turn(scene, camera, pose)
        # The background may be scaled, turned or fitted: correct for the view that it really makes.
        shown = Plate.of(scene, camera).view(placement.evaluated(scene))[0]
        ledger.change(scene, camera, {"data.lens": camera.data.lens * shown.camera.frame[0] / wanted.frame[0]})
        correction = Matrix((wanted.axes(view.yaw).T @ shown.camera.axes(shown.yaw)).tolist())
        cameras.turn(scene, camera, Matrix.LocRotScale(view.position, correction @ pose.to_3x3(), None))
        if scene.soldnet.is_lit:
            yield from refresh.light_again(scene, camera)
