"""A photo after the backbone, which is the costly part and needs no camera."""

from dataclasses import dataclass, replace

import numpy as np

from . import panorama
from .camera import Camera, KnownAngles, Window
from .networks.photo_net import Seen
from .photo import Photo, as_photo

SEEN_PITCHES = (-60, 25)  # degrees. The network reads a steeper view as one of these
CONTRADICTION = 25  # degrees between a stated angle and the seen one, which the network hardly ever errs by
STEEP = 50  # degrees of pitch from which no horizon shows the roll


@dataclass(frozen=True, eq=False)
class Sight:
    photo: Photo
    content: Window  # the part inside any plain border, which is all that the network sees
    seen: Seen  # of the content, and then of its mirror image if the weights read that too
    seen_camera: Camera  # of the whole photo
    doubt: str | None
    is_draft: bool = False  # the photo has been reduced to a thumbnail since it was seen

    @property
    def unmirrored(self) -> Seen:
        return Seen(*(part[:1] for part in self.seen))

    @property
    def camera(self) -> Camera:
        """As seen, with the angles that the file states."""
        return self.camera_with(KnownAngles())

    def camera_with(self, given: KnownAngles) -> Camera:
        """The given angles count first, then the file's, then the picture's."""
        camera = given.put_on(_as_stated(self.seen_camera, self.photo))
        return camera.centred_on(self.content)


def seen_camera(aspect: float, content: Window, pitch: float, roll: float, log_side: float) -> Camera:
    """The camera of a whole photo of this aspect, from the network's answer for its content."""
    width = np.exp(log_side) * content.aspect(aspect) ** 0.5 / content.width
    hfov, pitch, roll = np.degrees([2 * np.arctan(width / 2), np.clip(pitch, -np.pi / 2, np.pi / 2), roll]).tolist()
    return Camera(hfov, pitch, roll, aspect).centred_on(content)


def _as_stated(seen: Camera, photo: Photo) -> Camera:
    """Some drones write a pitch of 0, or a roll of 180, whatever the gimbal did. Those the picture overrules."""
    camera = replace(seen, hfov=photo.hfov or seen.hfov)
    if photo.pitch is not None:
        higher = np.clip(photo.pitch, *SEEN_PITCHES) - np.clip(seen.pitch, *SEEN_PITCHES)
        # Bare ground from above can pass for a wall, so only sky disproves a view down.
        if higher < CONTRADICTION and (higher > -CONTRADICTION or not _shows_sky(photo)):
            camera = replace(camera, pitch=photo.pitch)
    if photo.roll is not None:
        agrees = abs(panorama.wrap(photo.roll - seen.roll)) < CONTRADICTION
        if agrees or abs(camera.pitch) > STEEP:
            camera = replace(camera, roll=photo.roll)
    return camera


def _shows_sky(photo: Photo) -> bool:
    """Whether some of the top is smooth, blue or grey, and has more blue in it than the bottom half."""
    red, _, blue = np.moveaxis(Window(*photo.content).cut(as_photo(photo, 96).pixels).astype(np.float32), -1, 0)
    if min(blue.shape) < 2:
        return False
    is_smooth = np.hypot(*np.gradient(blue)) < 3
    is_sky = is_smooth & (blue >= red - 3) & (blue > 1.1 * np.median(blue[len(blue) // 2 :]))
    return bool(is_sky[: len(blue) // 6 + 1].mean() > 0.15)
