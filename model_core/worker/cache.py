"""The pictures that the worker has seen, so that a move or an edit skips the backbone."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np

from .. import colour
from ..camera import Camera, Window
from ..errors import SoldNetError
from ..estimator import READ_SIDE, Estimator, Sight
from ..footage import Key
from ..formats import decoding
from ..formats.map_files import encode_radiance
from ..formats.picture import Picture as WholePicture
from ..known_surface import KnownSurface
from ..light.matching import matched
from ..light.reflections.own import OwnPanorama
from ..look.measuring import Fine, Measured
from ..photo import Photo, as_photo, read_photo
from ..scene import Donors, Scene
from .protocol import Content, DonorSources, Notes, Role, Shadow, Source, Still

Result = TypeVar("Result")
KEPT = 8  # pictures
THUMBNAIL, MESH_SIDE = 192, 1280


def thumbnail(pixels: np.ndarray) -> bytes:
    return encode_radiance(colour.bytes_to_linear(as_photo(pixels, THUMBNAIL).pixels))


def with_notes(photo: Photo, notes: Notes) -> Photo:
    """A plate has no metadata of its own, and is exposed normally."""
    known = {name: getattr(notes, name) for name in ("hfov", "pitch", "roll", "exposure_value", "sun_hints")}
    return replace(photo, **known, gain=1)


def decode(source: Source, content: Content, max_side: int = READ_SIDE) -> Photo:
    """The picture, the way up that Blender shows it."""
    if isinstance(content, np.ndarray):
        stored = as_photo(content, max_side)
    else:
        try:
            stored = read_photo(content, max_side, upright=False)
        except SoldNetError as error:
            raise SoldNetError(f"Cannot read '{source.name}': {error.__cause__}") from error
    return (with_notes(stored, source.notes) if source.notes else stored).turned(source.turn)


def _whole(content: Content) -> WholePicture:
    if isinstance(content, np.ndarray):
        return WholePicture.of(content)
    with decoding.opened(BytesIO(content if isinstance(content, bytes) else Path(content).read_bytes())) as picture:
        return picture


def in_background(function: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Decoding and measuring run on another core, beside the networks."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


class CloseUp(NamedTuple):
    """What a composite needs of the plate's own pixels."""

    fine: Fine
    sharper: np.ndarray  # that the stand-in mesh's outlines follow


class Picture:
    """A photo after the backbone, with its latest estimate."""

    def __init__(self, estimator: Estimator, sight: Sight, source: Source, content: Content) -> None:
        self.sight, self.source, self.content, self._estimator = sight, source, content, estimator
        self.decoding: Future[WholePicture] | None = None  # only until `close_up` has been taken
        self._close_up: CloseUp | None = None
        self._latest: tuple[Camera, Shadow | None, Scene] | None = None
        self._matched: tuple[Scene, KnownSurface, Scene] | None = None
        self._measured: tuple[Scene, Measured] | None = None

    def close_up(self, scene: Scene) -> CloseUp:
        """`scene` is that of one of its keys."""
        if not self._close_up:
            photo, turn = self.sight.photo, self.source.turn
            whole, self.decoding = self.decoding or in_background(_whole, self.content), None
            _ = scene.geometry  # which all callers need, and which is found meanwhile
            sharper = photo.pixels
            if max(whole.result().size) > READ_SIDE:
                sharper = decoding.turn_upright(decoding.stored_pixels(whole.result(), MESH_SIDE)[0], turn)
            window = Window(*photo.turned(decoding.inverse(turn)).content)
            self._close_up = CloseUp(Fine.of(whole.result(), window), np.ascontiguousarray(sharper))
        return self._close_up

    def measured(self, scene: Scene) -> Measured:
        """Its look and its shadows, for the scene of one of its keys."""
        if not self._measured or self._measured[0] is not scene:
            self._measured = scene, Measured.of(scene, self.close_up(scene).fine)
        return self._measured[1]

    @cached_property
    def thumbnail(self) -> bytes:
        return thumbnail(self.sight.photo.pixels)

    def key(self, still: Still) -> Key:
        camera = still.view.camera
        if not self._latest or self._latest[:2] != (camera, still.shadow):
            self._latest = camera, still.shadow, self._estimator.read(self.sight, camera, still.shadow)
        scene, pixels = self._latest[2], self.sight.photo.pixels
        if still.surface and (not self._matched or self._matched[:2] != (scene, still.surface)):
            self._matched = scene, still.surface, matched(scene, pixels, still.surface)
        return Key(0, still.view, self._matched[2] if self._matched and still.surface else scene, pixels)


class Pictures:
    """The latest KEPT pictures in each role."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._kept: dict[Role, dict[tuple[str, int], Any]] = {role: {} for role in get_args(Role)}

    def has(self, source: Source) -> bool:
        """Asking makes it the latest."""
        if is_kept := (source.key, source.turn) in self._kept[source.role]:
            self._put(source, self._get(source))
        return is_kept

    def _get(self, source: Source | None) -> Any:
        return source and self._kept[source.role][source.key, source.turn]

    def _put(self, source: Source, value: Picture | Scene | OwnPanorama) -> None:
        kept = self._kept[source.role]
        kept.pop((source.key, source.turn), None)
        kept[source.key, source.turn] = value
        if len(kept) > KEPT:
            del kept[next(iter(kept))]

    def keep(self, source: Source, content: Content, is_composite: bool = False) -> None:
        if source.role == "photo":
            whole = in_background(_whole, content) if is_composite else None
            self.keep_sight(source, content, self._estimator.look(decode(source, content)))
            self.photo(source).decoding = whole
        else:
            self._put(source, (self._estimator.from_file if source.role == "donor" else OwnPanorama.read)(content))

    def keep_sight(self, source: Source, content: Content, sight: Sight) -> None:
        if not self.has(source):  # else it keeps its shape and its reflections
            self._put(source, Picture(self._estimator, sight, source, content))

    def photo(self, source: Source) -> Picture:
        return self._get(source)

    def donors(self, sources: DonorSources) -> Donors:
        return Donors(*map(self._get, (sources.sun_from, sources.sky_from, sources.local_from)))

    def reflected(self, sources: DonorSources) -> OwnPanorama | None:
        return self._get(sources.reflect_from)
