"""What an MP4 or QuickTime file says of its video and Blender does not. Blender's own process imports this."""

import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .colour_spaces import HLG, PQ
from .containers import boxes

ENTRY_START, ENTRY_FIELDS = 8, 78  # bytes before a video's sample entry, and before that entry's own boxes
UNTURNED = struct.pack(">2i", 1 << 16, 0)


@dataclass(frozen=True)
class Header:
    hdr: int | None = None  # PQ or HLG
    is_turned: bool = False


def _inside(data: Any, *names: bytes) -> Any:
    for name in names:
        data = next((value for found, value in boxes(data) if found == name), b"")
    return data


def _of_movie(data: Any) -> Header:
    for name, track in boxes(_inside(data, b"moov")):
        if name == b"trak" and _inside(track, b"mdia", b"hdlr")[8:12] == b"vide":
            entries = _inside(track, b"mdia", b"minf", b"stbl", b"stsd")[ENTRY_START:]
            colour = _inside(next(boxes(entries), (b"", b""))[1][ENTRY_FIELDS:], b"colr")
            transfer = int.from_bytes(colour[6:8]) if colour[:3] == b"ncl" else None
            return Header(transfer if transfer in (PQ, HLG) else None, _inside(track, b"tkhd")[-44:-36] != UNTURNED)
    return Header()


def _mapped(path: Path) -> memoryview:
    """The file, of which only what is looked at is read."""
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b"")


def read_header(path: Path) -> Header:
    """Any other kind of file says nothing."""
    return _of_movie(_mapped(path))


def is_whole(path: Path) -> bool:
    """Of a movie that Blender wrote, whose index comes last."""
    data = _mapped(path)
    index = _inside(data, b"moov")
    return bool(index) and int.from_bytes(data[-len(index) - 8 :][:4]) == len(index) + 8
