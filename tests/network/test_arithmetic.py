import dataclasses
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pedcore
from network.reference import assert_same_maps, random_network, run
from pedcore import _core

SIZES = [(1, 1), (1, 9), (2, 2), (3, 131), (17, 16), (64, 64), (65, 63), (127, 33), (150, 203)]


@pytest.fixture(scope="module")
def expected(photo):
    return cache(lambda height, width: run(pedcore.load_model(), photo[360 : 360 + height, 300 : 300 + width]))


@pytest.mark.parametrize(("height", "width"), SIZES)
def test_every_layer_equals_the_reference(photo, expected, instruction_set, height, width):
    image = _core.Image(photo[360 : 360 + height, 300 : 300 + width])
    assert_same_maps(pedcore.load_model().network.maps(image), expected(height, width))


@settings(max_examples=12)
@given(st.integers(0, 99), st.booleans(), st.integers(1, 70), st.integers(1, 70), st.integers(1, 3))
def test_any_graph_and_weights_equal_the_reference(instruction_set, seed, extreme, height, width, threads):
    model = random_network(seed, extreme)
    image = np.random.default_rng(seed).integers(200 * extreme, 256, (height, width, 3), np.uint8)
    assert_same_maps(model.network.maps(_core.Image(image), 0, threads), run(model, image))


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(1, 60), st.integers(1, 150), st.integers(1, 3), st.integers(1, 3000))
def test_maps_are_zero_outside_a_region_and_read_zeros_there(seed, height, width, threads, band_pixels):
    model, random = random_network(seed), np.random.default_rng(seed)
    image = random.integers(0, 256, (height, width, 3), np.uint8)
    region = random.random((-(-height // 8), -(-width // 8))) < random.random()
    expected = run(model, image, region)
    assert_same_maps(model.network.maps(_core.Image(image), 0, threads, region), expected)
    heads = {name: expected[name] for name in ("out8", "out16")}
    assert_same_maps(model.network.maps(_core.Image(image), band_pixels, threads, region), heads)


@given(st.integers(1, 400), st.integers(1, 70), st.integers(1, 6000), st.integers(1, 3))
@settings(max_examples=15)
def test_bands_give_the_heads_of_the_whole_image(photo, height, width, band_pixels, threads):
    model = dataclasses.replace(pedcore.load_model(), gates=())
    image = _core.Image(photo[100 : 100 + height, 300 : 300 + width])
    for banded, whole in zip(
        model.network.maps(image, band_pixels, threads), model.network.maps(image)[-4:], strict=True
    ):
        np.testing.assert_array_equal(banded.view(np.float32)[..., :5], whole.view(np.float32)[..., :5])


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([1, 3, 4]), st.booleans())
def test_halving_takes_the_mean_of_four_pixels(instruction_set, height, width, channels, turned):
    pixels = np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)
    pixels = np.rot90(pixels) if turned else pixels
    even = np.pad(pixels[..., :3].astype(int), [(0, side % 2) for side in pixels.shape[:2]] + [(0, 0)], "edge")
    means = (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2] + 2) // 4
    half = np.atleast_3d(_core.Image(pixels, (1, 1), 2).array())
    np.testing.assert_array_equal(np.broadcast_to(half, means.shape), means)
