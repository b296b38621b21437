"""What an HDR panorama tells of the ground around its tripod, whose light it measures."""

import numpy as np

from ...model_core import colour, panorama
from ...model_core.light import skies
from .shards import Record

WIDTH = 512
DIP = -0.1  # the height of a ray that is taken to meet the ground
# Under a tripod in the shade, the albedos that shaded ground stays under, and that only sunlit ground seems to have.
SHADED_UNDER, SUNLIT_OVER = 0.4, 1.3


def ground_light(record: Record) -> np.ndarray:
    """RGB irradiance on level ground at the tripod."""
    height = max(np.sin(np.radians(record["sun"]["elevation"])), 0)
    return panorama.irradiance(record["ambient"], panorama.UP)[0] + height * np.array(record["sun"]["irradiance"])


def with_ground(record: Record) -> Record:
    """An unpacked panorama, with its ground's `albedo` and where that ground is lit `like_tripod`.

    Where the weather is unknown, because the sun may be hidden, it also gains `sunlit` and `labelled`.
    """
    if "ambient" not in record:
        return record
    photo = panorama.resize(record["photo"], WIDTH)
    albedo = (np.pi * photo / ground_light(record)).astype(np.float32)
    ground, brightness = panorama.directions(WIDTH // 2, WIDTH)[..., 2] < DIP, colour.luminance(albedo)
    labels, alike = {}, ground
    if "sunlit" in record and record["labelled"].max() > 0.5:
        alike = record["sunlit"] > 0.5
    elif record["sunny"] is None and record["share"] < skies.FAINT_SHARE:
        alike, sunlit = ground & (brightness < SHADED_UNDER), ground & (brightness > SUNLIT_OVER)
        labels = {"sunlit": sunlit.astype(np.float32), "labelled": (sunlit | alike).astype(np.float32)}
    return record | labels | {"albedo": albedo, "like_tripod": alike.astype(np.float32)}


def is_lit_alike(record: Record, rays: np.ndarray) -> np.ndarray:
    """Whether the ground along each of these rays is in the sun if the tripod is, and in the shade if it is."""
    u, v = panorama.to_map(rays)
    alike = record["like_tripod"]
    return alike[(v * len(alike)).astype(int).clip(max=len(alike) - 1), (u * WIDTH).astype(int) % WIDTH] > 0.5
