"""Blender's own tracker and solver, run on a clip and in a scene that are thrown away afterwards."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core.tracking.solve import Kind, Solve
from ...model_core.tracking.tracks import seen

ACROSS = 20  # points along the picture's long side, at most
FAINTEST = 0.001  # corner. Plain ground has only faint ones
RENEW_SHARE, RENEW_TRAVEL = 0.8, 0.08  # new points are found when only so many are left, or they have gone so far
PATTERN_SIZES = (240, 480, 1920), (17, 29, 41)  # by the long side. Smaller ones follow noise and fine texture
SHORTEST = 3  # frames of a track that is kept


@contextmanager
def tracker(path: Path) -> Iterator["Tracker"]:
    clip, scene = bpy.data.movieclips.load(str(path)), bpy.data.scenes.new("SOLD-Net Tracking")
    try:
        yield Tracker(clip, scene)
    finally:
        bpy.data.batch_remove([scene, clip])


class Tracker:
    def __init__(self, clip: Any, scene: Any) -> None:
        self._clip, self._scene, side = clip, scene, max(clip.size)
        self._span = np.array(clip.size) / side
        scene.frame_end = clip.frame_duration
        settings = clip.tracking.settings
        settings.default_motion_model, settings.default_pattern_match = "Affine", "KEYFRAME"
        settings.use_default_normalization, settings.default_correlation_min = True, 0.85
        settings.default_pattern_size = int(np.interp(side, *PATTERN_SIZES))
        settings.default_search_size = settings.default_pattern_size + side // 6
        settings.default_margin = settings.default_pattern_size // 2

    @contextmanager
    def _editor(self, frame: int = 1) -> Iterator[None]:
        """The operators need a Clip Editor. An area is borrowed, and given back before anything is drawn."""
        window = bpy.context.window_manager.windows[0]
        area = min(window.screen.areas, key=lambda one: (one.type == "CLIP_EDITOR", one.width * one.height))
        kind, area.type = area.type, "CLIP_EDITOR"
        space = area.spaces.active
        before = space.clip, space.mode, space.clip_user.frame_current
        try:
            space.clip, space.mode, space.clip_user.frame_current = self._clip, "TRACKING", frame
            # In two steps, since a window brings its own scene with it, which the solver would change.
            with bpy.context.temp_override(window=window, area=area), bpy.context.temp_override(scene=self._scene):
                yield
        finally:
            space.clip, space.mode, space.clip_user.frame_current = before
            area.type = kind

    def _delete(self, unwanted: list[Any]) -> None:
        """The others are left selected."""
        for track in self._clip.tracking.tracks:
            track.select = track in unwanted
        if unwanted:
            bpy.ops.clip.delete_track()
        for track in self._clip.tracking.tracks:
            track.select = True

    def _marks(self, frame: int) -> dict[str, np.ndarray]:
        markers = {track.name: track.markers.find_frame(frame) for track in self._clip.tracking.tracks}
        return {name: (np.array(one.co) - 0.5) * self._span for name, one in markers.items() if one and not one.mute}

    def _add_points(self, frame: int) -> None:
        """Where there are none yet."""
        old, clip = self._marks(frame), self._clip
        margin, gap = clip.tracking.settings.default_pattern_size, max(clip.size) // ACROSS
        bpy.ops.clip.detect_features(margin=margin, threshold=FAINTEST, min_distance=gap)
        new = {name: mark for name, mark in self._marks(frame).items() if name not in old}
        taken = np.reshape(list(old.values()), (-1, 2))
        crowded = [name for name, mark in new.items() if (np.linalg.norm(taken - mark, axis=1) < 0.7 / ACROSS).any()]
        for name in new.keys() - crowded:
            clip.tracking.tracks[name].name = f"{frame}-{name}"  # or a later point would take the name of a lost one
        self._delete([clip.tracking.tracks[name] for name in crowded])

    def _leaving(self, before: dict[str, np.ndarray], now: dict[str, np.ndarray]) -> list[Any]:
        """Those that are about to go out of the picture, where the tracker would find false matches for them."""
        moves = {name: mark - before[name] for name, mark in now.items() if name in before}
        usual = np.median(list(moves.values()), 0) if moves else 0
        inside = self._span / 2 - self._clip.tracking.settings.default_margin / max(self._clip.size)
        names = [name for name, mark in now.items() if (np.abs(mark + moves.get(name, usual)) > inside).any()]
        return [self._clip.tracking.tracks[name] for name in names]

    def follow(self) -> Generator[str, Any, np.ndarray]:
        """The result is the shot's tracks."""
        count, frames, renewed = self._clip.frame_duration, [], {}
        for frame in range(1, count + 1):
            yield f"Tracking frame {frame} of {count}"
            with self._editor(frame):
                marks = self._marks(frame)
                self._delete([track for track in self._clip.tracking.tracks if track.name not in marks])
                moves = [np.linalg.norm(mark - renewed[name]) for name, mark in marks.items()]
                if len(marks) <= RENEW_SHARE * len(renewed) or np.median(moves) > RENEW_TRAVEL:
                    self._add_points(frame)
                    marks = renewed = self._marks(frame)
                frames.append(marks)
                self._delete(self._leaving(*frames[-2:]) if frame > 1 else [])
                if self._clip.tracking.tracks and frame < count:
                    bpy.ops.clip.track_markers()
        columns = {name: column for column, name in enumerate(dict.fromkeys(name for one in frames for name in one))}
        tracks = np.full((count, len(columns), 2), np.nan, np.float32)
        for row, marks in zip(tracks, frames, strict=True):
            row[[columns[name] for name in marks]] = np.reshape(list(marks.values()), (-1, 2))
        return tracks[:, seen(tracks).sum(0) >= min(SHORTEST, count)]

    def solve(
        self, tracks: np.ndarray, used: np.ndarray, focal: float, pair: tuple[int, int] | None, refine: bool = False
    ) -> Solve:
        """On a tripod, or else moving, beginning from a pair of frames. With `refine` the lens is solved too."""
        tracking, side = self._clip.tracking, max(self._clip.size)
        tracking.camera.focal_length_pixels = focal * side
        tracking.settings.use_tripod_solver, tracking.settings.refine_intrinsics_focal_length = not pair, refine
        if pair:
            tracking.objects[0].keyframe_a, tracking.objects[0].keyframe_b = (frame + 1 for frame in pair)
        poses, points = np.full((len(tracks), 4, 4), np.nan), np.full((len(used), 3), np.nan)
        with self._editor(), suppress(RuntimeError):  # which is how the solver says that it has failed
            self._delete(list(tracking.tracks))
            made = {column: self._put(tracks[:, column]) for column in used.nonzero()[0]}
            bpy.ops.clip.solve_camera()
            for camera in tracking.reconstruction.cameras:
                poses[camera.frame - 1] = camera.matrix
            for column, track in made.items():
                points[column] = track.bundle if track.has_bundle else np.nan
        kind: Kind = "moving" if pair else "tripod"
        return Solve(kind, tracking.camera.focal_length_pixels / side, poses, points, tracks)

    def _put(self, marks: np.ndarray) -> Any:
        frames = seen(marks).nonzero()[0].tolist()
        track = self._clip.tracking.tracks.new(frame=frames[0] + 1)
        for frame in frames:
            track.markers.insert_frame(frame + 1, co=marks[frame] / self._span + 0.5)
        return track
