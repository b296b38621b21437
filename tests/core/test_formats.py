"""The parsers of maps, messages, plates, job lists and shards."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base
from soldnet.cli.batch.job_list import parse_table
from soldnet.model_core import SoldNetError
from soldnet.model_core.formats import map_files
from soldnet.model_core.formats.plate_file import make_plate
from soldnet.model_core.photo import read_photo
from soldnet.model_core.worker import messages
from soldnet.training.data import shards


@given(st.integers(0, 1000), st.floats(-15, 15))
def test_radiance_files_keep_their_values(seed, scale):
    radiance = (np.random.default_rng(seed).uniform(0.5, 1, (8, 16, 3)) * 10**scale).astype(np.float32)
    np.testing.assert_allclose(map_files.read_map(map_files.encode_radiance(radiance)), radiance, rtol=0.01)


def test_a_compressed_radiance_file_from_blender_is_read(tmp_path):
    bpy = pytest.importorskip("bpy")
    values = np.random.default_rng(0).uniform(1, 2, (200, 400, 4)).astype(np.float32)
    values[:, 100:], values[..., 3] = 50, 1
    image = bpy.data.images.new("map", 400, 200, float_buffer=True, is_data=True)
    image.pixels, image.file_format = values.ravel(), "HDR"
    image.save(filepath=str(tmp_path / "map.hdr"))
    bpy.data.images.remove(image)
    assert (tmp_path / "map.hdr").stat().st_size < 200 * 400 * 2
    np.testing.assert_allclose(map_files.read_map(tmp_path / "map.hdr"), values[::-1, :, :3], rtol=0.02)


@given(
    st.binary(max_size=200),
    st.sampled_from([b"", b"#?RADIANCE\n\n-Y 8 +X 16\n", b"#?RADIANCE\n\n-Y 8 +X 16\n\2\2\0\20"]),
)
def test_a_damaged_map_is_refused(tail, head):
    with pytest.raises(SoldNetError, match="Cannot read the panorama"):
        map_files.read_map(head + tail[:40])


plain = st.recursive(
    st.none() | st.integers() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abc"), inner),
    max_leaves=8,
)


@given(plain, st.integers(0, 30))
def test_messages_arrive_whole_or_not_at_all(value, cut):
    pipe, array = io.BytesIO(), np.arange(6, dtype=np.float32).reshape(2, 3).T
    messages.send(pipe, [value, array])
    received, received_array = messages.receive(io.BytesIO(pipe.getvalue()))
    assert received == value and np.array_equal(received_array, array)
    with pytest.raises(EOFError):
        messages.receive(io.BytesIO(pipe.getvalue()[: -1 - cut]))


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF"]), st.integers(1, 8), st.booleans(), st.binary(max_size=20))
def test_a_plate_has_the_upright_pixels_and_no_metadata(kind, orientation, progressive, trailer):
    exif, file = Image.Exif(), io.BytesIO()
    exif[Base.Orientation], exif[Base.Artist] = orientation, "private"
    pixels = np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)
    Image.fromarray(pixels).save(file, kind, exif=exif, progressive=progressive)
    data = file.getvalue() + (trailer + b"private") * (kind == "JPEG")
    plate, _ = make_plate(data, read_photo(data, 8))
    assert b"private" not in plate and np.array_equal(Image.open(io.BytesIO(plate)), read_photo(data).pixels)


cells = st.text('ab é€,;"\t\n.0', min_size=1).filter(lambda text: text == text.strip())


@given(
    st.lists(st.tuples(cells, cells), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_job_lists_are_read_as_spreadsheets_save_them(rows, delimiter, encoding):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([(" Photo", "Output"), *rows, ("", "")])
    parsed = parse_table(file.getvalue().encode(encoding), "jobs.csv")
    assert [(row["photo"], row["output"]) for _, row in parsed] == rows


@given(st.binary(max_size=60))
def test_other_files_are_not_job_lists(data):
    with pytest.raises(SoldNetError, match="not a CSV job list"):
        parse_table(data.replace(b"p", b"").replace(b"P", b""), "jobs.csv")


def test_shards_keep_their_records_and_name_their_damage(tmp_path):
    values = np.linspace(0.5, 40, 64 * 3, dtype=np.float32).reshape(1, 64, 3).repeat(16, 0)
    shards.write(path := tmp_path / "a.npz", [{"map": shards.Packed.of(values), "deep": [{"n": np.arange(2)}]}])
    (record,) = map(shards.unpacked, shards.read(path))
    assert record["deep"] == [{"n": [0, 1]}] and record["map"] == pytest.approx(values, rel=0.15)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(SoldNetError, match=r"a\.npz is damaged"):
        shards.read(path)
