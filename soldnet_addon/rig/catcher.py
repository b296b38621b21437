"""The shadow catcher, which bounces what the photo's ground does, and the mask that lays the photo's shadows on it."""

import math
from typing import Any

from . import controls, masks, parts, sun

REACH = 60  # its half width, in units of the ground picture's reach
# It lies this far under the ground, in the same units, and the mask as far over it: clear of a floor of the user's.
GAP = 2e-4
MAX_ALBEDO = 4  # above 1 where the photo's ground is sunlit and the lamp is dimmed for an object in shade


def add(scene: Any) -> None:
    own = scene.soldnet
    if not own.catcher:
        ground = parts.thing(scene, own, "catcher", "Shadow Catcher", lambda name: parts.square(name, -GAP / REACH))
        ground.is_shadow_catcher, ground.display_type, ground.hide_select = True, "WIRE", True
        ground.location = *own.known["foot"], own.known["ground_height"]
        ground.scale = (REACH * own.known["reach"],) * 3


def build(scene: Any) -> None:
    own = scene.soldnet
    bounce, nodes = own.known["bounce"], parts.material_nodes(own.catcher)
    position = nodes.geometry("Position")
    sunlit = masks.ground_sunlight(own, nodes, position)
    radiance = masks.read_ground(own, nodes, position, own.ground_photo, "The Photo")
    unmasked = controls.value_node(scene, nodes, "Fixed Visibility", "1 if fix_visibility else 0")
    share = nodes.math(
        "MULTIPLY",
        nodes.math("MAXIMUM", sunlit, unmasked),
        controls.value_node(scene, nodes, "Sun Visibility", sun.dimming(own)),
    )
    irradiance = nodes.vector("MULTIPLY_ADD", bounce["direct"], share, bounce["diffuse"], label="Light on the Ground")
    albedo = nodes.vector("DIVIDE", nodes.vector("MULTIPLY", radiance, (math.pi,) * 3), irradiance, label="Albedo")
    surface = nodes.shader("BsdfDiffuse", nodes.vector("MINIMUM", albedo, (MAX_ALBEDO,) * 3))
    nodes.add("ShaderNodeOutputMaterial", {0: surface}, target="CYCLES")
    # EEVEE has no shadow catchers, and would draw it over the photo.
    nodes.add("ShaderNodeOutputMaterial", {0: nodes.shader("BsdfTransparent")}, target="EEVEE")
    nodes.arrange()

    mask = parts.thing(scene, own, "ground_mask", "Real Shadows", lambda name: parts.square(name, GAP / REACH))
    mask.parent = own.catcher
    nodes = parts.material_nodes(mask)
    shaded = nodes.math("SUBTRACT", 1, masks.ground_sunlight(own, nodes, nodes.geometry("Position")))
    masks.finish(scene, mask, nodes, shaded, 0)
    mask.visible_glossy = mask.visible_transmission = False
