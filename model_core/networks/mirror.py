"""The network reads a photo and its mirror image, and their opinions are averaged: two cheap witnesses."""

import torch
from torch import Tensor

from .photo_net import SUN_GRID, Reading


def with_mirror_image(image: Tensor) -> Tensor:
    """(1, 3, H, W) -> a batch of two."""
    return torch.cat([image, image.flip(3)])


def with_mirrored_rays(rays: Tensor) -> Tensor:
    """(1, rows, columns, 3) -> a batch of two."""
    mirrored = rays.flip(2)
    mirrored[..., 0] *= -1
    return torch.cat([rays, mirrored])


def merge_cameras(cameras: Tensor) -> list[float]:
    """Pitch, roll and the log of the frame's side."""
    (pitch, roll, side), (other_pitch, other_roll, other_side) = cameras.tolist()
    return [(pitch + other_pitch) / 2, (roll - other_roll) / 2, (side + other_side) / 2]


def merge_readings(both: Reading) -> Reading:
    """A reading of one photo. Codes that have a left and a right stay those of the photo itself."""
    sun, mask = both.sun_logits.unflatten(1, SUN_GRID), both.visibility_logits
    return Reading(*(part[:1] for part in both))._replace(
        sun_logits=(sun[:1] + sun[1:].flip(2)).flatten(1) / 2,
        sunny_logit=both.sunny_logit.mean(0, keepdim=True),
        sun_code=both.sun_code.mean(0, keepdim=True),
        sky_radiance=both.sky_radiance.prod(0, keepdim=True).sqrt(),
        sun_irradiance=both.sun_irradiance.prod(0, keepdim=True).sqrt(),
        visibility_logits=(mask[:1] + mask[1:].flip(3)) / 2,
    )
