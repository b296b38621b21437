"""Work that waits for the worker, written once for scripts and for the interface.

A job is a generator. It yields a future and gets its result, or yields a line about its progress. It changes
the scene only after its last request, so a job that fails or is cancelled leaves nothing behind.
"""

from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from ..model_core import SoldNetError
from ..model_core.worker.client import Worker
from . import preferences

Job = Generator[Future[Any] | str, Any, Any]


class Source(Protocol):
    """A picture for the worker, as `Service` describes it."""

    def describe(self) -> dict[str, Any]: ...
    def content(self) -> Any: ...


class Run:
    """A job under way. There is one at a time."""

    def __init__(self, job: Job, text: str = "") -> None:
        if session.run:
            session.run.cancel()
        self.job, self.text, self.result = job, text, None
        self._future: Future[Any] | None = None
        session.run = self

    @property
    def over(self) -> bool:
        return session.run is not self

    def advance(self, wait: bool = False) -> None:
        """Go on until the job is over, or without `wait` until it reports or would have to wait."""
        try:
            while not self.over and (wait or not self._future or self._future.done()):
                step = self.job.send(self._future.result() if self._future else None)
                self._future = step if isinstance(step, Future) else None
                if isinstance(step, str):
                    self.text = step
                    if not wait:
                        return
        except StopIteration as end:
            self.result, session.run = end.value, None
        except ReferenceError as error:
            self.cancel()
            raise SoldNetError("Something that was being lit has been deleted. Try again") from error
        except BaseException:
            self.cancel()
            raise

    def cancel(self, kill: bool = False) -> None:
        """With `kill`, a worker that is still busy with it is stopped."""
        if not self.over:
            if kill and self._future and not self._future.done():
                stop_worker()
            try:
                self.job.close()
            finally:
                session.run = None


@dataclass
class Session:
    """All that the add-on keeps outside the .blend file."""

    worker: Worker | None = None
    run: Run | None = None
    problem: str = ""  # why the latest job in the background failed


session = Session()


def finish(job: Job) -> Any:
    """Do a job now, and return its result."""
    run = Run(job)
    run.advance(wait=True)
    return run.result


def ask(operation: str, sources: dict[str, Source] | None = None, **arguments: Any) -> Job:
    """Call the worker, sending it the contents of only those pictures that it lacks."""
    if sources is None:
        return (yield _worker().ask(operation, arguments))
    described = {role: source.describe() for role, source in sources.items()}
    while True:
        reply = yield _worker().ask(operation, arguments | {"sources": described})
        if "missing" not in reply:
            return reply
        for role in reply["missing"]:
            described[role]["content"] = sources[role].content()


def _worker() -> Worker:
    if session.worker and (not session.worker.alive or session.worker.settings != preferences.worker_settings()):
        stop_worker()
    if not session.worker:
        preferences.require_packages()
        session.worker = Worker(preferences.worker_settings())
    return session.worker


def stop_worker() -> None:
    """This frees its memory, on the GPU too. The next request starts another."""
    if session.worker:
        session.worker.stop()
        session.worker = None


def shut_down() -> None:
    if session.run:
        session.run.cancel()
    stop_worker()
