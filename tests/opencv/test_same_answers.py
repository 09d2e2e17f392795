"""pedcore.opencv against OpenCV 4.14, at its tolerances: 1e-5 for descriptors, 1e-4 for scores, and exact boxes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pedcore import features, opencv


@dataclass
class Case:
    """A random geometry with a detector, and an image, stride and padding on which OpenCV itself is sound."""

    parameters: tuple
    stride: tuple
    padding: tuple
    size: tuple
    kind: str
    seed: int

    def make(self, photo):
        rng = np.random.default_rng(self.seed)
        ours, theirs = opencv.HOGDescriptor(*self.parameters), cv2.HOGDescriptor(*self.parameters)
        length = theirs.getDescriptorSize()
        detector = (rng.normal(size=length + rng.integers(2)) / math.sqrt(length)).astype(np.float32)
        ours.setSVMDetector(detector)
        theirs.setSVMDetector(detector)
        width, height = self.size
        if self.kind == "ties":  # Few levels, so that channels often tie.
            return ours, theirs, rng.integers(0, 2, (height, width, 3), np.uint8) * 200
        x, y = rng.integers(photo.shape[1] - width + 1), rng.integers(photo.shape[0] - height + 1)
        crop = photo[y : y + height, x : x + width]
        return ours, theirs, crop if self.kind == "colour" else crop[..., 1]


@st.composite
def axes(draw):
    cell = draw(st.sampled_from([1, 2, 3, 4, 5, 6, 7, 8, 8, 10, 16]))
    block = cell * draw(st.integers(1, 3))
    step = draw(st.sampled_from([cell, cell, block, max(cell // 2, 1), 3, 4, 5, 8, block + 2]))
    window = block + step * draw(st.integers(0, 4))
    stride = draw(st.sampled_from([step, step, cell, 2 * step, 1, 2, 3, 4, 7, 8, 12, window + 3]))
    shared = math.gcd(stride, step)
    # OpenCV rounds the padding properly only to a power of two.
    padding = draw(st.integers(-2, 20)) if shared & (shared - 1) == 0 else 0
    return window, block, step, cell, stride, padding, window + draw(st.integers(0, min(12 * stride, 150)))


@st.composite
def cases(draw):
    window, block, step, cell, stride, padding, size = zip(draw(axes()), draw(axes()), strict=True)
    bins = draw(st.sampled_from([2, 3, 4, 5, 8, 9, 9, 10, 11, 12, 18, 19, 31]))
    assume(bins * (block[0] // cell[0]) * (block[1] // cell[1]) >= 4)  # OpenCV crashes on smaller blocks.
    sigma, gamma, signed = draw(st.sampled_from([-1, -1, 1.5, 8])), draw(st.booleans()), draw(st.booleans())
    parameters = (window, block, step, cell, bins, 1, sigma, 0, 0.2, gamma, draw(st.sampled_from([3, 64])), signed)
    kind = draw(st.sampled_from(["colour", "grey", "ties"]))
    return Case(parameters, stride, padding, size, kind, draw(st.integers(0, 2**16)))


def assert_same(ours, theirs, tolerance=1e-4, pixels=0):
    """Compare two pairs of places and weights, with their types."""
    assert type(ours) is tuple
    for mine, wanted, allowed in zip(ours, theirs, (pixels, tolerance), strict=True):
        assert type(mine) is type(wanted)
        assert_allclose(mine, wanted, rtol=0, atol=allowed)
        assert (np.shape(mine), np.asarray(mine).dtype) == (np.shape(wanted), np.asarray(wanted).dtype)


def threshold_between(scores, share):
    """A threshold that about `share` of the scores pass, and that none is close to."""
    ordered = np.unique(np.append(scores, [scores.min() - 1, scores.max() + 1]))
    gaps = np.flatnonzero(np.diff(ordered) > 2e-4)
    at = gaps[np.abs(gaps - (1 - share) * len(ordered)).argmin()]
    return (ordered[at] + ordered[at + 1]) / 2


def assert_close(ours, theirs, tolerance):
    assert (np.shape(ours), np.asarray(ours).dtype) == (np.shape(theirs), np.asarray(theirs).dtype)
    assert_allclose(ours, theirs, rtol=0, atol=tolerance)


@given(case=cases(), share=st.floats(0, 1))
def test_one_scale_of_any_geometry(photo, instruction_set, case, share):
    ours, theirs, image = case.make(photo)
    grid = case.stride, case.padding
    assert (ours.getDescriptorSize(), ours.getWinSigma()) == (theirs.getDescriptorSize(), theirs.getWinSigma())
    assert_close(ours.compute(image, *grid), theirs.compute(image, *grid), 1e-5)
    threshold = threshold_between(theirs.detect(image, -1e9, *grid)[1], share)
    assert_same(ours.detect(image, threshold, *grid), theirs.detect(image, threshold, *grid))


@given(case=cases(), count=st.sampled_from([1, 3, 40, 400]), aligned=st.booleans())
def test_locations(photo, instruction_set, case, count, aligned):
    ours, theirs, image = case.make(photo)
    most = np.subtract(case.size, ours.winSize) + 8
    locations = np.random.default_rng(case.seed).integers(-8, most, (count, 2))
    if aligned:
        locations -= locations % ours.blockStride
    arguments = case.stride, case.padding, locations.tolist()
    assert_close(ours.compute(image, *arguments), theirs.compute(image, *arguments), 1e-5)
    assert_same(ours.detect(image, -1e9, *arguments), theirs.detect(image, -1e9, *arguments))


@settings(max_examples=25)
@given(case=cases(), scale=st.sampled_from([1, 1.05, 1.2, 1.5, 2]), group=st.sampled_from([-1, 0, 0.9, 1, 2.7]))
def test_pyramid_of_any_geometry(photo, instruction_set, case, scale, group):
    ours, theirs, image = case.make(photo)
    scores = theirs.detectMultiScale(image, -1e9, case.stride, case.padding, scale, 0)[1]
    arguments = threshold_between(scores, 0.2), case.stride, case.padding, scale, group
    assert_same(ours.detectMultiScale(image, *arguments), theirs.detectMultiScale(image, *arguments))


@settings(max_examples=8)
@given(case=cases())
def test_images_large_enough_for_threads(photo, threads, case):
    case.size = 767, 575
    case.stride = tuple(stride * -(-6 // stride) for stride in case.stride)
    case.padding = 0, 0
    ours, theirs, image = case.make(photo)
    assume(ours.getDescriptorSize() < 1500)
    assert_allclose(ours.compute(image, case.stride), theirs.compute(image, case.stride), rtol=0, atol=1e-5)
    arguments = -1e9, case.stride, None, 1.7, 0
    assert_same(ours.detectMultiScale(image, *arguments), theirs.detectMultiScale(image, *arguments))


@pytest.mark.parametrize("stride", [(1, 1), (7, 7), (3, 40), (33, 9), (201, 77), (2**28, 2**28)])
def test_strides_that_split_a_tile(photo, people, stride):
    """Too many grids of blocks for the memory, or windows too far apart to share any."""
    image = photo[:300, :420] if stride == (1, 1) else np.tile(photo[..., 1], (2, 2))[:800]
    corners, scores = people[0].detect(image, -99, stride)
    rows, columns = (range(0, image.shape[1 - i] - (64, 128)[i] + 1, stride[i]) for i in (1, 0))
    assert corners.tolist() == [[x, y] for y in rows for x in columns]
    some = np.random.default_rng(0).integers(len(corners), size=300)
    assert_same((corners[some], scores[some]), people[1].detect(image, -99, None, None, corners[some]))


@given(case=cases(), borders=st.tuples(*[st.integers(-1, 30)] * 4))
def test_gradients(photo, instruction_set, case, borders):
    assume(min(case.size) > 2)
    ours, theirs, image = case.make(photo)
    arguments = image, None, None, borders[:2], borders[2:]
    (votes, bins), (their_votes, their_bins) = ours.computeGradient(*arguments), theirs.computeGradient(*arguments)
    assert_array_equal(bins, their_bins, strict=True)
    assert_close(votes, their_votes, 1e-5 * max(their_votes.max(), 1))


STREET_OPTIONS = [
    {},
    {"winStride": (4, 4), "padding": (8, 8), "scale": 1.2},
    {"hitThreshold": -0.5, "winStride": (8, 16), "padding": (30, 13), "scale": 1.1, "groupThreshold": 0},
    {"winStride": (7, 5), "scale": 1.5, "groupThreshold": 1},
]


@pytest.fixture(scope="module", params=STREET_OPTIONS)
def street(request, photo):
    """An image with people large enough for the default detector, some options, and OpenCV's answer."""
    image = cv2.resize(photo[120:330, 280:700], None, fx=1.6, fy=1.6)
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    cv2.setNumThreads(1)
    return image, request.param, hog.detectMultiScale(image, **request.param)


def test_people_in_the_street(street, people, instruction_set, threads):
    image, options, wanted = street
    assert len(wanted[0]) > 1
    assert_same(people[0].detectMultiScale(image, **options), wanted)


def test_daimler_detector(photo, instruction_set):
    found = []
    for module in (opencv, cv2):
        hog = module.HOGDescriptor((48, 96), (16, 16), (8, 8), (8, 8), 9)
        hog.setSVMDetector(module.HOGDescriptor_getDaimlerPeopleDetector())
        found.append(hog.detectMultiScale(photo[100:400, 300:], 0.5, scale=1.1))
    assert len(found[1][0]) > 1
    assert_same(*found)


@pytest.mark.parametrize(("hit", "group"), [(0, 0), (0, 2), (0.5, 0.3), (-0.2, 1)])
def test_mean_shift(photo, people, instruction_set, hit, group):
    image = cv2.resize(photo[120:330, 420:700], None, fx=1.6, fy=1.6)
    ours, theirs = (hog.detectMultiScale(image, hit, (8, 8), (8, 8), 1.05, group, True) for hog in people)
    assert len(theirs[0]) > 0
    assert_same(ours, theirs, pixels=1)


@pytest.mark.parametrize("flags", [cv2.IMREAD_COLOR, cv2.IMREAD_GRAYSCALE])
def test_real_photos(data_dir, people, flags):
    paths = sorted((data_dir / "inria" / "Train").rglob("*.jpg"))[::75]
    assert paths
    for path in paths:
        image = cv2.imread(str(path), flags)
        image = cv2.resize(image, None, fx=300 / len(image), fy=300 / len(image), interpolation=cv2.INTER_AREA)
        for mean_shift in (False, True):
            found = [hog.detectMultiScale(image, 0, None, (16, 16), 1.05, 1, mean_shift) for hog in people]
            assert_same(*found, pixels=int(mean_shift))


def test_known_descriptor_and_score(people, instruction_set):
    y, x = np.mgrid[:128, :64]
    grey = ((x**2 + 3 * y**2 + 5 * x * y) // 16).astype(np.uint8)
    for image, start, total, score in [
        (grey, [0.004656, 0.009142, 0.360731], 404.324, -5.21591),
        (np.dstack([grey, grey[::-1], grey[:, ::-1]]), [0.006798, 0.008111, 0.017531], 490.326, -5.16174),
    ]:
        descriptor = people[0].compute(image)
        assert_allclose(descriptor[:3], start, atol=1e-5)
        assert descriptor.sum() == pytest.approx(total, abs=1e-3)
        assert people[0].detect(image, -10)[1] == pytest.approx([score], abs=1e-4)


@settings(max_examples=400)
@given(
    count=st.sampled_from([0, 1, 2, 5, 20, 100, 600]),
    spread=st.sampled_from([3, 30, 300, 3000]),
    sizes=st.sampled_from([(-5, 20), (0, 4), (10, 30), (60, 70), (1, 400)]),
    threshold=st.integers(-1, 4),
    eps=st.sampled_from([0, 0.2, 0.5, 1]) | st.floats(0, 1),
    seed=st.integers(0, 2**16),
)
def test_group_rectangles(count, spread, sizes, threshold, eps, seed):
    rng = np.random.default_rng(seed)
    seeds = np.hstack([rng.integers(-spread, spread, (count // 4 + 1, 2)), rng.integers(*sizes, (count // 4 + 1, 2))])
    boxes = (rng.choice(seeds, count) + rng.integers(0, 4, (count, 4))).tolist()
    assert_same(opencv.groupRectangles(boxes, threshold, eps), cv2.groupRectangles(boxes, threshold, eps), tolerance=0)


def test_group_rectangles_averages_in_float32():
    assert opencv.groupRectangles([(x, 0, 64, 128) for x in range(14)], 1)[0].tolist() == [[7, 0, 64, 128]]


def test_the_root_of_every_pixel_is_rounded_as_numpy_rounds_it(instruction_set):
    """One bit less, and another channel would have the strongest gradient where two nearly tie."""
    row = np.zeros((256, 3), np.uint8)
    row[:, 2] = np.arange(256)
    magnitude, _ = features.gradients(np.tile(row.ravel(), (3, 1)), gamma=True)
    np.testing.assert_array_equal(magnitude[1, 1::3], np.sqrt(np.arange(256, dtype=np.float32)))
