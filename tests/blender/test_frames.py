"""The quick ways of reading footage give the frames that the composite shows."""

import bpy
import numpy as np
import pytest
import shots
from PIL import Image
from soldnet.model_core.photo import read_photo
from soldnet.model_core.worker.client import Worker
from soldnet.soldnet_addon import api
from soldnet.soldnet_addon.scene import frames
from soldnet.soldnet_addon.scene.plate import Plate


@pytest.mark.parametrize("is_movie", [False, True])
def test_a_clips_timing_is_kept(studio, monkeypatch, capfd, is_movie):
    first = shots.save(studio.folder, [Image.new("RGB", (64, 48), (30 * i, 90, 200)) for i in range(8)], first=7)
    background = studio.scene.camera.data.background_images.new()
    path = shots.encode(first, 8, fps=50) if is_movie else first
    background.source, background.clip = "MOVIE_CLIP", bpy.data.movieclips.load(str(path))
    background.clip.frame_start, background.clip.frame_offset = 11, 2

    def colours():
        with frames.reader(Plate.of(studio.scene, studio.scene.camera)) as read:
            return np.array([read_photo(read(number, 32)).pixels.mean((0, 1)) for number in (11, 12, 16)])

    quick = colours()
    assert "ID user" not in "".join(capfd.readouterr())
    assert quick[:, 0] == pytest.approx([60, 90, 210], abs=6)
    monkeypatch.setattr(frames, "_is_plain", lambda picture: False)
    assert quick == pytest.approx(colours(), abs=2)


def test_no_request_is_under_way_while_blender_renders_a_frame(studio, monkeypatch):
    first = shots.save(studio.folder, [Image.open(studio.photo).resize((120, 80))] * 4)
    background = studio.scene.camera.data.background_images.new()
    background.source, background.clip = "MOVIE_CLIP", bpy.data.movieclips.load(str(shots.encode(first, 4)))
    asked, busy, ask = [], [], Worker.ask
    monkeypatch.setattr(Worker, "ask", lambda *arguments: asked.append(ask(*arguments)) or asked[-1])
    bpy.app.handlers.render_pre.append(note := lambda *_: busy.append(not all(one.done() for one in asked)))
    try:
        api.bake_lighting(studio.scene, studio.scene.camera, [studio.ball()], 1, 4)
    finally:
        bpy.app.handlers.render_pre.remove(note)
    assert len(busy) >= 4 and not any(busy)
