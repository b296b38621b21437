"""Which of PyTorch's builds suits this computer."""

import platform
import re
import subprocess
from dataclasses import dataclass, replace

from ...model_core import requirements
from ...model_core.errors import SoldNetError
from ...model_core.worker.launch import NO_WINDOW

CUDA_12_DRIVER, CUDA_13_DRIVER = 528, 580  # the oldest of NVIDIA's drivers that run them


@dataclass(frozen=True)
class TorchBuild:
    """One of PyTorch's builds."""

    tag: str | None  # as `requirements.torch_arguments` takes it
    label: str
    download_mb: int  # rough, with the other packages
    note: str = ""  # why it leaves this computer's graphics card unused


MPS = TorchBuild(None, "Apple GPU", 150)
CUDA_12 = TorchBuild("cu126", "CUDA 12", 3000)
CUDA_13 = TorchBuild("cu132", "CUDA 13", 3000)


def choose_build(system: str, machine: str, gpus: str) -> TorchBuild:
    """The build for a computer. `gpus` is nvidia-smi's answer: for each card, "driver, compute capability"."""
    if system == "Darwin":
        if machine != "arm64":
            raise SoldNetError("PyTorch has no current build for Intel Macs")
        return MPS
    cpu = TorchBuild(requirements.cpu_build(system), "CPU", 250)
    if not gpus.strip():
        return cpu
    card = re.match(r"\s*(\d+)[\d.]*(?:, *(\d+\.\d+))?", gpus)
    if not card:
        return _instead_of_card(cpu, "NVIDIA's driver does not answer. Update it, then press Reinstall PyTorch")
    driver, capability = int(card[1]), float(card[2] or 5)  # an old driver does not give the capability
    if capability < 5:
        return _instead_of_card(cpu, "the NVIDIA card is too old for PyTorch")
    if driver >= CUDA_13_DRIVER and capability >= 7.5:
        return CUDA_13
    needed = CUDA_12_DRIVER if capability < 10 else CUDA_13_DRIVER
    if driver >= needed:
        return CUDA_12
    advice = f"Update it to {needed} or later, then press Reinstall PyTorch"
    return _instead_of_card(cpu, f"NVIDIA's driver {driver} is too old. {advice}")


def _instead_of_card(cpu: TorchBuild, reason: str) -> TorchBuild:
    return replace(cpu, note=f"The estimator will use the CPU, because {reason}")


def detect_build(cpu_only: bool) -> TorchBuild:
    """The build for this computer."""
    return choose_build(platform.system(), platform.machine(), "" if cpu_only else _ask_driver())


def _ask_driver() -> str:
    """Empty if there is no driver. An old one refuses the whole question if it is asked for the capability."""
    answer = ""
    for fields in ("driver_version,compute_cap", "driver_version"):
        query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            reply = subprocess.run(query, capture_output=True, timeout=20, creationflags=NO_WINDOW)
        except OSError:
            return ""
        except subprocess.TimeoutExpired:
            return "no answer"
        answer = reply.stdout.decode(errors="replace")
        if reply.returncode == 0:
            break
    return answer
