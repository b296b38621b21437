"""The files that the open model loads."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy

from ..digests import files_named


def loaded_by(model: Path) -> list[Path]:
    """The model, and then its textures, libraries, buffers and so on, missing ones too."""
    paths = {Path(name) for name in bpy.utils.blend_paths(absolute=True) if name}
    paths |= {_frames(_path(image)) for image in bpy.data.images if image.source == "SEQUENCE"}
    if model.suffix.lower() in (".gltf", ".glb"):
        paths |= {model.parent / name for name in _named_in_gltf(model)}
    elif model.suffix.lower() == ".obj":
        paths |= _material_libraries(model)
    files = {Path(os.path.normpath(path)) for path in paths if not path.is_dir()}
    return [model, *sorted(files - {model})]


def is_missing(image: Any) -> bool:
    return image.source == "FILE" and not image.packed_file and not files_named(_path(image))


def _path(image: Any) -> Path:
    return Path(os.path.normpath(bpy.path.abspath(image.filepath, library=image.library)))


def _frames(frame: Path) -> Path:
    return frame.with_stem(re.sub(r"\d+(?=\D*$)", "<FRAME>", frame.stem))


def _named_in_gltf(model: Path) -> list[str]:
    with model.open("rb") as file:
        header = file.read(20)
        text = file.read(int.from_bytes(header[12:16], "little")) if header[:4] == b"glTF" else header + file.read()
    document = json.loads(text)
    uris = [part.get("uri", "data:") for kind in ("buffers", "images") for part in document.get(kind, [])]
    return [unquote(uri) for uri in uris if not uri.startswith("data:")]


def _material_libraries(model: Path) -> set[Path]:
    """Blender also reads one that is named after the model."""
    with model.open("rb") as file:
        names = [line.strip()[6:].strip().strip(b'"') for line in file if line.lstrip().startswith(b"mtllib")]
    named = {model.parent / name.decode(errors="surrogateescape") for name in names if name}
    return named | set(files_named(model.with_suffix(".mtl")))
