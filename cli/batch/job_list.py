"""The jobs of a batch, from a folder of photos or from a table."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from ...model_core.errors import SoldNetError
from ...model_core.formats.kinds import MOVIE_SUFFIXES, PHOTO_SUFFIXES, is_movie
from ...model_core.known_surface import KnownSurface
from .records import result_file
from .table import OVERFLOW, parse_table


@dataclass(frozen=True)
class Job:
    label: str = ""
    photo: Path = Path()
    model: Path | None = None
    object: str = ""
    point: tuple[float, float] | None = None
    height: float | None = None
    surface: str = ""  # as `KnownSurface.parse` takes it
    samples: int = 32
    max_side: int | None = None
    layers: bool = False  # whether the output is a multilayer EXR
    output: Path | None = None  # None is named after the photo
    problem: str = ""  # why it cannot be done

    @property
    def suffix(self) -> str:
        """Of an output that does not say."""
        if is_movie(self.photo):
            return ".mp4"
        return ".exr" if self.layers else ".png"


def read(source: Path, out: Path, usual: Job) -> list[Job]:
    """Every job, in the same order on each machine of a farm. `usual` has what a job does not say."""
    if usual.model and not usual.model.is_file():
        raise SoldNetError(f"There is no model at '{usual.model}'")
    if source.is_dir():
        jobs = [replace(usual, label=path.name, photo=path) for path in _photos(source, out)]
    else:
        rows = parse_table(source.read_bytes(), source)
        jobs = [_from_row(line, row, source.parent, out, usual) for line, row in rows]
    if not jobs:
        raise SoldNetError(f"'{source}' holds no photos or jobs")
    return jobs


def _photos(folder: Path, out: Path) -> list[Path]:
    suffixes = (*PHOTO_SUFFIXES, *MOVIE_SUFFIXES)
    paths = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    stills = {path.stem for path in paths if not is_movie(path)}
    paths = [path for path in paths if not (path.suffix.lower() == ".mov" and path.stem in stills)]  # Live Photos
    if out.exists() and folder.samefile(out):
        names = {path.name for path in folder.iterdir()}
        paths = [path for path in paths if result_file(path).name not in names]
    return sorted((path for path in paths if not path.is_dir()), key=lambda path: path.name)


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
        if any("\0" in cell for cell in row.values()):
            raise SoldNetError("it holds a NUL character")
        if "photo" not in row:
            raise SoldNetError("it names no photo")
        if "surface" in row:
            KnownSurface.parse(row["surface"])
        return replace(
            job,
            model=folder / row["model"] if "model" in row else usual.model,
            point=(_number(row, "u", 0, 1), _number(row, "v", 0, 1)) if row.keys() & {"u", "v"} else usual.point,
            height=_number(row, "height", 0.001, 1000) if "height" in row else usual.height,
            surface=row.get("surface", usual.surface),
            output=out / row["output"] if "output" in row else None,
        )
    except SoldNetError as error:
        return replace(job, problem=str(error))
