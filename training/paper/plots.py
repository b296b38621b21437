"""The page's plots, and a sheet of examples."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...model_core import colour
from ...model_core.files import written_whole
from .comparisons import OURS, REAL, SINGLE, Results
from .relighting import glossy_figure

SUN_CURVES = {OURS: "ours,\ncities", SINGLE: "single code,\ncities", REAL: "ours, real\npanoramas"}
MAX_EXAMPLES = 6


def _save(figure: Figure, path: Path) -> None:
    with written_whole(path) as partial:
        figure.savefig(partial, dpi=90)


def sun_errors(results: Results, path: Path) -> None:
    """The paper's figure 6."""
    figure = Figure((12, 3.6), layout="constrained")
    cumulative, *violins = figure.subplots(1, 3)
    methods = {label: found for name, label in SUN_CURVES.items() if (found := results.methods[name])["sun"]}
    for place, (label, found) in enumerate(methods.items()):
        cumulative.ecdf([error for _, error in found["sun"]], label=label.replace("\n", " "))
        for axes, angle in zip(violins, ("azimuth", "elevation"), strict=True):
            errors = [error for _, error in found[angle]]
            axes.violinplot(errors, [place], widths=0.8, showextrema=False)
            axes.vlines(place, *np.percentile(errors, [25, 75]), "dimgrey", linewidth=4)
            axes.plot(place, np.median(errors), "wo", markersize=3)
            axes.set(ylabel=f"{angle} error (°)", xticks=range(len(methods)), xticklabels=list(methods))
    cumulative.set(xlabel="sun error (°)", ylabel="share of photos", xlim=(0, 90))
    cumulative.legend(loc="lower right")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    _save(figure, path)


def examples(results: Results, path: Path) -> None:
    """Photos, each with every method's map of one point and the glossy figure under it."""
    shown = results.examples[:MAX_EXAMPLES]
    methods = len(shown[0][2])
    figure = Figure((3 * methods, 1.05 * len(shown) + 0.3), layout="constrained")
    grid = figure.subplots(len(shown), 1 + 2 * methods, squeeze=False, width_ratios=[1.6] + [2, 1] * methods)
    for row, (photo, (u, v), maps) in zip(grid, shown, strict=True):
        row[0].imshow(photo)
        row[0].plot(u * photo.shape[1], v * len(photo), "r+")
        for column, (name, radiance) in enumerate(maps.items()):
            grid[0, 1 + 2 * column].set_title(name)
            row[1 + 2 * column].imshow(colour.linear_to_bytes(0.6 * np.maximum(radiance, 0)))
            row[2 + 2 * column].imshow(colour.linear_to_bytes(0.5 * glossy_figure(radiance)))
    for axes in figure.axes:
        axes.set_axis_off()
    _save(figure, path)
