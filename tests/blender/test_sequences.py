"""Random sequences of the add-on's actions and a user's, checked against a full dump of the settings."""

import os
from concurrent.futures import Future

import bpy
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from PIL import Image, ImageOps
from scene_dump import differences, dump
from soldnet.model_core.worker.client import Worker
from soldnet.model_core.worker.protocol import Answer
from soldnet.soldnet_addon import api, jobs
from user_scenes import KEPT, LAMPS, SETUPS, shining

SPOTS = st.sampled_from([(0.66, 0.8), (0.2, 0.8), (0.5, 0.9)])
EDITS = st.sampled_from([{"sun_gain": 2}, {"sun_azimuth": 40, "sky_gain": 0.5}, {"sunny": False}, {"sun_size": 5}])
FAILURES = st.sampled_from([None, None, None, 0, 1])  # how many requests the worker answers before it fails
EXAMPLES = int(os.environ.get("SOLDNET_SEQUENCES", 12))


class Session(RuleBasedStateMachine):
    def __init__(self, studio):
        super().__init__()
        studio.__init__(studio.folder)
        self.studio, self.name, self.is_untouched = studio, "Scene", True

    @property
    def scene(self):
        return bpy.data.scenes[self.name]

    @property
    def balls(self):
        return [thing for thing in self.scene.objects if thing.name.startswith("Sphere")]

    @initialize(lamps=st.sampled_from(LAMPS), setup=st.sampled_from(SETUPS))
    def begin(self, lamps, setup):
        lamps(self.studio)
        setup(self.studio)
        for _ in range(2):
            self.studio.ball(radius=0.3)
        self.first = dump(self.scene)
        self.load(False, None)
        self.light(0, (0.66, 0.8), None)

    def act(self, action, failure=None):
        """No other scene changes, and after a failure neither does this one."""
        before, ask, answered = {scene.name: dump(scene) for scene in bpy.data.scenes}, Worker.ask, []

        def failing(worker, request):
            answered.append(request)
            if failure is None or len(answered) <= failure:
                return ask(worker, request)
            (future := Future()).set_result(Answer(error="The estimator stopped"))
            return future

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Worker, "ask", failing)
            try:
                action()
                before.pop(self.name)
            except api.SoldNetError:
                pass
        for name in [name for name in before if not name.startswith(".")]:
            # The balls are the user's to move, and a linked copy has the same ones.
            moved = ["Object Sphere"] if name != self.name else []
            assert not differences(before[name], dump(bpy.data.scenes[name]), moved), name

    @rule(mirrored=st.booleans(), failure=FAILURES)
    def load(self, mirrored, failure):
        picture = Image.open(type(self.studio).photo).resize((120, 80))
        (ImageOps.mirror(picture) if mirrored else picture).save(path := self.studio.folder / f"{mirrored}.png")
        self.act(lambda: api.load_photo(self.scene, path), failure)

    @precondition(lambda self: self.balls)
    @rule(which=st.integers(0, 1), spot=SPOTS, failure=FAILURES)
    def light(self, which, spot, failure):
        ball = self.balls[which % len(self.balls)]
        self.act(lambda: api.stand_at(self.scene, self.scene.camera, ball, *spot))
        self.act(lambda: api.estimate_lighting(self.scene, self.scene.camera, [ball]), failure)
        self.act(lambda: api.setup_composite(self.scene, self.scene.camera), failure)

    @rule(changes=EDITS, failure=FAILURES)
    def edit(self, changes, failure):
        self.act(lambda: api.edit(self.scene, **changes), failure)

    @rule(failure=FAILURES)
    def reset(self, failure):
        self.act(lambda: api.reset_edits(self.scene), failure)

    @rule(failure=FAILURES)
    def bake(self, failure):
        self.act(lambda: api.bake_lighting(self.scene, self.scene.camera, [], 1, 2), failure)

    @rule()
    def restore(self):
        self.act(lambda: api.remove_lighting(self.scene))
        jobs.session.put_away.clear()
        if self.is_untouched:
            assert not differences(self.first, dump(self.scene), [*KEPT, "Object Sphere"])

    @precondition(lambda self: len(bpy.data.scenes) < 4)
    @rule(kind=st.sampled_from(["LINK_COPY", "FULL_COPY"]), go_on_in_it=st.booleans())
    def copy(self, kind, go_on_in_it):
        bpy.context.window_manager.windows[0].scene = self.scene
        copy, self.is_untouched = self.studio.copy_scene(kind), False
        self.name = copy.name if go_on_in_it else self.name

    @rule(name=st.sampled_from(["sun", "catcher", "world", "composite", "ground_photo", "a ball"]))
    def delete(self, name):
        if name != "a ball":
            bpy.data.batch_remove(list(filter(None, [getattr(self.scene.soldnet, name)])))
        elif self.balls:
            bpy.data.objects.remove(self.balls[0])
            self.is_untouched = False

    @rule(changes=EDITS)
    def edit_and_undo(self, changes):
        bpy.ops.ed.undo_push()
        before = dump(self.scene)
        self.edit(changes, None)
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        assert not differences(before, dump(self.scene))

    @rule()
    def reopen(self):
        self.studio.reopen()

    @precondition(lambda self: self.scene.soldnet.is_lit and self.scene.soldnet.lighting.ground)
    @rule()
    def render(self):
        plate = self.scene.soldnet.photo.name.partition(".")[0]
        photo = np.array(Image.open(self.studio.folder / f"{plate}.png"))
        assert np.abs(self.studio.picture(self.scene, 1) - photo)[:25].mean() < 0.5
        assert not shining(self.scene)

    def teardown(self):
        if hasattr(self, "first") and self.scene.soldnet.is_lit and self.scene.soldnet.lighting.ground:
            self.render()
            self.restore()


def test_any_sequence_keeps_the_promises(studio):
    chosen = settings(
        max_examples=EXAMPLES, stateful_step_count=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Session(studio), settings=chosen)
