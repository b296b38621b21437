"""The camera's look, put on the objects and their shadows in the order that light meets air, lens and sensor."""

from typing import Any

from ...model_core.look.values import Look
from .. import compat
from ..scene import colour_spaces
from ..scene.plate import Plate
from . import grain
from .pixels import Pixels

# What each step of a slider past 1 adds, so that it has an effect where the photo has none.
USUAL_BLACK, USUAL_HAZE, USUAL_BLUR = 0.01, 0.005, 0.5
FILTER_BLUR = 0.3  # that a render has already, for each pixel of its filter's width
NOTHING = 1e8  # the depth pass is past this where it met no surface
CLEAR = 1e-3  # an alpha under this is a glow, which covers nothing


def _scale(plate: Plate) -> str:
    """An expression for the render's pixels in one of those that the look was measured in."""
    render, background, (width, height) = plate.scene.render, plate.background, plate.size
    fits = 1 / width, render.resolution_y / render.resolution_x / height
    fit = {"FIT": min(fits), "CROP": max(fits)}.get(background.frame_method, fits[0])
    side = plate.scene.soldnet.lighting.ground.look.side
    return f"{fit * abs(background.scale) * max(width, height) / side / 100:.5g}*width*percent"


def softened(nodes: Pixels, plate: Plate, picture: Any) -> Any:
    """As blurred as the plate is at the render's size."""
    wanted = f"(blur*{plate.scene.soldnet.lighting.ground.look.blur:.3f}+max(blur-1,0)*{USUAL_BLUR})*{_scale(plate)}"
    return nodes.blurred(
        picture, f"camera_look*sqrt(max(pow({wanted},2)-pow({FILTER_BLUR}*filter_width,2),0))", "Soften"
    )


class CameraLook:
    def __init__(self, nodes: Pixels, plate: Plate, depth: Any) -> None:
        self._nodes, self._plate, self._own = nodes, plate, plate.scene.soldnet
        self._look: Look = self._own.lighting.ground.look
        self._on = nodes.driven("Camera's Look", "camera_look")
        black, airlight = (
            colour_spaces.from_rec709() @ rgb for rgb in (self._look.veil.black, self._look.veil.airlight)
        )
        lifts = (f"min(black_level*{part:.6f}+max(black_level-1,0)*{USUAL_BLACK},0.9)" for part in black)
        self._black = nodes.joined(*(nodes.driven("Black", lift) for lift in lifts))
        self._clear = self._transmittance(depth)
        self._veil = nodes.mix("MIX", airlight, self._black, self._clear, label="Black at Its Distance")
        self._noise = grain.noise(plate.scene, nodes, self._look.grain, _scale(plate))

    def _transmittance(self, depth: Any) -> Any:
        nodes, lighting = self._nodes, self._own.lighting
        # The depth pass has one sample a pixel, which at an object's edge may be of what lies behind it.
        nearest = nodes.add("CompositorNodeDilateErode", {0: depth}, label="Cover the Edges")
        compat.set_erosion(nearest, 1)
        distance = nodes.math("MULTIPLY", nearest.outputs[0], nodes.math("LESS_THAN", nearest.outputs[0], NOTHING))
        camera_height = max(abs(lighting.view.position[2] - lighting.ground.height), 1e-6)
        haze = f"-camera_look*(haze*{self._look.veil.haze:.6f}+max(haze-1,0)*{USUAL_HAZE})/{camera_height:.6f}"
        return nodes.math("EXPONENT", nodes.math("MULTIPLY", distance, nodes.driven("Haze", haze)))

    def _rolled_off(self, light: Any) -> Any:
        """Unchanged up to the knee, and from there a hyperbola that never quite reaches white."""
        nodes, tone = self._nodes, self._look.tone
        knee = f"{tone.knee:.4f}/max(roll_off,1)"
        over = nodes.mix("LIGHTEN", nodes.mix("SUBTRACT", light, nodes.driven("Knee", knee)), 0)
        bend = nodes.mix("MULTIPLY", over, nodes.driven("Bend", f"min(roll_off,1)/({tone.white:.4f}-{knee})"))
        kept = nodes.mix("DIVIDE", over, nodes.mix("ADD", bend, 1))
        return nodes.mix("ADD", nodes.mix("SUBTRACT", light, over), kept, label="Roll Off the Highlights")

    def on_objects(self, rendered: Any, rolls_off: bool) -> Any:
        """Both pictures are premultiplied."""
        nodes, view = self._nodes, self._own.object_view
        alpha, cover = self._alphas(rendered)
        light = nodes.mix("DIVIDE", rendered, cover)
        if view:
            toned = light = through_view(nodes, light, view)
        else:
            toned = self._rolled_off(light) if rolls_off else light
        room = nodes.mix("SUBTRACT", 1, self._black, 1 / self._look.tone.white, use_clamp=True)
        toned = nodes.mix("MULTIPLY", nodes.mix("MULTIPLY", toned, room), self._clear)
        toned = nodes.mix("MULTIPLY", nodes.mix("MIX", light, toned, self._on), cover)
        veiled = nodes.mix("ADD", toned, self._veil, nodes.math("MULTIPLY", alpha, self._on), label="Lift the Black")
        covering = nodes.add("CompositorNodeSetAlpha", {0: veiled, 1: alpha})
        compat.set_alpha_only(covering)
        soft = softened(nodes, self._plate, covering.outputs[0])
        alpha, cover = self._alphas(soft)
        grainy = grain.change(nodes, nodes.mix("DIVIDE", soft, cover), self._noise)
        return nodes.mix("ADD", soft, grainy, alpha, label="Add the Grain")

    def _alphas(self, picture: Any) -> tuple[Any, Any]:
        """Its alpha, and what to divide its colour by."""
        alpha = self._nodes.channels(picture)[3]
        return alpha, self._nodes.math("ADD", alpha, self._nodes.math("LESS_THAN", alpha, CLEAR))

    def on_shadow(self, factor: Any, rendered: Any, photo: Any) -> Any:
        """A factor on the photo, which stays exactly 1 where it was."""
        nodes = self._nodes
        # Behind an object the pass says nothing, so only what is seen of it is blurred.
        seen = nodes.math("MAXIMUM", nodes.math("SUBTRACT", 1, nodes.channels(rendered)[3]), CLEAR)
        taken = softened(nodes, self._plate, nodes.mix("MULTIPLY", nodes.mix("SUBTRACT", 1, factor), seen))
        taken = nodes.mix("DIVIDE", taken, softened(nodes, self._plate, seen), label="Light Taken Away")
        # Flare and haze lie in front of the ground, where no shadow reaches them.
        lost = nodes.mix("MULTIPLY", taken, nodes.mix("LIGHTEN", nodes.mix("SUBTRACT", photo, self._veil), 0))
        shaded = nodes.mix("SUBTRACT", photo, lost)
        # Darkening the photo weakens its grain, so that much is put back.
        weakened = nodes.math("DIVIDE", lost, nodes.math("MAXIMUM", photo, 1e-6), use_clamp=True)
        missing = nodes.math("SQRT", nodes.math("MULTIPLY", weakened, 0.9))
        lost = nodes.mix("SUBTRACT", lost, grain.change(nodes, shaded, self._noise), missing)
        return nodes.mix("SUBTRACT", 1, nodes.mix("DIVIDE", lost, nodes.mix("LIGHTEN", photo, 1e-6)), label="Shadow")


def _converted(nodes: Pixels, picture: Any, source: str, target: str) -> Any:
    return nodes.add(
        "CompositorNodeConvertColorSpace", {0: picture}, from_color_space=source, to_color_space=target
    ).outputs[0]


def can_show(view: str) -> bool:
    """Before Blender 5 the compositor knows only colour spaces, and a view may have none."""
    return view in colour_spaces.views() and (compat.FIVE or bool(colour_spaces.space_of_view(view)))


def through_view(nodes: Pixels, light: Any, view: str) -> Any:
    """The linear picture that sRGB shows as this view would show the light. An unknown view changes nothing."""
    if not can_show(view):
        return light
    if compat.FIVE:
        shown = compat.add_view(nodes.tree, light, colour_spaces.output().display, view)
    else:
        shown = _converted(nodes, light, colour_spaces.working(), colour_spaces.space_of_view(view) or "")
    return _converted(nodes, shown, colour_spaces.srgb(), colour_spaces.working())
