"""Sum observations up as figures, with 95% bootstrap intervals over places."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...model_core.sun.view_kinds import VIEWS
from .observations import Observations

RESAMPLES = 1000


def _percent(values: np.ndarray) -> float:
    return 100 * float(values.mean())


# A figure over several scores is the mean of its statistic on each.
FIGURES: dict[str, tuple[tuple[str, ...], Callable[[np.ndarray], Any]]] = {
    "sun error, real panoramas, mean (°)": (("hdr_sun",), np.mean),
    "sun error, real panoramas, median (°)": (("hdr_sun",), np.median),
    "azimuth within 22.5° (%)": (("hdr_azimuth",), _percent),
    "true sun inside the 80% cone, street (%)": (("street_cone",), _percent),
    **{f"true sun inside the 80% cone, {view} views (%)": ((f"cone {view}",), _percent) for view in VIEWS},
    "sun error, JPEG panoramas, median (°)": (("ldr_sun",), np.median),
    "sun error, street, mean (°)": (("street_sun",), np.mean),
    "sun error, street, median (°)": (("street_sun",), np.median),
    "sun error, cities, mean (°)": (("city_sun",), np.mean),
    "sun error, cities, median (°)": (("city_sun",), np.median),
    "light error, real panoramas, mean": (("light",), np.mean),
    "light error, sunny panoramas, mean": (("light_sunny",), np.mean),
    "light error, other panoramas, mean": (("light_rest",), np.mean),
    "error in the light's level, mean (stops)": (("stops",), np.mean),
    "error in the light's colour, mean (°)": (("colour",), np.mean),
    "light error with one known surface, mean": (("light_surface",), np.mean),
    "light error, city probes, median": (("city_light",), np.median),
    "light error, city probes in sun, median": (("city_light_sun",), np.median),
    "light error, city probes in shade, median": (("city_light_shade",), np.median),
    "light error, in shade with another scene's surroundings, median": (("city_light_swapped",), np.median),
    "sky or not, city probes (%)": (("found_sky", "found_solid"), _percent),
    "depth error, cities, median (%)": (("depth",), lambda errors: 100 * np.median(errors)),
    "depth within 25%, cities (%)": (("depth",), lambda errors: _percent(errors <= 0.25)),
    "normal error, cities, median (°)": (("normal",), np.median),
    "near things in front of a plane (%)": (("in_front",), _percent),
    "far things behind it (%)": (("behind",), _percent),
    "shade accuracy, cities (%)": (("city_sunlit", "city_shaded"), _percent),
    "shade accuracy, photos (%)": (("photo_sunlit", "photo_shaded"), _percent),
    "shadow colour error, cities, median (levels)": (("shadow_colour",), np.median),
    "shadow colour within 12 levels, cities (%)": (("shadow_colour",), lambda errors: _percent(errors <= 12)),
    "shadow colour error with no matching, cities, median (levels)": (("unmatched_shadow",), np.median),
    "sunny or overcast (%)": (("weather",), _percent),
    "pitch error, median (°)": (("pitch",), np.median),
    "roll error, median (°)": (("roll",), np.median),
    "field of view error, median (°)": (("hfov",), np.median),
    "sun error with true EXIF, mean (°)": (("exif_true",), np.mean),
    "sun error with EXIF but no compass, mean (°)": (("exif_no_compass",), np.mean),
    "sun error with the compass 180° off, mean (°)": (("exif_reversed",), np.mean),
    "sun error with magnetic north called true, mean (°)": (("exif_magnetic",), np.mean),
    "sun error with no time zone, mean (°)": (("exif_no_zone",), np.mean),
    "sun error with the wrong time zone, mean (°)": (("exif_wrong_zone",), np.mean),
    "sun error with a random time and compass, mean (°)": (("exif_random",), np.mean),
    "change in light error with a true exposure, mean": (("exposed",), np.mean),
    "change in light error with a lying exposure, mean": (("lied",), np.mean),
    "sun error from a clicked shadow, median (°)": (("shadow",), np.median),
    "clicked shadows within 1° (%)": (("shadow",), lambda errors: _percent(errors <= 1)),
    "sun error, pans, mean (°)": (("pan_sun",), np.mean),
    "sun error, pans that never see the sun, mean (°)": (("pan_blind",), np.mean),
    "sun error, single frames of those pans, mean (°)": (("pan_single",), np.mean),
    "frame-to-frame change in irradiance, pans, largest (%)": (("pan_jump",), lambda jumps: 100 * jumps.max()),
    "likeness of unseen directions, mean": (("likeness",), np.mean),
    "detail in them, over the truth's, mean": (("detail",), np.mean),
    "change in diffuse light from reflections, largest (%)": (("reflection_light",), lambda errors: 100 * errors.max()),
}


class Figure(NamedTuple):
    value: float
    low: float
    high: float
    samples: int
    places: int


def figure(scores: list[list[tuple[str, float]]], statistic: Callable[[np.ndarray], Any]) -> Figure:
    places = sorted({place for score in scores for place, _ in score})
    grouped = [[np.array([value for name, value in score if name == place]) for place in places] for score in scores]

    def over(chosen: np.ndarray) -> float:
        pooled = [np.concatenate([groups[index] for index in chosen]) for groups in grouped]
        return float(np.mean([statistic(values) for values in pooled if len(values)]))

    resampled = [
        over(chosen) for chosen in np.random.default_rng(0).integers(len(places), size=(RESAMPLES, len(places)))
    ]
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Figure(over(np.arange(len(places))), low, high, sum(map(len, scores)), len(places))


def figures(found: Observations) -> dict[str, Figure]:
    """Every figure that the observations allow."""
    return {
        title: figure([found[name] for name in names], statistic)
        for title, (names, statistic) in FIGURES.items()
        if all(found.get(name) for name in names)
    }


def table(results: dict[str, Figure]) -> str:
    lines = ["| score | value | 95% interval | samples | places |", "|---|---|---|---|---|"]
    for title, (value, low, high, samples, places) in results.items():
        digits = 1 if title.endswith(("°)", "%)", "levels)")) else 2
        lines.append(f"| {title} | {value:.{digits}f} | {low:.{digits}f} to {high:.{digits}f} | {samples} | {places} |")
    return "\n".join(lines)
