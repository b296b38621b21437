"""Load Photo: a plate, a render size, and a camera that matches them."""

import json
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...model_core import Camera, SoldNetError
from .. import jobs, rig
from ..rig import compositor, controls
from ..scene import placement, sources, state
from ..scene.plate import Plate
from ..scene.state import ROLE

EYE_HEIGHT = 1.6  # metres
DISTANCES = (4, 30)  # metres from the camera to the world's origin, which shows on the ground in the photo
ORIGIN_V = 0.8
NEW_LENS = 50


def _is_matched(camera: Any) -> bool:
    """Whether the user has fitted this camera to a picture, by fSpy, by tracking or by eye."""
    if not camera or camera.type != "CAMERA" or camera.data.type != "PERSP" or camera.library:
        return False
    if camera.animation_data or camera.constraints:
        return True
    data = camera.data
    if ROLE in camera:
        return False
    return bool(data.lens != NEW_LENS or data.shift_x or data.shift_y or len(data.background_images))


def _aim(camera: Any, fields: dict[str, Any], yaw: float) -> None:
    """Give a Blender camera the lens, pitch and roll of a `Camera`."""
    seen, data = Camera(**fields), camera.data
    data.type, data.sensor_fit, data.shift_x, data.shift_y = "PERSP", "AUTO", 0, 0
    data.lens = data.sensor_width / max(seen.frame)
    rotation = Matrix((seen.axes(yaw) * [[1], [1], [-1]]).T.tolist())
    camera.matrix_world = Matrix.LocRotScale(camera.matrix_world.translation, rotation, None)


def _own_camera(scene: Any, fields: dict[str, Any]) -> Any:
    """The user's camera is left as it was, and ours takes over from it."""
    camera = scene.camera
    if not (camera and ROLE in camera and len(camera.users_scene) == 1):
        camera = bpy.data.objects.new("SOLD-Net Camera", bpy.data.cameras.new("SOLD-Net Camera"))
        camera[ROLE] = "camera"
        scene.collection.objects.link(camera)
    metre, ray = state.metre(scene), Camera(**fields).rays(0.5, ORIGIN_V)
    distance = np.clip(EYE_HEIGHT * np.hypot(*ray[:2]) / max(-ray[2], 1e-3), 0, DISTANCES[1])
    if ray[2] > -0.5:  # unless it looks steeply down, a thing of a person's size should fit
        distance = max(distance, DISTANCES[0])
    ground = scene.soldnet.catcher.location.z if scene.soldnet.catcher else 0
    camera.matrix_world = Matrix.Translation((0, -distance * metre, ground + EYE_HEIGHT * metre))
    camera.data.clip_start, camera.data.clip_end = 0.05 * metre, 2000 * metre
    _aim(camera, fields, 0)
    return camera


def _add_plate(camera: Any, name: str, reply: dict[str, Any]) -> None:
    image = bpy.data.images.new(name, 1, 1)
    file = f"{Path(name).stem}-plate{reply['suffix']}"  # so that unpacking never overwrites the original
    image.pack(data=reply["data"], data_len=len(reply["data"]))
    image.source, image.filepath_raw = "FILE", f"//{file}"
    image.colorspace_settings.name = "Linear Rec.709" if reply["suffix"] == ".exr" else "sRGB"
    image[sources.NOTES] = json.dumps(reply["notes"] | {"bytes": len(reply["data"]), "name": file})

    backgrounds = camera.data.background_images
    for old in list(backgrounds):
        old.show_background_image = False
        if (picture := old.image) and sources.NOTES in picture:
            old.image = None  # or Blender goes on counting it as used
            backgrounds.remove(old)
    background = backgrounds.new()
    background.image, background.alpha, background.frame_method = image, 1, "FIT"
    background.display_depth, camera.data.show_background_images = "BACK", True


def load(scene: Any, path: Path, camera: Any = None) -> jobs.Job:
    """The result is the camera, and a warning or None. A `camera` that is given is taken as matched."""
    own = state.of(scene)
    if not path.is_file():
        raise SoldNetError(f"There is no photo at '{path}'")
    reply = yield from jobs.ask("load", path=str(path.resolve()))
    if not camera:
        camera = scene.camera if _is_matched(scene.camera) else _own_camera(scene, reply["camera"])
    scene.camera, render = camera, scene.render
    render.resolution_x, render.resolution_y = reply["notes"]["size"]
    render.resolution_percentage, render.pixel_aspect_x, render.pixel_aspect_y = 100, 1, 1
    _add_plate(camera, path.name, reply)
    if own.lights:  # their edits corrected another photo
        rig.claim(scene)
        controls.reset(scene)
    if own.composite:
        compositor.build(scene, Plate.of(scene, camera))
    for image in [image for image in bpy.data.images if sources.NOTES in image and not image.users]:
        bpy.data.images.remove(image)
    return camera, reply["doubt"]


def match_camera(scene: Any, camera: Any) -> jobs.Job:
    """Give the camera the photo's lens, pitch and roll. It keeps its place and heading."""
    plate = Plate.of(scene, camera)
    view, turn = plate.view(placement.evaluated(scene))
    if camera.animation_data or camera.constraints:
        raise SoldNetError(f"The camera '{camera.name}' is animated or constrained, so it cannot be matched")
    fields = yield from jobs.ask("camera", {"photo": plate.source(turn)})
    _aim(camera, fields, view.yaw)
    # The background may be scaled, turned or fitted: correct for the view that it really makes.
    shown = plate.view(placement.evaluated(scene))[0]
    wanted = Camera(**fields)
    camera.data.lens *= shown.camera.frame[0] / wanted.frame[0]
    correction = Matrix((wanted.axes(view.yaw).T @ shown.camera.axes(shown.yaw)).tolist())
    rotation = correction @ camera.matrix_world.to_quaternion().to_matrix()
    camera.matrix_world = Matrix.LocRotScale(camera.matrix_world.translation, rotation, None)
    scene.soldnet.learn(disagreement=0)
