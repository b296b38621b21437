"""Bake Lighting: the light of animated objects, and of footage, over a range of frames."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from ...model_core import SoldNetError
from ...model_core.edits import Edits
from ...model_core.worker.protocol import AddFrame, Light, Spot, Still
from .. import jobs
from ..rig import assembly, controls
from ..scene import placement, sources, state, unseen
from ..scene.plate import Plate
from ..scene.stored import Lighting
from . import inputs, keeping
from .transaction import transaction

MAX_FRAMES = 20_000
FRAMES_PER_REPORT = 10


def _walk(plate: Plate, things: Sequence[Any], chosen: Sequence[Any], frames: range) -> jobs.Job:
    """Go through the frames, sending footage to the worker. The result is the paths, and each frame's edits."""
    scene, ground = plate.scene, inputs.ground_height(plate.scene, plate.camera)
    view, turn = plate.view(placement.evaluated(scene))
    paths, edits = np.empty((len(things), len(frames), 3)), []
    never_seen: dict[Any, SoldNetError | None] = dict.fromkeys(chosen)
    with ExitStack() as stack:
        stack.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        read = stack.enter_context(sources.frame_reader(plate)) if plate.is_footage else None
        for index, frame in enumerate(frames):
            if read or index % FRAMES_PER_REPORT == 0:
                yield f"Frame {index + 1} of {len(frames)}"
            scene.frame_set(frame)
            depsgraph = placement.evaluated(scene)
            now = plate.view(depsgraph)[0] if read else view
            found = placement.place(scene, depsgraph, things, ground)
            paths[:, index] = [one.point for one in found]
            edits.append(inputs.wanted(scene, depsgraph).edits)
            for thing in list(never_seen):
                try:
                    placement.require_in_view(thing, found[things.index(thing)], now)
                    del never_seen[thing]
                except SoldNetError as error:
                    never_seen[thing] = error
            if read:
                source = sources.Frame(plate, frame, turn).describe()
                yield from jobs.ask(AddFrame(source, read(frame), now, index, len(frames)))
    for error in filter(None, never_seen.values()):
        raise error
    return paths, edits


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
        shadow = None if afresh else inputs.shadow_hint(scene, plate)
        height = inputs.catcher_height(scene, plate.camera, placements, composite)
        photo = plate.source(turn)

        def read_frames() -> jobs.Job:
            paths, edits = yield from _walk(plate, everything, chosen, frames)
            request = Light(
                still=None if plate.is_footage else Still(photo.describe(), view, shadow),
                spots=tuple(Spot(path, found.size) for path, found in zip(paths, placements, strict=True)),
                edits=(Edits(),) * len(frames) if afresh else tuple(edits),
                donors=wanted.donor_sources,
                lay_at=height,
                is_bake=True,
                metre=state.metre(scene),
            )
            return (yield from jobs.ask(request, [photo, *wanted.stills]))

        lit = yield from jobs.on_one_worker(read_frames)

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
            frames=(start, end),
            shadow=shadow,
            ground=keeping.ground(scene, lit.laid, height, source=""),
        )
        keeping.keep(scene, plate, everything, placements, lit, lighting)
        assembly.install(scene, plate)
        if afresh:
            controls.reset(scene)
        placement.evaluated(scene)
        return lit.estimate.doubt or next(unseen.reasons(scene), "")
