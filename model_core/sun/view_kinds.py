"""The kinds of view that the sun's cone is calibrated for. A camera between two kinds is partly each."""

import numpy as np

from ..camera import Camera

VIEWS = {
    "level": Camera(60, 0, 0, 4 / 3),
    "upward": Camera(60, 40, 0, 4 / 3),
    "steep": Camera(60, -60, 0, 4 / 3),
    "long lens": Camera(20, 0, 0, 4 / 3),
}
LEVEL_PITCH, USUAL_FIELD = 15, 40  # degrees, within and above which a view is an ordinary one


def cone_scale(scales: np.ndarray, camera: Camera) -> float:
    """The factor on a cone, from one for each of VIEWS."""
    level, upward, steep, long_lens = scales
    pitches = [VIEWS["steep"].pitch, -LEVEL_PITCH, LEVEL_PITCH, VIEWS["upward"].pitch]
    by_pitch = np.interp(camera.pitch, pitches, [steep, level, level, upward])
    field = np.degrees(2 * np.arctan(max(camera.frame) / 2))
    return float(by_pitch * np.interp(field, [VIEWS["long lens"].hfov, USUAL_FIELD], [long_lens / level, 1]))
