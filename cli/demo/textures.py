"""Tiling textures for the demo's street, so that it needs no downloads."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...model_core.colour import linear_to_bytes
from ...training.data.physical_sky import fractal

SIZE = 512


def write_textures(rng: np.random.Generator, folder: Path) -> None:
    """Write texture sets as `training.city.materials.Materials` reads them; the names give their uses."""
    sets = {
        "paving": _blocks(rng, (0.36, 0.33, 0.29), courses=8, per_course=5, joint=2, joint_shade=0.4),
        "brick": _blocks(rng, (0.36, 0.15, 0.09), courses=32, per_course=10, joint=2, joint_shade=1.5),
        "roof": _blocks(rng, (0.3, 0.11, 0.06), courses=12, per_course=14, joint=4, joint_shade=0.3),
        "bark": _grain(rng, (0.2, 0.15, 0.1), 0.4),
        "grass": _grain(rng, (0.12, 0.2, 0.04), 0.4),
    }
    for name, albedo in sets.items():
        (folder / name).mkdir(parents=True)
        Image.fromarray(linear_to_bytes(albedo)).save(folder / name / "color.jpg", quality=95)


def _grain(rng: np.random.Generator, rgb: tuple[float, ...], strength: float) -> np.ndarray:
    noise = fractal(rng, SIZE, 0.6) + 0.6 * fractal(rng, SIZE, 1.3)
    return np.exp(strength * noise)[..., None] * rgb


def _blocks(
    rng: np.random.Generator, rgb: tuple[float, ...], courses: int, per_course: int, joint: int, joint_shade: float
) -> np.ndarray:
    """Staggered courses of blocks, each in its own tone, with joints `joint` pixels wide."""
    y, x = np.mgrid[:SIZE, :SIZE]
    course, down = np.divmod(y * courses, SIZE)
    block, along = np.divmod(x * per_course + course % 2 * SIZE // 2, SIZE)
    tones = np.exp(rng.normal(0, 0.1, (courses, per_course, 1)) + rng.normal(0, 0.03, 1) * np.array([1, 0, -1]))
    is_joint = (down < joint * courses) | (along < joint * per_course)
    faces = tones[course, block % per_course] * rgb
    return np.where(is_joint[..., None], joint_shade * np.mean(rgb), faces) * _grain(rng, (1, 1, 1), 0.1)
