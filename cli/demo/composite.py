"""Stand two objects in the demo's photo with the add-on's own operators, which see only the JPEG."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from ... import register, unregister
from ...model_core.errors import SoldNetError
from ...training.city.materials import plain

SPOTS = {"shade": (0.27, 0.8), "sun": (0.66, 0.8)}
HEIGHT = 0.14  # of each object, as a share of the photo's width


def light_objects(photo: Path, samples: int, scratch: Path) -> Image.Image:
    """Render an object at each spot under that spot's light, and join the renders."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    register()
    try:
        bpy.ops.soldnet.load_photo(filepath=str(photo.resolve()))
        monkey, renders = _add_monkey(), []
        for name, spot in SPOTS.items():
            print(f"Lighting an object in the {name}", flush=True)
            _stand(monkey, *spot)
            bpy.ops.soldnet.estimate_lighting()
            bpy.ops.soldnet.setup_composite()
            renders.append(_render(scratch / f"{name}.png", samples))
    except RuntimeError as error:  # how an operator reports to a script
        raise SoldNetError(str(error).removeprefix("Error: ").strip()) from error
    finally:
        unregister()
    # Each render equals the photo away from its object and shadow, so their changes add up.
    plate = np.asarray(Image.open(photo), int)
    return Image.fromarray((plate + sum(render - plate for render in renders)).clip(0, 255).astype(np.uint8))


def _add_monkey() -> Any:
    """Blender's mascot, resting on its chin, with its origin on the ground and a height of 1."""
    bpy.ops.mesh.primitive_monkey_add(rotation=(np.radians(-35), 0, 0))
    monkey = bpy.context.object
    bpy.ops.object.modifier_apply(modifier=monkey.modifiers.new("Smooth", "SUBSURF").name)
    bpy.ops.object.transform_apply()
    bpy.ops.object.shade_smooth()
    points = np.array([vertex.co for vertex in monkey.data.vertices])
    points = (points - (0, 0, points[:, 2].min())) / np.ptp(points[:, 2])
    monkey.data.vertices.foreach_set("co", points.ravel())
    monkey.data.materials.append(plain((0.5, 0.48, 0.44), roughness=0.25))
    monkey.modifiers.new("Smooth", "SUBSURF")
    return monkey


def _stand(thing: Any, u: float, v: float) -> None:
    """Put it on the ground where the camera sees (u, v)."""
    scene = bpy.context.scene
    bpy.context.view_layer.update()
    pose = scene.camera.matrix_world
    _, bottom_right, bottom_left, top_left = (pose @ corner for corner in scene.camera.data.view_frame(scene=scene))
    across = bottom_right - bottom_left
    ray = top_left + u * across + v * (bottom_left - top_left) - pose.translation
    if ray.z >= 0:
        raise SoldNetError("The estimated camera does not see the ground where the demo's objects stand")
    reach = -pose.translation.z / ray.z
    thing.location, thing.scale = pose.translation + reach * ray, (HEIGHT * reach * across.length,) * 3
    thing.rotation_euler.z = pose.to_euler().z
    bpy.context.view_layer.update()


def _render(path: Path, samples: int) -> np.ndarray:
    scene = bpy.context.scene
    scene.cycles.samples, scene.render.filepath = samples, str(path)
    bpy.ops.render.render(write_still=True)
    return np.asarray(Image.open(path).convert("RGB"), int)
