"""What EXIF says about a photo's lens, exposure, time and place. Senseless tags count as absent."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from PIL.ExifTags import GPS, Base

Tags = Mapping[int, Any]

FULL_FRAME_DIAGONAL = 43.27  # mm
SENSOR_DIAGONALS = (7.2, 7.7, 9.3, 15.9, 21.6, 26.8, 28.3, 34.0, 43.3, 54.8)  # mm, compacts to medium format
SENSOR_SHAPES = (4 / 3, 3 / 2)
MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}


@dataclass(frozen=True, repr=False)  # no repr, so that the place cannot reach a log or a message
class Capture:
    """When, where and how a photo was taken. Each field is None where the file does not say."""

    clock_time: datetime | None = None  # on the camera's clock, with no time zone
    utc_offset: timedelta | None = None  # the zone that the clock claims to be in
    gps_time: datetime | None = None  # claims to be UTC
    place: tuple[float, float] | None = None  # degrees north and east
    heading: float | None = None  # of the camera, in degrees east of north
    true_north: bool = False  # whether the heading claims to be from true north, not magnetic
    exposure_value: float | None = None  # EV at ISO 100: about 15 in sun, 12 overcast, 6 indoors


def read_capture(tags: Tags, gps: Tags) -> Capture:
    """Parse the Exif and GPS directories."""
    heading = _number(gps.get(GPS.GPSImgDirection))
    return Capture(
        clock_time=_date(tags.get(Base.DateTimeOriginal), fields=6),
        utc_offset=_utc_offset(tags.get(Base.OffsetTimeOriginal)),
        gps_time=_gps_time(gps),
        place=_place(gps),
        heading=heading if 0 < heading <= 360 else None,  # devices with no compass write exactly 0
        true_north=gps.get(GPS.GPSImgDirectionRef) == "T",
        exposure_value=_exposure_value(tags),
    )


def field_of_view(tags: Tags, size: tuple[float, float]) -> float | None:
    """Degrees across the width of a picture of this size; None if unstated, or spoilt by a crop or zoom."""
    recorded = _recorded_size(tags)
    cropped = all(side > 0 for side in recorded) and not _has_shape(size, _elongation(recorded))
    return None if cropped else _lens_angle(tags, size)


def bordered_field_of_view(tags: Tags, inside: tuple[float, float], whole: tuple[float, float]) -> float | None:
    """`field_of_view` of the part inside a border. An editor that adds one may record the new size."""
    is_rewritten = _recorded_size(tags) in (whole, whole[::-1])
    if is_rewritten and any(_has_shape(inside, shape) for shape in SENSOR_SHAPES):
        return _lens_angle(tags, inside)
    return field_of_view(tags, inside)


def _recorded_size(tags: Tags) -> tuple[float, float]:
    return _number(tags.get(Base.ExifImageWidth)), _number(tags.get(Base.ExifImageHeight))


def _has_shape(size: tuple[float, float], elongation: float) -> bool:
    return abs(elongation / _elongation(size) - 1) <= 0.02


def _lens_angle(tags: Tags, size: tuple[float, float]) -> float | None:
    # Makers disagree on whether the focal length includes a digital zoom.
    if _number(tags.get(Base.DigitalZoomRatio)) > 1.1:
        return None
    focal = _number(tags.get(Base.FocalLengthIn35mmFilm))
    if not focal > 0:
        focal = _number(tags.get(Base.FocalLength)) * FULL_FRAME_DIAGONAL / _sensor_diagonal(tags, _recorded_size(tags))
    if not 8 <= focal <= 2000:
        return None
    width = FULL_FRAME_DIAGONAL * size[0] / math.hypot(*size)
    return math.degrees(2 * math.atan(width / 2 / focal))


def _number(value: Any) -> float:
    """A tag's value, or NaN, which fails every comparison."""
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan


def _elongation(size: tuple[float, float]) -> float:
    return max(size) / min(size)


def _sensor_diagonal(tags: Tags, recorded: tuple[float, float]) -> float:
    """Millimetres, or NaN unless it is a real sensor's size: resizing a photo leaves these tags stale."""
    density = _number(tags.get(Base.FocalPlaneXResolution))
    unit = MM_PER_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2), math.nan)
    diagonal = math.hypot(*recorded) * unit / density if density > 0 else math.nan
    return diagonal if any(abs(diagonal / real - 1) < 0.03 for real in SENSOR_DIAGONALS) else math.nan


def _exposure_value(tags: Tags) -> float | None:
    aperture, seconds, iso = (_number(tags.get(tag)) for tag in (Base.FNumber, Base.ExposureTime, Base.ISOSpeedRatings))
    if not (0.7 <= aperture <= 128 and 1e-6 <= seconds <= 1e5 and 6 <= iso <= 1e7):
        return None
    return math.log2(aperture**2 / seconds * 100 / iso)


def _date(text: Any, fields: int) -> datetime | None:
    """Parse year, month, day and so on, whatever separates them."""
    numbers = [int(number) for number in re.findall(r"[0-9]{1,4}", str(text))[:fields]]
    if len(numbers) < fields or not 1900 <= numbers[0] <= 2200:
        return None
    try:
        return datetime(*numbers)  # pyright: ignore[reportArgumentType]
    except ValueError:
        return None


def _utc_offset(text: Any) -> timedelta | None:
    match = re.match(r"([+-])(0[0-9]|1[0-4]):([0-5][0-9])", str(text))
    if not match:
        return None
    return timedelta(hours=int(match[1] + match[2]), minutes=int(match[1] + match[3]))


def _sexagesimal(parts: Any) -> float:
    """(degrees or hours, minutes, seconds) as one number, or NaN."""
    if not isinstance(parts, tuple) or len(parts) != 3:
        return math.nan
    return sum(_number(part) / 60**index for index, part in enumerate(parts))


def _gps_time(gps: Tags) -> datetime | None:
    day, hours = _date(gps.get(GPS.GPSDateStamp), fields=3), _sexagesimal(gps.get(GPS.GPSTimeStamp))
    return day + timedelta(hours=hours) if day and 0 <= hours < 24 else None


def _place(gps: Tags) -> tuple[float, float] | None:
    north = _sexagesimal(gps.get(GPS.GPSLatitude)) * (-1 if gps.get(GPS.GPSLatitudeRef) == "S" else 1)
    east = _sexagesimal(gps.get(GPS.GPSLongitude)) * (-1 if gps.get(GPS.GPSLongitudeRef) == "W" else 1)
    has_fix = abs(north) <= 90 and abs(east) <= 180 and (north, east) != (0, 0)
    return (north, east) if has_fix else None
