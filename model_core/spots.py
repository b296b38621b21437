"""What a photo says of the surroundings of its points."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .camera import Camera
from .devices import Networks, Runner
from .geometry.estimate import estimate_geometry
from .geometry.surfaces import Geometry
from .networks.lifting import Lifted, lift
from .networks.photo_net import Reading, Seen, shown_radiance
from .networks.shape_net import lens
from .networks.surroundings import Content
from .sight import Sight


class Spots(NamedTuple):
    content: Content
    sunlit: Tensor  # (n, 1) the probability of sun, were it out
    shown: Tensor  # (n, 3) the radiance that the photo shows there


@dataclass(frozen=True, eq=False)
class SpotReader:
    """A photo as the network has read it. No edit changes it, so a scene and its edits have the same one."""

    runner: Runner
    sight: Sight
    camera: Camera  # of the whole photo
    reading: Reading  # of the sight's content, as a batch of one

    @cached_property
    def geometry(self) -> Geometry:
        return estimate_geometry(self.runner, self.sight, self.camera)

    @cached_property
    def _lifted(self) -> Lifted | None:
        """From the shape network's quick pass over the tokens that the estimate already has."""
        lenses = torch.from_numpy(lens(self.camera.cropped(self.sight.content)))[None]
        return self.runner.run(_lift, self.sight.unmirrored, self.reading, lenses)

    def at(self, points: np.ndarray) -> Spots:
        """At (n, 2) points of the whole photo. One on its border is read at the nearest edge of its content."""
        inside = np.stack(self.sight.content.inside(*points.T), -1).clip(0, 1)
        return self.runner.run(_read, self.reading, self._lifted, torch.tensor(inside, dtype=torch.float32))


def _lift(networks: Networks, seen: Seen, reading: Reading, lenses: Tensor) -> Lifted | None:
    if networks.shape is None or networks.surroundings is None:
        return None
    return lift(networks.shape.survey(seen, lenses), reading, lenses)


def _read(networks: Networks, reading: Reading, lifted: Lifted | None, points: Tensor) -> Spots:
    codes, sunlit = networks.photo.read_points(reading, points[None])
    content = Content(codes[0])
    if networks.surroundings and lifted:
        content = networks.surroundings.encode(lifted, reading, points[None], codes)
    return Spots(content, sunlit[0], shown_radiance(reading, points[None])[0])
