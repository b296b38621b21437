"""A batch's contact sheets."""

import math
import textwrap
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from ...model_core.errors import SoldNetError
from ...model_core.files import written_whole
from ...model_core.formats.kinds import is_movie
from ...model_core.photo import read_photo
from .records import Result

CELL, CAPTION, COLUMNS, PER_SHEET = 240, 18, 8, 80


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _cell(result: Result) -> Image.Image:
    cell, font = Image.new("RGB", (CELL, CELL + CAPTION), (32, 32, 32)), ImageFont.load_default(12)
    draw = ImageDraw.Draw(cell)
    if result.status == "failed":
        draw.text((6, 6), textwrap.fill(_printable(result.error or ""), 36, max_lines=13), (255, 120, 110), font)
    elif is_movie(Path(result.output)):
        draw.text((6, 6), "A movie", "white", font)
    else:
        with suppress(SoldNetError):
            picture = Image.fromarray(read_photo(result.output, CELL - 4).pixels)
            cell.paste(picture, ((CELL - picture.width) // 2, CELL - picture.height))
    draw.text((4, CELL + 2), _printable(Path(result.output).name), "white", font)
    return cell


def write(results: list[Result], stem: Path) -> None:
    for page, first in enumerate(range(0, len(results), PER_SHEET), 1):
        some = results[first : first + PER_SHEET]
        columns = min(COLUMNS, math.ceil(len(some) ** 0.5))
        sheet = Image.new("RGB", (columns * CELL, math.ceil(len(some) / columns) * (CELL + CAPTION)), (32, 32, 32))
        for index, result in enumerate(some):
            sheet.paste(_cell(result), (index % columns * CELL, index // columns * (CELL + CAPTION)))
        with written_whole(stem.with_name(f"{stem.name}-sheet-{page}.jpg")) as partial:
            sheet.save(partial, quality=90)
