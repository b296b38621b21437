"""Starting the worker's process, and what to tell the user when its packages do not load."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..errors import SoldNetError

ROOT = Path(__file__).parents[2]
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


@dataclass(frozen=True)
class WorkerSettings:
    """How to start the worker."""

    python: str
    paths: list[Path]  # package folders for its PYTHONPATH
    device: str | None  # None chooses the best
    weights: Path | None  # None takes the shipped ones


def clean_environment() -> dict[str, str]:
    """Ours, without the variables that would point another Python at Blender's."""
    return {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}


def start(settings: WorkerSettings, log: IO[bytes]) -> subprocess.Popen[bytes]:
    """The worker, with pipes for requests and replies. What it prints goes to `log`."""
    command = [settings.python, "-P", "-m", "model_core.worker", settings.device or "", settings.weights or ""]
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=clean_environment() | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, *settings.paths]))},
            creationflags=NO_WINDOW,
        )
    except OSError as error:
        raise SoldNetError(f"The Python at {settings.python} cannot be started: {error.strerror}") from error


def package_problem(error: BaseException) -> str | None:
    """What to tell the user, if `error` says that a package or one of its libraries cannot be loaded."""
    if not isinstance(error, ImportError):
        return None
    advice = "Press Install PyTorch, or choose another Python in SOLD-Net's preferences"
    return f"The estimator's Python lacks a package ({error}). {advice}"
