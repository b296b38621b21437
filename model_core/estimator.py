"""Estimate a photo's light."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from . import hints_exif, map_files, panorama, reach, sun_position
from . import weights as stored
from .camera import Camera
from .errors import SoldNetError
from .hints_shadow import shadow_sun
from .lighting import Sun
from .networks import mirror
from .networks.backbone import PATCH
from .networks.factors import Factors
from .networks.global_light import GlobalLight
from .networks.local_light import LocalLightNet
from .networks.photo_net import SUN_GRID, PhotoNet, Reading, Seen, patch_grid, shown_radiance
from .photo import Photo, as_photo
from .relight import Daylight, Relighter
from .scene import Scene

READ_SIDE = 768  # photos are decoded at about this size, then resampled for the network
CAMERA_LIMITS = {"hfov": (1, 170), "pitch": (-90, 90), "roll": (-180, 180)}
SHADOW, PANORAMA = "a clicked shadow", "a panorama"
EXACT_CONE = 2.0  # degrees, for a sun that was measured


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


class Estimator:
    def __init__(self, relighter: Relighter, network: PhotoNet) -> None:
        self._relighter, self._network = relighter, network
        self.device, self.cone_scale = relighter.device, float(network.cone_scale)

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
        given = {
            name: value for name, value in zip(CAMERA_LIMITS, (hfov, pitch, roll), strict=True) if value is not None
        }
        for name, value in given.items():
            low, high = CAMERA_LIMITS[name]
            if not (isinstance(value, int | float | np.number) and low <= value <= high):
                raise SoldNetError(f"{name} must be a number from {low} to {high} degrees, not {value!r}")
        sight = self.look(photo)
        return self.read(sight, replace(sight.camera, **{name: float(given[name]) for name in given}), shadow)

    @torch.inference_mode()
    def look(self, photo: Any) -> Sight:
        """The first half of `estimate`."""
        picture = as_photo(photo, READ_SIDE)
        aspect = picture.size[0] / picture.size[1]
        rows, columns = patch_grid(aspect, self._network.patches)
        pixels = np.array(Image.fromarray(picture.pixels).resize((columns * PATCH, rows * PATCH)))
        seen = self._network.look(mirror.with_mirror_image(self._tensor(pixels).permute(0, 3, 1, 2)))
        pitch, roll, log_side = mirror.merge_cameras(self._network.camera(seen)[0])
        hfov = 2 * np.arctan(np.exp(log_side) * aspect**0.5 / 2)
        hfov, pitch, roll = np.degrees([hfov, np.clip(pitch, -np.pi / 2, np.pi / 2), roll]).tolist()
        return Sight(picture, seen, Camera(hfov, pitch, roll, aspect), reach.doubt(picture))

    @torch.inference_mode()
    def read(self, sight: Sight, camera: Camera, shadow: Sequence[ArrayLike] | None = None) -> Scene:
        """The second half, which can be done again for another camera."""
        if shadow is not None and len(shadow) != 3:
            raise SoldNetError("A shadow is three points: an upright thing's foot, its top, and its shadow's tip")
        rays = camera.ray_grid(*patch_grid(sight.seen_camera.aspect, self._network.patches))
        reading = mirror.merge_readings(self._network.read(sight.seen, mirror.with_mirrored_rays(self._tensor(rays))))
        cells, sunny = panorama.directions(*SUN_GRID).reshape(-1, 3), float(reading.sunny_logit.sigmoid())
        probabilities = reading.sun_logits[0].softmax(0).cpu().numpy()
        probabilities, source = hints_exif.fuse(cells, probabilities, sight.photo.sun_hints)
        direction = sun_position.centre(cells, probabilities)
        cone = min(sun_position.cone(cells, probabilities, direction) * self.cone_scale, 180)
        if shadow is not None:
            direction, cone, source, sunny = shadow_sun(camera, *shadow), EXACT_CONE, SHADOW, 1.0

        def read_points(points: Tensor) -> tuple[Tensor, Tensor]:
            codes, visibility = self._network.read_points(reading, points[None])
            return codes[0], visibility[0]

        return Scene(
            camera=camera,
            seen_camera=sight.seen_camera,
            sunny=sunny,
            sun_cone=cone,
            sun_source=source,
            sun_distribution=probabilities.reshape(SUN_GRID),
            doubt=sight.doubt,
            mask=reading.visibility_logits[0, 0].sigmoid().cpu().numpy(),
            daylight=self._daylight(reading, direction, sunny),
            relighter=self._relighter,
            read_points=read_points,
            read_ground=lambda points: shown_radiance(reading, points[None])[0],
        )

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

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array)[None].to(self.device)

    def _daylight(self, reading: Reading, direction: np.ndarray, sunny: float) -> Daylight:
        radiance, irradiance = torch.cat([reading.sky_radiance, reading.sun_irradiance]).cpu().numpy()
        azimuth, elevation = map(float, panorama.to_angles(direction))
        sun = Sun(azimuth, elevation, irradiance, self._relighter.sun_size(reading.sun_code))
        weather = float(sun_gate(np.float32(sunny)))
        return Daylight(reading.sky_code, reading.cloudy_code, reading.sun_code, radiance, sun, weather)
