"""Where the worker's packages are."""

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from ...model_core import requirements

# Windows refuses a path of 260 characters. Staging adds 25 to the home folder, and the packages' own names up to 100.
LONGEST_HOME = 134


def folder_in(home: Path) -> Path:
    """Where the packages for this version of Python go, given the extension's own folder."""
    name = f"py{sys.version_info.major}{sys.version_info.minor}"
    if sys.platform == "win32" and len(str(home)) > LONGEST_HOME and not (home / name).exists():
        return Path(os.environ["LOCALAPPDATA"], "SOLD-Net", name)
    return home / name


def locate(own_folder: Path) -> dict[str, Path | None]:
    """The folder that holds each of the worker's modules, without importing any."""
    search = [str(own_folder), *sys.path]
    found: dict[str, Path | None] = dict.fromkeys(requirements.MODULES)
    for name in found:
        spec = PathFinder.find_spec(name, search)
        if spec and spec.origin:
            found[name] = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
    return found
