"""What Blender can ask of the worker. Arguments and replies are plain values, and points are in Blender's world.

A source names a picture: `key` and `name`, `turn` (the EXIF orientation that stands it upright), `notes` (from
`load`), and `content` (a path, a file's bytes or pixels). The content is left out until a reply says that it
is missing, so that a photo crosses the pipe, and the backbone, once.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import colour, reach
from ..camera import View
from ..edits import Edits
from ..errors import SoldNetError
from ..estimator import READ_SIDE, Estimator, Sight
from ..footage import Footage, Key
from ..formats import decoding
from ..formats.map_files import encode_radiance, write_map
from ..formats.plate_file import make_plate
from ..light import ground, motion
from ..lighting import LocalLight
from ..photo import Photo, as_photo, read_photo
from ..scene import Donors, Scene
from ..sun.hints_exif import Candidate

KEPT = 8  # pictures
THUMBNAIL = 192
Plain = dict[str, Any]


@dataclass
class _Picture:
    sight: Sight
    scenes: dict[str, Scene] = field(default_factory=dict)  # the latest, by its camera and shadow

    @cached_property
    def linear(self) -> np.ndarray:
        return colour.bytes_to_linear(self.sight.photo.pixels)

    @cached_property
    def thumbnail(self) -> bytes:
        return _thumbnail(self.sight.photo.pixels)


def _thumbnail(pixels: np.ndarray) -> bytes:
    return encode_radiance(colour.bytes_to_linear(as_photo(pixels, THUMBNAIL).pixels))


def _photo(source: Plain) -> Photo:
    content, turn = source["content"], source["turn"]
    if isinstance(content, np.ndarray):
        stored = as_photo(content, READ_SIDE)
    else:
        try:
            stored = read_photo(content, READ_SIDE, upright=False)
        except SoldNetError as error:
            raise SoldNetError(f"Cannot read '{source['name']}': {error.__cause__}") from error
    if notes := source.get("notes"):
        hints = tuple(Candidate(**hint) for hint in notes["sun_hints"])
        stored = replace(stored, exposure_value=notes["exposure_value"], sun_hints=hints)
    return replace(
        stored,
        pixels=np.ascontiguousarray(decoding.turn_upright(stored.pixels, turn)),
        size=stored.size[::-1] if turn > 4 else stored.size,
        hfov=notes["hfov"] if notes and turn == 1 else stored.hfov if turn <= 4 else None,
        sun_hints=stored.sun_hints if turn == stored.orientation else (),  # else it is shown mirrored
    )


def _describe(key: Key, edits: Edits, donors: Donors) -> Plain:
    """The sun's direction and size are given as estimated, which is what the lamp goes back to."""
    scene = key.scene.apply(Edits(sunny=edits.sunny), donors)
    return {
        "sky_radiance": scene.daylight.sky_radiance,
        "sun": asdict(replace(scene.sun, azimuth=scene.sun.azimuth + key.view.yaw)),
        "sun_source": scene.sun_source,
        "sun_cone": scene.sun_cone,
        "sunny": scene.sunny,
        "doubt": scene.doubt or "",
    }


def _maps(lights: list[LocalLight]) -> Plain:
    """Several maps are stacked, the first at the bottom."""
    return {
        name: encode_radiance(np.concatenate([getattr(light, name) for light in reversed(lights)]))
        for name in ("sky_lit", "sun_lit")
    }


def _ground(keys: list[Key], exposures: list[float], height: float) -> Plain:
    picture = ground.GroundPicture(keys[len(keys) // 2].view, height)
    for key in keys:
        picture.add(key.view, colour.bytes_to_linear(key.pixels) / np.float32(exposures[key.index]), key.scene.mask)
    photo, sunlit = map(encode_radiance, picture.pictures())
    return {"foot": picture.foot, "reach": picture.reach, "photo": photo, "sunlit": sunlit}


def _bounce(scene: Scene, light: LocalLight, linear: np.ndarray) -> Plain:
    diffuse, direct = ground.ground_irradiance(light)
    exponent = ground.shadow_exponent(scene, light, linear)
    return {"diffuse": diffuse, "direct": direct, "exponent": exponent}


class Service:
    def __init__(self, device: str | None, weights: str | None) -> None:
        self._device, self._weights = device, weights
        self._kept: dict[tuple[str, bool], Any] = {}
        self._footage: Footage | None = None
        self._loaded: Sight | None = None  # the photo that `load` last read

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator.load(self._weights, self._device)

    def _keep(self, source: Plain, make: Callable[[], Any], donor: bool = False) -> Any:
        name = source["key"], donor
        value = self._kept[name] = self._kept.pop(name, None) or make()
        if len(self._kept) > KEPT:
            del self._kept[next(iter(self._kept))]
        return value

    def _picture(self, source: Plain) -> _Picture:
        return self._keep(source, lambda: _Picture(self._look(_photo(source))))

    def _look(self, photo: Photo) -> Sight:
        """A plate mostly has the very pixels that `load` saw."""
        known = self._loaded
        if known and np.array_equal(known.photo.pixels, photo.pixels) and list(known.photo.size) == list(photo.size):
            return replace(known, photo=photo, doubt=reach.doubt(photo))
        return self._estimator.look(photo)

    def _donors(self, sources: dict[str, Plain]) -> Donors:
        scenes = {
            role: self._keep(source, lambda source=source: self._estimator.from_file(source["content"]), True)
            for role, source in sources.items()
            if role != "photo"
        }
        return Donors(**scenes)

    def _missing(self, sources: dict[str, Plain]) -> Plain | None:
        roles = [
            role
            for role, source in sources.items()
            if "content" not in source and (source["key"], role != "photo") not in self._kept
        ]
        return {"missing": roles} if roles else None

    def _still(self, source: Plain, view: View, shadow: Any) -> Key:
        picture, name = self._picture(source), repr((view.camera, shadow))
        if name not in picture.scenes:
            picture.scenes = {name: self._estimator.read(picture.sight, view.camera, shadow)}
        return Key(0, view, picture.scenes[name], picture.sight.photo.pixels)

    def load(self, path: str) -> Plain:
        """A photo as a plate, the notes that replace its metadata, and its camera."""
        photo = read_photo(path, READ_SIDE)
        sight = self._loaded = self._estimator.look(photo)
        data, suffix = make_plate(Path(path).read_bytes(), photo)
        notes = {"size": photo.size, "hfov": photo.hfov, "exposure_value": photo.exposure_value}
        notes["sun_hints"] = [asdict(hint) for hint in photo.sun_hints]
        return {"data": data, "suffix": suffix, "notes": notes, "camera": asdict(sight.camera), "doubt": sight.doubt}

    def camera(self, sources: dict[str, Plain]) -> Plain:
        return self._missing(sources) or asdict(self._picture(sources["photo"]).sight.camera)

    def light(
        self,
        sources: dict[str, Plain],
        view: Plain,
        shadow: Any,
        edits: Plain,
        spots: list[Plain],
        catcher: Plain | None,
    ) -> Plain:
        """The light at each spot: a `point`, a `size`, and an `eye` if its map is to show the photo.

        `catcher` has the ground's `height`, and `picture` if the photo is to be laid on it.
        """
        if missing := self._missing(sources):
            return missing
        key = self._still(sources["photo"], View.from_plain(view), shadow)
        changes, donors = Edits(**edits), self._donors(sources)
        scene = motion.edited(key.scene, key.view, changes, donors)
        points = key.view.nearest(np.array([spot["point"] for spot in spots]))
        lights, picture = scene.at_points(points), self._picture(sources["photo"])
        reply = _describe(key, changes, donors) | {
            "spots": [],
            "thumbnail": picture.thumbnail,
            "disagreement": key.view.camera.disagreement(picture.sight.camera),
        }
        # Blender applies a fixed visibility itself, so it is told the estimated one.
        unfixed = replace(scene, fixed_visibility=None)
        as_estimated = lights if scene.fixed_visibility is None else unfixed.at_points(points)
        for spot, uv, light, estimated in zip(spots, points, lights, as_estimated, strict=True):
            point = np.array(spot["point"])
            across = motion.stands_across_edge(unfixed, key.view, point, np.array(spot["size"]))
            lit = _maps([light]) | {"uv": uv, "visibility": [estimated.sun_visibility], "across_edge": across}
            if "eye" in spot:
                detail = ground.photo_detail(light, picture.linear, key.view, np.array(spot["eye"]), point[2])
                lit["detail"] = encode_radiance(detail)
            reply["spots"].append(lit)
        if catcher:
            reply["bounce"] = _bounce(scene, lights[0], picture.linear)
            if catcher["picture"]:
                reply["ground"] = _ground([key], [1], catcher["height"])
        return reply

    def add_frame(self, source: Plain, view: Plain, index: int, frames: int) -> None:
        """Frame 0 begins new footage, which `bake` then uses."""
        if index == 0 or not self._footage:
            self._footage = Footage(self._estimator, frames)
        self._footage.add(_photo(source), View.from_plain(view))

    def bake(
        self,
        sources: dict[str, Plain],
        view: Plain,
        shadow: Any,
        edits: list[Plain],
        spots: list[Plain],
        catcher: Plain | None,
        metre: float,
    ) -> Plain:
        """As `light`, with a `path` for each spot and edits for each frame. With no photo, it is the footage's."""
        if missing := self._missing(sources):
            return missing
        if "photo" in sources:
            keys, exposures = [self._still(sources["photo"], View.from_plain(view), shadow)], [1.0]
        elif self._footage and len(self._footage.exposures) == len(edits):
            keys, exposures, self._footage = self._footage.keys, self._footage.exposures, None
        else:
            raise SoldNetError("The estimator was restarted while it read the footage. Try again")
        first, donors = keys[0], self._donors(sources)
        changes = [Edits(**one) for one in edits]
        scene = motion.edited(first.scene, first.view, changes[0], donors)
        tracks = [motion.follow(keys, spot["path"], np.array(spot["size"]), changes, donors, metre) for spot in spots]
        reply = _describe(first, changes[0], donors) | {"exposures": exposures, "yaw": first.view.yaw}
        reply["thumbnail"] = _thumbnail(first.pixels)
        reply["spots"] = [
            _maps(track.lights)
            | {"maps": len(track.lights), "visibility": track.visibility, "uv": first.view.nearest(spot["path"][0])}
            for spot, track in zip(spots, tracks, strict=True)
        ]
        if catcher:
            reply["bounce"] = _bounce(scene, tracks[0].lights[0], colour.bytes_to_linear(first.pixels))
            reply["ground"] = _ground(keys, exposures, catcher["height"])
        return reply

    def export(self, path: str, radiance: np.ndarray) -> None:
        write_map(Path(path), radiance)
