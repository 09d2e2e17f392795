"""The study's four detectors beside OpenCV's linear one, and the cost of training them."""

import os
import subprocess
import sys
import time

import cv2
import pytest

import pedcore


@pytest.mark.parametrize("size", ["640x480", "1920x1080"])
@pytest.mark.parametrize(("kind", "target"), [("hog-svm", 1), ("pls-qda", 1), ("orf-pls", 0.2), ("orf-svm", 0.2)])
def test_study_detector(versus, street, kind, target, size):
    image = street(*map(int, size.split("x")))
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    detector = pedcore.Detector(kind, min_height=96, scale=1.15, stride=8)
    versus(lambda: detector(image), lambda: hog.detectMultiScale(image, winStride=(8, 8), scale=1.15), target=target)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.skipif("PEDCORE_BENCH_TRAINING" not in os.environ, reason="takes minutes; set PEDCORE_BENCH_TRAINING=1")
@pytest.mark.parametrize(("kind", "minutes"), [("hog-svm", 2), ("pls-qda", 20), ("orf-pls", 20), ("orf-svm", 20)])
def test_training_cost(data_dir, tmp_path, kind, minutes):
    command = [sys.executable, "-m", "pedcore", "train", data_dir / "inria/Train", "--kind", kind, "--threads", "2"]
    command += ["--negatives", data_dir / "negatives", "--ignore", data_dir / "inria/train-unlabelled-people.csv"]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--output", tmp_path / "model.npz"]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
    print(f"{kind}: {seconds:.0f} s, {gigabytes:.1f} GB")
    assert status == 0
    assert seconds < 60 * minutes
    assert gigabytes < 4
