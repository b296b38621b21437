"""Training pictures for the shape network: crops of city views, with their distance, normals and ground."""

from dataclasses import replace

import numpy as np

from ...model_core import Camera
from ...model_core.networks.backbone import PATCH
from ...model_core.networks.hourglass import CELLS_PER_PATCH
from ...model_core.networks.photo_net import patch_grid
from ...model_core.networks.shape_net import FINE_PATCHES, lens
from ...model_core.sampling import resample
from . import views
from .develop import develop, remixed
from .samples import Sample
from .shape_labels import shape_labels
from .shards import OldCities, Record

# Width over height, with their odds. The widest are what a car's camera sees.
ASPECTS = {4 / 3: 0.36, 16 / 9: 0.2, 3.3: 0.26, 3 / 4: 0.18}
FINE_SHARE = 0.4  # of the batches have the patches that `scene.geometry` reads, and the rest the estimator's


def _crop(rng: np.random.Generator, source: Camera, aspect: float) -> tuple[Camera, float]:
    """A camera and its yaw, that see only what the source camera saw. A narrow strip keeps near the horizon."""
    spare = max(np.degrees(np.arctan(source.frame[1] / 2) - np.arctan(source.frame[0] / aspect / 2)), 0)
    pitch = np.clip(rng.normal(-2, 5), source.pitch - spare, source.pitch + spare)
    camera, yaw = replace(source, aspect=aspect, pitch=float(pitch)), 0.0
    if rng.random() < 0.6:
        reach = source.hfov / 12
        roll = source.roll * rng.choice([0, 1]) + rng.normal(0, 1.5)
        camera = replace(camera, pitch=camera.pitch + rng.uniform(-reach, reach), roll=roll)
        yaw = rng.uniform(-1.5, 1.5) * reach
    return views.narrowed(camera, yaw, source), yaw


def draw(rng: np.random.Generator, record: Record, aspect: float, patches: int) -> Sample:
    """One random picture of a packed city view."""
    rows, columns = patch_grid(aspect, patches)
    source = Camera(**record["camera"])
    camera, yaw = _crop(rng, source, aspect)
    sample = shape_labels(record, camera, yaw, rows * CELLS_PER_PATCH, columns * CELLS_PER_PATCH)
    photo = remixed(record["photo"].unpack(), record["sun_pass"].unpack(), 2 ** rng.normal(0, 0.8))
    linear = resample(photo, *source.project(camera.ray_grid(rows * PATCH, columns * PATCH, yaw)), "bicubic")
    sample["image"] = develop(rng, linear, developed=False)[0]
    if rng.random() < 0.5:
        sample = {name: maps[:, ::-1] for name, maps in sample.items()}
        sample["normals"] = sample["normals"] * (-1, 1, 1)
        camera = replace(camera, roll=-camera.roll)
    told = views.slightly_misjudged(rng, camera)
    kinds = {"image": np.uint8, "solid": bool, "ground": bool}
    return {name: np.array(maps, kinds.get(name, np.float16)) for name, maps in sample.items()} | {"lens": lens(told)}


class ShapePictures:
    """Draws batches from the views that store their shape. A batch has one picture shape."""

    def __init__(self, cities: list[Record], patches: int) -> None:
        self.patches, self.views = patches, [record for record in cities if "distance" in record]
        if not self.views:
            raise OldCities

    def batch(self, rng: np.random.Generator, size: int) -> list[tuple[Sample, str]]:
        aspect = float(rng.choice(list(ASPECTS), p=list(ASPECTS.values())))
        patches = FINE_PATCHES if rng.random() < FINE_SHARE else self.patches
        # A crop of a view of like shape loses the least of it.
        odds = np.array([1 if (view["camera"]["aspect"] > 1) == (aspect > 1) else 0.1 for view in self.views])
        records = [self.views[index] for index in rng.choice(len(odds), size, p=odds / odds.sum())]
        return [(draw(rng, record, aspect, patches), record["file"]) for record in records]
