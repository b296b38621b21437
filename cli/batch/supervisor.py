"""Blender in a process of its own, so that a crash costs one job and not the batch."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...model_core import SoldNetError, Sun
from .job_list import Job
from .records import Loads

PATIENCE = 5  # seconds for it to end by itself. The bpy module can hang as Python ends
ATTEMPTS = 2  # a crash may come of what earlier jobs left in memory, or of nothing in the batch


@dataclass(frozen=True)
class Rendered:
    point: tuple[float, float]
    sun: Sun
    sun_visibility: float
    warning: str
    loads: Loads


class Blender:
    """It starts when it is first needed, and again after a crash. Its methods are those of `render.Renderer`."""

    def __init__(self, log: Path, weights: Path | None) -> None:
        self._log, self._weights = log, weights
        self._process: Any = None
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")

    def render(self, job: Job, path: Path) -> Rendered:
        return self._call("render", job, path)

    def loads(self, model: Path) -> Loads:
        return self._call("loads", model)

    def __enter__(self) -> "Blender":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._process:
            self._stop(patience=0 if error else PATIENCE)

    def _call(self, *request: Any) -> Any:
        status = 0
        for _ in range(ATTEMPTS):
            self._process = self._process or self._start()
            try:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                reply = pickle.load(self._process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                status = self._stop(PATIENCE)
                continue
            if isinstance(reply, Exception):
                raise reply
            return reply
        cause = "was killed, perhaps for lack of memory" if status == -9 else f"crashed with status {status}"
        raise SoldNetError(f"Blender {cause}. See '{self._log}'")

    def _start(self) -> subprocess.Popen[bytes]:
        # It imports from the working folder only if this process does.
        safe_path = [] if {"", str(Path.cwd())} & set(sys.path) else ["-P"]
        with self._log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, *safe_path, "-m", f"{__package__}.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"SOLDNET_WEIGHTS": str(self._weights or "")},
            )

    def _stop(self, patience: float) -> int:
        """Close its input, which ends it, and return its exit status."""
        process, self._process = self._process, None
        with suppress(subprocess.TimeoutExpired, OSError):
            process.communicate(timeout=patience)
        process.kill()
        return process.wait()
