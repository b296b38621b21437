"""What users have in their scenes before they meet the add-on. Each function adds one thing to a `Studio`."""

import bpy
from soldnet.soldnet_addon import compat

# Before Blender 5 a scene cannot lose its compositor's tree once it has had one.
KEPT = ("Scene.soldnet", "Scene.node_tree") if not compat.FIVE else ("Scene.soldnet",)


def shining(scene):
    """The lamps, other than the rig's, that a render of the scene would have."""
    layer = scene.view_layers[0]
    with bpy.context.temp_override(scene=scene, view_layer=layer):
        scene.frame_set(scene.frame_current)
        lamps = [one.object.original for one in bpy.context.evaluated_depsgraph_get().object_instances]
    return [one for one in lamps if one.type == "LIGHT" and "soldnet" not in one and one.data.energy]


def _linked_rig(studio):
    collection = bpy.data.collections.new("Rig")
    lamp = studio.lamp(collection)
    bpy.data.libraries.write(path := str(studio.folder / "library.blend"), {collection}, fake_user=True)
    bpy.data.batch_remove([collection, lamp, lamp.data])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.collections = ["Rig"]
    return wanted.collections[0]


def instance(studio, collection):
    empty = bpy.data.objects.new("Instance", None)
    empty.instance_type, empty.instance_collection = "COLLECTION", collection
    studio.scene.collection.objects.link(empty)
    return empty


def instanced_library(studio):
    instance(studio, _linked_rig(studio))


def linked_collection(studio):
    studio.scene.collection.children.link(_linked_rig(studio))


def keyed_visibility(studio):
    lamp = studio.lamp()
    for name in ("hide_render", "hide_viewport"):
        lamp.keyframe_insert(name, frame=1)


def background_scene(studio):
    studio.scene.background_set = bpy.data.scenes.new("Set")
    studio.lamp(studio.scene.background_set.collection)


def shared_collection(studio):
    bpy.data.scenes.new("Other").collection.children.link(bpy.data.collections["Collection"])


def instanced_by_nodes(studio):
    lamp, holder = studio.lamp(), bpy.data.objects.new("Nodes", bpy.data.meshes.new("Nodes"))
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    source = tree.nodes.new("GeometryNodeObjectInfo")
    source.inputs[0].default_value, source.inputs[1].default_value = lamp, True
    tree.links.new(source.outputs["Geometry"], tree.nodes.new("NodeGroupOutput").inputs[0])
    holder.modifiers.new("Nodes", "NODES").node_group = tree
    studio.scene.collection.objects.link(holder)


LAMPS = [
    instanced_library,
    linked_collection,
    keyed_visibility,
    background_scene,
    shared_collection,
    instanced_by_nodes,
]


def _tree(studio):
    tree, result = compat.start_compositor(studio.scene)
    layers = next((node for node in tree.nodes if node.type == "R_LAYERS"), None)
    return tree, layers or tree.nodes.new("CompositorNodeRLayers"), result


def switched_off_tree(studio):
    tree, layers, result = _tree(studio)
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(layers.outputs[0], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], result)
    setattr(*((studio.scene.render, "use_compositing") if compat.FIVE else (studio.scene, "use_nodes")), False)


def tree_that_sets_alpha(studio):
    tree, layers, result = _tree(studio)
    node = tree.nodes.new("CompositorNodeSetAlpha")
    for source, target in ((layers.outputs[0], node.inputs[0]), (layers.outputs["Alpha"], node.inputs[1])):
        tree.links.new(source, target)
    tree.links.new(node.outputs[0], result)


def tree_with_its_own_backplate(studio):
    tree, layers, result = _tree(studio)
    picture, invert, over = (tree.nodes.new(f"CompositorNode{kind}") for kind in ("Image", "Invert", "AlphaOver"))
    picture.image = bpy.data.images.new("Backplate", 120, 80)
    tree.links.new(picture.outputs[0], invert.inputs["Color"])
    for index, source in compat.alpha_over_inputs(invert.outputs[0], layers.outputs[0]).items():
        tree.links.new(source, over.inputs[index])
    tree.links.new(over.outputs[0], result)


def first_layer_unused(studio):
    tree, layers, result = _tree(studio)
    tree.links.new(layers.outputs[0], result)
    studio.scene.view_layers.new("Second").material_override = bpy.data.materials.new("Clay")
    studio.scene.view_layers[0].use = False


def graded_view(studio):
    scene = studio.scene
    scene.display_settings.display_device = "Display P3"
    scene.view_settings.look, scene.view_settings.exposure, scene.cycles.film_exposure = "AgX - Punchy", 1, 3
    scene.render.image_settings.color_management = "OVERRIDE"
    if bpy.app.version >= (4, 3):
        scene.view_settings.use_white_balance, scene.view_settings.white_balance_temperature = True, 4000


def bound_marker(studio):
    studio.scene.timeline_markers.new("Shot", frame=1).camera = studio.scene.camera


def own_floor(studio):
    bpy.ops.mesh.primitive_plane_add(size=200)


def own_catcher(studio):
    own_floor(studio)
    bpy.context.object.is_shadow_catcher = True


SETUPS = [switched_off_tree, tree_that_sets_alpha, tree_with_its_own_backplate, first_layer_unused]
SETUPS += [graded_view, bound_marker, own_floor, own_catcher]
