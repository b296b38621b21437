"""Random materials from a folder of PBR texture sets, sorted into uses by their names."""

import colorsys
import re
from pathlib import Path
from typing import Any

import bpy
import imageio.v3 as iio
import numpy as np

from ...model_core import SoldNetError, colour

# use: (names that suit it, metres that one tile spans, the albedo that real ones have)
USES = {
    "road": (r"asphalt(?!_snow)", (1.5, 5), (0.06, 0.24)),
    "paving": (r"paving|concrete|floor|^tiles|gravel|asphalt_0", (1, 3.5), (0.12, 0.42)),
    "grass": (r"grass|ground003", (1, 4), (0.07, 0.2)),
    "soil": (r"ground|gravel|sand|rock", (1.5, 5), (0.09, 0.38)),
    "snow": (r"snow", (2, 6), (0.55, 0.85)),
    "wall": (r"brick(?!_floor)|concrete|plaster|wall|siding|steel", (1.5, 4), (0.14, 0.65)),
    "facade": (r"facade", (10, 22), (0.1, 0.35)),
    "roof": (r"roof|steel", (2, 4), (0.07, 0.25)),
    "wood": (r"plank|wood|bark", (1, 2), (0.08, 0.3)),
    "bark": (r"bark", (0.6, 1.5), (0.06, 0.2)),
}


def _new(name: str) -> tuple[Any, Any, Any]:
    material: Any = bpy.data.materials.new(name)
    material.use_nodes = True
    return material, material.node_tree, material.node_tree.nodes["Principled BSDF"]


def _node(tree: Any, kind: str, inputs: dict[Any, Any], **settings: Any) -> Any:
    """A shader node whose inputs are values or other nodes' sockets."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(node, name, value)
    for name, value in inputs.items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value
    return node


def _green_points_down(path: Path) -> bool:
    """Whether a normal map has DirectX's convention. Only the right sign makes its slopes those of a surface."""
    normals = iio.imread(path, mode="RGB").astype(np.float32)
    return bool((np.gradient(normals[..., 0], axis=0) * np.gradient(normals[..., 1], axis=1)).sum() > 0)


class Materials:
    """Each subfolder holds color.jpg, and may hold normal.jpg and roughness.jpg."""

    def __init__(self, folder: Path) -> None:
        sets = sorted(path.parent for path in folder.glob("*/color.jpg") if not path.with_stem("opacity").exists())
        if not sets:
            raise SoldNetError(f"{folder} holds no materials: each needs a subfolder with a color.jpg")
        self._sets = {
            use: [path for path in sets if re.search(names, path.name, re.IGNORECASE)] or sets
            for use, (names, _, _) in USES.items()
        }
        self._albedo = {
            path: float(colour.luminance(colour.bytes_to_linear(iio.imread(path / "color.jpg", mode="RGB"))).mean())
            for path in sets
        }
        self._flipped = {
            path for path in sets if (path / "normal.jpg").exists() and _green_points_down(path / "normal.jpg")
        }

    def textured(self, rng: np.random.Generator, use: str, wet: bool = False) -> Any:
        _, tile, albedo = USES[use]
        folder = self._sets[use][rng.integers(len(self._sets[use]))]
        material, tree, surface = _new(use)
        metres = _node(tree, "TexCoord", {}).outputs["UV"]
        uv = _node(tree, "VectorMath", {0: metres, "Scale": 1 / rng.uniform(*tile)}, operation="SCALE").outputs[0]

        def texture(name: str) -> Any:
            image: Any = bpy.data.images.load(str(folder / f"{name}.jpg"), check_existing=True)
            image.colorspace_settings.name = "sRGB" if name == "color" else "Non-Color"
            return _node(tree, "TexImage", {"Vector": uv}, image=image).outputs["Color"]

        # Stains and patches hide the tiling, and show that a dark patch need not be a shadow.
        settings = {"Vector": metres, "Scale": np.exp(rng.uniform(-2.5, 0)), "Detail": 3, "Roughness": 0.65}
        stains = _node(tree, "TexNoise", settings, noise_dimensions="2D").outputs["Fac"]
        gain = np.exp(rng.uniform(*np.log(albedo))) / self._albedo[folder] * (0.6 if wet else 1)
        spread, edge = rng.uniform(0.05, 0.35), rng.choice([0.02, 0.12, 0.25], p=[0.15, 0.35, 0.5])
        ranges = {0: stains, 1: 0.5 - edge, 2: 0.5 + edge, 3: gain * (1 - spread), 4: gain * (1 + spread)}
        settings = {
            "Hue": 0.5 + (rng.uniform(-0.11, 0.02) if use == "grass" else rng.normal(0, 0.012)),
            "Saturation": rng.uniform(0.2, 0.9) if use in ("road", "paving") else rng.uniform(0.6, 1.2),
            "Value": _node(tree, "MapRange", ranges).outputs[0],
            "Color": texture("color"),
        }
        tinted = _node(tree, "HueSaturation", settings).outputs[0]
        base = _node(tree, "VectorMath", {0: tinted, 1: (0.9, 0.9, 0.9)}, operation="MINIMUM")
        tree.links.new(base.outputs[0], surface.inputs["Base Color"])

        surface.inputs["Specular IOR Level"].default_value = 0.05 if use in ("grass", "soil") else rng.uniform(0.1, 0.4)
        roughness = (0.1, 0.35) if wet else (0.15, 0.6) if use == "facade" else (0.6, 1)
        smooth = texture("roughness") if (folder / "roughness.jpg").exists() else stains
        ranged = _node(tree, "MapRange", {0: smooth, 3: roughness[0], 4: roughness[1]})
        tree.links.new(ranged.outputs[0], surface.inputs["Roughness"])
        if (folder / "normal.jpg").exists():
            normal = texture("normal")
            if folder in self._flipped:
                flip = {0: normal, 1: (1, -1, 1), 2: (0, 1, 0)}
                normal = _node(tree, "VectorMath", flip, operation="MULTIPLY_ADD").outputs[0]
            bumps = _node(tree, "NormalMap", {"Color": normal, "Strength": 0.3 if wet else rng.uniform(0.5, 1.3)})
            tree.links.new(bumps.outputs[0], surface.inputs["Normal"])
        return material


def plain(rgb: Any, roughness: float = 0.7, metallic: float = 0) -> Any:
    material, _, surface = _new("plain")
    surface.inputs["Base Color"].default_value = (*rgb, 1)
    surface.inputs["Roughness"].default_value = roughness
    surface.inputs["Metallic"].default_value = metallic
    return material


def paint(rng: np.random.Generator, roughness: float = 0.6) -> Any:
    """A colour of the kind found on signs, clothes and doors: mostly muted, now and then vivid."""
    return plain(colorsys.hsv_to_rgb(rng.random(), rng.random() ** 2, 0.02 + 0.75 * rng.random() ** 1.5), roughness)


def plaster(rng: np.random.Generator) -> Any:
    return plain(
        colorsys.hsv_to_rgb(rng.normal(0.09, 0.04) % 1, 0.65 * rng.random() ** 1.5, rng.uniform(0.45, 0.85)), 0.9
    )


def bold(rng: np.random.Generator) -> Any:
    """A wall that is painted a strong colour, most often a warm one."""
    hue = rng.random() if rng.random() < 0.5 else rng.normal(0.03, 0.05) % 1
    return plain(colorsys.hsv_to_rgb(hue, rng.uniform(0.5, 0.95), rng.uniform(0.3, 0.75)), 0.9)


def foliage(rng: np.random.Generator, hues: tuple[float, float]) -> Any:
    """Leaves that let some light through, each plant in its own shade."""
    material, tree, _ = _new("foliage")
    plant = _node(tree, "ObjectInfo", {}).outputs["Random"]
    green = (*colorsys.hsv_to_rgb(rng.uniform(*hues), rng.uniform(0.55, 0.9), rng.uniform(0.09, 0.24)), 1)
    value = _node(tree, "MapRange", {0: plant, 3: 0.65, 4: 1.35}).outputs[0]
    leaf = _node(tree, "HueSaturation", {"Color": green, "Value": value}).outputs[0]
    front, back = (_node(tree, kind, {"Color": leaf}).outputs[0] for kind in ("BsdfDiffuse", "BsdfTranslucent"))
    both = _node(tree, "MixShader", {0: 0.3, 1: front, 2: back})
    tree.links.new(both.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    return material
