"""Keeping the photo matched to the camera when the render changes shape, which changes what the lens takes in."""

from dataclasses import dataclass, replace
from typing import Any

from ...model_core import records
from . import graph, ledger
from .plate import Plate
from .state import ROLE


@dataclass(frozen=True)
class Framing:
    """How a plate lies in a render."""

    camera: str
    aspect: float  # the render's
    method: str
    scale: float
    offset: tuple[float, float]


def of(plate: Plate) -> Framing:
    render, background = plate.scene.render, plate.background
    aspect = render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
    return Framing(plate.camera.name, aspect, background.frame_method, background.scale, tuple(background.offset))


def remember(plate: Plate) -> None:
    plate.scene.soldnet.framing = records.to_json(of(plate))


def _width(plate: Plate, aspect: float, method: str) -> float:
    """The unscaled photo's, in units of the camera's sensor."""
    frame = {"AUTO": min(aspect, 1), "HORIZONTAL": 1, "VERTICAL": aspect}[plate.camera.data.sensor_fit]
    ratio = plate.size[0] / plate.size[1] / aspect
    return frame * {"FIT": min(ratio, 1), "CROP": max(ratio, 1), "STRETCH": 1}[method]


def _refit_background(plate: Plate, before: Framing, aspect: float) -> dict[Any, Any]:
    width = before.scale * _width(plate, before.aspect, before.method)
    scales = {method: round(width / _width(plate, aspect, method), 5) for method in ("FIT", "CROP")}
    method = min(scales, key=lambda method: abs(scales[method] - 1))
    offset = [part * min(before.aspect, 1) / min(aspect, 1) for part in before.offset]
    return _of_background(plate, frame_method=method, scale=scales[method], offset=offset)


def _refit_lens(plate: Plate, before: Framing, aspect: float) -> dict[Any, Any]:
    """Our own camera zooms, so that the photo fills the frame."""
    data, zoom = plate.camera.data, _width(plate, aspect, "CROP") / _width(plate, before.aspect, before.method)
    lens = {f"data.{name}": getattr(data, name) * zoom for name in ("lens", "shift_x", "shift_y")}
    return _of_background(plate, frame_method="CROP") | lens


def _of_background(plate: Plate, **settings: Any) -> dict[Any, Any]:
    slot = ledger.item(plate.camera.data.background_images, plate.background)
    return {("data", "background_images", slot, name): value for name, value in settings.items()}


def follow_render(scene: Any) -> None:
    """Keep the photo spanning the same angles as before, unless the user has refitted it too."""
    plate = Plate.find(scene, scene.camera)
    if not (plate and scene.soldnet.framing):
        return
    before, now = records.from_json(Framing, scene.soldnet.framing), of(plate)
    if before == now or before.camera != now.camera:
        return
    if replace(before, aspect=now.aspect) == now:
        can_zoom = ROLE in plate.camera and not any(now.offset) and not plate.camera.data.animation_data
        settings = (_refit_lens if can_zoom else _refit_background)(plate, before, now.aspect)
        ledger.change(scene, camera := own_camera(scene, plate.camera), settings)
        plate = Plate.of(scene, camera)
    remember(plate)


def own_camera(scene: Any, camera: Any) -> Any:
    """The camera, or a copy in its place if changing it would change another scene's picture."""
    others = (other.camera for other in graph.other_scenes(scene))
    if camera.library or any(other and other.data == camera.data for other in others):
        old, (camera,) = camera, ledger.own(scene, [camera])
        if scene.soldnet.camera == old:
            scene.soldnet.camera = camera
    if camera.data.users > 1 or camera.data.library:
        ledger.change(scene, camera, {"data": camera.data.copy()})
    return camera
