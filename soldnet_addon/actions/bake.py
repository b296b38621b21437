"""Bake Lighting: the light of animated objects, and of footage, over a range of frames."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ...model_core import SoldNetError
from ...model_core.edits import Edits
from ...model_core.key_frames import METER_SIDE, key_frames
from ...model_core.worker.protocol import AddFrame, Light
from .. import jobs
from ..scene import placement, sources, state
from ..scene.frames import FRAME_SIDE, reader
from ..scene.plate import Plate
from . import inputs, keeping
from .basis import Basis
from .transaction import transaction

MAX_FRAMES = 20_000
FRAMES_PER_REPORT = 10


def _walk(plate: Plate, things: Sequence[Any], chosen: Sequence[Any], frames: range) -> jobs.Job:
    """Go through the frames, sending footage to the worker. The result is each frame's placements and edits."""
    scene, ground = plate.scene, inputs.ground_height(plate.scene, plate.camera)
    view, turn = plate.view(placement.evaluated(scene))
    walked, edits, keys = [], [], key_frames(len(frames))
    stream = yield from jobs.Stream.open()
    never_seen: dict[Any, SoldNetError | None] = dict.fromkeys(chosen)
    with ExitStack() as stack:
        stack.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        read = stack.enter_context(reader(plate)) if plate.is_footage else None
        for index, frame in enumerate(frames):
            if read or index % FRAMES_PER_REPORT == 0:
                yield f"Frame {index + 1} of {len(frames)}"
            scene.frame_set(frame)
            depsgraph = placement.evaluated(scene)
            now = plate.view(depsgraph)[0] if read else view
            found = placement.place(scene, depsgraph, things, ground)
            walked.append(found)
            edits.append(inputs.wanted(scene, depsgraph).edits)
            for thing in list(never_seen):
                try:
                    placement.require_in_view(thing, found[things.index(thing)], now)
                    del never_seen[thing]
                except SoldNetError as error:
                    never_seen[thing] = error
            if read:
                source = sources.Frame(plate, frame, turn).describe()
                content = read(frame, FRAME_SIDE if index in keys else METER_SIDE)
                yield from stream.send(AddFrame(source, content, now, index, len(frames)))
                if isinstance(content, bytes):  # Blender renders the next one too, which no thread may run beside
                    yield from stream.wait()
    yield from stream.wait()
    for error in filter(None, never_seen.values()):
        raise error
    return walked, edits


def _read(basis: Basis, frames: range) -> jobs.Job:
    """The result is the request for the whole range, and its reply."""
    scene, is_footage = basis.plate.scene, basis.plate.is_footage
    walked, edits = yield from _walk(basis.plate, basis.things, basis.chosen, frames)
    under = None if is_footage else basis.ground
    request = Light(
        still=None if is_footage else basis.still,
        spots=tuple(inputs.spot_of(scene, found, under, basis.has_composite) for found in zip(*walked, strict=True)),
        edits=(Edits(),) * len(frames) if basis.afresh else tuple(edits),
        donors=basis.wanted.donor_sources,
        ground=basis.ground,
        lay=basis.has_composite,
        is_bake=True,
        metre=state.metre(scene),
    )
    yield "Working out the light"
    return request, (yield from jobs.ask(request, basis.pictures))


def bake(
    scene: Any, camera: Any, things: Sequence[Any], start: int, end: int, composite: bool = False, afresh: bool = False
) -> jobs.Job:
    """As `estimate`, for each frame."""
    with transaction(scene) as changes:
        basis, frames = Basis.of(scene, camera, things, composite, afresh), range(start, end + 1)
        if not 1 <= len(frames) <= MAX_FRAMES:
            raise SoldNetError(f"Frames {start} to {end} cannot be baked: a bake is 1 to {MAX_FRAMES} frames")
        request, lit = yield from jobs.on_one_worker(lambda: _read(basis, frames))
        warning = yield from keeping.install(changes, basis, request, lit, (start, end))
        return basis.plate.doubt or warning
