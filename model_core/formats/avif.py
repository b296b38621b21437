"""Getting more of a 10- or 12-bit AVIF than Pillow's decoder, which gives 8 bits, does by itself.

Its quick path cuts luma and chroma to 8 bits first, which tints an HDR sky and bands it. For a rarer YCbCr matrix it
rounds only the result. So the file is relabelled with the nearest such matrix, and the difference is undone here.
"""

from dataclasses import dataclass

import numpy as np

from . import colour_spaces, containers
from .picture import Rows

SMOOTHING = 5  # pixels across


@dataclass(frozen=True)
class _StandIn:
    primaries: int  # H.273 codes. Matrix 12 takes its weights from the primaries
    matrix: int
    weights: tuple[float, float]  # of red and blue in luma
    true_weights: tuple[float, float]


_FOR_REC_601 = _StandIn(1, 4, (0.3, 0.11), (0.299, 0.114))
_STAND_INS = {
    1: _StandIn(1, 7, (0.212, 0.087), (0.2126, 0.0722)),
    5: _FOR_REC_601,
    6: _FOR_REC_601,
    9: _StandIn(8, 12, (0.2536, 0.0681), (0.2627, 0.0593)),
}


def is_deep(head: bytes) -> bool:
    return any(name == b"av1C" and value[2] & 0x40 for name, value in containers.primary_properties(head))


def stated_space(head: bytes) -> colour_spaces.ColourSpace:
    codes = _codes(head)
    return colour_spaces.from_cicp(codes[5], codes[7]) if codes else colour_spaces.ColourSpace()


def relabelled(data: bytes, head: bytes) -> bytes:
    """The file to decode for `fine_rows`."""
    codes, stand_in = _codes(head), _stand_in(head)
    if not stand_in:
        return data
    false = codes[:5] + bytes([stand_in.primaries]) + codes[6:9] + bytes([stand_in.matrix]) + codes[10:]
    return data.replace(b"colr" + codes, b"colr" + false)


def fine_rows(coarse: Rows, height: int, head: bytes) -> Rows:
    """16-bit rows from the 8-bit ones of the relabelled file."""
    stand_in, reach = _stand_in(head), SMOOTHING // 2
    matrix = stand_in and np.linalg.solve(_to_ycbcr(*stand_in.true_weights), _to_ycbcr(*stand_in.weights))

    def rows(top: int, bottom: int) -> np.ndarray:
        above, below = min(top, reach), min(height - bottom, reach)
        margins = (reach - above, reach - below), (reach, reach), (0, 0)
        band = _without_steps(np.pad(coarse(top - above, bottom + below), margins, "edge"))
        band[..., :3] = colour_spaces.converted(band[..., :3], matrix)
        return (band.clip(0, 255) * 257 + 0.5).astype(np.uint16)

    return rows


def _without_steps(padded: np.ndarray) -> np.ndarray:
    """Smoothed where the picture is flat, and never by more than the half level that rounding took."""
    (height, width), reach = np.array(padded.shape[:2]) - SMOOTHING + 1, SMOOTHING // 2
    padded = padded.astype(np.int16)
    columns = np.sum([padded[shift : shift + height] for shift in range(SMOOTHING)], 0, np.int16)
    total = np.sum([columns[:, shift : shift + width] for shift in range(SMOOTHING)], 0, np.int16)
    middle = padded[reach:-reach, reach:-reach]
    excess = total / np.float32(SMOOTHING**2) - middle
    return middle + excess.clip(-0.5, 0.5) * (np.abs(excess) < 1)


def _codes(head: bytes) -> bytes:
    """The word nclx, then the primaries, the transfer and the matrix in two bytes each; or nothing."""
    values = (value for name, value in containers.primary_properties(head) if name == b"colr")
    return next((value for value in values if value.startswith(b"nclx")), b"")


def _stand_in(head: bytes) -> _StandIn | None:
    codes = _codes(head)
    return _STAND_INS.get(codes[9]) if codes else None


def _to_ycbcr(red: float, blue: float) -> np.ndarray:
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, (np.eye(3)[2] - luma) / (1 - blue), (np.eye(3)[0] - luma) / (1 - red)], np.float32)
