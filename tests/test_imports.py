"""Imports run one way: soldnet_addon -> model_core <- training."""

import ast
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


def test_blenders_process_needs_numpy_alone():
    pytest.importorskip("bpy")
    script = (
        "import sys, soldnet.soldnet_addon.api; assert not {'torch', 'PIL', 'OpenEXR', 'imageio'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
