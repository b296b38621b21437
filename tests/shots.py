"""Footage whose camera is known: a street of three flat sides, which wears the test photo and some speckle."""

from pathlib import Path

import bpy
import numpy as np
from PIL import Image
from soldnet.model_core import Camera
from soldnet.model_core.camera import View
from soldnet.soldnet_addon import compat

STREET = Path(__file__).parent / "data" / "street.jpg"
SIDES = [(2, 0), (0, -5), (0, 6), (1, 16)]  # each one's axis, and its place on it
SPECKLE = np.random.default_rng(0).uniform(0.6, 1.2, (80, 80))
WIDE = View(Camera(95, -5, 0, 1.5), 0, (0, -1, 1.6))


def views(count, pan=0.0, walk=(0, 0, 0), aspect=1.5):
    """With a little shake, if it moves at all."""
    shake = 0.3 * bool(pan or any(walk))
    return [
        View(
            Camera(60, -6 + shake * np.sin(9 * time), shake * np.sin(5 * time), aspect),
            pan * (time - 0.5),
            tuple(np.array([0, 0, 1.6]) + time * np.array(walk)),
        )
        for time in np.linspace(0, 1, count)
    ]


def _sample(picture, u, v):
    return picture[(v * (picture.shape[0] - 1)).astype(int), (u * (picture.shape[1] - 1)).astype(int)]


def frame(view, width=240):
    rays = view.camera.ray_grid(2 * round(width / view.camera.aspect), 2 * width, view.yaw)
    reaches = np.array([(place - view.position[axis]) / (rays[..., axis] + 1e-9) for axis, place in SIDES])
    points = (view.position + rays * np.where(reaches > 0, reaches, np.inf).min(0)[..., None]).astype(np.float32)
    photo = _sample(np.array(Image.open(STREET)), *np.moveaxis(WIDE.nearest(points), -1, 0))
    x, y, z = np.moveaxis(points, -1, 0)
    speckle = _sample(SPECKLE, (x + z + 6) / 26 % 1, (y - z) / 26 % 1)
    return Image.fromarray((photo * speckle[..., None]).clip(0, 255).astype(np.uint8)).reduce(2)


def save(folder, frames, first=1):
    """The result is the first file."""
    for number, picture in enumerate(frames, first):
        picture.save(folder / f"shot_{number:04}.png")
    return folder / f"shot_{first:04}.png"


def encode(first, count, fps=24):
    """An H.264 movie of a sequence of pictures."""
    scene = bpy.data.scenes.new("Encoder")
    tree, result = compat.start_compositor(scene)
    for layers in [node for node in tree.nodes if node.type == "R_LAYERS"]:
        tree.nodes.remove(layers)
    node, render = tree.nodes.new("CompositorNodeMovieClip"), scene.render
    node.clip = bpy.data.movieclips.load(str(first))
    tree.links.new(node.outputs[0], result)
    render.resolution_x, render.resolution_y, scene.frame_end = *node.clip.size, count
    render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    compat.set_movie_format(render.image_settings)
    render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.constant_rate_factor = "MPEG4", "H264", "PERC_LOSSLESS"
    render.fps, render.compositor_device = fps, "CPU"
    render.filepath = str(path := first.with_name("pan.mp4"))
    with bpy.context.temp_override(scene=scene):
        bpy.ops.render.render(animation=True, scene=scene.name)
    clip = node.clip
    compat.stop_compositor(scene)
    bpy.data.batch_remove([scene, clip])
    return path


def slip(true, solved, u=0.5, v=0.8):
    """How far, in pixels of 480, a thing that is stood at (u, v) of the middle frame leaves its spot of ground."""
    spot, placed = (path[len(path) // 2].on_ground(u, v, 0) for path in (true, solved))
    wanted, shown = np.array([one.project(spot) for one in true]), np.array([one.project(placed) for one in solved])
    in_view = ((wanted >= 0) & (wanted <= 1)).all(1)
    return np.hypot(*((shown - wanted)[in_view] * (480, 480 / true[0].camera.aspect)).T).max()
