"""Building the whole rig from what is stored, putting it in charge of the scene, and taking it away."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

from ...model_core import records
from .. import compat
from ..scene import colour_spaces, framing, graph, lamps, layers, ledger, movies, placement, stand_ins, state
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import catcher, compositor, controls, domes, parts, shade, shadow, shape, sun, surfaces, wiring, world


def lit_objects(scene: Any) -> list[Any]:
    """Those that have a stored light, and are still in the scene."""
    return [light.object for light in scene.soldnet.lights if light.object and scene in light.object.users_scene]


def install(scene: Any, plate: Plate, has_moved: bool) -> None:
    """Build the rig, and put it in the place of the scene's own world and lamps.

    After a move it is only brought up to date. Otherwise all is made again, which mends what the user has broken.
    """
    own, lit = scene.soldnet, lit_objects(scene)
    lamps.switch_off(scene, lit)
    # Keyframed edits change the maps between frames, which is safe only so.
    ledger.change(scene, scene, {"render.use_lock_interface": True})
    for layer in scene.view_layers:
        ledger.change(scene, scene, {("view_layers", ledger.item(scene.view_layers, layer), "world_override"): None})
    if own.lighting.ground:
        compositor.take_over(scene, plate, layers.main_layer(scene, lit))
    (update if has_moved else build)(scene)
    ledger.change(scene, scene, {"world": own.world})


def build(scene: Any) -> None:
    """Make the parts that the stored light calls for, and drop the others."""
    own = scene.soldnet
    controls.add(scene)
    compositor.do_without_denoiser(scene)
    sun.build(scene)
    catcher.build(scene)
    shape.build(scene)
    surfaces.build(scene)
    world.build(scene)
    domes.build(scene)
    shade.build(scene)
    if not own.lighting.ground:
        wiring.remove(scene)
        parts.discard(scene, own, "composite")
        parts.discard(scene, own, "grain")
    elif plate := Plate.find(scene, own.camera):
        compositor.build(scene, plate)
        wiring.insert(scene, layers.main_layer(scene, lit_objects(scene)))
        wiring.feed_depth(scene)
    if not scene.world or ROLE in scene.world:
        ledger.replace_ours(scene, "world", own.world)
    own.built = fingerprint(scene)
    own.recipe = _recipe(own)


def update(scene: Any) -> None:
    """As `build`, but where objects have only moved it leaves the node trees, which take most of the time."""
    own = scene.soldnet
    if own.baked or own.recipe != _recipe(own) or own.built != fingerprint(scene):
        return build(scene)
    controls.add(scene)
    sun.draw_disc(scene)
    shape.clear(scene)
    shade.build(scene)
    own.built = fingerprint(scene)  # a box of shade may have come or gone
    own.recipe = _recipe(own)


def _recipe(own: Any) -> str:
    """Changes with what the node trees hold of the light. The rest reaches them through drivers and images."""
    lighting = records.to_json(replace(own.lighting, bounce=None, applied=None))
    return _digest([own.built, lighting, sun.is_masked(own), own.lighting.ground and shadow.varying(own)])


def _digest(facts: list[Any]) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def fingerprint(scene: Any) -> str:
    """Changes when the rig must be built again, although the light is the same."""
    own, plate = scene.soldnet, Plate.find(scene, scene.soldnet.camera)
    present = [parts.is_whole(scene, getattr(holder, name)) for holder, name in state.fields(own, maps=False)]
    present += [bool(light.detail) for light in own.lights]
    families = [[part.name for part in placement.family(thing)] for thing in lit_objects(scene)]
    facts = [
        present,
        families,
        own.sun_in_map,
        own.use_shape,
        bool(scene.world),
        colour_spaces.from_rec709().round(3).tolist(),
    ]
    if own.lighting.ground and plate:
        background = plate.background
        facts += [
            [(thing.name, surfaces.is_drawn(scene, thing)) for thing in stand_ins.find(scene)],
            astuple(framing.of(plate)),
            [plate.picture.name, background.rotation, background.use_flip_x, background.use_flip_y],
            movies.is_distorted(plate.picture),
            [wiring.is_inserted(scene), compositor.is_saved_linear(scene), own.object_view, compat.has_denoiser()],
        ]
    return _digest(facts)


def set_objects(scene: Any, things: Sequence[Any]) -> None:
    """Have a stored light for each of these, in this order, and no others."""
    lights = scene.soldnet.lights
    for index, thing in enumerate(things):
        held = [light.object for light in lights]
        if thing not in held[index:]:
            lights.add().object = thing
        lights.move([*held, thing].index(thing, index), index)
    while len(lights) > len(things):
        for name in (*state.LIGHT_PARTS, *state.LIGHT_MAPS):
            parts.discard(scene, lights[-1], name)
        lights.remove(len(lights) - 1)


def is_shared(scene: Any) -> bool:
    """Whether this scene is a copy of another, or has one, which uses the same parts."""
    others = [other.soldnet for other in graph.other_scenes(scene) if other.soldnet.record]
    return any(not state.blocks(scene.soldnet).isdisjoint(state.blocks(other)) for other in others)


def claim(scene: Any) -> None:
    """Take copies of the maps and the Sun lamp that another scene shares. The other parts are built again."""
    own = scene.soldnet
    if not is_shared(scene):
        return
    lamp = own.sun and sun.copy(own.sun)  # it holds the edits of the sun, and their keyframes
    for holder, name in state.fields(own, parts=False):
        if image := getattr(holder, name):
            setattr(holder, name, None)
            setattr(holder, name, image.copy() if parts.is_used(image) else image)
    had_our_world = scene.world == own.world
    wiring.remove(scene)
    _discard(scene, maps=False)
    own.sun, own.built = lamp, ""
    if had_our_world:
        world.build(scene)
        ledger.replace_ours(scene, "world", own.world)


def remove(scene: Any) -> None:
    """All of the rig, the stored light and the edits. What the ledger holds is left to the caller."""
    own = scene.soldnet
    wiring.remove(scene)
    controls.remove(scene)
    own.object_view = ""
    _discard(scene, maps=True)
    own.lights.clear()
    own.camera, own.photo, own.record, own.shape_data = None, None, "", ""
    own.built = own.recipe = ""


def _discard(scene: Any, maps: bool) -> None:
    own = scene.soldnet
    if own.collection and own.collection in scene.collection.children.values():
        scene.collection.children.unlink(own.collection)
        ledger.keep_strays(scene, graph.members(own.collection))
    for holder, name in list(state.fields(own, maps)):
        parts.discard(scene, holder, name)
