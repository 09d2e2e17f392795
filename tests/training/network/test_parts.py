"""The float network, the samples, the loss and the verdict, each against an independent answer."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

import pedcore
from pedcore import Dataset, Detector
from pedcore.boxes import overlaps
from pedcore.io.sample import Sample

torch = pytest.importorskip("torch")

from pedcore.training.network import photometric, pool  # noqa: E402
from pedcore.training.network.geometric import Cropping, crop_batch  # noqa: E402
from pedcore.training.network.loss import IGNORE, PERSON, Targets, assign, loss  # noqa: E402
from pedcore.training.network.optimiser import _orthogonal  # noqa: E402
from pedcore.training.network.quantisation import dequantise, quantise  # noqa: E402
from pedcore.training.network.validator import Validation, Validator, compare, hold_out_ends  # noqa: E402

LEAST_HEIGHT = pedcore.load_model().settings.least_height  # as min_height, it gives one level at a zoom of 1


def pool_of(samples, model=None, **options):
    photos = pool.PhotoPool(samples, Detector(**options), np.random.default_rng(0))
    photos.start_round(model)
    return photos


def test_the_shipped_integers_survive_a_trip_through_floats():
    model = pedcore.load_model()
    again = quantise(dequantise(model.layers, model.arrays))
    assert again.keys() == model.arrays.keys()
    assert all(again[name].dtype == values.dtype for name, values in model.arrays.items())
    for name, _, _, kernel, stride, _ in model.layers:
        step = again[f"{name}.scale"]
        for part in ("weight", "bias"):
            before, after = (arrays[f"{name}.{part}"].T * arrays[f"{name}.scale"] for arrays in (model.arrays, again))
            assert (np.abs(after - before) <= step * 1.001 + 1e-6 * np.abs(before)).all()
        if (kernel, stride) == (3, 1):  # or the core could not use Winograd's kernel
            left, middle, right = again[f"{name}.weight"].astype(int).T
            assert (np.abs(left + right) + np.abs(middle)).max() <= 127


def test_the_float_network_answers_as_the_core_does(photo):
    model, part = pedcore.load_model(), photo[150:550, 200:600]
    network = dequantise(model.layers, model.arrays)
    with torch.no_grad():
        logits, boxes, _ = network.decode(network(torch.tensor(part).permute(2, 0, 1)[None] / 255))
    hits = Detector(model, clustering=None, threshold=0.6, min_height=LEAST_HEIGHT)(part)
    assert len(hits) > 10
    distances = np.abs(hits.xyxy[:, None] - boxes[0].numpy()).max(axis=2)
    alike = np.abs(hits.scores[:, None] - model.probability(logits[0].numpy())) < 0.08
    assert ((distances < 2) & alike).any(axis=1).mean() > 0.9


@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([(150, 100), (640, 480), (1500, 900)]),
    augmentation=st.sampled_from([{}, {"mosaics": 1}, {"stretched": 1}, {"crowds": 1}]),
)
def test_a_samples_boxes_lie_on_its_people(seed, size, augmentation):
    random, pixels = np.random.default_rng(seed), np.zeros((*size[::-1], 3), np.uint8)
    x, y, width, height = (random.uniform(0.1, 0.45, 4) * (size * 2)).astype(int)
    pixels[y : y + height, x : x + width] = 255
    photos = pool_of([Sample("a", pixels, [(x, y, width, height)])])
    batch, truth = crop_batch(photos.draw, Cropping(192, rotated=0, **augmentation), 2, random)
    for sample, boxes in zip(batch, map(np.asarray, truth), strict=True):
        marked = np.zeros((192, 192), bool)
        for left, top, right, bottom, _ in boxes.round().astype(int):
            marked[top:bottom, left:right] = True
        outline = 2 * (boxes[:, 2:4] - boxes[:, :2]).sum()
        assert np.count_nonzero(marked != (sample[..., 1] > 127)) <= 0.6 * outline


@pytest.mark.parametrize(
    ("height", "min_height", "expected"), [(160, None, [40, 100]), (800, None, [200]), (100, LEAST_HEIGHT / 1.5, [150])]
)
def test_people_are_cropped_at_each_level_that_looks_at_them(height, min_height, expected):
    """1080p has a nominal zoom of a half."""
    model, frame = pedcore.load_model(), np.zeros((1080, 1920), np.uint8)
    model = dataclasses.replace(model, settings=dataclasses.replace(model.settings, zooms=(0.5, 1.25), small=96))
    sample = Sample("a", frame, [(900, 99, 40, height), (0, 0, 40, 90)], [(960, 500, 30, 60)], visibility=[1, 0])
    photos = pool.PhotoPool([sample], Detector(model, min_height=min_height), np.random.default_rng(0))
    photos.start_round()
    assert (len(photos.draw().people), len(photos.draw().ignore)) == (1, 2)
    heights = np.concatenate(people_of(photos, Cropping(scales=(1, 1), crowds=0, rotated=0), 60))[:, 1]
    at_level = np.abs(np.log(heights[:, None] / expected)) < 0.26
    assert at_level.any(axis=1).all()
    assert at_level.mean(axis=0).min() > 0.25


def one_person():
    pixels = np.zeros((480, 640), np.uint8)
    pixels[200:300, 300:340] = 255
    return pool_of([Sample("a", pixels, [(300, 200, 40, 100)])], min_height=LEAST_HEIGHT)


def people_of(photos, cropping, count):
    """The widths and heights of the people in each of some samples."""
    truth = crop_batch(photos.draw, cropping, count, np.random.default_rng(0))[1]
    return [(rows[:, 2:4] - rows[:, :2])[rows[:, 4] == PERSON].numpy() for rows in truth]


def test_a_crowd_is_rows_of_people_who_cover_much_of_the_sample():
    samples = people_of(one_person(), Cropping(384, crowds=1), 30)
    heights = np.concatenate(samples)[:, 1]
    assert 0.85 * 0.9 * 32 <= heights.min() < 40 < 120 < heights.max() <= 150
    assert min(sides.prod(axis=1).sum() for sides in samples) > 0.2 * 384**2
    assert max(map(len, samples)) > 100


def test_photos_without_people_make_no_crowd():
    photos = pool_of([Sample("a", np.full((480, 640), 99, np.uint8))], min_height=LEAST_HEIGHT)
    batch, truth = crop_batch(photos.draw, Cropping(128, crowds=1, rotated=0), 3, np.random.default_rng(0))
    assert (batch == 99).all()
    assert not torch.cat(truth).any()


def test_stretching_narrows_people_to_as_little_as_half():
    plain, stretched = (
        np.divide(*np.concatenate(people_of(one_person(), Cropping(crowds=0, rotated=0, stretched=share), 200)).T)
        for share in (0, 1)
    )
    assert stretched.mean() / plain.mean() == pytest.approx(0.75, abs=0.03)
    assert 0.45 < stretched.min() / plain.min() < 0.6


def test_infrared_keeps_the_scene_in_grey_inverted_or_false_colour(photo):
    random, part = np.random.default_rng(0), photo[340:468, 290:354]
    copies = np.array([photometric.infrared(part, random) for _ in range(400)])
    coloured = np.ptp(copies, axis=3).any(axis=(1, 2))
    likeness = np.array([np.corrcoef(copy[..., 0].ravel(), part.mean(axis=2).ravel())[0, 1] for copy in copies])
    assert coloured.mean() == pytest.approx(1 / 12, abs=0.04)
    assert (likeness[~coloured] < 0).mean() == pytest.approx(1 / 5, abs=0.05)
    assert 0.7 < np.abs(likeness[~coloured]).min() < 0.99


def test_a_share_of_each_batch_is_infrared(monkeypatch):
    monkeypatch.setattr(photometric, "infrared", lambda rgb, _: np.zeros_like(rgb))
    pixels = np.full((1000, 12, 12, 3), 200, np.uint8)
    batch = photometric.photometric(pixels, torch.device("cpu"), np.random.default_rng(0))
    assert float((batch.amax((1, 2, 3)) == 0).float().mean()) == pytest.approx(0.12, abs=0.03)
    assert (pixels == 200).all()


def test_a_crowd_weighs_as_much_as_sixteen_people():
    centres = torch.cartesian_prod(*2 * [torch.arange(4.0, 400, 8)])
    boxes = torch.cat([centres - 10, centres + 10], 1).expand(3, -1, -1)
    people = torch.cat([boxes[0, (centres % 40 == 20).all(1)], torch.full((100, 1), PERSON)], 1)
    targets = assign(torch.zeros(3, len(centres)), boxes, centres, [people[:8], people[:16], people])
    mass = (targets.scores * targets.weights).sum(1)
    np.testing.assert_allclose(16 * mass / mass[1], [8, 16, 16], rtol=1e-4)


def test_the_pool_knows_the_people_whom_the_labels_lack(photo):
    found = pedcore.detect(photo)
    sample = Sample("a", photo, found.xywh[1:])
    drawn = pool_of([sample], pedcore.load_model()).draw()
    assert overlaps(found.xywh[:1], drawn.false_positives * photo.shape[1] / drawn.image.width).max() > 0.9


def test_a_pool_goes_through_more_photos_than_it_holds(monkeypatch):
    monkeypatch.setattr(pool, "POOL_BYTES", 5 * 4 * 50 * 50)
    samples = [Sample(str(shade), np.full((50, 50), shade, np.uint8)) for shade in range(20)]
    photos, shades = pool_of(samples), set()
    for _ in range(30):
        while not photos.round_is_over:
            shades.add(photos.draw().image.getpixel((9, 9))[0])
        photos.start_round()
        assert len(photos._photos) <= 5
    assert shades == set(range(20))


def test_many_negatives_leave_half_of_the_draws_to_the_labels():
    blank = np.zeros((50, 50), np.uint8)
    photos = pool_of([Sample("a", blank, [(0, 0, 20, 40)]), *[Sample("b", blank)] * 50])
    assert np.mean([len(photos.draw().people) for _ in range(1000)]) == pytest.approx(0.5, abs=0.05)


def test_fine_tuned_weights_keep_their_integers_and_a_change_of_less_than_half_a_unit():
    model = pedcore.load_model()
    network = dequantise(model.layers, model.arrays)
    for name, values in quantise(network, model.arrays).items():
        np.testing.assert_allclose(values, model.arrays[name], rtol=1e-6)
    hidden, scale = network.hidden["d1"], model.arrays["d1.scale"][:, None, None, None]
    hidden.conv.weight.data += 0.2 * torch.tensor(scale) * hidden.norm.running_var.sqrt()[:, None, None, None]
    hidden.conv.weight.data[0] *= 3
    again = quantise(network, model.arrays)
    units = again["d1.weight"] * again["d1.scale"][:, None, None, None] / scale
    assert (units - model.arrays["d1.weight"])[1:].mean() == pytest.approx(0.2, abs=0.01)
    np.testing.assert_allclose(units[0], 3 * (model.arrays["d1.weight"][0] + 0.2), atol=3.2)
    left, middle, right = again["d1.weight"].astype(int).T
    assert (np.abs(left + right) + np.abs(middle)).max() <= 127


def test_a_person_gets_anchors_however_low_they_score_and_a_crowd_gets_none():
    centres = torch.cartesian_prod(*2 * [torch.arange(4.0, 200, 8)])
    boxes = torch.cat([centres - 20, centres + 20], 1)[None]
    truth = torch.tensor([[[16, 16, 56, 56, PERSON], [100, 100, 200, 200, IGNORE], [0, 0, 0, 0, 0]]], dtype=torch.float)
    targets = assign(torch.full((1, len(centres)), -150.0), boxes, centres, truth)
    assert centres[targets.scores.argmax()].tolist() == [36, 36]
    assert float(targets.scores.max()) == pytest.approx(1, abs=1e-4)
    assert (centres[targets.scores[0] > 0] - 36).abs().max() <= 16
    assert not targets.weights[0, (centres - 150).abs().amax(1) < 30].any()
    assert targets.weights[0, centres.amin(1) < 100].all()


def test_the_loss_of_a_case_worked_by_hand():
    boxes = torch.tensor([[[0.0, 0, 2, 2]] * 3])
    targets = Targets(torch.tensor([[1.0, 0, 0]]), boxes + 1, torch.tensor([[1.0, 1, 0]]))
    generalised_iou = 1 / 7 - 2 / 9
    assert float(loss(torch.zeros(1, 3), boxes, targets)) == pytest.approx(2 * np.log(2) + 3 * (1 - generalised_iou))


def test_a_step_of_muon_keeps_the_directions_and_evens_their_sizes():
    matrix = np.random.default_rng(0).normal(size=(16, 60)) * np.geomspace(1, 20, 16)[:, None]
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    sizes = left.T @ _orthogonal(torch.tensor(matrix)[None])[0].numpy() @ right.T
    np.testing.assert_allclose(sizes, np.diag(np.diag(sizes)), atol=1e-6)
    np.testing.assert_allclose(np.diag(sizes), 1, atol=0.35)


def test_each_series_of_frames_gives_its_end():
    box = [(0, 0, 9, 9)]
    samples = [Sample(f"{video}_{frame:04}.jpg", None, box) for video in ("door", "yard") for frame in range(16)]
    samples += [Sample("empty.mp4", frame=frame) for frame in range(8)]
    held = hold_out_ends(samples, np.random.default_rng(0))
    assert np.flatnonzero(held).tolist() == [12, 13, 14, 15, 28, 29, 30, 31, 38, 39]
    photos = [Sample(f"{letter}.jpg", None, box) for letter in "abcdefgh"]
    assert len({hold_out_ends(photos, np.random.default_rng(seed)).tobytes() for seed in range(5)}) > 1


@given(wins=st.integers(0, 12), losses=st.integers(0, 12), ties=st.integers(1, 5))
def test_the_verdict_is_a_sign_test(wins, losses, ties):
    gains = np.repeat([0.3, -0.9, 0.04], [wins, losses, ties])
    old, new = (Validation(None, [], [], costs, {}) for costs in (np.ones(len(gains)), 1 - gains))
    clear = wins + losses and binomtest(max(wins, losses), wins + losses, alternative="greater").pvalue < 0.05
    expected = "unclear" if not clear else "better" if wins > losses else "worse"
    assert compare(old, new, np.zeros(9)) == {"verdict": expected, "better_on": wins, "worse_on": losses}


def validation_of(found, costs, false=0, precision=None):
    """A validation on pictures with one person each, of whom `found` flags those that get a box."""
    share = np.mean(found) if precision is None else precision
    figures = {"objects": len(found), "found": sum(found), "false": false, "average_precision": share}
    boxes = [pedcore.Detections([(0, 0, 9, 9)], [0.9])[: int(each)] for each in found]
    return Validation(None, boxes, [np.ones(int(each)) for each in found], np.zeros(len(found)) + costs, figures)


@pytest.mark.parametrize(
    ("precision", "false", "verdict"),
    [(0.999, 5, "alike"), (0.997, 3, "alike"), (0.997, 0, "better"), (0.9, 0, "unclear")],
)
def test_higher_scores_on_every_picture_are_no_verdict_unless_mistakes_go(precision, false, verdict):
    old, new = validation_of([1] * 6, 0.3, 5, 0.998), validation_of([1] * 6, 0.1, false, precision)
    assert compare(old, new, np.ones(6)) == {"verdict": verdict, "better_on": 6, "worse_on": 0}
    assert compare(new, old, np.ones(6))["verdict"] == verdict.replace("better", "worse")


@pytest.mark.parametrize(("lost", "verdict"), [(1, "unclear"), (3, "unclear"), (8, "worse")])
def test_a_steady_loss_of_precision_is_a_verdict_where_the_counts_are_close(lost, verdict):
    old, new = validation_of([1] * 20, 1), validation_of([1] * (20 - lost) + [0] * lost, np.repeat([0, 2], [9, 11]))
    assert compare(old, new, np.ones(20))["verdict"] == verdict


def test_calibration_follows_the_held_out_labels_as_far_as_they_count(photo):
    found, model = pedcore.detect(photo, threshold=0.3), pedcore.load_model()
    validator = Validator(Dataset.from_lists([Image.fromarray(photo)] * 4, [found.xywh[:2]] * 4), Detector())
    before = validator.validate(model).figures
    fitted, trusted = (validator.calibrate(model, prior).figures for prior in (0, 1e6))
    assert before["found"] == 8
    assert fitted["false"] < trusted["false"] == before["false"]
