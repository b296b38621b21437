"""The camera that a photo is shown behind."""

from typing import Any

import bpy
from mathutils import Matrix

from ...model_core import Camera
from . import framing, ledger, sources, state
from .plate import Plate
from .state import ROLE

NAME = "SOLD-Net Camera"
CLIPPING = 0.05, 20_000  # metres
ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def new(scene: Any) -> Any:
    camera = bpy.data.objects.new(NAME, bpy.data.cameras.new(NAME))
    camera[ROLE] = "camera"
    camera.data.clip_start, camera.data.clip_end = (limit * state.metre(scene) for limit in CLIPPING)
    _link(scene, camera)
    return camera


def _link(scene: Any, camera: Any) -> None:
    scene.collection.objects.link(camera)
    if ROLE in camera:
        ledger.note(scene, ledger.CAMERA, camera)


def fitted(seen: Camera, yaw: float, position: Any) -> tuple[Any, dict[str, Any]]:
    """The world matrix and the lens settings of a Blender camera that sees as `seen` does."""
    side = max(seen.frame)
    rotation = Matrix((seen.axes(yaw) * [[1], [1], [-1]]).T.tolist())
    lens = {"type": "PERSP", "sensor_fit": "AUTO", "sensor_width": 36, "lens": 36 / side}
    shifts = {"shift_x": seen.shift[0] / side, "shift_y": seen.shift[1] / side}
    return Matrix.LocRotScale(tuple(position), rotation, None), lens | shifts


def turn(scene: Any, camera: Any, pose: Any) -> None:
    """Give it a pose's rotation, through the ledger."""
    name = ROTATIONS.get(camera.rotation_mode, "rotation_euler")
    before, place, scale = tuple(getattr(camera, name)), camera.location.copy(), camera.scale.copy()
    camera.matrix_world = pose
    after = tuple(getattr(camera, name))
    setattr(camera, name, before)
    camera.location, camera.scale = place, scale
    ledger.change(scene, camera, {name: after})


def plate_slot(camera: Any) -> Any:
    """The background that holds a loaded photo, or None."""
    return next((one for one in camera.data.background_images if one.image and sources.NOTES in one.image), None)


def look_through(scene: Any, camera: Any) -> None:
    """Markers that are bound to cameras would switch to another as the render starts."""
    markers = scene.timeline_markers
    bound = {("timeline_markers", ledger.item(markers, one), "camera"): camera for one in markers if one.camera}
    ledger.change(scene, scene, {"camera": camera} | bound)


def show(scene: Any, camera: Any, photo: Any) -> Any:
    """Put a loaded photo behind a camera, and render through it at the photo's size. The result is the camera."""
    if scene not in camera.users_scene:
        _link(scene, camera)
    backgrounds = camera.data.background_images
    if (background := plate_slot(camera)) is None:
        background = backgrounds.new()
        background.alpha, background.display_depth, background.frame_method = 1, "BACK", "FIT"
        ledger.note(scene, ledger.PLATE, camera)
    background.image = photo
    settings: dict[Any, Any] = {"data.show_background_images": True}
    for one in backgrounds:
        slot = "data", "background_images", ledger.item(backgrounds, one)
        settings[*slot, "show_background_image"] = one == background
        if one == background:
            settings |= {(*slot, "frame_method"): "FIT", (*slot, "scale"): 1, (*slot, "offset"): (0, 0)}
    ledger.change(scene, camera, settings)
    look_through(scene, camera)
    plate = Plate.of(scene, camera)
    width, height = plate.size
    size = {"resolution_x": width, "resolution_y": height, "resolution_percentage": 100}
    square = {"pixel_aspect_x": 1, "pixel_aspect_y": 1}
    ledger.change(scene, scene, {f"render.{name}": value for name, value in (size | square).items()})
    framing.remember(plate)
    return camera


def bring_back(scene: Any) -> None:
    """Where the user has deleted the camera that the lighting was made for, or the scene never had it."""
    own, view = scene.soldnet, scene.soldnet.lighting.view
    if not (own.photo and own.lighting.ground) or (own.camera and scene in own.camera.users_scene):
        return
    if own.camera:
        _link(scene, own.camera)
    else:
        own.camera = camera = new(scene)
        camera.matrix_world, lens = fitted(view.camera, view.yaw, view.position)
        for name, value in lens.items():
            setattr(camera.data, name, value)
        background, camera.data.show_background_images = camera.data.background_images.new(), True
        background.image, background.alpha, background.frame_method = own.photo, 1, "FIT"
    if not scene.camera or scene not in scene.camera.users_scene or ROLE not in scene.camera:
        ledger.replace_ours(scene, "camera", own.camera)


def delete_unused_photos() -> None:
    """And the cameras of ours that no scene has any more."""
    held = {row.owner for scene in bpy.data.scenes for row in scene.soldnet.overrides}
    spare = [one for one in bpy.data.objects if one.get(ROLE) == "camera" and not one.users_scene and one not in held]
    bpy.data.batch_remove([*spare, *(one.data for one in spare if one.data.users == 1)])
    for image in [image for image in bpy.data.images if sources.NOTES in image and not image.users]:
        bpy.data.images.remove(image)
