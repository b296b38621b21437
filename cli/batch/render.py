"""Do a batch's jobs with the add-on's API, each in a fresh file and all with one worker."""

import json
import os
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core.errors import SoldNetError
from ...model_core.files import written_whole
from ...soldnet_addon import api, compat
from ...soldnet_addon.scene import placement, state
from ...soldnet_addon.scene.plate import Plate
from ..rendering import logged_to, render_to
from .job_list import OUTPUT_FORMATS, RESULT_VERSION, Job, result_file

IMPORTERS = {
    ".glb": ("import_scene", "gltf"),
    ".gltf": ("import_scene", "gltf"),
    ".fbx": ("import_scene", "fbx"),
    ".obj": ("wm", "obj_import"),
    ".ply": ("wm", "ply_import"),
    ".stl": ("wm", "stl_import"),
}
BALL_RADIUS = 0.3  # metres


def _open_model(path: Path | None) -> None:
    if path and path.suffix.lower() == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=False, use_scripts=False)
        return
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if not path:
        bpy.ops.mesh.primitive_uv_sphere_add(segments=64, ring_count=32, radius=BALL_RADIUS)
        bpy.ops.object.shade_smooth()
        grey = bpy.data.materials.new("Grey")
        surface = next(node for node in compat.shader_tree(grey).nodes if node.type == "BSDF_PRINCIPLED")
        surface.inputs["Base Color"].default_value = 0.4, 0.4, 0.4, 1
        bpy.context.object.data.materials.append(grey)
    elif importer := IMPORTERS.get(path.suffix.lower()):
        getattr(getattr(bpy.ops, importer[0]), importer[1])(filepath=str(path.resolve()))
    else:
        raise SoldNetError(f"A model must be one of .blend, {', '.join(IMPORTERS)}, unlike '{path.name}'")


def _gather(scene: Any, job: Job) -> Any:
    """One Empty that carries the named object, or else all that can be lit. Other objects are hidden."""
    if job.object and job.object not in scene.objects:
        raise SoldNetError(f"'{job.model}' has no object named '{job.object}'")
    tops = [thing for thing in scene.objects if not thing.parent and placement.can_be_lit(thing)]
    things = [scene.objects[job.object]] if job.object else [thing for thing in tops if not thing.hide_render]
    if not things:
        raise SoldNetError(f"'{job.model}' holds nothing to render")
    kept = {part for thing in things for part in placement.family(thing)}
    for thing in scene.objects:
        thing.hide_render |= thing not in kept
    scene.collection.objects.link(root := bpy.data.objects.new("Model", None))
    for thing in things:
        pose, thing.parent = thing.matrix_world.copy(), root
        thing.matrix_world = pose
    if job.height:
        height = placement.place(scene, placement.evaluated(scene), [root], None)[0].size[2]
        root.scale *= job.height * state.metre(scene) / max(height, 1e-9)
    return root


def _usual_point(scene: Any, camera: Any) -> tuple[float, float]:
    """Low in the middle, and lower where the camera looks up."""
    view = Plate.of(scene, camera).view(placement.evaluated(scene))[0]
    rows = np.linspace(0.8, 0.98, 10)
    return 0.5, float(next((v for v in rows if view.camera.rays(0.5, v)[2] < -0.12), rows[-1]))


def _version(path: Path | None) -> list[Any] | None:
    return path and [os.path.realpath(path), path.stat().st_size, path.stat().st_mtime_ns]


def _write(path: Path, result: dict[str, Any]) -> None:
    with written_whole(path) as partial:
        partial.write_text(json.dumps({"version": RESULT_VERSION} | result, indent=2) + "\n")


def _earlier(output: Path) -> dict[str, Any]:
    """The result that an earlier run left for this output. What no run has made is never overwritten."""
    try:
        result = json.loads(result_file(output).read_bytes())
        if "made_from" in result:
            return result
    except (OSError, ValueError, TypeError):
        pass
    for path in filter(os.path.lexists, (output, result_file(output))):
        raise SoldNetError(f"'{path}' is there already, and no batch made it")
    return {}


class Renderer:
    def __init__(self, samples: int, max_side: int | None, log: Path) -> None:
        self._samples, self._max_side, self._log = samples, max_side, log
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")

    def do(self, job: Job) -> dict[str, Any]:
        """The job's result, whose `status` is done, skipped or failed."""
        result: dict[str, Any] = {"job": job.label, "photo": str(job.photo), "output": str(job.output)}
        try:
            if job.problem:
                raise SoldNetError(job.problem)
            settings = [job.object, job.point and list(job.point), job.height, self._samples, self._max_side]
            result["made_from"] = [_version(job.photo), _version(job.model), *settings]
            earlier = _earlier(job.output)
            if earlier.get("status") == "done" and earlier["made_from"] == result["made_from"] and job.output.exists():
                return earlier | result | {"status": "skipped"}
            with logged_to(self._log), written_whole(job.output) as partial:
                result |= self._render(job, partial)
                _write(result_file(job.output), result | {"status": "started"})
            _write(result_file(job.output), result := result | {"status": "done"})
        except (ValueError, OSError, RuntimeError) as error:  # Blender's operators raise the last
            return result | {"status": "failed", "error": str(error).removeprefix("Error: ").strip()}
        return result

    def _render(self, job: Job, path: Path) -> dict[str, Any]:
        _open_model(job.model)
        scene = bpy.context.scene
        if scene.soldnet.lights:
            api.remove_lighting(scene)
        thing, scene.camera, render = _gather(scene, job), None, scene.render
        camera = api.load_photo(scene, job.photo.resolve())
        size = render.resolution_x, render.resolution_y
        scale = min(1, (self._max_side or max(size)) / max(size))
        render.resolution_x, render.resolution_y = (round(side * scale) for side in size)
        u, v = job.point or _usual_point(scene, camera)
        api.stand_at(scene, camera, thing, u, v)
        api.setup_composite(scene, camera, [thing])
        compat.set_still_format(render.image_settings, OUTPUT_FORMATS[path.suffix.lower()])
        scene.cycles.samples, render.use_border, render.use_sequencer = self._samples, False, False
        render_to(path)
        light = api.light_of(scene, thing)
        sun = {
            "azimuth": light.sun.azimuth,
            "elevation": light.sun.elevation,
            "irradiance": light.sun.irradiance.tolist(),
        }
        return {
            "u": u,
            "v": v,
            "sun": sun,
            "sun_visibility": light.sun_visibility,
            "warning": scene.soldnet.known["doubt"],
        }
