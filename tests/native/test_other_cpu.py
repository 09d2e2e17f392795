"""Runs detect.cpp, built for another CPU, and compares what it finds with this machine's extension.

PEDCORE_EMULATED is the command, such as "qemu-aarch64 build/detect". `.ci/run` builds it and sets that.
"""

import os
import shlex
import subprocess

import numpy as np
import pytest

import pedcore


@pytest.mark.skipif("PEDCORE_EMULATED" not in os.environ, reason="set PEDCORE_EMULATED to test another CPU")
@pytest.mark.parametrize("name", ["default", "opencv-hog"])
def test_an_emulated_cpu_finds_the_same_people(photo, tmp_path, name):
    pixels = photo[120:340, 280:540]
    detector = pedcore.Detector(name, scale=1.1)
    scan, layout = detector.prepare(pixels), detector.search.layout
    inputs = {
        "pixels": pixels,
        "sizes": np.array([scan.image.size, layout.window, (layout.stride,) * 2, layout.padding], np.int32),
        "levels": np.array([level.size for level in scan.grid.pyramid.levels], np.int32),
        "floor": np.float32(detector.floor),
    }
    for file, values in (inputs | detector.model.arrays).items():
        (tmp_path / file).write_bytes(values.tobytes())
    output = subprocess.check_output(shlex.split(os.environ["PEDCORE_EMULATED"]), cwd=tmp_path, text=True).splitlines()
    windows, people = (
        np.array([line.split()[1:] for line in output if line.startswith(word)], float) for word in ("window", "person")
    )

    numbers, scores, _ = detector.model.score(scan, None, detector.floor)
    assert output[0] != pedcore.instruction_set()
    np.testing.assert_array_equal(windows[:, 0], numbers)
    np.testing.assert_allclose(windows[:, 1], scores, atol=1e-4)
    expected = pedcore.clustering.NMS(voting=False)(pedcore.Detections(scan.grid.windows(numbers), scores))
    assert len(expected) >= 2
    np.testing.assert_allclose(people, expected.xywh[:, :2], atol=1)
