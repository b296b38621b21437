"""Render cities into shards: one file a city, so that a killed run loses one city at most."""

import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import bpy
import numpy as np
from tqdm import tqdm

from ...model_core import Camera, SoldNetError, colour, panorama
from ...model_core.light import skies
from ...model_core.light.skies import Sky
from ...model_core.lighting import PROBE_HEIGHT
from ..data import shards, sources, views
from ..data.physical_sky import random_sky
from ..data.shards import Packed, Record
from . import props
from .layout import Layout
from .materials import Materials
from .studio import Studio

PROBES = 4
PROBED_ONE_IN = 4  # views; each is rendered under two lightings
SKY_WIDTH = 1024
OPEN_ENOUGH = 0.8  # a panorama with less sky than this shows too much scenery to stand for a sky
HIGHLIGHT_ROOM = 12  # photos keep values up to this many times their 90th percentile


@dataclass(frozen=True, eq=False)
class View:
    position: np.ndarray
    heading: float  # a whole number of the sky's columns
    camera: Camera
    size: tuple[int, int]


def real_skies(data: Path, split: str) -> list[Sky]:
    found = []
    for source in sources.find(data, "hdr", split):
        whole = source.read()
        sky = skies.split_sun(panorama.resize(whole[: len(whole) // 2], SKY_WIDTH))
        if skies.openness(skies.sky_mask(sky.upper)) > OPEN_ENOUGH:
            level = colour.luminance(panorama.energy(sky.upper)) / (2 * np.pi)
            found.append(
                replace(sky, radiance=sky.upper / level, sun=replace(sky.sun, irradiance=sky.sun.irradiance / level))
            )
    return found


def _turn(sky: Sky, degrees: float) -> Sky:
    sun = replace(sky.sun, azimuth=(sky.sun.azimuth + degrees + 180) % 360 - 180)
    return replace(sky, radiance=np.roll(sky.radiance, round(degrees / 360 * SKY_WIDTH), axis=1), sun=sun)


def _random_turn(rng: np.random.Generator) -> float:
    return int(rng.integers(SKY_WIDTH)) * 360 / SKY_WIDTH


def _choose_sky(rng: np.random.Generator, real: list[Sky], split: str) -> Sky:
    """Held-out cities stand under real skies alone. Sunny skies come up three times as often as others."""
    if real and (split != "train" or rng.random() < 0.45):
        odds = np.array([3.0 if sky.share >= skies.SUNNY_SHARE else 1.0 for sky in real])
        return _turn(real[rng.choice(len(real), p=odds / odds.sum())], _random_turn(rng))
    return _turn(random_sky(rng, SKY_WIDTH), _random_turn(rng))


def _choose_view(rng: np.random.Generator, studio: Studio, layout: Layout) -> View:
    """A camera outdoors, whose picture is not filled by something right in front of it."""
    while True:
        size = views.random_size(rng)
        camera = views.random_camera(rng, size[0] / size[1])
        height = rng.choice([rng.uniform(1.2, 2), rng.uniform(0.4, 1.2), rng.uniform(2, 7)], p=[0.72, 0.13, 0.15])
        left, right = np.minimum(layout.frontage - 0.7, 25 if rng.random() < 0.6 else layout.kerb + 3)
        position = np.array([rng.uniform(-left, right), rng.uniform(-30, 30), height])
        heading = _random_turn(rng)
        if rng.random() < 0.35:  # along the street
            heading = round(rng.normal(180 * rng.integers(2), 20) / 360 * SKY_WIDTH) * 360 / SKY_WIDTH
        below = studio.cast(position, (0, 0, -1))
        if below is None or below[0][2] > 0.3 or below[1][2] < 0.5:
            continue
        hits = [studio.cast(position, ray) for ray in camera.ray_grid(3, 3, heading).reshape(-1, 3)]
        if sum(hit is not None and hit[0][2] > 0.3 and np.linalg.norm(hit[0] - position) < 3 for hit in hits) < 3:
            return View(position, heading, camera, size)


def _choose_spots(rng: np.random.Generator, studio: Studio, view: View) -> list[tuple[float, float, np.ndarray]]:
    """(u, v, probe position) of PROBES places where an object could stand; none if the view shows too few."""
    spots = []
    for u, v in rng.uniform((0.04, 0.1), (0.96, 0.98), (60, 2)):
        hit = studio.cast(view.position, view.camera.rays(u, v, view.heading))
        if hit and hit[1][2] > 0.8 and hit[0][2] < 1.5 and np.linalg.norm(hit[0] - view.position) < 40:
            spots.append((u, v, hit[0] + (0, 0, PROBE_HEIGHT)))
            if len(spots) == PROBES:
                return spots
    return []


def _halve(mask: np.ndarray) -> np.ndarray:
    return mask.reshape(len(mask) // 2, 2, -1, 2).mean((1, 3))


def _frame(studio: Studio, view: View, sky: Sky, spots: list[tuple[float, float, np.ndarray]]) -> Record:
    studio.light(sky.upper, sky.sun)
    shot = view.position, view.camera, view.heading, view.size
    photo = studio.photo(*shot)
    white = float(np.percentile(colour.luminance(photo), 90))
    seen = _turn(sky, -view.heading)
    record = {
        "camera": asdict(view.camera),
        "height": view.position[2],
        "photo": Packed.of(np.minimum(photo, HIGHLIGHT_ROOM * white), knee=0.04 * white, quality=88),
        "sky": Packed.of(panorama.resize(seen.upper, 128), quality=95),
        "sun": asdict(seen.sun),
        "share": sky.share,
        "probes": [],
    }
    for u, v, position in spots:
        sky_lit, sun_lit, silhouette = studio.probe(position, view.heading)
        probe = {
            "u": u,
            "v": v,
            "sun_visibility": studio.sun_visibility(position, sky.sun),
            "sky_lit": Packed.of(sky_lit, knee=2 * float(sky_lit.mean()) + 1e-6, quality=80),
            "sun_lit": Packed.of(sun_lit, knee=2 * float(sun_lit.mean()) + 1e-6, quality=80),
            "silhouette": Packed.of(silhouette, knee=100, quality=85),
        }
        record["probes"].append(probe)
    if sky.share >= skies.FAINT_SHARE:
        sunlit, solid = studio.mask(*shot)
        record["sunlit"] = Packed.of(_halve(sunlit), knee=100, quality=70)
        record["solid"] = Packed.of(_halve(solid), knee=100, quality=60)
    return record


def generate(data: Path, dataset: Path, split: str, cities: range, views_per_city: int, seed: int = 0) -> None:
    """Render those of the numbered cities that the dataset lacks. This empties the running Blender session."""
    missing = {number: path for number in cities if not (path := dataset / split / f"city-{number:05}.npz").exists()}
    if not missing:
        return
    library, real = Materials(data / "materials"), real_skies(data, split)
    if split != "train" and not real:
        raise SoldNetError(f"{data / 'hdr'} has no open sky in its {split} split to light these cities")
    bpy.ops.wm.read_factory_settings(use_empty=True)
    models = props.load(data / "props")
    with tempfile.TemporaryDirectory() as scratch:
        studio = Studio(Path(scratch))
        for number, path in tqdm(missing.items(), desc=f"{split} cities"):
            rng = np.random.default_rng([seed, sources.SPLITS.index(split), number])
            layout = Layout(rng, library, models)
            records = []
            for index in range(views_per_city):
                view = _choose_view(rng, studio, layout)
                probed = split != "train" or index % PROBED_ONE_IN == 0
                spots = _choose_spots(rng, studio, view) if probed else []
                for _ in range(2 if spots else 1):
                    frame = _frame(studio, view, _choose_sky(rng, real, split), spots)
                    records.append(frame | {"place": path.stem, "view": index, "district": layout.name})
            shards.write(path, records)
            studio.clear()
