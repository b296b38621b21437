"""The stand-ins as the rig draws them: one shadow catcher that wears the photo, and a mask for their real shadows.

Geometry Nodes gather the user's objects, so it follows them as they move, and they keep their materials.
"""

from collections.abc import Sequence
from typing import Any

import bpy
from mathutils import Matrix

from ..scene import stand_ins
from ..scene.state import ROLE
from . import catcher, controls, masks, parts, shape
from .nodes import Nodes

GAP = 2e-3  # the mask is the surface, moved this share of the way towards the camera
GRAZING = 25  # a ray from the surface crosses the mask within this many gaps
LEVEL = 0.8  # the upward part of the normal of a surface that things can stand on


def is_drawn(scene: Any, thing: Any) -> bool:
    return not stand_ins.is_the_ground(scene, thing, scene.soldnet.lighting.ground.height)


def _gathering(scene: Any, field: str, name: str, things: Sequence[Any], space: str) -> Any:
    """An object of the rig whose geometry is that of these, in its own material."""
    thing = parts.thing(scene, scene.soldnet, field, name, lambda name: parts.mesh(name, [], []))
    modifier = thing.modifiers[0] if thing.modifiers else thing.modifiers.new(name, "NODES")
    if not modifier.node_group or modifier.node_group.users > 1:
        group = bpy.data.node_groups.new(parts.named(name), "GeometryNodeTree")
        group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        group[ROLE], modifier.node_group = field, group
    nodes = Nodes(modifier.node_group)
    found = [nodes.add("GeometryNodeObjectInfo", {0: one}, transform_space=space) for one in things]
    joined = nodes.add("GeometryNodeJoinGeometry")
    for node in found:
        nodes.tree.links.new(node.outputs["Geometry"], joined.inputs[0])
    real = nodes.add("GeometryNodeRealizeInstances", {0: joined.outputs[0]}).outputs[0]
    dressed = nodes.add("GeometryNodeSetMaterial", {0: real, "Material": parts.material(thing)}).outputs[0]
    nodes.add("NodeGroupOutput", {0: dressed})
    nodes.arrange()
    return thing


def _as_seen(own: Any, nodes: Nodes, image: Any, label: str) -> Any:
    """The colour of a picture where the camera sees the shaded point."""
    view = own.lighting.ground.view
    offset = nodes.vector("SUBTRACT", nodes.geometry("Position"), view.position)
    right, up, ahead = (nodes.vector("DOT_PRODUCT", offset, axis) for axis in view.camera.axes(view.yaw))
    ahead = nodes.math("MAXIMUM", ahead, 1e-6)
    place = [
        nodes.math("MULTIPLY_ADD", nodes.math("DIVIDE", along, ahead), 1 / side, 0.5 - shift / side)
        for along, side, shift in zip((right, up), view.camera.frame, view.camera.shift, strict=True)
    ]
    return nodes.shader("TexImage", nodes.shader("CombineXYZ", *place), image=image, extension="EXTEND", label=label)


def _wear_photo(scene: Any, thing: Any) -> None:
    """Walls give off what the photo shows. Level surfaces bounce it, so that what stands on them darkens them."""
    own, nodes = scene.soldnet, parts.material_nodes(thing)
    photo = _as_seen(own, nodes, own.seen_photo, "The Photo")
    sunlit = nodes.math("MINIMUM", _as_seen(own, nodes, own.seen_sunlit, "Sun or Shade"), 1)
    path = nodes.add("ShaderNodeLightPath", hide=True).outputs
    # The user's objects lack the attribute, which leaves them their own normals.
    estimated = nodes.add("ShaderNodeAttribute", attribute_name=shape.NORMALS).outputs["Vector"]
    normal = nodes.vector("NORMALIZE", nodes.vector("MULTIPLY_ADD", nodes.geometry("Normal"), (0.01,) * 3, estimated))
    is_level = nodes.math("GREATER_THAN", nodes.split(normal)[2], LEVEL)
    exposure = controls.value_node(nodes, "Exposure", controls.EXPOSURE)
    surface = nodes.shader(
        "MixShader",
        nodes.math("MAXIMUM", is_level, path["Is Camera Ray"]),
        nodes.shader("Emission", nodes.to_working_space(photo), exposure),
        catcher.bouncing(scene, nodes, photo, sunlit, normal),
    )
    # The estimate already has their shadows, so the sun goes through them.
    is_sunlight = nodes.math("MULTIPLY", path["Is Shadow Ray"], masks.heads_for_the_sun(scene, nodes))
    catcher.finish(nodes, nodes.shader("MixShader", is_sunlight, surface, nodes.shader("BsdfTransparent")))
    parts.material(thing).cycles.emission_sampling = "NONE"
    thing.is_shadow_catcher, thing.hide_select, thing.display_type = True, True, "BOUNDS"


def _mask_real_shadows(scene: Any, mask: Any) -> None:
    own, nodes = scene.soldnet, parts.material_nodes(mask)
    eye = own.lighting.ground.view.position
    mask.matrix_world = Matrix.Translation(eye) @ Matrix.Scale(1 - GAP, 4) @ Matrix.Translation(eye).inverted()
    away = nodes.vector("LENGTH", nodes.vector("SUBTRACT", nodes.geometry("Position"), eye))
    travelled = nodes.add("ShaderNodeLightPath", hide=True).outputs["Ray Length"]
    began_under_it = nodes.math("LESS_THAN", travelled, nodes.math("MULTIPLY", away, GAP * GRAZING))
    shaded = nodes.math("SUBTRACT", 1, _as_seen(own, nodes, own.seen_sunlit, "Sun or Shade"), use_clamp=True)
    masks.finish(scene, mask, nodes, nodes.math("MULTIPLY", shaded, began_under_it), 0)
    mask.visible_glossy = mask.visible_transmission = False
    mask.display_type = "BOUNDS"


def build(scene: Any) -> None:
    own = scene.soldnet
    can_wear = own.lighting.ground and own.lighting.ground.view and own.seen_photo
    things = stand_ins.replace(scene, stand_ins.find(scene) if can_wear else [])
    drawn = [thing for thing in things if is_drawn(scene, thing)] + [own.shape] * bool(own.shape and can_wear)
    if not drawn:
        parts.discard(scene, own, "stand_in_mask")
        parts.discard(scene, own, "stand_ins")
        return
    _wear_photo(scene, _gathering(scene, "stand_ins", "Stand-Ins", drawn, "RELATIVE"))
    _mask_real_shadows(scene, _gathering(scene, "stand_in_mask", "Real Shadows on Them", [own.stand_ins], "ORIGINAL"))
