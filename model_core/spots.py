"""What a photo says of the surroundings of its points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .camera import Camera
from .devices import Networks, Runner
from .networks.photo_net import Reading, shown_radiance
from .sight import Sight


class Spots(NamedTuple):
    codes: Tensor  # (n, 64) local codes
    sunlit: Tensor  # (n, 1) the probability of sun, were it out
    shown: Tensor  # (n, 3) the radiance that the photo shows there


@dataclass(frozen=True, eq=False)
class SpotReader:
    """A photo as the network has read it. No edit changes it, so a scene and its edits have the same one."""

    runner: Runner
    sight: Sight
    camera: Camera  # of the whole photo
    reading: Reading  # of the sight's content, as a batch of one

    def at(self, points: np.ndarray) -> Spots:
        """At (n, 2) points of the whole photo. One on its border is read at the nearest edge of its content."""
        inside = np.stack(self.sight.content.inside(*points.T), -1).clip(0, 1)
        return self.runner.run(_read, self.reading, torch.tensor(inside, dtype=torch.float32))


def _read(networks: Networks, reading: Reading, points: Tensor) -> Spots:
    codes, sunlit = networks.photo.read_points(reading, points[None])
    return Spots(codes[0], sunlit[0], shown_radiance(reading, points[None])[0])
