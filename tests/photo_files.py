"""Photos' files as other programs write them, made without the code under test."""

import struct
import zlib
from io import BytesIO
from pathlib import Path

import numpy as np
import OpenEXR
from PIL import Image

STREET = Image.open(Path(__file__).parent / "data" / "street.jpg").convert("RGB").resize((240, 160))
PIXELS = np.asarray(STREET)
LINEAR = np.where(PIXELS <= 10, PIXELS / 255 / 12.92, ((PIXELS / 255 + 0.055) / 1.055) ** 2.4).astype(np.float32)


def encode(image, kind, **options):
    file = BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, kind, **options)
    return file.getvalue()


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


def png_chunk(name, value):
    return struct.pack(">I", len(value)) + name + value + struct.pack(">I", zlib.crc32(name + value))


def png16(values, *chunks):
    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    lines = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = (b"IHDR", header), *chunks, (b"IDAT", zlib.compress(lines)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def read_png16(data):
    """The RGB of a 16-bit PNG whose lines are unfiltered, or filtered by the pixel to the left."""
    width, height, bits, kind = struct.unpack(">IIBB", data[16:26])
    assert (bits, kind) == (16, 2)
    packed, at = b"", 8
    while at < len(data):
        length = int.from_bytes(data[at : at + 4])
        packed += data[at + 8 : at + 8 + length] * (data[at + 4 : at + 8] == b"IDAT")
        at += length + 12
    lines = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    values = lines[:, 1:].reshape(height, width, 6)
    return np.ascontiguousarray(values.cumsum(1, np.uint8) if lines[0, 0] else values).view(">u2")


def tiff(values, order="<", deflate=False, planar=False, extra=None):
    """RGB of any depth, in one strip for each plane. `extra` maps more tags to their numbers."""
    height, width, channels = values.shape
    values = values.astype(values.dtype.newbyteorder(order))
    strips = [plane.tobytes() for plane in (np.moveaxis(values, 2, 0) if planar else [values])]
    strips = [zlib.compress(strip) if deflate else strip for strip in strips]
    lengths = [len(strip) for strip in strips]
    tags = {256: [width], 257: [height], 258: [8 * values.itemsize] * channels, 259: [8 if deflate else 1], 262: [2]}
    tags |= {273: np.cumsum([8, *lengths[:-1]]).tolist(), 277: [channels], 278: [height], 279: lengths}
    tags |= {284: [1 + planar], 339: [3 if values.dtype.kind == "f" else 1] * channels} | (extra or {})
    body, entries = b"".join(strips) + bytes(sum(lengths) % 2), b""
    for tag, numbers in sorted(tags.items()):
        value = struct.pack(f"{order}{len(numbers)}I", *numbers)
        if len(numbers) > 1:
            value, body = struct.pack(f"{order}I", 8 + len(body)), body + value
        entries += struct.pack(f"{order}HHI", tag, 4, len(numbers)) + value
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return head + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def planes(values, names="RGB", prefix=""):
    return {prefix + name: np.ascontiguousarray(values[..., index]) for index, name in enumerate(names)}


def exr(channels, **header):
    file = BytesIO()
    OpenEXR.File({"type": OpenEXR.scanlineimage} | header, channels).write(file)
    return file.getvalue()


def exr_parts(header=None, **parts):
    file = BytesIO()
    OpenEXR.File([OpenEXR.Part(dict(header or {}), channels, name) for name, channels in parts.items()]).write(file)
    return file.getvalue()


def xmp(attributes="", elements=""):
    description = f"<rdf:Description {attributes}>{elements}</rdf:Description>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF>{description}</rdf:RDF></x:xmpmeta>'.encode()
