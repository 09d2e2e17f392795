import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pedcore
from filters import definitions as defined
from filters.definitions import scan_of
from pedcore import _core
from pedcore._sliding import Layout
from pedcore.filters import Entropy, Magnitude, Saliency

KINDS = [
    Entropy,
    Magnitude,
    *(lambda *a, rule=rule, **k: Saliency(*a, rule=rule, **k) for rule in ("area", "mean", "sum")),
]
NAMES = ["entropy", "magnitude", "area", "mean", "sum", "default saliency"]
each_kind = pytest.mark.parametrize("kind", [*KINDS, Saliency], ids=NAMES)
each_form = pytest.mark.parametrize("exact", [False, True])
LAYOUTS = [Layout(), Layout((24, 40), (4, 4, 16, 32), (7, 9), stride=11, scale=1.6)]


@pytest.fixture(scope="module")
def part(photo):
    return photo[120:323, 200:379]


def over_mean(grey):
    saliency = defined.saliency(grey)
    return saliency / saliency.mean()


@pytest.mark.parametrize("layout", LAYOUTS, ids=["study", "padded"])
@pytest.mark.parametrize(
    ("filter", "make_map", "score", "tolerance"),
    [
        (Magnitude(exact=True), defined.magnitudes, np.mean, 1e-3),
        (Entropy(exact=True), defined.binned_magnitudes, defined.entropy, 1e-4),
        (Saliency(exact=True), defined.saliency, np.mean, 1e-4),
        (Saliency(rule="mean", exact=True), over_mean, np.mean, 1e-3),
        (Saliency(rule="sum", exact=True), lambda grey: over_mean(grey) > 3, np.sum, 1),
    ],
    ids=["magnitude", "entropy", "area", "mean", "sum"],
)
def test_exact_filters_equal_their_definitions(part, layout, filter, make_map, score, tolerance):
    scan = scan_of(part, layout)
    expected = defined.window_scores(part, scan, make_map, score)
    assert np.ptp(expected) > 100 * tolerance
    np.testing.assert_allclose(filter.scores(scan), expected, rtol=0, atol=tolerance)


@each_kind
@each_form
def test_scores_depend_on_neither_instruction_set_nor_threads_nor_channel_order(photo, kind, exact):
    filter, before = kind(exact=exact), _core.instruction_set()
    expected = filter.scores(scan_of(photo[:401, :555]))
    try:
        for name, threads in zip(_core.instruction_sets(), (2, 7, 1, 2), strict=False):
            _core.cap_instruction_set(name)
            scan = scan_of(photo[:401, :555, ::-1], threads=threads)
            np.testing.assert_array_equal(filter.scores(scan), expected)
            np.testing.assert_array_equal(filter.keep(scan), expected >= np.float32(filter.threshold))
    finally:
        _core.cap_instruction_set(before)


@st.composite
def layouts(draw):
    width, height = draw(st.integers(1, 70)), draw(st.integers(1, 70))
    box = draw(st.integers(-width, width)), draw(st.integers(-height, height))
    box += draw(st.integers(1, 2 * width)), draw(st.integers(max(height // 4, 1), 2 * height))
    padding = draw(st.integers(0, width)), draw(st.integers(0, height))
    return Layout((width, height), box, padding, draw(st.integers(1, 20)), draw(st.sampled_from([1, 1.3, 3])))


@each_kind
@given(layouts(), st.integers(1, 90), st.integers(1, 90), st.booleans(), st.floats(0, 1))
def test_keep_is_the_scores_at_the_threshold_for_any_geometry(photo, kind, layout, width, height, exact, share):
    scan = scan_of(photo[200 : 200 + height, 230 : 230 + width], layout)
    scores = kind(exact=exact).scores(scan)
    assert scores.shape == (len(scan.grid),)
    assert ((scores >= 0) & (scores < 1e8)).all()
    threshold = float(np.quantile(scores, share, method="lower")) if len(scores) else 0
    np.testing.assert_array_equal(kind(threshold, exact=exact).keep(scan), scores >= threshold)


@each_kind
@each_form
@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_constant_image_scores_zero(kind, exact, level):
    scores = kind(exact=exact).scores(scan_of(np.full((211, 157), level, np.uint8)))
    assert len(scores)
    assert not scores.any()


def test_a_ramp_has_its_slope_and_one_orientation():
    scan = scan_of(np.tile(np.arange(240, dtype=np.uint8), (128, 1)))
    np.testing.assert_allclose(Magnitude(exact=True).scores(scan)[1:-1], 8, atol=1e-3)
    np.testing.assert_allclose(Entropy(exact=True).scores(scan), 0, atol=1e-6)


def test_the_strongest_gradients_do_not_overflow():
    stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (128, 32))
    np.testing.assert_allclose(Magnitude(exact=True).scores(scan_of(stripes))[1:-1], 1020, rtol=1e-5)


@pytest.mark.parametrize("name", ["magnitude", "entropy", "saliency"])
def test_defaults_keep_the_one_figure_on_a_plain_ground(photo, name):
    picture = np.full((480, 640, 3), 120, np.uint8)
    picture[200:296, 400:440] = photo[215:311, 248:288]
    kept = pedcore.windows(picture, filter=name)
    assert np.abs(kept.xywh - (388, 184, 64, 128)).max(axis=1).min() <= 4
    assert len(kept) < 0.3 * kept.total


@each_kind
@each_form
def test_discard_drops_that_share_of_the_training_windows(training_scans, kind, exact):
    scores = np.concatenate([kind(exact=exact).scores(scan) for scan in training_scans])
    for discard in (0.7, 0.9):
        assert np.mean(scores < kind(discard=discard, exact=exact).threshold) == pytest.approx(discard, abs=0.07)
    assert kind(discard=0, exact=exact).threshold <= scores.min()


@pytest.fixture(scope="module")
def training_scans(data_dir):
    return [scan_of(sample.image, Layout(stride=16)) for sample in pedcore.load_dataset(data_dir / "inria/Train")[3::5]]


@pytest.mark.parametrize("kind", [Magnitude, Saliency])
def test_scores_carry_over_to_a_smaller_window(photo, kind):
    half = Layout((32, 64), (6.16, 8, 19.68, 48), stride=4)
    means = [kind().scores(scan_of(photo, layout, 96)).mean() for layout in (Layout(), half)]
    assert means[0] == pytest.approx(means[1], rel=0.02)


def test_the_upright_rule_wants_a_tall_thing_over_a_lying_or_a_small_one():
    picture = np.random.default_rng(0).integers(118, 123, (480, 640), np.uint8)
    picture[200:296, 110:130] = picture[238:258, 272:368] = picture[238:258, 510:530] = 30
    scan = scan_of(picture)
    boxes = scan.grid.boxes(np.arange(scan.grid.pyramid.levels[0].windows))

    def best_near(rule):
        scores = Saliency(rule=rule).scores(scan)[: len(boxes)]
        return [scores[np.abs(boxes[:, 0] + 20 - x) < 70].max() for x in (120, 320, 520)]

    tall, lying, small = best_near("upright")
    assert tall > 1.5 * max(lying, small)
    assert best_near("area")[2] / best_near("area")[0] > small / tall


def lit(photo, scene):
    """Return the street at night, with a light that is clear of its people; or in fog, with something black."""
    if scene == "fog":
        return 255 - lit(255 - photo, "lamp")
    dim = photo // (6 if scene == "darker" else 3)
    if scene == "row":
        dim[480:520, np.arange(768) % 90 < 10] = 255
    elif scene == "window":
        dim[380:, :250] = 255
    elif scene == "sky":
        dim[:90] = 230
    dim[400:440, 380:390] = 255
    return dim


@pytest.mark.parametrize("model", ["default", "cascade", "hog-svm"])
@pytest.mark.parametrize("scene", ["lamp", "darker", "row", "window", "sky", "fog"])
def test_saliency_loses_nobody_beside_a_lamp(photo, model, scene):
    picture = lit(photo, scene)
    plain, filtered = (pedcore.detect(picture, model, filter=filter) for filter in (None, "saliency"))
    assert len(plain) >= 3
    assert len(filtered) >= min(len(plain), 6)  # The street has six people.
    assert filtered.stats.kept < 0.85 * filtered.stats.windows


def test_exact_saliency_has_the_studys_thresholds():
    assert [Saliency(rule=rule, exact=True).threshold for rule in ("area", "mean", "sum")] == [0.1, 1, 1]


@each_kind
def test_with_discard_and_pickling_keep_the_other_settings(kind):
    filter = kind(1.0, exact=True)
    copied = pickle.loads(pickle.dumps(filter.with_discard(0.8)))
    assert vars(copied) == vars(kind(discard=0.8, exact=True))
    assert filter.threshold == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"threshold": 1, "discard": 0.5}, ValueError, "only one"),
        ({"discard": 50}, ValueError, "discard is 50.*0 to 1"),
        ({"threshold": float("nan")}, ValueError, "threshold is nan"),
        ({"threshold": "high"}, TypeError, "threshold is 'high'"),
        ({"rule": "upright", "exact": True}, ValueError, "'sum' with exact=True"),
        ({"rule": "median"}, ValueError, "rule is 'median'.*'area'"),
    ],
)
def test_bad_settings_are_named(options, error, message):
    with pytest.raises(error, match=message):
        Saliency(**options)
