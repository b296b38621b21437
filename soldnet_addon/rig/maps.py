"""The nodes that read an object's maps, for the world or for its domes."""

import math
from typing import Any

from ...model_core.lighting import MAP_ROWS
from . import controls, sun
from .nodes import Nodes


def progress(own: Any, frame: float) -> float:
    """How far a frame is through the bake, 0 to 1."""
    start, end = own.lighting.frames or (0, 0)
    return min(max((frame - start) / max(end - start, 1), 0), 1)


def _environment(nodes: Nodes, image: Any, direction: Any, label: str) -> Any:
    return nodes.shader("TexEnvironment", direction, image=image, label=label)


def _baked_layers(scene: Any, nodes: Nodes, light: Any, direction: Any) -> list[Any]:
    """A bake stacks its maps in one image, and each frame blends the two that it lies between."""
    count, (start, end) = light.standing.maps, scene.soldnet.lighting.frames
    place = f"min(max((frame-({start}))/{end - start},0),1)*{count - 1}"
    x, y, z = nodes.split(direction)
    u = nodes.math("MULTIPLY_ADD", nodes.math("ARCTAN2", y, x), -1 / math.tau, 0.5)
    v = nodes.math("MULTIPLY_ADD", nodes.math("ARCSINE", z), 1 / math.pi, 0.5)
    v = nodes.shader("Clamp", v, 0.5 / MAP_ROWS, 1 - 0.5 / MAP_ROWS)
    places = [
        nodes.shader(
            "CombineXYZ",
            u,
            nodes.math(
                "DIVIDE", nodes.math("ADD", v, controls.value_node(nodes, label, f"{rounding}({place})")), count
            ),
        )
        for label, rounding in (("Earlier Map", "floor"), ("Later Map", "ceil"))
    ]
    blend = controls.value_node(nodes, "Between Maps", f"fmod({place},1)")
    return [
        nodes.shader("MixRGB", blend, *[nodes.shader("TexImage", one, image=image, label=label) for one in places])
        for image, label in ((light.sky_lit, "Lit by the Sky"), (light.sun_lit, "Lit by the Sun"))
    ]


def radiance(scene: Any, nodes: Nodes, light: Any, direction: Any) -> Any:
    """The colour that the object's spot sees in a direction of the world, edits included."""
    own = scene.soldnet
    turn = (0, 0, math.radians(own.lighting.yaw - 90))  # Blender centres a map on +X
    turned = nodes.add("ShaderNodeMapping", {0: direction, 2: turn}, label="Camera Heading").outputs[0]
    if light.standing.maps > 1:
        sky_lit, sun_lit = _baked_layers(scene, nodes, light, turned)
    else:
        sky_lit = _environment(nodes, light.sky_lit, turned, "Lit by the Sky")
        sun_lit = _environment(nodes, light.sun_lit, turned, "Lit by the Sun")
    sun_gain = controls.gain_node(scene, nodes, "sun")
    from_sky = nodes.vector("MULTIPLY", sky_lit, controls.gain_node(scene, nodes, "sky"), label="Sky's Share")
    total = nodes.vector("MULTIPLY_ADD", sun_lit, sun_gain, from_sky, label="Add the Sun's Share")
    if light.detail:
        detail = _environment(nodes, light.detail, turned, "Photo Detail")
        total = nodes.vector("MULTIPLY", total, detail, label="Show the Photo")
    if own.sun_disc:
        dimmed = nodes.vector(
            "MULTIPLY",
            sun_gain,
            controls.value_node(nodes, "Sun Visibility", sun.dimming(own)),
            label="Dim the Sun",
        )
        disc = _environment(nodes, own.sun_disc, turned, "Sun Disc")
        total = nodes.vector("MULTIPLY_ADD", disc, dimmed, total, label="Add the Sun")
    return nodes.to_working_space(total)
