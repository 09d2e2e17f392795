"""Results, as each release wrote them for the sample photo."""

from pathlib import Path

import numpy as np
import pytest

from pedcore import Dataset
from pedcore.io.results import read_results


@pytest.mark.parametrize("name", ["cascade.csv", "pls-qda.csv", "results.json", "results.jsonl", "results.txt", "yolo"])
def test_they_give_the_stored_boxes(photo_path, name):
    folder = Path(__file__).parent / "b2a309f"
    table = folder / (name if name.endswith(".csv") else "cascade.csv")
    stored = np.loadtxt(table, delimiter=",", skiprows=1, usecols=range(1, 6))
    [found] = read_results(folder / name, Dataset.from_lists([photo_path], [[]], names=["demo.jpg"]))
    np.testing.assert_allclose(found.xywh, stored[:, :4], atol=1e-4)
    assert found.scores.tolist() == stored[:, 4].tolist()
