"""The motion filter, beside the same detector without it."""

import itertools

import av
import cv2
import numpy as np
import pytest

import pedcore


def frames_of(path, count=None):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in itertools.islice(container.decode(video=0), count)]


@pytest.fixture(scope="module")
def pets(data_dir, sized):
    return frames_of(data_dir / "pets/S2L1.avi", sized(None, 10))


@pytest.fixture(scope="module")
def scenes(pets, data_dir, sized):
    random, empty = np.random.default_rng(0), cv2.resize(np.median(pets[::40], axis=0), (640, 480))
    return {
        "pets": lambda: pets,
        "visitors": lambda: frames_of(data_dir / "clips/visitors.mp4", sized(None, 10)),
        "empty": lambda: (
            [(empty + random.normal(0, 4, empty.shape)).clip(0, 255).astype(np.uint8) for _ in range(10)] * 30
        ),
        "panning": lambda: [frame[40:520, 2 * step :][:, :640].copy() for step, frame in enumerate(pets[:60])],
        "lights": lambda: [frame // (1 + 2 * (step % 2)) for step, frame in enumerate(pets[:60])],
    }


def watch(detector, frames):
    return lambda: list(map(detector.for_stream(), frames))


@pytest.mark.parametrize("scene", ["pets", "visitors", "empty", "panning", "lights"])
def test_motion(versus, scenes, scene):
    target = {"pets": 2, "visitors": 4, "empty": 10}.get(scene, 1 / 1.15)
    frames, plain = scenes[scene](), pedcore.Detector()
    ours = watch(plain.replace(filter="motion"), frames)
    missed = {"visitors": 2.3}.get(scene)
    versus(ours, watch(plain, frames), "no filter", target, missed, items=len(frames))


@pytest.mark.parametrize("scene", ["pets", "empty"])
def test_motion_for_the_cascade(versus, scenes, scene):
    frames, plain = scenes[scene]()[:300], pedcore.Detector("cascade", min_height=56)
    versus(
        watch(plain.replace(filter="motion"), frames),
        watch(plain, frames),
        "no filter",
        {"pets": 2, "empty": 10}[scene],
        items=len(frames),
    )


def test_motion_loses_under_a_point_on_pets(pets, data_dir, at_most):
    data, plain = pedcore.load_dataset(data_dir / "pets")[: len(pets)], pedcore.Detector(threshold=0.001)
    whole, reused = (
        pedcore.evaluate(data, watch(detector, pets)(), progress=False).average_precision
        for detector in (plain, plain.replace(filter="motion"))
    )
    at_most(100 * (whole - reused), 1, "points of AP lost")
