"""Results and label folders, as each release wrote them."""

from pathlib import Path

import numpy as np
import pytest

import pedcore
from pedcore.io.results import read_results
from pedcore.io.sample import Sample

HERE = Path(__file__).parent
STREET_SIZE = (384, 288)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("b2a309f/cascade.csv", "cascade.csv"),
        ("b2a309f/pls-qda.csv", "pls-qda.csv"),
        ("b2a309f/results.json", "cascade.csv"),
        ("b2a309f/results.jsonl", "cascade.csv"),
        ("b2a309f/results.txt", "cascade.csv"),
        ("b2a309f/yolo", "cascade.csv"),
        ("bbad4a3/network.csv", "network.csv"),
        ("bbad4a3/yolo", "network.csv"),
    ],
)
def test_results_of_the_sample_photo_give_the_stored_boxes(photo_path, name, table):
    stored = np.loadtxt((HERE / name).with_name(table), delimiter=",", skiprows=1, usecols=range(1, 6))
    [found] = read_results(HERE / name, pedcore.Dataset.from_lists([photo_path], [[]], names=["demo.jpg"]))
    np.testing.assert_allclose(found.xywh, stored[:, :4], atol=1e-4)
    assert found.scores.tolist() == stored[:, 4].tolist()


@pytest.mark.parametrize("name", ["tracked.csv", "tracked.jsonl"])
def test_results_of_a_video_give_each_frames_boxes_and_ids(name):
    stored = np.loadtxt(HERE / "bbad4a3/tracked.csv", delimiter=",", skiprows=1, usecols=range(1, 9))
    frames = pedcore.Dataset([Sample(f"{frame}", frame=frame, sequence="street") for frame in range(20)])
    results = read_results(HERE / "bbad4a3" / name, frames)
    assert len(results.scores) == len(stored)
    for frame, found in enumerate(results):
        rows = stored[stored[:, 5] == frame]
        assert found.xywh.tolist() == rows[:, :4].tolist()
        assert found.scores.tolist() == rows[:, 4].tolist()
        assert found.ids.tolist() == rows[:, 7].tolist()


@pytest.mark.parametrize("name", ["labelled", "labelled/data.yaml"])
def test_a_label_folder_gives_its_frames_and_boxes(name):
    data = pedcore.load_dataset(HERE / "bbad4a3" / name)
    assert [(sample.frame, len(sample.boxes)) for sample in data] == [(0, 4), (10, 5)]
    for sample in data:
        assert sample.image.shape == (*STREET_SIZE[::-1], 3)
        rows = np.loadtxt(HERE / f"bbad4a3/labelled/labels/{sample.path.stem}.txt")
        centres, sizes = rows[:, 1:3] * STREET_SIZE, rows[:, 3:] * STREET_SIZE
        np.testing.assert_allclose(sample.boxes, np.hstack([centres - sizes / 2, sizes]), atol=1e-4)
