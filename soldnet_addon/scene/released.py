"""Opening files of format version 1: their records are rewritten, and their plates cleaned."""

import hashlib
import json
from typing import Any

import bpy

from ...model_core import panorama, records
from ...model_core.camera import View
from ...model_core.edits import DONORS, Edits
from ...model_core.formats.exr_header import scrubbed
from ...model_core.sun import hints_exif
from ...model_core.worker.protocol import Bounce, Estimate, Notes
from .. import compat
from . import framing, lamps, ledger, sources, state
from .plate import Plate
from .stored import Applied, Ground, Lighting, Standing


def clean_plates() -> None:
    """Version 1 kept suns that tell where a photo was taken, and the metadata of an EXR."""
    for image in bpy.data.images:
        old = json.loads(image.get(sources.NOTES, "null"))
        if not old or "key" in old or image.library:
            continue
        data = image.packed_file.data if image.packed_file else b""
        if len(data) == old["bytes"] and old["name"].endswith(".exr"):
            data = scrubbed(data)
            image.pack(data=data, data_len=len(data))
            old["bytes"] = len(data)
        hints = records.from_plain(tuple[hints_exif.Candidate, ...], old["sun_hints"])
        key = hashlib.sha256(data or image.name.encode()).hexdigest()[:32]
        kept = records.to_plain(hints_exif.discreet(hints, *_estimated_sun(image)))
        image[sources.NOTES] = records.to_json(records.from_plain(Notes, old | {"key": key, "sun_hints": kept}))


def _estimated_sun(image: Any) -> tuple[Any, str]:
    """The sun that a scene found in this plate, from the camera's heading, and what it rested on."""
    for scene in bpy.data.scenes:
        own = scene.soldnet
        plate = Plate.find(scene, own.camera) if own.version == 1 and own.record else None
        if plate and plate.picture == image:
            known = json.loads(own.record)
            if known["sun_source"] in (hints_exif.PICTURE, hints_exif.CLOCK, hints_exif.COMPASS):
                sun = known["sun"]
                return panorama.to_direction(sun["azimuth"] - known["yaw"], sun["elevation"]), known["sun_source"]
    return None, ""


def _lighting(own: Any, known: dict[str, Any], plate: Plate | None) -> Lighting:
    applied = known.get("applied", {})
    ground = None
    if known.get("ground_height") is not None:
        ground = Ground(
            own.catcher.location.z if own.catcher else known["ground_height"], known["foot"], known["reach"]
        )
    has_hint = plate and own.shadow_photo == plate.picture
    return Lighting(
        estimate=records.from_plain(Estimate, {name: known[name] for name in Estimate.__annotations__}),
        bounce=records.from_plain(Bounce, known.get("bounce")),
        picture=plate.identity if plate else "",
        view=records.from_plain(View, known["view"]),
        turn=known.get("turn", 1),
        frame=known.get("frame", 0),
        yaw=known["yaw"],
        disagreement=known.get("disagreement", 0),
        applied=Applied(
            Edits(**{name: value for name, value in applied.items() if name not in DONORS}),
            tuple(applied.get(name, "") for name in state.LENDERS),
        ),
        exposures=known["exposures"],
        frames=known["frames"],
        shadow=known.get("shadow") if has_hint else None,
        ground=ground,
    )


def _upgrade_ledger(scene: Any, made_compositor: bool) -> None:
    own = scene.soldnet
    for row in own.overrides:
        row.kind, row.purpose = ledger.SETTING, "" if row.on_scene else lamps.PURPOSE
        row.path = ledger.encode([("", int(step)) if step.isdigit() else step for step in row.path.split(".")])
        now = ledger.read(ledger.owner_of(scene, row), row.path)
        row.new_value = now[0] if now else "null"
    ledger.note(scene, ledger.SETTING, scene, ledger.encode("world"), block=own.user_world, new_block=own.world)
    if made_compositor and compat.compositor_tree(scene):
        path, off = compat.COMPOSITOR_SWITCH
        value, block = ledger.read(scene, switch := ledger.encode(path)) or ("null", None)
        ledger.note(scene, ledger.SETTING, scene, switch, value=json.dumps(off), new_value=value, new_block=block)


def upgrade(scene: Any) -> bool:
    """Whether it was a lit scene of version 1. Its rig is left as it is."""
    own = scene.soldnet
    if own.version >= state.FORMAT_VERSION or not own.record or scene.library:
        return False
    clean_plates()
    known, plate = json.loads(own.record), Plate.find(scene, own.camera)
    if not own.lights:
        own.record = ""
        return False
    for light in own.lights:
        light.keep(records.from_plain(Standing, {"pose": []} | json.loads(light.record)))
    for image in filter(None, (getattr(holder, name) for holder, name in state.fields(own, parts=False))):
        image.colorspace_settings.is_data = True
    own.keep(_lighting(own, known, plate))
    _upgrade_ledger(scene, known.get("own_compositor", False))
    own.user_world = own.shadow_photo = None
    if plate:
        framing.remember(plate)
    return True
