"""Telling camera raw by its content. Most kinds are TIFFs that begin with a thumbnail, which Pillow would read."""

import re
import struct
from typing import BinaryIO

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

REFUSAL = "it is camera raw; develop it first, and save it as a JPEG, TIFF or EXR"
TIFF_MAGICS = (b"II*\0", b"MM\0*")
_SIGNATURES = re.compile(
    rb"FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|FOVb|\0MRM"  # Fujifilm, Olympus, Panasonic and Leica, Sigma, Minolta
    rb"|II\x1a\0\0\0HEAPCCDR|II\*\0....CR\x02|....ftypcrx "  # Canon's CRW, CR2 and CR3
    rb"|(II\*\0|MM\0\*)....(IIII|MMMM)",  # Phase One
    re.DOTALL,
)
_SENSOR_LAYOUTS = (32803, 34892)  # a colour filter array, and DNG's linear raw
_RAW_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # Sony, Epson, Samsung, Nikon, Kodak, Pentax
_MAX_DIRECTORIES = 16


def is_raw(file: BinaryIO, head: bytes) -> bool:
    """`head` is the file's first bytes."""
    if _SIGNATURES.match(head):
        return True
    if not head.startswith(TIFF_MAGICS) or len(head) < 8:
        return False
    waiting = [ImageFileDirectory_v2(head[:8]).next]
    for index in range(_MAX_DIRECTORIES):
        if not waiting:
            break
        directory = ImageFileDirectory_v2(head[:8])
        file.seek(waiting.pop())
        try:
            directory.load(file)
            children = directory.get(Base.SubIFDs, ())
            is_thumbnail = index == 0 and directory.get(Base.NewSubfileType) == 1
            if _holds_sensor_data(directory) or (is_thumbnail and children):
                return True
            offsets = (directory.next, *(children if isinstance(children, tuple) else [children]))
            waiting += [offset for offset in offsets if isinstance(offset, int) and offset > 0]
        except (ValueError, struct.error):  # a damaged directory, which the decoder reports if it needs it
            continue
    return False


def _holds_sensor_data(directory: ImageFileDirectory_v2) -> bool:
    return (
        Base.DNGVersion in directory
        or directory.get(Base.PhotometricInterpretation) in _SENSOR_LAYOUTS
        or directory.get(Base.Compression) in _RAW_COMPRESSIONS
    )
