"""An object's light as one map, with every edit in it."""

from pathlib import Path
from typing import Any

import numpy as np

from ...model_core import LocalLight, SoldNetError, Sun, panorama
from ...model_core.worker.protocol import Export
from .. import jobs
from ..rig import controls, maps
from ..scene import colour_spaces, sun_lamp


def light_of(scene: Any, thing: Any) -> Any:
    """The stored light of an object, or of the one that it is part of; else the world's; else None."""
    lights = scene.soldnet.lights
    while thing:
        for light in lights:
            if light.object == thing:
                return light
        thing = thing.parent
    return lights[0] if lights else None


def local_light(scene: Any, light: Any) -> LocalLight:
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
    )


def export_map(scene: Any, thing: Any, path: Path, height: int) -> jobs.Job:
    light = light_of(scene, thing)
    local = local_light(scene, light)
    radiance = local.panorama(height, sun=False)
    if light.detail:
        radiance *= panorama.resize(colour_spaces.pixels(light.detail), 2 * height)
    panorama.add_disc(radiance, local.sun.direction, local.sun.size, local.sun.irradiance * local.sun_visibility)
    yield from jobs.ask(Export(str(path.resolve()), radiance))
