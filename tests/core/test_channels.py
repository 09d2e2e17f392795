"""Channel features and the cascade, against plain NumPy."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcore import _core, load_model


def blur(values, reach=1):
    """[1 2 1] / 4 down the columns and then along the rows, in halves that round up."""
    for axis in (-2, -1):
        sides = (np.roll(values, reach, axis) + np.roll(values, -reach, axis) + 1) // 2
        values = (sides + values + 1) // 2
    return values


def reference_planes(image):
    margin = 24
    rows, columns = image.shape[0] // 4, image.shape[1] // 4
    colours = np.moveaxis(np.atleast_3d(image), 2, 0).astype(np.int64)
    if colours[-1].tolist() < colours[0].tolist():
        colours = colours[::-1]
    colours = np.pad(colours, ((0, 0), (margin, margin), (margin, margin)), mode="edge")
    colours = blur(colours.swapaxes(1, 2)).swapaxes(1, 2)[:, : 4 * rows + 2 * margin, : 4 * columns + 2 * margin]

    def cells(values):
        return values.reshape(values.shape[0] // 4, 4, -1, 4).sum(axis=(1, 3))

    dx, dy = (np.roll(colours, -1, axis) - np.roll(colours, 1, axis) for axis in (2, 1))
    strongest = np.minimum(abs(dx) + abs(dy), 255).argmax(axis=0)[None]
    dx, dy = (np.take_along_axis(d, strongest, 0)[0] for d in (dx, dy))
    angle, length = np.degrees(np.arctan2(dy, dx)), np.hypot(dx, dy)
    parts = []
    for centre in range(0, 180, 30):
        distance = abs((angle - centre + 90) % 180 - 90)
        parts.append(cells(2 * length * np.sin(np.radians(np.maximum(30 - distance, 0)))))
    magnitude = sum(parts)
    nearby = cv2.sepFilter2D(magnitude, -1, np.array([1, 2, 1]) / 4, np.array([1, 2, 1]) / 4) + 4 * 16
    r, g, b = (np.sqrt(cells(colours[i])) for i in (0, len(colours) // 2, -1))
    channels = [r + 2 * g + b, 128 + 8 * (2 * g - r - b), 8 * abs(r - b), 96 * magnitude / nearby]
    channels = np.rint(channels + [128 * part / nearby for part in parts]).clip(0, 255).astype(np.int64)
    planes = np.concatenate([channels, blur(channels), blur(blur(channels), 2)])
    return planes[:, margin // 4 :, margin // 4 :][:, :rows, :columns]


@pytest.mark.parametrize("grey", [False, True])
def test_planes_match_their_definition(photo, instruction_set, grey):
    image = photo[150:303, 290:531, 1] if grey else photo[150:303, 290:531]
    error = abs(_core.channel_planes(_core.Image(image)) - reference_planes(image))
    assert error[np.arange(30) % 10 < 3].max() <= 1
    # The core votes in quarters of a grey level, which shows where gradients are faint.
    assert error.max() <= 8
    assert error.mean() < 0.6


def test_a_picture_wider_than_one_grid_has_no_seam():
    image = np.random.default_rng(0).integers(256, size=(24, 3300, 3), dtype=np.uint8)
    assert abs(_core.channel_planes(_core.Image(image)) - reference_planes(image)).max() <= 3


def test_planes_are_the_same_on_every_instruction_set_and_in_bgr(photo, instruction_set):
    planes = _core.channel_planes(_core.Image(photo[..., ::-1]))
    _core.cap_instruction_set(_core.instruction_sets()[0])
    np.testing.assert_array_equal(planes, _core.channel_planes(_core.Image(photo)))


def random_cascade(rng, length, cells, trees=48, units=20):
    return {
        "plus": rng.integers(-1, length, (trees, 7)),
        "minus": rng.integers(-1, length, (trees, 7)),
        "limits": rng.integers(-40, 40, (trees, 7)),
        "leaves": rng.integers(-128, 128, (trees, 8)).astype(np.int8),
        "floors": np.full(trees // 4, -250),
        "leaf_unit": 0.01,
        "planes": np.array([17, 3]),
        "weights": rng.integers(-64, 65, (units, 2 * cells)).astype(np.int8),
        "biases": rng.normal(0, 1e4, units),
        "outputs": rng.normal(0, 1e-5, units),
        "size_bonus": rng.normal(),
        "offset": 0.25,
    }


def reference_scores(descriptors, cascade):
    values = np.pad(descriptors, ((0, 0), (0, 1))).astype(np.int64)  # Index -1 is zero.
    windows, total, alive = np.arange(len(values)), 0, True
    for tree, leaves in enumerate(cascade["leaves"]):
        node = np.zeros(len(values), int)
        for _ in range(3):
            plus, minus, limit = (cascade[name][tree, node] for name in ("plus", "minus", "limits"))
            node = 2 * node + 1 + (values[windows, plus] - values[windows, minus] > limit)
        total = total + leaves[node - 7].astype(int)
        if tree % 4 == 3:
            alive = alive & (total >= cascade["floors"][tree // 4])
    inputs = descriptors.reshape(len(values), 30, -1)[:, cascade["planes"]].reshape(len(values), -1)
    hidden = np.maximum(inputs.astype(float) @ cascade["weights"].T + cascade["biases"], 0)
    return np.where(alive, total * cascade["leaf_unit"] + hidden @ cascade["outputs"] + cascade["offset"], -np.inf)


@given(
    seed=st.integers(0, 2**16),
    stride=st.sampled_from([1, 3, 4, 4, 6, 8, 20]),
    window=st.sampled_from([(12, 20), (20, 12), (72, 8)]),
    trees=st.sampled_from([4, 48, 300]),
    masked=st.booleans(),
)
def test_cascade_scores_match_numpy(photo, instruction_set, seed, stride, window, trees, masked):
    rng = np.random.default_rng(seed)
    channels = _core.Channels(window)
    cascade = random_cascade(rng, channels.length, channels.length // 30, trees, units=int(rng.integers(0, 90)))
    image = _core.Image(photo[200:260, 300:620])
    pyramid = _core.Pyramid(window, [(40 * min(stride, 8), 30), (77, 23)], (stride, stride), (4, 2))
    mask = rng.random(pyramid.windows) < 0.6 if masked else None
    numbers, scores, _ = _core.scan(image, pyramid, _core.CascadeScorer(channels, **cascade), mask, -1e9, 2)
    expected = reference_scores(channels.describe(image, pyramid, None, 1), cascade)
    expected += cascade["size_bonus"] * np.log([60 / 30, 60 / 23])[pyramid.locate(np.arange(pyramid.windows))[:, 0]]
    np.testing.assert_array_equal(numbers, np.flatnonzero(np.isfinite(expected) & (True if mask is None else mask)))
    np.testing.assert_allclose(scores, expected[numbers], atol=1e-3)


def test_the_size_bonus_stops_at_four_times_the_window():
    channels, blank = _core.Channels((8, 8)), _core.Image(np.zeros((160, 160), np.uint8))
    cascade = random_cascade(np.random.default_rng(0), 120, 4) | {"floors": np.full(12, -30000), "size_bonus": 1}
    pyramid = _core.Pyramid.of_windows((8, 8), [(side, side) for side in (320, 160, 80, 40, 10)], [(0, 0)] * 5)
    _, scores, _ = _core.scan(blank, pyramid, _core.CascadeScorer(channels, **cascade), None, -1e9, 1)
    np.testing.assert_allclose(np.exp(scores - scores[1]), [0.5, 1, 2, 4, 4], rtol=1e-3)


@pytest.mark.parametrize("stride", [3, 4, 8])
def test_a_window_has_the_same_descriptor_alone_as_in_a_scan(photo, stride):
    image, channels = _core.Image(photo), _core.Channels((48, 112))
    pyramid = _core.Pyramid((48, 112), [(300, 225), (110, 120)], (stride, stride), (8, 12))
    numbers = np.unique(np.linspace(0, pyramid.windows - 1, 40).astype(int))
    places = pyramid.locate(numbers)
    alone = _core.Pyramid.of_windows((48, 112), [pyramid.levels[i].size for i in places[:, 0]], places[:, 1:])
    np.testing.assert_array_equal(
        channels.describe(image, alone, None, 1), channels.describe(image, pyramid, numbers, 1)
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("plus", np.full((48, 7), 120)),
        ("minus", np.full((48, 7), -2)),
        ("limits", np.full((48, 7), 256)),
        ("leaves", np.zeros((47, 8))),
        ("floors", np.zeros(0)),
        ("planes", np.array([30, 0])),
        ("weights", np.full((20, 8), 65)),
        ("biases", np.zeros(19)),
        ("outputs", np.full(20, np.nan)),
        ("size_bonus", np.nan),
    ],
)
def test_a_cascade_that_does_not_fit_is_refused(name, value):
    cascade = random_cascade(np.random.default_rng(0), 120, 4)
    _core.CascadeScorer(_core.Channels((8, 8)), **cascade)
    with pytest.raises(ValueError, match="the cascade"):
        _core.CascadeScorer(_core.Channels((8, 8)), **cascade | {name: value})


def test_every_tile_of_a_nearly_grey_image_takes_the_channels_in_one_order():
    grey = np.random.default_rng(0).integers(3, size=(1100, 40), dtype=np.uint8) * 100
    image = np.dstack([grey] * 3)
    image[600:] = np.random.default_rng(1).integers(3, size=(500, 40, 3)) * 100  # Full of ties, in later tiles only.
    forward, backward = _core.Image(image), _core.Image(image[..., ::-1])
    planes = _core.channel_planes(forward)
    for again in (forward, backward, backward):
        np.testing.assert_array_equal(_core.channel_planes(again), planes)


@pytest.mark.parametrize(("name", "added"), [("leaves", 256), ("weights", 0.5), ("plus", 2**32), ("floors", np.nan)])
def test_cascade_values_that_a_cast_would_change_are_refused(name, added):
    model = load_model("cascade")
    arrays = {key: values for key, values in model.arrays.items() if key != "support"}
    arrays[name] = arrays[name].astype(np.int64) + added
    with pytest.raises(ValueError, match=f"{name} that are whole numbers"):
        _core.CascadeScorer(_core.Channels(model.layout.window), **arrays)
