"""The worker's packages fit under Windows' limit on paths, and in Blender's way of unpacking wheels."""

import csv
import zipfile
from importlib import metadata
from pathlib import PureWindowsPath

import pytest
from packaging.requirements import Requirement
from soldnet.model_core import requirements, wheels

pytest.importorskip("bpy")
from soldnet.soldnet_addon.install import installation, packages

USER = PureWindowsPath("C:/Users", "x" * 20)
EXTENSIONS = USER / "AppData/Roaming/Blender Foundation/Blender/4.5/extensions"
HOMES = [EXTENSIONS / ".user" / repository / "soldnet" for repository in ("user_default", "blender_org")]
OTHER_HOMES = [PureWindowsPath("C:/" + "x" * (packages.LONGEST_HOME - 3)), USER / "AppData/Local/SOLD-Net"]
STAGING = f"{installation.STAGING_PREFIX}12345678/new"
NOT_LINUX = {"extra": "", "platform_system": "Windows"}  # where PyTorch needs none of NVIDIA's packages
OFFLINE = EXTENSIONS / ".local/lib/python3.11/site-packages"


@pytest.fixture(scope="module")
def real_names():
    """The files in the wheels of torch, the libraries and all that they need, as installed here."""
    waiting, names = [Requirement(need) for need in ("torch", *requirements.LIBRARIES.values())], {}
    while waiting:
        need = waiting.pop()
        if need.name not in names and (not need.marker or need.marker.evaluate(NOT_LINUX)):
            names[need.name] = [str(path) for path in metadata.files(need.name) if path.suffix != ".pyc"]
            waiting += map(Requirement, metadata.requires(need.name) or [])
    return [name for files in names.values() for name in files]


def fits(folder, names):
    return all(len(str(path := folder / name)) < 260 and len(str(path.parent)) < 248 for name in names)


def test_the_real_packages_fit_on_windows_for_a_long_user_name(real_names):
    assert not fits(OTHER_HOMES[0] / STAGING, real_names)
    names = [name for name in map(wheels.placed, real_names) if name]
    assert fits(OFFLINE, names)
    longest = sorted(names, key=len)[-500:]
    for home in HOMES + OTHER_HOMES:
        assert len(str(home)) <= packages.LONGEST_HOME
        assert fits(home / STAGING, longest) and fits(home / "py311", longest)
    compiled = [f"__pycache__/{name[:-3]}.cpython-311.pyc" for name in longest if name.endswith(".py")]
    assert fits(HOMES[0] / "py311", compiled) and fits(OFFLINE, compiled)


def test_every_module_and_licence_is_kept(real_names):
    needed = [name for name in real_names if not name.startswith("torch/include/")]
    assert len(set(map(wheels.placed, needed)) - {None}) == len(set(needed))


def test_a_repacked_wheel_needs_only_unzipping(tmp_path):
    nested = "heif-1.dist-info/licenses/third_party/a/b/COPYING"
    names = ["heif/__init__.py", "heif-1.data/platlib/libheif.dll", "heif-1.data/data/man.1", nested]
    with zipfile.ZipFile(path := tmp_path / "heif.whl", "w") as wheel:
        for name in names:
            wheel.writestr(name, name)
        wheel.writestr(
            "heif-1.dist-info/RECORD", "".join(f"{name},,\n" for name in [*names, "heif-1.dist-info/RECORD"])
        )
    wheels.repack(path)
    with zipfile.ZipFile(path) as wheel:
        assert wheel.read("libheif.dll").decode() == names[1] and wheel.read(wheels.placed(nested)).decode() == nested
        listed = [row[0] for row in csv.reader(wheel.read("heif-1.dist-info/RECORD").decode().splitlines())]
        assert listed == wheel.namelist() and len(listed) == 4
