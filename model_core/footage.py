"""Many frames of one place: one sun and one sky for all of them, and each frame's exposure."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from . import colour, panorama
from .camera import View
from .errors import SoldNetError
from .estimator import READ_SIDE, Estimator
from .key_frames import METER_SIDE, key_frames
from .light import clouds
from .light.relight import Daylight, sun_gate
from .lighting import Sun
from .photo import Photo, as_photo
from .sampling import coverage, resample
from .scene import Scene
from .sun import sun_position

CLEAR = 0.85  # of the sun
MIN_OVERLAP, MAX_AGE = 0.6, 12  # a frame is metered against an earlier one while it shares this much with it


@dataclass(frozen=True, eq=False)
class Key:
    """A frame that the network has read."""

    index: int
    view: View
    scene: Scene
    pixels: np.ndarray


class Footage:
    """Add `frames` frames in order, then read `sun`, `exposures`, `sunshine` and `keys`."""

    def __init__(self, estimator: Estimator, frames: int) -> None:
        self._metered: list[float] = []  # each frame's brightness, relative to the first
        self._estimator, self._wanted = estimator, key_frames(frames)
        self._read: list[Key] = []
        self._waiting: list[tuple[int, View, Photo]] = []  # until they fill a batch
        self._reference: tuple[int, View, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self._metered)

    def side(self, index: int) -> int:
        """The size that a frame is read at. Most are only metered."""
        return READ_SIDE if index in self._wanted else METER_SIDE

    def add(self, frame: Any, view: View) -> None:
        """`frame` is as `Estimator.estimate` takes it, and `view` is its tracked camera."""
        index = len(self)
        photo = as_photo(frame, self.side(index))
        thumbnail = colour.luminance(colour.bytes_to_linear(as_photo(photo, METER_SIDE).pixels))
        self._metered.append(self._meter(index, view, thumbnail))
        if index in self._wanted:
            self._waiting.append((index, view, photo))
        for stale in ("keys", "_weather"):
            self.__dict__.pop(stale, None)
        if len(self._waiting) >= self._estimator.batch_size:
            self._read_waiting()

    def _read_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        sights = self._estimator.look_many(photo for _, _, photo in waiting)
        scenes = self._estimator.read_many(sights, [view.camera for _, view, _ in waiting])
        for (index, view, photo), scene in zip(waiting, scenes, strict=True):
            self._read.append(Key(index, view, scene, photo.pixels))

    @property
    def unfused(self) -> list[Key]:
        """The frames that the network read, each by itself."""
        self._read_waiting()
        return self._read

    def _meter(self, index: int, view: View, thumbnail: np.ndarray) -> float:
        """The exposure, from how the same directions look in this frame and in an earlier one."""
        exposure, renew = 1.0, True
        if self._reference:
            earlier, earlier_view, earlier_thumbnail = self._reference
            u, v = earlier_view.camera.project(view.camera.ray_grid(*thumbnail.shape, yaw=view.yaw), earlier_view.yaw)
            shared = coverage(u, v) == 1
            pairs = np.stack([thumbnail[shared], resample(earlier_thumbnail, u[shared], v[shared])])
            now, before = pairs[:, (pairs.min(0) > 0.01) & (pairs.max(0) < 0.6)]
            measured = len(now) > 50
            exposure = self._metered[earlier] * float(np.median(now / before)) if measured else self._metered[-1]
            renew = not measured or shared.mean() < MIN_OVERLAP or index - earlier >= MAX_AGE
        if renew:
            self._reference = index, view, thumbnail
        return exposure

    @cached_property
    def _weather(self) -> tuple[list[float], list[float]]:
        keys = self.unfused
        found = clouds.follow([clouds.Shown(key.view, key.scene, key.pixels) for key in keys]) if keys else None
        if not found:
            return self._metered, [1.0]
        known = np.isfinite(found[0])
        indices, frames, metered = (
            np.array([key.index for key in keys])[known],
            range(len(self)),
            np.array(self._metered),
        )
        # The meter took the cloud for a change of exposure.
        exposures = metered * np.interp(frames, indices, found[1][known] / metered[indices])
        return (exposures / exposures[0]).tolist(), np.interp(frames, indices, found[0][known]).tolist()

    @property
    def exposures(self) -> list[float]:
        """Each frame's gain, relative to the first."""
        return self._weather[0]

    @property
    def sunshine(self) -> list[float]:
        """Each frame's share of the sun, if a cloud passes over it; or else just one 1."""
        return self._weather[1]

    @property
    def _clear(self) -> list[Key]:
        """The frames that show the place with its sun out, if any do."""
        shares = np.broadcast_to(self.sunshine, len(self))
        return [key for key in self.unfused if shares[key.index] > CLEAR]

    @property
    def sun(self) -> Sun:
        """In the world of the views, and in the first frame's exposure."""
        first = self.keys[0]
        return replace(first.scene.sun, azimuth=panorama.wrap(first.scene.sun.azimuth + first.view.yaw))

    @cached_property
    def keys(self) -> list[Key]:
        """The clear frames that were read, all under the fused light, in the first frame's exposure."""
        if not self.unfused:
            raise SoldNetError("The footage has no frames")
        scenes, yaws = [key.scene for key in self._clear], [key.view.yaw for key in self._clear]
        sweep = min(float(np.ptp(np.unwrap(yaws, period=360))), 360) / scenes[0].camera.hfov
        distribution = sun_position.combine([scene.sun_distribution for scene in scenes], yaws, 1 + sweep)
        cells = panorama.directions(*distribution.shape).reshape(-1, 3)
        direction = sun_position.centre(cells, distribution.ravel())
        scale = self._estimator.cone_scale(scenes[0].camera)
        cone = min(sun_position.cone(cells, distribution.ravel(), direction) * scale, 180)
        azimuth, elevation = map(float, panorama.to_angles(direction))
        # A frame that shows only shade says little against the sun.
        odds = np.array([scene.sunny for scene in scenes])
        sunny = float(np.average(odds, weights=0.3 + odds))
        light = self._mean_daylight(odds + 0.05, float(sun_gate(np.float32(sunny))))

        def fused(key: Key) -> Key:
            # The frame was taken in the fused light at its own exposure, which the edit then takes out.
            gain = np.float32(self.exposures[key.index])
            sun = replace(light.full_sun, azimuth=panorama.wrap(azimuth - key.view.yaw), elevation=elevation)
            sun = replace(sun, irradiance=sun.irradiance * gain)
            scene = key.scene.taken_in(replace(light, full_sun=sun, sky_radiance=light.sky_radiance * gain))
            scene = replace(scene, estimated_daylight=key.scene.daylight, sunny=sunny, sun_cone=cone)
            scene = scene.edit(exposure=-np.log2(gain))
            source = f"{len(scenes)} frames" if len(scenes) > 1 else key.scene.sun_source
            return replace(key, scene=replace(scene, sun_source=source))

        return [fused(key) for key in self._clear]

    def _mean_daylight(self, sun_weights: np.ndarray, weather: float) -> Daylight:
        lights = [key.scene.daylight for key in self._clear]
        exposures = np.array([[self.exposures[key.index]] for key in self._clear])

        def level(values: list[np.ndarray], weights: np.ndarray | None = None) -> np.ndarray:
            return np.exp(np.average(np.log(values / exposures), 0, weights)).astype(np.float32)

        sky, cloudy, sun_code = (
            torch.stack([getattr(light, name) for light in lights]).mean(0)
            for name in ("sky_code", "cloudy_code", "sun_code")
        )
        suns = [light.full_sun for light in lights]
        sun = Sun(
            0, 0, level([one.irradiance for one in suns], sun_weights), float(np.median([one.size for one in suns]))
        )
        return Daylight(sky, cloudy, sun_code, level([light.sky_radiance for light in lights]), sun, weather)
