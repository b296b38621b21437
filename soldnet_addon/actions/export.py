"""An object's light as one map, with every edit in it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...model_core import LocalLight, SoldNetError, Sun, map_files, panorama
from ...model_core.lighting import MAP_ROWS, FactorMap
from ...model_core.worker.protocol import Export, Light, Spot
from .. import jobs
from ..rig import controls, maps
from ..scene import colour_spaces, placement, sun_lamp
from ..scene.plate import Plate
from . import inputs


def light_of(scene: Any, thing: Any) -> Any:
    """The stored light of an object, or of the one that it is part of; else the world's; else None."""
    lights = scene.soldnet.lights
    while thing:
        for light in lights:
            if light.object == thing:
                return light
        thing = thing.parent
    return lights[0] if lights else None


def local_light(scene: Any, light: Any, is_sharp: bool = False) -> LocalLight:
    """At the current frame, centred on the camera's heading."""
    own = scene.soldnet
    if not (own.is_lit and light.sky_lit and light.sun_lit and own.sun):
        raise SoldNetError("There is no lighting yet. Press Estimate Lighting")
    sky_gain, sun_gain = controls.gains(scene)
    count = light.standing.maps
    nearest = round(maps.progress(own, scene.frame_current) * (count - 1))
    sky_lit, sun_lit = (
        np.split(colour_spaces.pixels(image), count)[-1 - nearest] for image in (light.sky_lit, light.sun_lit)
    )
    irradiance = own.lighting.estimate.sun.irradiance.astype(np.float32) * sun_gain
    azimuth, elevation = sun_lamp.angles(own)
    return LocalLight(
        Sun(azimuth, elevation, irradiance, float(np.degrees(own.sun.data.angle))),
        controls.visibility_now(scene, light),
        sky_lit * sky_gain,
        sun_lit * sun_gain,
        FactorMap(colour_spaces.pixels(light.detail)) if light.detail and is_sharp else None,
    )


def _sharp(scene: Any, light: Any) -> jobs.Job:
    """The factor that makes its maps sharp. With no composite the scene has none, so it is asked for."""
    own, lighting = scene.soldnet, scene.soldnet.lighting
    if light.detail:
        return colour_spaces.pixels(light.detail)
    plate, standing = Plate.of(scene, own.camera), light.standing
    photo, wanted = plate.source(lighting.turn, lighting.frame), inputs.wanted(scene, placement.evaluated(scene))
    spot = Spot(standing.point[None], standing.size, standing.point + panorama.UP[0] * standing.size[2] / 2)
    still, ground = lighting.still(photo.describe()), inputs.ground_height(scene, own.camera)
    lit = yield from jobs.ask(
        Light(still, (spot,), (wanted.edits,), wanted.donor_sources, ground), [photo, *wanted.stills]
    )
    detail = lit.spots[0].detail
    assert detail  # the spot has an eye
    return panorama.turn(map_files.read_map(detail), lighting.view.yaw - lighting.yaw)


def export_map(scene: Any, thing: Any, path: Path, height: int) -> jobs.Job:
    light = light_of(scene, thing)
    local = local_light(scene, light)
    if isinstance(height, int) and height > MAP_ROWS:
        local = replace(local, reflections=FactorMap((yield from _sharp(scene, light))))
    yield from jobs.ask(Export(str(path.resolve()), local.panorama(height)))
