"""The files of a wheel, placed so that any Blender on any Windows can hold them."""

import copy
import csv
import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from .files import written_whole


def placed(name: str) -> str | None:
    """Where a wheel's file goes among the packages, or None if it is not needed."""
    if name.endswith("/") or name.startswith("torch/include/"):  # thousands of C++ headers, with long names
        return None
    if data := re.fullmatch(r"[^/]+\.data/([^/]+)/(.+)", name):  # Blender 4.2 and 4.3 would leave these where they are
        return data[2] if data[1] in ("platlib", "purelib") else None
    if licence := re.fullmatch(r"([^/]+\.dist-info/licenses)/.+/([^/]+)", name):  # PyTorch nests them a dozen deep
        return f"{licence[1]}/{zlib.crc32(name.encode()):08x}-{licence[2]}"
    return name


def members(archive: zipfile.ZipFile) -> Iterator[zipfile.ZipInfo]:
    """The files that are needed, named so that `archive.extract` puts each in its place."""
    for original in archive.infolist():
        if name := placed(original.filename):
            member = copy.copy(original)
            member.filename = name
            yield member


def repack(wheel: Path) -> None:
    """Replace a wheel by one whose files are in their places, for Blender to unpack."""
    with written_whole(wheel) as partial, zipfile.ZipFile(wheel) as source, zipfile.ZipFile(partial, "w") as target:
        for member in members(source):
            entry = zipfile.ZipInfo(member.filename, member.date_time)
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, member.external_attr
            if re.fullmatch(r"[^/]+\.dist-info/RECORD", member.filename):
                target.writestr(entry, _record(source.read(member).decode()))
                continue
            with source.open(member) as content, target.open(entry, "w") as file:
                shutil.copyfileobj(content, file)


def _record(text: str) -> str:
    """A wheel's list of its files, from which Blender learns what to remove with the extension."""
    rows = [row for row in csv.reader(text.splitlines()) if row]
    record = io.StringIO()
    csv.writer(record).writerows([name, *row[1:]] for row in rows if (name := placed(row[0])))
    return record.getvalue()
