"""Random skies from a single-scattering atmosphere, with a layer of fractal cloud."""

import numpy as np

from ...model_core import Sun, colour, panorama
from ...model_core.light.skies import GLOW, Sky
from ...model_core.sun import sun_shape

RAYLEIGH_DEPTH = np.array([0.060, 0.100, 0.215], np.float32)
AEROSOL_COLOUR = np.array([0.88, 1.0, 1.22], np.float32)
OZONE_DEPTH = np.array([0.030, 0.026, 0.004], np.float32)
WEATHERS = {"clear": 0.42, "partly cloudy": 0.38, "overcast": 0.15, "twilight": 0.05}


def fractal(rng: np.random.Generator, size: int, roughness: float) -> np.ndarray:
    """A (size, size) tiling noise of unit variance, whose spectrum falls as frequency ** -roughness."""
    frequency = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size)) * size
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(size, size))) * np.maximum(frequency, 3) ** -roughness)
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)


def _air_mass(height: np.ndarray) -> np.ndarray:
    """Air crossed by a ray whose elevation has this sine, relative to the zenith (Rozenberg's formula)."""
    return 1 / (height + 0.025 * np.exp(-11 * height))


def _forward_lobe(cosine: np.ndarray, g: float) -> np.ndarray:
    return (1 - g * g) / (4 * np.pi * (1 + g * g - 2 * g * cosine) ** 1.5)


def _clear(rays: np.ndarray, sun: np.ndarray, aerosol: float) -> tuple[np.ndarray, np.ndarray]:
    """The cloudless sky's radiance, and the sunlight that reaches the ground."""
    haze = aerosol * AEROSOL_COLOUR
    depth = RAYLEIGH_DEPTH + haze
    cosine = (rays @ sun)[..., None]
    view, solar = _air_mass(rays[:, :1, 2:]), _air_mass(sun[2])
    lobe = 0.85 * _forward_lobe(cosine, 0.62) + 0.15 * _forward_lobe(cosine, 0.93)
    scattered = RAYLEIGH_DEPTH * (0.06 * (1 + cosine**2) + 0.035) + 0.9 * haze * (lobe + 0.012)
    # Air overhead is lit by a whiter sun than air along the horizon.
    lit = np.exp(-(depth * (0.62 - 0.35 * rays[:, :1, 2:] ** 0.4) + OZONE_DEPTH) * solar)
    radiance = scattered / depth * (1 - np.exp(-depth * np.minimum(view, 9))) * lit
    return radiance, np.exp(-(depth + OZONE_DEPTH) * solar)


def _cloud_density(rng: np.random.Generator, rays: np.ndarray) -> np.ndarray:
    """(2, rows, width, 1) noise on a cloud layer overhead, and the same a little higher, for shading."""
    size = min(rays.shape[1], 512)
    noise = fractal(rng, size, rng.uniform(1.5, 2.1))
    scale = size * rng.uniform(0.04, 0.14) * np.array([1, rng.uniform(0.5, 1)])
    layer = rays[..., :2] / (rays[..., 2:] + 0.13) * scale
    points = np.stack([layer, layer * 0.96]) + rng.uniform(0, size, 2)
    cell, (tx, ty) = np.floor(points).astype(int), np.moveaxis(points % 1, -1, 0)
    x, y = cell[..., 0], cell[..., 1]
    near, far = (noise[x % size, row % size] * (1 - tx) + noise[(x + 1) % size, row % size] * tx for row in (y, y + 1))
    return (near * (1 - ty) + far * ty)[..., None]


def random_sky(rng: np.random.Generator, width: int) -> Sky:
    """An upper hemisphere in random weather, with its sun on the heading."""
    weather = rng.choice(list(WEATHERS), p=list(WEATHERS.values()))
    elevation = rng.uniform(0.5, 6) if weather == "twilight" else 2.5 + 85 * rng.beta(1.3, 2.3)
    rays, towards = (panorama.directions(width // 4, width), panorama.to_direction(0, elevation).astype(np.float32))
    radiance, sunlight = _clear(rays, towards, float(np.exp(rng.uniform(np.log(0.015), np.log(0.3)))))
    skylight = panorama.energy(radiance) / (2 * np.pi)
    cosine = (rays @ towards)[..., None]
    through, halo = 1.0, 0.0

    if weather == "overcast":
        mottle = np.exp(rng.uniform(0.03, 0.35) * _cloud_density(rng, rays)[0])
        gradient = 1 + rng.uniform(-0.3, 2) * rays[..., 2:] + rng.uniform(0, 5) * _forward_lobe(cosine, 0.5)
        radiance = 0.05 * mottle * gradient * np.array([1, 1, 1]) * np.exp(rng.uniform(0, 0.2) * np.array([-1, 0, 1.2]))
        through = 0.0
    elif weather != "clear":
        density, above = _cloud_density(rng, rays) + rng.uniform(-1.2, 0.7)
        cover = np.clip(density / rng.uniform(0.3, 2), 0, 1) * np.clip(rays[..., 2:] * 14, 0, 1)
        shading = np.clip(1 - 0.25 * density + 0.45 * (density - above), 0.25, 1.4)
        lit = np.sqrt(sunlight * sunlight.max()) * (0.13 + 0.6 * _forward_lobe(cosine, 0.65)) * rng.uniform(0.6, 1.3)
        radiance = radiance * (1 - cover) + cover * (lit * shading + 0.7 * skylight)
        if rng.random() < 0.3:
            through, halo = rng.uniform(0.05, 0.7), rng.uniform(0, 0.8)
    if weather == "twilight":
        through = 0.0

    mean = colour.luminance(panorama.energy(radiance)) / (2 * np.pi)
    glare = np.exp((cosine - 1) / np.radians(rng.uniform(0.8, 2.5)) ** 2) * GLOW * mean * min(3 * through, 1)
    radiance = radiance + glare * sunlight / sunlight.max()
    patch = (1 - halo) * sun_shape.disc(sun_shape.CLEAR_SIZE) + halo * sun_shape.disc(rng.uniform(2, 8))
    sunlight = sunlight * through * np.exp(rng.normal(0, 0.2))
    direct, diffuse = colour.luminance(sunlight), colour.luminance(panorama.energy(radiance))
    sun = Sun(0.0, float(elevation), sunlight / mean, sun_shape.size(patch))
    return Sky((radiance / mean).astype(np.float32), sun, patch, float(direct / (direct + diffuse)))
