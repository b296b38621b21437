"""A job's result, and OUTPUT.json, which keeps it beside the render and marks that as a batch's own."""

import json
import os
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from ...model_core.errors import SoldNetError
from ...model_core.files import written_whole

VERSION = 2
_OPENING = re.compile(r'\{\s+"version": \d+,\s+"job": ')
_PHOTO = re.compile(r'"photo": ("(?:[^"\\]|\\.)*")')
Loads = dict[str, str | None]  # the digest of each file that a model loads, itself first; None for a missing one


@dataclass(frozen=True)
class Options:
    object: str
    point: list[float] | None
    height: float | None
    samples: int
    max_side: int | None
    surface: str = ""
    layers: bool = False


@dataclass(frozen=True)
class MadeFrom:
    """Files have their real paths. Version 1 has no digests, and `stamps` in their place."""

    photo: str
    model: str | None
    options: Options
    photo_digest: str | None = None
    weights_digest: str | None = None
    loads: Loads = field(default_factory=dict)
    stamps: list[list[int]] | None = None  # the size and time of the photo, and of the model


@dataclass(frozen=True)
class Result:
    job: str
    photo: str
    output: str
    status: Literal["started", "done", "skipped", "failed"] = "started"
    error: str | None = None
    warning: str | None = None
    u: float | None = None
    v: float | None = None
    sun: dict[str, Any] | None = None
    sun_visibility: float | None = None
    output_digest: str | None = None
    made_from: MadeFrom | None = None

    def plain(self) -> dict[str, Any]:
        """As JSON takes it, without what is not known."""
        return asdict(self, dict_factory=lambda pairs: {name: value for name, value in pairs if value is not None})

    def is_of(self, photo: Path) -> bool:
        """Whether it is this file's. One that was cut off before it named its photo is anyone's."""
        named = self.made_from.photo if self.made_from else self.photo
        try:
            return not named or os.path.realpath(photo) == named or photo.samefile(named)
        except (OSError, ValueError):
            return False


def result_file(output: Path) -> Path:
    return output.with_name(f"{output.name}.json")


def write(path: Path, values: dict[str, Any]) -> None:
    with written_whole(path) as partial:
        partial.write_text(json.dumps({"version": VERSION} | values, indent=2) + "\n")


def read(output: Path) -> Result | None:
    """What a batch left for this output, if one did. A result that was cut off counts as started."""
    try:
        text = result_file(output).read_text("utf-8", "replace")
    except (OSError, ValueError):
        return None
    try:
        values = json.loads(text)
    except ValueError:
        return _cut_off(text.rstrip("\0"), output)
    if not (isinstance(values, dict) and "made_from" in values and isinstance(values.get("version"), int)):
        return None
    if values["version"] > VERSION:
        raise SoldNetError(f"'{result_file(output)}' has version {values['version']}, which needs a newer SOLD-Net")
    try:
        parse = _from_version_1 if values["version"] == 1 else _from_version_2
        return _built(Result, values, made_from=parse(values["made_from"]))
    except (AttributeError, LookupError, TypeError, ValueError):
        return _cut_off(text, output)


def _built(kind: type, values: dict[str, Any], **parts: Any) -> Any:
    """A record from its keys, which may be absent or among others."""
    return kind(**{one.name: values.get(one.name) for one in fields(kind)} | parts)


def _from_version_2(values: dict[str, Any]) -> MadeFrom:
    return _built(MadeFrom, values, options=_built(Options, values["options"]), loads=dict(values["loads"]))


def _from_version_1(values: list[Any]) -> MadeFrom:
    photo, model, *options = values
    stamps = [file[1:] for file in (photo, model) if file]
    return MadeFrom(photo[0], model and model[0], Options(*options), stamps=stamps)


def _cut_off(text: str, output: Path) -> Result | None:
    openings = (f'{{\n  "version": {version},\n  "job": ' for version in range(1, VERSION + 1))
    if not (_OPENING.match(text) or any(opening.startswith(text) for opening in openings)):
        return None
    photo = _PHOTO.search(text)
    return Result("", json.loads(photo[1]) if photo else "", str(output))
