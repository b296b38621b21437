"""Score an estimator on one split."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ...model_core import Estimator, SoldNetError
from ..data import real, shards
from ..names import SCORED_PARTS
from . import report
from .city_scores import score_cities
from .footage_scores import score_pans
from .measures import has_clear_sun
from .observations import Observations
from .panorama_scores import score_cones, score_panorama
from .photo_scores import score_photos
from .reflection_scores import Judge, score_reflections
from .shadow_scores import score_shadows


def evaluate(
    estimator: Estimator,
    split: str,
    data: Path | None,
    dataset: Path | None,
    parts: Sequence[str] = SCORED_PARTS,
) -> dict[str, report.Figure]:
    """Real panoramas come from the data folder, or else from the dataset, which alone has cities."""
    found, judge = Observations(), Judge() if "reflections" in parts else None
    if data:
        panoramas = real.records(data, split, ("hdr", "street") if split == "test" else ("hdr", "ldr", "street"))
    else:
        panoramas = map(shards.unpacked, shards.read_all(dataset, split, "real-*") if dataset else [])
    for record in tqdm(panoramas, desc="panoramas"):
        if "photo" in record and "photos" in parts:
            score_panorama(estimator, record, found)
        if "cones" in parts and record["kind"] == "hdr" and has_clear_sun(record):
            score_cones(estimator, record, found)
        if "footage" in parts and record["kind"] == "hdr" and has_clear_sun(record):
            score_pans(estimator, record, found)
        if judge and record["kind"] == "hdr" and "photo" in record:
            score_reflections(estimator, judge, record, found)
    if dataset and "photos" in parts:
        score_cities(estimator, tqdm(shards.read_all(dataset, split, "city-*"), desc="city views"), found)
    if dataset and "shadows" in parts:
        score_shadows(estimator, tqdm(shards.read_all(dataset, split, "city-*"), desc="shadows"), found)
    if data and "photos" in parts and split == "test" and (data / "photos" / "points.csv").exists():
        score_photos(estimator, data / "photos", found)
    if not found:
        raise SoldNetError(f"There is nothing in the {split} split of {data or dataset} to score")
    return report.figures(found)
