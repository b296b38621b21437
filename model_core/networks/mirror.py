"""Weights that are `mirrored` read a photo and its mirror image, and the two opinions are averaged."""

import torch
from torch import Tensor

from .photo_net import SUN_GRID, Reading


def with_mirror_images(images: Tensor) -> Tensor:
    """(n, 3, H, W) -> (2n, 3, H, W), each photo followed by its mirror image."""
    return torch.stack([images, images.flip(3)], 1).flatten(0, 1)


def with_mirrored_rays(rays: Tensor) -> Tensor:
    """The same for (n, rows, columns, 3) rays."""
    mirrored = rays.flip(2)
    mirrored[..., 0] *= -1
    return torch.stack([rays, mirrored], 1).flatten(0, 1)


def merge_cameras(cameras: Tensor) -> Tensor:
    """(n, 3) pitch, roll and the log of the frame's side."""
    mirrored = cameras[1::2].clone()
    mirrored[:, 1] *= -1
    return (cameras[::2] + mirrored) / 2


def merge_readings(both: Reading) -> Reading:
    """A reading of each photo. Codes that have a left and a right stay those of the photo itself."""
    own, other = (Reading(*(part[side::2] for part in both)) for side in (0, 1))
    return own._replace(
        sun_logits=(own.sun_logits + other.sun_logits.unflatten(1, SUN_GRID).flip(2).flatten(1)) / 2,
        sunny_logit=(own.sunny_logit + other.sunny_logit) / 2,
        sun_code=(own.sun_code + other.sun_code) / 2,
        sky_radiance=(own.sky_radiance * other.sky_radiance).sqrt(),
        sun_irradiance=(own.sun_irradiance * other.sun_irradiance).sqrt(),
        visibility_logits=(own.visibility_logits + other.visibility_logits.flip(3)) / 2,
    )
