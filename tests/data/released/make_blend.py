"""How lit.blend and its render, lit.png, were made: by release 0.2.0 on bpy 4.2, in an empty folder."""

import os
from pathlib import Path

import bpy
import numpy as np
import OpenEXR
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from soldnet.soldnet_addon import api

street = Image.open(Path(__file__).parents[1] / "street.jpg")
exif = street.getexif()
exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2024:06:01 16:03:22"
exif[IFD.GPSInfo] = {
    GPS.GPSLatitude: (48.0, 51.0, 30.0),
    GPS.GPSLatitudeRef: "N",
    GPS.GPSLongitude: (2.0, 17.0, 40.0),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSImgDirection: 140.0,
    GPS.GPSImgDirectionRef: "T",
}
street.resize((120, 80), Image.BICUBIC).save("street.jpg", exif=exif, quality=95)
linear = ((np.asarray(street.resize((48, 32)), np.float32) / 255) ** 2.2).astype(np.float16)
header = {"type": OpenEXR.scanlineimage, "owner": "Example Owner", "latitude": 48.8584}
OpenEXR.File(header, {"RGB": linear}).write("street.exr")


def ball(name):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=12, ring_count=8, radius=0.3)
    bpy.context.object.name = name
    return bpy.context.object


with api.enabled():
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    scene = bpy.context.scene
    camera, sunlit, shaded = api.load_photo(scene, "street.jpg"), ball("Sunlit"), ball("Shaded")
    api.stand_at(scene, camera, sunlit, 0.66, 0.8)
    api.stand_at(scene, camera, shaded, 0.2, 0.8)
    api.setup_composite(scene, camera, [sunlit, shaded])
    api.edit(scene, sun_gain=1.5, sun_size=3, sky_tint=(1, 0.9, 0.8))
    scene.cycles.samples, scene.cycles.use_denoising = 32, False

    baked, walker = bpy.data.scenes.new("Baked"), sunlit.copy()
    camera, walker.name = api.load_photo(baked, "street.exr"), "Walker"
    baked.collection.objects.link(walker)
    for frame, u in ((1, 0.66), (3, 0.2)):
        api.stand_at(baked, camera, walker, u, 0.8)
        walker.keyframe_insert("location", frame=frame)
    api.bake_lighting(baked, camera, [walker], 1, 3)

    scene.render.filepath = str(Path("lit.png").resolve())
    bpy.ops.render.render(write_still=True)
    scene.render.filepath = "//render.png"
    Image.fromarray(np.asarray(Image.open("lit.png").convert("RGB"))).save("lit.png")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("lit.blend").resolve()), compress=True)
os._exit(0)
