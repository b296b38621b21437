"""Blender's handlers and the timer that keep the rig in step: with edits, with moves in Live mode, and by `upkeep`."""

import threading
from typing import Any

import bpy
from bpy.app import handlers

from ...model_core import SoldNetError
from .. import jobs
from ..jobs import session
from ..rig import images
from ..scene import placement, released, unseen
from ..ui.redraw import redraw
from . import upkeep
from .transaction import open_scene

POLL_SECONDS, RENDER_POLL_SECONDS = 0.004, 0.5


def _start(scene: Any, depsgraph: Any, deep: bool, insist: bool = False) -> None:
    """What has failed is not tried again at every redraw, but only when its cause changes or a render insists."""
    try:
        found = upkeep.relighting(scene, depsgraph, deep)
    except SoldNetError as error:
        session.problem = str(error)
        return
    if found and (insist or found[0] != session.attempted):
        session.attempted = found[0]
        jobs.Run(found[1], is_upkeep=True)


def _advance(wait: bool) -> None:
    if not (run := session.run) or not run.is_upkeep:
        return
    try:
        run.advance(wait)
    except SoldNetError as error:
        session.problem = str(error)
        print(f"SOLD-Net: {error}")
    else:
        if run.over:
            session.problem = session.attempted = ""


def _mend(scene: Any) -> None:
    try:
        upkeep.mend(scene)
    except SoldNetError as error:
        session.problem = str(error)


def follow() -> float | None:
    """A timer that does one job after another, until the scene on screen is in step."""
    if bpy.app.is_job_running("RENDER"):
        return RENDER_POLL_SECONDS
    if not session.run:
        if upkeep.can_be_kept(scene := bpy.context.scene):
            _mend(scene)
            _start(scene, placement.evaluated(scene), deep=True)
        if not session.run:
            session.advice = tuple(unseen.reasons(scene)) if scene.soldnet.is_lit else ()
            redraw()
            return None
    _advance(wait=False)
    return POLL_SECONDS


def catch_up(scene: Any) -> None:
    """Bring a scene in step now."""
    _advance(wait=True)
    if upkeep.can_be_kept(scene) and not session.run:
        with jobs.undisturbed():
            _mend(scene)
            depsgraph = placement.evaluated(scene)
        _start(scene, depsgraph, deep=True, insist=True)
        _advance(wait=True)


@handlers.persistent
def _on_change(scene: Any, depsgraph: Any) -> None:
    """Timers run neither in scripts nor within a render, so there the refresh is done at once."""
    scene = scene.original
    if not upkeep.can_be_kept(scene):
        return
    if not (bpy.app.background or depsgraph.mode == "RENDER"):
        if not bpy.app.timers.is_registered(follow):
            bpy.app.timers.register(follow)
    elif not session.run:
        _start(scene, depsgraph, deep=False)
        _advance(wait=True)


@handlers.persistent
def _before_render(scene: Any, *_: Any) -> None:
    """A script may change the scene and render, with no timer between. F12 renders in a thread, after the timer."""
    if threading.current_thread() is threading.main_thread():
        catch_up(scene)


@handlers.persistent
def _before_save(*_: Any) -> None:
    """The file may be rendered where there is no add-on."""
    released.clean_plates()
    if not session.run:
        with jobs.undisturbed():
            for scene in filter(upkeep.can_be_kept, list(bpy.data.scenes)):
                _mend(scene)


@handlers.persistent
def _after_load(*_: Any) -> None:
    session.problem = session.attempted = ""
    released.clean_plates()
    for scene in filter(upkeep.can_be_kept, bpy.data.scenes):
        open_scene(scene)


@handlers.persistent
def _on_rewind(*_: Any) -> None:
    """Undo and loading replace the data that a job holds."""
    if session.run:
        session.run.cancel()


@handlers.persistent
def _after_undo(scene: Any, *_: Any) -> None:
    images.reload_all()


_HANDLERS = (
    (handlers.depsgraph_update_post, _on_change),
    (handlers.frame_change_post, _on_change),
    (handlers.render_init, _before_render),
    (handlers.save_pre, _before_save),
    (handlers.load_post, _after_load),
    *((moments, _on_rewind) for moments in (handlers.undo_pre, handlers.redo_pre, handlers.load_pre)),
    *((moments, _after_undo) for moments in (handlers.undo_post, handlers.redo_post)),
)


def register() -> None:
    for moments, handler in _HANDLERS:
        moments.append(handler)


def unregister() -> None:
    for moments, handler in _HANDLERS:
        if handler in moments:
            moments.remove(handler)
    if bpy.app.timers.is_registered(follow):
        bpy.app.timers.unregister(follow)
