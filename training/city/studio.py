"""Light the current Blender scene and render it: photos with their passes, and probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import OpenEXR
from mathutils import Matrix, Vector  # pyright: ignore[reportMissingImports] (bpy provides it)

from ...model_core import Camera, Sun, panorama

PROBE_SIZE = (128, 64)
SKY_SAMPLES, SUN_SAMPLES, PROBE_SAMPLES = 2, 2, 4
BOUNCES = 3
NO_SUN = 1e-6
LONG_NAMES = {"DiffDir": "Diffuse Direct", "GlossDir": "Glossy Direct", "DiffCol": "Diffuse Color"}  # of Blender 5


@dataclass(frozen=True, eq=False)
class Shot:
    """What a camera sees, for each pixel."""

    sky_lit: np.ndarray  # the photo is the sum of these two
    sun_lit: np.ndarray
    sunlit: np.ndarray  # 1 where the sun shines directly
    distance: np.ndarray  # metres along the ray; inf for sky
    normals: np.ndarray  # on the axes of the camera's heading, without the materials' bumps
    albedo: np.ndarray


class Studio:
    """The scene's axes are those of `panorama` for a heading of 0."""

    def __init__(self, scratch: Path) -> None:
        scene: Any = bpy.context.scene
        self.scene, self.file = scene, scratch / "render.exr"
        scene.render.engine = "CYCLES"
        scene.render.use_persistent_data = True
        scene.render.use_compositing = scene.render.use_sequencer = False
        scene.render.filepath = str(self.file)
        cycles = scene.cycles
        cycles.use_adaptive_sampling = cycles.use_light_tree = False
        cycles.caustics_reflective = cycles.caustics_refractive = False
        cycles.denoising_prefilter, cycles.denoising_quality = "NONE", "FAST"
        cycles.filter_width, cycles.sample_clamp_indirect = 1.2, 0
        cycles.max_bounces, layer = BOUNCES, scene.view_layers[0]
        layer.lightgroups.add(name="sun")
        layer.aovs.add().name = "normal"
        layer.use_pass_z = layer.use_pass_diffuse_color = True
        layer.use_pass_diffuse_direct = layer.use_pass_glossy_direct = True

        scene.world = bpy.data.worlds.new("sky")
        scene.world.use_nodes = True
        scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 64
        tree = scene.world.node_tree
        self.background, self.texture = tree.nodes["Background"], tree.nodes.new("ShaderNodeTexEnvironment")
        tree.links.new(self.texture.outputs[0], self.background.inputs[0])
        self.camera = scene.camera = self._add(bpy.data.cameras.new("camera"))
        self.camera.data.sensor_fit, self.camera.data.clip_end = "HORIZONTAL", 6000
        self.camera.data.clip_start, self.camera.data.panorama_type = 0.02, "EQUIRECTANGULAR"
        self.lamp = self._add(bpy.data.lights.new("sun", "SUN"))
        self.lamp.lightgroup = "sun"

    def _add(self, data: Any) -> Any:
        thing = bpy.data.objects.new(data.name, data)
        self.scene.collection.objects.link(thing)
        return thing

    def prepare(self) -> None:
        """Have each of the city's materials report its surface's normal."""
        for tree in [material.node_tree for material in bpy.data.materials if material.node_tree]:
            if not any(node.type == "OUTPUT_AOV" for node in tree.nodes):
                output = tree.nodes.new("ShaderNodeOutputAOV")
                output.aov_name = "normal"
                tree.links.new(tree.nodes.new("ShaderNodeNewGeometry").outputs["Normal"], output.inputs["Color"])

    def clear(self) -> None:
        """Remove the city."""
        bpy.data.batch_remove([thing for thing in bpy.data.objects if thing.type == "MESH"])
        bpy.data.orphans_purge(do_recursive=True)

    def light(self, upper: np.ndarray, sun: Sun) -> None:
        """Light the scene with an upper hemisphere and a sun, both on the scene's axes."""
        rows, width = upper.shape[:2]
        pixels = np.ones((2 * rows, width, 4), np.float32)
        # Blender's maps are centred on X, with their first row at the bottom.
        pixels[rows:, :, :3] = np.roll(upper, -width // 4, axis=1)[::-1]
        pixels[:rows] = pixels[rows]
        old = self.texture.image
        self.texture.image = bpy.data.images.new("sky", width, 2 * rows, float_buffer=True)
        self.texture.image.pixels.foreach_set(pixels.ravel())
        if old:
            bpy.data.images.remove(old)
        strength = max(float(sun.irradiance.max()), NO_SUN)
        self.lamp.rotation_euler = Vector(sun.direction).to_track_quat("Z", "Y").to_euler()
        self.lamp.data.energy, self.lamp.data.color = strength, sun.irradiance / strength
        self.lamp.data.angle = np.radians(sun.size)

    def cast(self, origin: np.ndarray, direction: Sequence[float] | np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The point and normal that a ray meets."""
        hit, point, normal, *_ = self.scene.ray_cast(bpy.context.evaluated_depsgraph_get(), origin, direction)
        return (np.array(point), np.array(normal)) if hit else None

    def sun_visibility(self, position: np.ndarray, sun: Sun) -> float:
        rim = np.radians(sun.size / 3) * panorama.tangents(sun.direction)
        return float(np.mean([self.cast(position, sun.direction + offset) is None for offset in (*rim, *-rim)]))

    def _aim(self, position: np.ndarray, camera: Camera, heading: float, kind: str) -> None:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = camera.axes(heading).T * (1, 1, -1), position
        self.camera.matrix_world = Matrix(pose.tolist())
        self.camera.data.type, self.camera.data.angle = kind, np.radians(camera.hfov)

    def _render(self, size: Sequence[int], samples: int, is_photo: bool) -> "_Passes":
        """Only a photo is denoised, and shows the sky."""
        render, cycles = self.scene.render, self.scene.cycles
        render.resolution_x, render.resolution_y = size
        render.film_transparent, cycles.use_denoising, cycles.samples = not is_photo, is_photo, samples
        output = render.image_settings
        if bpy.app.version >= (5, 0):  # here, since training may not import the add-on's `compat`
            output.media_type, output.use_exr_interleave = "MULTI_LAYER_IMAGE", True
        output.file_format, output.exr_codec, output.color_depth = "OPEN_EXR_MULTILAYER", "NONE", "32"
        bpy.ops.render.render(write_still=True)
        return _Passes(self.file)

    def shoot(self, position: np.ndarray, camera: Camera, heading: float, size: tuple[int, int]) -> Shot:
        """The sky and the sun each get a render of their own, so that both are denoised."""
        self._aim(position, camera, heading, "PERSP")
        strength, self.lamp.data.energy = self.lamp.data.energy, 0
        by_sky = self._render(size, SKY_SAMPLES, is_photo=True)
        sun_lit, sunlit = np.zeros((*size[::-1], 3), np.float32), np.zeros(size[::-1], np.float32)
        self.lamp.data.energy = strength
        if strength > NO_SUN:
            self.background.inputs["Strength"].default_value = 0
            by_sun = self._render(size, SUN_SAMPLES, is_photo=True)
            self.background.inputs["Strength"].default_value = 1
            sun_lit = by_sun.read("Combined")
            sunlit = ((by_sun.read("DiffDir") + by_sun.read("GlossDir")).max(-1) > 0).astype(np.float32)
        depth = by_sky.read("Depth", "Z")[..., 0]
        along_axis = camera.ray_grid(*depth.shape) @ camera.axes()[2]
        normals = by_sky.read("normal") @ Camera(60, 0, 0, 1).axes(heading)[[0, 2, 1]].T
        return Shot(
            sky_lit=by_sky.read("Combined"),
            sun_lit=sun_lit,
            sunlit=sunlit,
            distance=np.where(depth < self.camera.data.clip_end, depth / along_axis, np.inf),
            normals=normals / np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-6),
            albedo=by_sky.read("DiffCol"),
        )

    def probe(self, position: np.ndarray, heading: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The surroundings as the sky lights them, as the sun does, and their silhouette."""
        self._aim(position, Camera(60, 0, 0, 2), heading, "PANO")
        passes = self._render(PROBE_SIZE, PROBE_SAMPLES, is_photo=False)
        sun = passes.read("Combined_sun")
        return np.maximum(passes.read("Combined") - sun, 0), sun, passes.read("Combined", "A")[..., 0]


class _Passes:
    """A render's file."""

    def __init__(self, path: Path) -> None:
        self._channels = OpenEXR.File(str(path), separate_channels=True).channels()

    def read(self, name: str, bands: str = "RGB") -> np.ndarray:
        name = LONG_NAMES.get(name, name) if bpy.app.version >= (5, 0) else name
        planes = [self._channels[f"ViewLayer.{name}.{band}"].pixels for band in bands]
        return np.nan_to_num(np.stack(planes, -1), posinf=0)
