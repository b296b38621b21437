"""The worker's loop. Its arguments are the device and the weights folder, each empty for the default."""

import gc
import os
import signal
import sys
import traceback
from typing import IO

from .. import records
from ..errors import SoldNetError
from . import launch, messages, protocol
from .protocol import Answer


def _failure(error: Exception) -> Answer:
    if problem := launch.package_problem(error):
        return Answer(error=problem, is_last=True)
    if isinstance(error, SoldNetError | OSError):
        return Answer(error=str(error))
    traceback.print_exc()
    if isinstance(error, MemoryError) or "out of memory" in str(error):
        return Answer(error="The estimator ran out of memory. Stop any render and try again", is_last=True)
    return Answer(error=f"The estimator failed: {error!r}", is_last=True)


def serve(requests: IO[bytes], answers: IO[bytes], device: str | None, weights: str | None) -> None:
    service, answer = None, Answer()
    while not answer.is_last:
        try:
            name, fields = messages.receive(requests)
        except EOFError:
            return
        try:
            from .service import Service  # here, so that a missing package is answered like any other failure

            if not service:
                service = Service(device, weights)
                gc.freeze()  # or a collection would now and then stop a click, to go through all of torch
            answer = service.answer(records.from_plain(getattr(protocol, name), fields))
        except Exception as error:
            answer = _failure(error)
        messages.send(answers, records.to_plain(answer))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for Blender to act on
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not reach the pipe
    serve(sys.stdin.buffer, answers, sys.argv[1] or None, sys.argv[2] or None)


if __name__ == "__main__":
    main()
