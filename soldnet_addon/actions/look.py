"""Setting the camera's look and the shadows."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from ...model_core import SoldNetError
from ..rig import controls, look, look_sliders
from ..scene import colour_spaces, state
from . import upkeep
from .transaction import transaction


def _is_within(value: Any, most: float) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= most


def _check(name: str, value: Any) -> None:
    if name not in look_sliders.SLIDERS:
        raise SoldNetError(f"The look has no '{name}'. It has view, {', '.join(look_sliders.SLIDERS)}")
    default = look_sliders.SLIDERS[name].default
    if isinstance(default, tuple):
        parts = list(value) if hasattr(value, "__len__") else []
        if not (len(parts) == 3 and all(_is_within(part, 1) for part in parts) and any(parts)):
            raise SoldNetError(f"{name} must be three numbers from 0 to 1, not all 0, unlike {value!r}")
    elif isinstance(default, bool):
        if not isinstance(value, bool):
            raise SoldNetError(f"{name} must be True or False, not {value!r}")
    elif not _is_within(value, look_sliders.MOST):
        raise SoldNetError(f"{name} must be a number from 0 to {look_sliders.MOST}, not {value!r}")


def has_look(scene: Any) -> bool:
    own = scene.soldnet
    return bool(own.is_lit and own.lighting.ground and own.lighting.ground.look)


def require_composite(scene: Any) -> None:
    state.require_lit(scene)
    if not has_look(scene):
        raise SoldNetError("The photo's look has not been measured. Press Set Up Composite")


def set_look(scene: Any, changes: Mapping[str, Any]) -> None:
    """`changes` has the names of `look_sliders`, and `view`."""
    with transaction(scene) as undoable:
        require_composite(scene)
        sliders = dict(changes)
        view = sliders.pop("view", scene.soldnet.object_view) or ""
        for name, value in sliders.items():
            _check(name, value)
        if "view" in changes and view and not (isinstance(view, str) and look.can_show(view)):
            offered = ", ".join(filter(look.can_show, colour_spaces.views()))
            raise SoldNetError(f"The objects cannot have the view {view!r}. This Blender offers {offered}")
        undoable.set(scene.soldnet, "object_view", view)
        upkeep.mend(scene)
        for name, value in sliders.items():
            controls.put(scene, name, value)
        scene.update_tag()
