"""All that an estimate or a bake is made from, read from the scene before the worker is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...model_core.worker.protocol import Still
from .. import jobs
from ..rig import assembly
from ..scene import placement
from ..scene.placement import Placement
from ..scene.plate import Plate
from . import inputs
from .inputs import Wanted


@dataclass(frozen=True, eq=False)
class Basis:
    plate: Plate
    frame: int
    chosen: list[Any]  # the objects that were asked for
    things: list[Any]  # those first, and then all that keep their light. [None] if only the world is left
    placements: list[Placement]
    ground: float | None  # its height, where that is known
    has_composite: bool
    wanted: Wanted
    photo: jobs.Picture
    still: Still
    afresh: bool  # whether the edits and the hints are to be cleared

    @classmethod
    def of(
        cls, scene: Any, camera: Any, things: Sequence[Any], composite: bool, afresh: bool, again: bool = False
    ) -> "Basis":
        """With `again`, no object need be left."""
        plate, depsgraph = Plate.of(scene, camera), placement.evaluated(scene)
        (view, turn), ground = plate.view(depsgraph), inputs.ground_height(scene, plate.camera)
        if again and not assembly.lit_objects(scene):
            chosen, everything, placements = [], [None], [placement.of_nothing(view, ground)]
        else:
            chosen, everything = inputs.choose(scene, things)
            placements = placement.place(scene, depsgraph, everything, ground)
        has_composite = composite or bool(scene.soldnet.is_lit and scene.soldnet.lighting.ground)
        if has_composite and ground is None:  # under the user's own camera, it is where things stand
            ground = min(float(one.point[2]) for one in placements)
        photo, wanted = plate.source(turn), Wanted() if afresh else inputs.wanted(scene, depsgraph)
        still = inputs.still(scene, plate, photo.describe(), view, afresh)
        return cls(
            plate,
            scene.frame_current,
            chosen,
            everything,
            placements,
            ground,
            has_composite,
            wanted,
            photo,
            still,
            afresh,
        )

    @property
    def pictures(self) -> list[jobs.Picture]:
        return [self.photo, *self.wanted.stills]
