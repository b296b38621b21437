"""Loading, tracking and compositing movies and sequences."""

import struct

import bpy
import numpy as np
import pytest
import shots
from PIL import Image
from scene_dump import differences, dump
from soldnet.model_core import colour
from soldnet.model_core.formats import colour_spaces
from soldnet.soldnet_addon import api, jobs
from soldnet.soldnet_addon.actions import footage
from soldnet.soldnet_addon.scene import placement
from soldnet.soldnet_addon.scene.plate import Plate

MOVES = {"locked": {}, "tripod": {"pan": 16}, "moving": {"walk": (0.4, 0.9, 0), "pan": 4}}


def shoot(studio, kind, count=7, first=1):
    views = shots.views(count, **MOVES[kind])
    return views, shots.save(studio.folder, map(shots.frame, views), first)


def still_sequence(studio, picture=None):
    return shots.save(studio.folder, [picture or Image.open(studio.photo).resize((240, 160))] * 2)


def solved_views(scene):
    views = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        views.append(Plate.of(scene, scene.camera).view(placement.evaluated(scene))[0])
    return views


def everything(studio):
    areas = [area.type for area in bpy.context.window_manager.windows[0].screen.areas]
    return (
        studio.census(),
        areas,
        [sorted(getattr(bpy.data, kind).keys()) for kind in ("movieclips", "actions", "cameras")],
    )


def tracked_by_hand(studio):
    camera = studio.scene.camera
    camera.location, camera.rotation_euler, camera.data.lens = (0, -5, 1.6), (np.pi / 2, 0, 0), 24
    camera.keyframe_insert("location", frame=1)
    return camera


@pytest.mark.parametrize("kind", MOVES)
def test_a_placed_object_stays_on_its_spot(studio, kind):
    """A van crosses the picture, and the sequence is named by a frame from its middle."""
    views, frames = shots.views(7, **MOVES[kind]), []
    van = Image.open(studio.photo).resize((60, 30))
    for index, view in enumerate(views):
        frames.append(shots.frame(view))
        frames[-1].paste(van, (20 + 3 * index, 50 - index))
    shots.save(studio.folder, frames, first=98)
    camera = api.load_footage(studio.scene, studio.folder / "shot_0101.png")
    solved = solved_views(studio.scene)
    assert camera == studio.scene.camera and len(solved) == 7 and shots.slip(views, solved) < 2
    assert bool(camera.animation_data) == (kind != "locked")
    assert (solved[0].position != solved[-1].position) == (kind == "moving")
    assert solved[0].position[2] == pytest.approx(1.6) and abs(solved[0].camera.pitch - views[0].camera.pitch) < 5
    studio.state.camera_height *= 2
    assert shots.slip(views, solved := solved_views(studio.scene)) < 2 and solved[0].position[2] == pytest.approx(3.2)


@pytest.mark.filterwarnings("error:Objects may slide")
def test_a_noisy_walk_is_solved_without_doubt(studio):
    """Part of the noise keeps its place in the frame, as a render's does, and draws small patterns off their spot."""
    views, rng = shots.views(6, **MOVES["moving"]), np.random.default_rng(0)
    fixed = rng.normal(0, 8, (320, 480, 1))
    frames = (np.array(shots.frame(view, 480)) / 2 + 60 + fixed for view in views)
    first = shots.save(studio.folder, (Image.fromarray(frame.clip(0, 255).astype(np.uint8)) for frame in frames))
    api.load_footage(studio.scene, first)
    assert shots.slip(views, solved_views(studio.scene)) < 2


def test_three_clicks_light_a_movie_and_restore_takes_it_back(studio):
    scene, ball = studio.scene, studio.ball(radius=0.3, albedo=0.1)
    first = shoot(studio, "tripod", 5)[1]
    movie = shots.encode(first, 5, fps=30)
    scene.frame_start, scene.frame_end, scene.frame_current = 100, 200, 150
    before, blocks = dump(scene), everything(studio)
    studio.load(movie)
    assert (scene.frame_start, scene.frame_end, scene.frame_current, scene.render.fps) == (1, 5, 5, 30)
    studio.stand(ball, (0.5, 0.85))
    bpy.ops.soldnet.bake_lighting(composite=True)
    assert studio.state.lighting.frames == (1, 5) and studio.state.shape
    change = np.abs(studio.picture(samples=1) - np.array(Image.open(first.with_name("shot_0005.png")))).mean(-1)
    assert change[:60].mean() < 5 and change[120:135, 115:125].mean() > 15

    studio.load()  # a photo takes its place
    assert not scene.camera.animation_data and sum(thing.type == "CAMERA" for thing in scene.objects) == 2
    bpy.ops.soldnet.restore()
    assert not differences(before, dump(scene), ["soldnet", "Sphere", "node_tree"])
    assert everything(studio) == blocks


def test_a_shot_with_a_cut_is_refused_and_cancelling_changes_nothing(studio):
    scene, frames = studio.scene, [shots.frame(view) for view in shots.views(3, pan=4)]
    first = shots.save(studio.folder, [*frames, frames[0].rotate(180), frames[1].rotate(180)])
    (damaged := studio.folder / "damaged.mp4").write_bytes(b"no movie")
    before, blocks = dump(scene), everything(studio)
    for path, words in ((first, "track the camera yourself"), (damaged, "damaged"), (studio.photo, "as a photo")):
        with pytest.raises(api.SoldNetError, match=words):
            api.load_footage(scene, path)
    run = jobs.Run(footage.load_footage(scene, first))
    while "frame 2" not in run.text:
        run.advance()
    run.cancel()
    assert not differences(before, dump(scene)) and everything(studio) == blocks


@pytest.mark.parametrize("k1", [-0.15, 0.1])
def test_the_users_camera_is_kept_and_objects_take_its_distortion(studio, k1):
    scene, camera, spot = studio.scene, tracked_by_hand(studio), np.array([2.2, -1.2, 0.1])
    ideal = np.array([2.2, 1.5]) / 3.8
    x, y = ideal * (1 + k1 * ideal @ ideal) * 160 + (120, 80)
    first = still_sequence(studio)
    lens = bpy.data.movieclips.load(str(first)).tracking.camera
    lens.sensor_width, lens.focal_length, lens.k1 = 36, 24, k1
    assert api.load_footage(scene, first) == camera and camera.data.lens == 24
    ball = studio.ball(radius=0.1)
    ball.location, tree = spot, ball.active_material.node_tree
    glow = tree.nodes.new("ShaderNodeEmission")
    glow.inputs[0].default_value = 1, 0, 1, 1
    tree.links.new(glow.outputs[0], tree.get_output_node("ALL").inputs[0])
    api.setup_composite(scene, camera, [ball])
    picture = studio.picture(samples=2)
    rows, columns = (picture[..., 0] - picture[..., 1] > 150).nonzero()
    assert np.hypot(columns.mean() + 0.5 - x, rows.mean() + 0.5 - y) < 1.5
    assert np.abs(picture - np.array(Image.open(first)))[:40].max() <= 2


def test_the_light_follows_a_cloud_over_the_sun(studio):
    """The sunlit ground fades to the shade's level and back, while the exposure stays as it is."""
    scene, photo = studio.scene, colour.bytes_to_linear(np.array(Image.open(studio.photo)))
    ground, shares = photo[140:], [1, 1, 0.5, 0, 0, 1]
    shade = np.quantile(ground.mean(-1), 0.15)
    clouded = ground * np.minimum(1, 1.5 * shade / ground.mean(-1, keepdims=True))
    frames = [np.concatenate([photo[:140], clouded + share * (ground - clouded)]) for share in shares]
    camera = api.load_footage(
        scene, shots.save(studio.folder, map(Image.fromarray, map(colour.linear_to_bytes, frames)))
    )
    ball = studio.ball(studio.sun)
    api.bake_lighting(scene, camera, [ball])
    suns, energies = [], []
    for frame in range(1, 7):
        scene.frame_set(frame)
        suns.append(api.light_of(scene, ball).sun.irradiance.mean())
        energies.append(studio.state.sun.evaluated_get(placement.evaluated(scene)).data.energy)
    assert np.divide(suns, suns[0]) == pytest.approx(shares, abs=0.25) and suns[1] == pytest.approx(suns[0])
    assert np.divide(energies, energies[0]) == pytest.approx(np.divide(suns, suns[0]), abs=1e-3)
    assert studio.state.lighting.exposures == pytest.approx([1] * 6, abs=0.05)


def in_hdr(picture, transfer):
    """Its values in Rec.2020, with white at 203 nits."""
    to_wide = np.linalg.inv(colour_spaces.to_rec709(colour_spaces.REC_2020))
    nits = 203 * colour.bytes_to_linear(np.array(picture)) @ to_wide.T
    if transfer == colour_spaces.PQ:
        power = (nits / 10_000) ** (1305 / 8192)
        signal = ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        light = nits / 1000 * (nits @ (0.2627, 0.678, 0.0593) / 1000 + 1e-9)[..., None] ** (-0.2 / 1.2)
        high = 0.17883277 * np.log(np.maximum(12 * light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light < 1 / 12, np.sqrt(3 * light), high)
    return Image.fromarray((signal * 255).round().astype(np.uint8))


def retag(movie, transfer=None, is_turned=False):
    """As a phone would: the sample entry gets a colour box, or the track a quarter turn."""
    data = bytearray(movie.read_bytes())
    if is_turned:
        at = data.rindex(b"tkhd") + 44
        data[at : at + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    if transfer and b"colrnclx" not in data:
        at = data.rindex(b"avcC") - 4
        for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
            start = data.rindex(name, 0, at) - 4
            data[start : start + 4] = (int.from_bytes(data[start : start + 4]) + 19).to_bytes(4)
        data[at:at] = struct.pack(">I8s3HB", 19, b"colrnclx", 2, 2, 2, 0)
    if transfer:
        at = data.rindex(b"colrnclx") + 8
        data[at : at + 4] = struct.pack(">2H", 9, transfer)
    movie.write_bytes(data)
    return movie


@pytest.mark.parametrize("kind", ["HLG", "PQ", "turned"])
def test_a_phones_movie_looks_as_it_does_on_the_phone(studio, kind):
    right = Image.open(studio.photo).resize((120, 80)).point(lambda level: level * 0.9)
    transfer = getattr(colour_spaces, kind, None)
    stored = in_hdr(right, transfer) if transfer else right.rotate(90, expand=True)
    movie = retag(shots.encode(still_sequence(studio, stored), 2), transfer, is_turned=not transfer)
    camera = tracked_by_hand(studio)
    if not transfer and bpy.app.version < (4, 4):
        with pytest.raises(api.SoldNetError, match="on its side"):
            api.load_footage(studio.scene, movie)
        return
    api.load_footage(studio.scene, movie)
    api.setup_composite(studio.scene, camera, [studio.ball((0.5, 0.95))])
    assert np.abs(studio.picture(samples=1) - np.array(right))[:50].mean() < 7
