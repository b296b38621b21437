"""Folders for unfinished files, beside where those will go. A later run removes the ones that a killed run left."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_NAME = re.compile(r"\.partial-[a-z0-9_]{8}")


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with _held(parent / f".partial-{os.urandom(4).hex()}", patience=-1) as folder:
        folder.mkdir()
        yield folder


def remove_abandoned(parent: Path) -> None:
    """Those of runs that are still going are locked, and stay."""
    for name in {path.name.removesuffix(".lock") for path in parent.glob(".partial-*")}:
        if _NAME.fullmatch(name):
            with suppress(OSError), _held(parent / name, patience=0):
                pass


@contextmanager
def _held(folder: Path, patience: float) -> Iterator[Path]:
    """Lock a folder's name, and at the end remove the folder."""
    lock = folder.with_name(f"{folder.name}.lock")
    held = FileLock(lock).acquire(patience)
    try:
        with held:
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):
            lock.unlink()
