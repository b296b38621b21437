"""Training pictures for the estimator, each with the labels that its source can give and a weight for each."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...model_core import Camera, SoldNetError, panorama
from ...model_core.light import skies
from ...model_core.networks.backbone import PATCH
from ...model_core.networks.global_light import SKY_SHAPE
from ...model_core.networks.hourglass import CELLS_PER_PATCH
from ...model_core.networks.local_light import LOCAL_SHAPE
from ...model_core.networks.photo_net import patch_grid
from ...model_core.networks.shape_net import lens
from ...model_core.sampling import resample, resized
from ...model_core.sun import sun_shape
from . import shards, tripod, views
from .develop import develop, remixed
from .real import STREET_REACH
from .shape_labels import SHAPE_LABELS, shape_labels
from .shards import Record

Sample = dict[str, np.ndarray]
Source = Callable[[np.random.Generator, int], list[tuple[Sample, str]]]  # draws samples, each with its file's name

MIX = {"city": 0.48, "hdr": 0.25, "ldr": 0.14, "street": 0.13}
SHARPNESS = (0.8, 1, 1, 1.5)  # a batch has one of these times the network's patches
COLUMN = 360 / SKY_SHAPE[1]  # views turn by whole columns of the maps
STRETCHED, MAX_STRETCH = 0.7, 1.35  # the share of real pictures whose world is made taller or flatter, and how much
UNUSUAL_VIEWS = 0.15  # the share of real pictures
GUESSED_SHADE_WEIGHT = 0.4
GLOW_WEIGHT = 0.15  # of the direction of a sunless sky's brightest spot
MAX_SUN_SHARE = 0.95
MAPS = ("sky", "sky_mask", "ambient", "appearance", "silhouette")
CELL_MAPS = ("sunlit", "sunlit_weight", "log_albedo", "albedo_weight", *SHAPE_LABELS)
KEPT_PACKED = ("distance", "normals")
LIGHTS = ("sky", "sun_irradiance", "ambient", "appearance")


def _blank(mask_shape: tuple[int, int]) -> Sample:
    """A sample with no labels. Each `has_` is the weight of one group of losses."""
    halved = mask_shape[0] // 2, mask_shape[1] // 2
    shapes = dict.fromkeys(CELL_MAPS, mask_shape) | {"normals": (*mask_shape, 3), "silhouette": LOCAL_SHAPE}
    shapes |= {"albedo_weight": halved, "log_albedo": (*halved, 3), "sun_irradiance": 3}
    shapes |= dict.fromkeys(
        ("has_direction", "has_weather", "has_light", "has_point", "has_probe", "has_shape", "sunny", "visibility"), ()
    )
    shapes |= dict.fromkeys(("ambient", "appearance"), (*LOCAL_SHAPE, 3))
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()} | {
        "sky": np.ones((*SKY_SHAPE, 3), np.float32),
        "sky_mask": np.ones(SKY_SHAPE, np.float32),
        "sun_patch": sun_shape.disc(sun_shape.CLEAR_SIZE),
        "sun_direction": np.array([0, 0.6, 0.8]),
        "point": np.array([0.5, 0.5]),
    }


def reframe(rng: np.random.Generator, source: Camera, aspect: float) -> tuple[Camera, int]:
    """A camera, and its turn in columns, that sees only what the source camera saw."""
    camera, turn = replace(source, aspect=aspect), 0
    if rng.random() < 0.6:
        reach = source.hfov / 14
        camera = replace(camera, pitch=source.pitch + rng.uniform(-reach, reach), roll=source.roll + rng.normal(0, 2))
        turn = round(rng.uniform(-1.5, 1.5) * reach / COLUMN)
    return views.narrowed(camera, turn * COLUMN, source), turn


def _taller(directions: np.ndarray, factor: float) -> np.ndarray:
    stretched = directions * np.array([1, 1, factor], np.float32)
    return stretched / np.linalg.norm(stretched, axis=-1, keepdims=True)


def _stretch_labels(sample: Sample, factor: float) -> None:
    """A taller world keeps every shadow where it was under a higher sun, so one panorama teaches many elevations.

    The ground keeps its brightness too, so a higher sun must be a weaker one.
    """
    if factor == 1:
        return
    before, sample["sun_direction"] = sample["sun_direction"], _taller(sample["sun_direction"], factor)
    sample["sun_irradiance"] = np.array(sample["sun_irradiance"]) * np.linalg.norm(before * (1, 1, factor)) / factor
    rows = LOCAL_SHAPE[0]
    sources = (panorama.to_map(_taller(panorama.directions(rows, 2 * rows)[:, 0], 1 / factor))[1] * rows).astype(int)
    for name in MAPS:
        sample[name] = sample[name][sources[: len(sample[name])]]


def aim_in_panorama(rng: np.random.Generator, kind: str, aspect: float, stretch: float) -> tuple[Camera, int]:
    """A camera inside a real panorama. Street panoramas are empty towards the poles."""
    if kind != "street" and rng.random() < UNUSUAL_VIEWS:
        return views.unusual_camera(rng, aspect), int(rng.integers(SKY_SHAPE[1]))
    while True:
        camera = views.random_camera(rng, aspect)
        reach = np.abs(panorama.to_angles(_taller(camera.rays(*views.RIM), 1 / stretch))[1]).max()
        if reach < (STREET_REACH if kind == "street" else 85):
            return camera, int(rng.integers(SKY_SHAPE[1]))


def _label_global(record: Record, yaw: float) -> Record:
    labels: Record = {}
    sunny = record["share"] >= skies.FAINT_SHARE if record["kind"] == "city" else record["sunny"]
    if sunny is not None:
        labels |= {"sunny": sunny, "has_weather": 1}
    if sun := record.get("sun"):
        labels["sun_direction"] = panorama.to_direction(sun["azimuth"] - yaw, sun["elevation"])
        labels["has_direction"] = 1 if sunny or record["kind"] == "street" else GLOW_WEIGHT
    if sun and "sky" in record:
        labels |= {"has_light": 1, "sun_irradiance": sun["irradiance"], "sky": record["sky"]}
        labels["sun_patch"] = np.array(record["patch"]) if "patch" in record else sun_shape.disc(sun["size"])
    return labels


def probe_ambient(record: Record, probe: Record) -> np.ndarray:
    """All the light at a city's unpacked probe but the sun's own, by equation 3."""
    ambient = probe["sky_lit"] + probe["sun_lit"]
    ambient[: SKY_SHAPE[0]] += record["sky"] * (1 - probe["silhouette"][: SKY_SHAPE[0], :, None])
    return ambient


def moved_point(record: Record, probe: Record, camera: Camera, yaw: float) -> np.ndarray:
    """The (u, v) of a probe's spot in a crop of its view."""
    return np.array(camera.project(Camera(**record["camera"]).rays(probe["u"], probe["v"]), yaw))


def random_sun_gain(rng: np.random.Generator, record: Record) -> np.ndarray:
    """RGB factors on a view's sun, where that is clear and has a pass of its own. Real suns are the stronger."""
    if "sun_pass" not in record or record["share"] < skies.SUNNY_SHARE:
        return np.ones(3, np.float32)
    most = MAX_SUN_SHARE / (1 - MAX_SUN_SHARE) * (1 - record["share"]) / record["share"]
    warmth = np.exp(rng.normal(0, 0.07) * np.array([1, 0, -1.3]))
    return (min(2 ** rng.normal(0.5, 0.65), max(most, 1)) * warmth).astype(np.float32)


def _with_sun_gain(record: Record, gain: np.ndarray) -> Record:
    sun = record["sun"] | {"irradiance": gain * np.array(record["sun"]["irradiance"])}
    return record | {"photo": remixed(record["photo"], record["sun_pass"], gain), "sun": sun, "sun_gain": gain}


def _label_probe(rng: np.random.Generator, record: Record, camera: Camera, yaw: float) -> Record:
    probe = shards.unpacked(record["probes"][rng.integers(len(record["probes"]))])
    probe["sun_lit"] *= record.get("sun_gain", 1)
    point = moved_point(record, probe, camera, yaw)
    if not (np.abs(point - 0.5) < 0.5).all():
        return {}
    ambient, appearance = probe_ambient(record, probe), probe["sky_lit"] + probe["sun_lit"]
    labels = {"point": point, "ambient": ambient, "appearance": appearance, "silhouette": probe["silhouette"]}
    return labels | {"has_point": 1, "has_probe": 1, "visibility": probe["sun_visibility"]}


def tripod_points(
    rng: np.random.Generator, record: Record, camera: Camera, yaw: float, stretch: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Points on the ground near a panorama's camera, and whether each is lit like it and so may stand for it."""
    points = rng.uniform((0.1, 0.5), (0.9, 0.98), (8 * count, 2))
    rays = camera.rays(points[:, 0], points[:, 1], yaw)
    is_fit = (rays[:, 2] < -0.15) & tripod.is_lit_alike(record, _taller(rays, 1 / stretch))
    best = (rays[:, 2] - is_fit).argsort()[:count]
    return points[best], is_fit[best]


def _label_tripod(rng: np.random.Generator, record: Record, camera: Camera, yaw: float, stretch: float) -> Record:
    (point,), (is_fit,) = tripod_points(rng, record, camera, yaw, stretch, 1)
    silhouette = np.concatenate([1 - record["sky_mask"], np.ones(SKY_SHAPE, np.float32)])
    labels = {"ambient": record["ambient"], "silhouette": silhouette, "sky_mask": record["sky_mask"]}
    return labels | {"point": point, "has_point": is_fit, "visibility": record["sunny"] is not None}


def _label_albedo(record: Record, cells: tuple[np.ndarray, np.ndarray]) -> Record:
    """At half the resolution of the cells. A panorama knows it only where the ground is lit like the tripod."""
    known = resample(record["like_tripod"], *cells) if "like_tripod" in record else np.ones_like(cells[0], np.float32)
    maps = resized(np.dstack([resample(record["albedo"], *cells), known]), len(known) // 2, known.shape[1] // 2)
    return {"log_albedo": np.log(maps[..., :3].clip(0.005, 1.5)), "albedo_weight": maps[..., 3] > 0.9}


def _mirror(sample: Sample) -> None:
    for name in ("image", "sun_patch", *CELL_MAPS, *MAPS):
        sample[name] = sample[name][:, ::-1]
    for name in ("sun_direction", "normals"):
        sample[name] = sample[name] * (-1, 1, 1)
    sample["point"] = sample["point"] * (-1, 1) + (1, 0)


def draw(rng: np.random.Generator, record: Record, aspect: float, patches: int) -> Sample:
    """One random picture of an unpacked record."""
    rows, columns = patch_grid(aspect, patches)
    mask_shape = rows * CELLS_PER_PATCH, columns * CELLS_PER_PATCH
    in_city = record["kind"] == "city"
    if ((sun_gain := random_sun_gain(rng, record)) != 1).any():
        record = _with_sun_gain(record, sun_gain)
    stretch = MAX_STRETCH ** rng.uniform(-1, 1) if not in_city and rng.random() < STRETCHED else 1.0
    source = Camera(**record["camera"]) if in_city else None
    camera, turn = reframe(rng, source, aspect) if source else aim_in_panorama(rng, record["kind"], aspect, stretch)
    yaw = turn * COLUMN

    def locate(rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return source.project(rays) if source else panorama.to_map(_taller(rays, 1 / stretch))

    labels = _label_global(record, yaw)
    if in_city and record["probes"]:
        labels |= _label_probe(rng, record, camera, yaw)
    elif "ambient" in record:
        labels |= _label_tripod(rng, record, camera, yaw, stretch)
    cells = locate(camera.ray_grid(*mask_shape, yaw))
    if "sunlit" in record:
        known = resample(record["solid" if in_city else "labelled"], *cells)
        labels["sunlit"] = np.minimum(resample(record["sunlit"], *cells) / np.maximum(known, 0.1), 1)
        labels["sunlit_weight"] = known * (1 if in_city else GUESSED_SHADE_WEIGHT)
    if "albedo" in record:
        labels |= _label_albedo(record, cells)
    if "distance" in record:
        labels |= shape_labels(record, camera, yaw, *mask_shape) | {"has_shape": 1}
        labels["albedo_weight"] = labels["albedo_weight"] * labels["solid"][::2, ::2]
    sample = _blank(mask_shape) | labels
    _stretch_labels(sample, stretch)

    pixels = locate(camera.ray_grid(rows * PATCH, columns * PATCH, yaw))
    linear = resample(record["photo"], *pixels, "bicubic" if in_city and rng.random() < 0.6 else "bilinear")
    sample["image"], gain = develop(rng, linear, developed=record["kind"] in ("ldr", "street"))
    sample |= {name: np.roll(sample[name], -turn, 1) for name in MAPS}
    sample |= {name: sample[name] * gain for name in LIGHTS}
    if rng.random() < 0.5:
        _mirror(sample)
        camera = replace(camera, roll=-camera.roll)

    side = np.sqrt(np.prod(camera.frame))
    sample["camera"] = np.array([np.radians(camera.pitch), np.radians(camera.roll), np.log(side)])
    sample["ray_heights"] = camera.ray_grid(rows, columns)[..., 2].ravel()
    sample["rays"] = views.misjudged(rng, camera, rng.choice([0, 1, 2])).ray_grid(rows, columns)
    sample["lens"] = lens(views.slightly_misjudged(rng, camera))
    return {name: np.array(value, np.uint8 if name == "image" else np.float32) for name, value in sample.items()}


def _unpacked(record: Record) -> Record:
    kept = {name: record[name] for name in KEPT_PACKED if name in record}
    return shards.unpacked(record | dict.fromkeys(kept)) | kept


class Pictures:
    """Draws batches from a mix of cities and real panoramas. A batch has one picture shape."""

    def __init__(self, cities: list[Record], panoramas: list[Record], patches: int) -> None:
        self.patches = patches
        self.pools: dict[str, list[Record]] = {"city": [record | {"kind": "city"} for record in cities]}
        for record in panoramas:
            if "photo" in record:
                # Panoramas with a sun to learn from come up twice as often.
                self.pools.setdefault(record["kind"], []).extend(
                    [tripod.with_ground(shards.unpacked(record))] * (2 if record["sunny"] else 1)
                )
        self.kinds = [kind for kind in MIX if self.pools.get(kind)]
        if not self.kinds:
            raise SoldNetError("The dataset holds no pictures. Run `soldnet data` first")
        self.by_aspect: dict[float, list[Record]] = {}
        for record in self.pools["city"]:
            self.by_aspect.setdefault(record["camera"]["aspect"], []).append(record)

    def batch(self, rng: np.random.Generator, size: int) -> list[tuple[Sample, str]]:
        width, height = views.random_size(rng)
        pools = self.pools | {"city": self.by_aspect.get(width / height) or self.pools["city"]}
        patches, odds = round(self.patches * rng.choice(SHARPNESS)), np.cumsum([MIX[kind] for kind in self.kinds])
        # Every batch has each kind's share.
        kinds = [self.kinds[index] for index in odds.searchsorted((np.arange(size) + rng.random()) / size * odds[-1])]
        records = [pools[kind][rng.integers(len(pools[kind]))] for kind in kinds]
        return [(draw(rng, _unpacked(record), width / height, patches), record["file"]) for record in records]
