"""A Windows Python with Blender in it, under Wine. What is downloaded is kept in the user's cache folder."""

import os
import shutil
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from soldnet.model_core import requirements

USER = "a-twenty-letter-name"
TARGET = ["--only-binary=:all:", "--python-version=3.11", "--platform=win_amd64"]
BLENDER = ["bpy==4.2.*", "numpy==1.26.4"]  # the oldest that is supported, which unpacks wheels least well
COMMAND_LINE = ["imageio", "tqdm", "colorama"]
TORCH = f"torch=={requirements.TORCH_VERSION}"
# pip would judge torch's needs by this system. Newer NumPy and safetensors call functions that Wine 8 lacks.
WORKER = ["filelock", "fsspec", "jinja2", "networkx", "setuptools", "sympy", "typing-extensions", "numpy==1.26.4"]
WORKER += ["safetensors==0.4.2", *requirements.LIBRARIES.values()]
RUNTIME = "ucrtbase,msvcp140,msvcp140_atomic_wait,vcruntime140,vcruntime140_1"  # Microsoft's, in place of Wine's


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, *TARGET], check=True)


@pytest.fixture(scope="session")
def downloads():
    """A folder with `python`, and the worker's `wheels`."""
    key = zlib.crc32(" ".join([TORCH, *BLENDER, *COMMAND_LINE, *WORKER]).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "soldnet", "windows")
    folder = cache / f"{key:08x}"
    python, packages = folder / "python", folder / "python/Lib/site-packages"
    if not (folder / "whole").exists():
        shutil.rmtree(cache, ignore_errors=True)
        conda = ["micromamba", "create", "--yes", "--prefix", python, "--platform=win-64", "--channel=conda-forge"]
        subprocess.run([*conda, "--override-channels", "python=3.11"], check=True)
        shutil.rmtree(python / "lib", ignore_errors=True)  # laid out for Linux, and Wine would confuse it with Lib
        pip("install", "--no-compile", "--target", packages, "pip", *BLENDER, *COMMAND_LINE)
        shutil.rmtree(packages / "PIL")  # imageio brought it, and Blender has none
        pip("download", "--dest", folder / "wheels", "--no-deps", TORCH)
        pip("download", "--dest", folder / "wheels", *WORKER)
        (folder / "whole").touch()
    shutil.copy(Path(__file__).with_name("path_limit.py"), packages / "sitecustomize.py")
    return folder


@dataclass(frozen=True)
class Windows:
    program: Path
    variables: dict[str, str]

    @staticmethod
    def path(path):
        return "Z:" + str(path).replace("/", "\\")

    @property
    def blender_folder(self):
        return Path(self.variables["WINEPREFIX"], "drive_c/users", USER, "AppData/Roaming/Blender Foundation")

    def python(self, *arguments, **variables):
        """Run it to the end, with its output redirected. Paths are given to it as Windows names them."""
        words = [self.path(word) if isinstance(word, Path) else word for word in arguments]
        return subprocess.run(
            ["wine", self.program, *words],
            env=self.variables | variables,
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=3600,
        )


@pytest.fixture(scope="session")
def windows(downloads, tmp_path_factory):
    """A new Windows 10 with no way to a package server or to the hub."""
    prefix = tmp_path_factory.mktemp("wine")
    ours = ("PYTHON", "PIP_", "HF_", "SOLDNET_", "BLENDER_", "WINE", "DISPLAY")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
        "USER": USER,
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEPATH": Windows.path(downloads / "python/Library/bin"),
        "WINEDLLOVERRIDES": f"mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d;{RUNTIME}=n,b",
        "KMP_AFFINITY": "disabled",  # OpenMP would ask about NUMA, which Wine 8 cannot answer
        "HF_HUB_OFFLINE": "1",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": Windows.path(downloads / "wheels"),
    }
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=variables, check=True)
    yield Windows(downloads / "python/python.exe", variables)
    subprocess.run(["wineserver", "--kill"], env=variables)
    shutil.rmtree(prefix, ignore_errors=True)
