"""The controls of the camera's look and of the shadows. Each is 1 at what was measured of the photo."""

from typing import Any, NamedTuple

MOST = 10


class Slider(NamedTuple):
    label: str
    default: Any
    description: str

    @property
    def settings(self) -> dict[str, Any]:
        """Of its custom property."""
        settings = {"description": self.description, "default": self.default}
        if isinstance(self.default, tuple):
            return settings | {"subtype": "COLOR", "min": 0, "max": 1}
        if isinstance(self.default, float):
            return settings | {"min": 0, "max": MOST, "soft_min": 0, "soft_max": 2, "step": 5}
        return settings


_SCALE = "0 is none, and 1 is as in the photo"
CAMERA = {
    "roll_off": Slider("Roll-Off", 1.0, f"How gently the objects' highlights fade into white. {_SCALE}"),
    "black_level": Slider("Black Level", 1.0, f"How far black is lifted. {_SCALE}"),
    "haze": Slider("Haze", 1.0, f"How much things fade with distance. {_SCALE}"),
    "blur": Slider("Blur", 1.0, f"The softness of the objects and their shadows. {_SCALE}"),
    "grain": Slider("Grain", 1.0, f"The noise on the objects and their shadows. {_SCALE}"),
}
SHADOW = {
    "shadow_density": Slider("Shadow Density", 1.0, f"How dark the objects' shadows are. {_SCALE}"),
    "shadow_tint": Slider("Shadow Colour", (1.0, 1.0, 1.0), "A tint for the objects' shadows. White adds none"),
}
SLIDERS = {"camera_look": Slider("Camera's Look", True, "Make the objects look as if this camera had taken them")}
SLIDERS |= CAMERA | SHADOW
