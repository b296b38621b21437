"""Between codes and light: the decoders that turn a daylight and a local code into maps, and their encoders."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from .. import colour, panorama
from ..edits import Edits, tinted
from ..errors import SoldNetError
from ..lighting import LocalLight, Sun
from ..networks import layers
from ..networks.factors import Factors
from ..networks.global_light import SKY_SHAPE, GlobalLight, heading
from ..networks.local_light import LOCAL_SHAPE, Illumination, LocalLightNet, compose
from ..sun import sun_shape
from . import skies

PANORAMA_WIDTH = 1024  # wider panoramas are reduced to this before their sun is cut out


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


class Relighter:
    def __init__(self, global_light: GlobalLight, factors: Factors, local_light: LocalLightNet) -> None:
        self._global, self._factors, self._local = global_light, factors, local_light
        self.device = next(local_light.parameters()).device

    def _tensor(self, array: np.ndarray) -> Tensor:
        """A batch of one. A map's channels come first."""
        tensor = torch.tensor(np.asarray(array, np.float32), device=self.device)[None]
        return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor

    def _illumination(self, daylight: Daylight) -> Illumination:
        sun = daylight.sun
        values = self._tensor(np.stack([sun.direction, daylight.sky_radiance, sun.irradiance]))
        return Illumination(daylight.sky_code, daylight.sun_code, *values.unbind(1))

    def sun_shapes(self, sun_codes: Tensor) -> Tensor:
        """(n, 16, 16) brightness, laid out as in `sun_shape`."""
        return layers.luminance(self._global.sun.decode(sun_codes))[:, 0]

    @torch.inference_mode()
    def sky(self, daylight: Daylight) -> Tensor:
        """(1, 3, 32, 128) the upper hemisphere, with no sun and no scenery."""
        light = self._illumination(daylight)
        kinds = [
            (daylight.weather, self._global.sky, daylight.sky_code, light.sun_direction),
            (1 - daylight.weather, self._global.cloudy, daylight.cloudy_code, heading(light.sun_direction)),
        ]
        sky = torch.stack([share * coder.decode(code, anchor) for share, coder, code, anchor in kinds if share]).sum(0)
        return sky * (light.sky_radiance / layers.mean_radiance(sky))[..., None, None]

    @torch.inference_mode()
    def local(self, daylight: Daylight, sky: Tensor, codes: Tensor, visibility: Tensor) -> list[LocalLight]:
        """The light at spots with these (n, 64) codes and (n, 1) sun visibilities."""
        light = Illumination(*(part.expand(len(codes), -1) for part in self._illumination(daylight)))
        silhouette = self._local.silhouette_logits(codes).sigmoid()
        layered = compose(sky, silhouette, *self._local.render(codes, light, visibility))
        spots = zip(visibility[:, 0].tolist(), *map(to_maps, layered), strict=True)
        return [LocalLight(daylight.sun, *spot) for spot in spots]

    @torch.inference_mode()
    def split(self, daylight: Daylight) -> LightFactors:
        code = daylight.sun_code if daylight.reshaped_code is None else daylight.reshaped_code
        sun, anchor = self._factors.sun.split(code), self._tensor(daylight.sun.direction)
        if daylight.weather >= 0.5:
            intensity, shape = self._factors.sky.split(daylight.sky_code, anchor)
        else:
            intensity, shape = self._factors.cloudy.split(daylight.cloudy_code, heading(anchor))
        sun_intensity = sun.intensity * daylight.level * daylight.weather
        parts = sun_intensity, sun.shape[0], sun.residual, intensity * daylight.level, shape[0]
        return LightFactors(*(part[0].cpu().numpy() for part in parts))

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

    @torch.inference_mode()
    def _with_sun_size(self, daylight: Daylight, size: float) -> Daylight:
        """The sun's code is joined again from a new shape, and its own intensity and residual."""
        shape = self._tensor(sun_shape.disc(max(size, sun_shape.CLEAR_SIZE))[..., None])
        code = self._factors.sun.join(self._factors.sun.split(daylight.sun_code)._replace(shape=shape))
        return replace(daylight, reshaped_code=code, full_sun=replace(daylight.full_sun, size=size))

    @torch.inference_mode()
    def _with_sky_shape(self, daylight: Daylight, shape: np.ndarray) -> Daylight:
        """The sky's codes are joined again from a new (32, 128) shape, and their own intensity."""
        maps, anchor = self._tensor(shape[..., None]), self._tensor(daylight.sun.direction)
        maps = maps / layers.mean_radiance(maps)[..., None, None]
        sky, cloudy = (
            factors.join(factors.split(code, towards)[0], maps, towards)
            for factors, code, towards in (
                (self._factors.sky, daylight.sky_code, anchor),
                (self._factors.cloudy, daylight.cloudy_code, heading(anchor)),
            )
        )
        return replace(daylight, sky_code=sky, cloudy_code=cloudy)

    @torch.inference_mode()
    def encode(self, radiance: np.ndarray) -> tuple[Daylight, Tensor]:
        """An HDR panorama's daylight, and the (1, 64) local code of where its camera stood."""
        if not radiance[: len(radiance) // 2].any():
            raise SoldNetError("The panorama shows no open sky: its upper half is black")
        split = skies.split_sun(panorama.resize(radiance, min(radiance.shape[1], PANORAMA_WIDTH)))
        open_sky, mask = map(self._tensor, skies.open_sky(split.upper, SKY_SHAPE[1]))
        clear = (mask > 0.9).float()
        mean = layers.mean_radiance(open_sky, clear)
        if not (level := float(layers.luminance(mean))) > 0:
            raise SoldNetError("The panorama shows no open sky")
        anchor = self._tensor(split.sun.direction)
        daylight = Daylight(
            sky_code=self._global.sky.encode(open_sky / level, clear, anchor),
            cloudy_code=self._global.cloudy.encode(open_sky / level, clear, heading(anchor)),
            sun_code=self._global.sun.encode(self._tensor(split.patch[..., None] * split.sun.irradiance / level)),
            sky_radiance=mean[0].cpu().numpy(),
            full_sun=replace(split.sun, irradiance=split.sun.irradiance.astype(np.float32)),
            weather=float(split.share >= skies.FAINT_SHARE),
        )
        silhouette = torch.cat([1 - mask, torch.ones_like(mask)], 2)
        appearance = self._tensor(panorama.resize(split.radiance, LOCAL_SHAPE[1])) * silhouette
        code = self._local.encode(appearance, silhouette, self._illumination(daylight), torch.ones_like(mean[:, :1]))
        return daylight, code
