"""The study's four detectors beside OpenCV's linear one, the cost of training them, and what the network learns."""

import dataclasses
import functools
import itertools
import os
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import pedcore
from pedcore.grid import RawDetections
from pedcore.models.search import SearchSettings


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


def numbers(text):
    """Expand "1-3 7" to 1, 2, 3 and 7."""
    spans = [part.split("-") for part in text.split()]
    return [number for span in spans for number in range(int(span[0]), int(span[-1]) + 1)]


# The pictures to learn from, by their files' numbers. They are whole scenes, and the other scenes are the test.
SCENES = {
    "thermal": "1 2 8 11-14 21 23 24 27-29 33-39 41 43 47 51 53 68-72 89-99 101 102 104-106 113-117",
    "shop": "2 3 6-9 13 17-21 29-35 39-47 55 56 62-73 87-90",
}
# How many percent fewer misses, where that is under the target.
MISSED = {"pets-forward": 8, "pets-backward": -2, "shop": 9}
VISITS = (150, 320, 580, 800, 1050, 1300)  # a frame of each person in visitors.mp4
# How many percent of those people go uncounted, where that is over the target.
UNCOUNTED = {("shop", "scattered"): 42, ("pets-forward", "scattered"): 11, ("thermal", "scattered"): 32}


def split(data_dir, name):
    """Return the pictures to learn from, and those to test on."""
    if name.startswith("pets"):
        pets = pedcore.load_dataset(data_dir / "pets")
        if name == "pets-forward":
            return pets[np.linspace(0, 397, 30).round().astype(int)], pets[398:]
        return pets[::10][-30:], pets[:398]
    data = pedcore.load_dataset(data_dir / "cameras" / name)
    data = data[np.argsort([sample.name for sample in data])]
    if name == "infrared":  # one clip, in order
        return data[:30], data[35:]
    learning = np.isin(np.arange(1, len(data) + 1), numbers(SCENES[name]))
    return data[learning], data[~learning]


@pytest.fixture(scope="module")
def fine_tuned(data_dir):
    """fine_tuned(name) learns from a split. The recipe's steps end the run, so that the load does not matter."""
    return functools.cache(lambda name: pedcore.train(split(data_dir, name)[0], minutes=60, threads=1))


def crowd(data_dir):
    """Return a 1080p picture of INRIA's test people side by side, 100 pixels tall, with its labels."""
    people = [
        Image.fromarray(sample.image).resize((41, 100), box=(x, y, x + width, y + height))
        for sample in pedcore.load_dataset(data_dir / "inria/Test")
        if len(sample.boxes) == 1
        for x, y, width, height in sample.boxes
    ]
    picture, boxes = Image.new("RGB", (1920, 1080), "grey"), []
    for person, (y, x) in zip(itertools.cycle(people), itertools.product(range(8, 980, 120), range(8, 1870, 64))):
        picture.paste(person, (x, y))
        boxes.append((x, y, 41, 100))
    return pedcore.Dataset.from_lists([picture], [boxes])


def visitors(data_dir, step):
    """Return a 1080p picture of a clip's six people, cut out and 90 pixels tall, in every `step`th of 260 places."""
    with av.open(str(data_dir / "clips/visitors.mp4")) as video:
        numbered = enumerate(video.decode(video=0))
        empty, *frames = (each.to_ndarray(format="rgb24") for n, each in numbered if n in (0, *VISITS))
    people, random = [], np.random.default_rng(0)
    for frame in frames:
        x, y, width, height = pedcore.detect(frame).xywh[0].astype(int)
        changed = np.uint8(cv2.absdiff(frame, empty).max(axis=2) > 40)
        opacity = 255 * cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((9, 9)))
        person = Image.fromarray(np.dstack([frame, opacity])[y : y + height, x : x + width])
        people.append(person.resize((width * 90 // height, 90)))
    picture = Image.new("RGB", (1920, 1080), (150, 150, 145))
    places = list(itertools.product(range(0, 990, 99), range(0, 1863, 72)))[::step]
    for y, x in places:
        person, corner = people[random.integers(6)], (random.integers(10, size=2) + np.array([x, y])).tolist()
        picture.paste(person, corner, person)
    return picture, len(places)


@long_run
@pytest.mark.parametrize("name", ["pets-forward", "pets-backward", "infrared", "thermal", "shop"])
def test_fine_tuning_ends_a_third_of_the_misses(data_dir, fine_tuned, at_least, name):
    old, new = (score(split(data_dir, name)[1], model) for model in ("default", fine_tuned(name)))
    print(f"AP: {old.average_precision:.1%} to {new.average_precision:.1%}")
    print(f"log-average miss rate: {old.log_average_miss_rate:.1%} to {new.log_average_miss_rate:.1%}")
    at_least(100 * (1 - new.log_average_miss_rate / old.log_average_miss_rate), 33, "% fewer", missed=MISSED.get(name))


@long_run
@pytest.mark.parametrize("other", ["coco", "cameras/infrared", "cameras/dark", "crowd"])
@pytest.mark.parametrize("name", ["pets-forward", "thermal", "shop"])
def test_fine_tuning_forgets_little(data_dir, fine_tuned, at_most, name, other):
    data = crowd(data_dir) if other == "crowd" else data_dir / other
    old, new = (score(data, model).average_precision for model in ("default", fine_tuned(name)))
    print(f"AP: {old:.1%} to {new:.1%}")
    at_most(100 * (old - new), 8, "points of AP lost")


@long_run
@pytest.mark.parametrize(("spacing", "step"), [("dense", 1), ("scattered", 7)])
@pytest.mark.parametrize("name", ["pets-forward", "thermal", "shop"])
def test_fine_tuning_keeps_crowds(data_dir, fine_tuned, at_most, name, spacing, step):
    picture, people = visitors(data_dir, step)
    old, new = (len(pedcore.detect(picture, model=model)) for model in ("default", fine_tuned(name)))
    print(f"of {people} people: {old} to {new}")
    at_most(100 * (1 - new / people), 10, "% uncounted", missed=UNCOUNTED.get((name, spacing)))


@long_run
@pytest.mark.parametrize("pictures", ["pets", "coco"])
def test_fine_tuned_speed(versus, data_dir, fine_tuned, everyday, pictures):
    images = everyday if pictures == "coco" else [sample.image for sample in split(data_dir, "pets-forward")[1][::25]]
    new, old = pedcore.Detector(fine_tuned("pets-forward")), pedcore.Detector()
    versus(lambda: list(map(new, images)), lambda: list(map(old, images)), "the default", 0.95, items=len(images))


@long_run
def test_negatives_alone_end_false_positives(data_dir, at_most):
    """The thermal pictures without people mostly show dogs."""
    learning, test = split(data_dir, "thermal")
    model = pedcore.train(negatives=[each.path for each in learning if not len(each.boxes)], minutes=60, threads=1)
    models, empty = ("default", model), [each.path for each in test if not len(each.boxes)]
    false = [sum(len(pedcore.detect(path, model=each)) for path in empty) for each in models]
    print(f"false positives in {len(empty)} pictures: {false}")
    for data in (test, data_dir / "coco"):
        before, after = (score(data, each).average_precision for each in models)
        print(f"AP: {before:.1%} to {after:.1%}")
        assert after >= before - 0.02
    assert false[0] > 0
    at_most(false[1], 0, "false positives", missed=1)


@long_run
def test_the_network_learns_from_random_weights_and_survives_integers(data_dir, monkeypatch):
    import torch

    from pedcore.training.network.student import Student

    networks, to_integers = [], Student.model
    monkeypatch.setattr(Student, "model", lambda self: networks.append(self.network) or to_integers(self))
    inria = data_dir / "inria"
    model = pedcore.train(
        inria / "Train", ignore=inria / "train-unlabelled-people.csv", start=None, minutes=3, threads=1
    )
    print(f"AP on the test photos: {score(inria / 'Test', model).average_precision:.1%}")
    model = dataclasses.replace(model, settings=SearchSettings())  # one level, which is simple to run in floats
    integers = score(inria / "Test", model).average_precision

    @torch.no_grad()
    def find_in_floats(self, scan, mask, floor, roi=None):
        parts, network = [], networks[-1].cpu().eval()
        for level in scan.grid.search.levels(scan.grid.size):
            maps = network(torch.tensor(scan.image.resized(level.size).array()).permute(2, 0, 1)[None] / 255)
            first = sum(maps[name][0, 0].numel() for name in list(network.heads)[: level.first_head])
            logits, boxes = (values[0, first:].double().numpy() for values in network.decode(maps)[:2])
            boxes[:, 2:] -= boxes[:, :2]
            lengths = boxes[:, 2:].max(axis=1)
            kept = (logits >= floor) & (lengths >= level.least) & (lengths < level.most)
            parts.append((boxes[kept] * (scan.grid.size * 2) / (level.size * 2), logits[kept]))
        boxes, logits = map(np.concatenate, zip(*parts, strict=True))
        return RawDetections(np.arange(len(logits)), boxes, logits)

    monkeypatch.setattr(type(model), "find", find_in_floats)
    floats = score(inria / "Test", model).average_precision
    print(f"At one level: {integers:.1%} in integers, {floats:.1%} in floats")
    assert integers >= 0.7
    assert integers == pytest.approx(floats, abs=0.01)
