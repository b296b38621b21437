"""An EXR's header, without the OpenEXR library, which Blender's own process does not have."""

import re

from ..errors import SoldNetError

EXR_MAGIC = b"v/1\x01"
_MULTI_PART = 0x10  # in the second byte of the version field
_ATTRIBUTE = re.compile(rb"([^\0]+)\0[^\0]+\0(....)", re.DOTALL)  # name, type, length of the value
_NEEDED = frozenset(
    b"channels compression dataWindow displayWindow lineOrder pixelAspectRatio screenWindowCenter screenWindowWidth "
    b"tiles name type version chunkCount maxSamplesPerPixel multiView view BlenderMultiChannel "
    b"chromaticities colorInteropID acesImageContainerFlag".split()
)


def scrubbed(data: bytes) -> bytes:
    """The file with only the attributes that are needed to show its pixels. A clean file comes back as it is."""
    if not data.startswith(EXR_MAGIC):
        raise SoldNetError("It is not an OpenEXR file")
    pieces, at = [data[:8]], 8
    while True:
        header, at = _scrub_part(data, at)
        pieces.append(header)
        if not data[5] & _MULTI_PART or data[at : at + 1] == b"\0":
            return b"".join([*pieces, memoryview(data)[at:]])


def _scrub_part(data: bytes, start: int) -> tuple[bytes, int]:
    """One part's header at its old length, so that the offsets of the pixels hold, and where it ends."""
    kept, at = b"", start
    while data[at : at + 1] != b"\0":
        attribute = _ATTRIBUTE.match(data, at)
        if not attribute:
            raise SoldNetError("The EXR's header is truncated or damaged")
        end = attribute.end() + int.from_bytes(attribute[2], "little")
        if attribute[1] in _NEEDED:
            kept += data[at:end]
        at = end
    return kept + _filler(at - start - len(kept)) + b"\0", at + 1


def _filler(length: int) -> bytes:
    """A blank attribute. One too short to be a string has a type that readers do not know, and skip."""
    if not length:
        return b""
    head = b"_\0string\0" if length >= 13 else b"_\0_\0"
    blanks = length - len(head) - 4
    return head + blanks.to_bytes(4, "little") + b" " * blanks
