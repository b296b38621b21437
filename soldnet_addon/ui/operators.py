"""Operators. From a script they finish before they return; from a click they wait without freezing Blender."""

from pathlib import Path
from typing import Any, ClassVar

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ...model_core import SoldNetError
from ...model_core.formats.kinds import MOVIE_SUFFIXES, PHOTO_SUFFIXES, is_movie
from ...model_core.lighting import MAX_MAP_HEIGHT
from .. import jobs
from ..actions import arrange, bake, correct, edit, estimate, export, footage, load, restore
from ..jobs import session
from ..rig import assembly
from ..scene import state
from .redraw import redraw

HIDDEN = {"HIDDEN", "SKIP_SAVE"}
PHOTOS = ";".join(f"*{suffix}" for suffix in (*PHOTO_SUFFIXES, *MOVIE_SUFFIXES))


def selection(context: Any) -> list[Any]:
    """The selected objects, the active one first."""
    active = context.view_layer.objects.active
    return sorted(context.view_layer.objects.selected, key=lambda thing: thing != active)


def required_selection(context: Any) -> list[Any]:
    """With only the rig selected, such as the Sun lamp, what was lit before is lit again."""
    things = selection(context)
    if assembly.lit_objects(context.scene) and all(state.ROLE in thing for thing in things):
        return []
    return things


def viewports(context: Any) -> list[Any]:
    windows = (window for window in context.window_manager.windows if window.scene == context.scene)
    return [area.spaces.active for window in windows for area in window.screen.areas if area.type == "VIEW_3D"]


class Simple(bpy.types.Operator):
    """An operator that needs no worker."""

    bl_options: ClassVar = {"UNDO"}

    def act(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        try:
            self.act(context)
        except SoldNetError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class Waiting(Simple):
    """An operator that is a job."""

    from_click: BoolProperty(options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        raise NotImplementedError

    def done(self, context: Any, warning: Any) -> None:
        session.problem = ""
        for text in filter(None, (warning, session.fallback)):
            self.report({"WARNING"}, text)

    def act(self, context: Any) -> None:
        self.done(context, jobs.finish(self.job(context)))

    def execute(self, context: Any) -> set[str]:
        return self.begin(context) if self.from_click and not bpy.app.background else super().execute(context)

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.from_click = True
        return self.execute(context)

    def begin(self, context: Any, has_handler: bool = False) -> set[str]:
        self._run = jobs.Run(self.job(context), self.bl_label)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        if not has_handler:
            context.window_manager.modal_handler_add(self)
        redraw()
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type == "ESC" or self._run.over:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        text = self._run.text
        try:
            self._run.advance()
        except SoldNetError as error:
            session.problem = str(error)  # the status bar's report soon fades
            self.report({"ERROR"}, session.problem)
            self.cancel(context)
            return {"CANCELLED"}
        except Exception:
            self.cancel(context)
            raise
        if not self._run.over:
            if text != self._run.text:
                redraw()
            return {"PASS_THROUGH"}
        self.cancel(context)
        self.done(context, self._run.result)
        return {"FINISHED"}

    def cancel(self, context: Any) -> None:
        if run := getattr(self, "_run", None):
            run.cancel(kill=True)
            context.window_manager.event_timer_remove(self._timer)
            redraw()


class Lighting(Waiting):
    """A job that lights the scene, after which a click shows the result."""

    def done(self, context: Any, warning: Any) -> None:
        super().done(context, warning)
        for space in viewports(context) if self.from_click else ():
            if space.region_3d.view_perspective == "CAMERA" and space.shading.type in ("WIREFRAME", "SOLID"):
                space.shading.use_scene_lights_render = space.shading.use_scene_world_render = True
                space.shading.type = "RENDERED"


class Browsing(Waiting):
    """A job that asks for a file first, unless it is given one."""

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.from_click = True
        if self.properties.is_property_set("filepath"):
            return self.execute(context)
        self.suggest(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def suggest(self, context: Any) -> None:
        pass

    @property
    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))


class SOLDNET_OT_load_photo(Browsing):
    """Put a photo or a movie behind a camera that matches it, and set the render's size"""

    bl_idname = "soldnet.load_photo"
    bl_label = "Load Photo"

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default=PHOTOS, options={"HIDDEN"})
    is_sequence: BoolProperty(name="Image Sequence", description="Load its numbered frames", options={"SKIP_SAVE"})

    def job(self, context: Any) -> jobs.Job:
        is_footage = self.is_sequence or is_movie(self.path)
        return (footage.load_footage if is_footage else load.load)(context.scene, self.path)

    def done(self, context: Any, warning: Any) -> None:
        super().done(context, warning[1])
        for space in viewports(context):
            space.region_3d.view_perspective = "CAMERA"


class SOLDNET_OT_match_camera(Waiting):
    """Give the camera the lens, pitch and roll that the photo shows"""

    bl_idname = "soldnet.match_camera"
    bl_label = "Match Camera to Photo"

    def job(self, context: Any) -> jobs.Job:
        return load.match_camera(context.scene, context.scene.camera)


class SOLDNET_OT_estimate_lighting(Lighting):
    """Light each selected object as its spot in the photo is lit"""

    bl_idname = "soldnet.estimate_lighting"
    bl_label = "Estimate Lighting"

    composite: BoolProperty(description="Set up the composite too", options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        return estimate.estimate(context.scene, context.scene.camera, required_selection(context), self.composite)


class SOLDNET_OT_setup_composite(Lighting):
    """Add a shadow catcher, and compositor nodes that put the render on the photo"""

    bl_idname = "soldnet.setup_composite"
    bl_label = "Set Up Composite"

    def job(self, context: Any) -> jobs.Job:
        return arrange.setup_composite(context.scene, context.scene.camera, selection(context))


class SOLDNET_OT_bake_lighting(Lighting):
    """Follow the selected objects, and the footage, over the scene's frames"""

    bl_idname = "soldnet.bake_lighting"
    bl_label = "Bake Lighting"

    frame_start: IntProperty(description="The scene's, unless given", options=HIDDEN)
    frame_end: IntProperty(description="The scene's, unless given", options=HIDDEN)
    composite: BoolProperty(description="Set up the composite too", options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        scene = context.scene
        start, end = (
            getattr(self if self.properties.is_property_set(name) else scene, name)
            for name in ("frame_start", "frame_end")
        )
        return bake.bake(scene, scene.camera, required_selection(context), start, end, self.composite)


class SOLDNET_OT_reset_edits(Waiting):
    """Go back to the estimate: clear the edits, their keyframes and the shadow hint"""

    bl_idname = "soldnet.reset_edits"
    bl_label = "Reset Edits"

    def job(self, context: Any) -> jobs.Job:
        return edit.reset(context.scene)


class SOLDNET_OT_export_map(Browsing):
    """Save the active object's light, with its sun and every edit, as an .exr or .hdr panorama"""

    bl_idname = "soldnet.export_map"
    bl_label = "Export Map"
    bl_options: ClassVar = set()

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default="*.exr;*.hdr", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    height: IntProperty(name="Height", default=512, min=1, max=MAX_MAP_HEIGHT, subtype="PIXEL")

    def suggest(self, context: Any) -> None:
        self.filepath = "lighting.exr"

    def job(self, context: Any) -> jobs.Job:
        return export.export_map(context.scene, context.view_layer.objects.active, self.path, self.height)


class SOLDNET_OT_mark_holdouts(Waiting):
    """Make the selected objects stand for things in the photo, which hide what is behind them and catch shadows"""

    bl_idname = "soldnet.mark_holdouts"
    bl_label = "Mark as Holdouts"

    holdout: BoolProperty(default=True, options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        return arrange.mark_holdouts(context.scene, selection(context), self.holdout)


class SOLDNET_OT_edit_shape(Simple):
    """Turn the photo's shape into a mesh of your own, to correct in Edit Mode"""

    bl_idname = "soldnet.edit_shape"
    bl_label = "Make Editable"

    def act(self, context: Any) -> None:
        with jobs.undisturbed():
            thing = correct.make_editable(context.scene)
        for other in selection(context):
            other.select_set(False)
        context.view_layer.update()
        thing.select_set(True)
        context.view_layer.objects.active = thing


class SOLDNET_OT_forget_object(Simple):
    """Take this object's own light away"""

    bl_idname = "soldnet.forget_object"
    bl_label = "Remove Its Light"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    index: IntProperty(options=HIDDEN)

    def act(self, context: Any) -> None:
        with jobs.undisturbed():
            arrange.forget(context.scene, context.scene.soldnet.lights[self.index].object)


class SOLDNET_OT_restore(Simple):
    """Remove the photo, the lighting and the composite, and give back your own world, lamps, camera and settings"""

    bl_idname = "soldnet.restore"
    bl_label = "Restore Scene"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("SOLD-Net has changed nothing in this scene")
        return bool(context.scene.soldnet.lights or context.scene.soldnet.overrides)

    def act(self, context: Any) -> None:
        restore.restore(context.scene)


class SOLDNET_OT_stop_worker(Simple):
    """Stop the estimator, which frees its memory for Cycles. It starts again when it is needed"""

    bl_idname = "soldnet.stop_worker"
    bl_label = "Stop the Estimator"
    bl_options: ClassVar = set()

    def act(self, context: Any) -> None:
        jobs.shut_down()


CLASSES = (
    SOLDNET_OT_load_photo,
    SOLDNET_OT_match_camera,
    SOLDNET_OT_estimate_lighting,
    SOLDNET_OT_setup_composite,
    SOLDNET_OT_bake_lighting,
    SOLDNET_OT_reset_edits,
    SOLDNET_OT_export_map,
    SOLDNET_OT_mark_holdouts,
    SOLDNET_OT_edit_shape,
    SOLDNET_OT_forget_object,
    SOLDNET_OT_restore,
    SOLDNET_OT_stop_worker,
)
