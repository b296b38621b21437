"""A job list's rows, from a CSV as any spreadsheet saves it."""

import codecs
import csv
import io
from itertools import zip_longest

from ...model_core.errors import SoldNetError

COLUMNS = ("photo", "model", "object", "u", "v", "height", "surface", "output")
OVERFLOW = "\0"  # the name of cells beyond the last column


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
