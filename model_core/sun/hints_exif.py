"""The sun from a photo's time, place and compass, weighed against what the picture shows.

Files lie, so every likely reading of the tags is a candidate. Those that the picture speaks against are
dropped, and the rest compete with the chance that the tags are simply wrong.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

import numpy as np

from .. import panorama

if TYPE_CHECKING:
    from ..formats.exif import Capture

PICTURE = "the picture"
CLOCK = "the picture, with EXIF time and place"
COMPASS = "the picture, with EXIF time, place and compass"

ELEVATION_ERROR = 3.0  # degrees, from a clock that is a little off and a camera that is not quite known
COMPASS_ERROR = 12.0
MIN_SUPPORT = 0.8  # how likely the picture must find a candidate, where 1 is no better than a guess
WRONG_TIME = 0.5  # the weight of "none of these", on the scale of `_moments`
WRONG_COMPASS = 0.25  # the share of headings that no reading explains
DISCREET_STEP, DISCREET_WEIGHT = 4, 3.0  # degrees that a stored sun is rounded to; its weight
CIVIL_ZONES = {-1: 0.05, 0: 0.45, 1: 0.4, 2: 0.1}  # hours by which clocks run ahead of their meridian


@dataclass(frozen=True)
class Candidate:
    """The sun at one reading of the clock. Angles are degrees, on the axes of `panorama`."""

    weight: float
    elevation: float
    azimuths: tuple[tuple[float, float], ...]  # (share, azimuth) for each reading of the compass


def solar_position(utc: datetime, place: tuple[float, float]) -> tuple[float, float]:
    """The sun's bearing east of true north, and its elevation, at degrees north and east."""
    import ephem

    observer = ephem.Observer()
    observer.lat, observer.lon = map(math.radians, place)
    observer.date = utc
    sun = ephem.Sun(observer)  # pyright: ignore[reportAttributeAccessIssue]
    return math.degrees(sun.az), math.degrees(sun.alt)


def candidates(capture: "Capture") -> list[Candidate]:
    """Where the tags could put a sun that is up; empty without a time and a place."""
    if not capture.place:
        return []
    moments = _moments(capture, longitude=capture.place[1])
    suns = [(weight, *solar_position(utc, capture.place)) for weight, utc in moments]
    by_day = [(weight, bearing, elevation) for weight, bearing, elevation in suns if elevation > -2]
    if not by_day:
        return []
    # The picture shows daylight, so readings that put it at night hand half their weight to the rest.
    gain = (1 + sum(sun[0] for sun in suns) / sum(sun[0] for sun in by_day)) / 2
    headings = _headings(capture, capture.place, moments[0][1].year)
    return [
        Candidate(gain * weight, elevation, tuple((share, panorama.wrap(bearing - way)) for share, way in headings))
        for weight, bearing, elevation in by_day
    ]


def fuse(directions: np.ndarray, probabilities: np.ndarray, hints: Sequence[Candidate]) -> tuple[np.ndarray, str]:
    """Reweight a distribution over (n, 3) upper-hemisphere directions, and say what it now rests on."""
    azimuth, elevation = panorama.to_angles(directions)
    half_cell = math.sqrt(360 * 90 / len(directions)) / 2  # a narrower bell would fall between the cells
    # The density of elevations before anything is known, which the network's distribution already holds.
    usual = (np.cos(np.radians(elevation)) + 0.2) / (math.degrees(1) + 0.2 * 90)
    ratios = {CLOCK: np.zeros(len(directions)), COMPASS: np.zeros(len(directions))}
    for candidate in hints:
        height = _bell(elevation - candidate.elevation, max(ELEVATION_ERROR, half_cell)) / usual
        support = probabilities @ height
        if support < MIN_SUPPORT:
            continue
        ratios[CLOCK] += candidate.weight * (WRONG_COMPASS if candidate.azimuths else 1) * height
        for share, bearing in candidate.azimuths:
            spot = height * 360 * _bell(panorama.wrap(azimuth - bearing), max(COMPASS_ERROR, half_cell))
            if probabilities @ spot >= MIN_SUPPORT * support:
                ratios[COMPASS] += candidate.weight * (1 - WRONG_COMPASS) * share * spot
    evidence = {source: probabilities @ ratio for source, ratio in ratios.items()}
    if sum(evidence.values()) <= WRONG_TIME:
        return probabilities, PICTURE
    fused = probabilities * (WRONG_TIME + sum(ratios.values()))
    return (fused / fused.sum()).astype(probabilities.dtype), max(evidence, key=evidence.__getitem__)


def discreet(hints: Sequence[Candidate], sun: np.ndarray | None, source: str) -> tuple[Candidate, ...]:
    """What may be stored of the candidates: the one that the estimate rests on, rounded.

    Several exact suns can be solved for the place. One rough sun says no more than the picture's shadows do.
    With no estimate, `sun` is None, and the weightiest candidate is kept.
    """
    if not hints or source == PICTURE:
        return ()
    if sun is None:
        best = max(hints, key=lambda hint: hint.weight)
        bearings = [bearing for _, bearing in best.azimuths[:1]]
    else:
        azimuth, elevation = map(float, panorama.to_angles(sun))
        best = min(hints, key=lambda hint: abs(hint.elevation - elevation))
        readings = [bearing for _, bearing in best.azimuths if source == COMPASS]
        bearings = sorted(readings, key=lambda bearing: abs(panorama.wrap(bearing - azimuth)))[:1]
    height, *bearings = (DISCREET_STEP * round(angle / DISCREET_STEP) for angle in (best.elevation, *bearings))
    return (Candidate(DISCREET_WEIGHT, height, tuple((1.0, bearing) for bearing in bearings)),)


def _moments(capture: "Capture", longitude: float) -> list[tuple[float, datetime]]:
    """(weight, UTC) for each reading of the clocks."""
    clock, offset, gps = capture.clock_time, capture.utc_offset, capture.gps_time
    if clock and clock.time() in (time(0), time(12)):  # what editors write when only the day is known
        return []
    moments = []
    if gps:  # some apps copy the local time into the GPS tags
        copied = clock and abs(gps - clock) < timedelta(minutes=2)
        moments.append((0.7 if copied else 3.0, gps))
    if clock and offset is not None:
        ahead = panorama.wrap(offset / timedelta(hours=1) * 15 - longitude) / 15
        moments.append((3.0 if -1 <= ahead <= 3 else 0.7, clock - offset))
    if clock:
        doubt = 0.3 if sum(weight for weight, _ in moments) >= 3 else 1.5
        zone = round(longitude / 15)
        moments += [(doubt * share, clock - timedelta(hours=zone + ahead)) for ahead, share in CIVIL_ZONES.items()]
        moments.append((0.15 * doubt, clock))  # a clock left on UTC
    return moments


def _headings(capture: "Capture", place: tuple[float, float], year: int) -> list[tuple[float, float]]:
    """(share, degrees east of true north): as stated, with the other north, and back to front."""
    from pygeomag import GeoMag

    if capture.heading is None:
        return []
    year = min(max(year, 2010), 2029)  # the span of the magnetic models; the field drifts slowly
    corrected = capture.heading + GeoMag(base_year=datetime(year, 1, 1)).calculate(*place, alt=0, time=year).d
    stated, other = (capture.heading, corrected) if capture.true_north else (corrected, capture.heading)
    return [(0.65, stated), (0.2, other), (0.15, stated + 180)]


def _bell(offset: np.ndarray, spread: float) -> np.ndarray:
    return np.exp(-0.5 * (offset / spread) ** 2) / (spread * math.sqrt(2 * math.pi))
