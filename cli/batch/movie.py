"""A job whose photo is a movie: it is tracked, baked, and rendered to H.264."""

import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import bpy

from ...soldnet_addon import api, compat
from .job_list import Job
from .pictures import CONTAINERS


def load(scene: Any, job: Job) -> Any:
    """The result is the camera. A given point is one of the first frame, and the usual one of the middle frame."""
    with warnings.catch_warnings(action="ignore"):  # the bake repeats a doubt about the solve
        camera = api.load_footage(scene, job.photo.resolve())
    render = scene.render
    size = render.resolution_x, render.resolution_y
    scale = min(1, (job.max_side or max(size)) / max(size))
    render.resolution_x, render.resolution_y = (max(4, round(side * scale) // 2 * 2) for side in size)  # for H.264
    scene.frame_set(scene.frame_start if job.point else (scene.frame_start + scene.frame_end) // 2)
    return camera


def render_to(path: Path, scene: Any) -> None:
    """In a folder of its own, since Blender would read the # and braces of the user's as patterns."""
    render = scene.render
    compat.set_movie_format(render.image_settings)
    render.ffmpeg.format, render.ffmpeg.codec = CONTAINERS[path.suffix], "H264"
    render.ffmpeg.constant_rate_factor, render.ffmpeg.audio_codec = "PERC_LOSSLESS", "NONE"
    scene.frame_step, render.use_file_extension = 1, False
    with tempfile.TemporaryDirectory() as folder:
        render.filepath = str(Path(folder, path.name))
        bpy.ops.render.render(animation=True, scene=scene.name)
        shutil.move(render.filepath, path)
