"""Bake Lighting: the light of animated objects, and of footage, over a range of frames."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ...model_core import SoldNetError
from ...model_core.edits import Edits
from ...model_core.worker.protocol import AddFrame, Light
from .. import jobs
from ..rig import assembly, controls
from ..scene import placement, sources, state, unseen
from ..scene.frames import FRAME_SIDE, reader
from ..scene.plate import Plate
from ..scene.stored import Lighting
from . import inputs, keeping, shaping
from .transaction import transaction

MAX_FRAMES = 20_000
FRAMES_PER_REPORT = 10


def _walk(plate: Plate, things: Sequence[Any], chosen: Sequence[Any], frames: range) -> jobs.Job:
    """Go through the frames, sending footage to the worker. The result is each frame's placements and edits."""
    scene, ground = plate.scene, inputs.ground_height(plate.scene, plate.camera)
    view, turn = plate.view(placement.evaluated(scene))
    walked, edits, side = [], [], FRAME_SIDE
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
                side = yield from jobs.ask(AddFrame(source, read(frame, side), now, index, len(frames)))
    for error in filter(None, never_seen.values()):
        raise error
    return walked, edits


def bake(
    scene: Any, camera: Any, things: Sequence[Any], start: int, end: int, composite: bool = False, afresh: bool = False
) -> jobs.Job:
    """As `estimate`, for each frame."""
    with transaction(scene) as changes:
        plate, frames = Plate.of(scene, camera), range(start, end + 1)
        chosen, everything = inputs.choose(scene, things)
        if not 1 <= len(frames) <= MAX_FRAMES:
            raise SoldNetError(f"Frames {start} to {end} cannot be baked: a bake is 1 to {MAX_FRAMES} frames")
        depsgraph = placement.evaluated(scene)
        view, turn = plate.view(depsgraph)
        placements = placement.place(scene, depsgraph, everything, inputs.ground_height(scene, plate.camera))
        wanted = inputs.Wanted() if afresh else inputs.wanted(scene, depsgraph)
        height = inputs.catcher_height(scene, plate.camera, placements, composite)
        photo, level = plate.source(turn), None if plate.is_footage else height
        still, marks = inputs.still(scene, plate, photo.describe(), view, afresh), shaping.marks(scene, plate)

        def read_frames() -> jobs.Job:
            walked, edits = yield from _walk(plate, everything, chosen, frames)
            request = Light(
                still=None if plate.is_footage else still,
                spots=tuple(
                    inputs.spot_of(scene, found, level, height is not None) for found in zip(*walked, strict=True)
                ),
                edits=(Edits(),) * len(frames) if afresh else tuple(edits),
                donors=wanted.donor_sources,
                ground=height,
                lay=height is not None,
                is_bake=True,
                metre=state.metre(scene),
            )
            return request, (yield from jobs.ask(request, [photo, *wanted.stills]))

        request, lit = yield from jobs.on_one_worker(read_frames)
        shaped, mesh = yield from shaping.fetch(scene, plate, still, height, marks)

        changes.about_to_rebuild()
        lighting = Lighting(
            estimate=lit.estimate,
            bounce=lit.bounce,
            picture=plate.identity,
            view=view,
            turn=turn,
            frame=scene.frame_current,
            yaw=lit.yaw,
            disagreement=0,
            applied=wanted.applied,
            exposures=lit.exposures,
            sunshine=lit.sunshine,
            frames=(start, end),
            shadow=still.shadow,
            surface=still.surface,
            ground=keeping.ground(scene, lit.laid, height, source=""),
            shaped=shaped,
            marks=marks,
        )
        keeping.keep(scene, plate, everything, placements, request, lit, lighting, mesh)
        assembly.install(scene, plate)
        if afresh:
            controls.reset(scene)
        placement.evaluated(scene)
        return plate.doubt or lit.estimate.doubt or next(unseen.reasons(scene), "")
