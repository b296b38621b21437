"""Bake Lighting: the light of animated objects, and of footage, over a range of frames."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np

from ...model_core import SoldNetError
from .. import jobs, rig
from ..scene import placement, sources, state
from ..scene.plate import Plate
from . import lighting

MAX_FRAMES = 20_000
FRAMES_PER_REPORT = 10


def bake(scene: Any, camera: Any, things: Sequence[Any], start: int, end: int, composite: bool = False) -> jobs.Job:
    """The result is a warning, or ""."""
    own, plate = state.of(scene), Plate.of(scene, camera)
    chosen, everything = lighting.choose(scene, things)
    frames = range(start, end + 1)
    if not 1 <= len(frames) <= MAX_FRAMES:
        raise SoldNetError(f"Frames {start} to {end} cannot be baked: a bake is 1 to {MAX_FRAMES} frames")
    ground, depsgraph = lighting.ground_height(scene, camera), placement.evaluated(scene)
    view, turn = plate.view(depsgraph)
    placements = placement.place(scene, depsgraph, everything, ground)
    paths, changes = np.empty((len(everything), len(frames), 3)), []
    unseen: dict[Any, SoldNetError | None] = dict.fromkeys(chosen)

    with ExitStack() as stack:
        stack.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        read = stack.enter_context(sources.frame_reader(plate)) if plate.is_footage else None
        for index, frame in enumerate(frames):
            if read or index % FRAMES_PER_REPORT == 0:
                yield f"Frame {index + 1} of {len(frames)}"
            scene.frame_set(frame)
            depsgraph = placement.evaluated(scene)
            now = plate.view(depsgraph)[0] if read else view
            found = placement.place(scene, depsgraph, everything, ground)
            paths[:, index] = [one.point for one in found]
            changes.append(lighting.current_edits(scene, depsgraph))
            for thing in list(unseen):
                try:
                    placement.require_in_view(thing, found[everything.index(thing)], now)
                    del unseen[thing]
                except SoldNetError as error:
                    unseen[thing] = error
            if read:
                source = sources.Frame(plate, frame, turn).describe() | {"content": read(frame)}
                yield from jobs.ask("add_frame", source=source, view=asdict(now), index=index, frames=len(frames))
    for error in filter(None, unseen.values()):
        raise error

    catcher = lighting.plan_catcher(scene, camera, placements, composite)
    reply = yield from jobs.ask(
        "bake",
        ({} if plate.is_footage else {"photo": plate.source(turn)}) | lighting.donors(scene),
        view=asdict(view),
        shadow=lighting.shadow_hint(scene, plate),
        edits=changes,
        spots=[{"path": path, "size": one.size} for path, one in zip(paths, placements, strict=True)],
        catcher=catcher,
        metre=state.metre(scene),
    )
    lighting.store(scene, plate, view, everything, placements, reply, catcher)
    own.learn(frames=[start, end], exposures=reply["exposures"], laid=None)
    rig.install(scene, plate)
    own.learn(applied=lighting.signature(scene, placement.evaluated(scene)))
    return reply["doubt"]
