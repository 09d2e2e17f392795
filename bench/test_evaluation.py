"""Scoring beside pycocotools, and beside the time that it takes to read the detections."""

import contextlib
import functools
import io
import itertools
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pedcore import Dataset, evaluate, load_dataset
from pedcore.io.labels import save_coco
from pedcore.io.results import Results, read_results, write_results

PEOPLE, DETECTIONS = 8, 100  # in each image; COCO scores no more than 100
MILLION = 1_000_000


@functools.cache
def scene(count):
    """A fifth of the detections lie near a person, and score higher."""
    random, images = np.random.default_rng(0), count // DETECTIONS

    def boxes(each):
        heights = random.uniform(60, 300, (images, each, 1))
        return np.concatenate([random.uniform(0, 1000, (images, each, 2)), 0.41 * heights, heights], axis=2)

    people, found, scores = boxes(PEOPLE), boxes(DETECTIONS), random.random((images, DETECTIONS)) / 2
    found[:, :20] = people[:, np.arange(20) % PEOPLE] + random.uniform(-8, 8, (images, 20, 4))
    scores[:, :20] *= 2
    data = Dataset.from_lists([None] * images, people, names=[f"{i + 1}.jpg" for i in range(images)])
    return data, Results(np.arange(images + 1) * DETECTIONS, found.reshape(-1, 4).round(2), scores.ravel().round(6))


def score(count):
    return evaluate(*scene(count)).summary()


def save_plain_coco(folder, count):
    """Write only the four keys that COCO asks for, as other detectors do."""
    data, results = scene(count)
    save_coco(data, folder / "labels.json")
    rows = enumerate(zip(results.xywh.tolist(), results.scores.tolist(), strict=True))
    entries = [{"image_id": i // DETECTIONS + 1, "category_id": 1, "bbox": box, "score": s} for i, (box, s) in rows]
    (folder / "found.json").write_text(json.dumps(entries))
    return folder / "labels.json", folder / "found.json"


def pycocotools_load(labels_file, found_file):
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(str(labels_file))
        return labels, labels.loadRes(str(found_file))


def pycocotools_score(labels, found):
    """Only the one figure that pedcore also gives, which is about a quarter of COCOeval's usual work."""
    scorer = COCOeval(labels, found, "bbox")
    scorer.params.areaRng, scorer.params.areaRngLbl, scorer.params.maxDets = scorer.params.areaRng[:1], ["all"], [100]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer.evaluate()
        scorer.accumulate()
    return scorer.eval["precision"].mean()


@pytest.mark.parametrize("count", [1000, 100_000])
def test_score_detections(versus, sized, tmp_path, count):
    """A million would take pycocotools most of a minute. That our time grows in proportion is held below."""
    target, count = 23, sized(count, 1000)
    loaded = pycocotools_load(*save_plain_coco(tmp_path, count))
    theirs = []
    versus(lambda: score(count), lambda: theirs.append(pycocotools_score(*loaded)), "pycocotools", target)
    assert score(count)["coco_ap"] == pytest.approx(theirs[0], abs=1e-12)


def test_read_and_score_100000(versus, sized, tmp_path):
    labels, found = save_plain_coco(tmp_path, sized(100_000, 1000))
    versus(
        lambda: evaluate(load_dataset(labels), found).summary(),
        lambda: pycocotools_score(*pycocotools_load(labels, found)),
        "pycocotools",
        target=4,
    )


def test_scoring_a_million_is_no_slower_than_reading_them(versus, sized, tmp_path):
    data, results = scene(count := sized(MILLION, 1000))
    write_results(tmp_path / "found.csv", data, results)
    versus(lambda: score(count), lambda: read_results(tmp_path / "found.csv", data), "reading the CSV", target=1)


def test_scoring_time_grows_in_proportion(versus, sized):
    count = sized(MILLION, 1000)
    versus(lambda: score(count), lambda: [score(count // 10) for _ in range(10)], "10 x 100,000", target=0.6)


def test_loading_grows_in_proportion_when_folders_share_names(versus, tmp_path):
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "JPEG")
    for count in (100, 400):
        for number, stem in itertools.product(range(count), range(5)):
            for name, content in [("images/{}/{}.jpg", picture.getvalue()), ("labels/{}/{}.txt", b"0 .5 .5 .2 .4")]:
                (path := tmp_path / str(count) / name.format(number, stem)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    few, many = tmp_path / "100", tmp_path / "400"
    versus(lambda: load_dataset(many), lambda: [load_dataset(few) for _ in range(4)], "4 x 100 folders", target=0.7)
