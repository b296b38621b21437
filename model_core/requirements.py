"""The packages that the worker needs beyond Blender's Python, and where PyTorch's builds are published."""

TORCH_VERSION = "2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl"

# Import name -> requirement, apart from torch, whose build depends on the machine.
LIBRARIES = {
    "safetensors": "safetensors",
    "PIL": "pillow>=11.3",
    "pillow_heif": "pillow-heif",
    "OpenEXR": "OpenEXR>=3.3",
    "ephem": "ephem",
    "pygeomag": "pygeomag>=1.1",
}
MODULES = ("torch", *LIBRARIES)


def torch_arguments(build: str | None) -> list[str]:
    """How to ask pip for a build: "cpu", a CUDA tag such as "cu130", or None for the one that macOS has."""
    torch = f"torch=={TORCH_VERSION}"
    return ["--extra-index-url", f"{TORCH_INDEX}/{build}", f"{torch}+{build}"] if build else [torch]
