"""`soldnet extension`: build the zip that Blender installs."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from ..model_core import requirements, wheels
from ..model_core.errors import SoldNetError
from ..model_core.files import written_whole

ROOT = Path(__file__).resolve().parents[1]
CONTENTS = (
    "__init__.py",
    "LICENSE",
    "pyproject.toml",
    "soldnet_addon/**/*.py",
    "model_core/**/*.py",
    "model_core/weights/*",
)
MANIFEST = "blender_manifest.toml"
BACKBONE = "model_core/weights/backbone.safetensors"

# Blender's name for a platform -> Python's name for it, and the wheel tags that Blender runs on there.
PLATFORMS = {
    "linux-x64": ("Linux", [f"manylinux_2_{minor}_x86_64" for minor in range(17, 29)] + ["manylinux2014_x86_64"]),
    "windows-x64": ("Windows", ["win_amd64"]),
    "macos-arm64": ("Darwin", ["macosx_14_0_arm64"]),
}
# Python -> the first Blender that has it, and the first that no longer does.
PYTHONS = {"3.11": ("4.2.0", "5.1.0"), "3.13": ("5.1.0", None)}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("extension", help="build the zip that Blender installs")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.zip")
    parser.add_argument("--platform", choices=PLATFORMS, help="put CPU PyTorch inside, for offline use")
    parser.add_argument(
        "--python",
        choices=PYTHONS,
        default="3.11",
        help="with --platform: 3.11 for Blender 4.2 to 5.0 (default), 3.13 for 5.1 and later",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    build(arguments.out, arguments.platform, arguments.python)
    print(f"Wrote {arguments.out} ({arguments.out.stat().st_size / 1e6:.0f} MB)")


def build(out: Path, platform: str | None = None, python: str = "3.11") -> None:
    """Write the extension with its weights and backbone, and for a `platform` the worker's packages too."""
    from ..model_core.weights import export_backbone

    if out.suffix.lower() != ".zip" or out.is_dir():
        raise SoldNetError(f"The extension must be written to a file ending in .zip, not to '{out}'")
    files = {path.relative_to(ROOT).as_posix(): path for pattern in CONTENTS for path in ROOT.glob(pattern)}
    manifest = (ROOT / MANIFEST).read_text("utf-8")
    with tempfile.TemporaryDirectory() as scratch, written_whole(out) as partial:
        files[BACKBONE] = Path(scratch, "backbone.safetensors")
        export_backbone(files[BACKBONE])
        if platform:
            bundled = {f"wheels/{path.name}": path for path in _download(Path(scratch), platform, python)}
            for path in bundled.values():
                wheels.repack(path)
            manifest = _bundled_manifest(manifest, sorted(bundled), platform, python)
            files |= bundled
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, manifest)
            for name, path in sorted(files.items()):
                if path.is_file():
                    incompressible = path.suffix in (".whl", ".safetensors")
                    archive.write(path, name, zipfile.ZIP_STORED if incompressible else None)


def _download(folder: Path, platform: str, python: str) -> list[Path]:
    """Fetch the worker's wheels, except NumPy, which Blender has."""
    system, tags = PLATFORMS[platform]
    pip = [sys.executable, "-m", "pip", "download", "--dest", str(folder), "--only-binary=:all:"]
    pip += ["--python-version", python, *(f"--platform={tag}" for tag in tags)]

    def fetch(*arguments: str) -> None:
        if subprocess.run([*pip, *arguments]).returncode:
            raise SoldNetError(f"pip could not fetch the packages for {platform} and Python {python}")

    # pip judges conditional requirements by this computer, and on Linux would add CUDA to a Mac's wheels.
    fetch("--no-deps", *requirements.torch_arguments(requirements.cpu_build(system)))
    with zipfile.ZipFile(next(folder.glob("torch-*.whl"))) as wheel:
        info: Any = next(path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
        unconditional = [need for need in PathDistribution(info).requires or [] if ";" not in need]
    fetch(*unconditional, *requirements.LIBRARIES.values())
    return [path for path in folder.glob("*.whl") if not path.name.startswith("numpy-")]


def _bundled_manifest(manifest: str, names: list[str], platform: str, python: str) -> str:
    first, end = PYTHONS[python]
    keys = {
        "blender_version_min": first,
        "blender_version_max": end,
        "platforms": [platform],
        "wheels": [f"./{name}" for name in names],
    }
    lines = "\n".join(f"{key} = {json.dumps(value)}" for key, value in keys.items() if value)
    return re.sub(r"(?m)^blender_version_min = .*$", lambda _: lines, manifest)
