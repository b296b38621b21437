"""Stand two objects in the demo's photo with the add-on, which sees only the JPEG."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...soldnet_addon import api
from ...training.city.materials import plain
from ..rendering import render_to

SPOTS = ((0.765, 0.725), (0.27, 0.8))  # in the sun, between the bollard and the wall; and in shade
BOLLARD = (0.725, 0.65)  # where it crosses the statue
BALL, HEAD = 0.33, 0.6  # metres: the radius of one, and the height of the other


def light_objects(photo: Path, samples: int, picture: Path) -> None:
    """Render an object at each spot, each under its own light."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with api.enabled():
        scene = bpy.context.scene
        camera, statues = api.load_photo(scene, photo.resolve()), [_add_statue() for _ in SPOTS]
        for statue, spot in zip(statues, SPOTS, strict=True):
            api.stand_at(scene, camera, statue, *spot)
        api.setup_composite(scene, camera, statues)
        api.put_in_front(scene, *BOLLARD)
        scene.cycles.samples = samples
        render_to(picture)


def _add_statue() -> Any:
    """Blender's mascot, in red gloss, resting its chin on a chrome ball."""
    bpy.ops.mesh.primitive_monkey_add(rotation=(np.radians(-35), 0, 0))
    monkey = bpy.context.object
    bpy.ops.object.modifier_apply(modifier=monkey.modifiers.new("Smooth", "SUBSURF").name)
    bpy.ops.object.transform_apply()
    bpy.ops.object.shade_smooth()
    points = np.array([vertex.co for vertex in monkey.data.vertices])
    points = (points - (0, 0, points[:, 2].min())) * HEAD / np.ptp(points[:, 2]) + (0, 0, 0.92 * BALL)
    monkey.data.vertices.foreach_set("co", points.ravel())
    monkey.data.materials.append(plain((0.45, 0.015, 0.012), roughness=0.08))
    monkey.modifiers.new("Smooth", "SUBSURF")
    bpy.ops.mesh.primitive_uv_sphere_add(segments=64, ring_count=32, radius=BALL)
    bpy.ops.object.shade_smooth()
    monkey.parent = ball = bpy.context.object
    ball.data.materials.append(plain((0.85, 0.85, 0.85), roughness=0.02, metallic=1))
    return ball
