"""Render the demo's "photo": a paved street, half in sun and half in the shade of its houses."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from ...model_core import Sun, colour, panorama
from ...model_core.formats.exif import FULL_FRAME_DIAGONAL
from ...training.city import materials, props, structures
from ...training.city.mesh import Mesh
from ...training.city.studio import Studio
from ...training.data.physical_sky import random_sky
from .textures import write_textures

SKY_SEED, STREET_SEED = 30, 3
FOCAL_LENGTH = 28  # mm, full frame
EYE, PITCH = (-1.7, 0, 1.6), -4
SUN_AZIMUTH = -105  # from the left, and a little behind the camera
HALF_WIDTH = 8.0  # metres from the middle of the street to the house fronts
WALL, BOLLARD = (1.1, 6.3), (-0.41, 4.4)  # one for an object's shadow to climb, and one to stand in front of it
GROUND_IRRADIANCE = 6.5  # sets the exposure


def render_photo(path: Path, size: tuple[int, int], samples: int, scratch: Path) -> None:
    """Write a JPEG that, like a camera's, records its focal length and nothing about its light."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    studio, rng = Studio(scratch), np.random.default_rng(STREET_SEED)
    _light(studio)
    write_textures(rng, scratch / "textures")
    _build_street(rng, materials.Materials(scratch / "textures"))

    camera, scene = studio.camera, studio.scene
    camera.location, camera.rotation_euler = EYE, (np.radians(90 + PITCH), 0, 0)
    camera.data.lens, camera.data.sensor_width = FOCAL_LENGTH, FULL_FRAME_DIAGONAL * size[0] / np.hypot(*size)
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.image_settings.file_format, scene.render.filepath = "PNG", str(scratch / "street.png")
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.denoising_quality = samples, 4, "BALANCED"
    bpy.ops.render.render(write_still=True)

    exif = Image.Exif()
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: FOCAL_LENGTH}
    Image.open(scene.render.filepath).convert("RGB").save(path, quality=93, exif=exif)


def _light(studio: Studio) -> None:
    sky = random_sky(np.random.default_rng(SKY_SEED), 1440)
    upper = np.roll(sky.upper, SUN_AZIMUTH * 4, axis=1)
    ground = panorama.irradiance(upper, np.array([[0, 0, 1]]))[0] + sky.sun.irradiance * sky.sun.direction[2]
    gain = GROUND_IRRADIANCE / colour.luminance(ground)
    studio.light(upper * gain, Sun(SUN_AZIMUTH, sky.sun.elevation, sky.sun.irradiance * gain, sky.sun.size))


def _place(mesh: Any, x: float, y: float, height: float = 1, turn: float = 0) -> None:
    thing = bpy.data.objects.new(mesh.name, mesh)
    thing.location, thing.scale, thing.rotation_euler = (x, y, 0), (height,) * 3, (0, 0, turn)
    bpy.context.scene.collection.objects.link(thing)


def _build_street(rng: np.random.Generator, library: materials.Materials) -> None:
    palette = replace(structures.Palette.random(rng, library), white=materials.plain((0.75, 0.73, 0.68)))
    plasters = [(0.72, 0.56, 0.34), (0.7, 0.66, 0.58), (0.62, 0.34, 0.24), (0.5, 0.57, 0.58)]
    walls = [library.textured(rng, "wall"), *map(materials.plain, plasters)]
    mesh = Mesh()
    mesh.boxes((0, 0, -1), (600, 600, 1), library.textured(rng, "paving"))

    houses = [((side * (HALF_WIDTH + 4), y, 0), -side * np.pi / 2) for side in (-1, 1) for y in range(-6, 44, 8)]
    houses += [((x, 62, 0), 0) for x in range(-20, 21, 8)]
    for index, (origin, turn) in enumerate(houses):
        mesh.move_to(origin, turn)
        house = replace(palette, walls=[walls[index % len(walls)]])
        structures.building(rng, mesh, house, 7.98, 8, 2 if origin[1] < 14 else int(rng.integers(2, 4)))

    iron, wood = materials.plain((0.03, 0.035, 0.035), 0.4), materials.plain((0.25, 0.13, 0.06))
    for y in (7.5, 17.5, 27.5):
        mesh.move_to((3.6, y, 0))
        mesh.rod((0, 0, 0), (0, 0, 3.6), [0.09, 0.055, 0.045, 0.04, 0.035], iron, sides=12)
        mesh.boxes((0, 0, 3.6), (0.18, 0.18, 0.4), palette.white, top=(1.7, 1.7))
        mesh.boxes((0, 0, 4), (0.4, 0.4, 0.18), iron, top=(0.1, 0.1))
        mesh.boxes([(1.2, 1.2, 0), (1.2, 2.8, 0)], (0.5, 0.06, 0.42), iron)
        mesh.boxes([(1.45, 1.2, 0), (1.45, 2.8, 0)], (0.05, 0.06, 0.88), iron)
        mesh.boxes([(x, 2, 0.42) for x in (1.02, 1.17, 1.32)], (0.12, 1.9, 0.04), wood)
        mesh.boxes([(1.41, 2, z) for z in (0.58, 0.75)], (0.04, 1.9, 0.12), wood)
        for along in (4, 6.5):
            mesh.rod((-1, along, 0), (-1, along, 0.9), [*[0.06] * 8, 0.075, 0], iron, sides=12)
    mesh.move_to((0, 0, 0))
    mesh.rod((*BOLLARD, 0), (*BOLLARD, 0.95), [*[0.085] * 20, 0.07, 0], iron, sides=16)
    mesh.boxes((*WALL, 0), (0.35, 3.4, 1.35), materials.plain((0.5, 0.42, 0.32)))
    mesh.boxes((*WALL, 1.35), (0.45, 3.5, 0.07), materials.plain((0.4, 0.38, 0.35)))
    _place(mesh.build("street"), 0, 0)

    bark, foliage = library.textured(rng, "bark"), materials.foliage(rng, (0.22, 0.27))
    trees, bush = [props.tree(rng, bark, foliage, bare=False) for _ in range(3)], props.bush(rng, foliage)
    for index, (x, y) in enumerate([(5.2, 13), (5.2, 23), (5.2, 33), (-4.5, 21), (-4.5, 34), (-3, 54), (4, 55)]):
        _place(trees[index % 3], x, y, rng.uniform(6, 8), rng.uniform(0, 6))
    for y in (11.5, 13, 19, 20.5, 28):
        _place(bush, 0.8 - HALF_WIDTH, y, rng.uniform(0.9, 1.3), rng.uniform(0, 6))
