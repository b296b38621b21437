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


def read_header(path: Path) -> Header:
    """Any other kind of file says nothing."""
    if not path.stat().st_size:
        return Header()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _of_movie(memoryview(data))
