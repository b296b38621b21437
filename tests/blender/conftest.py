"""These tests need no torch: the worker may be another Python, named by SOLDNET_PYTHON."""

import atexit
import os
import sys
from pathlib import Path

import numpy as np
import pytest

bpy = pytest.importorskip("bpy")
import soldnet  # noqa: E402
from mathutils import Matrix, Vector  # noqa: E402
from PIL import Image  # noqa: E402
from soldnet.soldnet_addon import api  # noqa: E402

PHOTO = Path(__file__).parents[1] / "data" / "street.jpg"  # rendered by `soldnet demo`


def pytest_sessionfinish(exitstatus):
    """The bpy 4.2 module crashes as Python ends, once any property has had an `update` callback."""
    if bpy.app.version < (4, 3):
        atexit.register(os._exit, exitstatus)
        atexit.register(sys.stdout.flush)


@pytest.fixture(scope="module")
def addon():
    soldnet.register()
    yield
    soldnet.unregister()


class Studio:
    """Blender's startup scene without its cube, and ways to fill and measure it."""

    photo, sun, shade = PHOTO, (0.66, 0.8), (0.2, 0.8)

    def __init__(self, folder):
        self.folder = folder
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        bpy.data.objects.remove(bpy.data.objects["Cube"])
        bpy.data.orphans_purge(do_recursive=True)

    @property
    def scene(self):
        return bpy.context.scene

    @property
    def state(self):
        return self.scene.soldnet

    def load(self, path=PHOTO):
        bpy.ops.soldnet.load_photo(filepath=str(path))

    def load_small(self, name="small.png", change=lambda picture: picture):
        """The photo at 120x80, which renders quickly."""
        picture = change(Image.open(PHOTO).resize((120, 80), Image.LANCZOS))
        picture.save(path := self.folder / name, exif=Image.open(PHOTO).getexif())
        self.photo = path
        return api.load_photo(self.scene, path)

    def composite(self, *spots, radius=0.3):
        """Balls on the small photo, with the composite."""
        camera = self.load_small()
        balls = [self.ball(spot, radius, albedo=0.4) for spot in spots or [self.sun]]
        api.setup_composite(self.scene, camera, balls)
        return balls

    def picture(self, scene=None, samples=4):
        """F12 as sRGB levels, with every setting put back."""
        scene = scene or self.scene
        settings = [(scene.cycles, "samples", samples), (scene.cycles, "use_denoising", False)]
        settings += [(scene.render, "filepath", str(self.folder / "picture.png"))]
        kept = [(owner, name, getattr(owner, name)) for owner, name, _ in settings]
        for setting in settings:
            setattr(*setting)
        bpy.ops.render.render(write_still=True, scene=scene.name)
        for setting in kept:
            setattr(*setting)
        return np.array(Image.open(self.folder / "picture.png").convert("RGB"), int)

    def photo_error(self, picture):
        """The largest difference from the photo, over the part above the objects."""
        return np.abs(picture - np.array(Image.open(self.photo).convert("RGB")))[:30].max()

    def lamp(self, collection=None, kind="SUN"):
        lamp = bpy.data.objects.new("Key", bpy.data.lights.new("Key", kind))
        lamp.data.energy, lamp.rotation_euler.x = 10, 1
        (collection or self.scene.collection).objects.link(lamp)
        return lamp

    def copy_scene(self, kind):
        """The copy. The original stays on screen."""
        original, before = self.scene, set(bpy.data.scenes)
        bpy.ops.scene.new(type=kind)
        bpy.context.window_manager.windows[0].scene = original
        return (set(bpy.data.scenes) - before).pop()

    def ball(self, spot=None, radius=0.2, albedo=1.0, chrome=False):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=radius)
        bpy.ops.object.shade_smooth()
        ball, material = bpy.context.object, bpy.data.materials.new("Ball")
        material.use_nodes = True
        tree = material.node_tree
        surface = tree.nodes.new("ShaderNodeBsdfAnisotropic" if chrome else "ShaderNodeBsdfDiffuse")
        surface.inputs["Color"].default_value = (albedo, albedo, albedo, 1)
        surface.inputs["Roughness"].default_value = 0
        tree.links.new(surface.outputs[0], tree.get_output_node("ALL").inputs[0])
        ball.data.materials.append(material)
        if spot:
            self.stand(ball, spot)
        return ball

    def stand(self, thing, spot):
        api.stand_at(self.scene, self.scene.camera, thing, *spot)

    def light(self, *things):
        api.estimate_lighting(self.scene, self.scene.camera, things)

    def lit_ball(self, spot=None, **options):
        self.load()
        ball = self.ball(spot or self.sun, **options)
        self.light(ball)
        return ball

    def render(self, samples=16, suffix="exr"):
        """(rows, columns, 4), row 0 on top: linear, or for a PNG as stored."""
        render, cycles = self.scene.render, self.scene.cycles
        render.engine, cycles.samples, cycles.use_denoising = "CYCLES", samples, False
        render.image_settings.file_format = {"exr": "OPEN_EXR", "png": "PNG"}[suffix]
        render.filepath = str(self.folder / f"render.{suffix}")
        bpy.ops.render.render(write_still=True)
        image = bpy.data.images.load(render.filepath)
        pixels = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)[::-1]
        bpy.data.images.remove(image)
        return pixels

    def shading(self, ball, towards=(0, -1, 0.3), size=16, samples=48):
        """A ball's normals and radiance, seen from a direction through a camera of our own."""
        scene, render = self.scene, self.scene.render
        kept = scene.camera, render.resolution_x, render.resolution_y, render.use_compositing
        camera = bpy.data.objects.new("Meter", bpy.data.cameras.new("Meter"))
        scene.collection.objects.link(camera)
        bpy.context.view_layer.update()
        width, turn = max(ball.dimensions), Vector(towards).to_track_quat("Z", "Y")
        camera.data.type, camera.data.ortho_scale, camera.data.clip_start = "ORTHO", width, width / 100
        camera.matrix_world = Matrix.LocRotScale(
            ball.matrix_world.translation + Vector(towards).normalized() * width * 0.6, turn, None
        )
        scene.camera, render.resolution_x, render.resolution_y, render.use_compositing = (camera, size, size, False)
        pixels = self.render(samples)
        scene.camera, render.resolution_x, render.resolution_y, render.use_compositing = kept
        bpy.data.objects.remove(camera)
        x, y = np.meshgrid(steps := (np.arange(size) + 0.5) / size * 2 - 1, -steps)
        inside = x * x + y * y < 0.7
        normals = np.column_stack([x[inside], y[inside], np.sqrt(1 - (x * x + y * y)[inside])])
        return (normals @ np.array(turn.to_matrix()).T).astype(np.float32), pixels[inside][:, :3]

    def error(self, ball, light, yaw=0, **options):
        """The light error of a white ball's render, against a light whose heading is `yaw`."""
        normals, radiance = self.shading(ball, **options)
        expected = light.irradiance(normals @ np.array(Matrix.Rotation(np.radians(-yaw), 3, "Z"), np.float32)) / np.pi
        return np.abs(radiance - expected).sum() / expected.sum()

    def census(self):
        """What a failed operator must leave alone."""
        kinds = ("objects", "images", "worlds", "lights", "meshes", "materials", "collections", "node_groups", "scenes")
        names = {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}
        names["images"] = [name for name in names["images"] if name not in ("Render Result", "Viewer Node")]
        return names, self.scene.world, [thing.hide_render for thing in self.scene.objects]

    def reopen(self):
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "scene.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(self.folder / "scene.blend"))


@pytest.fixture
def studio(addon, tmp_path):
    return Studio(tmp_path)


@pytest.fixture
def without_addon(addon):
    """Call it to go on as a Blender that has never had the add-on."""
    yield soldnet.unregister
    if not hasattr(bpy.types.Scene, "soldnet"):
        soldnet.register()
