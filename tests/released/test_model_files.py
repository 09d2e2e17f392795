"""Model files as each release wrote them, beside what that release found with them in the demo frame."""

from pathlib import Path

import numpy as np
import pytest

import pedcore

FILES = sorted(Path(__file__).parent.glob("*/*.npz"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_gives_its_stored_answers_also_once_saved_again(path, photo, tmp_path):
    stored = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1, usecols=range(1, 6))
    pedcore.load_model(path).save(tmp_path / "again.npz")
    for file in (path, tmp_path / "again.npz"):
        found = pedcore.detect(photo, model=file)
        np.testing.assert_allclose(found.xywh, stored[:, :4], atol=0.011)
        np.testing.assert_allclose(found.scores, stored[:, 4], atol=1e-4)


def test_a_cascade_of_format_1_keeps_its_clustering():
    model = pedcore.load_model(Path(__file__).parent / "b2a309f/cascade.npz")
    assert model.support > 0
    assert pedcore.Detector(model, clustering="overlap").clustering.floor == 0.4
