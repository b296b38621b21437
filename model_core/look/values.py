"""A camera's look as plain values. Colours are linear Rec.709."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tone:
    """Highlights roll off from `knee` towards `white`."""

    knee: float
    white: float


@dataclass(frozen=True, eq=False)
class Veil:
    """A black thing shows as `black` close by, and fades into `airlight` with distance."""

    black: np.ndarray
    airlight: np.ndarray
    haze: float  # the optical depth of one camera height


@dataclass(frozen=True)
class Grain:
    """Standard deviations in sRGB, 0 to 1, of the noise that the channels share and of each one's own."""

    grey: float = 0
    colour: float = 0
    size: float = 0  # the Gaussian blur, in pixels, that gives white noise its clumps


@dataclass(frozen=True, eq=False)
class Look:
    tone: Tone
    veil: Veil
    grain: Grain
    blur: float  # the standard deviation of a sharp edge's spread, in pixels
    side: int  # the longer side of the picture that those pixels belong to
