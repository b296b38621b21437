"""Estimate a photo's light."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from . import panorama, reach
from . import weights as stored
from .camera import Camera
from .errors import SoldNetError
from .formats import map_files
from .light.relight import Daylight, Relighter
from .lighting import Sun
from .networks import mirror
from .networks.backbone import PATCH
from .networks.factors import Factors
from .networks.global_light import GlobalLight
from .networks.local_light import LocalLightNet
from .networks.photo_net import SUN_GRID, PhotoNet, Reading, Seen, patch_grid, shown_radiance
from .photo import Photo, as_photo
from .scene import Scene
from .sun import hints_exif, sun_position, sun_shape
from .sun.hints_shadow import shadow_sun

READ_SIDE = 768  # photos are decoded at about this size, then resampled for the network
CAMERA_LIMITS = {"hfov": (1, 170), "pitch": (-90, 90), "roll": (-180, 180)}
SHADOW, PANORAMA = "a clicked shadow", "a panorama"
EXACT_CONE = 2.0  # degrees, for a sun that was measured
GPU_BATCH = 32  # photos at once. A CPU is as quick with one at a time


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def sun_gate(sunny: Any) -> Any:
    """How much of the sun to keep: all or none, but for a narrow band of doubt."""
    return ((sunny - 0.35) / 0.3).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Sight:
    """A photo after the backbone, which is the costly part and needs no camera."""

    photo: Photo
    seen: Seen
    seen_camera: Camera
    doubt: str | None

    @property
    def camera(self) -> Camera:
        """As seen, with the field of view that EXIF gives."""
        return replace(self.seen_camera, hfov=self.photo.hfov or self.seen_camera.hfov)


class _Values(NamedTuple):
    """The parts of one photo's reading that are needed off the device."""

    sun_probabilities: np.ndarray
    sunny: np.ndarray
    sky_radiance: np.ndarray
    sun_irradiance: np.ndarray
    sun_shape: np.ndarray
    mask: np.ndarray


def _given_angles(*angles: float | None) -> dict[str, float]:
    given = {name: value for name, value in zip(CAMERA_LIMITS, angles, strict=True) if value is not None}
    for name, value in given.items():
        low, high = CAMERA_LIMITS[name]
        if not (isinstance(value, int | float | np.number) and low <= value <= high):
            raise SoldNetError(f"{name} must be a number from {low} to {high} degrees, not {value!r}")
    return {name: float(value) for name, value in given.items()}


def _seen_camera(photo: Photo, pitch: float, roll: float, log_side: float) -> Camera:
    aspect = photo.size[0] / photo.size[1]
    hfov = 2 * np.arctan(np.exp(log_side) * aspect**0.5 / 2)
    hfov, pitch, roll = np.degrees([hfov, np.clip(pitch, -np.pi / 2, np.pi / 2), roll]).tolist()
    return Camera(hfov, pitch, roll, aspect)


class Estimator:
    def __init__(self, relighter: Relighter, network: PhotoNet) -> None:
        self._relighter, self._network = relighter, network
        self.device, self.cone_scale = relighter.device, float(network.cone_scale)
        self.batch_size = 1 if self.device.type == "cpu" else GPU_BATCH

    @classmethod
    def load(
        cls, weights: str | os.PathLike[str] | None = None, device: str | torch.device | None = None
    ) -> "Estimator":
        """Load the shipped weights, or a folder that `soldnet train` wrote, onto the best device."""
        folder = stored.SHIPPED if weights is None else Path(weights)
        try:
            target = torch.zeros(1, device=device or best_device()).device
        except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
            cause = str(error).splitlines()[0]
            raise SoldNetError(f"The device {device!r} cannot be used: {cause}") from error
        relighter = Relighter(
            stored.load(GlobalLight, folder, "global").to(target),
            stored.load(Factors, folder, "factors").to(target),
            stored.load(LocalLightNet, folder, "local").to(target),
        )
        network = stored.load_photo_net(folder).to(target)
        network.backbone.merge_adapters()
        if target.type == "cuda":  # nearly all the arithmetic; the light itself stays in single precision
            network.backbone.half()
        return cls(relighter, network)

    def estimate(
        self,
        photo: Any,
        hfov: float | None = None,
        pitch: float | None = None,
        roll: float | None = None,
        shadow: Sequence[ArrayLike] | None = None,
    ) -> Scene:
        """Estimate the light in a photo: a path, a file's bytes, or an sRGB uint8 array.

        Angles are degrees, as in `Camera`. Those not given come from EXIF, or else from the picture.
        `shadow` is the (u, v) of an upright thing's foot, of its top, and of its shadow's tip.
        """
        given = _given_angles(hfov, pitch, roll)
        sight = self.look(photo)
        return self.read(sight, replace(sight.camera, **given), shadow)

    def estimate_many(
        self, photos: Iterable[Any], hfov: float | None = None, pitch: float | None = None, roll: float | None = None
    ) -> Iterator[Scene]:
        """`estimate` for each photo in turn, `batch_size` of them at once."""
        given, photos = _given_angles(hfov, pitch, roll), iter(photos)
        return (
            scene
            for sights in iter(lambda: self.look_many(islice(photos, self.batch_size)), [])
            for scene in self.read_many(sights, [replace(sight.camera, **given) for sight in sights])
        )

    def look(self, photo: Any) -> Sight:
        """The first half of `estimate`."""
        return self.look_many([photo])[0]

    def read(self, sight: Sight, camera: Camera, shadow: Sequence[ArrayLike] | None = None) -> Scene:
        """The second half, which can be done again for another camera."""
        if shadow is not None and len(shadow) != 3:
            raise SoldNetError("A shadow is three points: an upright thing's foot, its top, and its shadow's tip")
        (scene,) = self.read_many([sight], [camera])
        if shadow is None:
            return scene
        azimuth, elevation = map(float, panorama.to_angles(shadow_sun(camera, *shadow)))
        sun = replace(scene.daylight.full_sun, azimuth=azimuth, elevation=elevation)
        daylight = replace(scene.daylight, full_sun=sun, weather=1.0)
        return replace(scene, daylight=daylight, sunny=1.0, sun_cone=EXACT_CONE, sun_source=SHADOW)

    @torch.inference_mode()
    def look_many(self, photos: Iterable[Any]) -> list[Sight]:
        """Neighbours of one shape go through the backbone together."""
        sights = []
        for (rows, columns), group in groupby((as_photo(photo, READ_SIDE) for photo in photos), self._grid):
            pictures = list(group)
            pixels = [np.array(Image.fromarray(one.pixels).resize((columns * PATCH, rows * PATCH))) for one in pictures]
            seen = self._network.look(mirror.with_mirror_images(self._stack(pixels).permute(0, 3, 1, 2)))
            cameras = mirror.merge_cameras(self._network.camera(seen)[0]).tolist()
            pairs = zip(*(part.split(2) for part in seen), strict=True)
            sights += [
                Sight(picture, Seen(*pair), _seen_camera(picture, *camera), reach.doubt(picture))
                for picture, pair, camera in zip(pictures, pairs, cameras, strict=True)
            ]
        return sights

    @torch.inference_mode()
    def read_many(self, sights: Sequence[Sight], cameras: Sequence[Camera]) -> list[Scene]:
        scenes = []
        for grid, group in groupby(zip(sights, cameras, strict=True), lambda pair: self._grid(pair[0].photo)):
            pairs = list(group)
            seen = Seen(*map(torch.cat, zip(*(sight.seen for sight, _ in pairs), strict=True)))
            rays = mirror.with_mirrored_rays(self._stack([camera.ray_grid(*grid) for _, camera in pairs]))
            reading = mirror.merge_readings(self._network.read(seen, rays))
            singles = (Reading(*parts) for parts in zip(*(part.split(1) for part in reading), strict=True))
            for pair, single, values in zip(pairs, singles, self._fetch(reading), strict=True):
                scenes.append(self._scene(*pair, single, values))
        return scenes

    def from_panorama(self, source: str | os.PathLike[str] | bytes | np.ndarray) -> Scene:
        """The light of an HDR panorama, to edit or to borrow from: an EXR or Radiance file, or a linear array."""
        radiance = map_files.checked(source) if isinstance(source, np.ndarray) else map_files.read_map(source)
        daylight, code = self._relighter.encode(radiance)
        distribution = np.zeros(SUN_GRID, np.float32)
        distribution.flat[(panorama.directions(*SUN_GRID) @ daylight.sun.direction).argmax()] = 1
        return Scene(
            camera=Camera(90, 0, 0, 1),
            seen_camera=Camera(90, 0, 0, 1),
            sunny=daylight.weather,
            sun_cone=EXACT_CONE,
            sun_source=PANORAMA,
            sun_distribution=distribution,
            doubt=None,
            mask=np.ones((1, 1), np.float32),
            daylight=daylight,
            relighter=self._relighter,
            read_points=lambda points: (code.expand(len(points), -1), torch.ones_like(points[:, :1])),
        )

    def from_file(self, source: Any) -> Scene:
        """The light of an HDR panorama's file, or else of a photo."""
        is_panorama = not isinstance(source, np.ndarray) and map_files.is_panorama(source)
        return self.from_panorama(source) if is_panorama else self.estimate(source)

    def _grid(self, photo: Photo) -> tuple[int, int]:
        return patch_grid(photo.size[0] / photo.size[1], self._network.patches)

    def _stack(self, arrays: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self.device)

    def _fetch(self, reading: Reading) -> list[_Values]:
        """One copy for each kind of value, however many photos there are."""
        parts = (
            reading.sun_logits.softmax(1),
            reading.sunny_logit.sigmoid(),
            reading.sky_radiance,
            reading.sun_irradiance,
            self._relighter.sun_shapes(reading.sun_code),
            reading.visibility_logits[:, 0].sigmoid(),
        )
        return [_Values(*values) for values in zip(*(part.cpu().numpy() for part in parts), strict=True)]

    def _scene(self, sight: Sight, camera: Camera, reading: Reading, values: _Values) -> Scene:
        cells = panorama.directions(*SUN_GRID).reshape(-1, 3)
        probabilities, source = hints_exif.fuse(cells, values.sun_probabilities, sight.photo.sun_hints)
        direction = sun_position.centre(cells, probabilities)
        azimuth, elevation = map(float, panorama.to_angles(direction))
        sun = Sun(azimuth, elevation, values.sun_irradiance, sun_shape.size(values.sun_shape))
        codes = reading.sky_code, reading.cloudy_code, reading.sun_code

        def read_points(points: Tensor) -> tuple[Tensor, Tensor]:
            codes, visibility = self._network.read_points(reading, points[None])
            return codes[0], visibility[0]

        return Scene(
            camera=camera,
            seen_camera=sight.seen_camera,
            sunny=float(values.sunny),
            sun_cone=min(sun_position.cone(cells, probabilities, direction) * self.cone_scale, 180),
            sun_source=source,
            sun_distribution=probabilities.reshape(SUN_GRID),
            doubt=sight.doubt,
            mask=values.mask,
            daylight=Daylight(*codes, values.sky_radiance, sun, float(sun_gate(values.sunny))),
            relighter=self._relighter,
            read_points=read_points,
            read_ground=lambda points: shown_radiance(reading, points[None])[0],
        )
