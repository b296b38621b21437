"""What a .blend file remembers of its lighting. Renders need none of it: the rig is made of Blender's own parts."""

import json
import math
from functools import lru_cache
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...model_core import SoldNetError, edits

FORMAT_VERSION = 1
ROLE = "soldnet"  # the custom property that marks the data-blocks which the add-on makes
WEATHERS = (
    ("AUTO", "As Estimated", "Sunny or overcast, as the photo looks"),
    ("SUNNY", "Sunny", "The sun is out"),
    ("OVERCAST", "Overcast", "There is no direct sun"),
)


@lru_cache(maxsize=256)
def _parse(text: str) -> dict[str, Any]:
    return json.loads(text or "{}")


class Recorded:
    """Plain values that the worker gave, kept as JSON."""

    record: StringProperty()

    @property
    def known(self) -> dict[str, Any]:
        """Shared between callers: change it through `learn`."""
        return _parse(self.record)

    def learn(self, **values: Any) -> None:
        self.record = json.dumps(self.known | values, default=lambda array: array.tolist())


class SOLDNET_LitObject(Recorded, bpy.types.PropertyGroup):
    object: PointerProperty(type=bpy.types.Object)
    sky_lit: PointerProperty(type=bpy.types.Image)
    sun_lit: PointerProperty(type=bpy.types.Image)
    detail: PointerProperty(type=bpy.types.Image)
    shade: PointerProperty(type=bpy.types.Object)
    upper_dome: PointerProperty(type=bpy.types.Object)
    lower_dome: PointerProperty(type=bpy.types.Object)
    linked_sun: PointerProperty(type=bpy.types.Object)
    receivers: PointerProperty(type=bpy.types.Collection)


class SOLDNET_Override(bpy.types.PropertyGroup):
    """One of the user's settings, as it was before the add-on changed it."""

    owner: PointerProperty(type=bpy.types.Object)  # the scene's own, where this is empty
    on_scene: BoolProperty()
    path: StringProperty()
    value: StringProperty()


def metre(scene: Any) -> float:
    """A metre in the scene's units."""
    units = scene.unit_settings
    return 1 if units.system == "NONE" else 1 / units.scale_length


def _sun_angle(index: int) -> dict[str, Any]:
    """A slider's hooks, for the Sun lamp's azimuth (0) or elevation (1)."""

    def read(state: Any) -> float:
        from ..rig import sun

        return math.radians(sun.angles(state)[index]) if state.sun else 0

    def write(state: Any, value: float) -> None:
        from ..rig import sun

        if state.sun:
            angles = list(sun.angles(state))
            angles[index] = math.degrees(value)
            sun.aim(state.sun, angles[0] + state.known["yaw"], angles[1])

    return {"get": read, "set": write, "subtype": "ANGLE", "options": set()}


def _camera_height(state: Any) -> float:
    camera = state.id_data.camera
    return camera.matrix_world.translation.z - (state.catcher.location.z if state.catcher else 0) if camera else 0


def _set_camera_height(state: Any, height: float) -> None:
    if camera := state.id_data.camera:
        pose = camera.matrix_world.copy()
        pose.translation.z += height - _camera_height(state)
        camera.matrix_world = pose


def _rebuild(state: Any, context: Any) -> None:
    from .. import rig

    if state.lights:
        rig.build(state.id_data)


def _touch(state: Any, context: Any) -> None:
    """Have Blender announce the change, which `live` then follows."""
    state.id_data.update_tag()


def _donor(name: str, label: str) -> Any:
    return PointerProperty(type=bpy.types.Image, name=label, description=edits.DONORS[name], update=_touch)


class SOLDNET_State(Recorded, bpy.types.PropertyGroup):
    version: IntProperty()
    lights: CollectionProperty(type=SOLDNET_LitObject)  # the first one's map is the world
    overrides: CollectionProperty(type=SOLDNET_Override)
    user_world: PointerProperty(type=bpy.types.World)
    camera: PointerProperty(type=bpy.types.Object)
    shadow_photo: PointerProperty(type=bpy.types.Image)

    world: PointerProperty(type=bpy.types.World)
    collection: PointerProperty(type=bpy.types.Collection)
    sun: PointerProperty(type=bpy.types.Object)
    catcher: PointerProperty(type=bpy.types.Object)
    ground_mask: PointerProperty(type=bpy.types.Object)
    composite: PointerProperty(type=bpy.types.NodeTree)
    thumbnail: PointerProperty(type=bpy.types.Image)
    sun_disc: PointerProperty(type=bpy.types.Image)
    ground_photo: PointerProperty(type=bpy.types.Image)
    ground_sunlit: PointerProperty(type=bpy.types.Image)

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
    weather: EnumProperty(name="Weather", items=WEATHERS, options=set(), update=_touch)
    sun_from: _donor("sun_from", "Sun From")
    sky_from: _donor("sky_from", "Sky From")
    local_from: _donor("local_from", "Surroundings From")
    sun_azimuth: FloatProperty(
        name="Azimuth",
        description=edits.NUMBERS["sun_azimuth"][2],
        soft_min=-math.pi,
        soft_max=math.pi,
        step=100,
        **_sun_angle(0),
    )
    sun_elevation: FloatProperty(
        name="Elevation",
        description=edits.NUMBERS["sun_elevation"][2],
        min=0,
        max=math.radians(89.9),
        step=100,
        **_sun_angle(1),
    )
    camera_height: FloatProperty(
        name="Camera Height",
        description="Above the ground. It sets how large objects look in the photo",
        subtype="DISTANCE",
        min=0.001,
        options=set(),
        get=_camera_height,
        set=_set_camera_height,
    )

    @property
    def baked(self) -> bool:
        return bool(self.known.get("frames"))


def of(scene: Any) -> Any:
    """The scene's state, if this release can change it."""
    if scene.library:
        raise SoldNetError(f"The scene '{scene.name}' is linked from another file, so it cannot be changed")
    if scene.soldnet.version > FORMAT_VERSION:
        raise SoldNetError("This scene was lit by a newer SOLD-Net. It renders as it is; update to change it")
    return scene.soldnet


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


CLASSES = (SOLDNET_LitObject, SOLDNET_Override, SOLDNET_State)
