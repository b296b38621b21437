"""Which of PyTorch's builds suits this computer."""

import platform
import subprocess
from dataclasses import dataclass

from ...model_core.errors import SoldNetError
from ...model_core.worker.launch import NO_WINDOW


@dataclass(frozen=True)
class TorchBuild:
    """One of PyTorch's builds."""

    tag: str | None  # as `requirements.torch_arguments` takes it
    label: str
    download_mb: int  # rough, with the other packages


CPU = TorchBuild("cpu", "CPU", 250)
MPS = TorchBuild(None, "Apple GPU", 150)
CUDA_12 = TorchBuild("cu126", "CUDA 12", 3000)
CUDA_13 = TorchBuild("cu130", "CUDA 13", 3000)


def choose_build(system: str, machine: str, gpus: str) -> TorchBuild:
    """The build for a computer. `gpus` has a line of "driver version, compute capability" per NVIDIA card."""
    if system == "Darwin":
        if machine != "arm64":
            raise SoldNetError("PyTorch has no current build for Intel Macs")
        return MPS
    try:
        driver, capability = gpus.splitlines()[0].split(",")
        driver, capability = int(driver.split(".")[0]), float(capability)
    except (IndexError, ValueError):
        return CPU
    if driver >= 580 and capability >= 7.5:
        return CUDA_13
    return CUDA_12 if driver >= 528 and 5 <= capability < 10 else CPU


def detect_build() -> TorchBuild:
    """The build for this computer."""
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        gpus = subprocess.run(query, capture_output=True, text=True, timeout=20, creationflags=NO_WINDOW).stdout
    except (OSError, subprocess.TimeoutExpired):
        gpus = ""
    return choose_build(platform.system(), platform.machine(), gpus)
