"""Real panoramas as records, with every label that each one can give."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...model_core import colour, panorama
from ...model_core.light import skies
from ...model_core.light.skies import Sky
from . import shards, sources
from .shards import Packed, Record
from .sources import Source

HDR_WIDTH, LDR_WIDTH = 1024, 2048  # wider files are reduced to these
STREET_REACH = 27.0  # degrees above and below the horizon that a street panorama fills
LDR_LABELS = Path(__file__).with_name("ldr_suns.csv")  # model-labelled: see the model card


def _ground_labels(sky: Sky) -> tuple[np.ndarray, np.ndarray]:
    """Ground that is too bright to be in shade, and ground that is too dark to be in the sun."""
    diffuse = colour.luminance(panorama.irradiance(sky.upper, panorama.UP))[0]
    total = diffuse + colour.luminance(sky.sun.irradiance) * sky.sun.direction[2]
    albedo = np.pi * colour.luminance(panorama.resize(sky.radiance, 512)) / total
    ground = (panorama.directions(256, 512)[..., 2] < -0.1) & (diffuse / total < 0.4)
    usual = np.percentile(albedo[140:230], 65)
    sunlit = albedo > max(0.06, 0.35 * diffuse / total, 0.65 * usual)
    shaded = albedo < min(0.045, 0.35 * usual)
    return (sunlit & ground).astype(np.float32), ((sunlit | shaded) & ground).astype(np.float32)


def _describe_hdr(source: Source) -> Record:
    whole = source.read()
    sky = skies.split_sun(panorama.resize(whole, min(whole.shape[1], HDR_WIDTH)))
    sky_only = source.row.get("content") == "sky"
    open_sky, mask = skies.open_sky(sky.upper, 128)
    sunny = sky.share >= skies.FAINT_SHARE
    # No sun overhead proves nothing where buildings or trees may hide it.
    known = sunny or source.row.get("weather") == "overcast" or skies.openness(mask) > 0.75
    record = {
        "sun": asdict(sky.sun),
        "share": sky.share,
        "sunny": sunny if known else None,
        "patch": sky.patch,
        "sky": panorama.resize(sky.upper, 128) if sky_only else open_sky,
        "sky_mask": np.ones_like(mask[..., 0]) if sky_only else mask[..., 0],
    }
    if not sky_only:
        record |= {"photo": sky.radiance, "ambient": panorama.resize(sky.radiance, 128)}
        if sky.share >= skies.SUNNY_SHARE:
            record["sunlit"], record["labelled"] = _ground_labels(sky)
    return record


def _describe_ldr(source: Source, data: Path) -> Record:
    """A picture with no measure of its light. Its sun comes from its index, its HDR twin or LDR_LABELS."""
    whole = source.read()
    record: Record = {"photo": panorama.resize(whole, min(whole.shape[1], LDR_WIDTH)), "sunny": None}
    row = next((row for row in sources.read_table(LDR_LABELS) if row["file"] == source.path.name), {}) | source.row
    if twin := next((hdr for hdr in sources.find(data, "hdr") if hdr.path.name == row.get("hdr_twin")), None):
        truth = _describe_hdr(twin)
        row |= {f"sun_{name}": truth["sun"][name] for name in ("azimuth", "elevation") if truth["sunny"]}
        record["sunny"] = truth["sunny"]
    elif source.kind == "ldr":
        record["sunny"] = {"sunny": True, "overcast": False}.get(row.get("weather", ""))
    if row.get("sun_azimuth", "") != "":
        record["sun"] = {name: float(row[f"sun_{name}"]) for name in ("azimuth", "elevation")}
    return record


def describe(source: Source, data: Path) -> Record:
    record = _describe_hdr(source) if source.kind == "hdr" else _describe_ldr(source, data)
    return record | {"kind": source.kind, "place": source.place, "name": source.path.name}


def records(data: Path, split: str, kinds: tuple[str, ...] = tuple(sources.SUFFIXES)) -> Iterator[Record]:
    return (describe(source, data) for kind in kinds for source in sources.find(data, kind, split))


def _pack(record: Record) -> Record:
    packed = {name: Packed.of(record[name], quality=98) for name in ("sky", "ambient") if name in record}
    packed |= {name: Packed.of(record[name], knee=100) for name in ("sky_mask", "sunlit", "labelled") if name in record}
    if "photo" in record:
        white = float(np.percentile(colour.luminance(record["photo"]), 90))
        quality = 95 if record["kind"] == "hdr" else 85
        packed["photo"] = Packed.of(np.minimum(record["photo"], 40 * white), knee=0.02 * white, quality=quality)
    return record | packed


def prepare(data: Path, dataset: Path, split: str) -> None:
    """Write a shard for each of the split's panoramas that the dataset lacks."""
    found = [source for kind in sources.SUFFIXES for source in sources.find(data, kind, split)]
    for source in tqdm(found, desc=f"{split} panoramas"):
        path = dataset / split / f"real-{source.kind}-{source.path.name}.npz"
        if not path.exists():
            shards.write(path, [_pack(describe(source, data))])
