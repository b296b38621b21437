"""Pans across a real panorama, as footage with a tracked camera."""

import numpy as np

from ...model_core import Estimator, colour, panorama
from ...model_core.camera import View
from ...model_core.edits import Edits
from ...model_core.footage import Footage
from ...model_core.light import motion
from ...model_core.sampling import coverage, resample
from ..data.develop import normal_exposure
from ..data.shards import Record
from .crops import CROP, LEVEL, seeded_by
from .measures import NORMALS, sun_direction
from .observations import Observations

PANS, FRAMES, SWEEP = 3, 25, 60
EYE, DISTANCE = 1.6, 4.5  # metres; the still object is on the ground, straight ahead of the middle frame


def score_pans(estimator: Estimator, record: Record, found: Observations) -> None:
    truth, place = sun_direction(record), record["place"]
    for middle in seeded_by(record).uniform(0, 360, PANS):
        views = [View(LEVEL, yaw, (0, 0, EYE)) for yaw in middle + np.linspace(-SWEEP / 2, SWEEP / 2, FRAMES)]
        frames = [resample(record["photo"], *panorama.to_map(LEVEL.ray_grid(*CROP, view.yaw))) for view in views]
        footage, gain = Footage(estimator, FRAMES), normal_exposure(frames[FRAMES // 2])
        for frame, view in zip(frames, views, strict=True):
            footage.add(colour.linear_to_bytes(frame * gain), view)

        def error(azimuth: float, elevation: float) -> float:
            return float(panorama.angle_between(panorama.to_direction(azimuth, elevation), truth))

        fused = error(footage.sun.azimuth, footage.sun.elevation)
        singles = [error(key.scene.sun.azimuth + key.view.yaw, key.scene.sun.elevation) for key in footage.unfused]
        path = np.tile(DISTANCE * panorama.to_direction(middle, 0), (FRAMES, 1))
        (light,) = motion.follow(footage.keys, path, np.ones(3), [Edits()] * FRAMES).lights
        levels = light.irradiance(NORMALS).sum() * np.array(footage.exposures)
        found.add(
            place,
            pan_sun=fused,
            pan_single=float(np.mean(singles)),
            pan_jump=np.abs(levels[1:] / levels[:-1] - 1).max(),
        )
        if not any(coverage(*LEVEL.project(truth, view.yaw)) for view in views):
            found.add(place, pan_blind=fused)
