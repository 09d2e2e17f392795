import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import pedcore
from pedcore import _core

settings.register_profile(
    "pedcore",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("pedcore")

# A run in the background ignores Ctrl-C, and so would the children that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder that holds inria/, negatives/ and pets/."""
    path = os.environ.get("PEDCORE_DATA")
    if path:
        assert (Path(path) / "inria").is_dir(), f"PEDCORE_DATA is {path}, which has no inria folder"
        return Path(path)
    if os.environ.get("CI"):
        pytest.fail("CI needs PEDCORE_DATA")
    return pytest.skip("set PEDCORE_DATA to run the tests that need the data set")


@pytest.fixture(scope="session")
def photo_path():
    """The embedded street frame."""
    return Path(pedcore.__file__).parent / "data" / "demo.jpg"


@pytest.fixture(scope="session")
def photo(photo_path):
    """The embedded street frame as read-only RGB."""
    with Image.open(photo_path) as image:
        return np.asarray(image)


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs a test once on each instruction set that this CPU has."""
    before = _core.instruction_set()
    _core.cap_instruction_set(request.param)
    yield request.param
    _core.cap_instruction_set(before)
