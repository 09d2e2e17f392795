"""A deep picture gives the bytes that it was made from, as an array, a file or a PIL image."""

import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pedcore
from pedcore.media.images import as_pixels
from pedcore.media.images.files import read_image


@pytest.fixture(scope="module")
def rgb(photo):
    return photo[::4, ::4].copy()


def deepened(pixels, bits):
    """Return `pixels` with noise in the bits below them."""
    noise = np.random.default_rng(0).integers(0, 1 << bits - 8, pixels.shape, np.uint16)
    return pixels.astype(np.uint16) << bits - 8 | noise


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    bits=st.sampled_from([8, 10, 12, 14, 16]),
    seed=st.integers(0, 99),
    count=st.integers(0, 100),
    alpha=st.sampled_from([None, 0, 40000, 65535]),
    dtype=st.sampled_from(["<u2", ">u2", "i4", "u4"]),
)
def test_hot_pixels_lines_lettering_and_alpha_change_no_other_pixel(rgb, bits, seed, count, alpha, dtype):
    random, deep = np.random.default_rng(seed), deepened(rgb, bits)
    hot = np.zeros(rgb.shape[:2], bool)
    hot.flat[random.integers(0, hot.size, count)] = hot[seed] = True
    deep[hot] = random.integers(1 << bits - 1, 65536, (hot.sum(), 1))
    hot[:12, :90], deep[:12, :90] = True, 65535
    if alpha is not None:
        deep = np.dstack([deep, np.full(hot.shape, alpha)])
    np.testing.assert_array_equal(as_pixels(deep.astype(dtype))[~hot, :3], rgb[~hot])


@pytest.mark.parametrize(
    ("low", "high", "patch", "rows", "dtype"),
    [
        (0, 1023, 40000, 10, "u2"),
        (0, 1, 40, 10, "f4"),
        (0, 1, -9999, 30, "f4"),
        (29000, 29600, 100, 10, "u2"),
        (29000, 29600, 23000, 50, "u2"),
    ],
)
def test_a_patch_far_from_the_rest_does_not_flatten_it(rgb, low, high, patch, rows, dtype):
    deep = low + deepened(rgb, 16) / 65535 * (high - low)
    deep[:rows] = patch + deep[:rows] - low
    assert np.abs(as_pixels(deep.astype(dtype))[rows:].astype(int) - rgb[rows:]).mean() < 8


def test_the_lit_part_of_a_night_picture_keeps_its_detail(rgb):
    night = deepened(rgb, 16)
    night[12:] >>= 8
    np.testing.assert_array_equal(as_pixels(night)[:12], rgb[:12])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(low=st.integers(0, 255), span=st.integers(0, 255), side=st.integers(1, 90))
def test_bytes_in_a_wider_type_come_back_however_dim_or_flat(rgb, low, span, side):
    pixels = (low + rgb[:side, :side] / 255 * min(span, 255 - low)).astype(np.uint8)
    for wide in (pixels / 255, (pixels / 255).astype(np.float32), pixels * np.uint16(257)):
        np.testing.assert_array_equal(as_pixels(wide), pixels)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.1, 0), (0.5, 0.4), (1.02, 0), (1.2, -0.1)])
def test_floats_near_the_unit_range_are_clipped_to_it(rgb, gain, offset):
    floats = deepened(rgb, 16) / 65535 * gain + offset
    floats[5, 5] = 1e30
    assert np.abs(as_pixels(floats) - floats.clip(0, 1) * 255).max() < 0.501


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (7000, 7900, "u2"),
        (29300, 31000, "u2"),
        (-900, 2500, "i2"),
        (1e6, 3e6, "i4"),
        (290, 310, "f4"),
        (4, 36, "f4"),
        (-1, 1, "f4"),
        (0.45, 0.47, "f4"),
        (0, 255, "f4"),
    ],
)
def test_a_band_of_values_fills_the_bytes(tmp_path, rgb, low, high, dtype):
    grey = rgb[..., 1]
    band = (low + grey / 255 * (high - low)).astype(dtype)
    band[0], band[40, 40] = 0, 2 * high
    pixels = as_pixels(band)
    assert np.corrcoef(pixels[1:].ravel(), grey[1:].ravel())[0, 1] > 0.99
    assert 0.95 < pixels.std() / grey.std() < 1.2
    tifffile.imwrite(tmp_path / "a.tif", band)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), pixels)


def test_a_fire_does_not_hide_the_people_in_a_thermal_picture(photo):
    thermal = 7000 + 3 * photo[..., 1].astype(np.uint16)
    expected = len(pedcore.detect(photo))
    assert len(pedcore.detect(thermal)) >= expected - 1 >= 4
    thermal[-120:, :120] = 40000
    assert len(pedcore.detect(thermal)) >= expected - 1


def test_small_warm_people_stand_out_of_an_even_ground(photo):
    thermal = 7000 + photo[..., 1].astype(np.uint16) // 4
    for x in (100, 400):
        thermal[300:390, x : x + 30] += 250
    pixels = as_pixels(thermal)
    assert 5 < pixels[:290].std() < 30
    assert pixels[300:390, 100:130].min() > pixels[:290].max() + 100


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(
    ("suffix", "channels"), [("png", 1), ("png", 3), ("png", 4), ("tif", 1), ("tif", 3), ("pgm", 1), ("ppm", 3)]
)
def test_files_of_sixteen_bits(tmp_path, rgb, suffix, channels, bits):
    path, expected = tmp_path / f"a.{suffix}", rgb if channels > 1 else rgb[..., 1]
    deep = deepened(expected[..., ::-1] if channels > 1 else expected, bits)
    cv2.imwrite(str(path), np.dstack([deep, np.full(rgb.shape[:2], 65535, np.uint16)]) if channels == 4 else deep)
    np.testing.assert_array_equal(read_image(path), expected)
    with Image.open(path) as image:
        for _ in range(2):
            np.testing.assert_array_equal(as_pixels(image), expected)


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("layout", ["strips", "deflated", "tiles", "planes", "alpha", "turned"])
def test_layouts_of_a_deep_colour_tiff(tmp_path, rgb, layout, byteorder):
    deep = deepened(rgb, 10)
    stored, options = {
        "strips": (deep, {"rowsperstrip": 7}),
        "deflated": (deep, {"compression": "zlib", "predictor": True}),
        "tiles": (deep, {"tile": (64, 80)}),
        "planes": (deep.transpose(2, 0, 1), {"planarconfig": "separate"}),
        "alpha": (np.dstack([deep, np.full(rgb.shape[:2], 65535, np.uint16)]), {"extrasamples": ["assocalpha"]}),
        "turned": (np.rot90(deep), {"extratags": [(0x0112, "H", 1, 6)]}),
    }[layout]
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", byteorder=byteorder, **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), rgb)


def test_compressed_planes_are_read_or_refused_but_never_black(tmp_path, rgb):
    for bits in (10, 12, 16):
        planes = deepened(rgb, bits).transpose(2, 0, 1)
        tifffile.imwrite(tmp_path / f"{bits}.tif", planes, photometric="rgb", planarconfig=2, compression="zlib")
    np.testing.assert_array_equal(read_image(tmp_path / "16.tif"), rgb)
    for bits in (10, 12):
        with pytest.raises(OSError, match="save it interleaved"):
            read_image(tmp_path / f"{bits}.tif")


def test_a_deep_grey_png_with_alpha(tmp_path, rgb):
    grey = rgb[..., 1]
    values = np.dstack([deepened(grey, 10), np.full(grey.shape, 65535)]).astype(">u2")
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in values))
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", *grey.shape[::-1], 16, 4, 0, 0, 0), b"IDAT" + rows, b"IEND"]
    parts = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), grey)


def test_nan_in_a_file_is_named(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 4), np.nan, np.float32))
    with pytest.raises(ValueError, match=r"a\.tif.*NaN"):
        read_image(tmp_path / "a.tif")


def test_marks_are_drawn_in_the_pictures_own_range(rgb):
    found = pedcore.Detections([[20, 30, 40, 90]], [0.9])
    deep = np.dstack([deepened(rgb, 10), np.full(rgb.shape[:2], 65535, np.uint16)])
    deep[0, 0] = 65535
    drawn = found.draw(deep)
    assert as_pixels(drawn)[60, 20, :3].tolist() == found.draw(rgb)[60, 20].tolist()
    assert (drawn[..., 3] == 65535).all()
    thermal = found.draw(7000 + rgb[..., 1].astype(np.uint16))
    assert 7000 <= thermal[60, 20, 0] < thermal[60, 20, 1] - 150 < 7256
