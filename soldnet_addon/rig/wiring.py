"""Putting the composite's node group into the user's compositor, and taking it out again."""

import json
from typing import Any

from .. import compat
from ..scene import graph, ledger
from ..scene.state import ROLE

REPLACES = "In Place Of"  # the group's input that holds on to what the user's nodes were linked to
DEPTH = "Depth"
NODE_COUNT = "soldnet_nodes"  # on the group's node: how many nodes the tree had with it
BROKEN_LINKS = "soldnet_links"  # and the links that it broke, by name. Deleting the group takes its own links away
PICTURES = ("IMAGE", "MOVIECLIP")


def _group_nodes(scene: Any) -> list[Any]:
    nodes, group = getattr(getattr(scene, compat.COMPOSITOR_TREE), "nodes", ()), scene.soldnet.composite
    return [node for node in nodes if node.type == "GROUP" and group and node.node_tree == group]


def _orphans(scene: Any) -> list[Any]:
    """Our nodes whose group has been deleted."""
    nodes = getattr(getattr(scene, compat.COMPOSITOR_TREE), "nodes", ())
    return [node for node in nodes if NODE_COUNT in node and not node.node_tree]


def _is_shared(scene: Any, tree: Any) -> bool:
    return bool(tree.library) or any(compat.compositor_tree(other) == tree for other in graph.other_scenes(scene))


def is_inserted(scene: Any) -> bool:
    """Whether the group is there, with a render of this scene going into it."""
    feeding = [_upstream(node.inputs[1]) for node in _group_nodes(scene)]
    return any(node.type == "R_LAYERS" and node.scene in (scene, None) for nodes in feeding for node in nodes)


def _upstream(socket: Any, cut: Any = None) -> set[Any]:
    """The nodes that feed an input, leaving out what flows through the output `cut`."""
    found, waiting = set(), [socket]
    while waiting:
        for link in waiting.pop().links:
            if link.from_socket != cut and link.from_node not in found:
                found.add(link.from_node)
                waiting += link.from_node.inputs
    return found


def _laid_over_a_picture(node: Any, source: Any) -> Any:
    """The output that this node lays over a photo or footage, if that comes from `source`."""
    is_masked_mix = getattr(node, "blend_type", "") == "MIX" and node.inputs[0].is_linked
    colours = [socket for socket in node.inputs if socket.type == "RGBA" and socket.enabled]
    if not (node.type == "ALPHAOVER" or is_masked_mix) or len(colours) != 2:
        return None
    under, over = map(_upstream, colours)
    return colours[1].links[0].from_socket if source in over and any(one.type in PICTURES for one in under) else None


def _splice(result: Any, source: Any) -> tuple[Any, Any]:
    """The output that has the objects, and the one whose place the composite takes.

    A tree that lays the render over a picture has that step replaced. In any other, the composite comes as soon as
    the layers and passes have become one picture.
    """
    used = sorted(_upstream(result), key=lambda node: sum(len(_upstream(socket)) for socket in node.inputs))
    for node in used:
        if objects := _laid_over_a_picture(node, source):
            return objects, next(output for output in node.outputs if output.is_linked)
    outputs = (output for node in used for output in node.outputs if output.is_linked)
    narrowest = next(one for one in outputs if all(node.type != "R_LAYERS" for node in _upstream(result, one)))
    return narrowest, narrowest


def own_tree(scene: Any) -> None:
    """Give the scene a copy of a compositor that it shares."""
    tree = compat.compositor_tree(scene)
    if not (tree and _is_shared(scene, tree)):
        return
    copy = tree.copy()
    copy[ROLE] = "compositor"
    for node in [node for node in copy.nodes if node.type == "R_LAYERS" and node.scene]:
        if compat.compositor_tree(node.scene) == tree:
            node.scene = scene
    if ROLE in tree:
        ledger.replace_ours(scene, compat.COMPOSITOR_TREE, copy)
    else:
        ledger.change(scene, scene, {compat.COMPOSITOR_TREE: copy})


def _switch_on(scene: Any) -> bool:
    """The result is whether the scene now has nodes that the user had switched off."""
    tree = getattr(scene, compat.COMPOSITOR_TREE)
    was_off = not (compat.compositor_tree(scene) and scene.render.use_compositing)
    # The newest Blenders composite on the GPU by default, which a server has to emulate.
    ledger.change(scene, scene, {"render.use_compositing": True, "render.compositor_device": "CPU"})
    if was_off:
        ledger.change(scene, scene, {compat.COMPOSITOR_SWITCH[0]: compat.new_compositor(ROLE)})
    if not tree:  # Blender 4 begins a tree with a render of whichever scene is on screen
        for node in [node for node in compat.compositor_tree(scene).nodes if node.type == "R_LAYERS"]:
            node.scene = scene
    own_tree(scene)
    return was_off and tree == compat.compositor_tree(scene)


def insert(scene: Any, layer: Any) -> None:
    if is_inserted(scene):
        return
    remove(scene)
    is_dormant, layers = _switch_on(scene), scene.view_layers
    # On every layer, since one without the pass would draw the shadows a second time.
    passes = [("view_layers", ledger.item(layers, one), "cycles", "use_pass_shadow_catcher") for one in layers]
    ledger.change(scene, scene, dict.fromkeys(passes, True))
    tree, result = compat.start_compositor(scene)
    for node in tree.nodes:
        if node == result.node or (is_dormant and node.type == "OUTPUT_FILE"):
            path = compat.COMPOSITOR_TREE, "nodes", ledger.item(tree.nodes, node), "mute"
            ledger.change(scene, scene, {path: node != result.node})
    renders = [node for node in _upstream(result) if node.type == "R_LAYERS" and node.scene in (scene, None)]
    source = None if is_dormant else next((node for node in renders if node.layer == layer.name), None)
    if source:
        objects, replaced = _splice(result, source)
        takers = [link.to_socket for link in replaced.links]
    else:
        source = tree.nodes.new("CompositorNodeRLayers")
        source.scene, source.layer, source[ROLE] = scene, layer.name, "layers"
        source.location = result.node.location.x - 600, result.node.location.y + 420
        objects, replaced, takers = source.outputs[0], result.links[0].from_socket if result.links else None, [result]
    node = tree.nodes.new("CompositorNodeGroup")
    node.node_tree, node.width, node[NODE_COUNT] = scene.soldnet.composite, 200, len(tree.nodes)
    node.location = objects.node.location.x + 280, objects.node.location.y + 240
    node[BROKEN_LINKS] = json.dumps([(_address(replaced), _address(socket)) for socket in takers if replaced])
    for socket in takers:
        tree.links.new(node.outputs[0], socket)
    tree.links.new(objects, node.inputs[0])
    if caught := source.outputs.get("Shadow Catcher"):  # Cycles alone has it
        tree.links.new(caught, node.inputs[1])
    if replaced:
        tree.links.new(replaced, node.inputs[REPLACES])


def render_node(scene: Any) -> tuple[Any, Any]:
    """The group's node, and the Render Layers node that feeds it. Either may be None."""
    for node in _group_nodes(scene):
        return node, next((one for one in _upstream(node.inputs[1]) if one.type == "R_LAYERS"), None)
    return None, None


def feed_depth(scene: Any) -> None:
    """Give the group the distances that its haze needs."""
    node, source = render_node(scene)
    if not (source and scene.soldnet.lighting.ground.look) or node.inputs[DEPTH].is_linked:
        return
    layer = ledger.item(scene.view_layers, scene.view_layers[source.layer])
    ledger.change(scene, scene, {("view_layers", layer, "use_pass_z"): True})
    node.id_data.links.new(source.outputs[DEPTH], node.inputs[DEPTH])


def _address(socket: Any) -> str:
    return f"{socket.node.name}/{socket.identifier}"


def _links_around(node: Any) -> list[tuple[Any, Any]]:
    """The (output, input) pairs that join the user's nodes up without this one."""
    if not node.node_tree:
        nodes = node.id_data.nodes
        outputs = {_address(socket): socket for one in nodes for socket in one.outputs}
        inputs = {_address(socket): socket for one in nodes for socket in one.inputs}
        broken = json.loads(node.get(BROKEN_LINKS, "[]"))
        return [(outputs[start], inputs[end]) for start, end in broken if start in outputs and end in inputs]
    held, is_bypass = node.inputs.get(REPLACES), any(ROLE in one for one in _upstream(node.inputs[0]))
    links = held.links if held and (held.links or is_bypass) else node.inputs[0].links
    return [(link.from_socket, on.to_socket) for link in links for output in node.outputs[:2] for on in output.links]


def remove(scene: Any) -> None:
    """The user's nodes are joined up as they were."""
    if _group_nodes(scene) or _orphans(scene):
        own_tree(scene)
    for node in _group_nodes(scene) + _orphans(scene):
        tree = node.id_data
        for source, socket in _links_around(node):
            tree.links.new(source, socket)
        if len(tree.nodes) > node.get(NODE_COUNT, 3):  # the user has built on it, so it stays on
            ledger.forget(scene, compat.COMPOSITOR_SWITCH[0])
            tree.pop(ROLE, None)
        tree.nodes.remove(node)
    if (tree := getattr(scene, compat.COMPOSITOR_TREE)) and not _is_shared(scene, tree):
        for node in [node for node in tree.nodes if ROLE in node and not node.outputs[0].is_linked]:
            tree.nodes.remove(node)
