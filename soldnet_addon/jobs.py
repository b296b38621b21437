"""Work that waits for the worker, written once for scripts and for the interface.

A job is a generator. It yields a future and gets its result, or yields a line about its progress.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from ..model_core import SoldNetError
from ..model_core.worker.client import Worker
from ..model_core.worker.protocol import Answer, Content, Hello, Keep, Request, Source
from . import preferences

Reply = TypeVar("Reply")
Step = Future[Answer] | str
Job = Generator[Step, Any, Any]


class Picture(Protocol):
    """Something of Blender's that the worker can be sent."""

    def describe(self) -> Source: ...
    def content(self) -> Content: ...


class Run:
    """A job under way. There is one at a time."""

    def __init__(self, job: Job, text: str = "", is_upkeep: bool = False) -> None:
        if session.run:
            session.run.cancel()
        self.job, self.text, self.is_upkeep, self.result = job, text, is_upkeep, None
        self._future: Future[Answer] | None = None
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
    attempted: str = ""  # the cause of that job
    advice: tuple[str, ...] = ()  # why objects are out of sight in the scene on screen
    fallback: str = ""  # why the estimator has left the accelerator for the CPU
    put_away: dict[int, tuple[int, int]] = field(default_factory=dict)  # restored scenes' cameras and photos, by id


session = Session()


def finish(job: Generator[Step, Any, Reply]) -> Reply:
    """Do a job now, and return its result."""
    run = Run(job)
    run.advance(wait=True)
    return run.result  # pyright: ignore[reportReturnType]


@contextmanager
def undisturbed() -> Iterator[None]:
    """Keep the handlers from starting a job while the scene is being changed."""
    run = Run(step for step in ())
    try:
        yield
    finally:
        run.cancel()


def ask(request: Request[Reply], pictures: Iterable[Picture] = ()) -> Generator[Step, Any, Reply]:
    """Ask the worker, sending it the contents of only those pictures that it lacks."""
    pictures = list(pictures)
    try:
        return (yield from _ask(request, pictures))
    except _AcceleratorFailed:
        return (yield from _ask(request, pictures))


class Stream:
    """Requests with no reply, which the worker does while Blender makes the next few.

    Wait for them before an operator runs under `temp_override`. There Blender's Python 3.11 takes another thread's
    hold on the interpreter for its own, and corrupts that thread's state.
    """

    AHEAD = 16

    def __init__(self, worker: Worker) -> None:
        self._worker, self._waiting = worker, deque[Future[Answer]]()

    @classmethod
    def open(cls) -> Generator[Step, Any, "Stream"]:
        return cls((yield from _worker()))

    def send(self, request: Request[None]) -> Job:
        self._waiting.append(self._worker.ask(request))
        yield from self.wait(left=self.AHEAD)

    def wait(self, left: int = 0) -> Job:
        while len(self._waiting) > left:
            _checked(self._worker, (yield self._waiting.popleft()))


def on_one_worker(make_job: Callable[[], Job]) -> Job:
    """A job whose requests build on each other, done again if the worker moves to the CPU on the way."""
    before = session.fallback
    try:
        return (yield from make_job())
    except SoldNetError:
        if session.fallback == before:
            raise
    return (yield from make_job())


class _AcceleratorFailed(SoldNetError):
    pass


def _ask(request: Request[Any], pictures: list[Picture]) -> Job:
    worker = yield from _worker()
    while (answer := _checked(worker, (yield worker.ask(request)))).missing:
        contents = {picture.describe(): picture for picture in pictures}
        for source in dict.fromkeys(answer.missing):
            if source not in contents:
                raise SoldNetError(f"'{source.name}' changed while it was being read. Try again")
            _checked(worker, (yield worker.ask(Keep(source, contents[source].content(), request.is_composite))))
    return answer.reply


def _checked(worker: Worker, answer: Answer) -> Answer:
    if answer.is_last and worker.is_accelerated:
        session.fallback = f"The graphics card failed, so the estimator runs on the CPU. {answer.error}"
        raise _AcceleratorFailed(answer.error)
    if answer.error:
        raise SoldNetError(answer.error)
    session.fallback = answer.fallback or session.fallback
    return answer


def _worker() -> Generator[Step, Any, Worker]:
    settings = preferences.worker_settings()
    if session.fallback and not (session.worker and session.worker.alive and session.worker.settings == settings):
        settings = replace(settings, device="cpu")
    if session.worker and (not session.worker.alive or session.worker.settings != settings):
        stop_worker()
    if session.worker:
        return session.worker
    preferences.require_packages()
    worker = session.worker = Worker(settings)
    yield "Starting the estimator"
    worker.is_accelerated = bool(_checked(worker, (yield worker.ask(Hello()))).reply)
    yield "Reading the photo"
    return worker


def stop_worker() -> None:
    """This frees its memory, on the GPU too. The next request starts another."""
    if session.worker:
        session.worker.stop()
        session.worker = None


def shut_down() -> None:
    """The next worker tries the accelerator again."""
    if session.run:
        session.run.cancel()
    stop_worker()
    session.fallback = ""
