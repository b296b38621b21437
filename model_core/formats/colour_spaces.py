"""The colour spaces that files state, and the way from each to linear Rec.709 with a diffuse white of 1."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..colour import luminance, srgb_to_linear

Curve = Callable[[np.ndarray], np.ndarray]  # stored values in 0..1 -> linear
Chromaticities = Sequence[float]  # x and y of red, green, blue and white

D65, ILLUMINANT_C, ACES_WHITE = (0.3127, 0.329), (0.31, 0.316), (0.32168, 0.33767)
REC_709 = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, *D65)
REC_2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, *D65)
DISPLAY_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, *D65)
SMPTE_C = (0.63, 0.34, 0.31, 0.595, 0.155, 0.07, *D65)
XYZ = (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3)
CICP_PRIMARIES = {  # ITU-T H.273
    4: (0.67, 0.33, 0.21, 0.71, 0.14, 0.08, *ILLUMINANT_C),
    5: (0.64, 0.33, 0.29, 0.6, 0.15, 0.06, *D65),
    6: SMPTE_C,
    7: SMPTE_C,
    8: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *ILLUMINANT_C),
    9: REC_2020,
    10: XYZ,
    11: (*DISPLAY_P3[:6], 0.314, 0.351),
    12: DISPLAY_P3,
    22: (0.63, 0.34, 0.295, 0.605, 0.155, 0.077, *D65),
}
INTEROP_PRIMARIES = {  # by an EXR's colorInteropID
    "lin_ap0_scene": (0.7347, 0.2653, 0, 1, 0.0001, -0.077, *ACES_WHITE),
    "lin_ap1_scene": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, *ACES_WHITE),
    "lin_p3d65_scene": DISPLAY_P3,
    "lin_rec2020_scene": REC_2020,
    "lin_adobergb_scene": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *D65),
    "lin_ciexyzd65_scene": XYZ,
}
PQ, HLG = 16, 18
WHITE_NITS, HLG_NITS, HLG_GAMMA = 203, 1000, 1.2  # diffuse white, and HLG's reference display: ITU-R BT.2408
_ICC_WHITE = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


@dataclass(frozen=True, eq=False)
class ColourSpace:
    curve: Curve = srgb_to_linear
    matrix: np.ndarray | None = None  # to Rec.709, where the primaries are others
    hdr: int | None = None  # PQ or HLG

    @property
    def is_srgb(self) -> bool:
        return self.curve is srgb_to_linear and self.matrix is None

    def decoder(self, peak: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function from (..., 3) whole numbers in 0..peak to float32 linear Rec.709."""
        table = self.curve(np.linspace(0, 1, peak + 1)).astype(np.float32)

        def decode(samples: np.ndarray) -> np.ndarray:
            linear = converted(table.take(samples, mode="clip"), self.matrix)
            if self.hdr == HLG:  # it stores the scene's light, to which a display adds contrast
                linear *= np.maximum(luminance(linear), 0)[..., None] ** (HLG_GAMMA - 1) * (HLG_NITS / WHITE_NITS)
            return linear

        return decode


def converted(linear: np.ndarray, matrix: np.ndarray | None) -> np.ndarray:
    return linear if matrix is None else (linear.reshape(-1, 3) @ matrix.T).reshape(linear.shape)


def to_xyz(chromaticities: Chromaticities) -> np.ndarray:
    """The matrix from RGB to CIE XYZ. Its middle row weighs the channels into luminance."""
    x, y = np.reshape(np.array(chromaticities, float), (4, 2)).T
    colours = np.stack([x, y, 1 - x - y])
    return colours[:, :3] * np.linalg.solve(colours[:, :3], colours[:, 3] / y[3])


def to_rec709(chromaticities: Chromaticities) -> np.ndarray | None:
    """The matrix that keeps white white; None for Rec.709 itself, and for values that describe no colours."""
    if np.allclose(chromaticities, XYZ, atol=1e-3):  # its white is a formality: the values are the colours as seen
        return np.linalg.inv(to_xyz(REC_709)).astype(np.float32)
    try:
        with np.errstate(all="ignore"):
            matrix = to_xyz(chromaticities)
            return _adapted(matrix, matrix.sum(1))
    except np.linalg.LinAlgError:
        return None


def _adapted(matrix: np.ndarray, white: np.ndarray) -> np.ndarray | None:
    target = to_xyz(REC_709)
    cones = np.diag(_BRADFORD @ target.sum(1) / (_BRADFORD @ white))
    matrix = np.linalg.inv(_BRADFORD @ target) @ cones @ _BRADFORD @ matrix
    is_other = np.isfinite(matrix).all() and np.abs(matrix - np.eye(3)).max() > 2e-3
    return matrix.astype(np.float32) if is_other else None


def _pq(signal: np.ndarray) -> np.ndarray:
    power = signal ** (32 / 2523)
    return (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305) * 10000 / WHITE_NITS


def _hlg(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


def _video(offset: float, slope: float, toe: float, signal: np.ndarray) -> np.ndarray:
    return np.where(signal < toe, signal / slope, ((signal + offset) / (1 + offset)) ** (1 / 0.45))


# Codes 1 and 6, of video, are left out: phones put them on sRGB stills, and browsers show them as sRGB.
_CICP_CURVES: dict[int, Curve] = {
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    7: partial(_video, 0.1115, 4, 0.0913),
    8: lambda signal: signal,
    9: lambda signal: 100 ** (signal - 1) * (signal > 0),
    10: lambda signal: 10 ** (2.5 * (signal - 1)) * (signal > 0),
    **dict.fromkeys((11, 12, 14, 15), partial(_video, 0.0993, 4.5, 0.0812)),
    PQ: _pq,
    17: lambda signal: signal**2.6 * 52.37 / 48,
    HLG: _hlg,
}


def from_cicp(primaries: int, transfer: int, full_range: bool = True) -> ColourSpace:
    """The space of H.273 code points, as HEIC, AVIF and PNG give them. Unknown codes mean sRGB."""
    curve = _CICP_CURVES.get(transfer, srgb_to_linear)
    return ColourSpace(
        curve if full_range else lambda signal: curve(((signal * 255 - 16) / 219).clip(0, 1)),
        to_rec709(CICP_PRIMARIES.get(primaries, REC_709)),
        transfer if transfer in (PQ, HLG) else None,
    )


def from_gamma(gamma: float | None, chromaticities: Chromaticities | None) -> ColourSpace:
    """The space of a PNG's gAMA and cHRM. Programs write a gamma of 1 / 2.2 to mean sRGB."""
    matrix = to_rec709(chromaticities) if chromaticities and len(chromaticities) == 8 else None
    if not gamma or not 0.2 <= gamma <= 2 or abs(gamma * 2.2 - 1) < 0.05:
        return ColourSpace(matrix=matrix)
    return ColourSpace(lambda signal: signal ** (1 / gamma), matrix)


def from_profile(profile: bytes) -> ColourSpace | None:
    """The space of an ICC profile that is code points, or a curve and a matrix; None for any other.

    Pillow applies every kind of profile, but to 8 bits only, and with no regard for HDR.
    """
    try:
        table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
        tags = {name: profile[at : at + length] for name, at, length in struct.iter_unpack(">4sII", table)}
        if b"cicp" in tags:
            return from_cicp(tags[b"cicp"][8], tags[b"cicp"][9])
        if b"kTRC" in tags:
            return ColourSpace(_profile_curve(tags[b"kTRC"]))
        if not tags[b"rTRC"] == tags[b"gTRC"] == tags[b"bTRC"]:
            return None
        colourants = np.stack([_fixed_point(tags[name][8:20]) for name in (b"rXYZ", b"gXYZ", b"bXYZ")], 1)
        return ColourSpace(_profile_curve(tags[b"rTRC"]), _adapted(colourants, _ICC_WHITE))
    except (LookupError, ValueError, struct.error):
        return None


def _fixed_point(data: bytes) -> np.ndarray:
    return np.frombuffer(data, ">i4") / 65536


def _profile_curve(tag: bytes) -> Curve:
    if tag.startswith(b"curv"):
        points = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(points) > 1:
            return lambda signal: np.interp(signal, np.linspace(0, 1, len(points)), points / 65535)
        return lambda signal: signal ** (points[0] / 256 if len(points) else 1)
    count = {0: 1, 3: 5, 4: 7}[tag[9]]  # the parametric forms in use, each of which extends the last
    gamma, scale, offset, slope, toe, lift, floor = (*_fixed_point(tag[12:])[:count], *(1, 1, 0, 0, 0, 0, 0)[count:])
    return lambda x: np.where(x < toe, slope * x + floor, np.maximum(scale * x + offset, 0) ** gamma + lift)
