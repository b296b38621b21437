"""Start the worker, and ask it things without waiting."""

import os
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import SoldNetError
from . import messages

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


class Worker:
    """It ends with this process, when its input closes."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        command = [settings.python, "-P", "-m", "model_core.worker", settings.device or "", settings.weights or ""]
        try:
            self.process: Any = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=clean_environment() | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, *settings.paths]))},
                creationflags=NO_WINDOW,
            )
        except OSError as error:
            self._log.close()
            raise SoldNetError(f"The Python at {settings.python} cannot be started: {error.strerror}") from error
        self._queue = ThreadPoolExecutor(1)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def ask(self, operation: str, arguments: dict[str, Any]) -> Future[Any]:
        """The reply of one of `Service`'s methods."""
        return self._queue.submit(self._exchange, operation, arguments)

    def stop(self) -> None:
        self.process.kill()
        self._queue.shutdown(cancel_futures=True)
        with suppress(OSError, ValueError):
            self.process.communicate()
        self._log.close()

    def _exchange(self, operation: str, arguments: dict[str, Any]) -> Any:
        try:
            messages.send(self.process.stdin, [operation, arguments])
            reply = messages.receive(self.process.stdout)
        except (OSError, EOFError) as error:
            status = self.process.wait()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1] if lines and status > 0 else "it was killed, perhaps for lack of memory"
            raise SoldNetError(f"The estimator stopped ({cause}). Try again") from error
        if reply.get("last"):
            self.process.wait()
        if "error" in reply:
            raise SoldNetError(reply["error"])
        return reply["value"]
