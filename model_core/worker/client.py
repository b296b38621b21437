"""Start the worker, and ask it things without waiting."""

import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .. import records
from ..errors import SoldNetError
from . import launch, messages
from .protocol import Answer, Request

STALLED_AFTER = 600  # seconds for one request, which may have to download the backbone


class Worker:
    """It ends with this process, when its input closes."""

    def __init__(self, settings: launch.WorkerSettings) -> None:
        self.settings = settings
        self.is_accelerated = False  # as its answer to `Hello` says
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

    def ask(self, request: Request[Any]) -> Future[Answer]:
        """A worker that dies or stalls gives an answer too, which says so."""
        return self._queue.submit(self._exchange, request)

    def stop(self) -> None:
        self.process.kill()
        self._queue.shutdown(cancel_futures=True)
        with suppress(OSError, ValueError):
            self.process.communicate()
        self._log.close()

    def _exchange(self, request: Request[Any]) -> Answer:
        watchdog = threading.Timer(STALLED_AFTER, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            messages.send(self.process.stdin, [type(request).__name__, records.to_plain(request)])
            answer = records.from_plain(Answer, messages.receive(self.process.stdout))
        except (OSError, EOFError):
            cause = self._last_words() if not watchdog.finished.wait(0.05) else "it stalled"
            self.process.wait()  # or it could still seem alive to the next request
            return Answer(error=f"The estimator stopped ({cause}). Try again", is_last=True)
        finally:
            watchdog.cancel()
            watchdog.join()  # so that no thread runs on beside Blender's next operator
        if answer.is_last:
            self.process.kill()  # after a fault of the GPU it may hang as it ends
            self.process.wait()
        return replace(answer, reply=records.from_plain(request.reply_type(), answer.reply))

    def _last_words(self) -> str:
        status = self.process.wait()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines and status > 0 else "it was killed, perhaps for lack of memory"
