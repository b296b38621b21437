from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public photos and panoramas, which are kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the data folder ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def estimator():
    """The shipped estimator, on the CPU."""
    from soldnet.model_core import Estimator

    return Estimator.load(device="cpu")
