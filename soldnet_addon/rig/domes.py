"""A map for each of several objects: two textured Sun lamps, each half the sphere wide, linked to it alone."""

import math
from typing import Any

import bpy

from .. import compat
from ..scene import placement
from . import controls, maps, parts, sun
from .nodes import Nodes

FIELDS = ("upper_dome", "lower_dome", "linked_sun", "receivers")
TOKEN_STRENGTH = 1e-5  # all that EEVEE sees of these lamps: it ignores their nodes, and uses the world


def _link(light: Any, lights: Any) -> Any:
    """The first object's domes light all that the others' do not, such as the ground."""
    receivers = parts.block(
        light, "receivers", lambda: bpy.data.collections.new(parts.named(f"Lit: {light.object.name}"))
    )
    is_first = light == lights[0]
    things = [one.object for one in lights[1:]] if is_first else [light.object]
    wanted = {part for thing in things if thing for part in placement.family(thing)}
    for part in wanted.symmetric_difference(receivers.objects):
        (receivers.objects.link if part in wanted else receivers.objects.unlink)(part)
    for member in receivers.collection_objects:
        member.light_linking.link_state = "EXCLUDE" if is_first else "INCLUDE"
    return receivers


def _emit(data: Any, nodes: Nodes, colour: Any, strength: float) -> None:
    data.energy = TOKEN_STRENGTH
    emission = nodes.shader("Emission", colour, strength / TOKEN_STRENGTH)
    nodes.add("ShaderNodeOutputLight", {0: emission}, target="CYCLES")
    nodes.arrange()


def _domes(scene: Any, light: Any) -> list[Any]:
    name = light.object.name
    above = parts.thing(scene, light, "upper_dome", f"Sky: {name}", parts.sun_lamp)
    below = parts.thing(scene, light, "lower_dome", f"Ground: {name}", lambda _: above.data)
    above.data.angle = below.rotation_euler.x = math.pi
    nodes = Nodes(compat.shader_tree(above.data))
    direction = nodes.vector("MULTIPLY", nodes.geometry("Incoming"), (-1, -1, -1), label="Direction")
    _emit(above.data, nodes, maps.radiance(scene, nodes, light, direction), math.pi)
    return [above, below]


def _linked_sun(scene: Any, light: Any) -> Any:
    """A copy of the Sun lamp. Cycles fails to sample a sun that is linked otherwise than the domes beside it."""
    own = scene.soldnet
    copy = parts.thing(scene, light, "linked_sun", f"Sun: {light.object.name}", parts.sun_lamp)
    copy.parent, nodes = own.sun, Nodes(compat.shader_tree(copy.data))
    controls.drive(copy.data, "angle", "size", size=(own.sun.data, "angle"))
    share = controls.value_node(nodes, "Sun Visibility", sun.dimming(own))
    irradiance = nodes.vector("MULTIPLY", own.lighting.estimate.sun.irradiance, share, label="Irradiance")
    edited = nodes.vector("MULTIPLY", irradiance, controls.gain_node(scene, nodes, "sun"))
    _emit(copy.data, nodes, nodes.to_working_space(edited), 1)
    return copy


def build(scene: Any) -> None:
    own = scene.soldnet
    several = len(own.lights) > 1
    for light in own.lights:
        if not (several and light.object):
            for field in FIELDS:
                parts.discard(scene, light, field)
            continue
        receivers = _link(light, own.lights)
        for lamp in (*_domes(scene, light), _linked_sun(scene, light)):
            lamp.light_linking.receiver_collection = receivers
            lamp.visible_camera, lamp.hide_select = False, True
    if several or own.sun.data.node_tree:  # beside its copies, the Sun lamp itself shines in EEVEE alone
        nodes = Nodes(compat.shader_tree(own.sun.data))
        emission = nodes.shader("Emission", (1, 1, 1, 1), float(not several))
        nodes.add("ShaderNodeOutputLight", {0: emission}, target="CYCLES")
        nodes.arrange()
