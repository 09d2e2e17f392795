"""Resizing, the pyramid's geometry, and gradients."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pedcore
from pedcore import _core

sides = st.one_of(st.integers(1, 70), st.integers(1, 700))


@given(source=st.tuples(sides, sides), target=st.tuples(sides, sides), channels=st.sampled_from([(), (3,)]))
def test_resize_equals_opencv(instruction_set, source, target, channels):
    image = np.random.default_rng(source).integers(256, size=source + channels, dtype=np.uint8)
    expected = cv2.resize(image, target, interpolation=cv2.INTER_LINEAR_EXACT)
    np.testing.assert_array_equal(_core.Image(image).resized(target).array(), expected)


def test_resize_of_a_known_row():
    assert _core.Image(np.array([[0, 100, 200, 50, 255]], np.uint8)).resized((3, 1)).array().tolist() == [
        [33, 200, 187]
    ]


@pytest.mark.parametrize(
    "view",
    [
        np.s_[:, :, :3],
        np.s_[:, :, :],
        np.s_[:, :, 2::-1],
        np.s_[:, :, :0:-1],
        np.s_[::-1, ::-1, :3],
        np.s_[3::2, 1::3, 1:],
        np.s_[:, :, 2],
        np.s_[:, ::-2, 1:2],
    ],
)
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.ascontiguousarray])
def test_a_view_reads_as_its_copy(instruction_set, view, layout):
    pixels = layout(np.random.default_rng(1).integers(256, size=(19, 203, 4), dtype=np.uint8)[view])
    np.testing.assert_array_equal(_core.Image(pixels).array(), np.atleast_3d(pixels)[..., :3].squeeze())


def test_grey_is_the_stated_mix(photo, instruction_set):
    expected = (photo[:51, :333].astype(int) @ [1, 2, 1] + 2) // 4
    np.testing.assert_array_equal(_core.Image(photo[:51, :333]).grey().array(), expected)


@given(sizes=st.lists(st.tuples(sides, sides), max_size=4), stride=st.integers(5, 30), padding=st.integers(0, 20))
def test_windows_are_numbered_by_level_row_and_column(sizes, stride, padding):
    pyramid = _core.Pyramid((24, 40), sizes, (stride, stride + 1), (padding, 3))
    expected = [
        [level, x, y]
        for level, (width, height) in enumerate(sizes)
        for y in range(-3, height + 3 - 40 + 1, stride + 1)
        for x in range(-padding, width + padding - 24 + 1, stride)
    ]
    assert pyramid.locate(np.arange(pyramid.windows)).tolist() == expected
    with pytest.raises(IndexError):
        pyramid.locate([pyramid.windows])


@pytest.mark.parametrize("gamma", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (37, 131)])
def test_gradients_match_numpy(instruction_set, gamma, shape):
    image = np.random.default_rng(2).integers(256, size=shape, dtype=np.uint8)
    values = np.pad(np.sqrt(image, dtype=float) if gamma else image.astype(float), 1, mode="reflect")
    expected = values[1:-1, 2:] - values[1:-1, :-2] + 1j * (values[2:, 1:-1] - values[:-2, 1:-1])
    magnitude, angle = pedcore.features.gradients(image, gamma=gamma)
    np.testing.assert_allclose(magnitude * np.exp(1j * angle), expected, rtol=2e-4, atol=1e-5)


def test_threads_may_share_the_memory_of_a_stream_whose_frames_change_size():
    frames = [np.zeros((3000 + 64 * i, 4000), np.uint8) for i in range(2)]
    detect = pedcore.Detector("cascade", filter="motion", threads=1, stride=2048, scale=1, min_height=12).for_stream()
    with ThreadPoolExecutor(4) as pool:
        assert [len(found) for found in pool.map(detect, frames * 20)] == [0] * 40
