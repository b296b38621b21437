"""From the shadow catcher's pass to the factor that darkens the photo as its own shadows do."""

from typing import Any

from .. import compat
from . import controls
from .pixels import Pixels

DEAD_ZONE = 0.03  # the catcher's noise: a change smaller than this leaves the photo as it is
SPECK_RADIUS = 5  # pixels
# Pixels count as changed by TAMED at most. A lone one then averages under SPECK_CHANGE, even on the frame's edge,
# where the blur repeats it, and a line one pixel wide averages SPECK_RAMP over it.
TAMED, SPECK_CHANGE, SPECK_RAMP = 0.125, 0.021, 0.009
USUAL_DEPTH = 1.6  # a shadow that is this deep, in natural logarithms, takes the whole of a tint


def _cleaned(nodes: Pixels, caught: Any) -> Any:
    noise = nodes.mix("DARKEN", nodes.mix("LIGHTEN", caught, 1 - DEAD_ZONE), 1 + DEAD_ZONE)
    clean = nodes.mix("DIVIDE", caught, noise, label="Drop the Noise")
    # A lone speck, where one ray met an object far away, is noise however bright it is.
    tamed = nodes.mix("DARKEN", nodes.mix("LIGHTEN", caught, 1 - TAMED), 1 + TAMED)
    blurred = nodes.add("CompositorNodeBlur", {0: tamed}, label="Average the Neighbours")
    compat.set_blur(blurred, SPECK_RADIUS)
    change = nodes.mix("DIFFERENCE", blurred.outputs[0], 1)
    touched = nodes.math("MULTIPLY_ADD", change, 1 / SPECK_RAMP, -SPECK_CHANGE / SPECK_RAMP, use_clamp=True)
    return nodes.mix("MIX", 1, clean, touched, label="Drop the Specks")


def _sunlight(own: Any) -> str:
    """An expression for how far the shadows are the sun's. Those of things in shade are left as they are rendered."""
    if not own.lighting.ground.look:
        return "1"
    estimated = "spot_visibility"
    if len(own.lights) > 1 or own.lights[0].standing.across_edge:
        estimated = f"{max(max(*one.standing.visibility, one.standing.across_edge) for one in own.lights):.3f}"
    return f"min(4*sun_gain*{controls.visibility(estimated)},1)"


def varying(own: Any) -> tuple[str, bool]:
    """All that these nodes hold of where the objects stand: `_sunlight`, and whether shadows are matched at all."""
    return _sunlight(own), bool(own.lighting.ground.look and (own.lighting.bounce.exponent != 1).any())


def _eased(nodes: Pixels, caught: Any, sunlight: str) -> Any:
    """The photo's shadows already lack the sky that their own things hide, so an object's counts only by half."""
    shade = (f"{sunlight}*sky_gain/(sky_gain+sun_over_sky{channel}*sun_gain+1e-6)" for channel in range(3))
    open_shade = nodes.joined(*(nodes.driven("Open Shade", one) for one in shade))
    return nodes.mix("LIGHTEN", caught, nodes.power(nodes.mix("MULTIPLY", caught, open_shade), 0.5))


def matched(scene: Any, nodes: Pixels, caught: Any) -> Any:
    """It is exactly 1 where the objects change nothing."""
    (sunlight, is_matched), cleaned, powers = varying(scene.soldnet), _cleaned(nodes, caught), []
    channels = nodes.channels(_eased(nodes, cleaned, sunlight) if is_matched else cleaned)
    for index in range(3):
        tint = f"log((3*shadow_tint{index}+0.03)/(shadow_tint0+shadow_tint1+shadow_tint2+0.03))/{USUAL_DEPTH}"
        power = nodes.driven("Depth", f"shadow_density*max(1+(shadow_power{index}-1)*{sunlight}-{tint},0)")
        powers.append(nodes.math("POWER", channels[index], power, label="Match the Photo's Shadows"))
    return nodes.joined(*powers)


def without_glow(nodes: Pixels, factor: Any, photo: Any) -> Any:
    """The light that objects bounce is a share of what the render's surface gets, and that may be the sky's alone.

    On a surface that the photo shows in the sun it would glow, so nothing counts as brighter than white in the shade.
    """
    white = nodes.driven("White in the Shade", "ground_diffuse1/pi*footage_exposure")
    share = nodes.math("DIVIDE", white, nodes.math("MAXIMUM", photo, white))
    return nodes.mix("DARKEN", factor, nodes.mix("MIX", 1, nodes.mix("LIGHTEN", factor, 1), share), label="Bounce")
