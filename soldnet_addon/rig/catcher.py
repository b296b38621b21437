"""The shadow catcher, which bounces what the photo's ground does, and the mask that lays the photo's shadows on it."""

import math
from typing import Any

from . import controls, masks, parts, sun
from .nodes import Nodes

REACH = 60  # its half width, in units of the ground picture's reach
# It lies this far under the ground, in the same units, and the mask as far over it: clear of a floor of the user's.
GAP = 2e-4
MAX_ALBEDO = 4  # above 1 where the photo's ground is sunlit and the lamp is dimmed for an object in shade


def bouncing(scene: Any, nodes: Nodes, radiance: Any, sunlit: Any, normal: Any = None) -> Any:
    """A level surface that looks as the photo shows it, under the estimated light."""
    own = scene.soldnet
    diffuse, direct = (
        controls.colour_node(nodes, f"{kind.title()} Light", (f"ground_{kind}{channel}" for channel in range(3)))
        for kind in ("diffuse", "direct")
    )
    unmasked = controls.value_node(nodes, "Fixed Visibility", "1 if fix_visibility else 0")
    dimming = controls.value_node(nodes, "Sun Visibility", sun.dimming(own))
    share = nodes.math("MULTIPLY", nodes.math("MAXIMUM", sunlit, unmasked), dimming)
    irradiance = nodes.vector("MULTIPLY_ADD", direct, share, diffuse, label="Light on the Ground")
    radiance, irradiance = map(nodes.to_working_space, (radiance, irradiance))
    albedo = nodes.vector("DIVIDE", nodes.vector("MULTIPLY", radiance, (math.pi,) * 3), irradiance, label="Albedo")
    inputs = {"Color": nodes.vector("MINIMUM", albedo, (MAX_ALBEDO,) * 3)} | ({"Normal": normal} if normal else {})
    return nodes.add("ShaderNodeBsdfDiffuse", inputs).outputs[0]


def finish(nodes: Nodes, surface: Any) -> None:
    nodes.add("ShaderNodeOutputMaterial", {0: surface}, target="CYCLES")
    # EEVEE has no shadow catchers, and would draw it over the photo.
    nodes.add("ShaderNodeOutputMaterial", {0: nodes.shader("BsdfTransparent")}, target="EEVEE")
    nodes.arrange()


def build(scene: Any) -> None:
    own = scene.soldnet
    if not (ground := own.lighting.ground):
        parts.discard(scene, own, "ground_mask")
        parts.discard(scene, own, "catcher")
        return
    height = own.catcher.location.z if own.catcher else ground.height  # the user may have just moved it
    plane = parts.thing(scene, own, "catcher", "Shadow Catcher", lambda name: parts.square(name, -GAP / REACH))
    plane.is_shadow_catcher, plane.display_type, plane.hide_select = True, "WIRE", True
    plane.location, plane.scale = (*ground.foot, height), (REACH * ground.reach,) * 3
    nodes = parts.material_nodes(plane)
    position = nodes.geometry("Position")
    radiance = masks.read_ground(own, nodes, position, own.ground_photo, "The Photo")
    finish(nodes, bouncing(scene, nodes, radiance, masks.ground_sunlight(own, nodes, position)))

    mask = parts.thing(scene, own, "ground_mask", "Real Shadows", lambda name: parts.square(name, GAP / REACH))
    mask.parent = own.catcher
    nodes = parts.material_nodes(mask)
    shaded = nodes.math("SUBTRACT", 1, masks.ground_sunlight(own, nodes, nodes.geometry("Position")))
    masks.finish(scene, mask, nodes, shaded, 0)
    mask.visible_glossy = mask.visible_transmission = False
