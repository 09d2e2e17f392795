"""Evaluation of pedcore's own detectors and filters."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from footage import walker
from pedcore import Dataset, Detector, evaluate, load_dataset
from pedcore.cli import main
from pedcore.evaluation import ideal_recall
from pedcore.io.labels import save_coco
from pedcore.io.sample import Sample


def test_a_detector_is_run_at_the_lowest_threshold(data_dir):
    data = load_dataset(data_dir / "inria/Train")[::150]
    detector = Detector("opencv-hog", min_height=96, threshold=0.99)
    report = evaluate(data, detector)
    lowest = detector.replace(threshold=0.001)
    assert report.results.scores.tolist() == [score for sample in data for score in lowest(sample.image).scores]
    assert report.results.scores.min() < 0.5
    assert report.miss_rate_at(10) < 1
    options = ["--model", "opencv-hog", "--min-height", "96", "--every", "150", "--resamples", "0", "--json"]
    [printed] = json.loads(CliRunner().invoke(main, ["eval", str(data_dir / "inria/Train"), *options]).stdout)
    assert printed.items() >= report.summary().items()


@pytest.mark.parametrize("format", ["csv", "jsonl", "coco", "yolo", "mot"])
def test_what_detect_writes_is_read_back(tmp_path, photo_path, format):
    (tmp_path / "photos").mkdir()
    paths = [shutil.copy(photo_path, tmp_path / "photos" / name) for name in ("=a.jpg", "行人.JPG")]
    found = Detector("opencv-hog", min_height=96, threshold=0.01)(photo_path)
    assert len(found) > 0
    options = ["--model", "opencv-hog", "--min-height", "96", "--threshold", "0.01", "--format", format]
    result = CliRunner().invoke(main, ["detect", str(tmp_path / "photos"), *options, "--output", str(tmp_path / "out")])
    assert result.exit_code == 0
    assert evaluate(Dataset.from_lists(paths, [found.xywh] * 2), tmp_path / "out").coco_ap == 1


@pytest.mark.parametrize(
    "names", [("a/1.jpg", "b/1.jpg"), ("a.jpg", "a.jpeg"), ("1.jpg", "b.jpg"), ("a/7.jpg", "b/2.jpg")]
)
def test_pycocotools_takes_what_detect_writes_whatever_the_stems(tmp_path, names):
    paths = [tmp_path / "photos" / name for name in names]
    for step, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.pad(walker(0), ((0, 0), (100 * step, 0), (0, 0)), "edge")).save(path)
    boxes = [Detector()(path).xywh for path in paths]
    data = Dataset.from_lists(paths, boxes, names=[f"photos/{name}" for name in names])[::-1]
    labels, found = str(tmp_path / "labels.json"), str(tmp_path / "found.json")
    save_coco(data, labels)
    assert CliRunner().invoke(main, ["detect", str(tmp_path / "photos"), "-o", found]).exit_code == 0

    truth = COCO(labels)
    scorer = COCOeval(truth, truth.loadRes(found), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    assert scorer.stats[0] == pytest.approx(1)
    [printed] = json.loads(CliRunner().invoke(main, ["eval", labels, "--detections", found, "--json"]).stdout)
    assert printed["coco_ap"] == 1


def test_swapped_or_mistyped_arguments_are_named():
    data = Dataset.from_lists([None], [[[0, 0, 40, 100]]])
    with pytest.raises(TypeError, match="data must be a Dataset"):
        evaluate(Detector(), data)
    with pytest.raises(ValueError, match="aspect must be"):
        evaluate(data, Detector(), aspect="none")


@pytest.mark.parametrize(("frames", "streams"), [([0, 1, 2], 1), ([None] * 3, 0)])
def test_a_sequence_is_streamed(monkeypatch, frames, streams):
    """A video's frames, and no photos, go through one stream, in which a filter can remember them."""
    begun, for_stream = [], Detector.for_stream
    monkeypatch.setattr(Detector, "for_stream", lambda self: begun.append(self) or for_stream(self))
    data = Dataset([Sample(str(n), walker(), [[55, 30, 60, 145]], frame=frame) for n, frame in enumerate(frames)])
    assert all(map(len, evaluate(data, Detector()).results))
    assert len(begun) == streams


def test_ideal_recall():
    # Gradients only on the left, where one person stands. Another is on the flat right, and a third is too small.
    image = np.zeros((140, 400), np.uint8)
    image[:, :100] = np.random.default_rng(0).integers(0, 256, (28, 20)).repeat(5, 0).repeat(5, 1)
    data = Dataset.from_lists([image], [[[20, 20, 40, 96], [330, 20, 40, 96], [50, 50, 8, 20]]])
    everything, edges = (ideal_recall(data, filter, min_height=96) for filter in (None, "magnitude"))
    assert (everything.recall, everything.discarded) == (pytest.approx(2 / 3), 0)
    assert (edges.recall, edges.windows) == (pytest.approx(1 / 3), everything.windows)
    assert 0.5 < edges.discarded < 0.9
    assert ideal_recall(data, Detector("opencv-hog", filter="magnitude"), min_height=96).recall == edges.recall
