"""The shipped estimator, through its public API."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from soldnet.model_core import Estimator, SoldNetError, colour, panorama, weights
from soldnet.model_core.camera import KnownAngles, View
from soldnet.model_core.footage import Footage
from soldnet.model_core.networks.backbone import Backbone
from soldnet.model_core.photo import Photo, as_photo
from soldnet.model_core.sampling import resample
from soldnet.model_core.sun import sun_shape
from soldnet.training.data.physical_sky import random_sky

PHOTO = Path(__file__).parents[1] / "data" / "street.jpg"
NORMALS = panorama.sphere_normals()
SUN, SHADE = (0.66, 0.8), (0.2, 0.8)


@pytest.fixture(scope="module")
def scene(estimator):
    return estimator.estimate(PHOTO)


@pytest.fixture(scope="module")
def donor(estimator):
    sky = random_sky(np.random.default_rng(30), 256)
    radiance = np.concatenate(
        [sky.upper * np.float32([1.5, 1, 0.8]), np.ones_like(sky.upper) * np.float32([0.1, 0.9, 0.1])]
    )
    panorama.add_disc(radiance, panorama.to_direction(0, sky.sun.elevation), 0.5, np.array([30, 20, 10]))
    return estimator.from_panorama(7 * radiance)


def factors(scene):
    local = scene.at(*SUN)
    energies = {"sky": scene.sky, "sky_lit": local.sky_lit, "sun_lit": local.sun_lit}
    found = {name: panorama.energy(radiance) for name, radiance in energies.items()}
    return found | {
        "sun": scene.sun.irradiance,
        "direction": scene.sun.direction,
        "size": scene.sun.size,
        "visibility": local.sun_visibility,
    }


def test_the_backbone_equals_the_reference(tmp_path):
    transformers = pytest.importorskip("transformers")
    reference = transformers.Dinov2Model.from_pretrained(weights.backbone.BACKBONE).half().float().eval()
    ours, image = Backbone(weights.pretrained(weights.backbone.BACKBONE, tmp_path), 9, 4), torch.rand(1, 3, 70, 98)
    with torch.no_grad():
        expected = reference((image - ours.statistics[0]) / ours.statistics[1], output_hidden_states=True)
        torch.testing.assert_close(ours(image)[-1], expected.hidden_states[9], atol=2e-3, rtol=1e-3)


def test_the_rendered_street_is_read_rightly(scene):
    true_sun = panorama.to_direction(-105, random_sky(np.random.default_rng(30), 1440).sun.elevation)
    assert panorama.angle_between(scene.sun.direction, true_sun) < 30 and scene.doubt is None
    sunlit, shaded = scene.at_points([SUN, SHADE])
    assert sunlit.sun_visibility > 0.8 and shaded.sun_visibility < 0.2
    assert sunlit.irradiance(np.float32([[0, 0, 1]])).mean() == pytest.approx(6.5, rel=0.5)
    np.testing.assert_allclose(shaded.panorama(), scene.at(*SHADE).panorama(), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("height", [16, 64, 300])
def test_a_map_of_any_size_holds_the_same_light(scene, height):
    local = scene.at(*SUN)
    radiance = local.panorama(height)
    assert radiance.shape == (height, 2 * height, 3) and radiance.dtype == np.float32 and radiance.min() >= 0
    assert (
        np.abs(panorama.irradiance(radiance, NORMALS) - local.irradiance(NORMALS)).sum()
        < 0.07 * local.irradiance(NORMALS).sum()
    )


def test_the_light_follows_exposure_tint_and_mirroring(estimator):
    linear = colour.bytes_to_linear(np.array(Image.open(PHOTO))) / 2

    def light(linear, u=SUN[0]):
        return estimator.estimate(colour.linear_to_bytes(linear), 65, -4, 0).at(u, SUN[1])

    base, mirrored = light(linear), light(linear[:, ::-1], 1 - SUN[0])
    energy = panorama.energy(base.panorama())
    assert panorama.energy(light(2 * linear).panorama()) / energy == pytest.approx(2, rel=0.2)
    red, _, blue = panorama.energy(light(linear * np.float32([1.2, 1, 0.8])).panorama()) / energy
    assert red / blue > 1.2
    assert panorama.angle_between(mirrored.sun.direction * (-1, 1, 1), base.sun.direction) < 15


@pytest.mark.parametrize(
    ("edit", "doubled", "free"),
    [
        ({"sun_gain": 2}, {"sun", "sun_lit"}, set()),
        ({"sky_gain": 2}, {"sky", "sky_lit"}, set()),
        ({"exposure": 1}, {"sun", "sun_lit", "sky", "sky_lit"}, set()),
        ({"sun_tint": (1, 0.5, 0.2)}, set(), {"sun", "sun_lit"}),
        ({"sky_tint": (1, 0.5, 0.2)}, set(), {"sky", "sky_lit"}),
        ({"sun_size": 6}, set(), {"size"}),
        ({"sun_visibility": 0}, set(), {"visibility", "sun_lit"}),
        ({"sun_azimuth": 40, "sun_elevation": 15}, set(), {"direction", "sun_lit", "sky_lit"}),
    ],
)
def test_an_edit_changes_its_own_factor_alone(scene, edit, doubled, free):
    before, after = factors(scene), factors(scene.edit(**edit))
    assert not free or any(after[name] != pytest.approx(before[name], rel=0.1) for name in free)
    for name in before:
        unchanged = after[name] == pytest.approx(before[name] * (2 if name in doubled else 1), rel=0.02)
        assert unchanged or name in free, name
        if name in free and "tint" in next(iter(edit)):
            assert colour.luminance(after[name]) == pytest.approx(colour.luminance(before[name]), rel=0.1)


def test_a_higher_sun_brightens_the_ground(scene):
    low, high = (scene.edit(sun_elevation=angle).at(*SUN).sun_lit[48:].mean() for angle in (10, 70))
    assert high > 2.5 * low


def test_parts_are_borrowed_from_a_panorama(scene, donor):
    assert donor.sun.irradiance == pytest.approx([210, 140, 70], rel=0.15)
    own, sun, sky = factors(scene), factors(scene.edit(sun_from=donor)), factors(scene.edit(sky_from=donor))
    assert sun["sun"] / sun["sun"][1] == pytest.approx([1.5, 1, 0.5], rel=0.1) and sun["sky"] == pytest.approx(
        own["sky"]
    )
    assert sky["sky"][0] / sky["sky"][2] > 1.2 * own["sky"][0] / own["sky"][2] and sky["sun"] == pytest.approx(
        own["sun"]
    )
    assert colour.luminance(sky["sky"]) == pytest.approx(colour.luminance(own["sky"]), rel=0.01)
    grounds = [one.at(*SUN).panorama(sun=False)[40:].mean((0, 1)) for one in (scene, scene.edit(local_from=donor))]
    assert grounds[1][1] / grounds[1][0] > 1.3 * grounds[0][1] / grounds[0][0]


def test_hdskys_factors_describe_the_light(scene, donor):
    assert scene.factors.sun_intensity == pytest.approx(scene.sun.irradiance, rel=0.5)
    assert sun_shape.size(scene.edit(sun_size=6).factors.sun_shape) > 3 * sun_shape.size(scene.factors.sun_shape)
    split = donor.factors
    assert split.sky_intensity == pytest.approx(donor.daylight.sky_radiance, rel=0.25)
    brightness = colour.luminance(donor.sky)
    assert np.corrcoef(split.sky_shape.ravel(), brightness.ravel())[0, 1] > 0.8
    rows = np.linspace(1, 0.2, 32)[:, None].repeat(128, 1)
    bright_top, bright_horizon = (scene.edit(sky_shape=shape) for shape in (rows, rows[::-1]))
    assert bright_top.sky[:8].mean() > 1.2 * bright_horizon.sky[:8].mean()
    assert factors(bright_top)["sky"] == pytest.approx(factors(scene)["sky"], rel=0.01)


def test_overcast_has_no_sun(scene):
    local = scene.edit(sunny=False).at(*SUN)
    assert not local.sun.irradiance.any() and not local.sun_lit.any() and local.panorama().max() < 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda estimator, scene: estimator.estimate(PHOTO, hfov=0), "hfov must be"),
        (lambda estimator, scene: estimator.estimate(PHOTO, pitch=float("nan")), "pitch must be"),
        (lambda estimator, scene: estimator.estimate(np.zeros((8, 8, 3))), "sRGB uint8"),
        (lambda estimator, scene: estimator.estimate(PHOTO, shadow=[(0.5, 0.5)]), "three points"),
        (lambda estimator, scene: estimator.from_panorama(PHOTO), "not an OpenEXR or Radiance"),
        (lambda estimator, scene: estimator.from_panorama(np.zeros((32, 64, 3))), "no open sky"),
        (lambda estimator, scene: scene.at(1.2, 0.5), "off the photo"),
        (lambda estimator, scene: scene.at(float("nan"), 0.5), "off the photo"),
        (lambda estimator, scene: scene.edit(sun_gain=-1), "sun_gain must be"),
        (lambda estimator, scene: scene.edit(sky_tint="red"), "sky_tint must be"),
        (lambda estimator, scene: scene.edit(sky_from="sky.exr"), "from_panorama"),
        (lambda estimator, scene: Estimator.load(device="abacus"), "cannot be used"),
    ],
)
def test_bad_input_is_named(estimator, scene, call, message):
    with pytest.raises(SoldNetError, match=message):
        call(estimator, scene)


def test_the_weights_are_small_halves_and_a_newer_format_is_refused(tmp_path):
    files = list(weights.SHIPPED.glob("*.safetensors"))
    assert sum(path.stat().st_size for path in files) < 30e6
    assert {value.dtype for path in files for value in load_file(path).values()} == {torch.float16}
    save_file({}, tmp_path / "global.safetensors", {"soldnet": json.dumps({"version": weights.FORMAT_VERSION + 1})})
    with pytest.raises(SoldNetError, match="needs a newer SOLD-Net"):
        Estimator.load(tmp_path)


def test_real_photos_give_the_same_light_in_every_orientation(estimator, shared_data):
    first, *others = (estimator.estimate(path).at(0.5, 0.9) for path in sorted(shared_data.glob("formats/*andscape*")))
    assert len(others) == 7
    for other in others:
        assert other.irradiance(NORMALS).mean(0) == pytest.approx(first.irradiance(NORMALS).mean(0), rel=0.1)


def light_gap(one, other):
    """The angle between two scenes' suns, and the light error between them at a point."""
    first, second = (scene.at(*SUN).irradiance(NORMALS) for scene in (one, other))
    return panorama.angle_between(one.sun.direction, other.sun.direction), np.abs(first - second).sum() / first.sum()


def test_photos_in_batches_get_the_light_that_each_gets_alone(estimator, monkeypatch):
    pixels = np.array(Image.open(PHOTO))
    photos = [PHOTO, pixels[:, ::-1], pixels[:, 100:340], pixels // 2]
    alone = [estimator.estimate(photo, pitch=-4) for photo in photos]
    monkeypatch.setattr(estimator, "batch_size", 3)
    for one, other in zip(alone, estimator.estimate_many(iter(photos), pitch=-4), strict=True):
        assert max(light_gap(one, other)) < 0.01 and one.camera.hfov == pytest.approx(other.camera.hfov, abs=0.01)
    with pytest.raises(SoldNetError, match="roll must be"):
        estimator.estimate_many(photos, roll=200)


def test_footage_reads_the_frames_that_wait_for_a_batch(estimator, scene, monkeypatch):
    monkeypatch.setattr(estimator, "batch_size", 2)
    footage = Footage(estimator, 3)
    for _ in range(3):
        footage.add(PHOTO, View(scene.camera, 20))
    assert [key.index for key in footage.keys] == [0, 1, 2]
    assert footage.sun.azimuth == pytest.approx(scene.sun.azimuth + 20, abs=3)


def test_a_half_precision_backbone_gives_the_same_light(scene):
    half = Estimator.load(device="cpu")
    half._runner.networks.photo.backbone.half()
    angle, error = light_gap(scene, half.estimate(PHOTO))
    assert 0 < angle < 1 and error < 0.02


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_a_gpu_gives_the_same_light(scene):
    for other in Estimator.load(device="cuda").estimate_many([PHOTO] * 3):
        angle, error = light_gap(scene, other)
        assert angle < 1 and error < 0.02


@pytest.mark.parametrize("border", [(30, 30, 30, 30), (0, 60, 0, 60), (10, 20, 90, 70)])
def test_a_plain_border_changes_nothing(estimator, border):
    inner = np.array(Image.open(PHOTO))
    (left, top, right, bottom), (rows, columns) = border, inner.shape[:2]
    pixels = np.pad(inner, ((top, bottom), (left, right), (0, 0)), constant_values=255)
    height, width = pixels.shape[:2]
    content = left / width, top / height, 1 - right / width, 1 - bottom / height
    bare, framed = estimator.estimate(inner), estimator.estimate(Photo(pixels, (width, height), content=content))
    assert framed.camera.aspect == width / height
    for u, v in (SUN, SHADE):
        point = (left + u * columns) / width, (top + v * rows) / height
        np.testing.assert_allclose(framed.at(*point).panorama(), bare.at(u, v).panorama(), rtol=0.02)
        assert framed.camera.rays(*point) == pytest.approx(bare.camera.rays(u, v), abs=1e-4)
        shown = resample(framed.visibility, *np.array(point))
        assert shown == pytest.approx(resample(bare.visibility, *np.array([u, v])), abs=0.05)
    assert np.isfinite(framed.at(0, 1).panorama()).all()


@pytest.mark.parametrize(
    ("rows", "stated", "believed"),
    [
        (slice(None), (-9, 3), (True, True)),
        (slice(None), (-9, 180), (True, False)),
        (slice(None), (-80, 0), (False, True)),
        (slice(None), (60, 0), (False, True)),
        (slice(-60, None), (-90, 180), (True, True)),
    ],
)
def test_stated_angles_count_unless_the_picture_contradicts_them(estimator, rows, stated, believed):
    photo = replace(as_photo(np.array(Image.open(PHOTO))[rows]), pitch=stated[0], roll=stated[1])
    sight = estimator.look(photo)
    seen = sight.seen_camera.pitch, sight.seen_camera.roll
    assert [sight.camera.pitch, sight.camera.roll] == np.where(believed, stated, seen).tolist()
    assert sight.camera_with(KnownAngles(pitch=7)).pitch == 7
