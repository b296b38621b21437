"""Estimate a photo's light."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from . import panorama, reach
from . import weights as stored
from .camera import Camera, KnownAngles, Window
from .devices import Networks, Runner
from .errors import SoldNetError
from .formats import map_files
from .known_surface import KnownSurface
from .light import hints_exposure
from .light.matching import matched
from .light.reflections.own import OwnPanorama
from .light.reflections.surroundings import PhotoSurroundings
from .light.relight import Daylight, Relighter, sun_gate
from .lighting import Sun
from .networks import layers, mirror
from .networks.backbone import PATCH
from .networks.photo_net import SUN_GRID, Reading, Seen, patch_grid
from .networks.surroundings import Content
from .photo import Photo, as_photo
from .sampling import uncropped
from .scene import Scene
from .sight import Sight, seen_camera
from .spots import SpotReader
from .sun import hints_exif, sun_position, sun_shape, view_kinds
from .sun.hints_shadow import shadow_sun

READ_SIDE = 768  # photos are decoded at about this size, then resampled for the network
SHADOW, PANORAMA = "a clicked shadow", "a panorama"
EXACT_CONE = 2.0  # degrees, for a sun that was measured
GPU_BATCH = 32  # photos at once. A CPU is as quick with one at a time


class Estimator:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._relighter = runner, Relighter(runner)
        self._cone_scales = runner.run(lambda networks: networks.photo.cone_scale).numpy()
        self.batch_size = 1 if self.device.type == "cpu" else GPU_BATCH

    @classmethod
    def load(
        cls, weights: str | os.PathLike[str] | None = None, device: str | torch.device | None = None
    ) -> "Estimator":
        """Load the shipped weights, or a folder that `soldnet train` wrote, onto the best device."""
        return cls(Runner(stored.SHIPPED if weights is None else Path(weights), device))

    @property
    def device(self) -> torch.device:
        return self._runner.device

    @property
    def fallback(self) -> str | None:
        """Why the CPU took over from an accelerator, if it did. That is also a warning, given once."""
        return self._runner.fallback

    def cone_scale(self, camera: Camera) -> float:
        """How much wider than its own distribution says the sun's cone must be, for such a view."""
        return view_kinds.cone_scale(self._cone_scales, camera)

    def estimate(
        self,
        photo: Any,
        hfov: float | None = None,
        pitch: float | None = None,
        roll: float | None = None,
        shadow: Sequence[ArrayLike] | None = None,
        surface: tuple[ArrayLike, ArrayLike | str] | KnownSurface | None = None,
    ) -> Scene:
        """Estimate the light in a photo: a path, a file's bytes, or an sRGB uint8 array.

        Angles are degrees, as in `Camera`. Those not given come from EXIF, or else from the picture.
        `shadow` is the (u, v) of an upright thing's foot, of its top, and of its shadow's tip.
        `surface` is a (u, v) on level ground, and its linear albedo: a number, an RGB or a material's name.
        """
        known = None if surface is None else KnownSurface.of(surface)
        given = KnownAngles(hfov, pitch, roll)
        sight = self.look(photo)
        scene = self.read(sight, sight.camera_with(given), shadow)
        return matched(scene, sight.photo.pixels, known) if known else scene

    def estimate_many(
        self, photos: Iterable[Any], hfov: float | None = None, pitch: float | None = None, roll: float | None = None
    ) -> Iterator[Scene]:
        """`estimate` for each photo in turn, `batch_size` of them at once."""
        given, photos = KnownAngles(hfov, pitch, roll), iter(photos)
        return (
            scene
            for sights in iter(lambda: self.look_many(islice(photos, self.batch_size)), [])
            for scene in self.read_many(sights, [sight.camera_with(given) for sight in sights])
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
        return replace(scene.taken_in(daylight), sunny=1.0, sun_cone=EXACT_CONE, sun_source=SHADOW)

    def look_many(self, photos: Iterable[Any]) -> list[Sight]:
        """Neighbours of one shape go through the backbone together."""
        sights = []
        for (rows, columns), group in groupby((as_photo(photo, READ_SIDE) for photo in photos), self._grid):
            pictures = list(group)
            contents = [replace(one, pixels=_content(one).cut(one.pixels)) for one in pictures]
            pixels = [Image.fromarray(one.pixels).resize((columns * PATCH, rows * PATCH)) for one in contents]
            seen, cameras = self._runner.run(_look, torch.from_numpy(np.array(pixels)))
            each = zip(*(part.chunk(len(pictures)) for part in seen), strict=True)
            for photo, parts, angles in zip(pictures, each, cameras.tolist(), strict=True):
                camera = seen_camera(_aspect(photo), _content(photo), *angles)
                sights.append(Sight(photo, _content(photo), Seen(*parts), camera, reach.doubt(photo)))
        return sights

    def read_many(self, sights: Sequence[Sight], cameras: Sequence[Camera]) -> list[Scene]:
        scenes = []
        for grid, group in groupby(zip(sights, cameras, strict=True), lambda pair: self._grid(pair[0].photo)):
            pairs = list(group)
            seen = Seen(*map(torch.cat, zip(*(sight.seen for sight, _ in pairs), strict=True)))
            rays = np.stack([camera.cropped(sight.content).ray_grid(*grid) for sight, camera in pairs])
            reading, shapes = self._runner.run(_read, seen, torch.from_numpy(rays))
            singles = (Reading(*parts) for parts in zip(*(part.split(1) for part in reading), strict=True))
            for pair, single, shape in zip(pairs, singles, shapes.numpy(), strict=True):
                scenes.append(self._scene(*pair, single, sun_shape.size(shape)))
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
            spots=None,
            surroundings=OwnPanorama.of(radiance),
            fixed_content=Content(code),
        )

    def from_file(self, source: Any) -> Scene:
        """The light of an HDR panorama's file, or else of a photo."""
        is_panorama = not isinstance(source, np.ndarray) and map_files.is_panorama(source)
        return self.from_panorama(source) if is_panorama else self.estimate(source)

    def _grid(self, photo: Photo) -> tuple[int, int]:
        return patch_grid(_content(photo).aspect(_aspect(photo)), self._runner.networks.photo.patches)

    def _scene(self, sight: Sight, camera: Camera, reading: Reading, sun_size: float) -> Scene:
        cells, seen_sun = panorama.directions(*SUN_GRID).reshape(-1, 3), reading.sun_logits[0].softmax(0).numpy()
        probabilities, source = hints_exif.fuse(cells, seen_sun, sight.photo.sun_hints)
        direction = sun_position.centre(cells, probabilities)
        azimuth, elevation = map(float, panorama.to_angles(direction))
        sunny = reading.sunny_logit[0].sigmoid()
        daylight = Daylight(
            sky_code=reading.sky_code,
            cloudy_code=reading.cloudy_code,
            sun_code=reading.sun_code,
            sky_radiance=reading.sky_radiance[0].numpy(),
            full_sun=Sun(azimuth, elevation, reading.sun_irradiance[0].numpy(), sun_size),
            weather=float(sun_gate(sunny)),
        )
        daylight, sunny = hints_exposure.weighed(daylight, float(sunny), sight.photo.exposure_value)
        spots = SpotReader(self._runner, sight, camera, reading)
        return Scene(
            camera=camera,
            seen_camera=sight.seen_camera,
            sunny=sunny,
            sun_cone=min(sun_position.cone(cells, probabilities, direction) * self.cone_scale(camera), 180),
            sun_source=source,
            sun_distribution=probabilities.reshape(SUN_GRID),
            doubt=sight.doubt,
            mask=uncropped(reading.visibility_logits[0, 0].sigmoid().numpy(), sight.content),
            daylight=daylight,
            relighter=self._relighter,
            spots=spots,
            surroundings=PhotoSurroundings(spots, daylight),
        )


def _aspect(photo: Photo) -> float:
    return photo.size[0] / photo.size[1]


def _content(photo: Photo) -> Window:
    return Window(*photo.content)


def _look(networks: Networks, images: Tensor) -> tuple[Seen, Tensor]:
    """(n, rows, columns, 3) sRGB bytes -> what is seen of each, and its camera's angles."""
    network, images = networks.photo, images.permute(0, 3, 1, 2)
    seen = network.look(mirror.with_mirror_images(images) if network.mirrored else images)
    cameras = network.camera(seen)[0]
    return seen, mirror.merge_cameras(cameras) if network.mirrored else cameras


def _read(networks: Networks, seen: Seen, rays: Tensor) -> tuple[Reading, Tensor]:
    """The photos' reading, and their suns' (n, 16, 16) brightness, laid out as in `sun_shape`."""
    if networks.photo.mirrored:
        reading = mirror.merge_readings(networks.photo.read(seen, mirror.with_mirrored_rays(rays)))
    else:
        reading = networks.photo.read(seen, rays)
    return reading, layers.luminance(networks.global_light.sun.decode(reading.sun_code))[:, 0]
