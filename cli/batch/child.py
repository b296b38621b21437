"""The loop of the batch's Blender process. Requests come on its input, and all that it prints goes to the log."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from ...model_core.errors import SoldNetError


def _end_with(parent: int) -> None:
    """A batch that is killed must not leave a long render running."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _attempt(action: Callable[..., Any], arguments: list[Any]) -> Any:
    try:
        return action(*arguments)
    except (SoldNetError, OSError) as error:
        return SoldNetError(str(error))
    except Exception as error:
        traceback.print_exc()
        return SoldNetError(" ".join(f"Blender failed: {error}".split()))


def _send(replies: IO[bytes], reply: Any) -> None:
    pickle.dump(reply, replies)
    replies.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the batch to act on
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which can print any name
    try:
        from ...soldnet_addon import api
        from .render import Renderer
    except ModuleNotFoundError as error:
        return _send(replies, error)
    renderer = Renderer()
    with api.enabled(), suppress(EOFError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            _send(replies, _attempt(getattr(renderer, name), arguments))


if __name__ == "__main__":
    main()
