"""Time a render of the composite, against the same objects over an HDRI and a shadow catcher set up by hand."""

from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

from ...soldnet_addon import api, compat
from .timing import Timing, timed

SIDE, SAMPLES = 480, 16


def _by_hand(map_file: Path, camera_pose: object, lens: float) -> None:
    scene = bpy.context.scene
    bpy.ops.object.camera_add()
    scene.camera = bpy.context.object
    scene.camera.matrix_world, scene.camera.data.lens = camera_pose, lens
    bpy.ops.mesh.primitive_plane_add(size=500)
    bpy.context.object.is_shadow_catcher = True
    scene.world = bpy.data.worlds.new("HDRI")
    tree = compat.shader_tree(scene.world)
    texture = tree.nodes.new("ShaderNodeTexEnvironment")
    texture.image = bpy.data.images.load(str(map_file))
    tree.links.new(texture.outputs[0], next(node for node in tree.nodes if node.type == "BACKGROUND").inputs[0])
    scene.render.engine, scene.render.film_transparent = "CYCLES", True


def render_timings(photo: Path, scratch: Path) -> Iterator[Timing]:
    for count in (1, 20):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene, balls = bpy.context.scene, []
        camera = api.load_photo(scene, photo, max_side=SIDE)
        for u, v in np.random.default_rng(0).uniform((0.1, 0.8), (0.9, 0.98), (count, 2)):
            bpy.ops.mesh.primitive_uv_sphere_add(radius=0.2)
            balls.append(bpy.context.object)
            api.stand_at(scene, camera, balls[-1], u, v)
        api.setup_composite(scene, camera, balls)
        scene.cycles.samples, size = SAMPLES, (scene.render.resolution_x, scene.render.resolution_y)
        yield f"render the composite, objects: {count}", timed(bpy.ops.render.render, 1)
        if count == 1:
            yield (
                "Export Layers of that",
                timed(lambda scene=scene: api.export_layers(scene, scratch / "layers.exr"), 0),
            )
        api.export_map(scene, balls[0], scratch / "map.exr")
        pose, lens = camera.matrix_world.copy(), camera.data.lens
        api.remove_lighting(scene)
        _by_hand(scratch / "map.exr", pose, lens)
        scene.cycles.samples, (scene.render.resolution_x, scene.render.resolution_y) = SAMPLES, size
        yield f"render over an HDRI and a catcher, objects: {count}", timed(bpy.ops.render.render, 1)
