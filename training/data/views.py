"""The cameras that training pictures are taken with."""

from dataclasses import replace

import numpy as np

from ...model_core import Camera

# Pixel sizes of rendered photos, with their odds: 4:3, 3:2, 16:9, square, and upright 3:4 and 9:16.
SIZES = {(320, 240): 0.46, (336, 224): 0.16, (368, 208): 0.14, (276, 276): 0.06, (240, 320): 0.14, (208, 368): 0.04}
RIM = np.array([0, 0.5, 1, 0, 0.5, 1]), np.array([0, 0, 0, 1, 1, 1])  # u and v of points around a picture


def random_size(rng: np.random.Generator) -> tuple[int, int]:
    return list(SIZES)[rng.choice(len(SIZES), p=list(SIZES.values()))]


def random_camera(rng: np.random.Generator, aspect: float) -> Camera:
    """Mostly as people hold one; now and then steeply down at the ground, or tilted."""
    longer = rng.uniform(28, 105) if rng.random() < 0.6 else rng.uniform(55, 80)
    hfov = np.degrees(2 * np.arctan(np.tan(np.radians(longer / 2)) * min(aspect, 1)))
    pitch = rng.choice([rng.normal(-3, 7), rng.uniform(-28, 26), rng.uniform(-70, -25)], p=[0.52, 0.41, 0.07])
    roll = rng.normal(0, 1.5) if rng.random() < 0.5 else rng.uniform(-13, 13)
    return Camera(float(hfov), float(pitch), float(roll), aspect)


def unusual_camera(rng: np.random.Generator, aspect: float) -> Camera:
    """Up at the sky, down at the ground, or through a long lens."""
    camera = random_camera(rng, aspect)
    upward, steep = replace(camera, pitch=rng.uniform(25, 65)), replace(camera, pitch=rng.uniform(-88, -35))
    long_lens = replace(camera, hfov=rng.uniform(14, 28), pitch=rng.normal(-2, 6))
    return (upward, steep, long_lens)[rng.integers(3)]


def narrowed(camera: Camera, yaw: float, source: Camera) -> Camera:
    """The camera, turned by `yaw`, zoomed in until it sees only what the source camera saw."""
    while not (np.abs(np.array(source.project(camera.rays(*RIM, yaw))) - 0.5) < 0.505).all():
        camera = replace(camera, hfov=0.97 * camera.hfov)
    return camera


def misjudged(rng: np.random.Generator, camera: Camera, amount: float) -> Camera:
    """The camera that a network is told about is itself often an estimate, for which `amount` is about 1."""
    field, pitch, roll = rng.normal(size=3) * amount
    return Camera(camera.hfov * np.exp(0.06 * field), camera.pitch + 1.5 * pitch, camera.roll + roll, camera.aspect)


def slightly_misjudged(rng: np.random.Generator, camera: Camera) -> Camera:
    """For the shape network. Things must stand on the ground of the camera that is given, so that is seldom far off."""
    return misjudged(rng, camera, rng.choice([0, 0, 0.25, 0.6]))
