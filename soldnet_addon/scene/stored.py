"""The records that a .blend file keeps of its lighting, as JSON."""

from dataclasses import dataclass

import numpy as np

from ...model_core.camera import View
from ...model_core.edits import Edits
from ...model_core.geometry.mesh import Mark
from ...model_core.known_surface import KnownSurface
from ...model_core.look.values import Look
from ...model_core.worker.protocol import Bounce, Estimate, Point, Shadow, Source, Still


@dataclass(frozen=True)
class Applied:
    """The edits that the maps were made with. Gains and tints are nodes, and are not among them."""

    edits: Edits
    donors: tuple[str, ...]  # the names of their images


@dataclass(frozen=True)
class Ground:
    """The photo as it was laid on the scene."""

    height: float
    foot: Point  # as in `GroundPicture`
    reach: float
    view: View | None = None  # that stand-ins wear the photo through
    source: str = ""  # the key of what was laid
    look: Look | None = None


@dataclass(frozen=True, eq=False)
class Lighting:
    """A scene's estimate, and what it was made from."""

    estimate: Estimate
    bounce: Bounce | None
    picture: str  # the plate's `identity`
    view: View
    turn: int  # the EXIF orientation that stands the plate upright
    frame: int
    yaw: float  # that the maps are centred on
    disagreement: float
    applied: Applied
    exposures: tuple[float, ...]  # one, or one for each baked frame
    frames: tuple[int, int] | None = None  # the first and the last of a bake
    shadow: Shadow | None = None
    ground: Ground | None = None  # None with no composite
    shaped: str = ""  # the key of the stand-in mesh, if there is one
    marks: tuple[Mark, ...] = ()
    sunshine: tuple[float, ...] = (1,)  # one, or for each baked frame the share of the sun that clouds leave
    surface: KnownSurface | None = None

    def still(self, source: Source) -> Still:
        """What the worker was asked for."""
        return Still(source, self.view, self.shadow, self.surface)


@dataclass(frozen=True, eq=False)
class Standing:
    """Where a lit object stood, and what was found there."""

    point: np.ndarray
    size: np.ndarray
    bounds: np.ndarray  # (2, 3) in its own space
    pose: tuple[float, ...]  # what Live watches for a move
    uv: Point
    visibility: tuple[float, ...]  # one, or one for each baked frame
    across_edge: bool
    maps: int
    eye: np.ndarray | None = None  # that its sharp map is seen from
    path: np.ndarray | None = None  # (n, 3) some points of a bake
