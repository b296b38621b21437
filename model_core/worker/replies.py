"""An estimate, as the values and maps that Blender builds its rig from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import colour
from ..edits import Edits
from ..footage import Key
from ..formats.map_files import encode_radiance
from ..geometry import standing
from ..key_frames import spread
from ..light import ground, motion
from ..light.reflections.detail import factor_map, under_factor
from ..light.reflections.own import OwnPanorama
from ..lighting import LocalLight
from ..look.measuring import Measured
from ..scene import Donors, sharpen
from . import cache
from .cache import Picture
from .protocol import Bounce, DonorSources, Estimate, Laid, Light, Lit, Spot, SpotLight

PATH_POINTS = 24  # that Blender is told of
DETAIL_HEIGHT, SMALL_DETAIL_HEIGHT = 512, 256  # rows of a sharp map; and in a draft or a crowd
CROWD = 4  # objects


class Lent(NamedTuple):
    donors: Donors
    reflected: OwnPanorama | None


def lit_still(request: Light, key: Key, picture: Picture, lent: Lent) -> Lit:
    scene = motion.edited(key.scene, key.view, request.edits[0], lent.donors)
    spots = [_stood(key, spot, request.ground) for spot in request.spots]
    points = key.view.nearest(np.array([spot.path[0] for spot in spots]))
    lights = scene.at_points(points)
    # Blender applies a fixed visibility itself, so it is told the estimated one.
    unfixed = replace(scene, fixed_visibility=None)
    as_estimated = lights if scene.fixed_visibility is None else unfixed.at_points(points)
    if request.is_composite:
        _ = key.scene.geometry  # which both threads need
    measuring, rows = cache.in_background(_measure, request, key, picture), _detail_rows(request, picture)
    spot_lights = tuple(
        replace(
            _spot_light(request, [key], spot, [light], [estimated.sun_visibility], lent, rows),
            across_edge=bool(motion.stands_across_edge(unfixed, key.view, spot.path[0], spot.size)),
        )
        for spot, light, estimated in zip(spots, lights, as_estimated, strict=True)
    )
    measured, laid = measuring.result()
    return Lit(
        estimate=_estimate(key, request.edits[0], lent.donors),
        spots=spot_lights,
        bounce=_bounce(request, key, spots[0], lights[0], measured),
        thumbnail=picture.thumbnail,
        yaw=key.view.yaw,
        exposures=(1 / picture.sight.photo.gain,),
        disagreement=key.view.camera.disagreement(picture.sight.camera),
        laid=laid,
    )


def _measure(request: Light, key: Key, picture: Picture) -> tuple[Measured | None, Laid | None]:
    measured = picture.measured(key.scene) if request.is_composite else None
    return measured, _laid([key], [1], request.ground if request.lay else None, measured)


def lit_bake(request: Light, keys: list[Key], exposures: list[float], picture: Picture | None, lent: Lent) -> Lit:
    """`picture` is None for footage."""
    first, edits = keys[0], request.edits
    gain, measure = (picture.sight.photo.gain, picture.measured) if picture else (1, Measured.of)
    measured = measure(first.scene) if request.is_composite else None
    rows = _detail_rows(request, picture)
    spots = [_stood(first, spot, request.ground) for spot in request.spots]
    tracks = [motion.follow(keys, spot.path, spot.size, edits, lent.donors, request.metre) for spot in spots]
    return Lit(
        estimate=_estimate(first, edits[0], lent.donors),
        spots=tuple(
            _spot_light(request, keys, spot, track.lights, track.visibility.tolist(), lent, rows)
            for spot, track in zip(spots, tracks, strict=True)
        ),
        bounce=_bounce(request, first, spots[0], tracks[0].lights[0], measured),
        thumbnail=cache.thumbnail(first.pixels),
        yaw=first.view.yaw,
        exposures=tuple(exposure / gain for exposure in exposures),
        disagreement=0,
        laid=_laid(keys, exposures, request.ground if request.lay else None, measured),
    )


def _stood(key: Key, spot: Spot, ground: float | None) -> Spot:
    """The spot, raised onto whatever the photo shows under it."""
    if spot.bottoms is None or ground is None:
        return spot
    steps = zip(spot.path, spot.bottoms, strict=True)
    return replace(spot, path=np.array([standing.dropped(key.scene.geometry, key.view, ground, *one) for one in steps]))


def _estimate(key: Key, edits: Edits, donors: Donors) -> Estimate:
    scene = key.scene.apply(Edits(sunny=edits.sunny), donors)
    sun = replace(scene.sun, azimuth=scene.sun.azimuth + key.view.yaw)
    return Estimate(sun, scene.daylight.sky_radiance, scene.sun_source, scene.sun_cone, scene.sunny, scene.doubt or "")


def _spot_light(
    request: Light,
    keys: list[Key],
    spot: Spot,
    lights: list[LocalLight],
    visibility: Sequence[float],
    lent: Lent,
    rows: int,
) -> SpotLight:
    (u, v), detail = keys[0].view.nearest(spot.path[0]).tolist(), None
    if spot.eye is not None:
        level = spot.path[0, 2] if request.ground is None else request.ground
        factor = factor_map(keys, lights, spot.eye, level, request.edits[0], *lent, height=rows)
        detail, lights = encode_radiance(factor), under_factor(factor, lights) if len(lights) > 1 else lights
    return SpotLight(
        sky_lit=encode_radiance(np.concatenate([light.sky_lit for light in reversed(lights)])),
        sun_lit=encode_radiance(np.concatenate([light.sun_lit for light in reversed(lights)])),
        maps=len(lights),
        path=spot.path[spread(len(spot.path), PATH_POINTS)],
        uv=(u, v),
        visibility=tuple(visibility),
        detail=detail,
    )


def _detail_rows(request: Light, picture: Picture | None) -> int:
    return SMALL_DETAIL_HEIGHT if len(request.spots) > CROWD or (picture and picture.sight.is_draft) else DETAIL_HEIGHT


def _bounce(request: Light, key: Key, spot: Spot, light: LocalLight, measured: Measured | None) -> Bounce:
    exponent = np.ones(3)
    if measured and light.sun.irradiance.any():
        # The photo's shadows are those of the estimated light, so the match must not undo an edit.
        point = key.view.nearest(spot.path[0]).tolist()
        is_edited = request.edits[0] != Edits() or request.donors != DonorSources()
        exponent = measured.shadow_exponent(key.scene.at(*point) if is_edited else light, *point)
    return Bounce(*ground.ground_irradiance(light), exponent)


def _laid(keys: list[Key], exposures: Sequence[float], height: float | None, measured: Measured | None) -> Laid | None:
    if height is None or not measured:
        return None

    def linear(key: Key) -> np.ndarray:
        return colour.bytes_to_linear(key.pixels) / np.float32(exposures[key.index])

    middle = keys[len(keys) // 2]
    is_draft = middle.scene.spots and middle.scene.spots.sight.is_draft
    picture = ground.GroundPicture(middle.view, height, ground.DRAFT_SIZE if is_draft else ground.PICTURE_SIZE)
    for key in keys:
        picture.add(key.view, linear(key), key.scene.mask)
    photo, sunlit = map(encode_radiance, (linear(middle), sharpen(middle.scene.mask)[..., None].repeat(3, 2)))
    ground_photo, ground_sunlit = map(encode_radiance, picture.pictures())
    return Laid(middle.view, photo, sunlit, picture.foot, picture.reach, ground_photo, ground_sunlit, measured.look)
