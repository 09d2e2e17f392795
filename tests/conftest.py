from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import pedcore

settings.register_profile(
    "pedcore",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("pedcore")


@pytest.fixture(scope="session")
def photo_path():
    """The embedded street frame."""
    return Path(pedcore.__file__).parent / "data" / "demo.jpg"


@pytest.fixture(scope="session")
def photo(photo_path):
    """The embedded street frame as read-only RGB."""
    with Image.open(photo_path) as image:
        return np.asarray(image)
