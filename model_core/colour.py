"""Colour: light is linear Rec.709, and photos are sRGB."""

import numpy as np

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def luminance(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) linear RGB -> (...)."""
    return rgb @ LUMINANCE


def srgb_to_linear(encoded: np.ndarray) -> np.ndarray:
    """Decode sRGB values in 0..1."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(linear: np.ndarray) -> np.ndarray:
    """Encode linear values, clipped to 0..1."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


_STEPS = 65535  # of linear light. Near black, one is a twentieth of an sRGB level
_BYTES = (linear_to_srgb(np.linspace(0, 1, _STEPS + 1)) * 255 + 0.5).astype(np.uint8)


def linear_to_bytes(linear: np.ndarray) -> np.ndarray:
    """Linear values -> sRGB uint8."""
    return _BYTES.take((np.clip(linear, 0, 1) * np.float32(_STEPS) + 0.5).astype(np.uint16))


def bytes_to_linear(pixels: np.ndarray) -> np.ndarray:
    """sRGB uint8 -> linear float32."""
    return srgb_to_linear(np.arange(256, dtype=np.float32) / 255)[pixels]
