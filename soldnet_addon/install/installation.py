"""Installing the worker's packages into a folder of our own. Nothing here uses bpy."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from ...model_core import requirements
from ...model_core.errors import SoldNetError
from ...model_core.worker.launch import NO_WINDOW, clean_environment
from .builds import CPU, MPS, detect_build

STAGING_PREFIX = "installing-"
ABANDONED_AFTER = 24 * 3600  # seconds; a younger staging folder may belong to another running Blender


class Installation(threading.Thread):
    """Installs into a staging folder, checks the result, and only then renames it to `folder`."""

    def __init__(self, folder: Path, *, cpu_only: bool = False) -> None:
        super().__init__(daemon=True)
        self.folder = folder
        self.log = folder.parent / "install.log"
        self.error: str | None = None
        self.cancelled = threading.Event()
        self._cpu_only = cpu_only
        self._build = CPU
        self._downloads: Path | None = None
        self._stage = 0.0, "Starting"

    def run(self) -> None:
        try:
            self._install()
        except (OSError, SoldNetError) as error:
            self.error = None if self.cancelled.is_set() else str(error)

    def cancel(self) -> None:
        """Ask the thread to stop and remove what it has fetched."""
        self.cancelled.set()

    def progress(self) -> tuple[float, str]:
        """The share done, and a short line for a progress bar."""
        return (self._stage[0], "Cancelling") if self.cancelled.is_set() else self._stage

    def _install(self) -> None:
        self._build = detect_build()
        if self._cpu_only and self._build is not MPS:
            self._build = CPU
        home = self.folder.parent
        home.mkdir(parents=True, exist_ok=True)
        for staging in home.glob(f"{STAGING_PREFIX}*"):
            if time.time() - staging.stat().st_mtime > ABANDONED_AFTER:
                shutil.rmtree(staging, ignore_errors=True)
        self.log.write_bytes(b"")
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=home, ignore_cleanup_errors=True) as name:
            staging = Path(name)
            packages = staging / "new"
            self._fetch(packages, staging)
            self._stage = 0.95, "Checking the packages"
            self._call(["-c", f"import {', '.join(requirements.MODULES)}"], {"PYTHONPATH": str(packages)})
            if self.folder.exists():
                self.folder.rename(staging / "old")
            packages.rename(self.folder)

    def _fetch(self, packages: Path, scratch: Path) -> None:
        pip = ["-I", "-m", "pip", "install", "--target", str(packages), "--no-user", "--no-input"]
        pip += ["--only-binary=:all:", "--no-cache-dir", "--disable-pip-version-check", "--no-warn-conflicts"]
        self._downloads = scratch
        self._call(
            [*pip, *requirements.torch_arguments(self._build.tag), *requirements.LIBRARIES.values()],
            {"TMPDIR": str(scratch), "PIP_REQUIRE_VIRTUALENV": "0"},
        )
        self._downloads = None

    def _call(self, arguments: list[str], variables: dict[str, str]) -> None:
        """Run Blender's Python to the end, or until cancelled."""
        with (
            self.log.open("ab") as log,
            subprocess.Popen(
                [sys.executable, "-s", "-u", "-P", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=clean_environment() | variables,
                creationflags=NO_WINDOW,
            ) as process,
        ):
            while process.poll() is None and not self.cancelled.wait(0.2):
                self._measure_download()
            process.kill()
        if process.returncode or self.cancelled.is_set():
            raise SoldNetError(failure_cause(self.log.read_text(errors="replace")))

    def _measure_download(self) -> None:
        if not self._downloads:
            return
        if b"Installing collected packages" in self.log.read_bytes():
            self._stage = 0.85, "Unpacking"
            return
        with suppress(OSError):  # pip removes its files as it goes
            done = sum(wheel.stat().st_size for wheel in self._downloads.glob("pip-unpack-*/*.whl")) / 1e6
            share = 0.8 * min(done / self._build.download_mb, 1)
            self._stage = share, f"Downloading for {self._build.label}: {done:.0f} MB"


def under_way() -> bool:
    """Whether this Blender is installing now."""
    return any(isinstance(thread, Installation) for thread in threading.enumerate())


def failure_cause(log: str) -> str:
    """The sentence that best explains a failed run of pip or Python."""
    if "No space left" in log or "not enough space" in log:
        return "The disk is full"
    if "Retrying (" in log and "No matching distribution" in log:
        return "The package servers cannot be reached. Check the internet connection"
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")]
    return (errors or lines or ["Python stopped without a message"])[-1]
