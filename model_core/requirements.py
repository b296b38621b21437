"""The packages that the worker needs beyond Blender's Python, read from their one home, pyproject.toml."""

import re
import tomllib
from pathlib import Path

_PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
_DECLARED = {re.split(r"[^\w.-]", need)[0]: need for need in _PROJECT["project"]["dependencies"]}

TORCH_VERSION: str = _PROJECT["tool"]["soldnet"]["torch"]
LAST_TORCH: dict[str, str] = _PROJECT["tool"]["soldnet"]["last-torch"]
TORCH_INDEX = "https://download.pytorch.org/whl"

# Import name -> requirement, apart from torch, whose build depends on the machine.
LIBRARIES: dict[str, str] = {module: _DECLARED[name] for name, module in _PROJECT["tool"]["soldnet"]["worker"].items()}
MODULES = ("torch", *LIBRARIES)


def cpu_build(system: str) -> str | None:
    """The build without CUDA, for a `platform.system()`. Only on Linux is that not PyPI's own."""
    return "cpu" if system == "Linux" else None


def torch_arguments(build: str | None) -> list[str]:
    """How to ask pip for a build: "cpu", a CUDA tag such as "cu132", or None for PyPI's own."""
    if build is None:
        return [f"torch=={TORCH_VERSION}"]
    return ["--extra-index-url", f"{TORCH_INDEX}/{build}", f"torch=={LAST_TORCH.get(build, TORCH_VERSION)}+{build}"]
