"""Fill `page.md` with our figures, each beside the published one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...model_core.files import written_whole
from ..scoring import report
from ..scoring.observations import Observations
from . import plots
from .comparisons import OURS, REAL, SINGLE, SPREAD, Results
from .relighting import SPHERES

# A row is a title, our method's name, and the published figures.
Row = tuple[str, str | None, str]
TABLE_1: list[Row] = [
    ("whole", "whole", "0.028 0.075 0.031 0.079"),
    ("shipped", "shipped", ""),
    ("no cosine mask", "no-cosine-mask", "0.034 0.083 0.036 0.085"),
    ("no cross-rendering loss", "no-cross-rendering", "0.029 0.083 0.048 0.101"),
    ("no identity loss", "no-identity", "0.032 0.087 0.035 0.089"),
    ("constant code", "constant-code", ""),
    ("light left in", "light-left-in", ""),
    ("light left in, no cross-rendering loss", "light-left-in-no-cross-rendering", ""),
]
TABLE_2: list[Row] = [
    ("SOLD-Net", OURS, "0.439 7.607 0.098 0.119"),
    ("with a spread sun", SPREAD, ""),
    ("single code (SkyNet)", SINGLE, "0.431 8.357 0.226 0.253"),
    ("SOLID-Net", None, "0.384 6.360 0.153 0.174"),
]
TABLE_3: list[Row] = [
    ("SOLD-Net", OURS, "0.128 2.394 0.075 0.145"),
    ("no visibility mask", "no visibility", "0.140 2.814 0.081 0.159"),
    ("constant local code", "constant code", ""),
    ("with a spread sun", SPREAD, ""),
    ("108 harmonics", "harmonics", "0.190 1.943 0.081 0.139"),
    ("24 Gaussians", "Gaussians", "0.170 2.785 0.093 0.179"),
    ("SOLID-Net", None, "0.308 3.384 0.186 0.337"),
]
THREE_SPHERES: list[Row] = [
    ("SOLD-Net", REAL, ""),
    ("DiffusionLight", None, "0.14 0.45 0.66 2.14 3.60 4.29"),
    ("StyleLight", None, "0.17 0.44 0.64 3.53 4.44 7.12"),
]


Observed = list[tuple[str, float]]


def _measured(observed: Observed, reference: Observed) -> str:
    """The reference's mean. Any other row gives its difference from it, case by case, in bold if that is clear."""
    mean = np.mean([value for _, value in reference])
    digits = 3 if mean < 1 else 2 if mean < 10 else 1
    if observed is reference:
        value, low, high, *_ = report.figure([observed], np.mean)
        return f"{value:.{digits}f} ±{(high - low) / 2:.{digits}f}"
    differences = [(place, own - other) for (place, own), (_, other) in zip(observed, reference, strict=True)]
    value, low, high, *_ = report.figure([differences], np.mean)
    text = f"{value:+.{digits}f} ±{(high - low) / 2:.{digits}f}"
    return f"**{text}**" if low > 0 or high < 0 else text


def _table(rows: list[Row], methods: Mapping[str, Observations], columns: Sequence[str], reference: str) -> str:
    def cell(name: str | None, column: str, published: str) -> str:
        parts = [_measured(methods[name][column], methods[reference][column])] if name else []
        return " ".join([*parts, f"*({published})*"] if published else parts)

    lines = [["", *columns], ["---"] * (1 + len(columns))]
    for title, name, published in rows:
        quoted = published.split() or [""] * len(columns)
        lines.append([title, *(cell(name, column, one) for column, one in zip(columns, quoted, strict=True))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _errors(*names: str) -> list[str]:
    return [f"{name} {error}" for name in names for error in ("MAE", "RMSE")]


def write(page: Path, renderers: dict[str, Observations], results: Results, **facts: Any) -> None:
    plots.sun_errors(results, page.parent / "images" / "sun-errors.png")
    spheres = [f"{material} {error}" for error in ("si-RMSE", "angle") for material in SPHERES]
    text = (Path(__file__).with_name("page.md").read_text("utf-8")).format(
        table_1=_table(TABLE_1, renderers, _errors("reconstruction", "cross"), "whole"),
        table_2=_table(TABLE_2, results.methods, _errors("sky", "sky relighting"), OURS),
        table_3=_table(TABLE_3, results.methods, _errors("local", "local relighting"), OURS),
        spheres=_table(THREE_SPHERES, results.methods, spheres, REAL),
        views=len(results.methods[OURS]["sky MAE"]),
        probes=len(results.methods[OURS]["local MAE"]),
        crops=len(results.methods[REAL][spheres[0]]),
        **facts,
    )
    with written_whole(page) as partial:
        partial.write_text(text, "utf-8")
