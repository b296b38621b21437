"""Stand two objects in the demo's photo with the add-on, which sees only the JPEG."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...soldnet_addon import api
from ...training.city.materials import plain
from ..rendering import render_to

SPOTS = ((0.73, 0.8), (0.27, 0.8))  # in the sun, and in shade
HEIGHT = 0.75  # metres


def light_objects(photo: Path, samples: int, picture: Path) -> None:
    """Render an object at each spot, each under its own light."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with api.enabled():
        scene = bpy.context.scene
        camera, monkeys = api.load_photo(scene, photo.resolve()), [_add_monkey() for _ in SPOTS]
        for monkey, spot in zip(monkeys, SPOTS, strict=True):
            api.stand_at(scene, camera, monkey, *spot)
        api.setup_composite(scene, camera, monkeys)
        scene.cycles.samples = samples
        render_to(picture)


def _add_monkey() -> Any:
    """Blender's mascot, resting on its chin, with its origin on the ground."""
    bpy.ops.mesh.primitive_monkey_add(rotation=(np.radians(-35), 0, 0))
    monkey = bpy.context.object
    bpy.ops.object.modifier_apply(modifier=monkey.modifiers.new("Smooth", "SUBSURF").name)
    bpy.ops.object.transform_apply()
    bpy.ops.object.shade_smooth()
    points = np.array([vertex.co for vertex in monkey.data.vertices])
    points = (points - (0, 0, points[:, 2].min())) * HEIGHT / np.ptp(points[:, 2])
    monkey.data.vertices.foreach_set("co", points.ravel())
    monkey.data.materials.append(plain((0.5, 0.48, 0.44), roughness=0.25))
    monkey.modifiers.new("Smooth", "SUBSURF")
    return monkey
