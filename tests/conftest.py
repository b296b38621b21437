import atexit
import os
import re
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import settings
from soldnet.model_core import requirements

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(exitstatus):
    """The bpy module can hang as Python ends, once its glTF add-on has run."""
    if "io_scene_gltf2.blender" in sys.modules:
        atexit.register(os._exit, exitstatus)
        atexit.register(sys.stdout.flush)


STAND_IN = "try: from . import body\nexcept ImportError: pass\n"
HAND_OVER = """
import importlib.machinery, importlib.util, sys
spec = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if "site-packages" in path])
sys.modules[__name__] = real = importlib.util.module_from_spec(spec)
spec.loader.exec_module(real)
"""


@pytest.fixture(scope="session")
def shared_data():
    """The public photos and panoramas, which are kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the data folder ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def estimator():
    """The shipped estimator, on the CPU."""
    from soldnet.model_core import Estimator

    return Estimator.load(device="cpu")


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """A folder of stand-ins for the worker's packages, which is all that pip can see.

    Importing one runs its `body.py`, if a test has added that to the wheel. All but torch then become the real package.
    """
    folder = tmp_path / "wheels"
    folder.mkdir()
    names = {module: re.split("[<>=]", need)[0] for module, need in requirements.LIBRARIES.items()}
    for module, name in (names | {"torch": "torch"}).items():
        version = f"{requirements.TORCH_VERSION}+cpu" if module == "torch" else "99"
        stem = f"{name.replace('-', '_')}-{version}"
        with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{module}/__init__.py", STAND_IN if module == "torch" else STAND_IN + HAND_OVER)
            wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}")
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
    for variable, value in {"NO_INDEX": "1", "FIND_LINKS": folder.as_uri(), "CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(f"PIP_{variable}", value)
    return folder
