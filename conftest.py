"""The fixtures that tests/ and bench/ share."""

import os
import signal
from pathlib import Path

import pytest

from pedcore import _core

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
    return pytest.skip("set PEDCORE_DATA to run what needs the data set")


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs a test once on each instruction set that this CPU has."""
    before = _core.instruction_set()
    _core.cap_instruction_set(request.param)
    yield request.param
    _core.cap_instruction_set(before)
