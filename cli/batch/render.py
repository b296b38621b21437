"""Render one job with the add-on's API, in a fresh file."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core.formats.kinds import is_movie
from ...model_core.known_surface import KnownSurface
from ...soldnet_addon import api, compat
from ..rendering import render_to
from . import movie
from .digests import Digests
from .job_list import Job
from .model import assembly, files, opening, visibility
from .pictures import FORMATS
from .records import Loads
from .supervisor import Rendered


class Renderer:
    def __init__(self) -> None:
        self._digests = Digests()

    def loads(self, model: Path | None) -> Loads:
        """Open a model, and tell what it loads."""
        opening.open_model(model)
        return {str(path): self._digests.of(path) for path in files.loaded_by(model)} if model else {}

    def render(self, job: Job, path: Path) -> Rendered:
        loads = self.loads(job.model and job.model.resolve())
        scene = bpy.context.scene
        model = assembly.assemble(scene, job.object, job.height)
        moves = is_movie(job.photo)
        camera = movie.load(scene, job) if moves else api.load_photo(scene, job.photo.resolve(), max_side=job.max_side)
        point = job.point or _usual_point(scene, camera)
        api.stand_at(scene, camera, model.root, *point)
        visibility.require_seen(scene, camera, model, path.with_name("outline.exr"))
        surface = KnownSurface.parse(job.surface) if job.surface else None
        if moves:
            doubt = api.bake_lighting(scene, camera, [model.root], composite=True)
        else:
            doubt = api.estimate_lighting(scene, camera, [model.root], surface=surface, composite=True)
        scene.cycles.samples = job.samples
        if job.samples == 1:  # the fine denoiser would take most of the time, and do no better on so little
            scene.cycles.denoising_quality = scene.cycles.denoising_prefilter = "FAST"
        if moves:
            movie.render_to(path, scene)
        elif job.layers:
            api.export_layers(scene, path)
        else:
            compat.set_still_format(scene.render.image_settings, FORMATS[path.suffix])
            render_to(path)

        light = api.light_of(scene, model.root)
        missing = ", ".join(Path(name).name for name, digest in loads.items() if not digest)
        warnings = [doubt, missing and f"The model names files that are missing: {missing}"]
        return Rendered(point, light.sun, light.sun_visibility, ". ".join(filter(None, warnings)), loads)


def _usual_point(scene: Any, camera: Any) -> tuple[float, float]:
    """Low in the middle, and lower where the camera looks up."""
    top_right, bottom_right, bottom_left, top_left = camera.data.view_frame(scene=scene)
    top, bottom = (top_left + top_right) / 2, (bottom_left + bottom_right) / 2
    turn, rows = camera.matrix_world.to_quaternion(), np.linspace(0.8, 0.98, 10).tolist()
    return 0.5, next((v for v in rows if (turn @ top.lerp(bottom, v)).normalized().z < -0.12), rows[-1])
