"""The photo's shape in a scene: asking for it, correcting it, and handing it to the user."""

import hashlib
from typing import Any

from ...model_core import SoldNetError
from ...model_core.camera import View
from ...model_core.geometry.mesh import Mark
from ...model_core.worker.protocol import FindShape, Still
from .. import jobs
from ..scene.plate import Plate
from . import inputs


def marks(scene: Any, plate: Plate) -> tuple[Mark, ...]:
    own = scene.soldnet
    return own.lighting.marks if own.is_lit and not inputs.is_new_photo(scene, plate) else ()


def applies(scene: Any, plate: Plate, view: View, ground: float | None) -> bool:
    """The shape is of one viewpoint, and a camera that is not above the ground gives it no scale."""
    return scene.soldnet.use_shape and plate.can_have_shape and ground is not None and view.position[2] > ground


def fetch(scene: Any, plate: Plate, still: Still, ground: float | None, clicks: tuple[Mark, ...]) -> jobs.Job:
    """The key of the mesh that the scene is to have, or ""; and its text, or None if the scene has it already."""
    if not applies(scene, plate, still.view, ground):
        return "", ""
    camera = still.view.camera
    angles = [round(angle, 3) for angle in (camera.hfov, camera.pitch, camera.roll, *camera.shift)]
    key = hashlib.sha256(repr((still.source.key, still.source.turn, angles, clicks)).encode()).hexdigest()[:16]
    if scene.soldnet.is_lit and scene.soldnet.lighting.shaped == key and scene.soldnet.shape_data:
        return key, None
    return key, (yield from jobs.ask(FindShape(still, clicks), [plate.source(still.source.turn)]))


def require_shape(scene: Any) -> None:
    if not (scene.soldnet.is_lit and scene.soldnet.shape):
        raise SoldNetError("The scene has no shape. Turn on Use the Photo's Shape, and press Set Up Composite")
