"""Estimate a photo's light."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from . import panorama, sun_position, sun_shape
from . import weights as stored
from .camera import Camera
from .errors import SoldNetError
from .lighting import Sun
from .networks import layers
from .networks.backbone import PATCH
from .networks.global_light import GlobalLight, heading
from .networks.local_light import Illumination, LocalLightNet
from .networks.photo_net import SUN_GRID, PhotoNet, Reading, Seen, patch_grid
from .photo import Photo, as_photo
from .scene import Scene

READ_SIDE = 768  # photos are decoded at about this size, then resampled for the network
CAMERA_LIMITS = {"hfov": (1, 170), "pitch": (-90, 90), "roll": (-180, 180)}


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def sun_gate(sunny: Tensor) -> Tensor:
    """How much of the sun to keep: all or none, but for a narrow band of doubt."""
    return ((sunny - 0.35) / 0.3).clamp(0, 1)


class Estimator:
    def __init__(self, global_light: GlobalLight, local_light: LocalLightNet, network: PhotoNet) -> None:
        self._global, self._local, self._network = global_light, local_light, network
        self.device = network.cone_scale.device

    @classmethod
    def load(
        cls, weights: str | os.PathLike[str] | None = None, device: str | torch.device | None = None
    ) -> "Estimator":
        """Load the shipped weights, or a folder that `soldnet train` wrote, onto the best device."""
        folder = stored.SHIPPED if weights is None else Path(weights)
        try:
            target = torch.zeros(1, device=device or best_device()).device
        except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
            raise SoldNetError(
                f"The device {device!r} cannot be used: {str(error).splitlines()[0]}"
            ) from error
        global_light, local_light = (
            stored.load(GlobalLight, folder, "global"),
            stored.load(LocalLightNet, folder, "local"),
        )
        network = stored.load_photo_net(folder).to(target)
        network.backbone.merge_adapters()
        return cls(global_light.to(target), local_light.to(target), network)

    @torch.inference_mode()
    def estimate(
        self, photo: Any, hfov: float | None = None, pitch: float | None = None, roll: float | None = None
    ) -> Scene:
        """Estimate the light in a photo: a path, a file's bytes, or an sRGB uint8 array.

        Angles are degrees, as in `Camera`. Those not given come from EXIF, or else from the picture.
        """
        given = {
            name: value
            for name, value in {"hfov": hfov, "pitch": pitch, "roll": roll}.items()
            if value is not None
        }
        for name, value in given.items():
            low, high = CAMERA_LIMITS[name]
            if not low <= value <= high:
                raise SoldNetError(f"{name} must be between {low} and {high} degrees, not {value}")
        picture = as_photo(photo, READ_SIDE)
        aspect = picture.size[0] / picture.size[1]
        rows, columns = patch_grid(aspect)
        image = Image.fromarray(picture.pixels).resize(
            (columns * PATCH, rows * PATCH), Image.Resampling.BICUBIC
        )
        seen = self._network.look(self._tensor(np.array(image)).permute(0, 3, 1, 2))
        seen_camera = self._camera(seen, aspect)
        known = {} if picture.hfov is None else {"hfov": picture.hfov}
        camera = Camera(**vars(seen_camera) | known | {name: float(value) for name, value in given.items()})
        reading = self._network.read(seen, self._tensor(camera.ray_grid(rows, columns)))
        return self._scene(reading, picture, camera, seen_camera)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array)[None].to(self.device)

    def _camera(self, seen: Seen, aspect: float) -> Camera:
        pitch, roll, log_side = self._network.camera(seen)[0][0].tolist()
        hfov = 2 * np.arctan(np.exp(log_side) * aspect**0.5 / 2)
        return Camera(*np.degrees([hfov, np.clip(pitch, -np.pi / 2, np.pi / 2), roll]).tolist(), aspect)

    def _scene(self, reading: Reading, photo: Photo, camera: Camera, seen_camera: Camera) -> Scene:
        cells = panorama.directions(*SUN_GRID).reshape(-1, 3)
        probabilities = reading.sun_logits[0].softmax(0).cpu().numpy()
        direction = sun_position.centre(cells, probabilities)
        cone = min(sun_position.cone(cells, probabilities, direction) * float(self._network.cone_scale), 180)

        anchor, sunny = self._tensor(direction.astype(np.float32)), reading.sunny_logit.sigmoid()
        gate = sun_gate(sunny)
        sky = torch.lerp(
            self._global.cloudy.decode(reading.cloudy_code, heading(anchor)),
            self._global.sky.decode(reading.sky_code, anchor),
            gate,
        )
        sky = sky * (reading.sky_radiance / layers.mean_radiance(sky))[..., None, None]
        light = Illumination(
            reading.sky_code, reading.sun_code, anchor, reading.sky_radiance, reading.sun_irradiance * gate
        )
        shape = layers.luminance(self._global.sun.decode(reading.sun_code))[0, 0].cpu().numpy()
        azimuth, elevation = map(float, panorama.to_angles(direction))

        def read_point(u: float, v: float) -> tuple[Tensor, Tensor]:
            code, visibility = self._network.read_points(
                reading, torch.tensor([[[u, v]]], device=self.device)
            )
            return code[0], visibility[0]

        return Scene(
            sun=Sun(azimuth, elevation, light.sun_irradiance[0].cpu().numpy(), sun_shape.size(shape)),
            camera=camera,
            seen_camera=seen_camera,
            sunny=float(sunny),
            sun_cone=cone,
            doubt=None,
            visibility=reading.visibility_logits[0, 0].sigmoid().cpu().numpy(),
            _sky=sky,
            _light=light,
            _read_point=read_point,
            _renderer=self._local,
        )
