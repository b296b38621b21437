"""OpenEXR photos and panoramas in each layout, their exposure, and their metadata."""

from io import BytesIO

import Imath
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import LINEAR, PIXELS, difference, exr, exr_parts, planes
from soldnet.model_core import SoldNetError
from soldnet.model_core.formats import map_files, picture
from soldnet.model_core.formats.exr_header import scrubbed
from soldnet.model_core.formats.plate_file import make_plate
from soldnet.model_core.photo import read_photo

TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], np.float32)
TO_ACESCG = np.array([[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0135], [0.0206, 0.1096, 0.8698]], np.float32)
ACESCG = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
PRIVATE = {"owner": "private", "capDate": "private", "latitude": 48.8584, "private": 3}
OTHER = np.ascontiguousarray(LINEAR[::-1])


def window(left, top, right, bottom):
    return np.array([left, top], np.int32), np.array([right, bottom], np.int32)


def layouts(linear):
    height, width = linear.shape[:2]
    other, tiles = linear[::-1], OpenEXR.TileDescription()
    passes = planes(other, "RGB", "View.AO.") | planes(other, "XYZ", "View.Normal.") | planes(other, "Z", "View.Depth.")
    return {
        "preview": exr(planes(linear), preview=OpenEXR.PreviewImage(10, 6)),
        "half": exr(planes(linear.astype(np.float16))),
        "tiled": exr(planes(linear), type=OpenEXR.tiledimage, tiles=tiles),
        "layers": exr(passes | planes(linear, "RGB", "View.Combined.")),
        "composite": exr(planes(other, "RGB", "A.Combined.") | planes(linear, "RGB", "Composite.Combined.")),
        "long names": exr(planes(linear, ["red", "green", "blue"], "plate.")),
        "parts": exr_parts(depth=planes(other, "Z"), diffuse=planes(other), rgba=planes(linear)),
        "overscan": exr(
            planes(np.pad(linear, ((3, 4), (5, 6), (0, 0)), constant_values=9)),
            dataWindow=window(5, 17, width + 15, height + 23),
            displayWindow=window(10, 20, width + 9, height + 19),
        ),
        "ACEScg": exr(planes(linear @ TO_ACESCG.T), chromaticities=ACESCG),
        "named ACEScg": exr(planes(linear @ TO_ACESCG.T), colorInteropID="lin_ap1_scene"),
        "XYZ primaries": exr(planes(linear @ TO_XYZ.T), chromaticities=(1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3)),
        "XYZ channels": exr(planes(linear @ TO_XYZ.T, "XYZ")),
    }


PHOTOS, PANORAMAS = layouts(LINEAR), layouts(LINEAR[:32, :64] * 100)


def plate_of(file):
    plate, suffix = make_plate(file, read_photo(file, 32))
    opened = OpenEXR.File(BytesIO(plate))
    assert suffix == ".exr" and list(opened.channels()) == ["RGB"] and "chromaticities" not in opened.header()
    return opened.channels()["RGB"].pixels


@pytest.mark.parametrize("layout", PHOTOS)
def test_each_layout_gives_the_picture(layout, monkeypatch):
    monkeypatch.setattr(picture, "BAND_PIXELS", 5000)
    photo = read_photo(PHOTOS[layout])
    assert photo.gain == 1 and difference(photo.pixels, PIXELS) < 0.1
    np.testing.assert_allclose(plate_of(PHOTOS[layout]), LINEAR, atol=2e-3)
    np.testing.assert_allclose(map_files.read_map(PANORAMAS[layout]), LINEAR[:32, :64] * 100, atol=0.2)


def test_luminance_and_subsampled_chroma(tmp_path):
    grey, header = LINEAR @ TO_XYZ[1] + np.float32(1e-6), OpenEXR.Header(240, 160)
    values = {"Y": grey, "RY": (LINEAR[..., 0] / grey - 1)[::2, ::2], "BY": (LINEAR[..., 2] / grey - 1)[::2, ::2]}
    single = Imath.PixelType(Imath.PixelType.FLOAT)
    header["channels"] = {name: Imath.Channel(single, *[1 if name == "Y" else 2] * 2) for name in values}
    file = OpenEXR.OutputFile(str(tmp_path / "chroma.exr"), header)  # only the old writer subsamples
    file.writePixels({name: plane.tobytes() for name, plane in values.items()})
    file.close()
    pixels = read_photo(tmp_path / "chroma.exr").pixels
    assert difference(pixels[::2, ::2], PIXELS[::2, ::2]) < 0.1 and difference(pixels, PIXELS) < 2


def test_what_the_data_window_leaves_out_is_black():
    file = exr(planes(LINEAR), dataWindow=window(0, 20, 239, 179), displayWindow=window(0, 0, 239, 199))
    photo = read_photo(file)
    assert difference(photo.pixels, np.pad(PIXELS, ((20, 20), (0, 0), (0, 0)))) == 0
    assert photo.content == pytest.approx((0, 0.1, 1, 0.9))


@pytest.mark.parametrize("scale", [1e-4, 1 / 16, 0.5, 2, 4, 3000])
def test_a_scaled_photo_gets_its_exposure_back(scale):
    file = exr(planes(LINEAR * np.float32(scale)))
    assert read_photo(file).gain == read_photo(file, 32).gain == pytest.approx(1 / scale, rel=0.03)
    np.testing.assert_allclose(plate_of(file), LINEAR, rtol=0.03)


@pytest.mark.parametrize("depth", [np.float16, np.float32])
def test_a_scaled_photo_in_other_primaries_gets_its_exposure_back(depth):
    file = exr(planes((LINEAR @ TO_ACESCG.T / 50).astype(depth)), chromaticities=ACESCG)
    assert read_photo(file).gain == pytest.approx(50, rel=0.03)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_scenes_light_is_metered_and_keeps_its_sun(scale):
    scene = LINEAR * np.random.default_rng(0).uniform(0.9, 1.1, LINEAR.shape).astype(np.float32)
    scene[10:13, 10:13] = 20_000
    file = exr(planes(scene * np.float32(scale)))
    gain, plate = read_photo(file).gain, plate_of(file)
    assert gain == 1 if scale == 1 else np.percentile(plate @ TO_XYZ[1], 90) == pytest.approx(0.8, rel=0.01)
    np.testing.assert_allclose(plate, scene * scale * gain, rtol=1e-5)


def test_a_lamp_in_a_photo_is_not_its_white():
    lit = LINEAR.copy()
    lit[:10, :10] = 4
    assert read_photo(exr(planes(lit))).gain == 1


def test_a_grey_panorama():
    grey = np.ascontiguousarray(LINEAR[:32, :64, 1])
    assert (map_files.read_map(exr({"Y": grey})) == grey[..., None]).all()


@pytest.mark.parametrize(
    ("order", "stored"),
    [
        ("+Y 32 +X 64", lambda a: a[::-1]),
        ("-Y 32 -X 64", lambda a: a[:, ::-1]),
        ("+X 64 +Y 32", lambda a: a[::-1].swapaxes(0, 1)),
    ],
)
def test_a_radiance_panorama_in_any_order(order, stored):
    radiance = LINEAR[:32, :64] + 1
    pixels = map_files.encode_radiance(stored(radiance))[-32 * 64 * 4 :]
    file = f"#?RADIANCE\n\n{order}\n".encode() + pixels
    assert map_files.is_panorama(file)
    np.testing.assert_allclose(map_files.read_map(file), radiance, rtol=0.01)


def test_a_truncated_part_is_refused_in_silence(capsys):
    with pytest.raises(SoldNetError, match="truncated"):
        read_photo(PHOTOS["parts"][:-200])
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    "file",
    [
        exr(planes(LINEAR), preview=OpenEXR.PreviewImage(10, 6), chromaticities=ACESCG, **PRIVATE),
        exr(planes(LINEAR), type=OpenEXR.tiledimage, tiles=OpenEXR.TileDescription(), **PRIVATE),
        exr_parts(PRIVATE, depth=planes(OTHER, "Z"), rgba=planes(LINEAR)),
    ],
    ids=["scanlines", "tiles", "parts"],
)
def test_metadata_is_scrubbed_and_never_in_a_plate(file):
    clean = scrubbed(file)
    for copy in (clean, make_plate(file, read_photo(file))[0]):
        assert not [
            word for word in (b"private", b"latitude", b"preview", np.float32(48.8584).tobytes()) if word in copy
        ]
        assert difference(read_photo(copy).pixels, read_photo(file).pixels) < 0.01
    assert scrubbed(clean) == clean


@given(st.integers(0, 500), st.binary(max_size=6), st.integers(0, 600))
def test_scrubbing_a_damaged_header_keeps_its_length_or_refuses(position, noise, length):
    file = exr_parts(PRIVATE, a=planes(LINEAR[:2, :2]))
    file = (file[:position] + noise + file[position:])[:length]
    try:
        assert len(scrubbed(file)) == len(file)
    except SoldNetError as error:
        assert "EXR" in str(error)


def test_the_formats_own_samples(shared_data):
    folder = shared_data / "formats"
    assert difference(read_photo(folder / "XYZ.exr").pixels, read_photo(folder / "Rec709.exr").pixels) < 0.2
    assert {read_photo(path, 32).gain for path in folder.glob("*.exr")} == {1}
