"""Other ways to describe light: one code for a whole sky, spherical harmonics, and spherical Gaussians."""

from functools import cache
from itertools import pairwise, product

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...model_core.networks import hourglass, layers
from ...model_core.networks.global_light import SKY_SHAPE
from ...model_core.networks.local_light import LOCAL_SHAPE
from ...model_core.networks.photo_net import PhotoNet, Seen

SINGLE_CODE, AZIMUTHS = 64, 32
DEGREE, LOBES = 5, 24
HEAD_WIDTH = 256


class SingleCodeSky(nn.Module):
    """As in SkyNet: an autoencoder of the sky with its sun in it, turned so that the sun is in the middle."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.settings = {"width": width}
        self.encoder = layers.map_encoder(3, SKY_SHAPE[0], width // 2, SINGLE_CODE)
        widths = [width, width // 2, width // 4, width // 4]
        self.seed = layers.perceptron(SINGLE_CODE, 2 * width, width * 4 * 16)
        self.steps = nn.ModuleList(layers.RingConv(before + 3, after) for before, after in pairwise(widths))
        self.output = nn.Conv2d(widths[-1], 3, 1)

    def encode(self, sky: Tensor) -> Tensor:
        return layers.standardise(self.encoder(layers.log_map(sky)))

    def decode(self, code: Tensor) -> Tensor:
        maps = self.seed(code).unflatten(1, (-1, 4, 16))
        for step in self.steps:
            maps = layers.double(maps)
            rays = layers.directions(*maps.shape[2:], code.device).expand(len(code), -1, -1, -1)
            maps = F.gelu(step(torch.cat([maps, rays], 1)))
        return (self.output(maps).float() - 1).clamp(max=12).exp()


@cache
@torch.inference_mode(False)
def harmonics(device: torch.device) -> Tensor:
    """(36, 64, 128) orthonormal functions. On a sphere, the polynomials up to a degree span its harmonics."""
    x, y, z = layers.directions(*LOCAL_SHAPE, device).flatten(1)
    powers = sorted(product(range(DEGREE + 1), range(DEGREE + 1), (0, 1)), key=sum)[: (DEGREE + 1) ** 2]
    roots = layers.solid_angles(*LOCAL_SHAPE, device).expand(LOCAL_SHAPE).flatten().sqrt()
    basis = torch.linalg.qr(torch.stack([x**a * y**b * z**c * roots for a, b, c in powers], 1))
    return ((basis.Q * basis.R.diagonal().sign()).T / roots).unflatten(1, LOCAL_SHAPE)


def from_harmonics(coefficients: Tensor) -> Tensor:
    """(n, 108) -> (n, 3, 64, 128). Each channel's first number is the log of its energy, and scales the rest."""
    level, rest = coefficients.unflatten(1, (3, -1)).split([1, (DEGREE + 1) ** 2 - 1], 2)
    return torch.tensordot((level + 2).exp() * F.pad(rest, (1, 0), value=1), harmonics(coefficients.device), 1)


def from_gaussians(lobes: Tensor, rows: int) -> Tensor:
    """(n, 24 * 7) -> (n, 3, rows, 2 * rows). A lobe is an axis, a log sharpness and a log RGB energy."""
    rays, areas = layers.directions(rows, 2 * rows, lobes.device), layers.solid_angles(rows, 2 * rows, lobes.device)
    axis, sharpness, energy = lobes.unflatten(1, (LOBES, 7)).split([3, 1, 3], 2)
    homes = layers.directions(4, 8, lobes.device).flatten(1).T[:LOBES]
    peaks = F.normalize(homes + axis, dim=2) * (2 * sharpness + 2).clamp(max=8).exp()
    shares = (peaks @ rays.flatten(1) + areas.expand_as(rays[0]).flatten().log()).softmax(2)
    return ((energy.clamp(max=9) - 0.5).exp().mT @ shares).unflatten(2, rays.shape[1:]) / areas


def trunk_features(network: PhotoNet, seen: Seen, rays: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """What the estimator's own heads read: (n, a) of the whole photo, and (n, points, b) around each point."""
    reading, (answers, patches) = network.read(seen, rays), network.attend(seen, rays)
    whole = torch.cat([answers.flatten(1), patches.mean(1)], 1)
    visibility = hourglass.sample(reading.visibility_logits, points[:, :, None])[:, 0].sigmoid()
    around = [hourglass.patch_around(maps, points) for maps in (reading.features, reading.colours)]
    return whole, torch.cat([*around, 8 * visibility - 4], 2)


class Baselines(nn.Module):
    """A head for each, in place of the estimator's. Light is in units of the photo's mean colour."""

    def __init__(self, whole: int, around: int) -> None:
        super().__init__()
        self.settings = {"whole": whole, "around": around}

        def head(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(nn.Dropout(0.2), layers.perceptron(inputs, HEAD_WIDTH, HEAD_WIDTH, outputs))

        self.sky = head(whole, SINGLE_CODE + 3 + AZIMUTHS)
        self.harmonics, self.gaussians = head(whole + around, 3 * (DEGREE + 1) ** 2), head(whole + around, 7 * LOBES)

    def read_sky(self, whole: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The single code, the sky's RGB level, and logits over the sun's azimuth."""
        code, level, azimuth = self.sky(whole).float().split([SINGLE_CODE, 3, AZIMUTHS], 1)
        return code, (level + 0.8).exp(), azimuth

    def read_points(self, whole: Tensor, around: Tensor, rows: int = LOCAL_SHAPE[0]) -> tuple[Tensor, Tensor]:
        """A map of harmonics, and one of Gaussians with this many rows."""
        features = torch.cat([whole, around], 1)
        return from_harmonics(self.harmonics(features).float()), from_gaussians(self.gaussians(features).float(), rows)
