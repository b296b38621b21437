"""A photo made ready to be quilted: its sky told from its scenery, and what its top edge cuts off continued."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ... import colour, panorama
from ...camera import Camera, Window
from ...geometry.surfaces import Geometry
from ...lighting import Sun
from .layers import BLACK, COLOUR, SKY, blurred, planes, project, ramp, read, scaled

CLIPPED = 0.85  # the photo says only "at least this bright" from here up
GLARE = (12, 25)  # degrees from the sun, over which the photo's sky begins to count
GROWTH = 0.3  # of the photo's height, added above it
BLOCKS = 7  # across the photo, each continued by a patch of its own
GUIDE_COLUMNS = 96


@dataclass(frozen=True, eq=False)
class Source:
    """Maps of one size: the photo, and the rows added above it."""

    camera: Camera  # of them all
    maps: Tensor  # (6, rows, columns) `layers`, `presence` and `nearness`, which are often read together
    ground: Tensor  # (1, rows, columns) the share that is level ground
    glare: Tensor  # (1, rows, columns) nearness to the sun, 0..1
    leafiness: Tensor  # (1, rows, columns) 0 for walls .. 1 for foliage
    added: int  # rows

    @property
    def layers(self) -> Tensor:
        return self.maps[:4]

    @property
    def presence(self) -> Tensor:
        """(1, rows, columns) falls to 0 at the top, along a crown or a roofline where there is one."""
        return self.maps[4:5]

    @property
    def nearness(self) -> Tensor:
        """(1, rows, columns) 1 / depth along the camera's axis, in camera heights. 0 for sky."""
        return self.maps[5:]

    @property
    def lowered(self) -> Camera:
        """The camera, turned down until it sees the horizon. Scenery that is quilted by it never floats."""
        bottom = float(panorama.to_angles(self.camera.rays(0.5, 0.92))[1])
        return replace(self.camera, pitch=self.camera.pitch - max(bottom, 0))

    @classmethod
    def of(cls, pixels: np.ndarray, camera: Camera, geometry: Geometry, sky: np.ndarray, sun: Sun) -> "Source":
        """`geometry` is of the same view as the sRGB `pixels`. `sky` and `sun` are as estimated."""
        size = pixels.shape[:2]
        linear = planes(colour.bytes_to_linear(pixels))
        shape = scaled(planes(np.dstack([1 / geometry.distance, geometry.ground])), *size)
        guide = camera.ray_grid(max(round(GUIDE_COLUMNS / camera.aspect), 2), GUIDE_COLUMNS)
        u, v = (torch.from_numpy(place) for place in panorama.to_map(guide))
        behind = scaled(read(planes(sky).clamp(min=1e-6).log(), u, 2 * v), *size)
        angles = torch.tensor(panorama.angle_between(guide, sun.direction), dtype=torch.float32)
        glare = scaled(1 - ramp(angles[None], *GLARE), *size) * bool(sun.irradiance.any())
        depth = scaled(project(camera, planes(guide))[2][None], *size)

        is_sky = _sky_share(linear, is_far=shape[0] < 5e-4, has_shape=bool(geometry.sure.any()))
        leafiness = _leafiness(linear, is_sky, geometry)
        is_high = scaled(ramp(planes(guide)[2:], 0, 0.1), *size)[0]
        is_sky = is_sky.maximum(ramp(linear[2], 0.5, 0.9) * leafiness[0] * is_high)  # gaps between leaves
        layers = torch.cat([_over_sky(linear, is_sky, behind, glare), is_sky[None]])
        ground = ramp(shape[1:2], 0.4, 0.6)
        nearness = shape[:1] / depth
        maps = torch.cat([layers, nearness, ground, glare, leafiness])
        grown = _continued(maps, horizon=float((guide[..., 2] > 0).mean()))
        added = grown.shape[1] - size[0]
        layers, nearness, ground, glare, leafiness = grown.split([4, 1, 1, 1, 1])
        camera = camera.cropped(Window(top=-added / size[0]))
        maps = torch.cat([layers, _presence(layers, leafiness, added), nearness])
        return cls(camera, maps, ground, glare, leafiness, added)


def _sky_share(linear: Tensor, is_far: Tensor, has_shape: bool) -> Tensor:
    """Of what has no distance, sky is what is rich in blue. That also trims the shape's blunt outlines."""
    if not is_far.any():
        return torch.zeros_like(linear[0])
    red, _, blue = linear
    level = max(float(blue[is_far][::7].quantile(0.85)), 0.02 if has_shape else 0.15)
    is_bright = ramp(blue / level, 0.25, 0.55) * ramp(blue / (red + BLACK), 0.6, 0.9).maximum(ramp(red, 0.6, 0.9))
    is_blue = ramp(blue / (red + BLACK), 1.5, 2.2) * ramp(blue / level, 0.1, 0.25)
    is_dark_cloud = ramp(blurred(is_far[None].float(), linear.shape[2] / 32)[0], 0.9, 1) * ramp(
        blue / level, 0.04, 0.12
    )
    return is_bright.maximum(is_blue).maximum(is_dark_cloud * has_shape) * (
        blurred(is_far[None].float(), 4)[0] * 2
    ).clamp(max=1)


def _over_sky(linear: Tensor, is_sky: Tensor, behind: Tensor, glare: Tensor) -> Tensor:
    """Log colour, with the sky's as a ratio to the estimate. Around the sun it is evened out, so no copy shows one."""
    logs = (linear + BLACK).log()
    ratio = logs - behind
    ratio = ratio.lerp(ratio.clamp(min=0), ramp(linear, CLIPPED, 1))
    ratio = ratio.lerp(ratio.mean(0), ramp(linear.amin(0), 0.7, 0.95))  # white has lost its tint too
    clear = is_sky * (1 - glare)
    usual = (ratio * clear).sum((1, 2), keepdim=True) / (clear.sum() + 20)
    return logs.lerp(ratio.lerp(usual, glare), is_sky)


def _leafiness(linear: Tensor, is_sky: Tensor, geometry: Geometry) -> Tensor:
    """(1, rows, columns). Foliage is green and rough, or shows its underside, where walls stand upright."""
    size = max(round(96 * linear.shape[1] / linear.shape[2]), 4), 96
    red, green, blue = (scaled(linear, *size) + BLACK).log()
    overhang = -scaled(planes(geometry.normals[..., 2:]), *size)[0].clamp(max=0)
    roughness = (green - blurred(green[None], 3)[0]).abs()
    cues = torch.stack([green - (red + blue) / 2, roughness, overhang, torch.ones_like(red)])
    sums = blurred(cues * (1 - scaled(is_sky[None], *size)), 6)
    greenness, roughness, overhang = sums[:3] / (sums[3] + 1e-4)
    leafiness = ramp(greenness, 0.12, 0.28) * ramp(roughness, 0.03, 0.07) + ramp(overhang, 0.12, 0.28)
    return scaled(leafiness.clamp(max=1)[None], *linear.shape[1:])


def _continued(maps: Tensor, horizon: float) -> Tensor:
    """Add rows above maps that begin with layers and end with leafiness.

    Each block of columns goes on with the patch whose foot is most like that block's top.
    """
    rows, columns = maps.shape[1:]
    added, foot = round(rows * min(GROWTH, 0.55 * horizon)), max(rows // 14, 1)
    width = 2 * columns // (BLOCKS + 1)
    if added < 4 or width < 8:
        return maps
    step = max(columns // 128, 1)
    small = F.avg_pool2d(maps[:4] * torch.tensor([1, 1, 1, 3.0])[:, None, None], step)
    window = max(foot // step, 1), width // step
    first, last = -(-added // step), max(round(0.85 * horizon * rows) // step, -(-added // step) + window[0])
    feet = small[:, first:last].unfold(1, window[0], 1).unfold(2, window[1], 1).permute(1, 2, 0, 3, 4)
    lefts = np.linspace(0, columns - width, BLOCKS).astype(int)
    tops = torch.stack([small[:, : window[0], left // step :][..., : window[1]] for left in lefts])
    costs = torch.cdist(tops.flatten(1), feet.flatten(2).flatten(0, 1)).unflatten(1, feet.shape[:2])
    away = (torch.arange(feet.shape[1]) * step - torch.from_numpy(lefts)[:, None]).abs() / columns
    best = (costs * (1 + away[:, None])).flatten(1).argmin(1)

    band, weights = torch.zeros(len(maps), added + foot, columns), torch.zeros(columns)
    weight = torch.hann_window(width + 2, periodic=False)[1:-1] ** 4 + 1e-12
    for left, index in zip(lefts, best.tolist(), strict=True):
        row, column = divmod(index, feet.shape[1])
        row, column = min((first + row) * step, rows - foot), min(column * step, columns - width)
        band[..., left : left + width] += weight * maps[:, row - added : row + foot, column : column + width]
        weights[left : left + width] += weight
    band /= weights
    is_new = ramp(torch.arange(foot) + 0.5, 0.6 * foot, 0)[:, None] * maps[-1, :foot]
    joint = maps[:, :foot].lerp(band[:, added:], is_new)
    return torch.cat([band[:, :added], joint, maps[:, foot:]], 1)


def _presence(layers: Tensor, leafiness: Tensor, added: int) -> Tensor:
    """Sky fades out below the photo's top edge. Walls end on it, and trees grow a crown above it."""
    rows, columns = layers.shape[1:]
    above = (added - torch.arange(rows)[:, None] - 0.5) / rows
    fade = 1 - ramp(above, -0.1, 0)
    if not added:
        return fade.expand(1, rows, columns)
    edge = slice(added, added + max(rows // 16, 1))
    is_open = blurred(layers[SKY, edge].mean(0)[None, None], columns / 48)[0, 0] > 0.7
    places = torch.arange(columns) / rows
    to_sky = torch.where(is_open, (places[:, None] - places).abs(), 1).amin(1)
    leafy, most = blurred(leafiness[:, edge].mean(1, keepdim=True), columns / 6)[0], added / rows
    crown = 0.7 * most * (1 - (1 - (to_sky / (1.5 * most)).clamp(max=1)) ** 2).sqrt()
    # Foliage ends raggedly: its light parts give way first.
    brightness = layers[COLOUR][1:2].lerp(layers[COLOUR][1:2].mean(), layers[SKY])
    lumps = (blurred(brightness, columns / 160) - blurred(brightness, columns / 10))[0].clamp(-1, 1)
    height = ramp(leafy, 0.3, 0.7) * (crown - 0.3 * most * lumps * ramp(above, -0.02, 0.02))
    solid = ramp(height - above, 0, 0.006) * (1 - layers[SKY])
    # What a patch shows above a gap of sky would float.
    gaps = blurred(layers[SKY, None, : added + 1], columns / 64)[0].flip(0).cumsum(0).flip(0) / rows
    solid[: added + 1] *= ramp(gaps, 0.04, 0.025)
    # So would twigs that hang into the frame.
    sky = blurred(layers[SKY, None], columns / 48)[0]
    is_hanging = ramp(sky.flip(0).cumsum(0).flip(0) / rows, 0.06, 0.1) * ramp(above, -0.16, -0.1)
    is_sparse = is_hanging * ramp(blurred(sky[None, added:], columns / 5)[0, :1], 0.35, 0.5)
    presence = torch.where(above < 0, fade.lerp(torch.ones(()), 1 - layers[SKY]), solid)
    return (presence * (1 - is_sparse * (1 - layers[SKY] ** 4)))[None]
