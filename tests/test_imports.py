"""Imports run one way: soldnet_addon -> model_core <- training."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if getattr(node, "module", None) else [alias.name for alias in node.names]
            yield from (name.removeprefix("soldnet.").partition(".")[0] for name in names)


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("model_core", {"bpy", "mathutils", "soldnet_addon", "training", "cli", "lightning"}),
        ("soldnet_addon", {"training", "cli", "torch", "PIL", "OpenEXR"}),
        ("training", {"soldnet_addon", "cli"}),
    ],
)
def test_a_package_keeps_to_its_side(package, forbidden):
    assert not [(path, name) for path in (ROOT / package).rglob("*.py") for name in imported(path) if name in forbidden]


def _modules():
    paths = [
        path
        for package in ("cli", "model_core", "soldnet_addon", "training")
        for path in (ROOT / package).rglob("*.py")
    ]
    return {".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path for path in paths}


def _relative_imports(name, path, modules):
    """Wherever they stand: in functions and under TYPE_CHECKING too."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = ".".join([*package[: len(package) - node.level + 1], *filter(None, [node.module])])
            targets = (f"{base}.{alias.name}".lstrip(".") for alias in node.names)
            yield from {target if target in modules else base for target in targets} & modules.keys() - {name}


def test_no_import_goes_round_in_a_circle():
    modules = _modules()
    graph = {name: set(_relative_imports(name, path, modules)) for name, path in modules.items()}
    assert "model_core.panorama" in graph["model_core.camera"]
    graphlib.TopologicalSorter(graph).prepare()  # raises CycleError, which names the modules


def test_blenders_process_needs_numpy_alone():
    pytest.importorskip("bpy")
    script = (
        "import sys, soldnet.soldnet_addon.api; assert not {'torch', 'PIL', 'OpenEXR', 'imageio'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
