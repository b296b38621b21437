"""HDR, wide gamuts and deep files give the picture that sRGB does."""

import struct
import zlib
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from photo_files import LINEAR, PIXELS, difference, encode, png16, read_png16, tiff
from PIL import Image, ImageCms
from soldnet.model_core import SoldNetError, colour
from soldnet.model_core.formats import avif, colour_spaces, exposure
from soldnet.model_core.formats.plate_file import make_plate
from soldnet.model_core.photo import read_photo

FROM_709 = {  # as published in ITU-R BT.2087 and SMPTE EG 432
    1: np.eye(3),
    9: np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]),
    12: np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]),
}


def pq(linear):
    power = (linear * 0.0203) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(linear):
    shown = linear * 0.203
    scene = shown * (shown @ [0.2627, 0.678, 0.0593] + 1e-9)[..., None] ** (-1 / 6)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


CURVES = {
    4: lambda linear: linear ** (1 / 2.2),
    8: lambda linear: linear,
    13: colour.linear_to_srgb,
    14: lambda linear: np.where(linear < 0.018, 4.5 * linear, 1.099 * linear**0.45 - 0.099),
    16: pq,
    18: hlg,
}


def signal(primaries, transfer, linear=LINEAR):
    return (CURVES[transfer](linear @ FROM_709[primaries].T).clip(0, 1) * 65535 + 0.5).astype(np.uint16)


def heic(primaries, transfer, linear=LINEAR):
    file, codes = BytesIO(), {"color_primaries": primaries, "transfer_characteristics": transfer}
    picture = pillow_heif.from_bytes("RGB;16", linear.shape[1::-1], signal(primaries, transfer, linear).tobytes())
    picture.save(file, quality=-1, chroma=444, matrix_coefficients=9, **codes)
    return file.getvalue()


def plate_of(file):
    return make_plate(file, read_photo(file, 32))[0]


@pytest.mark.parametrize("primaries", FROM_709)
@pytest.mark.parametrize("transfer", CURVES)
def test_a_pngs_code_points_are_heard(primaries, transfer):
    file = png16(signal(primaries, transfer), (b"cICP", bytes([primaries, transfer, 0, 1])))
    assert difference(read_photo(file).pixels, PIXELS) < 0.4
    assert difference(read_png16(plate_of(file)) / 257, PIXELS) < 0.4


@pytest.mark.parametrize(("primaries", "transfer"), [(9, 16), (9, 18), (12, 13), (1, 13)])
def test_a_heics_code_points_are_heard(primaries, transfer):
    file = heic(primaries, transfer)
    assert difference(read_photo(file).pixels, PIXELS) < 0.8
    assert difference(read_png16(plate_of(file)) / 257, PIXELS) < 0.8


@pytest.mark.parametrize(("primaries", "transfer"), [(9, 16), (9, 18), (12, 13)])
def test_an_avifs_code_points_are_heard(primaries, transfer):
    file = encode((signal(primaries, transfer) / 257 + 0.5).astype(np.uint8), "AVIF", quality=100, subsampling="4:4:4")
    at = file.index(b"nclx") + 4
    file = file[:at] + struct.pack(">HH", primaries, transfer) + file[at + 4 :]
    assert difference(read_photo(file).pixels, PIXELS) < 3  # 8 bits of PQ are coarse


def test_an_hdr_photo_gives_the_light_of_its_srgb_twin(estimator):
    hdr, plain = estimator.estimate(heic(9, 16)), estimator.estimate(PIXELS)
    assert hdr.sun.direction @ plain.sun.direction > np.cos(np.radians(3))
    lights = [scene.at(0.5, 0.8).irradiance(np.eye(3)) for scene in (hdr, plain)]
    assert lights[0] == pytest.approx(lights[1], rel=0.1)


def test_hdr_highlights_roll_off_and_the_rest_stays():
    ramp = np.geomspace(0.01, 4, 200)[None, :, None].repeat(3, 2)
    shown = colour.srgb_to_linear(read_png16(plate_of(png16(signal(9, 16, ramp), (b"cICP", b"\x09\x10\0\1")))) / 65535)
    assert shown[ramp < 0.18] == pytest.approx(ramp[ramp < 0.18], rel=0.01)
    assert (np.diff(shown[0, :, 1]) > 0).all() and shown.max() > 0.99


@pytest.mark.parametrize("code", [*range(24), 255])
def test_every_code_point_keeps_black_white_and_order(code):
    grey = np.arange(256)[:, None].repeat(3, 1)
    linear = colour_spaces.from_cicp(2, code).decoder(255)(grey)[:, 1]
    assert linear[0] == 0 and (np.diff(linear) >= 0).all() and linear[-1] >= 0.999
    if code != 10:  # XYZ, whose equal values are not daylight's white
        assert colour_spaces.from_cicp(code, 13).decoder(255)(grey)[-1] == pytest.approx(1, abs=1e-3)


def test_a_pngs_gamma_is_heard_unless_it_means_srgb():
    linear, usual = ((b"gAMA", struct.pack(">I", gamma)) for gamma in (100_000, 45_455))
    assert difference(read_photo(png16(signal(1, 8), linear)).pixels, PIXELS) < 0.1
    assert difference(read_photo(png16(signal(1, 13), usual)).pixels, PIXELS) == 0


DEEP = np.random.default_rng(0).integers(1, 65536, (20, 30, 4), np.uint16)
RGB, GREY = DEEP[..., :3], DEEP[..., [0, 0, 0]]
DEEP_FILES = {
    "PNG": (png16(RGB), RGB),
    "PNG with alpha": (png16(DEEP), RGB),
    "grey PNG": (png16(DEEP[..., :1]), GREY),
    "grey PNG with alpha": (png16(DEEP[..., :2]), GREY),
    "TIFF": (tiff(RGB), RGB),
    "big-endian TIFF": (tiff(RGB, ">"), RGB),
    "compressed TIFF": (tiff(RGB, deflate=True), RGB),
    "compressed big-endian TIFF": (tiff(RGB, ">", deflate=True), RGB),
    "TIFF with alpha": (tiff(DEEP, extra={338: [2]}), RGB),
    "planar TIFF": (tiff(RGB, planar=True), RGB),
    "turned TIFF": (tiff(RGB, extra={274: [6]}), np.rot90(RGB, -1)),
    "grey TIFF": (encode(DEEP[..., 0], "TIFF"), GREY),
    "grey JPEG 2000": (encode(DEEP[..., 0], "JPEG2000"), GREY),
    "PPM": (b"P6 30 20 65535\n" + RGB.astype(">u2").tobytes(), RGB),
}


@pytest.mark.parametrize("name", DEEP_FILES)
def test_sixteen_bits_stay_sixteen(name):
    file, expected = DEEP_FILES[name]
    assert (read_png16(plate_of(file)) == expected).all()
    assert np.abs(read_photo(file, 100).pixels - expected / 257).max() <= 1


def test_a_profile_is_applied_to_all_sixteen_bits():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    file = png16(RGB, (b"iCCP", b"name\0\0" + zlib.compress(swapped)))
    assert difference(read_png16(plate_of(file)), RGB[..., ::-1]) < 16


def test_a_float_colour_tiff_is_refused_with_advice():
    with pytest.raises(SoldNetError, match="32-bit colour; use 16 bits or EXR"):
        read_photo(tiff(LINEAR))


def test_a_deep_colour_jpeg_2000_is_refused_with_advice():
    file = encode(PIXELS, "JPEG2000", no_jp2=True)
    with pytest.raises(SoldNetError, match="16-bit TIFF or PNG"):
        read_photo(file[:42] + b"\x0f\1\1" * 3 + file[51:])


def test_blender_shows_a_sixteen_bit_plate(tmp_path):
    bpy = pytest.importorskip("bpy")
    (tmp_path / "plate.png").write_bytes(plate_of(tiff(RGB)))
    image = bpy.data.images.load(str(tmp_path / "plate.png"))
    shown = np.array(image.pixels).reshape(20, 30, 4)[::-1, :, :3]
    bpy.data.images.remove(image)
    assert shown == pytest.approx(colour.srgb_to_linear(RGB / 65535), abs=3e-4)


def test_a_ten_bit_avif_has_a_neutral_sky_and_a_deep_plate(shared_data):
    file = (shared_data / "formats" / "seine_hdr_rec2020.avif").read_bytes()
    twin = read_photo(shared_data / "formats" / "seine_sdr_gainmap_srgb.jpg").pixels
    plate = read_png16(plate_of(file))
    sky, true_sky = plate[:60].mean((0, 1)), twin[:60].mean((0, 1))
    assert sky / sky[1] == pytest.approx(true_sky / true_sky[1], abs=0.015)
    assert avif.is_deep(file) and len(np.unique(plate)) > 1024 and difference(plate / 257, twin) < 12
    assert Image.open(BytesIO(plate_of(file))).size == (400, 300)


def test_an_hdr_picture_that_is_only_brighter_gets_its_white_back(shared_data):
    hdr, twin = (read_photo(shared_data / "formats" / f"colors_{name}.avif") for name in ("hdr_rec2020", "sdr_srgb"))
    assert difference(hdr.pixels, twin.pixels) < 4


@pytest.mark.parametrize(("share", "ground"), [(0.3, 0.4), (0.7, 0.1)])
def test_a_blown_sky_darkens_an_hdr_photo_only_where_it_is_most_of_it(share, ground):
    linear = np.full((100, 100, 3), 0.4, np.float32)
    linear[: int(100 * share)] = 4
    levels = exposure.measure(lambda top, bottom: linear[top:bottom], (100, 100))
    assert exposure.rolled_off(linear, levels)[-1, 0, 0] == pytest.approx(ground, abs=0.06)
