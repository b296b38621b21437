"""The lighting estimator and the plain values it returns. Nothing here imports bpy.

`Estimator` loads on first use, so Blender's own process can import the rest with NumPy alone.
"""

from typing import TYPE_CHECKING, Any

from .camera import Camera
from .errors import SoldNetError
from .formats import map_files
from .lighting import LocalLight, Sun

if TYPE_CHECKING:
    from .estimator import Estimator

__all__ = ["Camera", "Estimator", "LocalLight", "SoldNetError", "Sun", "map_files"]


def __getattr__(name: str) -> Any:
    if name == "Estimator":
        from .estimator import Estimator

        return Estimator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
