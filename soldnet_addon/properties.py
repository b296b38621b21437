"""`scene.soldnet`: what is stored, and the settings that the panel shows."""

import math
from contextlib import suppress
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, PointerProperty

from ..model_core import SoldNetError, edits
from ..model_core.known_surface import MATERIALS
from . import jobs
from .actions import correct, upkeep
from .actions.transaction import transaction
from .scene import state, sun_lamp
from .scene.plate import Plate

SURFACES = (
    *((name, name.title(), "") for name in MATERIALS),
    ("colour", "A Colour", "Any surface of a colour that you know"),
)
WEATHERS = (
    ("AUTO", "As Estimated", "Sunny or overcast, as the photo looks"),
    ("SUNNY", "Sunny", "The sun is out"),
    ("OVERCAST", "Overcast", "There is no direct sun"),
)


def _sun_angle(index: int) -> dict[str, Any]:
    """A slider's hooks, for the Sun lamp's azimuth (0) or elevation (1)."""

    def read(own: Any) -> float:
        return math.radians(sun_lamp.angles(own)[index]) if own.is_lit and own.sun else 0

    def write(own: Any, value: float) -> None:
        if own.is_lit:
            upkeep.mend(own.id_data)
            angles = list(sun_lamp.angles(own))
            angles[index] = math.degrees(value)
            sun_lamp.aim(own.sun, angles[0] + own.lighting.yaw, angles[1])

    return {"get": read, "set": write, "subtype": "ANGLE", "options": set(), "step": 100}


def _camera_height(own: Any) -> float:
    camera = own.id_data.camera
    return camera.matrix_world.translation.z - (own.catcher.location.z if own.catcher else 0) if camera else 0


def _set_camera_height(own: Any, height: float) -> None:
    scene = own.id_data
    if plate := Plate.find(scene, scene.camera):
        with suppress(SoldNetError), jobs.undisturbed(), transaction(scene) as changes:  # a slider cannot report
            correct.raise_camera(scene, changes, plate, height)


def _rebuild(own: Any, context: Any) -> None:
    if upkeep.can_be_kept(own.id_data):
        upkeep.mend(own.id_data)
    _touch(own, context)


def _touch(own: Any, context: Any) -> None:
    """Have Blender announce the change, which `live` then follows."""
    own.id_data.update_tag()


def _donor(name: str, label: str) -> Any:
    return PointerProperty(type=bpy.types.Image, name=label, description=edits.DONORS[name], update=_touch)


class SOLDNET_State(state.Stored, bpy.types.PropertyGroup):
    live: BoolProperty(name="Live", description="Follow the objects as they are moved", options=set(), update=_touch)
    auto_composite: BoolProperty(
        name="Composite Automatically",
        description="Set up the composite too, when the panel's button estimates the lighting",
        default=True,
        options=set(),
    )
    sun_in_map: BoolProperty(
        name="Sun in the Map",
        description="Keep the sun in the world's map, in place of a lamp. It applies to one object that is not baked",
        options=set(),
        update=_rebuild,
    )
    use_shape: BoolProperty(
        name="Use the Photo's Shape",
        description="Let its walls, steps and things catch shadows and hide objects. Off gives one level plane",
        default=True,
        options=set(),
        update=_rebuild,
    )
    reflect_from: PointerProperty(
        type=bpy.types.Image,
        name="Reflect",
        description="A 360° panorama of your own, JPEG or HDR, to reflect in place of the estimated surroundings",
        update=_touch,
    )
    surface: EnumProperty(
        name="Surface", description="What you will click", items=SURFACES, default="asphalt", options=set()
    )
    surface_colour: FloatVectorProperty(
        name="Its Colour", subtype="COLOR", min=0, max=1, default=(0.18, 0.18, 0.18), options=set()
    )
    weather: EnumProperty(name="Weather", items=WEATHERS, options=set(), update=_touch)
    sun_from: _donor("sun_from", "Sun From")
    sky_from: _donor("sky_from", "Sky From")
    local_from: _donor("local_from", "Surroundings From")
    sun_azimuth: FloatProperty(
        name="Azimuth",
        description=edits.NUMBERS["sun_azimuth"][2],
        soft_min=-math.pi,
        soft_max=math.pi,
        **_sun_angle(0),
    )
    sun_elevation: FloatProperty(
        name="Elevation",
        description=edits.NUMBERS["sun_elevation"][2],
        min=0,
        max=math.radians(89.9),
        **_sun_angle(1),
    )
    camera_height: FloatProperty(
        name="Camera Height",
        description="Above the ground. It sets how large objects look, and they keep their place in the photo",
        subtype="DISTANCE",
        min=0.001,
        options=set(),
        get=_camera_height,
        set=_set_camera_height,
    )


def register() -> None:
    bpy.types.Scene.soldnet = PointerProperty(type=SOLDNET_State)
    bpy.types.Object.soldnet_anchor = PointerProperty(
        type=bpy.types.Object,
        name="Stands At",
        description="An Empty that marks where this object stands, in place of its bottom centre",
        poll=lambda _, other: other.type == "EMPTY",
    )


def unregister() -> None:
    del bpy.types.Scene.soldnet, bpy.types.Object.soldnet_anchor


CLASSES = (state.SOLDNET_LitObject, state.SOLDNET_Change, SOLDNET_State)
