"""What XMP says about a drone's camera and about panoramas. Senseless values count as absent.

Cameras write XMP that XML parsers refuse, so properties are looked up as text, as attributes or as elements.
"""

import math
import re
from dataclasses import dataclass

HEIGHTS = (0.3, 10_000)  # metres


@dataclass(frozen=True)
class Pose:
    pitch: float | None = None  # degrees, as in `Camera`
    roll: float | None = None
    height: float | None = None  # metres above the ground, or else above where the drone took off


def read_pose(xmp: bytes) -> Pose:
    pitch, roll = _gimbal(xmp) or _survey_camera(xmp) or (math.nan, math.nan)
    heights = (_number(xmp, name) for name in (b"AboveGroundAltitude", b"RelativeAltitude"))
    height = next((height for height in heights if HEIGHTS[0] <= height <= HEIGHTS[1]), None)
    if not abs(pitch) <= 95:  # a gimbal overshoots a little
        return Pose(height=height)
    # Gimbals add a quarter turn for a portrait, and a half turn near the vertical, to pictures that are upright.
    return Pose(min(max(pitch, -90), 90), (roll + 45) % 90 - 45 if abs(roll) <= 360 else None, height)


def panorama_span(xmp: bytes, size: tuple[int, int]) -> float | None:
    """Degrees across a picture that is tagged as a panorama; None if it is not, or has since been reframed."""
    if _text(xmp, b"ProjectionType").lower() not in (b"equirectangular", b"cylindrical"):
        return None
    width, height, full = (
        _number(xmp, name)
        for name in (b"CroppedAreaImageWidthPixels", b"CroppedAreaImageHeightPixels", b"FullPanoWidthPixels")
    )
    aspect = size[0] / size[1]
    if not (width > 0 and height > 0 and full > 0):
        return 360 if aspect > 1.9 else None
    return min(360 * width / full, 360) if abs(aspect * height / width - 1) < 0.03 else None


def _gimbal(xmp: bytes) -> tuple[float, float] | None:
    """Pitch and roll from the level: DJI's and Autel's, Parrot's, then Skydio's."""
    skydio = xmp.partition(b":CameraOrientationNED")[2]
    for text, pattern in ((xmp, b"Gimbal%sDegree"), (xmp, b"Camera%sDegree"), (skydio, b"%s")):
        pitch, roll, yaw = (_number(text, pattern % angle) for angle in (b"Pitch", b"Roll", b"Yaw"))
        if not math.isnan(pitch) and (pitch, roll, yaw) != (0, 0, 0):  # small drones write zeros, whatever the view
            return pitch, roll
    return None


def _survey_camera(xmp: bytes) -> tuple[float, float] | None:
    """senseFly's and Pix4D's angles are those of an aircraft whose camera looks straight down, top to the nose."""
    nose, wing = (math.radians(_number(xmp, name, prefix=b"Camera")) for name in (b"Pitch", b"Roll"))
    if not math.isfinite(nose):
        return None
    wing = wing if math.isfinite(wing) else 0
    pitch = -math.degrees(math.asin(math.cos(nose) * math.cos(wing)))
    roll = math.degrees(math.atan2(math.cos(nose) * math.sin(wing), math.sin(nose)))
    if abs(roll) < 45:
        return pitch, roll
    return (-90, 0) if pitch < -75 else None  # tipped sideways or back, which an upright camera cannot be


def _text(xmp: bytes, name: bytes, prefix: bytes = b"") -> bytes:
    found = re.search(rb"%s:%s(?:\s*=\s*[\"']|(?:\s[^<>]{0,200})?>)\s*([^\"'<\s]{1,40})" % (prefix, name), xmp)
    return found[1] if found else b""


def _number(xmp: bytes, name: bytes, prefix: bytes = b"") -> float:
    """A decimal or a fraction, or NaN, which fails every comparison."""
    numerator, _, denominator = _text(xmp, name, prefix).partition(b"/")
    try:
        return float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        return math.nan
