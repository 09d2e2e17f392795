"""A compiler that spills a sum costs an Arm core a third of its speed, and nothing else here would notice."""

import runpy
import shutil
from pathlib import Path

import pytest

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools/arm_estimate.py"))


@pytest.mark.slow
@pytest.mark.skipif(
    not all(map(shutil.which, ["aarch64-linux-gnu-g++", "clang++", "llvm-mca"])), reason="needs Arm's toolchain"
)
@pytest.mark.parametrize("compiler", ["GCC", "Clang"])
def test_the_sdot_loops_reach_nine_tenths_of_the_peak(compiler):
    shares = TOOL["estimates"](compiler)
    # Smaller tiles serve only the end of a list, and the layers that give floats.
    assert min(shares["convolve_block<4>"], shares["convolve_pairs<4, 6>"]) >= 0.9
