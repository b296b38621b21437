"""Restore: give back everything that the add-on has changed, and remove all that it has made."""

from typing import Any

import bpy

from ..jobs import session
from ..rig import assembly, parts
from ..scene import cameras, ledger, sources
from ..scene.plate import Plate
from .transaction import open_scene


def restore(scene: Any, keep_photo: bool = False) -> None:
    """With `keep_photo`, the loaded photo and its camera leave the scene but stay in memory, for `resume`."""
    open_scene(scene)
    plate = Plate.find(scene, scene.soldnet.camera or scene.camera)
    camera, photo = (plate.camera, plate.picture) if plate else (None, None)
    assembly.remove(scene)
    spare = ledger.restore(scene)
    scene.soldnet.framing = ""
    if keep_photo and camera and photo and sources.is_loaded(photo) and not Plate.find(scene, scene.camera):
        session.put_away[scene.session_uid] = camera.session_uid, photo.session_uid
        spare -= {camera, photo}
    parts.delete_unused(spare)
    if not keep_photo:
        cameras.delete_unused_photos()


def resume(scene: Any, camera: Any) -> Any:
    """The camera to use. A script that goes on after `restore` gets back its photo, as if it were loaded again."""
    camera_id, photo_id = session.put_away.pop(scene.session_uid, (None, None))
    earlier = next((one for one in bpy.data.objects if one.session_uid == camera_id), None)
    photo = next((one for one in (*bpy.data.images, *bpy.data.movieclips) if one.session_uid == photo_id), None)
    if not (earlier and photo) or Plate.find(scene, camera):
        return camera
    return cameras.show(scene, earlier, photo)
