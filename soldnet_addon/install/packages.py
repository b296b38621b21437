"""Where the worker's packages are."""

import sys
from importlib.machinery import PathFinder
from pathlib import Path

from ...model_core import requirements


def locate(own_folder: Path) -> dict[str, Path | None]:
    """The folder that holds each of the worker's modules, without importing any."""
    search = [str(own_folder), *sys.path]
    found: dict[str, Path | None] = dict.fromkeys(requirements.MODULES)
    for name in found:
        spec = PathFinder.find_spec(name, search)
        if spec and spec.origin:
            found[name] = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
    return found
