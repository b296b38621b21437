"""Grain that is new on each frame, from nodes that every Blender has.

A small random picture, stretched over the frame, has another value at each pixel. Hashing that gives white noise.
"""

from typing import Any

import numpy as np

from ...model_core.formats.map_files import encode_radiance
from ...model_core.look.values import Grain
from .. import compat
from . import images
from .pixels import Pixels

SEEDS = (61, 97, 3)
HASHES = (811.7, 1021.3, 1277.9, 1543.1)  # for the grey noise, and for each channel's
USUAL = 3 / 255  # what each step of the slider past 1 adds
FINEST = 0.3  # a blur that leaves noise white
ENCODING, TOE = 2.4, 0.002  # sRGB, near enough for small changes


def _white_noises(scene: Any, nodes: Pixels) -> list[Any]:
    """Even between 0 and 1."""
    images.store(scene.soldnet, "grain", encode_radiance(np.random.default_rng(0).uniform(1, 2, SEEDS).astype("f")))
    seeds = nodes.add("CompositorNodeImage", image=scene.soldnet.grain).outputs[0]
    stretched = nodes.add("CompositorNodeScale", {0: seeds}, label="Fill the Frame")
    compat.scale_to_render(stretched, "STRETCH")
    phase = nodes.driven("New on Each Frame", "fmod(frame*2.39996,6.28319)")
    waves = [nodes.math("SINE", nodes.math("MULTIPLY_ADD", stretched.outputs[0], one, phase)) for one in HASHES]
    return [nodes.math("FRACT", nodes.math("MULTIPLY", wave, 437.585)) for wave in waves]


def noise(scene: Any, nodes: Pixels, grain: Grain, scale: str) -> Any:
    """In sRGB levels of 0 to 1. `scale` is an expression for the render's pixels in one of the grain's."""
    grey, *colours = _white_noises(scene, nodes)
    strength = f"camera_look*{12**0.5:.4f}"
    shared = nodes.driven("Grey Grain", f"{strength}*(grain*{grain.grey:.6f}+max(grain-1,0)*{USUAL:.6f})")
    own = nodes.driven("Colour Grain", f"{strength}*grain*{grain.colour:.6f}")
    white = nodes.mix("MULTIPLY", nodes.mix("SUBTRACT", nodes.joined(*colours), 0.5), own)
    white = nodes.mix("ADD", white, nodes.math("MULTIPLY", nodes.math("SUBTRACT", grey, 0.5), shared))
    size = f"max({max(grain.size, FINEST):.3f}*{scale},{FINEST})"
    # A blur weakens noise, by the sum of the squares of its weights. So does resampling the photo.
    restored = f"3.545*{size}*pow(1+2*exp(-19.74*pow({size},2)),2)/(1+2*exp(-9.87*pow({size},2)))"
    resampled = f"1 if abs({scale}-1)<0.0005 else {np.interp(grain.size, (FINEST, 1), (0.67, 0.95)):.2f}"
    gain = nodes.math("MULTIPLY", nodes.driven("After the Blur", restored), nodes.driven("Resampled", resampled))
    return nodes.mix("MULTIPLY", nodes.blurred(white, size, "Clump the Grain"), gain)


def change(nodes: Pixels, linear: Any, levels: Any) -> Any:
    """What some levels of sRGB add to a linear picture."""
    lifted = nodes.mix("ADD", linear, TOE)
    encoded = nodes.mix("ADD", nodes.power(lifted, 1 / ENCODING), levels, 1 / 1.055)
    return nodes.mix(
        "SUBTRACT", nodes.mix("LIGHTEN", nodes.power(encoded, ENCODING), nodes.mix("DARKEN", lifted, TOE)), lifted
    )
