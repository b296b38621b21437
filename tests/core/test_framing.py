"""What a file says of its camera and its frame: drones, borders, panoramas and camera raw."""

import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import LINEAR, PIXELS, STREET, encode, exr, planes, tiff, xmp
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base
from soldnet.model_core import SoldNetError, colour, panorama
from soldnet.model_core.formats.framing import WHOLE
from soldnet.model_core.formats.xmp import panorama_span, read_pose
from soldnet.model_core.photo import as_photo, read_photo

DJI = 'drone-dji:RelativeAltitude="+40.10" drone-dji:FlightPitchDegree="+7" drone-dji:GimbalPitchDegree="-60.00" '
SKYDIO = (
    '<drone-skydio:VehicleOrientationNED drone-skydio:Pitch="5" drone-skydio:Roll="5"/>'
    '<drone-skydio:CameraOrientationNED rdf:parseType="Resource"><drone-skydio:Roll>0.5</drone-skydio:Roll>'
    "<drone-skydio:Pitch>-25</drone-skydio:Pitch></drone-skydio:CameraOrientationNED>"
)
PARROT = (
    "<drone-parrot:CameraPitchDegree>-78.5</drone-parrot:CameraPitchDegree><Camera:Pitch>11.5</Camera:Pitch>"
    "<Camera:AboveGroundAltitude>61/2</Camera:AboveGroundAltitude>"
)
POSES = {
    "DJI": (xmp(DJI + 'drone-dji:GimbalRollDegree="+2.00"'), (-60, 2, 40.1)),
    "DJI, flipped": (xmp(DJI + 'drone-dji:GimbalRollDegree="+180.00"'), (-60, 0, 40.1)),
    "DJI, below its take-off": (xmp("a:GimbalPitchDegree='-90.1' a:RelativeAltitude='-3'"), (-90, None, None)),
    "only zeros": (xmp(" ".join(f'a:Gimbal{angle}Degree="+0.00"' for angle in ("Pitch", "Roll", "Yaw"))), (None,) * 3),
    "Autel": (xmp('drone:GimbalPitchDegree="-30" drone:GimbalRollDegree="0"'), (-30, 0, None)),
    "Parrot": (xmp(elements=PARROT), (-78.5, None, 30.5)),
    "Skydio": (xmp(elements=SKYDIO), (-25, 0.5, None)),
    "senseFly": (xmp('Camera:Pitch="30" Camera:Roll="0"'), (-60, 0, None)),
    "senseFly, straight down": (xmp('Camera:Pitch="-2" Camera:Roll="3"'), (-90, 0, None)),
    "nonsense": (xmp('a:GimbalPitchDegree="400" a:RelativeAltitude="nan"'), (None,) * 3),
}


@pytest.mark.parametrize("name", POSES)
def test_a_drones_pose(name):
    packet, expected = POSES[name]
    photo = read_photo(encode(STREET, "JPEG", xmp=packet))
    assert (photo.pitch, photo.roll, photo.height) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["TIFF", "WEBP", "AVIF"])
def test_xmp_is_found_in_other_formats(kind):
    options = {"tiffinfo": {700: xmp(DJI)}} if kind == "TIFF" else {"xmp": xmp(DJI)}
    assert read_photo(encode(STREET, kind, **options)).pitch == -60


NAMES = "a:GimbalPitchDegree a:GimbalRollDegree Camera:Pitch Camera:Roll a:RelativeAltitude a:FullPanoWidthPixels"
NAMES += " a:CroppedAreaImageWidthPixels a:CroppedAreaImageHeightPixels"


@given(st.dictionaries(st.sampled_from(NAMES.split()), st.floats() | st.text("0123456789/-+.e", max_size=5)))
def test_any_xmp_parses(values):
    packet = xmp('a:ProjectionType="cylindrical" ' + " ".join(f'{name}="{value}"' for name, value in values.items()))
    pose = read_pose(packet)
    assert abs(pose.pitch or 0) <= 90 and abs(pose.roll or 0) <= 45 and (pose.height or 1) > 0
    assert 0 <= (panorama_span(packet, (2, 1)) or 0) <= 360


def box(photo):
    return np.array(photo.content) * (photo.size * 2)


@pytest.mark.parametrize("fill", ["white", "black", (200, 30, 40)])
@pytest.mark.parametrize("border", [(15, 15, 15, 15), (0, 30, 0, 30), (90, 0, 90, 0), (12, 12, 12, 45)])
def test_a_border_is_found_through_jpeg_noise(fill, border):
    framed = ImageOps.expand(STREET, border, fill)
    expected = border[0], border[1], border[0] + 240, border[1] + 160
    photo = read_photo(encode(framed, "JPEG", quality=75))
    assert photo.size == framed.size and box(photo) == pytest.approx(expected, abs=2)
    assert box(as_photo(np.asarray(framed))) == pytest.approx(expected, abs=0.01)


def test_a_frame_in_a_frame_with_a_caption():
    pixels = np.array(ImageOps.expand(ImageOps.expand(STREET, 6, "black"), (20, 20, 20, 40), "white"))
    pixels[-25:-15, 100:150] = 0
    assert box(as_photo(pixels)) == pytest.approx((26, 26, 266, 186))


def test_a_blown_sky_inside_a_white_border_is_kept():
    pixels = PIXELS.copy()
    pixels[:60] = 255
    framed = np.pad(pixels, ((15, 15), (15, 15), (0, 0)), constant_values=255)
    assert box(as_photo(framed)) == pytest.approx((15, 15, 255, 175))


@pytest.mark.parametrize(("sky", "ground"), [(255, None), ((90, 140, 220), None), (None, 0), (255, 0), (0, None)])
def test_a_plain_sky_or_ground_is_no_border(sky, ground):
    pixels = PIXELS.copy()
    for rows, fill in ((slice(0, 30), sky), (slice(-30, None), ground)):
        pixels[rows] = pixels[rows] if fill is None else fill
    assert as_photo(pixels).content == WHOLE


@pytest.mark.parametrize("recorded", [None, (6000, 4000), (360, 190)])
def test_the_lens_describes_what_is_inside_a_border(recorded):
    block, size = Image.Exif(), zip((Base.ExifImageWidth, Base.ExifImageHeight), recorded or (), strict=False)
    block[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 18, **dict(size)}
    photo = read_photo(encode(ImageOps.expand(STREET, (60, 15), "white"), "JPEG", exif=block, quality=95))
    assert math.tan(math.radians(photo.hfov / 2)) == pytest.approx(360 / 240, rel=0.01)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_turning_a_stored_photo_gives_the_upright_one(orientation):
    block = Image.Exif()
    block[Base.Orientation], block[IFD.Exif] = orientation, {Base.FocalLengthIn35mmFilm: 24}
    file = encode(ImageOps.expand(STREET, (10, 14, 18, 22), "red"), "PNG", exif=block)
    stored, upright = read_photo(file, upright=False), read_photo(file)
    turned = stored.turned(orientation)
    assert box(stored) == pytest.approx((10, 14, 250, 174)) and (turned.pixels == upright.pixels).all()
    assert (*turned.size, turned.hfov, *turned.content) == pytest.approx(
        (*upright.size, upright.hfov, *upright.content)
    )


def sphere():
    """Waves that run through space, seen all round."""
    waves = np.random.default_rng(0).normal(0, 6, (3, 3, 8))
    values = np.sin(np.einsum("yxd,dcw->yxcw", panorama.directions(128, 256), waves)).mean(-1)
    return (128 + 120 * values).astype(np.uint8)


def test_a_sphere_is_refused_with_or_without_tags():
    tagged = encode(STREET.resize((240, 120)), "JPEG", xmp=xmp('GPano:ProjectionType="equirectangular"'))
    for source in (sphere(), encode(sphere(), "JPEG"), exr(planes(colour.bytes_to_linear(sphere()))), tagged):
        with pytest.raises(SoldNetError, match="360° panorama"):
            as_photo(source)


def test_a_sphere_in_hdr_is_still_a_donor(estimator):
    assert estimator.from_file(exr(planes(colour.bytes_to_linear(sphere())))).sun_source == "a panorama"


def test_parts_of_panoramas():
    def part(full, height=160):
        sizes = f'CroppedAreaImageWidthPixels="240" GPano:CroppedAreaImageHeightPixels="{height}"'
        packet = xmp(f'GPano:ProjectionType="equirectangular" GPano:{sizes} GPano:FullPanoWidthPixels="{full}"')
        return read_photo(encode(STREET, "JPEG", xmp=packet))

    with pytest.raises(SoldNetError, match="180° panorama"):
        part(480)
    assert part(1440).hfov == 60
    assert part(240, height=120).hfov is None  # a flat view that was exported with the sphere's tags


def test_an_ordinary_wide_photo_is_a_photo():
    wide = np.asarray(STREET.resize((240, 120)))
    mirrored = np.concatenate([wide[:, :120], wide[:, 119::-1]], 1)
    for source in (wide, mirrored, exr(planes(LINEAR[:120])), wide[:, :1].repeat(240, 1)):
        assert as_photo(source).size == (240, 120)


def with_sensor_data(tag, value):
    """A thumbnail whose second directory has this tag."""
    directory = struct.pack("<HHHIII", 1, tag, 4, 1, value, 0)
    return tiff(PIXELS, extra={330: [len(tiff(PIXELS, extra={330: [0]}))]}) + directory


RAW_FILES = {
    "DNG": tiff(PIXELS, extra={50706: [1]}),
    "NEF": with_sensor_data(262, 32803),
    "ARW": with_sensor_data(259, 32767),
    "CR2": b"II*\0\x10\0\0\0CR\x02\0" + bytes(40),
    "CR3": b"\0\0\0\x18ftypcrx \0\0\0\1crx isom" + encode(STREET, "JPEG"),
    "RAF": b"FUJIFILMCCD-RAW 0201" + encode(STREET, "JPEG"),
    "ORF": b"IIRO" + tiff(PIXELS)[4:],
    "RW2": b"IIU\0" + tiff(PIXELS)[4:],
}


@pytest.mark.parametrize("kind", RAW_FILES)
def test_camera_raw_is_refused_by_content_and_by_suffix(kind, tmp_path):
    (path := tmp_path / f"photo.{kind}").write_bytes(tiff(PIXELS))
    for source in (RAW_FILES[kind], path):
        with pytest.raises(SoldNetError, match="camera raw"):
            read_photo(source)


def test_a_tiff_with_a_smaller_copy_is_no_raw():
    assert read_photo(with_sensor_data(262, 2)).size == STREET.size


def test_real_photos_have_no_border_and_real_spheres_are_refused(shared_data):
    assert {read_photo(path, 256).content for path in (shared_data / "photos").glob("*.jpg")} == {WHOLE}
    for path in sorted((shared_data / "ldr").glob("*.jpg"))[::6]:
        with pytest.raises(SoldNetError, match="360° panorama"):
            read_photo(path, 768)
