"""An estimate, as the values and maps that Blender builds its rig from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import colour
from ..edits import Edits
from ..footage import Key
from ..formats.map_files import encode_radiance
from ..light import ground, motion
from ..lighting import LocalLight
from ..scene import Donors, Scene, sharpen
from . import cache
from .cache import Picture
from .protocol import Bounce, Estimate, Laid, Light, Lit, Spot, SpotLight


def lit_still(request: Light, key: Key, picture: Picture, donors: Donors) -> Lit:
    scene = motion.edited(key.scene, key.view, request.edits[0], donors)
    points = key.view.nearest(np.array([spot.path[0] for spot in request.spots]))
    lights = scene.at_points(points)
    # Blender applies a fixed visibility itself, so it is told the estimated one.
    unfixed = replace(scene, fixed_visibility=None)
    as_estimated = lights if scene.fixed_visibility is None else unfixed.at_points(points)
    spots = tuple(
        replace(
            _spot_light(key, spot, [light], [estimated.sun_visibility]),
            across_edge=bool(motion.stands_across_edge(unfixed, key.view, spot.path[0], spot.size)),
            detail=_detail(key, picture.linear, spot, light),
        )
        for spot, light, estimated in zip(request.spots, lights, as_estimated, strict=True)
    )
    return Lit(
        estimate=_estimate(key, request.edits[0], donors),
        spots=spots,
        bounce=_bounce(scene, lights[0], picture.linear),
        thumbnail=picture.thumbnail,
        yaw=key.view.yaw,
        exposures=(1 / picture.sight.photo.gain,),
        disagreement=key.view.camera.disagreement(picture.sight.camera),
        laid=_laid([key], [1], request.lay_at),
    )


def lit_bake(request: Light, keys: list[Key], exposures: list[float], gain: float, donors: Donors) -> Lit:
    first = keys[0]
    scene = motion.edited(first.scene, first.view, request.edits[0], donors)
    tracks = [motion.follow(keys, spot.path, spot.size, request.edits, donors, request.metre) for spot in request.spots]
    return Lit(
        estimate=_estimate(first, request.edits[0], donors),
        spots=tuple(
            _spot_light(first, spot, track.lights, track.visibility.tolist())
            for spot, track in zip(request.spots, tracks, strict=True)
        ),
        bounce=_bounce(scene, tracks[0].lights[0], colour.bytes_to_linear(first.pixels)),
        thumbnail=cache.thumbnail(first.pixels),
        yaw=first.view.yaw,
        exposures=tuple(exposure / gain for exposure in exposures),
        disagreement=0,
        laid=_laid(keys, exposures, request.lay_at),
    )


def _estimate(key: Key, edits: Edits, donors: Donors) -> Estimate:
    scene = key.scene.apply(Edits(sunny=edits.sunny), donors)
    sun = replace(scene.sun, azimuth=scene.sun.azimuth + key.view.yaw)
    return Estimate(sun, scene.daylight.sky_radiance, scene.sun_source, scene.sun_cone, scene.sunny, scene.doubt or "")


def _spot_light(key: Key, spot: Spot, lights: list[LocalLight], visibility: Sequence[float]) -> SpotLight:
    u, v = key.view.nearest(spot.path[0]).tolist()
    return SpotLight(
        sky_lit=encode_radiance(np.concatenate([light.sky_lit for light in reversed(lights)])),
        sun_lit=encode_radiance(np.concatenate([light.sun_lit for light in reversed(lights)])),
        maps=len(lights),
        uv=(u, v),
        visibility=tuple(visibility),
    )


def _detail(key: Key, linear: np.ndarray, spot: Spot, light: LocalLight) -> bytes | None:
    if spot.eye is None:
        return None
    return encode_radiance(ground.photo_detail(light, linear, key.view, spot.eye, spot.path[0, 2]))


def _bounce(scene: Scene, light: LocalLight, linear: np.ndarray) -> Bounce:
    return Bounce(*ground.ground_irradiance(light), ground.shadow_exponent(scene, light, linear))


def _laid(keys: list[Key], exposures: Sequence[float], height: float | None) -> Laid | None:
    if height is None:
        return None

    def linear(key: Key) -> np.ndarray:
        return colour.bytes_to_linear(key.pixels) / np.float32(exposures[key.index])

    middle = keys[len(keys) // 2]
    picture = ground.GroundPicture(middle.view, height)
    for key in keys:
        picture.add(key.view, linear(key), key.scene.mask)
    photo, sunlit = map(encode_radiance, (linear(middle), sharpen(middle.scene.mask)[..., None].repeat(3, 2)))
    ground_photo, ground_sunlit = map(encode_radiance, picture.pictures())
    return Laid(middle.view, photo, sunlit, picture.foot, picture.reach, ground_photo, ground_sunlit)
