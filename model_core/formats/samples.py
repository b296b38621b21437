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
    highlight = exposure.measure(linear, size).highlight
    return Picture(size, lambda top, bottom: exposure.rolled_off(linear(top, bottom), highlight), depth, metadata)


def from_floats(size: Size, linear: Rows, depth: Depth, metadata: Metadata) -> Picture:
    """`linear` gives rows of finite Rec.709, at any exposure."""
    gain = exposure.normal_gain(exposure.measure(linear, size))
    return Picture(size, lambda top, bottom: linear(top, bottom) * np.float32(gain), depth, metadata, gain)


def without_steps(coarse: Rows, height: int) -> Rows:
    """16-bit rows from 8-bit ones that were rounded from more: smoothed, but never by more than the rounding."""

    def fine(top: int, bottom: int) -> np.ndarray:
        above, below = min(top, 2), min(height - bottom, 2)
        padded = np.pad(coarse(top - above, bottom + below), ((2 - above, 2 - below), (2, 2), (0, 0)), "edge")
        padded = padded.astype(np.int32)
        columns = sum(padded[shift : len(padded) - 4 + shift] for shift in range(5))
        total = sum(np.roll(columns, shift, 1) for shift in range(-2, 3))
        middle = padded[2:-2, 2:-2]
        excess = np.asarray(total)[:, 2:-2] - 25 * middle
        return (middle * 257 + np.where(np.abs(excess) <= 25, excess.clip(-12, 12), 0) * 257 // 25).astype(np.uint16)

    return fine
