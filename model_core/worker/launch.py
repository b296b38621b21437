"""Starting the worker's process, and what to tell the user when its packages do not load."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..errors import SoldNetError

ROOT = Path(__file__).parents[2]
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
DLL_ERRORS = (126, 127, 1114)  # Windows' codes for a library that is missing, lacks a function, or fails to start
RUNTIME_LIBRARIES = ("vcruntime140.dll", "vcruntime140_1.dll", "msvcp140.dll", "msvcp140_atomic_wait.dll")
RUNTIME_ADVICE = (
    "PyTorch needs the latest Microsoft Visual C++ Redistributable. "
    "Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe and try again"
)


@dataclass(frozen=True)
class WorkerSettings:
    """How to start the worker."""

    python: str
    paths: list[Path]  # package folders for its PYTHONPATH
    device: str | None  # None chooses the best
    weights: Path | None  # None takes the shipped ones


def environment(paths: list[Path]) -> dict[str, str]:
    """Ours, for a Python that should see `model_core` and these folders, and nothing of Blender's Python."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    return clean | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, *paths]))}


def require_runtime() -> None:
    """Blender loads Visual C++ libraries of its own, so only another process can tell whether its Python has any."""
    if sys.platform != "win32":
        return
    script = "import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:]))"
    command = [sys.executable, "-I", "-S", "-c", script, *RUNTIME_LIBRARIES]
    if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, creationflags=NO_WINDOW).returncode:
        raise SoldNetError(RUNTIME_ADVICE)


def start(settings: WorkerSettings, log: IO[bytes]) -> subprocess.Popen[bytes]:
    """The worker, with pipes for requests and replies. What it prints goes to `log`."""
    if settings.python == sys.executable:
        require_runtime()
    command = [settings.python, "-P", "-m", "model_core.worker", settings.device or "", settings.weights or ""]
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment(settings.paths),
            creationflags=NO_WINDOW,
        )
    except OSError as error:
        raise SoldNetError(f"The Python at {settings.python} cannot be started: {error.strerror}") from error


def package_problem(error: BaseException) -> str | None:
    """What to tell the user, if `error` says that a package or one of its libraries cannot be loaded."""
    if getattr(error, "winerror", None) in DLL_ERRORS or "DLL load failed" in str(error):
        return f"{RUNTIME_ADVICE}. If you have done so, press Reinstall PyTorch ({error})"
    if isinstance(error, ImportError):
        advice = "Press Install PyTorch, or choose another Python in SOLD-Net's preferences"
        return f"The estimator's Python lacks a package ({error}). {advice}"
    return None
