"""Training the cascade, and the accuracy of the shipped one."""

import dataclasses
import itertools

import cv2
import lightgbm
import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

import pedcore
from pedcore import _core
from pedcore.training.windows import cascade
from pedcore.training.windows.cascade import network, trees
from pedcore.training.windows.cascade.features import with_mirror_images

CELLS = (3, 4)
LENGTH = 30 * CELLS[0] * CELLS[1]


def two_classes(count=600):
    """Random descriptors, of which the positives are brighter at the top than at the bottom."""
    samples = np.random.default_rng(0).integers(60, 160, (2, count, 30, CELLS[1], CELLS[0]), dtype=np.uint8)
    samples[0, :, :, 0] += 15
    samples[0, :, :, -1] -= 15
    return samples.reshape(2, count, LENGTH)


def test_exported_trees_score_as_lightgbm_does():
    rng, samples = np.random.default_rng(1), np.concatenate(two_classes())
    plus, minus = trees.draw_pairs(CELLS, 200, rng)
    table = trees.differences(samples, plus, minus).astype(np.float32)
    parameters = {"max_depth": 3, "num_leaves": 6, "learning_rate": 0.2, "verbosity": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(table, np.repeat([1, -1], 600)), 12)
    exported = trees._export(booster, 12, plus, minus, leaf_unit=0.002)
    np.testing.assert_allclose(
        exported.leaf_values(samples).sum(axis=1) * 0.002, booster.predict(table), atol=12 * 0.001
    )


def test_boosting_separates_samples_that_it_has_not_seen():
    positives, negatives = two_classes()
    grown = trees.boost(positives[:400], negatives[:400], CELLS, 48, 1, np.random.default_rng(0))
    assert (grown.leaf_values(positives[400:]).sum(axis=1) > 0).mean() > 0.9
    assert (grown.leaf_values(negatives[400:]).sum(axis=1) < 0).mean() > 0.9


def test_the_rounded_network_scores_as_scikit_learn_does(monkeypatch):
    calls = []
    fit = MLPClassifier.partial_fit
    monkeypatch.setattr(
        MLPClassifier, "partial_fit", lambda self, x, *a, **k: calls.append((self, x)) or fit(self, x, *a, **k)
    )
    # With one sample of each class, both symmetric, the inputs that scikit-learn sees can be told apart.
    positive, negative = (np.full((1, LENGTH), value, np.uint8) for value in (140, 90))
    settings = network.MlpSettings(steps=1, step_size=64, dropout=0, mixup=0)
    arrays = network.fit_network(positive, negative, CELLS, settings, np.random.default_rng(0))
    (classifier, inputs), sums = calls[0], arrays["weights"].sum(axis=1) * np.array([[140], [90]])
    chances = classifier.predict_proba(inputs[[0, -1]])
    ours = np.maximum(sums + arrays["biases"], 0) @ arrays["outputs"] + arrays["offset"]
    np.testing.assert_allclose(ours, np.log(chances[:, 1] / chances[:, 0]), atol=0.05)


def test_a_mirror_image_swaps_the_orientation_planes(photo):
    grey = photo[200:320, 440:560, 1]
    planes, mirrored = (_core.channel_planes(_core.Image(image)) for image in (grey, grey[:, ::-1]))
    both = with_mirror_images(planes.reshape(1, -1), (30, 30), 5)
    np.testing.assert_allclose(both, [planes.ravel(), mirrored.ravel()], atol=1)


def test_mixup_without_mixed_labels_is_right_on_average():
    """Of the samples that are a share s positive after blending, a share s must still be labelled positive."""
    labels = np.repeat([1.0, 0.0], 100_000)
    shares = network._mixup(labels.astype(np.float32).reshape(-1, 1, 1), 0.5, np.random.default_rng(0)).ravel()
    for share in (0.1, 0.3, 0.5, 0.8):
        assert labels[abs(shares - share) < 0.03].mean() == pytest.approx(share, abs=0.03)


def test_it_learns_another_object_repeatably(monkeypatch, signs, unseen_signs, tmp_path):
    counts = {"least_positives": 300, "first_negatives": 400, "new_negatives": 300, "most_negatives": 900, "copies": 1}
    monkeypatch.setattr(cascade.Cascade, "plan", dataclasses.replace(cascade.Cascade.plan, rounds=3, **counts))
    monkeypatch.setattr(cascade.Cascade, "trees", 256)
    monkeypatch.setattr(cascade.Cascade, "mlp", network.MlpSettings(units=16, steps=160, step_size=64))
    model, again = (pedcore.train(signs, kind="cascade", threads=threads, progress=False) for threads in (1, 2))
    assert model.kind == "cascade"
    for name, values in model.arrays.items():
        np.testing.assert_array_equal(values, again.arrays[name])
    model.save(tmp_path / "signs.npz")
    detector = pedcore.Detector(tmp_path / "signs.npz", min_height=42)
    assert pedcore.evaluate(unseen_signs, detector, progress=False).average_precision > 0.9


def test_the_shipped_cascade_is_no_worse_on_inria(data_dir):
    detector = pedcore.Detector("cascade", min_height=96)
    assert pedcore.evaluate(data_dir / "inria/Test", detector, progress=False).log_average_miss_rate <= 0.11


def test_the_shipped_cascade_is_no_worse_on_pets(data_dir):
    """On OpenCV's frames, since a decoder's rounding of colour moves the figure by half a point."""
    video, detector = (
        cv2.VideoCapture(str(data_dir / "pets/S2L1.avi")),
        pedcore.Detector("cascade", min_height=56, threshold=0.001),
    )
    frames = (video.read()[1] for _ in range(795))
    found = list(map(detector, itertools.islice(frames, 0, None, 10)))
    assert (
        pedcore.evaluate(pedcore.load_dataset(data_dir / "pets")[::10], found, progress=False).log_average_miss_rate
        <= 0.12
    )
