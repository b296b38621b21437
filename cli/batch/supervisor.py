"""Blender in a process of its own, so that a crash or a hang costs one job and not the batch."""

import math
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...model_core import SoldNetError, Sun
from .job_list import Job
from .records import Loads

PATIENCE = 5  # seconds for it to end by itself. The bpy module can hang as Python ends
ATTEMPTS = 2  # a crash may come of what earlier jobs left in memory, or of nothing in the batch
IDLE_MINUTES = 15  # longer than it may wait for the estimator, which has a limit of its own
BUSY = "busy"


@dataclass(frozen=True)
class Rendered:
    point: tuple[float, float]
    sun: Sun
    sun_visibility: float
    warning: str
    loads: Loads


class Blender:
    """It starts when it is first needed, and again after a crash. Its methods are those of `render.Renderer`."""

    def __init__(self, log: Path, weights: Path | None, time_limit: float | None = None) -> None:
        """`time_limit` is the minutes that one call may take."""
        self._log, self._weights, self._time_limit = log, weights, time_limit or math.inf
        self._process: Any = None
        self._reader = ThreadPoolExecutor(1)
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
        cause, deadline = "", time.monotonic() + 60 * self._time_limit
        for _ in range(ATTEMPTS):
            self._process = self._process or self._start()
            try:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                reply = self._reply(deadline)
            except TimeoutError:
                self._stop(patience=0)
                cause = f"hung: it did nothing for {IDLE_MINUTES:g} minutes"
            except (EOFError, OSError, pickle.UnpicklingError):
                status = self._stop(PATIENCE)
                cause = "was killed, perhaps for lack of memory" if status == -9 else f"crashed with status {status}"
            else:
                if isinstance(reply, Exception):
                    raise reply
                return reply
            if time.monotonic() >= deadline:
                raise SoldNetError(f"It was stopped at the time limit of {self._time_limit:g} minutes")
        raise SoldNetError(f"Blender {cause}. See '{self._log}'")

    def _reply(self, deadline: float) -> Any:
        """Blender keeps saying that it is busy for as long as it works, so a long render is not taken for a hang."""
        reply = BUSY
        while reply == BUSY:
            patience = min(60 * IDLE_MINUTES, deadline - time.monotonic())
            reply = self._reader.submit(pickle.load, self._process.stdout).result(patience)
        return reply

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
            process.stdin.close()
            process.wait(patience)
        process.kill()
        self._reader.submit(process.stdout.close).result()  # after any read, which the kill ends
        return process.wait()
