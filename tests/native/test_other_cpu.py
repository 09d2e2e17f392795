"""Runs detect.cpp, built for another CPU, and compares what it finds with this machine's extension.

PEDCORE_EMULATED is the command, such as "qemu-aarch64 build/detect". `.ci/run` builds it and sets that.
"""

import os
import shlex
import subprocess

import numpy as np
import pytest

import pedcore
from network.reference import assert_same_maps, random_network, run

pytestmark = pytest.mark.skipif("PEDCORE_EMULATED" not in os.environ, reason="set PEDCORE_EMULATED to test another CPU")


@pytest.mark.parametrize("name", ["cascade", "opencv-hog"])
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


@pytest.mark.parametrize("instruction_set", ["neon", "neondot"])
@pytest.mark.parametrize(
    ("seed", "height", "width"), [(None, 1, 1), (None, 67, 131), (1, 9, 40), (2, 33, 31), (3, 50, 7)]
)
def test_an_emulated_cpu_gives_the_references_bytes(photo, tmp_path, instruction_set, seed, height, width):
    model = pedcore.load_model() if seed is None else random_network(seed, extreme=seed == 2)
    pixels, (layers, *arrays) = photo[360 : 360 + height, 300 : 300 + width], model.graph()
    inputs = {"pixels": pixels, "sizes": np.int32([width, height]), "layers": np.int32(layers)}
    for file, values in (inputs | dict(zip(("weight", "bias", "scale"), arrays, strict=True))).items():
        (tmp_path / file).write_bytes(values.tobytes())
    command = [*shlex.split(os.environ["PEDCORE_EMULATED"]), instruction_set]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == [instruction_set]
    expected = run(model, pixels)
    maps = [
        np.fromfile(tmp_path / str(index), np.uint8).reshape(*values.shape[:2], -1)
        for index, values in enumerate(expected.values())
    ]
    assert_same_maps(maps, expected)
