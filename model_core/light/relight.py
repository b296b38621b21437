"""Between codes and light: the decoders that turn a daylight and a local code into maps, and their encoders."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import colour, panorama
from ..devices import Networks, Runner
from ..edits import Edits, tinted
from ..errors import SoldNetError
from ..lighting import SKY_SHAPE, LocalLight, Sun
from ..networks import layers
from ..networks.factors import SunParts
from ..networks.global_light import heading
from ..networks.local_light import LOCAL_SHAPE, Illumination, compose
from ..networks.surroundings import Content
from ..sun import sun_shape
from . import skies

PANORAMA_WIDTH = 1024  # wider panoramas are reduced to this before their sun is cut out


def sun_gate(sunny: Any) -> Any:
    """How much of the sun to keep: all or none, but for a narrow band of doubt."""
    return ((sunny - 0.35) / 0.3).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Daylight:
    """The light that is the same everywhere in a scene. Codes have a leading axis of 1."""

    sky_code: Tensor
    cloudy_code: Tensor
    sun_code: Tensor
    sky_radiance: np.ndarray  # RGB mean over the upper hemisphere
    full_sun: Sun  # supposing that it is out
    weather: float  # 0 overcast .. 1 sunny: how much of the sun, and of the sunny sky, is used
    # The sun's code with an edited shape. Its width does not alter what it bounces, so the renderer never sees this.
    reshaped_code: Tensor | None = None

    @property
    def sun(self) -> Sun:
        return replace(self.full_sun, irradiance=self.full_sun.irradiance * np.float32(self.weather))

    @property
    def level(self) -> float:
        """The sky's mean luminance, which is the unit of the codes."""
        return float(colour.luminance(self.sky_radiance))

    @property
    def illumination(self) -> Illumination:
        sun = self.sun
        values = map(_batched, (sun.direction, self.sky_radiance, sun.irradiance))
        return Illumination(self.sky_code, self.sun_code, *values)


@dataclass(frozen=True, eq=False)
class Lighting:
    """What some spots are rendered under."""

    daylight: Daylight
    visibility: Tensor  # (n, 1) the share of the sun that reaches each

    def lights(self, sky_lit: Tensor, sun_lit: Tensor) -> list[LocalLight]:
        spots = zip(self.visibility[:, 0].tolist(), to_maps(sky_lit), to_maps(sun_lit), strict=True)
        return [LocalLight(self.daylight.sun, *spot) for spot in spots]


@dataclass(frozen=True, eq=False)
class LightFactors:
    """HDSky's reading of a daylight's codes, in the photo's exposure."""

    sun_intensity: np.ndarray  # RGB irradiance
    sun_shape: np.ndarray  # (16, 16) shares of it, 8° across
    sun_residual: np.ndarray  # (10,)
    sky_intensity: np.ndarray  # RGB mean radiance
    sky_shape: np.ndarray  # (32, 128) brightness over the upper hemisphere, with a mean of 1


def to_maps(maps: Tensor) -> np.ndarray:
    """(n, channels, rows, width) -> (n, rows, width, channels)."""
    return maps.permute(0, 2, 3, 1).contiguous().cpu().numpy()


def _batched(array: np.ndarray) -> Tensor:
    """A batch of one. A map's channels come first."""
    tensor = torch.tensor(np.asarray(array, np.float32))[None]
    return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor


@dataclass(frozen=True)
class Relighter:
    """Each method takes and gives values on the CPU. The functions below it are the parts that run on the device."""

    runner: Runner

    def sky(self, daylight: Daylight) -> Tensor:
        """(1, 3, 32, 128) the upper hemisphere, with no sun and no scenery."""
        return self.runner.run(_decode_sky, daylight.illumination, daylight.cloudy_code, daylight.weather)

    def local(self, sky: Tensor, content: Content, *lightings: Lighting) -> list[list[LocalLight]]:
        """For each lighting, the light at spots with these surroundings. One pass renders each lighting once."""
        distinct, count = list(dict.fromkeys(lightings)), len(content.codes)
        parts = zip(*(lighting.daylight.illumination for lighting in distinct), strict=True)
        light = Illumination(*(torch.cat(part).repeat_interleave(count, 0) for part in parts))
        visibility = torch.cat([lighting.visibility for lighting in distinct])
        sky_lit, sun_lit = (maps.split(count) for maps in self.runner.run(_render, sky, content, light, visibility))
        rendered = dict(zip(distinct, map(Lighting.lights, distinct, sky_lit, sun_lit), strict=True))
        return [rendered[lighting] for lighting in lightings]

    def silhouettes(self, content: Content) -> np.ndarray:
        """(n, 64, 128) the share of each direction that is not sky."""
        logits = self.runner.run(lambda networks, given: networks.local_renderer.silhouette_logits(given), content)
        return logits[:, 0].sigmoid().numpy()

    def split(self, daylight: Daylight) -> LightFactors:
        sun_code = daylight.sun_code if daylight.reshaped_code is None else daylight.reshaped_code
        light = daylight.illumination._replace(sun_code=sun_code)
        sun, intensity, shape = self.runner.run(_split, light, daylight.cloudy_code, daylight.weather)
        return LightFactors(
            sun_intensity=sun.intensity[0].numpy() * daylight.level * daylight.weather,
            sun_shape=sun.shape[0, 0].numpy(),
            sun_residual=sun.residual[0].numpy(),
            sky_intensity=intensity[0].numpy() * daylight.level,
            sky_shape=shape[0, 0].numpy(),
        )

    def edited(self, daylight: Daylight, edits: Edits) -> Daylight:
        sun, exposure = daylight.full_sun, 2.0**edits.exposure
        sun = replace(
            sun,
            azimuth=sun.azimuth if edits.sun_azimuth is None else panorama.wrap(float(edits.sun_azimuth)),
            elevation=sun.elevation if edits.sun_elevation is None else float(edits.sun_elevation),
            irradiance=tinted(sun.irradiance, edits.sun_tint, "sun_tint") * np.float32(edits.sun_gain * exposure),
        )
        radiance = tinted(daylight.sky_radiance, edits.sky_tint, "sky_tint") * np.float32(edits.sky_gain * exposure)
        weather = daylight.weather if edits.sunny is None else float(bool(edits.sunny))
        daylight = replace(daylight, full_sun=sun, sky_radiance=radiance, weather=weather)
        if edits.sun_size is not None:
            daylight = self._with_sun_size(daylight, float(edits.sun_size))
        if edits.sky_shape is not None:
            daylight = self._with_sky_shape(daylight, np.asarray(edits.sky_shape))
        return daylight

    def _with_sun_size(self, daylight: Daylight, size: float) -> Daylight:
        shape = _batched(sun_shape.disc(max(size, sun_shape.CLEAR_SIZE))[..., None])
        code = self.runner.run(_reshape_sun, daylight.sun_code, shape)
        return replace(daylight, reshaped_code=code, full_sun=replace(daylight.full_sun, size=size))

    def _with_sky_shape(self, daylight: Daylight, shape: np.ndarray) -> Daylight:
        light, maps = daylight.illumination, _batched(shape[..., None])
        sky_code, cloudy_code = self.runner.run(_reshape_sky, light, daylight.cloudy_code, maps)
        return replace(daylight, sky_code=sky_code, cloudy_code=cloudy_code)

    def encode(self, radiance: np.ndarray) -> tuple[Daylight, Tensor]:
        """An HDR panorama's daylight, and the (1, 64) local code of where its camera stood."""
        if not radiance[: len(radiance) // 2].any():
            raise SoldNetError("The panorama shows no open sky: its upper half is black")
        split = skies.split_sun(panorama.resize(radiance, min(radiance.shape[1], PANORAMA_WIDTH)))
        open_sky, mask = map(_batched, skies.open_sky(split.upper, SKY_SHAPE[1]))
        clear = (mask > 0.9).float()
        mean = layers.mean_radiance(open_sky, clear)
        if not (level := float(layers.luminance(mean))) > 0:
            raise SoldNetError("The panorama shows no open sky")
        sun = _batched(split.patch[..., None] * split.sun.irradiance / level)
        daylight = Daylight(
            *self.runner.run(_encode_daylight, open_sky / level, clear, sun, _batched(split.sun.direction)),
            sky_radiance=mean[0].numpy(),
            full_sun=replace(split.sun, irradiance=split.sun.irradiance.astype(np.float32)),
            weather=float(split.share >= skies.FAINT_SHARE),
        )
        silhouette = torch.cat([1 - mask, torch.ones_like(mask)], 2)
        appearance = _batched(panorama.resize(split.radiance, LOCAL_SHAPE[1])) * silhouette
        return daylight, self.runner.run(_encode_surroundings, appearance, silhouette, daylight.illumination)


def _decode_sky(networks: Networks, light: Illumination, cloudy_code: Tensor, weather: float) -> Tensor:
    share = torch.full_like(cloudy_code[:, :1], weather)
    sky = networks.global_light.decode_sky(light.sky_code, cloudy_code, light.sun_direction, share)
    return sky * light.sky_radiance[..., None, None]


def _render(
    networks: Networks, sky: Tensor, content: Content, light: Illumination, visibility: Tensor
) -> tuple[Tensor, Tensor]:
    """`light` and `visibility` go through the spots once for each lighting."""
    lightings, renderer = len(visibility) // len(content.codes), networks.local_renderer
    silhouette = renderer.silhouette_logits(content).sigmoid().repeat(lightings, 1, 1, 1)
    return compose(sky, silhouette, *renderer.render(content.repeated(lightings), light, visibility))


def _split(
    networks: Networks, light: Illumination, cloudy_code: Tensor, weather: float
) -> tuple[SunParts, Tensor, Tensor]:
    """The sun's parts, and the sky's intensity and shape."""
    factors = networks.factors
    sun = factors.sun.split(light.sun_code)
    if weather >= 0.5:
        return sun, *factors.sky.split(light.sky_code, light.sun_direction)
    return sun, *factors.cloudy.split(cloudy_code, heading(light.sun_direction))


def _reshape_sun(networks: Networks, code: Tensor, shape: Tensor) -> Tensor:
    """The sun's code, joined again from a new shape and its own intensity and residual."""
    factors = networks.factors.sun
    return factors.join(factors.split(code)._replace(shape=shape))


def _reshape_sky(networks: Networks, light: Illumination, cloudy_code: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
    """The sunny and the cloudy code, joined again from a new shape and their own intensity."""
    shape = shape / layers.mean_radiance(shape)[..., None, None]
    kinds = [
        (networks.factors.sky, light.sky_code, light.sun_direction),
        (networks.factors.cloudy, cloudy_code, heading(light.sun_direction)),
    ]
    sunny, cloudy = (factors.join(factors.split(code, anchor)[0], shape, anchor) for factors, code, anchor in kinds)
    return sunny, cloudy


def _encode_daylight(
    networks: Networks, sky: Tensor, clear: Tensor, sun: Tensor, anchor: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The sky's, the cloudy and the sun's codes."""
    coder = networks.global_light
    return coder.sky.encode(sky, clear, anchor), coder.cloudy.encode(sky, clear, heading(anchor)), coder.sun.encode(sun)


def _encode_surroundings(networks: Networks, appearance: Tensor, silhouette: Tensor, light: Illumination) -> Tensor:
    return networks.local_light.encode(appearance, silhouette, light, appearance.new_ones(1, 1))
