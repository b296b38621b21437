"""The chunks of a PNG and the boxes of an AVIF or a movie, for what Pillow does not report."""

import struct
from collections.abc import Iterator

PNG_MAGIC = b"\x89PNG\r\n\x1a\n"


def png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's name, and all of it: length, name, value and checksum. What follows the last is left out."""
    at, name = len(PNG_MAGIC), b""
    while at < len(data) and name != b"IEND":
        name, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        yield name, memoryview(data)[at:end]
        at = end


def brands(head: bytes) -> set[bytes]:
    """The standards that a HEIC, AVIF, CR3 or movie says it follows; none for any other file."""
    listed = head[8 : int.from_bytes(head[:4])] if head[4:8] == b"ftyp" else b""
    return {listed[at : at + 4] for at in range(0, len(listed), 4)}


def primary_properties(head: bytes) -> list[tuple[bytes, bytes]]:
    """The names and values of the main picture's properties. A gain map or a thumbnail has others."""
    meta = dict(boxes(dict(boxes(head)).get(b"meta", b"")[4:]))
    if b"iprp" not in meta:
        return []
    groups = dict(boxes(meta[b"iprp"]))
    properties, links = list(boxes(groups[b"ipco"])), groups[b"ipma"]
    item_bytes, link_bytes = (4 if links[0] else 2), (2 if links[3] & 1 else 1)
    at, primary = 8, int.from_bytes(meta[b"pitm"][4:])
    while at < len(links):
        item, start = int.from_bytes(links[at : at + item_bytes]), at + item_bytes + 1
        at = start + links[start - 1] * link_bytes
        if item == primary:
            flagged = (int.from_bytes(links[link : link + link_bytes]) for link in range(start, at, link_bytes))
            numbers = (number % (1 << 8 * link_bytes - 1) for number in flagged)
            return [properties[number - 1] for number in numbers if number]
    return []


def boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + 8 <= len(data):
        (length, name), start = struct.unpack_from(">I4s", data, at), at + 8
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8]), start + 8
        end = at + length if length >= 8 else len(data)
        yield name, data[start:end]
        at = end
