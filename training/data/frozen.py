"""Training without a GPU: a fixed set of pictures goes through the frozen backbone once, and is kept on disk."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ...model_core.files import written_whole
from ...model_core.networks.photo_net import PhotoNet
from .samples import Sample, Source

CHUNK = 16  # pictures in a file, all of one shape


@torch.inference_mode()
def _write_chunk(path: Path, source: Source, network: PhotoNet, seed: list[int]) -> None:
    samples, files = zip(*source(np.random.default_rng(seed), CHUNK), strict=True)
    maps = {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}
    tokens = network.tokens(maps["image"].permute(0, 3, 1, 2))
    with written_whole(path) as partial:
        torch.save((files, maps | {"tokens": tokens.half()}), partial)


class FrozenPictures:
    """Draws batches from `count` pictures, each with its backbone `tokens`. A rerun reuses the folder."""

    def __init__(self, source: Source, network: PhotoNet, count: int, folder: Path, seed: int) -> None:
        shapes: dict[tuple[int, ...], list[tuple[Sample, str]]] = defaultdict(list)
        for number in tqdm(range(-(-count // CHUNK)), desc="backbone features"):
            if not (path := folder / f"{number:05}.pt").exists():
                _write_chunk(path, source, network, [seed, number])
            files, maps = torch.load(path, weights_only=True, mmap=True)
            for index, name in enumerate(files):
                sample = {key: values.numpy()[index] for key, values in maps.items()}
                shapes[sample["image"].shape].append((sample, name))
        self.groups = list(shapes.values())

    def batch(self, rng: np.random.Generator, size: int) -> list[tuple[Sample, str]]:
        counts = np.array([len(group) for group in self.groups])
        group = self.groups[rng.choice(len(counts), p=counts / counts.sum())]
        return [group[index] for index in rng.integers(len(group), size=size)]
