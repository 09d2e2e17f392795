import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from filters import definitions as defined
from pedcore import _core
from pedcore.filters.maps import integral_image, saliency_map

lengths = st.integers(1, 200).map(defined.fourier_length)


@given(lengths, lengths)
def test_fourier_transform_equals_numpys(instruction_set, height, width):
    values = np.random.default_rng(height).normal(size=(height, width)).astype(np.float32)
    expected = np.fft.fft2(values.astype(float))
    for inverse in (False, True):
        real, imaginary = _core.fourier_transform(values, inverse)
        wanted = expected.conj() if inverse else expected
        np.testing.assert_allclose(real + 1j * imaginary, wanted, rtol=0, atol=2e-6 * np.sqrt(values.size))


def test_fourier_transform_refuses_other_lengths():
    with pytest.raises(ValueError, match="products of 2, 3 and 5"):
        _core.fourier_transform(np.zeros((7, 8)))


@given(st.integers(1, 20), st.integers(1, 150))
def test_integral_image_equals_opencvs(instruction_set, height, width):
    grey = np.random.default_rng(width).integers(0, 256, (height, width), np.uint8)[::-1]
    np.testing.assert_array_equal(integral_image(grey), cv2.integral(grey))


def test_integral_image_of_colour_sums_the_grey(photo):
    np.testing.assert_array_equal(integral_image(photo), cv2.integral(defined.grey_of(photo)))


def test_the_wrap_of_an_integral_image_cancels():
    table = integral_image(np.full((4200, 4200), 255, np.uint8))
    assert table[-1, -1] == 255 * 4200**2 % 2**32
    assert np.diff(np.diff(table[100::4100, 100::4100], axis=0), axis=1) == 255 * 4100**2


@pytest.mark.parametrize(("height", "width", "shrink"), [(300, 400, 4), (101, 77, 2.5), (290, 333, 333 / 64)])
def test_saliency_map_equals_its_definition(instruction_set, photo, height, width, shrink):
    part = photo[100 : 100 + height, 150 : 150 + width]
    np.testing.assert_allclose(saliency_map(part, shrink), defined.saliency(defined.grey_of(part), shrink), atol=5e-4)


def test_saliency_map_peaks_at_the_odd_one_out():
    picture = np.random.default_rng(0).integers(100, 120, (240, 320), np.uint8)
    picture[60:72, 200:212] = 255
    y, x = np.unravel_index(saliency_map(picture).argmax(), picture.shape)
    assert (60 <= y < 72) & (200 <= x < 212)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 8), st.floats(1, 50))
def test_saliency_of_stripes_and_tiny_images_stays_in_range(height, width, period, shrink):
    picture = (np.add.outer(np.arange(height), np.arange(width)) // period % 2 * 255).astype(np.uint8)
    saliency = saliency_map(picture, shrink)
    assert saliency.shape == picture.shape
    assert ((saliency >= 0) & (saliency <= 1)).all()
