"""The jobs of a batch, from a folder of photos or from a table as a spreadsheet saves it."""

import codecs
import csv
import io
import math
import os
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from ...model_core.errors import SoldNetError
from ...model_core.formats.kinds import PHOTO_SUFFIXES

COLUMNS = ("photo", "model", "object", "u", "v", "height", "output")
OUTPUT_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".exr": "OPEN_EXR",
}
OVERFLOW = "\0"  # the name of cells beyond the last column
REPORTS = "batch-report"
RESULT_VERSION = 1


@dataclass(frozen=True)
class Job:
    label: str
    photo: Path
    model: Path | None = None
    point: tuple[float, float] | None = None
    height: float | None = None
    object: str = ""
    output: Path = Path()
    problem: str = ""  # why it cannot be done


def result_file(output: Path) -> Path:
    """It marks the output as the batch's own, and says what it was made from."""
    return output.with_name(f"{output.name}.json")


def read(
    source: Path, out: Path, model: Path | None, point: tuple[float, float] | None, height: float | None
) -> list[Job]:
    """Every job, in an order and with outputs that are the same on each machine of a farm."""
    if model and not model.is_file():
        raise SoldNetError(f"There is no model at '{model}'")
    usual = Job("", Path(), model, point, height)
    if source.is_dir():
        files = [
            path for path in sorted(source.iterdir()) if path.suffix.lower() in PHOTO_SUFFIXES and path.name[0] != "."
        ]
        is_out = source.resolve() == out.resolve()
        jobs = [
            replace(usual, label=path.name, photo=path) for path in files if not (is_out and result_file(path).exists())
        ]
    else:
        jobs = [
            _from_row(line, row, source.parent, out, usual) for line, row in parse_table(source.read_bytes(), source)
        ]
    if not jobs:
        raise SoldNetError(f"'{source}' holds no photos or jobs")
    return _with_outputs(jobs, out, source)


def parse_table(data: bytes, name: object) -> list[tuple[int, dict[str, str]]]:
    """Each row's number and filled cells. Spreadsheets differ in encoding and delimiter by platform and country."""
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    for delimiter in ",;\t":
        try:
            rows = [
                [cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            ]
        except csv.Error:
            continue
        for first, row in enumerate(rows[:3]):
            if "photo" in (header := [cell.lower() for cell in row]):
                if twice := [column for column in COLUMNS if header.count(column) > 1]:
                    raise SoldNetError(f"'{name}' has two columns named {twice[0]}")
                numbered = enumerate(rows[first + 1 :], first + 2)
                return [(line, _named(header, cells)) for line, cells in numbered if any(cells)]
    raise SoldNetError(
        f"'{name}' is not a CSV job list: its first row must name the columns, from {', '.join(COLUMNS)}"
    )


def _named(header: list[str], cells: list[str]) -> dict[str, str]:
    return {
        column: cell for column, cell in zip_longest(header, cells, fillvalue=OVERFLOW) if cell not in ("", OVERFLOW)
    }


def _number(row: dict[str, str], column: str, low: float, high: float) -> float:
    try:
        value = float(row.get(column, "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise SoldNetError(f"{column} must be a number from {low} to {high}, not {row.get(column, '')!r}")
    return value


def _from_row(line: int, row: dict[str, str], folder: Path, out: Path, usual: Job) -> Job:
    job = replace(usual, label=f"row {line}", photo=folder / row.get("photo", ""), object=row.get("object", ""))
    try:
        if OVERFLOW in row:
            raise SoldNetError("it has more cells than there are columns. Put quotes around those that hold a comma")
        if "photo" not in row:
            raise SoldNetError("it names no photo")
        return replace(
            job,
            model=folder / row["model"] if "model" in row else usual.model,
            point=(_number(row, "u", 0, 1), _number(row, "v", 0, 1)) if row.keys() & {"u", "v"} else usual.point,
            height=_number(row, "height", 0.001, 1000) if "height" in row else usual.height,
            output=out / row["output"] if "output" in row else Path(),
        )
    except SoldNetError as error:
        return replace(job, problem=str(error))


def _identity(path: Path) -> str:
    """The same for two names that any file system takes as one."""
    return unicodedata.normalize("NFC", os.path.realpath(str(path).replace("\0", ""))).casefold()


def _with_outputs(jobs: list[Job], out: Path, source: Path) -> list[Job]:
    """Name the outputs that were left open, and refuse those that would overwrite an input or each other."""
    inputs = {_identity(path) for job in jobs for path in (job.photo, job.model, source) if path}
    taken, seen, named = inputs | {_identity(job.output) for job in jobs}, Counter[str](), []
    for job in jobs:
        output = job.output
        if not output.name:
            stems = (f"{job.photo.stem}-lit{f'-{number}' * (number > 1)}.png" for number in range(1, len(jobs) * 3 + 2))
            output = next(out / stem for stem in stems if _identity(out / stem) not in taken)
            taken.add(_identity(output))
        output = output if output.suffix else output.with_suffix(".png")
        seen[identity := _identity(output)] += 1
        problems = {
            f"the output must end in one of {', '.join(OUTPUT_FORMATS)}": output.suffix.lower() not in OUTPUT_FORMATS,
            f"its output '{output}' is also an input": identity in inputs,
            f"its output '{output}' is also an earlier job's": seen[identity] > 1,
            f"the folder {REPORTS} is kept for the report": identity.startswith(_identity(out / REPORTS) + os.sep),
        }
        problem = job.problem or next((text for text, found in problems.items() if found), "")
        named.append(replace(job, output=output, problem=problem))
    return named
