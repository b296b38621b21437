"""Real photos, scored for sun or shade at labelled points."""

from pathlib import Path

from ...model_core import Estimator
from ...model_core.scene import Scene
from ..data import sources
from .observations import Observations

MORE_POINTS = Path(__file__).with_name("shade_points.csv")  # model-labelled, and never for training


def score_shade(scene: Scene, u: float, v: float, sunlit: bool, name: str, place: str, found: Observations) -> None:
    found.add(place, **{f"{name}_{'sunlit' if sunlit else 'shaded'}": (scene.at(u, v).sun_visibility > 0.5) == sunlit})


def score_photos(estimator: Estimator, folder: Path, found: Observations) -> None:
    """Points labelled sun or shade in the folder's points.csv, and those of MORE_POINTS whose photos it has."""
    points = sources.read_table(folder / "points.csv")
    points += [point for point in sources.read_table(MORE_POINTS) if (folder / point["file"]).exists()]
    for name in sorted({point["file"] for point in points}):
        scene = estimator.estimate(folder / name)
        for point in (point for point in points if point["file"] == name):
            score_shade(scene, float(point["u"]), float(point["v"]), point["light"] == "sun", "photo", name, found)
