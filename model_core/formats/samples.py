"""Pictures whose colours are worked out here, because Pillow holds 8 bits and knows no HDR."""

import numpy as np

from ..colour import srgb_to_linear
from . import exposure
from .colour_spaces import ColourSpace
from .picture import TRANSPARENT_GREY, Depth, Metadata, Picture, Rows, Size

_GREY = float(srgb_to_linear(np.array(TRANSPARENT_GREY / 255)))


def from_integers(size: Size, samples: Rows, peak: int, space: ColourSpace, metadata: Metadata) -> Picture:
    """`samples` gives rows of grey or RGB, with or without alpha, in 0..peak."""
    decode = space.decoder(peak)

    def linear(top: int, bottom: int) -> np.ndarray:
        band = np.atleast_3d(samples(top, bottom))
        rgb = decode(band[..., :3] if band.shape[2] > 2 else band[..., :1].repeat(3, 2))
        if band.shape[2] in (2, 4):
            rgb[band[..., -1] == 0] = _GREY
        return rgb

    depth = "uint16" if peak > 255 or space.hdr else "uint8"
    if not space.hdr:
        return Picture(size, linear, depth, metadata)
    levels = exposure.measure(linear, size)
    return Picture(size, lambda top, bottom: exposure.rolled_off(linear(top, bottom), levels), depth, metadata)


def from_floats(size: Size, linear: Rows, depth: Depth, metadata: Metadata) -> Picture:
    """`linear` gives rows of finite Rec.709, at any exposure."""
    gain = exposure.normal_gain(exposure.measure(linear, size))
    return Picture(size, lambda top, bottom: linear(top, bottom) * np.float32(gain), depth, metadata, gain)
