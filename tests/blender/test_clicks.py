"""The click path: the panels, the modal operators, picking and the Live timer, driven without a window."""

import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import bpy
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from scene_dump import differences, dump
from soldnet.model_core.worker.client import Worker
from soldnet.soldnet_addon import api, jobs
from soldnet.soldnet_addon.actions import live
from soldnet.soldnet_addon.ui import operators, overlay, panel, picking

SIDE = 600  # pixels across the viewport, which the camera's frame fills


class Layout:
    """Checks that what is drawn exists, and keeps the text."""

    def __init__(self):
        self.lines, self.buttons = [], []

    def row(self, **_):
        return self

    column = box = split = row

    def label(self, text, icon="NONE", **_):
        assert icon in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
        self.lines.append(text)

    def prop(self, owner, name, *_, **__):
        owner.path_resolve(name)

    prop_decorator = template_ID = prop

    def operator(self, name, text="", icon="NONE", **_):
        self.label(text, icon)
        self.buttons.append(getattr(bpy.ops.soldnet, name.removeprefix("soldnet.")).get_rna_type().name)
        return SimpleNamespace()

    def template_icon(self, *_, **__):
        pass

    separator = progress = template_icon


def drawn():
    layout = Layout()
    for kind in panel.CLASSES:
        if getattr(kind, "poll", bool)(bpy.context):
            kind.draw(SimpleNamespace(layout=layout), bpy.context)
    return " ".join(layout.lines), layout.buttons


def test_the_panel_draws_in_every_state(studio):
    assert "Place Object" not in drawn()[1] and "Restore Scene" not in drawn()[1]
    first, second = studio.composite(studio.sun, studio.shade)
    text, buttons = drawn()
    assert "In shade" in text and {"Place Object", "Restore Scene", "Sun from a Shadow"} <= set(buttons)
    api.edit(studio.scene, sun_azimuth=3, sun_visibility=0.7)
    assert "Sun from your edit" in drawn()[0]
    api.bake_lighting(studio.scene, studio.scene.camera, [], 1, 2)
    assert "Baked for frames 1 to 2" in drawn()[0]
    bpy.data.objects.remove(first)
    second.hide_render = True
    assert "(deleted)" in drawn()[0] and live.follow() is None
    assert "disabled in renders" in drawn()[0]
    studio.state.version += 1
    assert "Sun from a Shadow" not in drawn()[1]


def event(kind, x=0, y=0, value="PRESS", text=""):
    return SimpleNamespace(type=kind, value=value, mouse_x=x, mouse_y=y, unicode=text)


@pytest.fixture
def click(studio, monkeypatch):
    """Press an operator's button, send it some events and then its timer's. The result is how it ended."""
    monkeypatch.setattr(operators, "bpy", SimpleNamespace(app=SimpleNamespace(background=False), path=bpy.path))

    def viewport():
        scene, render = studio.scene, studio.scene.render
        height = SIDE * render.resolution_y // render.resolution_x
        lens = scene.camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), x=SIDE, y=height)
        view = scene.camera.matrix_world.inverted()
        space = SimpleNamespace(view_matrix=view, perspective_matrix=lens @ view, is_perspective=True)
        context = MagicMock(scene=scene, view_layer=bpy.context.view_layer)
        context.area.type, context.area.spaces.active.region_3d, context.space_data.region_3d = "VIEW_3D", space, space
        context.window_manager.windows = []
        context.area.regions = [SimpleNamespace(type="WINDOW", x=0, y=0, width=SIDE, height=height)]
        return context

    def press(kind, *events, **properties):
        endings, context = [], viewport()

        def drive(operator, _):  # only Blender can make an operator, so a call to `execute` lends us one
            patch.undo()
            ending, waiting = operator.invoke(context, event("LEFTMOUSE")), list(events)
            while ending in ({"RUNNING_MODAL"}, {"PASS_THROUGH"}):
                ending = operator.modal(context, waiting.pop(0) if waiting else event("TIMER"))
                time.sleep(0.002)
            assert context.window_manager.event_timer_remove.called == context.window_manager.event_timer_add.called
            endings.append(ending)
            return {"CANCELLED"}

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kind, "execute", drive)
            getattr(bpy.ops.soldnet, kind.bl_idname.partition(".")[2])(**properties)
        return endings[0]

    return press


def test_a_click_finishes_on_its_timer_and_esc_changes_nothing(studio, click):
    studio.load_small()
    studio.ball(studio.sun)
    before = dump(studio.scene)
    assert click(operators.SOLDNET_OT_estimate_lighting, event("TIMER"), event("ESC"), composite=True) == {"CANCELLED"}
    assert not differences(before, dump(studio.scene)) and not jobs.session.run
    assert click(operators.SOLDNET_OT_estimate_lighting, event("MOUSEMOVE"), composite=True) == {"FINISHED"}
    assert studio.state.catcher and studio.state.sun


def test_a_click_that_fails_says_why_in_the_panel(studio, click):
    studio.load_small()
    with pytest.raises(RuntimeError, match="No object is selected"):
        click(operators.SOLDNET_OT_estimate_lighting)
    assert "No object is selected" in drawn()[0]


def test_a_picked_point_stands_the_object_there_and_relights_it(studio, click):
    (ball,) = studio.composite()
    outside, inside = event("LEFTMOUSE", -50, 80), event("LEFTMOUSE", 0.2 * SIDE, 0.2 * SIDE * 2 / 3)
    assert click(picking.SOLDNET_OT_place_object, outside, event("RIGHTMOUSE")) == {"CANCELLED"}
    place = ball.location.copy()
    assert click(picking.SOLDNET_OT_place_object, inside, event("TIMER"), event("ESC")) == {"CANCELLED"}
    assert ball.location == place
    assert click(picking.SOLDNET_OT_place_object, outside, event("WHEELUPMOUSE"), inside) == {"FINISHED"}
    shown = world_to_camera_view(studio.scene, studio.scene.camera, Vector((*ball.location.xy, 0)))
    assert shown[:2] == pytest.approx((0.2, 0.2), abs=0.005) and api.light_of(studio.scene, ball).sun_visibility < 0.2


def test_three_picked_points_set_the_sun(studio, click):
    studio.composite()
    points = [event("LEFTMOUSE", *point) for point in ((300, 80), (300, 180), (420, 80))]
    assert click(picking.SOLDNET_OT_shadow_hint, *points) == {"FINISHED"}
    assert studio.state.lighting.estimate.sun.azimuth == pytest.approx(-90, abs=8)


def test_the_tools_draw_their_points_and_the_sun(studio, click, monkeypatch):
    studio.composite()
    shown, show = [], picking.Picking._show

    def watch(operator, context, pointer):
        show(operator, context, pointer)
        sketch, viewport = operator._overlay.sketch, context.area.spaces.active.region_3d
        shown.append((sketch.label, overlay.strokes(sketch, operator._view, context.area.regions[0], viewport)))

    monkeypatch.setattr(picking.Picking, "_show", watch)
    events = event("LEFTMOUSE", 300, 80), event("LEFTMOUSE", 300, 180), event("MOUSEMOVE", 420, 80), event("ESC")
    assert click(picking.SOLDNET_OT_shadow_hint, *events) == {"CANCELLED"}
    label, strokes = shown[-1]
    assert "to the left" in label and strokes[0][0].ravel() == pytest.approx([300, 80, 300, 180], abs=0.5)
    assert strokes[-1][1] == overlay.SUN


def test_two_clicks_and_a_typed_height_set_the_scale(studio, click):
    (ball,) = studio.composite((0.5, 0.8), radius=0.5)
    scene = studio.scene
    foot, top = (world_to_camera_view(scene, scene.camera, Vector((*ball.location.xy, z))) for z in (0, 1))
    clicks = [event("LEFTMOUSE", SIDE * point.x, SIDE * point.y * 2 / 3) for point in (foot, top)]
    keys = [event("RET"), *(event("A", text=letter) for letter in "200 cmx"), event("BACK_SPACE"), event("RET")]
    assert click(picking.SOLDNET_OT_set_scale, *clicks, *keys) == {"FINISHED"}
    assert studio.state.camera_height == pytest.approx(3.2, rel=0.01)
    assert studio.state.lights[0].standing.uv == pytest.approx((0.5, 0.8), abs=0.003)


@pytest.mark.parametrize(("start", "end"), [((300, 230), (305, 260)), ((100, 240), (500, 270))])
def test_the_horizon_is_dragged_and_objects_keep_their_place(studio, click, start, end):
    studio.composite()
    drag = event("LEFTMOUSE", *start), event("MOUSEMOVE", *end), event("LEFTMOUSE", *end, value="RELEASE")
    assert click(picking.SOLDNET_OT_set_horizon, *drag) == {"FINISHED"}
    camera = studio.state.lighting.view.camera
    for x, y in (start, end) if end[0] - start[0] > 100 else (end,):
        assert camera.rays(x / SIDE, 1 - y / 400)[2] == pytest.approx(0, abs=0.003)
    assert studio.state.lights[0].standing.uv == pytest.approx(studio.sun, abs=0.003)


def test_the_live_timer_follows_a_drag_and_then_rests(studio, monkeypatch):
    (ball,) = studio.composite()
    app = SimpleNamespace(background=False, timers=MagicMock(), is_job_running=lambda _: False)
    app.timers.is_registered.return_value = False
    monkeypatch.setattr(live, "bpy", SimpleNamespace(app=app, context=bpy.context))
    studio.state.live = True
    ball.location.x -= 3
    bpy.context.view_layer.update()
    app.timers.register.assert_called_with(live.follow)
    assert api.light_of(studio.scene, ball).sun_visibility > 0.8
    while pause := live.follow():
        time.sleep(pause)
    assert api.light_of(studio.scene, ball).sun_visibility < 0.2 and not jobs.session.problem


def test_a_photo_goes_to_the_worker_once(studio, monkeypatch):
    asked, ask = [], Worker.ask
    monkeypatch.setattr(Worker, "ask", lambda worker, request: asked.append(request) or ask(worker, request))
    studio.composite()
    api.edit(studio.scene, sun_azimuth=5)
    assert [type(request).__name__ for request in asked if type(request).__name__ in ("Load", "Keep")] == ["Load"]


def test_a_click_finishes_on_the_cpu_when_the_accelerator_dies(studio, monkeypatch):
    studio.load_small()
    ball, worker, ask = studio.ball(studio.sun), jobs.session.worker, jobs.session.worker.ask
    worker.is_accelerated = True
    monkeypatch.setattr(worker, "ask", lambda request: worker.process.kill() or ask(request))
    studio.light(ball)
    assert jobs.session.worker.settings.device == "cpu" and "runs on the CPU" in drawn()[0]
    jobs.shut_down()
