"""Start the worker, and ask it things without waiting."""

import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ..errors import SoldNetError
from . import launch, messages


class Worker:
    """It ends with this process, when its input closes."""

    def __init__(self, settings: launch.WorkerSettings) -> None:
        self.settings = settings
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        try:
            self.process: Any = launch.start(settings, self._log)
        except SoldNetError:
            self._log.close()
            raise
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
