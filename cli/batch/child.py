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
from .supervisor import BUSY

BEAT, BUSY_SHARE = 0.5, 0.02  # seconds, and the share of them spent working that counts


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


class _Replies:
    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._lock = pipe, threading.Lock()

    def send(self, reply: Any) -> None:
        with self._lock:
            pickle.dump(reply, self._pipe)
            self._pipe.flush()

    def send_while_busy(self) -> None:
        """A process that is stuck in a wait uses no processor time, unlike one that renders, tracks or imports."""
        while True:
            before = time.process_time()
            time.sleep(BEAT)
            if time.process_time() - before > BUSY_SHARE * BEAT:
                self.send(BUSY)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the batch to act on
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    replies = _Replies(os.fdopen(os.dup(1), "wb"))
    threading.Thread(target=replies.send_while_busy, daemon=True).start()
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which can print any name
    try:
        from ...soldnet_addon import api
        from .render import Renderer
    except ModuleNotFoundError as error:
        return replies.send(error)
    renderer = Renderer()
    with api.enabled(), suppress(EOFError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            replies.send(_attempt(getattr(renderer, name), arguments))


if __name__ == "__main__":
    main()
