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
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from ...model_core import Camera, Estimator
from ...model_core.camera import View
from ...model_core.footage import Footage
from ...model_core.sampling import resample
from ...training.data.physical_sky import fractal

COLD = """
import sys, time, torch
start = time.perf_counter()
from soldnet.model_core import Estimator
Estimator.load(device=sys.argv[1]).estimate(sys.argv[2]).at(0.5, 0.8).panorama()
print("seconds", time.perf_counter() - start)
"""
COMMAND = "import sys; from soldnet.cli import main; assert not main(sys.argv[1:])"
REPORT_MEMORY = """
import pathlib, sys
print(*(path.read_text() for path in pathlib.Path("/proc/self").glob("status")))
if sys.platform == "linux":  # a batch renders in a child process
    import resource
    print("VmHWM:", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
MANY_PHOTOS = 64


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None  # at the peak; known on Linux

    def each_of(self, count: int) -> "Cost":
        return self._replace(seconds=self.seconds / count)


Timing = tuple[str, Cost]


def _peak(status: str) -> float | None:
    return max((int(found) / 1024 for found in re.findall(r"VmHWM:\s*(\d+)", status)), default=None)


def timed(
    action: Callable[[], Any], repeats: int = 5, before: Callable[[], Any] = lambda: None, process: int | str = "self"
) -> Cost:
    """The median of some runs after one to warm up, or with no repeats that one. The memory is that of `process`."""
    folder, seconds = Path("/proc", str(process)), []
    for path in folder.glob("clear_refs"):
        path.write_text("5")  # forgets the peak so far
    for _ in range(repeats + 1):
        before()
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return Cost(statistics.median(seconds[1:] or seconds), _peak("".join(map(Path.read_text, folder.glob("status")))))


def cold(script: str, *arguments: Any) -> Cost:
    """A new Python's time, or the "seconds" that it prints."""
    command, start = [sys.executable, "-c", script + REPORT_MEMORY, *map(str, arguments)], time.perf_counter()
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    own = re.search(r"^seconds (\S+)", printed, re.MULTILINE)
    return Cost(float(own[1]) if own else time.perf_counter() - start, _peak(printed))


@torch.inference_mode()
def unit() -> float:
    layer, maps = torch.nn.Conv2d(256, 256, 3, padding=1), torch.randn(1, 256, 60, 80)
    return min(timed(lambda: layer(maps), 15).seconds for _ in range(8))  # a busy moment would flatter every row


def write_photo(folder: Path, megapixels: int, seed: int = 0) -> Path:
    """A JPEG of noise with the spectrum, and about the file size, of a photo."""
    tile = np.stack([fractal(np.random.default_rng(2 * seed + channel // 2), 1024, 1.3) for channel in range(3)], -1)
    tile, width = (128 + 45 * tile).clip(0, 255).astype(np.uint8), round((megapixels * 1.5e6) ** 0.5)
    pixels = np.tile(tile, (width // 1024 + 1, width // 1024 + 1, 1))[: width * 2 // 3, :width]
    Image.fromarray(pixels).save(path := folder / f"{megapixels}-{seed}.jpg", quality=92)
    return path


def write_pan(photo: Path, frames: int) -> Path:
    """The first of a sequence that pans across a photo by 20°, at 640x360."""
    folder, pixels = Path(tempfile.mkdtemp(dir=photo.parent)), np.asarray(Image.open(photo), np.float32)
    for number, yaw in enumerate(np.linspace(-10, 10, frames).tolist(), 1):
        places = Camera(90, 0, 0, 1.5).project(Camera(55, 0, 0, 16 / 9).ray_grid(360, 640, yaw))
        Image.fromarray(resample(pixels, *places).astype(np.uint8)).save(folder / f"{number:04}.jpg", quality=92)
    return folder / "0001.jpg"


def api_timings(estimator: Estimator, photos: dict[int, Path], frames: list[int]) -> Iterator[Timing]:
    small = np.array(Image.open(photos[1]).resize((320, 240)))
    for name, photo in {"320x240 array": small, **{f"{size} MP JPEG": path for size, path in photos.items()}}.items():
        yield f"API: {name} and one point", timed(lambda photo=photo: estimator.estimate(photo).at(0.5, 0.8).panorama())
    many = timed(lambda: [scene.sun for scene in estimator.estimate_many([small] * MANY_PHOTOS)], 0)
    yield f"API: the sun in each of {MANY_PHOTOS} arrays", many.each_of(MANY_PHOTOS)
    scene, rng = estimator.estimate(small), np.random.default_rng(0)
    yield "API: a further point", timed(lambda: scene.at(*rng.random(2)).panorama(), 30)
    for number in (10, 100):
        lights = timed(lambda number=number: [one.panorama() for one in scene.at_points(rng.random((number, 2)))])
        yield f"API: each of {number} points at once", lights.each_of(number)
    yield "API: an edit", timed(lambda: scene.edit(sun_azimuth=40, sun_gain=2).at(0.5, 0.8).panorama(), 30)
    yield (
        "API: a photo with a known surface",
        timed(lambda: estimator.estimate(small, pitch=0, surface=((0.5, 0.9), 0.2))),
    )
    yield "API: a photo and its geometry", timed(lambda: estimator.estimate(photos[1]).geometry, 2)
    sharp = timed(lambda: estimator.estimate(photos[1]).at(0.5, 0.8).panorama(512), 2)
    yield "API: a photo and a sharp map of 512 rows", sharp
    yield "API: a further sharp map", timed(lambda: scene.at(0.5, rng.uniform(0.7, 1)).panorama(512))

    def pan(length: int) -> None:
        footage = Footage(estimator, length)
        for index in range(length):
            footage.add(small, View(Camera(60, 0, 0, 4 / 3), 60 * index / length))
        assert footage.sun

    for length in frames:
        yield f"API: footage of {length} frames", timed(lambda length=length: pan(length), 0)
    yield "API: cold, beyond `import torch`", cold(COLD, estimator.device, photos[1])


def command_timings(photos: dict[int, Path], device: str, renders: bool) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:

        def estimate(*arguments: Any) -> Cost:
            return cold(COMMAND, "estimate", *arguments, "--out", Path(scratch, "light"), "--device", device)

        for size, path in photos.items():
            yield f"command: estimate, {size} MP", estimate(path)
        points = [f"--at={u},{v}" for u, v in np.random.default_rng(0).random((100, 2))]
        yield "command: estimate, 1 MP, light alone (--height 64)", estimate(photos[1], "--height", 64)
        yield "command: estimate, 1 MP and 100 points", estimate(photos[1], *points)
        yield "command: estimate, 1 MP with --surface", estimate(photos[1], "--pitch=0", "--surface=0.5,0.9,concrete")
        for size in (1, 24):
            yield f"command: estimate, {size} MP with --geometry", estimate(photos[size], "--geometry")
        # The worker knows a loaded photo by its content, so copies of one would share their shape and reflections.
        folder = Path(tempfile.mkdtemp(dir=scratch))
        yield "command: estimate, 10 photos of 24 MP", estimate(*(write_photo(folder, 24, seed) for seed in range(10)))
        if renders:
            options = "--out", Path(scratch, "renders"), "--samples", 1, "--max-side"
            yield "command: batch of those 10, each", cold(COMMAND, "batch", folder, *options, 256).each_of(10)
            largest = next(fresh_copies(photos[max(photos)])).parent
            yield f"command: batch of one {max(photos)} MP photo", cold(COMMAND, "batch", largest, *options, 64)


def fresh_copies(photo: Path) -> Iterator[Path]:
    """The same photo under new names, numbered in a folder of their own."""
    folder = Path(tempfile.mkdtemp(dir=photo.parent))
    for number in count(1):
        (copy := folder / f"{number:04}.jpg").hardlink_to(photo)
        yield copy
