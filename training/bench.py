"""Time each feature through each interface, in units of one reference convolution."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..model_core import Camera, Estimator
from ..model_core.camera import View
from ..model_core.footage import Footage
from .physical_sky import fractal

Timing = tuple[str, float]  # what was timed, and seconds
COLD = """
import sys, time, torch
start = time.perf_counter()
from soldnet.model_core import Estimator
Estimator.load(device=sys.argv[1]).estimate(sys.argv[2]).at(0.5, 0.8).panorama()
print(time.perf_counter() - start)
"""


def timed(action: Callable[[], Any], repeats: int = 5, before: Callable[[], Any] = lambda: None) -> float:
    """The median of some runs, after one to warm up."""
    seconds = []
    for _ in range(repeats + 1):
        before()
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


@torch.inference_mode()
def unit() -> float:
    layer, maps = torch.nn.Conv2d(256, 256, 3, padding=1), torch.randn(1, 256, 60, 80)
    return timed(lambda: layer(maps), 15)


def write_photo(folder: Path, megapixels: int) -> Path:
    """A JPEG of noise with the spectrum, and about the file size, of a photo."""
    tile = np.stack([fractal(np.random.default_rng(channel // 2), 1024, 1.3) for channel in range(3)], -1)
    tile, width = (128 + 45 * tile).clip(0, 255).astype(np.uint8), round((megapixels * 1.5e6) ** 0.5)
    pixels = np.tile(tile, (width // 1024 + 1, width // 1024 + 1, 1))[: width * 2 // 3, :width]
    Image.fromarray(pixels).save(path := folder / f"{megapixels}.jpg", quality=92)
    return path


def api_timings(estimator: Estimator, photos: dict[int, Path], frames: list[int]) -> Iterator[Timing]:
    small = np.array(Image.open(photos[1]).resize((320, 240)))
    for name, photo in {"320x240 array": small, **{f"{size} MP JPEG": path for size, path in photos.items()}}.items():
        yield f"API: {name} and one point", timed(lambda photo=photo: estimator.estimate(photo).at(0.5, 0.8).panorama())
    scene, points = estimator.estimate(small), np.random.default_rng(0).random((100, 2))
    yield "API: a further point", timed(lambda: scene.at(0.3, 0.9).panorama(), 30)
    yield "API: each of 100 points at once", timed(lambda: [one.panorama() for one in scene.at_points(points)]) / 100
    yield "API: an edit", timed(lambda: scene.edit(sun_azimuth=40, sun_gain=2).at(0.5, 0.8).panorama(), 30)
    for length in frames:
        start, footage = time.perf_counter(), Footage(estimator, length)
        for index in range(length):
            footage.add(small, View(Camera(60, 0, 0, 4 / 3), 60 * index / length))
        assert footage.sun
        yield f"API: footage of {length} frames", time.perf_counter() - start


def _python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout


def command_timings(photos: dict[int, Path], device: str) -> Iterator[Timing]:
    yield "API: cold, beyond `import torch`", float(_python("-c", COLD, device, str(photos[1])))
    with tempfile.TemporaryDirectory() as out:
        for size, path in photos.items():
            start = time.perf_counter()
            _python("-m", "soldnet.cli", "estimate", str(path), "--out", out, "--device", device)
            yield f"command: cold, {size} MP", time.perf_counter() - start


def peak_memory(process: int) -> float | None:
    """Megabytes, on Linux."""
    status = Path(f"/proc/{process}/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 1024 if found else None


def fresh_copies(photo: Path) -> Iterator[Path]:
    """The same photo under new names, which no cache knows."""
    for number in count():
        (copy := photo.with_stem(f"{photo.stem}-{number}")).hardlink_to(photo)
        yield copy
