"""The pictures that the worker has seen, so that a move or an edit skips the backbone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .. import colour
from ..camera import Camera
from ..errors import SoldNetError
from ..estimator import READ_SIDE, Estimator, Sight
from ..footage import Key
from ..formats.map_files import encode_radiance
from ..photo import Photo, as_photo, read_photo
from ..scene import Donors, Scene
from .protocol import Content, DonorSources, Notes, Shadow, Source, Still

KEPT = 8  # pictures
THUMBNAIL = 192


def thumbnail(pixels: np.ndarray) -> bytes:
    return encode_radiance(colour.bytes_to_linear(as_photo(pixels, THUMBNAIL).pixels))


def with_notes(photo: Photo, notes: Notes) -> Photo:
    """A plate has no metadata of its own, and is exposed normally."""
    known = {name: getattr(notes, name) for name in ("hfov", "pitch", "roll", "exposure_value", "sun_hints")}
    return replace(photo, **known, gain=1)


def decode(source: Source, content: Content) -> Photo:
    """The picture, the way up that Blender shows it."""
    if isinstance(content, np.ndarray):
        stored = as_photo(content, READ_SIDE)
    else:
        try:
            stored = read_photo(content, READ_SIDE, upright=False)
        except SoldNetError as error:
            raise SoldNetError(f"Cannot read '{source.name}': {error.__cause__}") from error
    return (with_notes(stored, source.notes) if source.notes else stored).turned(source.turn)


class Picture:
    """A photo after the backbone, with its latest estimate."""

    def __init__(self, estimator: Estimator, sight: Sight) -> None:
        self.sight, self._estimator = sight, estimator
        self._latest: tuple[Camera, Shadow | None, Scene] | None = None

    @cached_property
    def linear(self) -> np.ndarray:
        return colour.bytes_to_linear(self.sight.photo.pixels)

    @cached_property
    def thumbnail(self) -> bytes:
        return thumbnail(self.sight.photo.pixels)

    def key(self, still: Still) -> Key:
        camera = still.view.camera
        if not self._latest or self._latest[:2] != (camera, still.shadow):
            self._latest = camera, still.shadow, self._estimator.read(self.sight, camera, still.shadow)
        return Key(0, still.view, self._latest[2], self.sight.photo.pixels)


class Pictures:
    """The latest KEPT photos, and as many donors."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._photos: dict[tuple[str, int], Picture] = {}
        self._donors: dict[str, Scene] = {}

    def has(self, source: Source) -> bool:
        """Asking makes it the latest."""
        kept, name = (self._donors, source.key) if source.is_donor else (self._photos, (source.key, source.turn))
        return _renew(kept, name)

    def keep(self, source: Source, content: Content) -> None:
        if source.is_donor:
            self._donors[source.key] = self._estimator.from_file(content)
            _trim(self._donors)
        else:
            self.keep_sight(source, self._estimator.look(decode(source, content)))

    def keep_sight(self, source: Source, sight: Sight) -> None:
        self._photos[source.key, source.turn] = Picture(self._estimator, sight)
        _trim(self._photos)

    def photo(self, source: Source) -> Picture:
        return self._photos[source.key, source.turn]

    def donors(self, sources: DonorSources) -> Donors:
        return Donors(**{name: self._donors[source.key] for name, source in vars(sources).items() if source})


def _renew(kept: dict, name: object) -> bool:
    if name in kept:
        kept[name] = kept.pop(name)
    return name in kept


def _trim(kept: dict) -> None:
    while len(kept) > KEPT:
        del kept[next(iter(kept))]
