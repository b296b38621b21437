"""Refuse a model that cannot be seen where it stands, or that leaves nothing of the photo."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras import object_utils
from mathutils import Vector

from ....model_core.errors import SoldNetError
from ....soldnet_addon import compat
from ...rendering import render_to
from .assembly import Model
from .measuring import corners, span

OUTLINE_SIDE = 96  # pixels across the model, in the trial render
LARGEST_SIDE = 65536  # of a render
SMALLEST = 0.5  # pixels
FAINTEST = 0.005  # opacity
HUGE = 50  # metres. Around the camera, this is a model in the wrong units, unlike a tree or an arch
MOST, ALL = 0.75, 0.98  # of the photo
ADVICE = "If it is not in metres, give its height"


def require_seen(scene: Any, camera: Any, model: Model, scratch: Path) -> None:
    """`scratch` is a path for an EXR."""
    bpy.context.view_layer.update()
    bounds = model.root.matrix_world.translation[:] + model.size * np.array([(-0.5, -0.5, 0), (0.5, 0.5, 1)])
    size = " x ".join(f"{side:.4g}" for side in model.size) + " m"
    frame = np.array([scene.render.resolution_x, scene.render.resolution_y])
    window = _window(scene, camera, bounds)
    if (np.ptp(window, axis=0) * frame).max() < SMALLEST:
        raise SoldNetError(f"The model cannot be seen: at {size} it is smaller than a pixel. {ADVICE}")

    outline = _outline(scene, camera, model.root, window, frame, scratch)
    covered = outline[..., 3].mean() * np.ptp(window, axis=0).prod()
    eye, longest = np.array(camera.matrix_world.translation), model.size.max()
    is_around = np.abs(eye - eye.clip(*bounds)).max() < 0.05 * longest
    if is_around and (longest > HUGE or covered > MOST):
        raise SoldNetError(f"The model swallows the camera: it measures {size}. {ADVICE}")
    if covered > ALL:
        raise SoldNetError(f"The model hides the whole photo: it measures {size}. {ADVICE}")
    if outline.max() < FAINTEST:
        raise SoldNetError("The model cannot be seen: it is fully transparent, has no area, or lies outside the photo")


def _window(scene: Any, camera: Any, bounds: np.ndarray) -> np.ndarray:
    """(2, 2) the part of the frame that holds these bounds, from 0 to 1."""
    shown = np.array([object_utils.world_to_camera_view(scene, camera, Vector(corner)) for corner in corners(bounds)])
    return span(shown[:, :2]).clip(0, 1) if (shown[:, 2] > 0).all() else np.array([(0.0, 0.0), (1.0, 1.0)])


def _outline(scene: Any, camera: Any, root: Any, window: np.ndarray, frame: np.ndarray, scratch: Path) -> np.ndarray:
    """(n, 4) pixels of the unlit model alone. Only Cycles knows what its materials let through."""
    trial = bpy.data.scenes.new("Outline")
    for part in (root, *root.children):
        if part.type != "LIGHT":
            trial.collection.objects.link(part)
    trial.camera, trial.frame_current, render = camera, scene.frame_current, trial.render
    zoom = min(OUTLINE_SIDE / (np.ptp(window, axis=0) * frame).max(), LARGEST_SIDE / frame.max())
    pixels = np.ceil(frame * zoom).astype(int)
    render.resolution_x, render.resolution_y = pixels.tolist()
    margins = np.array([[-1], [1]]) / pixels
    render.border_min_x, render.border_min_y, render.border_max_x, render.border_max_y = (window + margins).ravel()
    render.engine, render.film_transparent, render.use_border, render.use_crop_to_border = "CYCLES", True, True, True
    trial.cycles.samples, trial.cycles.max_bounces, trial.cycles.use_denoising = 2, 0, False
    compat.set_still_format(render.image_settings, "OPEN_EXR")
    render.image_settings.color_mode = "RGBA"
    render_to(scratch, trial)
    bpy.data.scenes.remove(trial)
    image = bpy.data.images.load(str(scratch.resolve()))
    outline = np.array(image.pixels[:]).reshape(-1, 4)
    bpy.data.images.remove(image)
    if not len(outline):
        raise SoldNetError("A trial render could not be written whole. The disk may be full")
    return outline
