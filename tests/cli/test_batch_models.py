"""A batch takes a model as it renders: its colours, its size, its files, and whether it can be seen at all."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from soldnet.model_core import SoldNetError

bpy = pytest.importorskip("bpy")
from soldnet.cli.batch.model import assembly, files, materials, opening, visibility  # noqa: E402
from soldnet.cli.rendering import render_to  # noqa: E402
from soldnet.soldnet_addon import api  # noqa: E402

EXPORTERS = {
    ".ply": lambda path: bpy.ops.wm.ply_export(filepath=path),
    ".obj": lambda path: bpy.ops.wm.obj_export(filepath=path, export_colors=True),
    ".fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    ".glb": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_vertex_color="ACTIVE"),
    ".gltf": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE"),
    ".blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path),
}


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with api.enabled():
        yield


def cube(size=1, at=(0, 0, 0), material=None, **settings):
    bpy.ops.mesh.primitive_cube_add(size=size, location=at)
    thing = bpy.context.object
    if material:
        thing.data.materials.append(material)
    for name, value in settings.items():
        setattr(thing, name, value)
    return thing


def surface(material):
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def clear():
    surface(material := materials.plain((1, 1, 1, 1))).inputs["Alpha"].default_value = 0
    return material


def textured(rgba, socket="Base Color"):
    Image.new("RGBA", (2, 2), rgba).save("skin 1.png")
    tree = (material := materials.plain((0.8, 0.8, 0.8, 1))).node_tree
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(Path("skin 1.png").resolve()))
    tree.links.new(node.outputs[socket == "Alpha"], surface(material).inputs[socket])
    return material


def in_collection(thing):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Parts"))
    thing.users_collection[0].objects.unlink(thing)
    collection.objects.link(thing)
    return collection


def saved(suffix=".blend", stem="model"):
    EXPORTERS[suffix](str(path := Path(f"{stem}{suffix}").resolve()))
    return path


def stood(path=None, name="", height=None):
    """The model, checked as it stands 4 m before a level camera."""
    opening.open_model(path or saved())
    scene = bpy.context.scene
    model = assembly.assemble(scene, name, height)
    bpy.ops.object.camera_add(location=(0, -4, 1.6), rotation=(np.pi / 2, 0, 0))
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = bpy.context.object, 48, 32
    scene.camera.data.lens = 20
    visibility.require_seen(scene, scene.camera, model, Path("outline.exr"))
    return model


def shown():
    """The (n, 3) colours of the stood model's pixels, under a white sky."""
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("White")
    scene.world.color, scene.view_settings.view_transform = (1, 1, 1), "Standard"
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    render_to(Path("shown.png"))
    pixels = np.array(Image.open("shown.png"), float)
    return pixels[pixels[..., 3] == 255][:, :3]


@pytest.mark.parametrize("has_material", [False, True])
@pytest.mark.parametrize("suffix", [".ply", ".obj", ".fbx", ".glb"])
def test_vertex_colours_show(suffix, has_material):
    mesh = cube(material=has_material and materials.plain((1, 1, 1, 1))).data
    mesh.color_attributes.active_color = colours = mesh.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    colours.data.foreach_set("color", (0.6, 0.05, 0.05, 1) * 8)
    mesh.color_attributes.render_color_index = 0
    stood(saved(suffix))
    assert shown().mean(0) == pytest.approx((204, 85, 85), abs=8)  # with 4% of gloss


def test_only_what_renders_counts_for_size_and_footing():
    body, far = cube(2, (10, 20, 31), hide_viewport=True), (0, 0, -50)
    cube(at=far, hide_render=True, parent=body)
    cube(at=far, visible_camera=False)
    cube(at=far, is_shadow_catcher=True)
    cube(at=far, material=clear())
    cube(at=far, scale=(0, 0, 0))
    in_collection(cube(at=far)).hide_render = True
    excluded = in_collection(cube(at=far))
    bpy.context.view_layer.layer_collection.children[excluded.name].exclude = True
    body.modifiers.new("Viewport", "ARRAY").show_render = False
    body.data.vertices.add(1)
    body.data.vertices[-1].co = far
    bpy.ops.curve.primitive_bezier_circle_add(radius=40)
    bpy.ops.object.camera_add(location=far)
    model = stood(height=1)
    assert model.size == pytest.approx((1, 1, 1))
    assert bpy.data.collections["Model"].instance_offset[:] == pytest.approx((10, 20, 30))
    assert 40 < len(shown()) < 80


def test_instances_text_and_the_scenes_units_are_kept():
    source = in_collection(cube(100, (0, 0, 50)))
    bpy.ops.object.collection_instance_add(collection=source.name, location=(0, 0, 100))
    name, bpy.context.scene.unit_settings.scale_length = bpy.context.object.name, 0.01
    bpy.ops.object.text_add(location=(100, 0, 0))
    path = saved()
    assert stood(path).size == pytest.approx((1.52, 1, 2), abs=0.01)
    both = len(shown())
    assert stood(path, name).size == pytest.approx((1, 1, 1)) and 0.4 * both < len(shown()) < 0.7 * both


def test_a_models_own_lamp_is_scaled_with_it_and_the_studios_is_left_out():
    body = cube(10, (5, 0, 5))
    for parent in (body, None):
        bpy.ops.object.light_add(type="POINT", location=(0, -6, 0))
        bpy.context.object.parent, bpy.context.object.data.energy = parent, 1000
    stood(height=1)
    (lamp,) = (thing for thing in bpy.context.scene.objects if thing.type == "LIGHT")
    assert (*lamp.matrix_world.translation, lamp.data.energy) == pytest.approx((0, -0.6, 0.5, 10), abs=1e-4)


def test_metaballs_merge_and_show():
    for x in (20, 21):
        bpy.ops.object.metaball_add(location=(x, 0, 7))
    width, depth, height = stood(height=1).size
    assert width > 1.1 * depth and height == pytest.approx(1) and 18 < len(shown()) < 35


def test_a_damaged_model_is_named():
    Path("cut.glb").write_text("glTF..")
    with pytest.raises(SoldNetError, match=r"^The model 'cut\.glb' cannot be read: .*$"):
        opening.open_model(Path("cut.glb"))


def points():
    cube().data.clear_geometry()
    bpy.context.object.data.from_pydata(np.eye(3).tolist(), [], [])


@pytest.mark.parametrize(
    ("build", "height", "cause"),
    [
        (lambda: bpy.ops.object.camera_add(), None, "nothing to render"),
        (points, 1, "no faces"),
        (lambda: cube(hide_render=True), None, "hidden in renders"),
        (lambda: cube(scale=(0, 0, 0)), 1, "no size"),
        (lambda: cube(material=clear()), 1, "transparent"),
        (lambda: cube(material=textured((255, 255, 255, 0), "Alpha")), 1, "transparent"),
        (lambda: cube(0.001), None, "smaller than a pixel"),
        (lambda: cube(scale=(1, 1, 0)), 1, "flat"),
        (lambda: cube(10), None, "swallows the camera"),
        (lambda: cube(1e5), None, "swallows the camera"),
        (lambda: cube(scale=(900, 900, 1)), None, "swallows the camera"),
    ],
)
def test_a_model_that_cannot_be_shown_fails_with_its_cause(build, height, cause):
    build()
    with pytest.raises(SoldNetError, match=cause):
        stood(height=height)


def test_glass_a_roof_over_the_camera_and_a_model_in_millimetres_with_a_height_pass():
    surface(glass := materials.plain((1, 1, 1, 1))).inputs["Transmission Weight"].default_value = 1
    cube(1000, material=glass)
    assert stood(height=1).size == pytest.approx((1, 1, 1))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    cube(at=(0, 0, 2), scale=(0.3, 0.3, 4)), cube(at=(0, 0, 4), scale=(10, 10, 0.2))
    assert stood().size == pytest.approx((10, 10, 4.1))


@pytest.mark.parametrize(
    ("suffix", "others"), [(".obj", ["model.mtl"]), (".gltf", ["model.bin"]), (".fbx", []), (".blend", [])]
)
def test_all_that_a_model_loads_is_known_and_a_missing_texture_is_not_magenta(suffix, others):
    cube(material=textured((0, 200, 0, 255)))
    opening.open_model(path := saved(suffix))
    loaded = files.loaded_by(path)
    assert loaded == [Path(name).resolve() for name in (path, *others, "skin 1.png")]
    Path("skin 1.png").unlink()
    stood(path)
    assert np.ptp(shown().mean(0)) < 10 and "skin 1.png" in [one.name for one in files.loaded_by(path)]


def test_linked_libraries_and_their_textures_are_known():
    name = cube(material=textured((0, 200, 0, 255))).name
    library = saved(stem="library")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = [name]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    opening.open_model(path := saved())
    assert files.loaded_by(path) == [path, library, Path("skin 1.png").resolve()]
    assert stood(path, height=2).size == pytest.approx((2, 2, 2)) and shown().mean(0).argmax() == 1
