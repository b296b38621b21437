"""The camera that a photo is shown behind."""

from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...model_core import Camera
from .. import compat
from . import framing, ledger, movies, sources, state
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


def give_path(camera: Any, poses: np.ndarray) -> None:
    """Keyframe (frames, 4, 4) world matrices from frame 1. What never changes is left without keyframes."""
    turns = [Euler()]
    for pose in poses:
        turns.append(Matrix(pose[:3, :3].tolist()).to_euler("XYZ", turns[-1]))
    for name, values in (("location", poses[:, :3, 3]), ("rotation_euler", np.array(turns[1:]))):
        setattr(camera, name, values[0])
        if np.ptp(values, axis=0).max() < 1e-6:
            continue
        camera.keyframe_insert(name, frame=1)
        camera.animation_data.action[ROLE] = "path"
        for curve in [curve for curve in compat.keyframed_curves(camera) if curve.data_path == name]:
            points = np.column_stack([1 + np.arange(len(values)), values[:, curve.array_index]])
            curve.keyframe_points.add(len(points) - 1)
            curve.keyframe_points.foreach_set("co", points.ravel())
            curve.keyframe_points.foreach_set("interpolation", [1] * len(points))  # linear
            curve.update()


def retire(scene: Any, camera: Any) -> None:
    """Drop a camera of ours whose place another has taken, unless the user has built on it."""
    is_spare = camera and ROLE in camera and camera not in (scene.camera, scene.soldnet.camera)
    if is_spare and not (state.is_rigged(camera) or camera.children):
        ledger.drop_camera(scene, camera)


def plate_slot(camera: Any) -> Any:
    """The background that holds a loaded photo or clip, or None."""
    return next((one for one in camera.data.background_images if sources.is_loaded(one.image or one.clip)), None)


def look_through(scene: Any, camera: Any) -> None:
    """Markers that are bound to cameras would switch to another as the render starts."""
    markers = scene.timeline_markers
    bound = {("timeline_markers", ledger.item(markers, one), "camera"): camera for one in markers if one.camera}
    ledger.change(scene, scene, {"camera": camera} | bound)


def _fill_slot(scene: Any, camera: Any, picture: Any) -> Any:
    if (background := plate_slot(camera)) is None:
        background = camera.data.background_images.new()
        background.alpha, background.display_depth, background.frame_method = 1, "BACK", "FIT"
        background.clip_user.use_render_undistorted = True
        ledger.note(scene, ledger.PLATE, camera)
    held = ("MOVIE_CLIP", None, picture) if movies.is_clip(picture) else ("IMAGE", picture, None)
    background.source, background.image, background.clip = held
    return background


def show(scene: Any, camera: Any, photo: Any) -> Any:
    """Put a photo or a clip behind a camera, and render through it at that size. The result is the camera."""
    if scene not in camera.users_scene:
        _link(scene, camera)
    backgrounds = camera.data.background_images
    background = _fill_slot(scene, camera, photo) if sources.is_loaded(photo) else Plate.of(scene, camera).background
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
    if movies.is_clip(photo):
        ledger.change(scene, scene, movies.timing(scene, photo))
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
    """And the clips, and the cameras of ours with their paths, that no scene has any more."""
    held = {row.owner for scene in bpy.data.scenes for row in scene.soldnet.overrides}
    spare = [one for one in bpy.data.objects if one.get(ROLE) == "camera" and not one.users_scene and one not in held]
    bpy.data.batch_remove([*spare, *(one.data for one in spare if one.data.users == 1)])
    loaded = [image for image in bpy.data.images if sources.NOTES in image]
    loaded += [action for action in bpy.data.actions if ROLE in action]
    bpy.data.batch_remove([block for block in loaded if not block.users])
    if clips := [clip for clip in bpy.data.movieclips if ROLE in clip]:  # whose users Blender 5 miscounts
        bpy.data.batch_remove([clip for clip, users in bpy.data.user_map(subset=clips).items() if not users])
