"""Where each job's render goes: never over an input, another photo's render, or a file that no batch made."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from ...model_core.errors import SoldNetError
from ...model_core.formats.kinds import is_movie
from . import records
from .digests import digest
from .job_list import Job
from .pictures import CONTAINERS, FORMATS
from .records import Result, result_file

REPORTS = "batch-report"
LONGEST_STEM = 255 - len("-lit-999.png.json")  # bytes


def identity(path: Path) -> str:
    """The same for two names that any file system takes as one."""
    return unicodedata.normalize("NFC", os.path.realpath(str(path).replace("\0", ""))).casefold()


def earlier_result(photo: Path, output: Path) -> Result | None:
    """The result of this photo's earlier render there. It raises if the place is anything else's."""
    if not (result := records.read(output)):
        for path in filter(os.path.lexists, (output, result_file(output))):
            raise SoldNetError(f"'{path}' is there already, and no batch made it")
    elif _is_anothers(result, photo, output):
        raise SoldNetError(f"'{output}' is the render of another photo, '{result.photo}'. Move it, or name another")
    return result


def is_open_to(output: Path, photo: Path) -> bool:
    """Whether it holds no other photo's render."""
    try:
        result = records.read(output)
    except SoldNetError:  # the job itself reports it
        return True
    return not (result and _is_anothers(result, photo, output))


def _is_anothers(result: Result, photo: Path, output: Path) -> bool:
    """A finished render that has been deleted frees its name."""
    if result.status == "done" and not os.path.lexists(output):
        return False
    return not (result.is_of(photo) or _has_moved(result, photo, output))


def _has_moved(result: Result, photo: Path, output: Path) -> bool:
    """Whether the result's photo has become this one: it was moved, or copied along with its render."""
    made_from = result.made_from
    try:
        if not made_from:
            return False
        is_gone = not Path(made_from.photo).exists()
        if not is_gone and os.path.relpath(result.photo, result.output) != os.path.relpath(photo, output):
            return False
        if made_from.stamps:
            return made_from.stamps[0] == [photo.stat().st_size, photo.stat().st_mtime_ns]
        return made_from.photo_digest == digest(photo)
    except (OSError, ValueError):  # paths on two drives have no relative path
        return False


class Outputs:
    """Names are given over the whole list, so that all its shards agree on them."""

    def __init__(self, jobs: list[Job], out: Path, source: Path) -> None:
        self._out = out
        self._inputs = {identity(path) for job in jobs for path in (job.photo, job.model, source) if path}
        self._taken = set(self._inputs)
        named = [self._checked(job, job.output) if job.output else None for job in jobs]
        self.planned = [pair or (job, self.next_free(job)) for job, pair in zip(jobs, named, strict=True)]

    def next_free(self, job: Job) -> Path:
        """Take the first of PHOTO-lit.png, PHOTO-lit-2.png and so on that no other job or photo has."""
        untaken = (path for path in self._names(job) if identity(path) not in self._taken)
        output = next(path for path in untaken if is_open_to(path, job.photo))
        self._taken.add(identity(output))
        return output

    def _names(self, job: Job) -> Iterator[Path]:
        stem = job.photo.stem
        while len(stem.encode(errors="replace")) > LONGEST_STEM:
            stem = stem[:-1]
        yield self._out / f"{stem}-lit{job.suffix}"
        yield from (self._out / f"{stem}-lit-{number}{job.suffix}" for number in count(2))

    def _checked(self, job: Job, output: Path) -> tuple[Job, Path]:
        if output.name and not output.suffix:
            output = output.with_suffix(job.suffix)
        name, suffixes = identity(output), CONTAINERS if is_movie(job.photo) else FORMATS
        problems = {
            f"the output must end in one of {', '.join(suffixes)}": output.suffix.lower() not in suffixes,
            "with --layers the output must end in .exr": job.layers and output.suffix.lower() != ".exr",
            f"its output '{output}' is also an input": name in self._inputs,
            f"its output '{output}' is also an earlier job's": name in self._taken,
            f"the folder {REPORTS} is kept for the report": name.startswith(identity(self._out / REPORTS) + os.sep),
        }
        self._taken.add(name)
        return replace(job, problem=next((text for text, found in problems.items() if found), "")), output
