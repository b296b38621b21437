"""Why a lit object may not be in the picture."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ...model_core import SoldNetError
from . import layers, placement
from .placement import Placement, Ray
from .state import HIDDEN_OBJECTS

_SAMPLES = np.array(list(product((0.15, 0.5, 0.85), repeat=3)))  # points in an object's bounds
SPECK = 1.5  # pixels


def _why(scene: Any, thing: Any, found: Placement, depsgraph: Any) -> str:
    own, name = scene.soldnet, f"'{thing.name}'"
    view, data, eye = own.lighting.view, own.camera.data, np.array(own.lighting.view.position)
    try:
        placement.require_in_view(thing, found, view)
    except SoldNetError as error:
        return str(error)
    points = found.low + _SAMPLES * found.size
    distances = np.linalg.norm(points - eye, axis=1)
    if (found.low < eye).all() and (eye < found.high).all():
        return f"The camera is inside {name}. Make it smaller, or move it away"
    if distances.min() > data.clip_end or distances.max() < data.clip_start:
        return f"{name} is outside the camera's Clip Start and End"
    if found.size.max() / distances.min() / view.camera.frame[0] * scene.render.resolution_x < SPECK:
        return f"{name} is too small to see. Scale it up"
    if not own.lighting.ground:
        return ""
    if found.high[2] <= own.lighting.ground.height:
        return f"{name} is under the ground. Use Place Object to stand it on top"
    if own.shape and thing.name in own.shape.get(HIDDEN_OBJECTS, "").split("\n"):
        return f"{name} is behind something in the photo. If it should not be, press Behind and click that thing"
    surfaces = placement.surfaces(scene)
    hits = (placement.cast(depsgraph, surfaces, Ray(eye, point - eye)) for point in points)
    if surfaces and all(hit and np.linalg.norm(eye - hit) < far for hit, far in zip(hits, distances, strict=True)):
        return f"{name} is behind one of your stand-ins"
    return ""


def reasons(scene: Any) -> Iterator[str]:
    """A sentence for each lit object that is out of sight, and for a render that will not show the lighting."""
    own = scene.soldnet
    if not own.camera:
        return
    if scene.camera != own.camera:
        yield f"The scene's camera is not '{own.camera.name}', which the lighting was made for"
    if scene.world != own.world:
        yield "The scene has another world than the estimated one. Press Estimate Lighting"
    if own.collection and not any(layers.is_rendered(layer, own.sun) for layer in scene.view_layers if own.sun):
        yield from ["The SOLD-Net collection is switched off for renders"] * (not own.sun_disc)
    things = [light.object for light in own.lights if light.object and scene in light.object.users_scene]
    hidden = {thing: layers.why_hidden(scene, thing) for thing in things}
    yield from filter(None, hidden.values())
    if not own.baked:
        depsgraph, things = placement.evaluated(scene), [thing for thing in things if not hidden[thing]]
        for thing, found in zip(things, placement.place(scene, depsgraph, things, 0), strict=True):
            yield from filter(None, [_why(scene, thing, found, depsgraph)])
