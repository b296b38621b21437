"""The configurations that `soldnet train --size` chooses between."""

from dataclasses import dataclass, field

Schedules = dict[str, tuple[int, int, float]]  # stage: steps, batch size, learning rate

ON_A_GPU = {
    "global": (2000, 64, 2e-3),
    "factors": (1500, 64, 2e-3),
    "local": (4000, 48, 1.5e-3),
    "estimator": (4000, 96, 1.5e-3),
    "shape": (2000, 64, 2e-3),
    "surroundings": (2500, 48, 3e-3),
}
ON_A_CPU = {
    "global": (800, 16, 2e-3),
    "factors": (600, 8, 2e-3),
    "local": (1800, 8, 1.5e-3),
    "estimator": (4500, 18, 1.2e-3),
    "shape": (6000, 12, 3e-3),
    "surroundings": (3000, 8, 3e-3),
}


@dataclass(frozen=True)
class Size:
    coder_width: int = 64  # of the global and local networks
    width: int = 192  # of the estimator's heads
    shape_width: int = 128
    backbone: str = "facebook/dinov2-small"
    depth: int = 9  # how many of its blocks are used
    rank: int = 32  # of its adapters; 0 freezes it
    kept_features: bool = False  # a frozen backbone reads a fixed set of pictures once, which suits a CPU
    patches: int = 240  # of 14 pixels, that a photo is resized to
    schedules: Schedules = field(default_factory=ON_A_GPU.copy)


SIZES = {
    "tiny": Size(width=96, rank=0, kept_features=True, patches=192, schedules=ON_A_CPU),
    "compact": Size(
        width=96, rank=16, kept_features=True, patches=192, schedules=ON_A_CPU | {"estimator": (3000, 16, 1.2e-3)}
    ),
    "small": Size(),
    "base": Size(128, 384, 256, "facebook/dinov2-base"),
    "large": Size(256, 768, 384, "facebook/dinov2-large", 18),
}
