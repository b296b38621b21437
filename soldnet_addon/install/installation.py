"""Installing the worker's packages into a folder of our own. Nothing here uses bpy."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...model_core import requirements, wheels
from ...model_core.errors import SoldNetError
from ...model_core.worker import launch
from .builds import TorchBuild, detect_build

STAGING_PREFIX = "installing-"
ABANDONED_AFTER = 24 * 3600  # seconds; a younger staging folder may belong to another running Blender


class Installation(threading.Thread):
    """Installs into a staging folder, checks the result, and only then renames it to `folder`."""

    def __init__(self, folder: Path, *, cpu_only: bool = False) -> None:
        super().__init__(daemon=True)
        self.folder = folder
        self.log = folder.parent / "install.log"
        self.error: str | None = None
        self.note = ""  # why the build leaves this computer's graphics card unused
        self.cancelled = threading.Event()
        self._cpu_only = cpu_only
        self._stage = 0.0, "Starting"

    def run(self) -> None:
        try:
            self._install()
        except (OSError, zipfile.BadZipFile, SoldNetError) as error:
            self.error = None if self.cancelled.is_set() else failure_cause(str(error))

    def cancel(self) -> None:
        """Ask the thread to stop and remove what it has fetched."""
        self.cancelled.set()

    def progress(self) -> tuple[float, str]:
        """The share done, and a short line for a progress bar."""
        return (self._stage[0], "Cancelling") if self.cancelled.is_set() else self._stage

    def _install(self) -> None:
        home = self.folder.parent
        home.mkdir(parents=True, exist_ok=True)
        self.log.write_bytes(b"")
        build = detect_build(self._cpu_only)
        self.note = build.note
        launch.require_runtime()  # before a long download, not after it
        for staging in home.glob(f"{STAGING_PREFIX}*"):
            if time.time() - staging.stat().st_mtime > ABANDONED_AFTER:
                shutil.rmtree(staging, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=home, ignore_cleanup_errors=True) as name:
            staging = Path(name)
            self._download(build, staging)
            self._unpack(list(staging.glob("*.whl")), staging / "new")
            self._stage = 0.95, "Checking the packages"
            self._call(["-m", "model_core.worker.self_test"], launch.environment([staging / "new"]))
            self._swap(staging / "new", staging / "old")

    def _download(self, build: TorchBuild, staging: Path) -> None:
        def measure() -> None:
            with suppress(OSError):  # pip removes its files as it goes
                done = sum(wheel.stat().st_size for wheel in staging.glob("pip-unpack-*/*.whl")) / 1e6
                share = 0.8 * min(done / build.download_mb, 1)
                self._stage = max(self._stage, (share, f"Downloading for {build.label}: {done:.0f} MB"))

        pip = ["-I", "-m", "pip", "download", "--dest", str(staging), "--only-binary=:all:"]
        pip += ["--no-input", "--no-cache-dir", "--disable-pip-version-check"]
        pip += [*requirements.torch_arguments(build.tag), *requirements.LIBRARIES.values()]
        self._call(pip, launch.environment([]) | {"TMPDIR": str(staging), "PIP_REQUIRE_VIRTUALENV": "0"}, measure)

    def _unpack(self, downloads: list[Path], packages: Path) -> None:
        """pip would unpack every file under its own name, and some of PyTorch's are too long for Windows."""
        for index, wheel in enumerate(downloads):
            self._stage = 0.8 + 0.15 * index / len(downloads), "Unpacking"
            with zipfile.ZipFile(wheel) as archive:
                for member in wheels.members(archive):
                    if self.cancelled.is_set():
                        raise SoldNetError("Cancelled")
                    archive.extract(member, packages)
            wheel.unlink()

    def _swap(self, new: Path, old: Path) -> None:
        try:
            if self.folder.exists():
                self.folder.rename(old)
            new.rename(self.folder)
        except OSError as error:
            if old.exists():
                old.rename(self.folder)
            raise SoldNetError(f"The packages are in use. Close any other Blender and try again ({error})") from error

    def _call(self, arguments: list[str], variables: dict[str, str], watch: Callable[[], None] | None = None) -> None:
        """Run Blender's Python to the end, or until cancelled."""
        start = self.log.stat().st_size
        with (
            self.log.open("ab") as log,
            subprocess.Popen(
                [sys.executable, "-s", "-u", "-P", "-X", "utf8", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=variables,
                creationflags=launch.NO_WINDOW,
            ) as process,
        ):
            while process.poll() is None and not self.cancelled.wait(0.2):
                if watch:
                    watch()
            process.kill()
        if process.returncode or self.cancelled.is_set():
            raise SoldNetError(self.log.read_bytes()[start:].decode(errors="replace"))


def under_way() -> bool:
    """Whether this Blender is installing now."""
    return any(isinstance(thread, Installation) for thread in threading.enumerate())


def failure_cause(log: str) -> str:
    """The sentence that best explains an error, or the output of a failed run of pip or Python."""
    if "No space left" in log or "not enough space" in log:
        return "The disk is full"
    if "Retrying (" in log and "No matching distribution" in log:
        return "The package servers cannot be reached. Check the internet connection"
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")]
    return (errors or lines or ["Python stopped without a message"])[-1]
