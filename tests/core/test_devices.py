"""The estimator on a stand-in accelerator, and on one that fails."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from soldnet.model_core import Estimator, panorama
from soldnet.model_core.camera import View
from soldnet.model_core.edits import Edits
from soldnet.model_core.footage import Footage
from soldnet.model_core.light import motion
from soldnet.model_core.networks.photo_net import pool_cells
from stand_in_device import Refused, StandIn

PHOTO = Path(__file__).parents[1] / "data" / "street.jpg"
NORMALS = panorama.sphere_normals(32)


def light(scene):
    return scene.at(0.66, 0.8).irradiance(NORMALS)


def use_everything(estimator):
    scene, _ = estimator.estimate_many([PHOTO, PHOTO])
    donor = estimator.from_panorama(scene.at(0.2, 0.8).panorama(128))
    edited = scene.edit(sun_azimuth=40, sun_size=5, sun_visibility=0.5, sky_shape=scene.factors.sky_shape)
    borrowed = scene.edit(sun_from=donor, sky_from=donor, local_from=donor, sunny=False)
    footage = Footage(estimator, 1)
    footage.add(PHOTO, View(scene.camera, 10, (0, 0, 1.6)))
    track = motion.follow(footage.keys, np.array([(1.0, 6, 0), (2, 7, 0)]), np.ones(3), [Edits(sun_gain=2)] * 2)
    assert np.isfinite(scene.geometry.distance[-1]).all()
    return np.array([*map(light, (scene, edited, borrowed)), track.lights[0].irradiance(NORMALS)])


@pytest.fixture(scope="module")
def on_the_cpu(estimator):
    return use_everything(estimator)


@pytest.mark.parametrize(
    "call",
    [
        lambda tensor: tensor + torch.ones(7, 7),
        lambda tensor: tensor.double(),
        lambda tensor: tensor.numpy(),
        lambda tensor: torch.nn.functional.interpolate(tensor, (2, 2), mode="area"),
    ],
)
def test_the_stand_in_refuses_what_apples_gpu_does(call):
    with StandIn("mps"), pytest.raises(Refused):
        call(torch.ones(1, 1, 7, 7, device="mps") * 2)


def test_cells_are_pooled_as_the_weights_learnt_them():
    maps = torch.rand(2, 3, 28, 42)
    torch.testing.assert_close(pool_cells(maps), torch.nn.functional.adaptive_avg_pool2d(maps, (8, 12)))


@pytest.mark.parametrize("kind", ["mps", "cuda"])
def test_estimates_edits_and_bakes_keep_to_an_accelerators_rules(on_the_cpu, kind, monkeypatch):
    # Half-precision products are very slow on most CPUs, and have a test of their own.
    monkeypatch.setattr(torch.nn.Module, "half", lambda network: network)
    with StandIn(kind) as device, warnings.catch_warnings(action="error", category=RuntimeWarning):
        estimator = Estimator.load(device=kind)
        found = use_everything(estimator)
    assert estimator.fallback is None and estimator.device.type == kind and device.operations > 1000
    np.testing.assert_allclose(found, on_the_cpu, rtol=0.01)


def test_a_device_that_cannot_load_gives_way_to_the_cpu():
    with StandIn("cuda") as device, pytest.warns(RuntimeWarning, match="CUDA device failed.*driver is too old"):
        device.fail = AssertionError("the driver is too old\nand more lines")
        estimator = Estimator.load(device="cuda")
    assert estimator.device.type == "cpu" and estimator.batch_size == 1
    assert estimator.fallback.endswith("(the driver is too old)")


@pytest.mark.parametrize(("way", "cause"), [("fail", "out of memory"), ("spoil", "not numbers")])
def test_the_cpu_finishes_what_a_failing_device_began(on_the_cpu, way, cause):
    with StandIn("mps") as device:
        estimator = Estimator.load(device="mps")
        estimator.batch_size = 1
        scenes = estimator.estimate_many(iter([PHOTO, PHOTO]))
        before = next(scenes)
        setattr(device, way, torch.OutOfMemoryError(cause))
        with pytest.warns(RuntimeWarning, match=cause) as caught:
            (after,) = scenes
            found = [light(before), light(after), light(after.edit(sky_from=before))]
    assert len(caught) == 1 and cause in estimator.fallback and estimator.device.type == "cpu"
    np.testing.assert_allclose(found, on_the_cpu[[0, 0, 0]], rtol=0.01)
