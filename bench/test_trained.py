"""The study's four detectors beside OpenCV's linear one, the cost of training them, and what the network learns."""

import os
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from PIL import Image

import pedcore
from pedcore.grid import RawDetections


@pytest.mark.parametrize("size", ["640x480", "1920x1080"])
@pytest.mark.parametrize("kind", ["hog-svm", "pls-qda", "orf-pls", "orf-svm"])
def test_study_detector(versus, street, kind, size):
    image = street(*map(int, size.split("x")))
    target = {"hog-svm": 8, "pls-qda": 2.7, "orf-pls": 1, "orf-svm": 0.7}[kind]
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    detector = pedcore.Detector(kind, min_height=96, scale=1.15, stride=8)
    versus(lambda: detector(image), lambda: hog.detectMultiScale(image, winStride=(8, 8), scale=1.15), target=target)


def long_run(test):
    test = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")(test)
    wanted = "PEDCORE_BENCH_TRAINING" in os.environ
    return pytest.mark.skipif(not wanted, reason="takes minutes; set PEDCORE_BENCH_TRAINING=1")(test)


def run_train(*arguments):
    """Run the command on two threads, and return its seconds and its peak memory in gigabytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "pedcore", "train", "--threads", "2", *arguments]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
    print(f"{seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {gigabytes:.1f} GB")
    assert status == 0
    return seconds, gigabytes


def score(data, model):
    return pedcore.evaluate(data, pedcore.Detector(model), progress=False)


@long_run
@pytest.mark.parametrize(("kind", "minutes"), [("hog-svm", 2), ("pls-qda", 20), ("orf-pls", 20), ("orf-svm", 20)])
def test_training_cost(data_dir, tmp_path, kind, minutes):
    extra = "--negatives", data_dir / "negatives", "--ignore", data_dir / "inria/train-unlabelled-people.csv"
    seconds, gigabytes = run_train(data_dir / "inria/Train", "--kind", kind, *extra, "--output", tmp_path / "model.npz")
    assert seconds < 60 * minutes
    assert gigabytes < 4


@long_run
def test_thirty_frames_teach_the_network_a_camera(data_dir, tmp_path):
    pets = pedcore.load_dataset(data_dir / "pets")
    rows = ["image,x,y,width,height"]
    for sample in pets[np.linspace(0, len(pets) // 2, 30).round().astype(int)]:
        Image.fromarray(sample.image).save(tmp_path / f"{sample.name}.jpg", quality=95)
        rows += [",".join([f"{sample.name}.jpg", *map(str, box)]) for box in sample.boxes]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    seconds, _ = run_train(tmp_path / "labels.csv", "--output", tmp_path / "model.npz")
    models = "default", tmp_path / "model.npz"
    old, new = (score(pets[len(pets) // 2 + 1 :], model).log_average_miss_rate for model in models)
    before, after = (score(data_dir / "coco", model).average_precision for model in models)
    print(f"miss rate on the second half: {old:.1%} to {new:.1%}; AP on coco: {before:.1%} to {after:.1%}")
    assert seconds < 300
    assert new < old * 2 / 3
    assert after >= 0.65


@long_run
def test_an_empty_clip_ends_a_false_box(data_dir, tmp_path):
    def frames(every):
        return pedcore.Detector().stream(data_dir / "clips/night.mp4", every)

    empty = [frame.image for frame, _ in frames(11) if 28 <= frame.time < 50]
    model = pedcore.train(negatives=empty, threads=2)
    trees, walkers = np.zeros(2, int), np.zeros(2, int)
    for frame, old in frames(5):
        if not 28 <= frame.time < 50:
            lefts = [found.xywh[:, 0] for found in (old, pedcore.detect(frame.image, model=model))]
            trees += [(left < 400).any() for left in lefts]
            walkers += [(left >= 400).any() and 52 < frame.time < 78 for left in lefts]
    before, after = (score(data_dir / "coco", each).average_precision for each in ("default", model))
    print(f"frames with the tree: {trees}, with the walker: {walkers}; AP on coco: {before:.1%} to {after:.1%}")
    assert trees[1] == 0 < trees[0]
    assert walkers[1] > walkers[0] / 2
    assert after >= before - 0.02


@long_run
def test_the_network_learns_from_random_weights_and_survives_integers(data_dir, monkeypatch):
    import torch

    from pedcore.training.network.student import Student

    networks, to_integers = [], Student.model
    monkeypatch.setattr(Student, "model", lambda self: networks.append(self.network) or to_integers(self))
    inria = data_dir / "inria"
    model = pedcore.train(inria / "Train", ignore=inria / "train-unlabelled-people.csv", start=None, threads=2)
    integers = score(inria / "Test", model).average_precision

    @torch.no_grad()
    def find_in_floats(self, scan, mask, floor):
        parts, network = [], networks[-1].cpu().eval()
        for zoom in scan.grid.search.zooms(scan.grid.size):
            maps = network(torch.tensor(scan.image.resized(zoom.size).array()).permute(2, 0, 1)[None] / 255)
            first = sum(maps[name][0, 0].numel() for name in list(network.heads)[: zoom.first_head])
            logits, boxes = (values[0, first:].double().numpy() for values in network.decode(maps)[:2])
            boxes[:, 2:] -= boxes[:, :2]
            lengths = boxes[:, 2:].max(axis=1)
            kept = (logits >= floor) & (lengths >= zoom.least) & (lengths < zoom.most)
            parts.append((boxes[kept] * (scan.grid.size * 2) / (zoom.size * 2), logits[kept]))
        boxes, logits = map(np.concatenate, zip(*parts, strict=True))
        return RawDetections(np.arange(len(logits)), boxes, logits)

    monkeypatch.setattr(type(model), "find", find_in_floats)
    floats = score(inria / "Test", model).average_precision
    print(f"AP on the test photos: {integers:.1%} in integers, {floats:.1%} in floats")
    assert integers >= 0.7
    assert integers == pytest.approx(floats, abs=0.01)
