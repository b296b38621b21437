from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from soldnet.model_core import Camera, colour, panorama, reach
from soldnet.model_core.photo import Photo, as_photo, read_photo


def views(name, stops=0):
    """Eight exposed crops around one of the panoramas that Blender ships."""
    bpy = pytest.importorskip("bpy")
    path = Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world"), f"{name}.exr")
    radiance = next(iter(OpenEXR.File(str(path)).channels().values())).pixels[..., :3].astype(np.float32)
    for yaw in range(0, 360, 45):
        u, v = panorama.to_map(Camera(60, -5, 0, 4 / 3).ray_grid(120, 160, yaw))
        crop = radiance[(v * radiance.shape[0]).astype(int), (u * radiance.shape[1]).astype(int) - 1]
        yield as_photo(colour.linear_to_bytes(crop * 0.8 * 2**stops / np.percentile(colour.luminance(crop), 90)))


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("shape", [(1, 1, 3), (60, 80, 3)])
def test_a_flat_picture_is_blank(level, shape):
    assert reach.doubt(as_photo(np.full(shape, level, np.uint8))) == reach.BLANK


@pytest.mark.parametrize("name", ["city", "forest", "sunrise", "sunset"])
def test_daylight_and_sunsets_raise_no_doubt(name):
    assert [reach.doubt(view) for view in views(name)] == [None] * 8


def test_night_is_doubted():
    assert [reach.doubt(view) for view in views("night", stops=-5)] == [reach.DARK] * 8


def test_a_letterbox_is_no_night_sky():
    boxed = np.pad(next(views("city")).pixels, ((70, 70), (0, 0), (0, 0)))
    assert reach.doubt(as_photo(boxed)) is None


def test_most_views_of_a_room_are_doubted():
    assert [reach.doubt(view) for view in views("interior")].count(reach.WALLED) >= 5


def test_the_exposure_value_outranks_the_pixels():
    day, dark = next(views("city")), next(views("city", stops=-5))
    assert reach.doubt(Photo(day.pixels, day.size, exposure_value=5)) == reach.DIM
    assert reach.doubt(Photo(dark.pixels, dark.size, exposure_value=14)) is None


def test_ordinary_photos_raise_no_doubt(shared_data):
    photos = [read_photo(path, 256) for path in (shared_data / "photos").glob("*.jpg")]
    assert {reach.doubt(photo) for photo in photos} == {None}
    assert {reach.doubt(as_photo(photo.pixels)) for photo in photos} == {None}
