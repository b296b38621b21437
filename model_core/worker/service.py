"""Doing what `protocol` asks."""

import hashlib
from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..camera import View
from ..errors import SoldNetError
from ..estimator import READ_SIDE, Estimator
from ..footage import Footage
from ..formats.map_files import write_map
from ..formats.plate_file import make_plate, small_plate
from ..geometry import meshing, standing
from ..photo import Photo, as_photo, read_photo
from ..sun import hints_exif
from . import cache, replies
from .protocol import (
    AddFrame,
    Answer,
    Export,
    FindCamera,
    FindPoint,
    FindShape,
    Hello,
    Keep,
    Light,
    Lit,
    Load,
    Loaded,
    Notes,
    Request,
    Source,
)

DECODED_AHEAD = 3  # frames
DRAFT_SIDE = 320  # a plate that is reduced to this gets a shape and reflections no finer than it can show


class Service:
    def __init__(self, device: str | None, weights: str | None) -> None:
        self._estimator = Estimator.load(weights, device)
        self._pictures = cache.Pictures(self._estimator)
        self._footage: Footage | None = None
        self._frames: deque[tuple[Future[Photo], View]] = deque()  # of it, that are being decoded

    def answer(self, request: Request[Any]) -> Answer:
        if missing := tuple(source for source in request.sources if not self._pictures.has(source)):
            return Answer(missing=missing)
        return Answer(self._reply(request), fallback=self._estimator.fallback or "")

    def _reply(self, request: Request[Any]) -> object:
        match request:
            case Hello():
                return self._estimator.device.type != "cpu"
            case Keep(source, content, for_composite):
                return self._pictures.keep(source, content, for_composite)
            case Load():
                return self._load(request)
            case FindCamera(source):
                return self._pictures.photo(source).sight.camera
            case FindShape(still, marks):
                picture = self._pictures.photo(still.source)
                scene = picture.key(still).scene
                geometry = scene.geometry.fitted(picture.close_up(scene).sharper)
                return meshing.stand_in(geometry, still.view.camera, marks).to_text()
            case FindPoint(still, ground, uv, width):
                geometry = self._pictures.photo(still.source).key(still).scene.geometry
                return standing.clicked(geometry, still.view, ground, *uv, width)
            case AddFrame():
                return self._add_frame(request)
            case Light():
                return self._light(request)
            case Export(path, radiance):
                return write_map(Path(path), radiance)

    def _load(self, request: Load) -> Loaded:
        path = Path(request.path)
        photo = read_photo(path, READ_SIDE)
        sight = self._estimator.look(photo)
        camera = sight.camera
        if request.max_side and request.max_side < max(photo.size):
            small = as_photo(photo if request.max_side <= READ_SIDE else path, request.max_side)
            (plate, suffix), size = small_plate(small), (small.pixels.shape[1], small.pixels.shape[0])
            if request.max_side <= DRAFT_SIDE < max(photo.size):
                sight = replace(sight, photo=small, is_draft=True)
        else:
            (plate, suffix), size = make_plate(path.read_bytes(), photo), photo.size
        hints = ()
        if photo.sun_hints:
            scene = self._estimator.read(sight, camera)
            hints = hints_exif.discreet(photo.sun_hints, scene.sun.direction, scene.sun_source)
        known = photo.hfov, photo.pitch, photo.roll, photo.exposure_value, hints
        key = hashlib.sha256(plate + repr(known).encode()).hexdigest()[:32]
        # The plate has a name of its own, so that unpacking it never overwrites the photo.
        name = f"{path.stem.encode(errors='replace').decode()}-plate{suffix}"
        notes = Notes(key, name, len(plate), size, *known)
        self._pictures.keep_sight(
            Source(key, path.name, notes=notes), plate, replace(sight, photo=cache.with_notes(sight.photo, notes))
        )
        return Loaded(plate, notes, camera, photo.height, sight.doubt or "")

    def _add_frame(self, request: AddFrame) -> None:
        if request.index == 0 or self._footage is None:
            self._footage = Footage(self._estimator, request.frames)
            self._frames.clear()
        side = self._footage.side(request.index)
        self._frames.append((cache.in_background(cache.decode, request.source, request.content, side), request.view))
        while len(self._frames) > (DECODED_AHEAD if request.index < request.frames - 1 else 0):
            photo, view = self._frames.popleft()
            self._footage.add(photo.result(), view)

    def _light(self, request: Light) -> Lit:
        donors = replies.Lent(self._pictures.donors(request.donors), self._pictures.reflected(request.donors))
        if request.still:
            picture = self._pictures.photo(request.still.source)
            key = picture.key(request.still)
            if request.is_bake:
                return replies.lit_bake(request, [key], [1.0], picture, donors)
            return replies.lit_still(request, key, picture, donors)
        footage, self._footage = self._footage, None
        if not footage or len(footage) != len(request.edits):
            raise SoldNetError("The estimator was restarted while it read the footage. Try again")
        lit = replies.lit_bake(request, footage.keys, footage.exposures, None, donors)
        return replace(lit, sunshine=tuple(footage.sunshine))
