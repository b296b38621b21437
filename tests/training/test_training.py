"""From a folder of panoramas to weights that load, on a tiny made-up data folder."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from soldnet.cli import main
from soldnet.model_core import Camera, Estimator, SoldNetError, colour, panorama, weights
from soldnet.model_core.formats.map_files import write_map
from soldnet.training.data import samples, shards, tripod
from soldnet.training.data.physical_sky import random_sky
from soldnet.training.names import STAGES
from stand_in_device import StandIn
from torch.utils.data import default_collate

pytest.importorskip("bpy")
pytest.importorskip("lightning")
from soldnet.cli.demo.textures import write_textures
from soldnet.model_core.geometry.surfaces import Geometry
from soldnet.model_core.networks.shape_net import cell_rays
from soldnet.training import fit
from soldnet.training.data import shape_samples
from soldnet.training.scoring import crops
from soldnet.training.scoring.observations import Observations
from soldnet.training.scoring.shape_scores import score_geometry
from soldnet.training.stages.base import Schedule, Stage
from soldnet.training.stages.global_stage import GlobalStage
from soldnet.training.stages.muon import Muon


def soldnet(*arguments):
    subprocess.run([sys.executable, "-m", "soldnet.cli", *map(str, arguments)], check=True, timeout=600)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_textures(np.random.default_rng(0), folder / "materials")
    for name in ("first", "second"):
        sky = random_sky(np.random.default_rng(30), 256)
        radiance = np.concatenate([sky.upper, np.full_like(sky.upper, 0.5)])
        panorama.add_disc(radiance, sky.sun.direction, 0.5, sky.sun.irradiance)
        write_map(folder / "hdr" / f"{name}.{'exr' if name == 'first' else 'hdr'}", radiance)
    (folder / "hdr" / "index.csv").write_text("file,split\nfirst.exr,train\nsecond.hdr,test\n")
    return folder


@pytest.fixture(scope="module")
def dataset(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    soldnet("data", data, "--out", folder, "--split", "train", "--cities", 2, "--views", 1, "--shard", "0/2")
    return folder


def test_generation_keeps_to_its_shard_and_split_and_resumes(data, dataset, tmp_path):
    assert sorted(path.name for path in dataset.glob("*/*")) == ["city-00000.npz", "real-hdr-first.exr.npz"]
    first, second = shards.read(dataset / "train" / "city-00000.npz")
    assert first["sun"] != second["sun"] and len(first["probes"]) == 4
    assert [probe["u"] for probe in first["probes"]] == [probe["u"] for probe in second["probes"]]
    stamp = (dataset / "train" / "city-00000.npz").stat().st_mtime_ns
    assert main(["data", str(data), "--out", str(dataset), "--split", "train", "--cities", "1"]) == 0
    assert (dataset / "train" / "city-00000.npz").stat().st_mtime_ns == stamp


def test_a_samples_sun_is_where_its_picture_shows_it(dataset):
    (record,) = map(shards.unpacked, shards.read_all(dataset, "train", "real-*"))
    record = tripod.with_ground(record)
    record["sun"] |= {"azimuth": 50, "elevation": 10}
    photo = np.full((128, 256, 3), 0.1, np.float32)
    photo[panorama.directions(128, 256) @ panorama.to_direction(50, 10) > 0.999] = 5, 0, 0
    seen = 0
    for seed in range(60):
        sample = samples.draw(np.random.default_rng(seed), record | {"photo": photo}, 4 / 3, 48)
        pitch, roll, side = sample["camera"]
        camera = Camera(*np.degrees([2 * np.arctan(np.exp(side) * (4 / 3) ** 0.5 / 2), pitch, roll]), 4 / 3)
        u, v = camera.project(sample["sun_direction"])
        if 0 < u < 1 and 0 < v < 1:
            red, green, _ = sample["image"][int(v * 84), int(u * 112)].astype(int)
            seen += 1
            assert red > green + 50 or red == green  # some are developed in grey
    assert seen > 3


def test_a_labels_light_fits_its_picture_however_it_is_stretched_and_exposed(dataset, monkeypatch):
    (record,) = map(shards.unpacked, shards.read_all(dataset, "train", "real-*"))
    record["sun"] |= {"elevation": 20}
    albedo, ratios = 0.1, []
    record["photo"][64:] = albedo * tripod.ground_light(record) / np.pi
    record = tripod.with_ground(record | {"sunlit": np.ones((256, 512), np.float32)})

    def plainly(rng, linear, developed):
        gain = np.full(3, 0.2 / record["photo"][-1].mean() * 2 ** rng.uniform(-1, 1), np.float32)
        return colour.linear_to_bytes(linear * gain), gain

    monkeypatch.setattr(samples, "develop", plainly)
    for seed in range(40):
        sample = samples.draw(np.random.default_rng(seed), record, 4 / 3, 48)
        if sample["has_point"]:
            (u, v), sun = sample["point"], sample["sun_irradiance"] * sample["sun_direction"][2]
            shown = colour.bytes_to_linear(sample["image"][int(v * 84), int(u * 112)])
            ratios.append(np.pi * shown / (panorama.irradiance(sample["ambient"], panorama.UP)[0] + sun) / albedo)
    assert len(ratios) > 20
    np.testing.assert_allclose(ratios, 1, atol=0.08)


def test_a_quarter_of_the_sunny_cities_have_a_very_strong_sun():
    rng = np.random.default_rng(0)
    shares = np.array([sky.share for _ in range(200) if (sky := random_sky(rng, 64)).share >= 0.3])
    gains = np.array([samples.random_sun_gain(rng, {"sun_pass": None, "share": share})[1] for share in shares])
    remixed = gains * shares / (gains * shares + 1 - shares)
    assert 0.08 < (remixed >= 0.86).mean() < 0.35 and remixed.max() < 0.951


@pytest.mark.parametrize("name", STAGES)
def test_each_stage_learns(dataset, name, tmp_path, monkeypatch):
    """A new network, behind the shipped ones, sees one batch a few times."""
    monkeypatch.setattr(fit, "_kept", lambda name, run, source, network: source)
    torch.manual_seed(0)
    stage = fit._build(name, fit.Run(dataset, weights.SHIPPED, size="tiny", steps=1, workers=0))
    batch = default_collate([sample for sample, _ in stage.sources[0](np.random.default_rng(0), 2)])
    if "image" in batch:
        reader = stage.network if name == "estimator" else stage.reader
        batch["tokens"] = reader.tokens(batch["image"].permute(0, 3, 1, 2))
    optimiser, totals = stage.optimiser(stage.parameter_groups(), 1e-3), []
    for _ in range(12):
        optimiser.zero_grad()
        (total := sum(stage.measure(batch)[0].values())).backward()
        optimiser.step()
        totals.append(total.item())
    assert totals[-1] < 0.93 * totals[0]


def test_a_stage_ends_with_its_best_average(tmp_path):
    class Drifting(Stage):
        """Training pulls a weight to 1, and validation likes it best at a half."""

        judged = ("error",)

        def measure(self, batch):
            return {"error": (self.network.bias - (1 if self.training else 0.5)).abs().sum()}, [torch.ones(1, 3, 2, 2)]

    def source(rng, size):
        return [({"nothing": np.zeros(1)}, "")]

    stage = Drifting(Schedule(80, 1, 0.03), source, source)
    stage.network = torch.nn.Linear(1, 1)
    stage.network.settings, stage.network.bias.data = {}, torch.zeros(1)
    fit.fit("drift", fit.Run(tmp_path, tmp_path, accelerator="cpu"), lambda: stage)
    assert load_file(tmp_path / "drift.safetensors")["bias"].item() == pytest.approx(0.5, abs=0.15)


def test_all_stages_train_and_the_result_loads_and_scores(data, dataset, tmp_path, monkeypatch, capsys):
    options = ["--size", "tiny", "--steps", "1", "--batch-size", "2", "--pictures", "4", "--workers", "0"]
    assert main(["train", "all", "--dataset", str(dataset), "--out", str(tmp_path), *options]) == 0
    assert np.isfinite(Estimator.load(tmp_path).estimate(np.zeros((8, 8, 3), np.uint8)).at(0.5, 0.5).panorama()).all()
    assert len(list(tmp_path.glob("logs/*/events*"))) == 6
    assert (
        main(
            [
                "train",
                "local",
                "--dataset",
                str(dataset),
                "--out",
                str(tmp_path / "on"),
                "--start",
                str(tmp_path),
                *options,
            ]
        )
        == 0
    )
    before, after = (load_file(folder / "local.safetensors") for folder in (tmp_path, tmp_path / "on"))
    assert 0 < max((before[name] - after[name]).abs().max() for name in before) < 0.01
    monkeypatch.setattr(crops, "YAWS", 2)
    capsys.readouterr()
    assert (
        main(
            [
                "evaluate",
                "--data",
                str(data),
                "--split",
                "test",
                "--weights",
                str(tmp_path),
                "--only",
                "photos",
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["sun error, real panoramas, mean (°)"]["samples"] == 2


def test_the_shipped_weights_are_fine_tuned_through_adapters_or_frozen(dataset, tmp_path, capsys):
    options = ["--dataset", str(dataset), "--start", str(weights.SHIPPED), "--steps", "2", "--batch-size", "1"]
    options += ["--pictures", "1", "--workers", "0"]
    adapter, before = "backbone.blocks.0.qkv.up", load_file(weights.SHIPPED / "estimator.safetensors")
    for size, learns in (("compact", True), ("tiny", False)):
        assert main(["train", "estimator", "--size", size, "--out", str(tmp_path / size), *options]) == 0
        after = load_file(tmp_path / size / "estimator.safetensors")
        assert torch.equal(after[adapter], before[adapter]) != learns
        assert 0 < (after["project.weight"] - before["project.weight"]).abs().max() < 0.01
    assert main(["train", "estimator", "--size", "base", "--out", str(tmp_path / "base"), *options]) == 1
    assert "not of the size base" in capsys.readouterr().err


def test_the_papers_page_is_written_with_every_table(dataset, tmp_path, monkeypatch, capsys):
    shutil.copytree(dataset, tmp_path / "dataset")
    command = [
        "paper",
        "--dataset",
        str(tmp_path / "dataset"),
        "--out",
        str(tmp_path),
        "--steps",
        "1",
        "--pictures",
        "1",
    ]
    assert main(command) == 1 and "no cities in its validation split" in capsys.readouterr().err
    shutil.copytree(dataset / "train", tmp_path / "dataset" / "validation")
    monkeypatch.setattr(crops, "YAWS", 1)
    assert main(command) == 0
    page = (tmp_path / "paper.md").read_text("utf-8")
    assert page.count("±") == 1 + 4 * (8 + 3 + 6) + 6 and "nan" not in page
    assert (tmp_path / "images" / "sun-errors.png").exists()


@pytest.mark.parametrize("kind", ["mps", "cuda"])
@pytest.mark.parametrize("name", STAGES)
def test_a_training_step_keeps_to_an_accelerators_rules(dataset, name, kind, monkeypatch):
    monkeypatch.setattr(fit, "_kept", lambda name, run, source, network: source)
    stage = fit._build(name, fit.Run(dataset, weights.SHIPPED, size="compact", steps=1, batch_size=1, workers=0))
    batch = default_collate([sample for sample, _ in stage.sources[0](np.random.default_rng(0), 1)])
    with StandIn(kind) as device:
        optimiser = stage.to(kind).configure_optimizers()["optimizer"]
        losses, _ = stage.measure({key: value.to(kind) for key, value in batch.items()})
        (total := sum(losses.values())).backward()
        optimiser.step()
        assert total.device.type == kind and total.isfinite() and device.operations > 100


def test_a_killed_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    whole, killed = (
        fit.Run(dataset, tmp_path / name, steps=6, batch_size=2, workers=0, accelerator="cpu") for name in "ab"
    )
    monkeypatch.setattr(fit, "CHECKS", 2)
    fit.train("global", whole)
    measure = GlobalStage.measure

    def spoilt(stage, batch):
        losses, pictures = measure(stage, batch)
        return (losses | {"sky": losses["sky"] * torch.nan} if stage.global_step == 4 else losses), pictures

    with (
        monkeypatch.context() as patch,
        pytest.raises(SoldNetError, match=r"not finite at step 4. Check .*(first|physical)"),
    ):
        patch.setattr(GlobalStage, "measure", spoilt)
        fit.train("global", killed)
    fit.train("global", killed)
    torch.testing.assert_close(*(load_file(run.folder / "global.safetensors") for run in (whole, killed)))


def test_two_processes_train_together(dataset, tmp_path):
    options = ["--steps", 2, "--batch-size", 2, "--workers", 0, "--accelerator", "cpu", "--devices", 2]
    soldnet("train", "global", "--dataset", dataset, "--out", tmp_path, *options)
    assert all(value.isfinite().all() for value in load_file(tmp_path / "global.safetensors").values())


def test_a_corrupt_shard_is_named(dataset, tmp_path, capsys):
    shutil.copytree(dataset, tmp_path / "dataset")
    (tmp_path / "dataset/train/real-hdr-first.exr.npz").write_text("junk")
    assert main(["train", "global", "--dataset", str(tmp_path / "dataset"), "--out", str(tmp_path)]) == 1
    assert "real-hdr-first.exr.npz is damaged" in capsys.readouterr().err


def test_version_1_cities_train_all_but_the_shape(tmp_path, monkeypatch, capsys):
    released = Path(__file__).parents[1] / "data" / "released"
    monkeypatch.setattr("soldnet.cli.train.STAGES", ("shape", "surroundings"))
    options = ["--dataset", str(released / "dataset"), "--out", str(tmp_path), "--start", str(released / "weights")]
    assert main(["train", "shape", *options]) == 1 and "shards of version 1" in capsys.readouterr().err
    assert main(["train", "all", *options]) == 0 and "warning" in capsys.readouterr().err


def test_shape_labels_lift_level_ground_to_its_plane(dataset):
    record, grounds = shards.read(dataset / "train" / "city-00000.npz")[0], 0
    for seed in range(12):
        sample = shape_samples.draw(np.random.default_rng(seed), record, 4 / 3, 48)
        rays = cell_rays(torch.from_numpy(sample["lens"])[None], *sample["ground"].shape)[0].permute(1, 2, 0).numpy()
        near = sample["ground"] & (sample["log_distance"] < 1.5)
        grounds += near.sum()
        np.testing.assert_allclose((rays[..., 2] * np.exp(sample["log_distance"]))[near], -1, atol=0.25)
        assert ((rays * sample["normals"]).sum(-1)[sample["solid"]] < 0.1).mean() > 0.9  # they face the camera
    assert grounds > 100


def test_true_geometry_scores_as_perfect_and_a_scaled_one_by_its_scale(dataset):
    record = shards.unpacked(shards.read(dataset / "train" / "city-00000.npz")[0])
    distance = np.where(record["distance"] > 0, record["distance"] / record["height"], np.inf)
    for scale in (1, 1.3):
        found = Observations()
        score_geometry(Geometry(scale * distance, 2 * record["normals"] - 1, distance, distance), record, found)
        assert found["depth"] and [error for _, error in found["depth"]] == pytest.approx(
            [scale - 1] * len(found["depth"]), abs=1e-5
        )


def test_muon_fits_a_matrix_and_resumes_from_its_state():
    torch.manual_seed(0)
    layer, inputs, target = torch.nn.Linear(24, 16), torch.randn(64, 24), torch.randn(24, 16) / 5
    optimiser = Muon(layer.parameters(), 0.01)
    for step in range(150):
        if step == 50:
            state, optimiser = optimiser.state_dict(), Muon(layer.parameters(), 0.01)
            optimiser.load_state_dict(state)
        optimiser.zero_grad()
        (loss := (layer(inputs) - inputs @ target - 0.3).square().mean()).backward()
        optimiser.step()
    assert loss < 0.05


def test_a_map_of_pure_noise_is_packed():
    noise = np.random.default_rng(0).integers(2, size=(240, 320, 3)).astype(np.float32)
    assert np.abs(shards.Packed.of(noise, knee=100, quality=92).unpack() - noise).mean() < 0.05
