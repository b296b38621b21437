import struct
import subprocess
import sys
import zlib
from datetime import datetime, timedelta
from io import BytesIO

import numpy as np
import OpenEXR
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import difference, encode, png_chunk
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational
from soldnet.model_core import SoldNetError, colour
from soldnet.model_core.formats import decoding, exif, kinds, picture
from soldnet.model_core.formats.map_files import write_map
from soldnet.model_core.formats.plate_file import make_plate
from soldnet.model_core.photo import as_photo, read_photo
from soldnet.model_core.sun import hints_exif

pillow_heif.register_heif_opener()

CORNERS = np.array([[[60, 110, 200], [220, 200, 170]], [[70, 120, 50], [170, 80, 60]]], np.uint8)
PICTURE = Image.fromarray(CORNERS).resize((120, 80), Image.Resampling.BILINEAR)
PIXELS = np.asarray(PICTURE)
FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"]


def with_exif(tags, gps=None, orientation=1):
    block = Image.Exif()
    block[Base.Orientation], block[IFD.Exif], block[IFD.GPSInfo] = orientation, tags, gps or {}
    return encode(PICTURE, "JPEG", exif=block)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_match_pillow(kind, orientation):
    block = Image.Exif()
    block[Base.Orientation] = orientation
    file = encode(PICTURE, kind, exif=block)
    expected = ImageOps.exif_transpose(Image.open(BytesIO(file)))
    photo, stored = read_photo(file), read_photo(file, upright=False)
    assert (photo.orientation, photo.size, stored.size) == (orientation, expected.size, PICTURE.size)
    assert difference(photo.pixels, np.asarray(expected)) == 0
    assert difference(stored.pixels, PIXELS) < 3
    assert read_photo(file, 30).pixels.shape == ((30, 20, 3) if orientation > 4 else (20, 30, 3))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_heic_is_turned_once(orientation):
    block, file = Image.Exif(), BytesIO()
    block[Base.Orientation] = orientation
    pillow_heif.from_bytes("RGB", PICTURE.size, PICTURE.tobytes()).save(file, exif=block.tobytes())
    assert difference(read_photo(file.getvalue()).pixels, decoding.turn_upright(PIXELS, orientation)) < 3


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, "RGB") for kind in FORMATS] + [("PNG", "RGBA"), ("PNG", "P"), ("JPEG", "CMYK"), ("TIFF", "CMYK")],
)
def test_formats_give_the_same_picture(kind, mode):
    file = encode(PICTURE.convert(mode, palette=Image.Palette.ADAPTIVE), kind)
    assert difference(read_photo(file).pixels, PIXELS) < 3
    assert difference(read_photo(file, 30).pixels, as_photo(PIXELS, 30).pixels) < 3


def test_grey_at_any_depth():
    grey = np.asarray(PICTURE.convert("L"))
    linear = Image.fromarray(colour.bytes_to_linear(grey))
    deep = Image.fromarray(grey.astype(np.uint16) * 257)
    for image, kind in [(PICTURE.convert("LA"), "PNG"), (deep, "PNG"), (deep, "TIFF"), (linear, "TIFF")]:
        assert difference(read_photo(encode(image, kind)).pixels, np.dstack([grey] * 3)) == 0


def test_hidden_colours_do_not_count():
    alpha = np.full((80, 120), 200, np.uint8)
    alpha[:40] = 0
    pixels = read_photo(encode(Image.fromarray(np.dstack([PIXELS, alpha])), "PNG")).pixels
    assert (pixels[:40] == picture.TRANSPARENT_GREY).all() and (pixels[40:] == PIXELS[40:]).all()


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    for profile, expected in [(srgb, PIXELS), (swapped, PIXELS[..., ::-1]), (b"nonsense", PIXELS)]:
        assert difference(read_photo(encode(PICTURE, "PNG", icc_profile=profile)).pixels, expected) < 0.1


def test_display_p3(shared_data):
    profile = pillow_heif.open_heif(shared_data / "formats" / "IMG_5195.HEIC").info["icc_profile"]
    wide = ImageCms.profileToProfile(PICTURE, ImageCms.createProfile("sRGB"), BytesIO(profile))
    assert difference(np.asarray(wide), PIXELS) > 3
    assert difference(read_photo(encode(wide, "PNG", icc_profile=profile)).pixels, PIXELS) < 0.5


def test_linear_exr_at_a_non_ascii_path(tmp_path):
    path, linear = tmp_path / "straße 写真.exr", colour.bytes_to_linear(PIXELS)
    linear[0, 0] = np.nan, np.inf, -1
    write_map(path, linear)
    pixels = read_photo(path).pixels
    assert pixels[0, 0].tolist() == [0, 255, 0] and difference(pixels[1:], PIXELS[1:]) == 0
    with pytest.raises(SoldNetError, match="truncated"):
        read_photo(path.read_bytes()[:-500])


def test_an_exr_without_colour_is_refused(tmp_path):
    OpenEXR.File({}, {"Z": np.ones((4, 4), np.float32)}).write(str(tmp_path / "depth.exr"))
    with pytest.raises(SoldNetError, match="no R, G and B"):
        read_photo(tmp_path / "depth.exr")


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 100))
def test_shrinking_in_bands_changes_nothing(width, height, max_side):
    pixels = np.asarray(PICTURE.resize((width, height)))
    whole = as_photo(pixels, max_side)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picture, "BAND_PIXELS", 500)
        assert (as_photo(pixels, max_side).pixels == whole.pixels).all()
    assert whole.size == (width, height) and max(whole.pixels.shape[:2]) == min(max_side, max(width, height))
    assert whole.pixels.mean() == pytest.approx(pixels.mean(), abs=4)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.1, 0.6, 0.9])
def test_truncated_files_are_refused(kind, share):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8))
    file = encode(noise, kind)
    with pytest.raises(SoldNetError, match="damaged"):
        read_photo(file[: int(len(file) * share)], 16)


def test_bad_files_name_the_file_and_the_cause(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.jpg").write_text("Not a picture at all, but a few words.")
    for name, cause in [("empty.jpg", "is empty"), ("notes.jpg", "not a JPEG"), ("gone.jpg", "No such file")]:
        with pytest.raises(SoldNetError, match=f"{name}.*{cause}"):
            read_photo(tmp_path / name)


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_the_size_limit_is_checked_before_decoding(side):
    file = encode(PICTURE, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + file[24:29]
    with pytest.raises(SoldNetError, match="limit of 250 megapixels"):
        read_photo(file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:])


@given(st.integers(0, 700), st.binary(min_size=1, max_size=8))
def test_a_corrupt_header_gives_a_photo_or_an_error(position, noise):
    file = with_exif({Base.FocalLengthIn35mmFilm: 28}, {GPS.GPSLatitude: (1.0, 2.0, 3.0)})
    try:
        assert read_photo(file[:position] + noise + file[position + len(noise) :], 32).pixels.dtype == np.uint8
    except SoldNetError as error:
        assert str(error).startswith("Cannot read the photo: ")


@pytest.mark.parametrize("array", [PIXELS / 255, PIXELS[..., 0], PIXELS[:0], np.dstack([PIXELS] * 2), None])
def test_wrong_arrays_are_refused(array):
    with pytest.raises(SoldNetError, match="must be"):
        as_photo(array)


def test_field_of_view():
    def hfov(tags, orientation=1):
        return read_photo(with_exif(tags, orientation=orientation)).hfov

    lens = {Base.FocalLengthIn35mmFilm: 18}
    recorded = {Base.ExifImageWidth: 6000, Base.ExifImageHeight: 4000}
    sensor = {Base.FocalLength: 18.0, Base.FocalPlaneXResolution: 6000 / 3.6, Base.FocalPlaneResolutionUnit: 3}
    assert hfov(lens) == hfov(lens | recorded) == pytest.approx(90, abs=0.05)
    assert hfov(lens, orientation=6) == pytest.approx(67.38, abs=0.05)
    assert hfov(sensor | recorded) == pytest.approx(90, abs=0.05)
    assert hfov(sensor | {Base.ExifImageWidth: 1800, Base.ExifImageHeight: 1200}) is None  # resized
    assert hfov(lens | recorded | {Base.ExifImageHeight: 4500}) is None  # cropped
    assert hfov({Base.FocalLengthIn35mmFilm: 0}) is None


def test_time_and_place_are_read_and_never_shown():
    tags = {Base.DateTimeOriginal: "2020:02:03 10:20:30", Base.OffsetTimeOriginal: "-03:30"}
    gps = {
        GPS.GPSLatitude: (33.0, 30.0, 0.0),
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLongitude: (70.0, 15.0, 0.0),
        GPS.GPSLongitudeRef: "W",
        GPS.GPSDateStamp: "2020-02-03",
        GPS.GPSTimeStamp: (13.0, 50.0, 30.0),
    }
    photo = read_photo(with_exif(tags, gps))
    capture = exif.read_capture(tags, gps)
    assert photo.sun_hints == tuple(hints_exif.candidates(capture)) != ()
    assert capture.place == (-33.5, -70.25) and capture.utc_offset == timedelta(hours=-3.5)
    assert capture.clock_time - capture.utc_offset == capture.gps_time == datetime(2020, 2, 3, 13, 50, 30)
    assert "70.25" not in f"{photo!r} {capture!r}"


numbers = st.floats() | st.integers(-5, 10_000) | st.builds(IFDRational, st.integers(0, 9), st.integers(0, 2))
values = numbers | st.text("0123456789:+- ST", max_size=20) | st.binary() | st.tuples(numbers, numbers, numbers)
LENS_TAGS = [tag for tag in Base if tag.name.startswith(("Focal", "ExifImage", "DateTime", "Offset", "FN", "ISO"))]


@given(st.fixed_dictionaries(dict.fromkeys(LENS_TAGS, values)), st.fixed_dictionaries(dict.fromkeys(GPS, values)))
def test_any_tags_parse(tags, gps):
    hfov, capture = exif.field_of_view(tags, (4, 3)), exif.read_capture(tags, gps)
    assert hfov is None or 0 < hfov < 180
    assert capture.place is None or abs(capture.place[0]) <= 90


def test_files_from_real_cameras(shared_data):
    files = [path for path in (shared_data / "formats").iterdir() if path.suffix != ".csv"]
    photos = {path.name: read_photo(path, 64).pixels for path in files}
    for number in range(2, 9):
        assert difference(photos[f"Landscape_{number}.jpg"], photos["Landscape_1.jpg"]) < 3
    for name in ("made_cmyk.jpg", "made_palette.png"):
        assert difference(photos[name], photos["made_progressive.jpg"]) < 2
    assert difference(photos["made_16bit_grey.png"], photos["made_grey.jpg"]) < 2


@pytest.mark.parametrize("kind", [kind for kind in kinds.FORMATS if kind != "EXR"])
def test_every_listed_format_is_read_and_makes_a_plate(kind):
    file = encode(PICTURE, kind)
    plate, _ = make_plate(file, read_photo(file, 16))
    assert difference(np.asarray(Image.open(BytesIO(plate))), PIXELS) < 5


def test_other_formats_need_no_heif_library(tmp_path):
    paths = [tmp_path / name for name in ("a.jpg", "a.avif", "a.tga")]
    for path in paths:
        PICTURE.save(path)
    script = "import sys; sys.modules['pillow_heif'] = None; from soldnet.model_core import photo; "
    subprocess.run([sys.executable, "-c", script + "[*map(photo.read_photo, sys.argv[1:])]", *paths], check=True)


def test_a_phones_largest_photo_is_read():
    """A JPEG of 16,320 x 12,240 in which every block is mid grey, which its two one-bit codes say in zeros."""
    tables = b"\xff\xdb\0\x43\0" + b"\1" * 64
    tables += b"".join(b"\xff\xc4\0\x14" + kind + b"\1" + bytes(16) for kind in (b"\0", b"\x10"))
    frame = b"\xff\xc0\0\x0b\x08" + struct.pack(">HH", 12_240, 16_320) + b"\1\1\x11\0"
    scan = b"\xff\xda\0\x08\1\1\0\0\x3f\0" + bytes(2040 * 1530 // 4)
    photo = read_photo(b"\xff\xd8" + tables + frame + scan + b"\xff\xd9", 768)
    assert photo.size == (16_320, 12_240) and photo.pixels.shape == (576, 768, 3) and (photo.pixels == 128).all()


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_plate_keeps_its_scans_and_nothing_else(progressive):
    def segment(marker, value):
        return bytes([255, marker]) + struct.pack(">H", len(value) + 2) + value

    bare = encode(PICTURE, "JPEG", progressive=progressive)
    thumbnails = segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\3\1private..") + segment(0xE0, b"JFXX\0\x10private\xff\xd9")
    others = b"".join(segment(marker, b"private") for marker in (*range(0xE1, 0xF0), 0xFE))
    last_scan = bare.rindex(b"\xff\xda")
    file = b"".join([bare[:2], thumbnails, others, bare[20:last_scan], others, bare[last_scan:], b"private"])
    assert make_plate(file, read_photo(file, 16)) == (bare, ".jpg")


def test_a_png_plate_keeps_its_pixels_and_nothing_else():
    bare, text = encode(PICTURE, "PNG"), png_chunk(b"tEXt", b"Author\0private")
    file = bare[:33] + text + bare[33:-12] + text + bare[-12:] + png_chunk(b"IDAT", b"private")
    assert make_plate(file, read_photo(file, 16)) == (bare, ".png")
