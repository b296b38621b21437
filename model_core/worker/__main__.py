"""The worker's loop. Its arguments are the device and the weights folder, each empty for the default."""

import os
import signal
import sys
import traceback
from functools import cache
from typing import Any

from ..errors import SoldNetError
from . import launch, messages


@cache
def _service() -> Any:
    from .service import Service

    return Service(sys.argv[1] or None, sys.argv[2] or None)


def _answer(operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """After anything but bad input the process ends, since its state, and the GPU's, is in doubt."""
    try:
        return {"value": getattr(_service(), operation)(**arguments)}
    except Exception as error:
        if problem := launch.package_problem(error):
            return {"error": problem, "last": True}
        if isinstance(error, SoldNetError | OSError):
            return {"error": str(error)}
        traceback.print_exc()
        if isinstance(error, MemoryError) or "out of memory" in str(error):
            advice = "Stop any render and try again, or set the device to CPU in SOLD-Net's preferences"
            return {"error": f"The estimator ran out of memory. {advice}", "last": True}
        return {"error": f"The estimator failed: {error!r}", "last": True}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for Blender to act on
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not reach the pipe
    while True:
        try:
            request = messages.receive(sys.stdin.buffer)
        except EOFError:
            return
        reply = _answer(*request)
        messages.send(replies, reply)
        if reply.get("last"):
            return


if __name__ == "__main__":
    main()
