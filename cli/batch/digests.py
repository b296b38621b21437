"""Files told apart by what they hold, since dates change when a folder is copied and can stay when a file does not."""

import glob
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_NUMBER = re.compile("<UDIM>|<UVTILE>|<FRAME>")


def files_named(path: Path) -> list[Path]:
    """Those that exist. A name with <UDIM>, <UVTILE> or <FRAME> in it stands for all its tiles or frames."""
    if _NUMBER.search(path.name):
        return sorted(path.parent.glob(_NUMBER.sub("*", glob.escape(path.name))))
    return [path] if path.is_file() else []


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Digests:
    """Reads a file that many jobs share once, and again if it is saved during the run."""

    def __init__(self) -> None:
        self._known: dict[tuple[Path, int, int, int], str] = {}

    def of(self, path: Path) -> str | None:
        """None for a file that is missing."""
        return self.of_all(files_named(path))

    def of_all(self, paths: Iterable[Path]) -> str | None:
        digests = [self._of_file(path) for path in paths]
        if len(digests) > 1:
            return hashlib.sha256("".join(digests).encode()).hexdigest()
        return digests[0] if digests else None

    def _of_file(self, path: Path) -> str:
        status = path.stat()
        key = path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if key not in self._known:
            self._known[key] = digest(path)
        return self._known[key]
