"""Likeness and detail."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from soldnet.model_core import colour, panorama
from soldnet.model_core.weights.backbone import BACKBONE
from soldnet.training.scoring import reflection_scores, report
from soldnet.training.scoring.observations import Observations
from soldnet.training.scoring.reflection_scores import Judge, detail, unseen_views


@pytest.fixture(scope="module")
def judge():
    return Judge()


@pytest.fixture(scope="module")
def street():
    pixels = np.array(Image.open(Path(__file__).parents[1] / "data" / "street.jpg").resize((128, 96)))
    return colour.bytes_to_linear(np.pad(np.tile(pixels, (1, 4, 1)), ((80, 80), (0, 0), (0, 0)), "edge"))


def test_likeness_is_that_of_the_stock_class_token(judge, street):
    transformers = pytest.importorskip("transformers")
    sharp, smooth = (unseen_views(one)[:1] for one in (street, panorama.resize(street, 16)))
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    with torch.no_grad():
        tokens = transformers.Dinov2Model.from_pretrained(BACKBONE)((torch.cat([sharp, smooth]) - mean) / deviation)
    expected = float(torch.cosine_similarity(*tokens.pooler_output, dim=0))
    assert judge.likeness(sharp, smooth) == pytest.approx(expected, abs=0.01) and expected < 0.5


def test_detail_is_what_a_blur_removes():
    stripes = (torch.arange(168) % 2).float().expand(1, 3, 168, 168)
    assert detail(stripes) == pytest.approx(0.5, abs=0.01) and detail(torch.ones(1, 3, 168, 168)) < 1e-5


def test_a_panoramas_reflections_are_scored(estimator, judge, street, monkeypatch):
    monkeypatch.setattr(reflection_scores, "PHOTOS", 1)
    found, record = Observations(), {"name": "street", "place": "street", "kind": "hdr", "photo": street}
    reflection_scores.score_reflections(estimator, judge, record, found)
    likeness, sharpness, change = (figure.value for figure in report.figures(found).values())
    assert likeness > 0.4 and 0.5 < sharpness < 2 and change < 3
