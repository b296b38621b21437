"""Keeps the maps in step with the Sun lamp, the edits and, in Live mode, the objects."""

from typing import Any

import bpy
from bpy.app import handlers

from ...model_core import SoldNetError
from .. import jobs, rig
from ..jobs import session
from ..rig import images
from ..scene import placement
from ..ui.redraw import redraw
from .refresh import is_stale, refresh

POLL_SECONDS = 0.004


def _advance(run: jobs.Run, wait: bool) -> None:
    try:
        run.advance(wait)
        session.problem = ""
    except SoldNetError as error:
        session.problem = str(error)
        print(f"SOLD-Net: {error}")


class _Follower:
    """A timer that does one refresh after another, until the scene on screen is in step."""

    def __init__(self) -> None:
        self.run: jobs.Run | None = None

    def __call__(self) -> float | None:
        if not session.run:
            scene = bpy.context.scene
            if bpy.app.is_job_running("RENDER") or not is_stale(scene, depsgraph := placement.evaluated(scene)):
                return None
            self.run = jobs.Run(refresh(scene, depsgraph))
        if self.run and not self.run.over:
            _advance(self.run, wait=False)
            if self.run.over:
                redraw()
        return POLL_SECONDS


_follow = _Follower().__call__


@handlers.persistent
def _on_change(scene: Any, depsgraph: Any) -> None:
    """Timers run neither in scripts nor within a render, so there the refresh is done at once."""
    scene = scene.original
    if not scene.soldnet.lights:
        return
    if not (bpy.app.background or depsgraph.mode == "RENDER"):
        if not bpy.app.timers.is_registered(_follow):
            bpy.app.timers.register(_follow)
    elif not session.run and not rig.is_shared(scene) and is_stale(scene, depsgraph):
        _advance(jobs.Run(refresh(scene, depsgraph)), wait=True)


@handlers.persistent
def _before_render(scene: Any, *_: Any) -> None:
    """A script may turn the lamp and render, with no update between."""
    if scene.soldnet.lights and bpy.app.background and not session.run:
        _on_change(scene, placement.evaluated(scene))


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
    if bpy.app.timers.is_registered(_follow):
        bpy.app.timers.unregister(_follow)
