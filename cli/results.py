"""A photo's folder of results: lighting.json, a map for each point, and a preview."""

import json
import os
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..model_core.formats.map_files import write_map
from ..model_core.lighting import LocalLight
from ..model_core.panorama import UP
from ..model_core.photo import Photo
from .preview import draw_preview, map_thumbnail
from .scratch import scratch_in

if TYPE_CHECKING:
    from ..model_core.scene import Scene

REPORT = "lighting.json"
REPORT_VERSION = 1
PREVIEW = "preview.jpg"
GEOMETRY = {"distance": "distance.exr", "normals": "normals.exr"}


class Outputs(NamedTuple):
    map_height: int
    map_format: str
    geometry: bool


class ResultFolders:
    """Names a folder for each photo, so that results replace only earlier results of that same photo."""

    def __init__(self, root: Path, photos: list[Path]) -> None:
        self.root = root
        self._holding_inputs = {Path(_identity(photo)).parent for photo in photos}

    def choose(self, photo: Path) -> Path:
        stem = photo.stem.strip(". ") or "photo"
        candidates = (self.root / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
        return next(folder for folder in candidates if self._is_free(folder, photo))

    def _is_free(self, folder: Path, photo: Path) -> bool:
        if not os.path.lexists(folder):
            return True
        is_ours = _read_report(folder).get("photo") == _identity(photo)
        return is_ours and folder.resolve() not in self._holding_inputs


def write_result(
    folders: ResultFolders,
    source: Path,
    photo: Photo,
    scene: "Scene",
    points: list[tuple[float, float]],
    outputs: Outputs,
) -> Path:
    """Write everything aside, and only then choose the folder and move it in, since other runs may share the root."""
    lights = scene.at_points(points)
    maps = [f"point-{number}.{outputs.map_format}" for number in range(1, len(points) + 1)]
    report = _describe_scene(source, photo, scene)
    report["points"] = [_describe_point(*entry) for entry in zip(points, lights, maps, strict=True)]
    with scratch_in(folders.root) as scratch:
        staging = scratch / "result"
        thumbnails = []
        for name, light in zip(maps, lights, strict=True):
            write_map(staging / name, radiance := light.panorama(outputs.map_height))
            thumbnails.append(map_thumbnail(radiance))
        if outputs.geometry:
            write_map(staging / GEOMETRY["distance"], np.dstack([scene.geometry.distance] * 3))
            write_map(staging / GEOMETRY["normals"], scene.geometry.normals)
            report["geometry"] = GEOMETRY
        draw_preview(photo, scene.camera, points, lights, thumbnails).save(staging / PREVIEW, quality=92)
        (staging / REPORT).write_text(json.dumps(report, indent=2) + "\n")
        folder = folders.choose(source)
        if not folder.exists():
            return staging.rename(folder)
        stale = _listed_files(_read_report(folder)) - _listed_files(report)
        for name in (*_listed_files(report), PREVIEW, REPORT):
            (staging / name).replace(folder / name)
        for path in folder.iterdir():
            if path.name in stale:
                path.unlink()
    return folder


def _listed_files(report: dict[str, Any]) -> set[str]:
    return {point.get("map") for point in report.get("points", [])} | set(report.get("geometry", {}).values())


def _identity(photo: Path) -> str:
    return os.path.realpath(photo)


def _read_report(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / REPORT).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _plain(value: Any) -> Any:
    """A number or an array as JSON takes it."""
    return np.round(np.asarray(value, float), 6).tolist()


def _describe_scene(source: Path, photo: Photo, scene: "Scene") -> dict[str, Any]:
    sun = asdict(scene.sun) | {"direction": scene.sun.direction, "cone": scene.sun_cone}
    return {
        "version": REPORT_VERSION,
        "photo": _identity(source),
        "size": list(photo.size),
        "camera": {name: _plain(getattr(scene.camera, name)) for name in ("hfov", "pitch", "roll")},
        "sun": {name: _plain(value) for name, value in sun.items()} | {"source": scene.sun_source},
        "sunny": _plain(scene.sunny),
        "doubt": scene.doubt,
    }


def _describe_point(point: tuple[float, float], light: LocalLight, map_name: str) -> dict[str, Any]:
    return {
        "u": point[0],
        "v": point[1],
        "sun_visibility": _plain(light.sun_visibility),
        "ground_irradiance": _plain(light.irradiance(UP)[0]),
        "map": map_name,
    }
