"""The world, which shows the first lit object's map."""

from typing import Any

import bpy

from .. import compat
from . import maps, parts
from .nodes import Nodes


def build(scene: Any) -> None:
    own = scene.soldnet
    world = parts.block(own, "world", lambda: bpy.data.worlds.new(parts.named("World")))
    nodes, several = Nodes(compat.shader_tree(world)), len(own.lights) > 1
    direction = nodes.add("ShaderNodeTexCoord", label="Direction").outputs["Generated"]
    radiance = maps.radiance(scene, nodes, own.lights[0], direction)
    background = nodes.shader("Background", radiance, label="Estimated Light")
    nodes.add("ShaderNodeOutputWorld", {0: background}, target="EEVEE" if several else "ALL", label="Output")
    if several:  # a world cannot be linked to objects, so in Cycles their domes take over from it
        seen = nodes.add("ShaderNodeLightPath", label="Camera Only", hide=True).outputs["Is Camera Ray"]
        backdrop = nodes.shader("Background", radiance, seen, label="Backdrop")
        nodes.add("ShaderNodeOutputWorld", {0: backdrop}, target="CYCLES", label="Output for Cycles")
    nodes.arrange()
    world.cycles.sampling_method = "NONE" if several else "MANUAL"
    world.cycles.sample_map_resolution = 1024 if own.sun_disc else 128  # the default costs seconds a render
    # EEVEE would otherwise turn the glow around the sun into a second sun.
    world.sun_threshold = 10 if own.sun_disc else 0
