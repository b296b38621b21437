"""Turn light into photos, as some camera might develop them."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from ...model_core import colour

WHITE = 0.8  # where the 90th percentile of luminance lands at normal exposure


def normal_exposure(linear: np.ndarray) -> float:
    return WHITE / max(float(np.percentile(colour.luminance(linear[::2, ::2]), 90)), 1e-9)


def remixed(photo: np.ndarray, sun_pass: np.ndarray, sun_gain: float | np.ndarray) -> np.ndarray:
    """A rendered photo under a stronger or a weaker sun, or one of another colour."""
    return photo + np.asarray(sun_gain - 1, np.float32) * np.minimum(sun_pass, photo)


def _random_gain(rng: np.random.Generator, linear: np.ndarray, developed: bool) -> np.ndarray:
    """Exposure and white balance, per channel."""
    mean = np.minimum(linear[::4, ::4] * (exposure := normal_exposure(linear)), 1.5).mean((0, 1)) + 1e-4
    if developed:
        exposure = 2 ** rng.normal(0, 0.3) * min(exposure, 3) ** rng.random()
    elif rng.random() < 0.5:
        exposure *= 2 ** rng.uniform(-0.7, 0.6)
    else:  # metered on the whole frame, as most cameras do
        exposure *= 0.22 / colour.luminance(mean) * 2 ** rng.normal(0, 0.6)
    # A camera's white balance keeps to the colours of daylight, so a green lawn does not turn its light magenta.
    balance = (mean[2] / mean[0]) ** (np.array([0.5, 0, -0.5]) * rng.uniform(0, 0.4) * (rng.random() < 0.35))
    tint = np.exp(rng.normal(0, 0.06) * np.array([1, 0, -1.2]) + rng.normal(0, 0.015, 3))
    return (exposure * balance * tint).astype(np.float32)


def _tone_curve(rng: np.random.Generator, linear: np.ndarray) -> np.ndarray:
    """Contrast about middle grey, and a shoulder for the highlights."""
    contrasted = 0.18 * (linear / 0.18) ** np.float32(rng.uniform(0.8, 1.3))
    knee = np.float32(rng.uniform(0.2, 0.8))
    over = np.maximum(contrasted - knee, 0)
    return contrasted - over + over / (1 + over / (1.05 - knee))


def _stamp(rng: np.random.Generator, image: Image.Image) -> None:
    """A date, a caption or a watermark, which says nothing of the light."""
    text = "".join(rng.choice(list("0123456789:/ AEHKMRSTaegnors"), rng.choice([1, 2, 10])))
    size = image.height * rng.uniform(0.04, 0.6 / len(text) ** 0.8)
    ink = ("white", "black", "orange", "red")[rng.choice(4, p=[0.6, 0.2, 0.1, 0.1])]
    u, v = rng.uniform(0.1, 0.9, 2)
    ImageDraw.Draw(image).text((u * image.width, v * image.height), text, ink, font_size=size, anchor="mm")


def develop(rng: np.random.Generator, linear: np.ndarray, developed: bool) -> tuple[np.ndarray, np.ndarray]:
    """An sRGB photo, and the gain that takes the scene's light to the photo's exposure."""
    gain = _random_gain(rng, linear, developed)
    linear = linear * gain
    if rng.random() < 0.25:  # haze and lens flare
        linear += np.float32(rng.uniform(0, 0.04) * linear.mean())
    if not developed and rng.random() < 0.5:
        linear = _tone_curve(rng, linear)
    pixels = colour.linear_to_bytes(linear)
    if rng.random() < 0.3:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0.5, 4)
        pixels = np.clip(pixels + noise + 0.5, 0, 255).astype(np.uint8)
    image = Image.fromarray(pixels)
    if rng.random() < 0.08:
        _stamp(rng, image)
    if rng.random() < 0.4:
        image = ImageEnhance.Color(image).enhance(0 if rng.random() < 0.1 else rng.uniform(0.8, 1.35))
    if (sharpness := rng.random()) < 0.25:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.1)))
    elif sharpness > 0.6:
        image = ImageEnhance.Sharpness(image).enhance(rng.uniform(1, 3))
    if rng.random() < 0.25:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=int(rng.integers(45, 96)))
        image = Image.open(file)
    return np.array(image), gain
