"""One photo's estimated light: the light at any point of it, and edits."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .camera import Camera
from .edits import Edits
from .errors import SoldNetError
from .formats.map_files import MapSource
from .geometry.surfaces import Geometry
from .light.reflections.own import OwnPanorama
from .light.reflections.sharp import SpotReflections, Surroundings
from .light.reflections.surroundings import PhotoSurroundings
from .light.relight import Daylight, LightFactors, Lighting, Relighter, to_maps
from .lighting import MAP_ROWS, USUAL_POINT, LocalLight, Sun
from .networks.local_light import ground_gains
from .networks.surroundings import Content
from .spots import SpotReader, Spots

POINTS_AT_ONCE = 32  # bounds the memory that many points take
EDITED = "an edit"


def sharpen(probability: Any) -> Any:
    """A probability of sun as a share of it. Fairly sure counts as sure, since half a sun is seldom right."""
    return ((probability - 0.25) / 0.5).clip(0, 1)


@dataclass(frozen=True)
class Donors:
    """The scenes that an edit takes parts from."""

    sun_from: "Scene | None" = None
    sky_from: "Scene | None" = None
    local_from: "Scene | None" = None

    def __post_init__(self) -> None:
        for name, donor in vars(self).items():
            if donor is not None and not isinstance(donor, Scene):
                raise SoldNetError(f"{name} must come from `estimate` or `from_panorama`, unlike {donor!r}")


NO_DONORS = Donors()


@dataclass(frozen=True, eq=False)
class Scene:
    camera: Camera  # the one that was used: as given, else from EXIF, else as seen
    seen_camera: Camera  # as the network sees it
    sunny: float  # the probability that the sun is out
    sun_cone: float  # degrees around the estimate that hold the true sun four times in five
    sun_source: str  # what the sun's direction rests on
    sun_distribution: np.ndarray = field(repr=False)  # (8, 32) probabilities over the upper hemisphere
    doubt: str | None  # why the photo is outside the model's reach, if it is
    mask: np.ndarray = field(repr=False)  # (rows, columns) the probability of sun over the photo, were it out
    daylight: Daylight = field(repr=False)
    relighter: Relighter = field(repr=False)
    spots: SpotReader | None = field(repr=False)  # None for a panorama, which has no photo
    surroundings: Surroundings = field(repr=False)  # what sharp maps show
    # The one content of every point, where the surroundings are a panorama's or a donor's
    fixed_content: Content | None = field(default=None, repr=False)
    fixed_visibility: float | None = None
    estimated_daylight: Daylight | None = field(default=None, repr=False)  # before any edit; None if there was none

    @property
    def sun(self) -> Sun:
        return self.daylight.sun

    @cached_property
    def _sky(self) -> Tensor:
        return self.relighter.sky(self.daylight)

    @property
    def sky(self) -> np.ndarray:
        """(32, 128, 3) the upper hemisphere, with no sun and no scenery."""
        return to_maps(self._sky)[0]

    @property
    def visibility(self) -> np.ndarray:
        """(rows, columns) over the photo, 0 shade .. 1 sun."""
        even = self.fixed_visibility if self.daylight.weather else 0
        return sharpen(self.mask) if even is None else np.full_like(self.mask, even)

    @property
    def factors(self) -> LightFactors:
        return self.relighter.split(self.daylight)

    @property
    def geometry(self) -> Geometry:
        """Distance and normals over the photo, worked out on first use. A panorama has level ground and sky."""
        return self.spots.geometry if self.spots else Geometry.level(self.camera, MAP_ROWS, MAP_ROWS)

    def at(self, u: float, v: float) -> LocalLight:
        """The light just above the surface that the photo shows at (u, v), 0..1 from its top left."""
        return self.at_points([(u, v)])[0]

    def at_points(self, points: ArrayLike) -> list[LocalLight]:
        """The light at each of (n, 2) points, which is quicker than one at a time."""
        try:
            spots = np.asarray(points, np.float32).reshape(-1, 2)
        except (TypeError, ValueError) as error:
            raise SoldNetError(f"A point is two numbers, u and v, unlike those of {points!r}") from error
        for u, v in spots[~((spots >= 0) & (spots <= 1)).all(1)]:
            raise SoldNetError(f"The point ({u:g}, {v:g}) is off the photo: u and v run from 0 to 1")
        batches = (spots[first : first + POINTS_AT_ONCE] for first in range(0, len(spots), POINTS_AT_ONCE))
        lights = [light for batch in batches for light in self.lit(self._read(batch))]
        return list(map(self._reflecting, lights, spots.tolist()))

    def _reflecting(self, light: LocalLight, point: list[float]) -> LocalLight:
        place = (point[0], point[1]) if self.fixed_content is None else None
        return replace(light, reflections=SpotReflections(self.surroundings, self.daylight, place))

    def _read(self, points: np.ndarray) -> Spots:
        count = len(points)
        if self.spots:
            spots = self.spots.at(points)
        else:
            spots = Spots(Content(torch.zeros(count, 0)), torch.ones(count, 1), torch.zeros(count, 3))
        return spots if self.fixed_content is None else spots._replace(content=self.fixed_content.repeated(count))

    def lit(self, spots: Spots) -> list[LocalLight]:
        """The light at spots that have been read from the photo."""

        def under(daylight: Daylight) -> Lighting:
            return Lighting(daylight, sharpen(spots.sunlit) * bool(daylight.weather))

        own = fixed = as_estimated = under(self.daylight)
        if self.fixed_visibility is not None and self.daylight.weather:
            fixed = Lighting(self.daylight, torch.full_like(spots.sunlit, self.fixed_visibility))
        if self.estimated_daylight and self.fixed_content is None:
            as_estimated = under(self.estimated_daylight)
        unfixed, lights, estimated = self.relighter.local(self._sky, spots.content, own, fixed, as_estimated)
        # Shade goes with hidden sky in the renderer's experience, but an edit of it leaves the sky alone.
        lights = [replace(light, sky_lit=other.sky_lit) for light, other in zip(lights, unfixed, strict=True)]
        if self.fixed_content is not None:
            return lights
        return list(map(_on_ground, lights, estimated, spots.shown))

    def edit(
        self,
        *,
        sun_azimuth: float | None = None,
        sun_elevation: float | None = None,
        sun_gain: float = 1,
        sun_tint: ArrayLike | None = None,
        sun_size: float | None = None,
        sky_gain: float = 1,
        sky_tint: ArrayLike | None = None,
        sky_shape: np.ndarray | None = None,
        sun_visibility: float | None = None,
        exposure: float = 0,
        sunny: bool | None = None,
        sun_from: "Scene | None" = None,
        sky_from: "Scene | None" = None,
        local_from: "Scene | None" = None,
    ) -> "Scene":
        """A new scene with some factors changed. `edits` gives the meanings and the limits."""
        changes = Edits(
            sun_azimuth=sun_azimuth,
            sun_elevation=sun_elevation,
            sun_gain=sun_gain,
            sun_tint=sun_tint,
            sun_size=sun_size,
            sky_gain=sky_gain,
            sky_tint=sky_tint,
            sky_shape=sky_shape,
            sun_visibility=sun_visibility,
            exposure=exposure,
            sunny=sunny,
        )
        return self.apply(changes, Donors(sun_from, sky_from, local_from))

    def reflecting(self, source: MapSource | np.ndarray | OwnPanorama) -> "Scene":
        """The same light, with sharp maps that show a panorama: a JPEG or HDR file, its bytes, or a linear array."""
        return replace(self, surroundings=source if isinstance(source, OwnPanorama) else OwnPanorama.read(source))

    def taken_in(self, daylight: Daylight) -> "Scene":
        """With a better estimate of the light that the photo was taken in. Unlike an edit, that relights nothing."""
        surroundings = PhotoSurroundings(self.spots, daylight) if self.spots else self.surroundings
        return replace(self, daylight=daylight, surroundings=surroundings)

    def apply(self, edits: Edits, donors: Donors = NO_DONORS) -> "Scene":
        """`edit`, with its arguments as values."""
        light = self.relighter.edited(_borrow(self.daylight, donors), edits)
        # Every point gets the donor's surroundings, and keeps its own sun or shade.
        content = donors.local_from._read(np.array([USUAL_POINT])).content if donors.local_from else self.fixed_content
        is_moved = edits.sun_azimuth is not None or edits.sun_elevation is not None
        return replace(
            self,
            daylight=light,
            estimated_daylight=self.estimated_daylight or self.daylight,
            sun_source=EDITED if is_moved else self.sun_source,
            fixed_visibility=self.fixed_visibility if edits.sun_visibility is None else float(edits.sun_visibility),
            surroundings=(donors.local_from or self).surroundings,
            fixed_content=content,
        )


def _on_ground(light: LocalLight, estimated: LocalLight, shown: Tensor) -> LocalLight:
    """The ground under a spot is the one part of its map that the photo shows, so it is scaled to match.

    That is judged on the estimate, so that an edit still relights the ground.
    """
    radiance = torch.from_numpy(estimated.sky_lit + estimated.sun_lit).permute(2, 0, 1)
    gains = to_maps(ground_gains(radiance[None], shown[None]))[0]
    return replace(light, sky_lit=light.sky_lit * gains, sun_lit=light.sun_lit * gains)


def _borrow(own: Daylight, donors: Donors) -> Daylight:
    """A donor has another exposure, so its light is scaled until the two skies are equally bright."""
    if donors.sun_from:
        sun = donors.sun_from.daylight
        irradiance = sun.full_sun.irradiance * np.float32(own.level / max(sun.level, 1e-20))
        full_sun = replace(own.full_sun, irradiance=irradiance, size=sun.full_sun.size)
        own = replace(
            own, sun_code=sun.sun_code, reshaped_code=sun.reshaped_code, full_sun=full_sun, weather=sun.weather
        )
    if donors.sky_from:
        sky = donors.sky_from.daylight
        radiance = sky.sky_radiance * np.float32(own.level / max(sky.level, 1e-20))
        own = replace(own, sky_code=sky.sky_code, cloudy_code=sky.cloudy_code, sky_radiance=radiance)
    return own
