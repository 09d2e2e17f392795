import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pedcore
from filters.definitions import scan_of
from pedcore._sliding import Layout
from pedcore.filters import Region


@pytest.fixture(scope="module")
def scan():
    return scan_of(np.zeros((240, 320), np.uint8), Layout(padding=(16, 24)))


@pytest.fixture(scope="module")
def centres(scan):
    boxes = scan.grid.boxes(np.arange(len(scan.grid)))
    return boxes[:, :2] + boxes[:, 2:] / 2


def test_a_box_keeps_the_centres_in_it(scan, centres):
    inside = ((centres >= (50.5, 60.5)) & (centres < (150.5, 140.5))).all(axis=1)
    assert inside.any()
    np.testing.assert_array_equal(Region((50.5, 60.5, 100, 80)).keep(scan), inside)


@pytest.mark.parametrize("model", ["default", "cascade"])
def test_a_region_is_an_error_only_if_it_lies_wholly_outside(model):
    image = np.zeros((240, 320), np.uint8)
    for roi in (1000, 0, 50, 50), (320, 0, 50, 50), (-60, -60, 60, 500), [(-100, 50), (50, -100), (-100, -100)]:
        with pytest.raises(ValueError, match="wholly outside the 320x240 picture"):
            pedcore.detect(image, model=model, roi=roi)
    for roi in (
        (319, 0, 50, 50),
        (-9, -9, 999, 999),
        (0, 0, 320, 240),
        (-50, 7, 999, 1),
        [(-40, 50), (50, -40), (-99, -99)],
    ):
        assert not len(pedcore.detect(image, model=model, roi=roi))


@given(st.integers(3, 12), st.integers(0, 1000))
def test_a_polygon_agrees_with_opencv(scan, centres, corners, seed):
    polygon = np.random.default_rng(seed).uniform(-50, 350, (corners, 1, 2)).astype(np.float32)
    depth = np.array([cv2.pointPolygonTest(polygon, centre, True) for centre in centres.tolist()])
    clear = np.abs(depth) > 1e-3
    np.testing.assert_array_equal(Region(polygon).keep(scan)[clear], depth[clear] > 0)


@pytest.mark.parametrize("convert", [lambda mask: mask, lambda mask: mask * np.uint8(255), np.asfortranarray])
def test_a_mask_is_read_at_the_centres(scan, centres, convert):
    mask = np.random.default_rng(0).random((240, 320)) < 0.5
    clear = (np.abs(centres - centres.round()) > 1e-6).all(axis=1)
    x, y = centres[clear].astype(int).T
    np.testing.assert_array_equal(Region(convert(mask)).keep(scan)[clear], mask[y, x])


def test_roi_keeps_only_the_people_in_it(photo):
    everyone = pedcore.detect(photo, model="opencv-hog")
    x, y, width, height = everyone.xywh[0]
    found = pedcore.detect(photo, model="opencv-hog", roi=(x - 10, y, width + 20, height))
    assert len(everyone) > len(found)
    np.testing.assert_allclose(found.xywh[0], everyone.xywh[0], atol=0.5)


@pytest.mark.parametrize(
    ("roi", "error", "message"),
    [
        ((10, 10, 0, 50), ValueError, "0 wide"),
        ((10, 10, 50), ValueError, r"shape \(3,\)"),
        ([(0, 0), (50, 50)], ValueError, "three or more"),
        ([(0, 0), (50, 50), (3,)], ValueError, "different lengths"),
        ([(0, 0), (50, 50), (90, 90)], ValueError, "one line"),
        ((0.25, 0.25, 0.5, 0.5), ValueError, "in pixels"),
        ((0, 0, np.nan, 9), ValueError, "holds nan"),
        ("0,0,9,9", TypeError, "roi is '0,0,9,9'"),
        (np.zeros((240, 320), bool), ValueError, "no pixel set"),
        (np.ones((320, 240), bool), ValueError, r"\(320, 240\).*\(240, 320\)"),
    ],
)
def test_a_bad_roi_is_named(scan, roi, error, message):
    with pytest.raises(error, match=message):
        Region(roi).keep(scan)
