"""What Blender can ask of the worker, and what it is told. Points and azimuths are in Blender's world.

Maps are Radiance files, which Blender packs as they are. A request names its pictures by `Source`. Their contents
are sent, by `Keep`, only when the worker says that it lacks them, so a photo reaches it once.
"""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, get_args

import numpy as np

from ..camera import Camera, View
from ..edits import Edits
from ..geometry.mesh import Mark
from ..known_surface import KnownSurface
from ..lighting import Sun
from ..look.values import Look
from ..sun.hints_exif import Candidate

Reply = TypeVar("Reply")
Point = tuple[float, float]  # (u, v)
Triple = tuple[float, float, float]
Shadow = tuple[Point, ...]  # an upright thing's foot, its top, and its shadow's tip
Role = Literal["photo", "donor", "reflected"]  # the plate; what lends part of its light; a panorama to reflect
Content = str | bytes | np.ndarray  # a path, a file's bytes, or sRGB pixels


@dataclass(frozen=True)
class Notes:
    """What a loaded photo's metadata said of its light and its camera. It does not tell where the photo was taken."""

    key: str  # of the plate's content
    name: str  # of the plate's file, should it be unpacked
    bytes: int
    size: tuple[int, int]
    hfov: float | None = None
    pitch: float | None = None
    roll: float | None = None
    exposure_value: float | None = None
    sun_hints: tuple[Candidate, ...] = ()


@dataclass(frozen=True)
class Source:
    """A picture."""

    key: str  # changes with its content
    name: str
    turn: int = 1  # the EXIF orientation that stands it upright
    notes: Notes | None = None
    role: Role = "photo"


@dataclass(frozen=True)
class DonorSources:
    sun_from: Source | None = None
    sky_from: Source | None = None
    local_from: Source | None = None
    reflect_from: Source | None = None


@dataclass(frozen=True)
class Still:
    """A photo, and all that its estimate depends on."""

    source: Source
    view: View
    shadow: Shadow | None = None
    surface: KnownSurface | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    """The light of the whole scene. The sun's direction and size are as estimated, whatever the edits."""

    sun: Sun
    sky_radiance: np.ndarray
    sun_source: str
    sun_cone: float
    sunny: float
    doubt: str


@dataclass(frozen=True, eq=False)
class Spot:
    """Where a thing stands."""

    path: np.ndarray  # (frames, 3)
    size: np.ndarray
    eye: np.ndarray | None = None  # its middle, if its map is to be sharp
    bottoms: np.ndarray | None = None  # (frames,) its own heights, if it may stand on something in the photo


@dataclass(frozen=True, eq=False)
class SpotLight:
    sky_lit: bytes  # several maps are stacked, the first at the bottom
    sun_lit: bytes
    maps: int
    path: np.ndarray  # where it was found to stand
    uv: Point
    visibility: tuple[float, ...]  # for each frame, as estimated
    across_edge: bool = False
    detail: bytes | None = None  # the factor that makes the maps sharp


@dataclass(frozen=True, eq=False)
class Bounce:
    """RGB on level ground, and the power that matches a rendered shadow to the photo's."""

    diffuse: np.ndarray
    direct: np.ndarray
    exponent: np.ndarray


@dataclass(frozen=True, eq=False)
class Laid:
    """The photo's colour and sun visibility, as the camera saw them and as a `GroundPicture`, and its look."""

    view: View
    photo: bytes
    sunlit: bytes
    foot: Point
    reach: float
    ground_photo: bytes
    ground_sunlit: bytes
    look: Look


@dataclass(frozen=True, eq=False)
class Lit:
    estimate: Estimate
    spots: tuple[SpotLight, ...]
    bounce: Bounce
    thumbnail: bytes
    yaw: float  # that the maps are centred on
    exposures: tuple[float, ...]  # for each frame
    disagreement: float  # degrees between the view's camera and the photo's
    laid: Laid | None
    sunshine: tuple[float, ...] = (1,)  # for each frame, if a cloud passes: the share of the sun that it leaves


@dataclass(frozen=True, eq=False)
class Loaded:
    plate: bytes
    notes: Notes
    camera: Camera
    height: float | None  # of the camera, in metres
    doubt: str


class Request(Generic[Reply]):
    @property
    def sources(self) -> list[Source]:
        """The pictures that the worker must have."""
        return []

    @property
    def is_composite(self) -> bool:
        """Whether it needs the plate at its own resolution."""
        return False

    @classmethod
    def reply_type(cls) -> type:
        return get_args(cls.__orig_bases__[0])[0]  # pyright: ignore[reportAttributeAccessIssue]


@dataclass(frozen=True)
class Hello(Request[bool]):
    """Start up, and say whether an accelerator is in use."""


@dataclass(frozen=True, eq=False)
class Keep(Request[None]):
    source: Source
    content: Content
    for_composite: bool = False


@dataclass(frozen=True)
class Load(Request[Loaded]):
    path: str
    max_side: int | None = None  # of the plate


@dataclass(frozen=True)
class FindCamera(Request[Camera]):
    source: Source

    @property
    def sources(self) -> list[Source]:
        return [self.source]


@dataclass(frozen=True)
class FindShape(Request[str]):
    """The reply is a `StandIn`, as text."""

    still: Still
    marks: tuple[Mark, ...]

    @property
    def sources(self) -> list[Source]:
        return [self.still.source]


@dataclass(frozen=True)
class FindPoint(Request[np.ndarray]):
    """Where a click lands in the world. The reply is None for the level ground."""

    still: Still
    ground: float
    uv: Point
    width: float  # of what is to stand there

    @property
    def sources(self) -> list[Source]:
        return [self.still.source]


@dataclass(frozen=True, eq=False)
class AddFrame(Request[None]):
    """Frame 0 begins new footage, which a `Light` with no still then uses."""

    source: Source
    content: Content
    view: View
    index: int
    frames: int


@dataclass(frozen=True, eq=False)
class Light(Request[Lit]):
    still: Still | None
    spots: tuple[Spot, ...]
    edits: tuple[Edits, ...]  # for each frame
    donors: DonorSources
    ground: float | None = None  # its height, where that is known
    lay: bool = False  # whether the photo is to be laid on it
    is_bake: bool = False
    metre: float = 1

    @property
    def sources(self) -> list[Source]:
        named = self.still and self.still.source, *vars(self.donors).values()
        return [source for source in named if source]

    @property
    def is_composite(self) -> bool:
        return self.lay or self.spots[0].eye is not None


@dataclass(frozen=True, eq=False)
class Export(Request[None]):
    path: str
    radiance: np.ndarray


@dataclass(frozen=True, eq=False)
class Answer:
    """What comes back for any request."""

    reply: object = None
    missing: tuple[Source, ...] = ()  # send these, and ask again
    error: str = ""
    is_last: bool = False  # the worker has ended, since its state, and the GPU's, is in doubt
    fallback: str = ""  # why the accelerator is no longer used
