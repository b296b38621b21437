"""Unseen surfaces that stop the sun alone, and the nodes that read the photo's ground."""

from typing import Any

from . import controls, sun
from .nodes import Nodes

MARGIN = 0.004  # radians beyond the sun's edge; a sun in the map is as wide as its pixels


def read_ground(own: Any, nodes: Nodes, position: Any, image: Any, label: str) -> Any:
    """The colour of a `GroundPicture` under a position."""
    offset = nodes.vector("MULTIPLY_ADD", position, (1, 1, 0), (*(-side for side in own.lighting.ground.foot), 0))
    span = nodes.math("MULTIPLY_ADD", nodes.vector("LENGTH", offset), 2, 2 * own.lighting.ground.reach)
    place = nodes.vector("ADD", nodes.vector("DIVIDE", offset, span), (0.5, 0.5, 0))
    return nodes.shader("TexImage", place, image=image, extension="EXTEND", label=label)


def ground_sunlight(own: Any, nodes: Nodes, position: Any) -> Any:
    return nodes.math("MINIMUM", read_ground(own, nodes, position, own.ground_sunlit, "Sun or Shade"), 1)


def heads_for_the_sun(scene: Any, nodes: Nodes) -> Any:
    """1 for a ray that does, and 0 for any other."""
    own = scene.soldnet
    towards = nodes.shader("CombineXYZ", label="Away from the Sun")
    for axis, socket in enumerate(towards.node.inputs):
        column: dict[str, Any] = {f"m{row}": (own.sun, f"matrix_world[2][{row}]") for row in range(3)}
        controls.drive(socket, "default_value", f"-m{axis}/sqrt(m0*m0+m1*m1+m2*m2)", **column)
    margin = 5 * MARGIN if sun.is_in_map(own) else MARGIN
    edge = controls.value_node(nodes, "The Sun's Edge", f"cos(size/2+{margin})", size=(own.sun.data, "angle"))
    return nodes.math("GREATER_THAN", nodes.vector("DOT_PRODUCT", nodes.geometry("Incoming"), towards), edge)


def finish(scene: Any, thing: Any, nodes: Nodes, blocked: Any, in_eevee: Any) -> None:
    """Make a surface that stops these shares of the sun, and passes all other light."""
    is_sun = heads_for_the_sun(scene, nodes)
    active = controls.value_node(nodes, "Unless Fixed", "0 if fix_visibility else 1")
    clear = nodes.shader("BsdfTransparent")
    for target, share in (("CYCLES", nodes.math("MULTIPLY", blocked, is_sun)), ("EEVEE", in_eevee)):
        surface = nodes.shader("MixShader", nodes.math("MULTIPLY", share, active), clear)
        nodes.add("ShaderNodeOutputMaterial", {0: surface}, target=target)
    nodes.arrange()
    # As a catcher it is part of the photo, so the shadow pass leaves its shade out.
    thing.is_shadow_catcher, thing.hide_select, thing.display_type = True, True, "WIRE"
    thing.visible_camera = thing.visible_diffuse = thing.visible_volume_scatter = False
    thing.hide_probe_sphere = thing.hide_probe_volume = thing.hide_probe_plane = True
