"""The core's scores, against scikit-learn's and against trees walked in NumPy."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import pedcore
from pedcore import Detector, _core
from pedcore._sliding import Layout
from pedcore.models.windows import WindowModel
from pedcore.training.windows.discriminants import linear_model, quadratic_arrays
from pedcore.training.windows.forests import Forest, block_rows, gini_threshold


def scan_and_describe(model, image, **options):
    scan = Detector(model, min_height=model.layout.box[3], **options).prepare(image)
    return scan, _core.Hog(model.layout.window).describe(scan.image, scan.grid.pyramid, None, 1)


@pytest.fixture(scope="module")
def street(photo):
    return photo[300:560, 200:470]


@pytest.fixture(scope="module")
def samples(street):
    """Real descriptors, with labels that a classifier can partly learn."""
    rows = np.concatenate(list(pedcore.windows(street).hog())).astype(np.float64)
    sums = rows @ np.random.default_rng(0).normal(size=rows.shape[1])
    return rows, (sums > np.quantile(sums, 0.7)).astype(np.int8)


@pytest.fixture(scope="module", params=[1, 7, 20])
def pls_and_qda(samples, request):
    pls = PLSRegression(request.param, scale=False).fit(*samples)
    return pls, QuadraticDiscriminantAnalysis(reg_param=1e-3).fit(pls.transform(samples[0]), samples[1])


def test_quadratic_scores_are_scikit_learns(street, samples, pls_and_qda, instruction_set):
    pls, qda = pls_and_qda
    model = WindowModel(kind="pls-qda", arrays=quadratic_arrays(samples[0].mean(axis=0), pls.x_rotations_, qda))
    scan, rows = scan_and_describe(model, street[3:, 5:], scale=1.4)
    expected = qda.decision_function(pls.transform(rows.astype(np.float64)))
    np.testing.assert_allclose(model.score(scan, None, -np.inf)[1], expected, rtol=1e-4, atol=1e-4)
    mask = np.random.default_rng(0).random(len(rows)) < 0.1
    numbers, scores, _ = model.score(scan, mask, -np.inf)
    np.testing.assert_array_equal(scores, model.score(scan, None, -np.inf)[1][mask])
    np.testing.assert_array_equal(numbers, np.flatnonzero(mask))


def test_linear_scores_are_scikit_learns(street, samples, instruction_set):
    svm = LinearSVC(C=0.01, dual=False, tol=0.1).fit(*(part[::5] for part in samples))
    model = linear_model(Layout(), svm.coef_[0], svm.intercept_[0], -1)
    scan, rows = scan_and_describe(model, street)
    np.testing.assert_allclose(model.score(scan, None, -np.inf)[1], svm.decision_function(rows), atol=1e-5)


def walk(arrays, descriptors, window):
    """Score by the definition, with indices into the descriptor as OpenCV orders it."""
    down = window[1] // 8 - 1
    places = arrays["runs"][..., 1:] + np.arange(64)
    indices = (places // 36 * down + arrays["runs"][..., :1]) * 36 + places % 36
    values = np.rint(descriptors * np.float32(255)).astype(np.int64)
    total = np.zeros(len(values))
    for root in arrays["roots"]:
        links = np.full(len(values), root)
        while (inside := np.flatnonzero(links >= 0)).size:
            nodes = links[inside]
            sums = (values[inside[:, None, None], indices[nodes]] * arrays["weights"][nodes]).sum(axis=(1, 2))
            links[inside] = arrays["children"][nodes, (sums >= arrays["thresholds"][nodes]).astype(int)]
        total += arrays["leaves"][~links]
    return total / len(arrays["roots"])


def random_forest(seed, rows, window, runs, trees=5, depth=4):
    random = np.random.default_rng(seed)
    # Weights at the limit would overflow 16 bits if anything could.
    forest = Forest(lambda rows, *_: random.choice([-1.0, 1.0, 1.0, 0.3], rows.shape[1]), runs, depth, 10)
    for _ in range(trees):
        labels = random.integers(2, size=len(rows), dtype=np.int8)
        forest.add_tree(block_rows(rows, window), labels, np.ones(len(rows)), random)
    return WindowModel(kind="orf-svm", arrays=forest.arrays(), layout=Layout(window, (0, 0, *window), (8, 8)))


@settings(max_examples=8)
@given(
    seed=st.integers(0, 99),
    window=st.sampled_from([(64, 128), (24, 40), (112, 72)]),
    runs=st.sampled_from([1, 6, 7, 9]),
    stride=st.sampled_from([4, 8, 12]),
    share=st.sampled_from([0.02, 0.6, 1]),
)
def test_any_forest_scores_by_its_definition(street, instruction_set, seed, window, runs, stride, share):
    blank = WindowModel(kind="orf-svm", arrays={}, layout=Layout(window, (0, 0, *window), (8, 8)))
    scan, rows = scan_and_describe(blank, street[: 120 + seed // 2, : 100 + seed], stride=stride, scale=1.6)
    model = random_forest(seed, rows, window, runs, trees=3)
    mask = np.random.default_rng(seed).random(len(rows)) < share
    numbers, scores, _ = model.score(scan, mask, -np.inf)
    np.testing.assert_array_equal(numbers, np.flatnonzero(mask))
    np.testing.assert_allclose(scores, walk(model.arrays, rows[mask], window), atol=1e-6)


@pytest.mark.parametrize("name", ["orf-pls", "orf-svm"])
def test_shipped_forests_score_by_their_definition_and_lose_no_hit_to_the_floor(name, photo):
    model = pedcore.load_model(name)
    scan, rows = scan_and_describe(model, photo[200:560, 200:520], scale=1.5)
    everything = model.score(scan, None, -np.inf)[1]
    some = np.argsort(everything)[:: -len(rows) // 40]
    np.testing.assert_allclose(everything[some], walk(model.arrays, rows[some], (64, 128)), atol=1e-5)
    for floor in np.quantile(everything, [0.5, 0.99, 1], method="lower"):
        numbers, scores, _ = model.score(scan, None, floor)
        np.testing.assert_array_equal(numbers, np.flatnonzero(everything >= floor))
        np.testing.assert_array_equal(scores, everything[numbers])


def test_a_node_in_bytes_follows_the_svm_that_it_came_from(samples):
    rows, labels = samples
    fitted = []

    def direction(rows, labels, random):
        fitted.append(LinearSVC(C=0.1, dual=False).fit(rows, labels))
        return fitted[0].coef_[0]

    forest, grid = Forest(direction, 6, 1, 400), block_rows(rows.astype(np.float32), (64, 128))
    forest.add_tree(grid, labels, np.ones(len(rows)), np.random.default_rng(0))
    exact = rows.reshape(-1, 7, 15, 36).transpose(0, 2, 1, 3).reshape(grid.shape)
    columns, floats = (np.hstack([x[:, row, at : at + 64] for row, at in forest.runs[0]]) for x in (grid, exact))
    assert np.corrcoef(columns @ forest.weights[0].astype(float), fitted[0].decision_function(floats))[0, 1] > 0.999


@given(st.integers(0, 999))
def test_gini_threshold_is_that_of_a_decision_stump(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=80, dtype=np.int8)
    sums, weights = random.integers(-30, 30, 80) + 15 * labels, random.uniform(0.5, 2, 80)
    stump = DecisionTreeClassifier(max_depth=1, min_samples_leaf=5).fit(sums[:, None], labels, weights)
    np.testing.assert_array_equal(sums >= gini_threshold(sums, labels, weights), sums > stump.tree_.threshold[0])


def test_equal_sums_have_no_threshold():
    assert gini_threshold(np.zeros(20), np.arange(20) % 2, np.ones(20)) is None


def test_a_tree_may_be_one_leaf(street):
    forest = Forest(None, 6, 5, 10)
    forest.add_tree(np.zeros((8, 15, 252), np.uint8), np.ones(8, np.int8), np.ones(8), np.random.default_rng(0))
    model = WindowModel(kind="orf-pls", arrays=forest.arrays())
    np.testing.assert_allclose(model.score(Detector(model).prepare(street), None, 0)[1], 0.9)


def changed(model, name, index, value):
    values = model.arrays[name].copy()
    values[index] = value
    return dataclasses.replace(model, arrays={**model.arrays, name: values})


@pytest.mark.parametrize(
    ("name", "index", "value", "message"),
    [
        ("roots", 0, 10**6, "links"),
        ("roots", 0, -(2**31), "links"),
        ("children", (3, 0), 3, "links"),
        ("children", (3, 1), 0, "links"),
        ("children", (0, 1), 2**31 - 1, "links"),
        ("runs", (0, 0, 0), 15, "runs"),
        ("runs", (0, 0, 0), -1, "runs"),
        ("runs", (-1, -1, 1), 192, "runs"),
        ("runs", (0, 0, 1), -4, "runs"),
        ("runs", (0, 0, 1), 2, "runs"),
        ("runs", (0, 0, 1), 2**31 - 4, "runs"),
        ("weights", (0, 0, 0), 91, "weights"),
        ("weights", (0, 0, 0), -128, "weights"),
        ("leaves", 0, np.nan, "leaves"),
    ],
)
def test_the_core_refuses_a_bad_forest(name, index, value, message):
    with pytest.raises(ValueError, match=message):
        _ = changed(pedcore.load_model("orf-svm"), name, index, value).scorer


def test_the_core_refuses_a_tree_that_is_too_deep():
    arrays = {
        "roots": np.zeros(1, np.int32),
        "children": np.array([[node + 1 if node < 32 else -1, -1] for node in range(33)], np.int32),
        "thresholds": np.zeros(33, np.int32),
        "runs": np.zeros((33, 1, 2), np.int32),
        "weights": np.zeros((33, 1, 64), np.int8),
        "leaves": np.zeros(1),
    }
    with pytest.raises(ValueError, match="no deeper than 32"):
        _ = WindowModel(kind="orf-svm", arrays=arrays).scorer


@pytest.mark.parametrize("kind", ["hog-svm", "pls-qda", "orf-svm"])
def test_the_core_refuses_any_array_that_is_short(kind):
    model = pedcore.load_model(kind)
    for name, values in model.arrays.items():
        short = values.ravel()[: 0 if name == "roots" else -1]
        with pytest.raises(ValueError, match=r"pass|needs|size 1"):
            _ = dataclasses.replace(model, arrays={**model.arrays, name: short}).scorer
