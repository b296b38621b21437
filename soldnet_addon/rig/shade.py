"""A box around each object that dims the sun for that object alone, and takes its shadow off the ground with it."""

from itertools import product
from typing import Any

import numpy as np
from mathutils import Matrix

from ..scene import ledger
from . import catcher, controls, masks, parts, sun
from .nodes import Nodes

ROOM = 1.1  # the box's size, over the object's
BAKED_ROOM = 1.5  # an animated object may stretch
STAND_IN_CROSSINGS = 24
_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def _box(scene: Any, light: Any) -> Any:
    box = parts.thing(
        scene,
        light,
        "shade",
        f"Shade: {light.object.name}",
        lambda name: parts.mesh(name, list(product((-1, 1), repeat=3)), _FACES),
    )
    low, high = np.array(light.standing.bounds)
    room = BAKED_ROOM if scene.soldnet.baked else ROOM
    box.matrix_basis = Matrix.LocRotScale(
        (low + high) / 2, None, room * (high - low) / 2 + 0.01 * max(high - low) + 1e-6
    )
    follow = box.constraints[0] if box.constraints else box.constraints.new("CHILD_OF")
    follow.target, follow.set_inverse_pending, follow.inverse_matrix = light.object, False, Matrix()
    return box


def _blocked(scene: Any, nodes: Nodes, light: Any, dimmed: Any) -> Any:
    """It acts on rays as they leave it, and only on those that began inside it or on the ground."""
    own, back = scene.soldnet, nodes.geometry("Incoming")
    travelled = nodes.vector("MULTIPLY", back, nodes.add("ShaderNodeLightPath", hide=True).outputs["Ray Length"])
    origin = nodes.vector("ADD", nodes.geometry("Position"), travelled, label="Ray's Origin")
    inner = nodes.shader("VectorTransform", origin, vector_type="POINT", convert_from="WORLD", convert_to="OBJECT")
    excess = nodes.vector("MAXIMUM", nodes.vector("SUBTRACT", nodes.vector("ABSOLUTE", inner), (1, 1, 1)), (0, 0, 0))
    applies = nodes.math("LESS_THAN", nodes.vector("LENGTH", excess), 1e-4, label="Began Inside")
    if own.catcher:
        height = nodes.math("SUBTRACT", nodes.split(origin)[2], own.catcher.location.z)
        on_ground = nodes.math(
            "LESS_THAN", height, catcher.GAP * own.catcher.scale.z / catcher.REACH, label="Began on the Ground"
        )
        if light.standing.across_edge:  # shaded where its own shadow would fall in the photo's shade
            reach = nodes.math("DIVIDE", height, nodes.math("MULTIPLY", nodes.split(back)[2], -1))
            landing = nodes.vector("MULTIPLY_ADD", back, reach, origin)
            dimmed = nodes.math("SUBTRACT", 1, masks.ground_sunlight(own, nodes, landing))
            applies = nodes.math("SUBTRACT", applies, on_ground, use_clamp=True)
        else:
            applies = nodes.math("MAXIMUM", applies, on_ground)
    return nodes.math("MULTIPLY", nodes.math("MULTIPLY", applies, nodes.geometry("Backfacing")), dimmed)


def build(scene: Any) -> None:
    own = scene.soldnet
    for light in own.lights:
        visibility = light.standing.visibility
        is_shaded = any(own.lighting.estimate.sun.irradiance) and (min(visibility) < 0.97 or light.standing.across_edge)
        if not (sun.is_masked(own) and light.object and is_shaded):
            parts.discard(scene, light, "shade")
            continue
        box = _box(scene, light)
        nodes = parts.material_nodes(box)
        dimmed = nodes.shader("Value", label="In Shade")
        dimmed.default_value = 1 - visibility[0]
        controls.follow_curve(scene, dimmed, "default_value", [1 - value for value in visibility])
        masks.finish(scene, box, nodes, _blocked(scene, nodes, light, dimmed), dimmed)
    # A ray to the sun may cross each box twice, and the masks and the stand-ins a few times.
    crossings = 2 * sum(bool(light.shade) for light in own.lights) + STAND_IN_CROSSINGS * bool(own.stand_ins)
    if crossings and scene.cycles.transparent_max_bounces < crossings + 8:
        ledger.change(scene, scene, {"cycles.transparent_max_bounces": crossings + 8})
