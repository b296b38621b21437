"""The edits that are custom properties of the scene, and the drivers that read them.

Both are Blender's own, so edits and their keyframes work where the add-on is not installed. Expressions keep
to the simple kind, which Blender runs without Python and so without asking for trust.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...model_core import colour, edits
from .. import compat
from ..scene import colour_spaces, state, sun_lamp
from . import look_sliders

DEFAULTS = {
    "sun_gain": 1.0,
    "sun_tint": (1.0, 1.0, 1.0),
    "sky_gain": 1.0,
    "sky_tint": (1.0, 1.0, 1.0),
    "exposure": 0.0,
    "fix_visibility": False,
    "sun_visibility": 1.0,
} | {name: slider.default for name, slider in look_sliders.SLIDERS.items()}
CURVES = ("footage_exposure", "footage_sun", "spot_visibility")  # estimated, and baked where they change
AT_THE_SPOT = ("ground_diffuse", "ground_direct", "sun_over_sky", "shadow_power")  # RGB, so a move rebuilds no nodes
EXPOSURE = "pow(2,exposure)*footage_exposure"
_SLIDERS = {"sun_gain": (0, 4), "sky_gain": (0, 4), "exposure": (-3, 3), "sun_visibility": (0, 1)}
_VARIABLE = re.compile(rf"\b({'|'.join((*DEFAULTS, *CURVES, *AT_THE_SPOT))})(\d?)\b")


def key(name: str) -> str:
    return f"soldnet_{name}"


def path(name: str) -> str:
    return f'["{key(name)}"]'


def add(scene: Any) -> None:
    for name, default in DEFAULTS.items():
        if key(name) in scene:
            continue
        scene[key(name)] = default
        look = scene.id_properties_ui(key(name))
        if name in look_sliders.SLIDERS:
            look.update(**look_sliders.SLIDERS[name].settings)
        elif name in edits.NUMBERS:
            (low, high, meaning), (left, right) = edits.NUMBERS[name], _SLIDERS[name]
            look.update(min=low, max=high, soft_min=left, soft_max=right, step=5, description=meaning, default=default)
        elif name in edits.TINTS:
            look.update(subtype="COLOR", min=0, max=1, description=edits.TINTS[name], default=default)
        else:
            look.update(description="Set the sun's visibility yourself, for every object")
    own = scene.soldnet
    curves = own.lighting.exposures, own.lighting.sunshine, own.lights[0].standing.visibility
    for name, values in zip(CURVES, curves, strict=True):
        scene[key(name)] = float(values[0])
        follow_curve(scene, scene, path(name), values)
    bounce, to_working = own.lighting.bounce, colour_spaces.from_rec709()
    ratio = to_working @ bounce.direct / (to_working @ bounce.diffuse + 1e-9)
    for name, rgb in zip(AT_THE_SPOT, (bounce.diffuse, bounce.direct, ratio, bounce.exponent), strict=True):
        scene[key(name)] = [float(part) for part in rgb]
    scene.update_tag()


def put(scene: Any, name: str, value: Any) -> None:
    if name == "sun_visibility":
        scene[key("fix_visibility")] = value is not None
    if isinstance(DEFAULTS[name], tuple):
        scene[key(name)][:] = [float(part) / max(value) for part in value]
    elif value is not None:
        scene[key(name)] = type(DEFAULTS[name])(value)


def remove(scene: Any) -> None:
    _clear_edits(scene)
    for name in (*CURVES, *AT_THE_SPOT, *DEFAULTS):
        if key(name) in scene:
            scene.driver_remove(path(name))
            del scene[key(name)]
    animation = scene.animation_data
    if animation and not (animation.drivers or animation.nla_tracks or compat.keyframed_curves(scene)):
        scene.animation_data_clear()


def _keyframes(scene: Any) -> list[Any]:
    return [curve for curve in compat.keyframed_curves(scene) if curve.data_path in map(path, DEFAULTS)]


def _clear_edits(scene: Any) -> None:
    if _keyframes(scene) and (action := scene.animation_data.action).users > 1:  # with a copy of the scene
        scene.animation_data.action = action.copy()
    for curve in _keyframes(scene):
        compat.keyframed_curves(scene).remove(curve)
    scene.soldnet.weather = "AUTO"
    for name in state.LENDERS:
        setattr(scene.soldnet, name, None)


def reset(scene: Any) -> None:
    _clear_edits(scene)
    for name in ("sun_visibility", *DEFAULTS.keys() - {"sun_visibility"}):
        put(scene, name, DEFAULTS[name])
    sun_lamp.reset_direction(scene.soldnet)
    sun_lamp.reset_size(scene.soldnet)
    scene.update_tag()


def fixed_visibility(scene: Any) -> float | None:
    return min(max(scene[key("sun_visibility")], 0), 1) if scene.get(key("fix_visibility")) else None


def at_frame(scene: Any, values: Sequence[float]) -> float:
    """The current frame's one of a value for each baked frame, or the only one."""
    start = (scene.soldnet.lighting.frames or [0])[0]
    return float(np.interp(scene.frame_current - start, range(len(values)), values))


def visibility_now(scene: Any, light: Any) -> float:
    """An object's share of the sun at the current frame: as fixed, or else as estimated."""
    fixed = fixed_visibility(scene)
    return at_frame(scene, light.standing.visibility) if fixed is None else fixed


def _light(scene: Any, kind: str) -> np.ndarray:
    """The RGB of the sun or the sky, at a luminance of 1."""
    estimate = scene.soldnet.lighting.estimate
    rgb = estimate.sun.irradiance if kind == "sun" else estimate.sky_radiance
    return rgb / colour.luminance(rgb) if rgb.any() else np.ones(3)


def gains(scene: Any) -> list[np.ndarray]:
    """What the drivers of `gain` now give: an RGB factor for the sky, and one for the sun."""
    level = 2 ** scene[key("exposure")] * at_frame(scene, scene.soldnet.lighting.exposures)
    factors = []
    for kind, share in (("sky", 1), ("sun", at_frame(scene, scene.soldnet.lighting.sunshine))):
        light, tint = _light(scene, kind), np.array(scene[key(f"{kind}_tint")])
        tinted = edits.tinted(light, tint, "tint") / np.maximum(light, 1e-9) if tint.any() else tint
        factors.append((level * share * scene[key(f"{kind}_gain")] * tinted).astype(np.float32))
    return factors


def strength(kind: str) -> str:
    return f"{kind}_gain*{EXPOSURE}" + ("*footage_sun" if kind == "sun" else "")


def tinted(scene: Any, kind: str, weights: Sequence[float]) -> str:
    """A weighted sum of the channels of `edits.tinted`'s factor, as an expression."""

    def total(shares: Any) -> str:
        return "+".join(f"{share:.6f}*{kind}_tint{index}" for index, share in enumerate(shares) if share) or "0"

    return f"({total(weights)})/max({total(colour.LUMINANCE * _light(scene, kind))},1e-6)"


def visibility(estimated: str) -> str:
    return f"(sun_visibility if fix_visibility else {estimated})"


def drive(owner: Any, prop: str, expression: str, index: int = -1, **others: Any) -> Any:
    """Drive a property. The expression names controls, and `others`, which are (data-block, path).

    Controls, and paths whose block is None, are read from whichever scene is being rendered. So a copy of a scene
    has its own edits from the start.
    """
    owner.driver_remove(prop, index)
    curve = owner.driver_add(prop, index)
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    found = {name + part: (None, path(name) + (part and f"[{part}]")) for name, part in _VARIABLE.findall(expression)}
    for name, (block, data_path) in (found | others).items():
        variable = curve.driver.variables.new()
        variable.name, variable.type = name, "SINGLE_PROP" if block else "CONTEXT_PROP"
        target = variable.targets[0]
        if block:
            target.id_type, target.id = block.id_type, block
        target.data_path = data_path
    curve.driver.expression = expression
    return curve


def follow_curve(scene: Any, owner: Any, prop: str, values: Sequence[float]) -> None:
    """Give a property a value for each baked frame. A driver holds them, which leaves the user's actions alone."""
    if len(values) == 1:
        owner.driver_remove(prop)
        return
    curve, start = drive(owner, prop, "frame"), scene.soldnet.lighting.frames[0]
    curve.extrapolation = "CONSTANT"
    curve.keyframe_points.add(len(values))
    curve.keyframe_points.foreach_set("co", np.column_stack([start + np.arange(len(values)), values]).ravel())
    curve.keyframe_points.foreach_set("interpolation", [1] * len(values))  # linear
    curve.update()


def value_node(nodes: Any, label: str, expression: str, **others: Any) -> Any:
    socket = nodes.shader("Value", label=label)
    drive(socket, "default_value", expression, **others)
    return socket


def colour_node(nodes: Any, label: str, expressions: Iterable[str]) -> Any:
    socket = nodes.shader("CombineXYZ", 1, 1, 1, label=label)
    for part, expression in zip(socket.node.inputs, expressions, strict=True):
        drive(part, "default_value", expression)
    return socket


def gain_node(scene: Any, nodes: Any, kind: str) -> Any:
    """The RGB factor that the edits put on the sky or the sun."""
    channels = (f"{strength(kind)}*{tinted(scene, kind, weights)}" for weights in np.eye(3))
    return colour_node(nodes, f"{kind.title()} Gain", channels)
