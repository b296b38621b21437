"""Things that stand in a city: glTF props, and plants, rocks and people made here. All are 1 unit tall."""

import re
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core import SoldNetError
from . import materials
from .mesh import Mesh, grid_quads

# The first pattern that a file's name matches gives its kind and its height in metres.
KINDS = [
    (r"truck|van|bus(?!h)", "car", 2.3),
    (r"car|sedan|suv|hatchback", "car", 1.5),
    (r"tree|pine|palm", "tree", 7.0),
    (r"light", "pole", 4.5),
    (r"dumpster|bike", "clutter", 1.2),
    (r"", "clutter", 0.8),
]


def load(folder: Path) -> dict[str, list[tuple[Any, float]]]:
    """kind -> (mesh, height) for each glTF file under the folder. Each mesh lies along Y."""
    props: dict[str, list[tuple[Any, float]]] = {kind: [] for _, kind, _ in KINDS}
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".gltf", ".glb")):
        try:
            bpy.ops.import_scene.gltf(filepath=str(path), loglevel=40)
        except RuntimeError as error:
            raise SoldNetError(f"{path} cannot be imported: {error}") from error
        context: Any = bpy.context
        parts = [part for part in context.selected_objects if part.type == "MESH"]
        context.view_layer.objects.active = parts[0]
        bpy.ops.object.make_single_user(obdata=True)
        if len(parts) > 1:
            bpy.ops.object.join()
        mesh = parts[0].data
        mesh.transform(parts[0].matrix_world)
        points = np.empty((len(mesh.vertices), 3), np.float32)
        mesh.vertices.foreach_get("co", points.ravel())
        extent = np.ptp(points, axis=0)
        points = (points - points.min(0) - extent * (0.5, 0.5, 0)) / extent[2]
        if extent[0] > extent[1]:
            points = points[:, [1, 0, 2]] * (-1, 1, 1)
        mesh.vertices.foreach_set("co", points.astype(np.float32).ravel())
        mesh.update()
        mesh.use_fake_user = True
        for material in filter(None, mesh.materials):
            _make_plain(material)
        bpy.data.batch_remove(list(bpy.data.objects))
        kind, height = next((kind, height) for names, kind, height in KINDS if re.search(names, path.stem, re.I))
        props[kind].append((mesh, height))
    return props


def _make_plain(material: Any) -> None:
    """Game assets are often left metallic, or made to glow. The sun and the sky must be the only lights."""
    material.cycles.emission_sampling = "NONE"
    for node in material.node_tree.nodes:
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Metallic"].default_value = node.inputs["Emission Strength"].default_value = 0
            node.inputs["Roughness"].default_value = 0.4


def _leaves(rng: np.random.Generator, centres: np.ndarray, size: float) -> np.ndarray:
    along, across = rng.normal(size=(2, len(centres), 3)) * (1, 1, 0.7) * size
    return np.stack([centres - along, centres - 0.6 * across, centres + along, centres + 0.6 * across], 1)


def tree(rng: np.random.Generator, bark: Any, foliage: Any, bare: bool) -> Any:
    mesh = Mesh()
    crown, spread, trunk = rng.uniform(0.2, 0.45), rng.uniform(0.18, 0.45), rng.uniform(0.012, 0.03)
    conifer = rng.random() < 0.25
    mesh.rod((0, 0, 0), (0, 0, 0.92), [1.3 * trunk, trunk, 0.8 * trunk, 0.4 * trunk, 0], bark)
    for _ in range(rng.integers(28, 50)):
        level, angle = rng.random(), rng.uniform(0, 2 * np.pi)
        reach = (
            spread * (0.7 * (1 - level) if conifer else np.sin(np.pi * (0.15 + 0.8 * level))) * rng.uniform(0.5, 1.1)
        )
        tip = np.array([reach * np.cos(angle), reach * np.sin(angle), crown + level * (1 - crown)])
        root = np.array([0, 0, tip[2] + 0.02 if conifer else max(0.7 * crown, tip[2] - reach - 0.1)])
        mesh.rod(root, tip, [0.35 * trunk, 0.08 * trunk], bark, sides=4)
        if bare and not conifer:
            for along in rng.uniform(0.4, 1, 7):
                fork = root + along * (tip - root)
                mesh.rod(fork, fork + rng.normal((0, 0, 0.05), 0.06), [0.12 * trunk, 0], bark, sides=3)
        else:
            along = rng.uniform(0.2 if conifer else 0.75, 1, (130, 1))
            centres = root + along * (tip - root) + rng.normal(size=(130, 3)) * (0.018 if conifer else 0.04)
            mesh.quads(_leaves(rng, centres, 0.012), foliage)
    return mesh.build("tree")


def bush(rng: np.random.Generator, foliage: Any) -> Any:
    mesh = Mesh()
    clumps = rng.uniform((-0.45, -0.45, 0.2), (0.45, 0.45, 0.75), (12, 1, 3))
    mesh.quads(_leaves(rng, (clumps + rng.normal(0, 0.14, (12, 160, 3))).reshape(-1, 3), 0.04), foliage)
    return mesh.build("bush")


def hedge(rng: np.random.Generator, foliage: Any) -> Any:
    """A clipped length, along Y."""
    mesh, size = Mesh(), np.array([0.6, 4, 0.95])
    mesh.boxes((0, 0, -0.3), list(size * (0.8, 0.97, 1.25)), foliage)
    points = rng.uniform(-1, 1, (5000, 3))
    points /= np.abs(points).max(1, keepdims=True)
    mesh.quads(_leaves(rng, (points + np.array([0, 0, 1])) * size / 2, 0.035), foliage)
    return mesh.build("hedge")


def tufts(rng: np.random.Generator, foliage: Any) -> Any:
    """A patch of long grass."""
    mesh = Mesh()
    roots = (rng.normal(0, 3.5, (50, 1, 3)) + rng.normal(0, 0.25, (50, 30, 3))).reshape(-1, 3) * (1, 1, 0)
    tips = roots + rng.normal((0, 0, 0.7), 0.25, roots.shape)
    width = rng.normal(0, 0.018, roots.shape) * (1, 1, 0)
    mesh.quads(np.stack([roots - width, roots + width, tips + 0.2 * width, tips - 0.2 * width], 1), foliage)
    return mesh.build("tufts")


def rock(rng: np.random.Generator, stone: Any) -> Any:
    mesh = Mesh()
    latitude, longitude = np.meshgrid(np.linspace(-0.5, np.pi / 2, 9), np.linspace(0, 2 * np.pi, 17), indexing="ij")
    points = np.stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], -1
    )
    lumps = np.sin(points @ rng.normal(0, 2.5, (3, 8)) + rng.uniform(0, 6, 8)).mean(-1, keepdims=True)
    mesh.quads(grid_quads(points * (1 + 0.7 * lumps) * (rng.uniform(0.8, 1.8), 1, 1)), stone)
    return mesh.build("rock")


def person(rng: np.random.Generator) -> Any:
    mesh = Mesh()
    shirt, trousers, stride = materials.paint(rng, 0.9), materials.paint(rng, 0.9), rng.uniform(0, 0.14)
    for side in (-1, 1):
        mesh.rod((0.06 * side, stride * side, 0), (0.05 * side, 0, 0.52), [0.03, 0.036, 0.055], trousers)
        mesh.rod((0.15 * side, -stride * side, 0.45), (0.11 * side, 0, 0.82), [0.02, 0.026, 0.033], shirt)
    mesh.rod((0, 0, 0.48), (0, 0, 0.86), [0.095, 0.09, 0.09, 0.1, 0.105, 0.03], shirt)
    skin = materials.plain(np.array([0.6, 0.38, 0.28]) * rng.uniform(0.15, 1))
    mesh.rod((0, 0, 0.85), (0, 0, 1), [0.025, 0.045, 0.058, 0.052, 0.01], skin)
    return mesh.build("person")
