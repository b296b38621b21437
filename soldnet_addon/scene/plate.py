"""The plate: the photo or footage behind a camera, and the view that it makes as the viewport shows it."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...model_core import SoldNetError
from ...model_core.camera import View
from .. import compat
from . import colour_spaces, hdr_video, ledger, movies, sources
from .state import is_rigged


def _picture(scene: Any, background: Any) -> Any:
    if background.source == "IMAGE":
        return background.image
    return scene.active_clip if background.use_camera_clip else background.clip


@dataclass(frozen=True)
class Plate:
    scene: Any
    camera: Any
    background: Any

    @classmethod
    def find(cls, scene: Any, camera: Any) -> "Plate | None":
        """The background that is drawn last, and so is seen; a hidden one only if there is no other."""
        backgrounds = camera.data.background_images if camera and camera.type == "CAMERA" else ()
        filled = [one for one in backgrounds if _picture(scene, one)]
        shown = [one for one in filled if one.show_background_image] or filled
        return cls(scene, camera, shown[-1]) if shown else None

    @classmethod
    def of(cls, scene: Any, camera: Any) -> "Plate":
        if not camera or camera.type != "CAMERA":
            raise SoldNetError("The scene has no camera. Press Load Photo, which makes one")
        camera = ledger.successor(scene, camera)
        if not (plate := cls.find(scene, camera)):
            raise SoldNetError(f"The camera '{camera.name}' has no background photo. Press Load Photo")
        if camera.data.type != "PERSP":
            raise SoldNetError(f"The camera '{camera.name}' must be a perspective one, as the photo's was")
        return plate

    @property
    def picture(self) -> Any:
        """The image or the movie clip."""
        return _picture(self.scene, self.background)

    @property
    def identity(self) -> str:
        """What changes when another picture takes its place, or it is told that its colours mean something else."""
        picture = self.picture
        notes = not self.is_footage and sources.notes(picture)
        name = notes.key if notes else bpy.path.basename(picture.filepath) or picture.name
        return f"{name} in {picture.colorspace_settings.name}"

    @property
    def output(self) -> colour_spaces.Output:
        """The view under which its pixels come out as they are in its file."""
        picture = self.picture
        is_developed = sources.is_linear_file(picture) or movies.header(picture).hdr
        return colour_spaces.output(None if is_developed else picture.colorspace_settings.name)

    @property
    def is_footage(self) -> bool:
        return self.picture.source in ("MOVIE", "SEQUENCE")

    @property
    def can_have_shape(self) -> bool:
        """A photo, or footage from one place. A distorted frame, once straightened, is not all of the picture."""
        camera, animation = self.camera, self.camera.animation_data
        if not self.is_footage:
            return True
        is_driven = animation and (animation.drivers or animation.nla_tracks)
        if camera.parent or camera.constraints or is_driven or movies.is_distorted(self.picture):
            return False
        curves = [curve for curve in compat.keyframed_curves(camera) if "location" in curve.data_path]
        return all(len({point.co.y for point in curve.keyframe_points}) <= 1 for curve in curves)

    @property
    def doubt(self) -> str:
        """Why the camera that the add-on tracked may be wrong."""
        return "" if is_rigged(self.camera) else self.picture.get(movies.DOUBT, "")

    @property
    def size(self) -> tuple[int, int]:
        picture = self.picture
        notes = not self.is_footage and sources.notes(picture)  # they spare Blender from decoding it
        width, height = notes.size if notes else picture.size
        if not width and picture.source == "SEQUENCE" and self.background.source == "IMAGE":
            width, height = sources.size_of_file(picture)  # a sequence has no size until it is drawn
        if not (width and height):
            if picture.source != "GENERATED" and not getattr(picture, "packed_file", None):
                sources.file_of(picture)
            raise SoldNetError(
                f"Blender cannot read '{picture.name}': it is damaged, or not an image. For HEIC, use Load Photo"
            )
        return width, height

    def view(self, depsgraph: Any) -> tuple[View, int]:
        """The view, and the EXIF orientation that turns the stored picture into the one that the view has."""
        camera, background = self.camera.evaluated_get(depsgraph), self.background
        corners = np.array(camera.data.view_frame(scene=self.scene))
        (width, height), aspect = np.ptp(corners[:, :2], axis=0), self.size[0] / self.size[1]
        offset = min(1, width / height) * np.array([background.offset[0], background.offset[1] / aspect, 0])
        if background.frame_method != "STRETCH":
            by_width = (aspect > width / height) == (background.frame_method == "FIT")
            width, height = (width, width / aspect) if by_width else (height * aspect, height)
        if not background.scale:
            raise SoldNetError("The background photo's scale is 0")
        cos, sin = (background.scale * np.cos(background.rotation), background.scale * np.sin(background.rotation))
        right = np.array([cos, -sin, 0]) * width * (-1 if background.use_flip_x else 1)
        up = np.array([sin, cos, 0]) * height * (-1 if background.use_flip_y else 1)
        to_world = np.array(camera.matrix_world.to_quaternion().to_matrix())
        centre, right, up = (to_world @ vector for vector in (corners.mean(0) + offset, right, up))

        # The network wants the sky on top. Looking straight down, the top of the frame decides.
        above = np.array([0, 0, 1]) + 0.2 * to_world[:, 1]
        sides = [
            (right, up),
            (-right, up),
            (-right, -up),
            (right, -up),
            (-up, -right),
            (up, -right),
            (up, right),
            (-up, right),
        ]
        unmirrored = [turn for turn, (across, top) in enumerate(sides) if np.cross(top, across) @ centre > 0]
        turn = max(unmirrored, key=lambda turn: sides[turn][1] @ above / np.linalg.norm(sides[turn][1]))
        return View.from_frame(camera.matrix_world.translation, centre, *sides[turn]), turn + 1

    def source(self, turn: int, frame: int | None = None) -> sources.Still | sources.Frame:
        if self.is_footage:
            return sources.Frame(self, self.scene.frame_current if frame is None else frame, turn)
        return sources.Still(self.picture, turn)

    def add_node(self, tree: Any) -> Any:
        """A compositor node that gives the picture, with the background's timing."""
        node, picture = self._add_reader(tree), self.picture
        if transfer := movies.header(picture).hdr:
            return hdr_video.developed(tree, node, picture.colorspace_settings.name, transfer)
        return node

    def _add_reader(self, tree: Any) -> Any:
        if self.background.source != "IMAGE":
            node = tree.nodes.new("CompositorNodeMovieClip")
            node.clip = self.picture
            return node
        node = tree.nodes.new("CompositorNodeImage")
        node.image = self.picture
        if self.is_footage:
            for name in ("frame_duration", "frame_start", "frame_offset", "use_cyclic"):
                setattr(node, name, getattr(self.background.image_user, name))
            node.use_auto_refresh = True
        return node
