"""Render cities into shards: one file a city, so that a killed run loses one city at most."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import bpy
import numpy as np
from tqdm import tqdm

from ...model_core import SoldNetError, colour, panorama
from ...model_core.light import skies
from ...model_core.light.skies import Sky
from ..data import shards, sources
from ..data.physical_sky import random_sky
from ..data.shards import Packed, Record
from ..names import SPLITS
from . import props
from .layout import Layout
from .materials import Materials
from .studio import Studio
from .viewpoints import Spot, Viewpoint, choose_spots, choose_viewpoint

RELIT_ONE_IN = 4  # training views are rendered under a second lighting, as all held-out ones are
SKY_WIDTH = 1024
OPEN_ENOUGH = 0.8  # a panorama with less sky than this shows too much scenery to stand for a sky
HIGHLIGHT_ROOM = 12  # photos keep values up to this many times their 90th percentile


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
    sun = replace(sky.sun, azimuth=panorama.wrap(sky.sun.azimuth + degrees))
    return replace(sky, radiance=np.roll(sky.radiance, round(degrees / 360 * SKY_WIDTH), axis=1), sun=sun)


def _random_turn(rng: np.random.Generator) -> float:
    return int(rng.integers(SKY_WIDTH)) * 360 / SKY_WIDTH


def _choose_sky(rng: np.random.Generator, real: list[Sky], split: str) -> Sky:
    """Held-out cities stand under real skies alone. Sunny skies come up three times as often as others."""
    if real and (split != "train" or rng.random() < 0.45):
        odds = np.array([3.0 if sky.share >= skies.SUNNY_SHARE else 1.0 for sky in real])
        return _turn(real[rng.choice(len(real), p=odds / odds.sum())], _random_turn(rng))
    return _turn(random_sky(rng, SKY_WIDTH), _random_turn(rng))


def _frame(studio: Studio, view: Viewpoint, sky: Sky, spots: list[Spot]) -> Record:
    studio.light(sky.upper, sky.sun)
    shot = studio.shoot(view.position, view.camera, view.heading, view.size)
    photo = shot.sky_lit + shot.sun_lit
    white = float(np.percentile(colour.luminance(photo), 90))
    seen, solid = _turn(sky, -view.heading), np.isfinite(shot.distance)
    record = {
        "camera": asdict(view.camera),
        "height": view.height,
        "photo": Packed.of(np.minimum(photo, HIGHLIGHT_ROOM * white), knee=0.04 * white, quality=90),
        "sun_pass": Packed.of(np.minimum(shot.sun_lit, HIGHLIGHT_ROOM * white), knee=0.04 * white, quality=90),
        "distance": Packed.exactly(np.where(solid, shot.distance, 0), knee=0.5),
        "normals": Packed.of((shot.normals + 1) / 2, knee=100, quality=85),
        "albedo": Packed.of(shot.albedo, knee=0.1, quality=80),
        "sky": Packed.of(panorama.resize(seen.upper, 128), quality=95),
        "sun": asdict(seen.sun),
        "share": sky.share,
        "probes": [_probe(studio, view, sky, spot) for spot in spots],
    }
    if sky.share >= skies.FAINT_SHARE:
        record["sunlit"] = Packed.of(shot.sunlit, knee=100, quality=70)
        record["solid"] = Packed.of(solid.astype(np.float32), knee=100, quality=60)
    return record


def _probe(studio: Studio, view: Viewpoint, sky: Sky, spot: Spot) -> Record:
    sky_lit, sun_lit, silhouette = studio.probe(spot.position, view.heading)
    return {
        "u": spot.u,
        "v": spot.v,
        "setting": spot.setting,
        "sun_visibility": studio.sun_visibility(spot.position, sky.sun),
        "sky_lit": Packed.of(sky_lit, knee=2 * float(sky_lit.mean()) + 1e-6, quality=85),
        "sun_lit": Packed.of(sun_lit, knee=2 * float(sun_lit.mean()) + 1e-6, quality=85),
        "silhouette": Packed.of(silhouette, knee=100, quality=85),
    }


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
            rng = np.random.default_rng([seed, SPLITS.index(split), number])
            layout = Layout(rng, library, models)
            studio.prepare()
            records = []
            for index in range(views_per_city):
                view = choose_viewpoint(rng, studio, layout, SKY_WIDTH)
                spots = choose_spots(rng, studio, layout, view)
                is_relit = spots and (split != "train" or index % RELIT_ONE_IN == 0)
                for _ in range(2 if is_relit else 1):
                    frame = _frame(studio, view, _choose_sky(rng, real, split), spots)
                    records.append(frame | {"place": path.stem, "view": index, "district": layout.name})
            shards.write(path, records)
            studio.clear()
