"""What a .blend file remembers of its lighting. Renders need none of it: the rig is made of Blender's own parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty

from ...model_core import SoldNetError, records
from ...model_core.edits import DONORS
from .stored import Lighting, Standing

FORMAT_VERSION = 2
ROLE = "soldnet"  # the custom property that marks the data-blocks which the add-on makes
HIDDEN_OBJECTS = "soldnet_hides"  # on the photo's shape: the names of the lit objects that it hides, a line each
LENDERS = (*DONORS, "reflect_from")  # the fields that hold images which lend something to the light
LIGHT_MAPS = ("sky_lit", "sun_lit", "detail")
LIGHT_PARTS = ("shade", "upper_dome", "lower_dome", "linked_sun", "receivers")
SCENE_MAPS = ("thumbnail", "ground_photo", "ground_sunlit", "seen_photo", "seen_sunlit")
SCENE_PARTS = ("world", "sun", "catcher", "ground_mask", "shape", "stand_ins", "stand_in_mask", "composite", "sun_disc")
SCENE_PARTS += ("grain",)

_parse = lru_cache(maxsize=256)(records.from_json)


class SOLDNET_LitObject(bpy.types.PropertyGroup):
    record: StringProperty()
    object: PointerProperty(type=bpy.types.Object)
    sky_lit: PointerProperty(type=bpy.types.Image)
    sun_lit: PointerProperty(type=bpy.types.Image)
    detail: PointerProperty(type=bpy.types.Image)
    shade: PointerProperty(type=bpy.types.Object)
    upper_dome: PointerProperty(type=bpy.types.Object)
    lower_dome: PointerProperty(type=bpy.types.Object)
    linked_sun: PointerProperty(type=bpy.types.Object)
    receivers: PointerProperty(type=bpy.types.Collection)

    @property
    def standing(self) -> Standing:
        return _parse(Standing, self.record)

    def keep(self, standing: Standing) -> None:
        self.record = records.to_json(standing)


class SOLDNET_Change(bpy.types.PropertyGroup):
    """A row of the `ledger`."""

    kind: StringProperty()
    purpose: StringProperty()
    owner: PointerProperty(type=bpy.types.ID)
    on_scene: BoolProperty()  # in place of an owner, so that a copy of the scene has a ledger of its own
    path: StringProperty()
    value: StringProperty()  # as it was, in JSON
    new_value: StringProperty()
    block: PointerProperty(type=bpy.types.ID)  # the same two, where they are data-blocks
    new_block: PointerProperty(type=bpy.types.ID)


class Stored:
    """The fields of `scene.soldnet` that the user does not set."""

    version: IntProperty()
    record: StringProperty()
    framing: StringProperty()  # the render's shape, and how the photo was fitted into it
    built: StringProperty()  # what the rig was built from
    recipe: StringProperty()  # the same, with all of the light that its nodes hold
    object_view: StringProperty()  # the view transform of the objects alone, if they have one
    shape_data: StringProperty()  # a `StandIn`
    lights: CollectionProperty(type=SOLDNET_LitObject)  # the first one's map is the world
    overrides: CollectionProperty(type=SOLDNET_Change)
    camera: PointerProperty(type=bpy.types.Object)
    photo: PointerProperty(type=bpy.types.Image)
    user_world: PointerProperty(type=bpy.types.World)  # only version 1 has these two
    shadow_photo: PointerProperty(type=bpy.types.Image)

    collection: PointerProperty(type=bpy.types.Collection)
    world: PointerProperty(type=bpy.types.World)
    sun: PointerProperty(type=bpy.types.Object)
    catcher: PointerProperty(type=bpy.types.Object)
    ground_mask: PointerProperty(type=bpy.types.Object)
    shape: PointerProperty(type=bpy.types.Object)
    stand_ins: PointerProperty(type=bpy.types.Object)
    stand_in_mask: PointerProperty(type=bpy.types.Object)
    composite: PointerProperty(type=bpy.types.NodeTree)
    grain: PointerProperty(type=bpy.types.Image)
    sun_disc: PointerProperty(type=bpy.types.Image)
    thumbnail: PointerProperty(type=bpy.types.Image)
    ground_photo: PointerProperty(type=bpy.types.Image)
    ground_sunlit: PointerProperty(type=bpy.types.Image)
    seen_photo: PointerProperty(type=bpy.types.Image)
    seen_sunlit: PointerProperty(type=bpy.types.Image)

    @property
    def is_lit(self) -> bool:
        """Whether it has lighting that this release can read."""
        return bool(self.record and self.version == FORMAT_VERSION)

    @property
    def lighting(self) -> Lighting:
        return _parse(Lighting, self.record)

    @property
    def baked(self) -> bool:
        return self.is_lit and bool(self.lighting.frames)

    def keep(self, lighting: Lighting) -> None:
        self.version, self.record = FORMAT_VERSION, records.to_json(lighting)

    def amend(self, **changes: Any) -> None:
        self.keep(replace(self.lighting, **changes))


def fields(own: Any, maps: bool = True, parts: bool = True) -> Iterator[tuple[Any, str]]:
    """(holder, field) for the maps, which come from the worker, and for the parts that are built from them."""
    for light in own.lights:
        yield from ((light, name) for name in LIGHT_PARTS * parts + LIGHT_MAPS * maps)
    yield from ((own, name) for name in (*SCENE_PARTS, "collection") * parts + SCENE_MAPS * maps)


def blocks(own: Any) -> set[Any]:
    """All the data-blocks of a scene's rig."""
    return {block for holder, name in fields(own) if (block := getattr(holder, name))}


def is_rigged(camera: Any) -> bool:
    """Whether the user has animated or constrained it. The path that the add-on tracks is not theirs."""
    animation = camera.animation_data
    return bool(camera.constraints or (animation and not (animation.action and ROLE in animation.action)))


def metre(scene: Any) -> float:
    """A metre in the scene's units."""
    units = scene.unit_settings
    return 1 if units.system == "NONE" else 1 / units.scale_length


def check(scene: Any) -> None:
    """Refuse a scene that this release cannot change."""
    if scene.library:
        raise SoldNetError(f"The scene '{scene.name}' is linked from another file, so it cannot be changed")
    if scene.soldnet.version > FORMAT_VERSION:
        raise SoldNetError("This scene was lit by a newer SOLD-Net. It renders as it is; update to change it")


def require_lit(scene: Any) -> Any:
    if not scene.soldnet.is_lit:
        raise SoldNetError("There is no lighting yet. Press Estimate Lighting")
    return scene.soldnet
