"""An ordinary picture reads the same however it was saved, and a damaged one raises."""

import struct
import sys
import zlib
from importlib.resources import files

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pedcore
from pedcore.datasets.labels.orientation import fit_to_image
from pedcore.images.files import from_pil, image_size, read_image

RGB = cv2.imread(str(files("pedcore") / "data/demo.jpg"))[200:290, 440:560, ::-1].copy()
GREY = RGB[..., 1].copy()
# What a camera stores for each EXIF orientation, by the standard's "row 0 is ..., column 0 is ..." table.
STORED = {
    1: RGB,
    2: RGB[:, ::-1],
    3: RGB[::-1, ::-1],
    4: RGB[::-1],
    5: RGB.swapaxes(0, 1),
    6: RGB.swapaxes(0, 1)[::-1],
    7: RGB.swapaxes(0, 1)[::-1, ::-1],
    8: RGB.swapaxes(0, 1)[:, ::-1],
}


def error_of(image, expected):
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    return np.abs(image.astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    options = {"jpg": {"quality": 98}, "webp": {"lossless": True}}.get(suffix, {})
    Image.fromarray(STORED[orientation]).save(path, exif=exif, **options)
    assert error_of(read_image(path), RGB) <= (1.5 if suffix == "jpg" else 0)
    assert image_size(path) == (120, 90)
    with path.open("rb") as file, Image.open(file) as image:
        assert np.array_equal(from_pil(image), read_image(path))
        assert np.array_equal(from_pil(image), read_image(path)), "the first call changed the image"


@pytest.mark.parametrize(
    ("mode", "name", "options", "tolerance"),
    [
        ("RGB", "a.jpg", {"progressive": True, "quality": 98}, 1.5),
        ("CMYK", "a.jpg", {"quality": 98}, 1.5),
        ("CMYK", "a.tif", {}, 0),
        ("RGB", "a.tif", {"compression": "tiff_lzw"}, 0),
        ("RGBA", "a.png", {}, 0),
        ("P", "a.png", {"transparency": bytes(range(256))}, 3),
        ("P", "a.gif", {}, 3),
        ("RGB", "a.bmp", {}, 0),
        ("RGB", "a.ppm", {}, 0),
        ("RGB", "a.jp2", {}, 0),
        ("RGB", "png.jpg", {"format": "PNG"}, 0),
        ("RGB", "人 фото صورة 🙂", {"format": "PNG"}, 0),
    ],
)
def test_formats_and_modes(tmp_path, mode, name, options, tolerance):
    image = Image.fromarray(RGB)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name, **options)
    assert error_of(read_image(tmp_path / name), RGB) <= tolerance


@pytest.mark.parametrize(
    ("pixels", "suffix"), [(RGB, "png"), (RGB, "tif"), (GREY, "png"), (GREY, "tif"), (GREY, "pgm")]
)
def test_sixteen_bits(tmp_path, pixels, suffix):
    path = tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), (pixels[..., ::-1] if pixels.ndim == 3 else pixels).astype(np.uint16) * 257)
    assert np.array_equal(read_image(path), pixels)


@pytest.mark.parametrize("bits", [10, 12])
def test_a_camera_that_fills_only_some_of_sixteen_bits(tmp_path, bits):
    cv2.imwrite(str(tmp_path / "a.png"), GREY.astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_image(tmp_path / "a.png"), GREY)


@pytest.mark.parametrize("mode", ["L", "LA", "I", "F"])
def test_grey_modes(mode):
    assert np.array_equal(from_pil(Image.fromarray(GREY).convert(mode)), GREY)


def test_unit_floats_and_nan():
    assert np.array_equal(from_pil(Image.fromarray(GREY.astype(np.float32) / 255)), GREY)
    with pytest.raises(ValueError, match="mode F"):
        from_pil(Image.fromarray(np.full((4, 4), np.nan, np.float32)))


def test_a_picture_of_several_strips():
    pixels = np.random.default_rng(0).integers(0, 256, (1301, 997, 3), np.uint8)
    assert np.array_equal(from_pil(Image.fromarray(pixels)), pixels)


def test_heic_is_read_or_names_its_package(tmp_path, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.heic", quality=95)
    assert error_of(read_image(tmp_path / "a.heic"), RGB) < 2.5
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(OSError, match=r"a\.heic.*pip install pillow-heif"):
        read_image(tmp_path / "a.heic")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(suffix=st.sampled_from(["jpg", "png", "webp", "bmp", "gif", "ppm"]), share=st.floats(0, 0.97))
def test_a_truncated_file_raises_and_is_named(tmp_path_factory, suffix, share):
    path = tmp_path_factory.mktemp("cut") / f"cut.{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises((OSError, ValueError), match=f"cut.{suffix}"):
        read_image(path)


def png_header(path, width, height):
    """Write a PNG that states a size and holds no pixels."""
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT"]
    parts = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    return path


def test_the_limit_is_ours_and_pillows_is_untouched(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"big\.png.*250 megapixels"):
        read_image(png_header(tmp_path / "big.png", 20000, 12501))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for suffix in ("jpg", "png", "tif"):
        Image.fromarray(RGB).save(tmp_path / f"a.{suffix}")
        assert read_image(tmp_path / f"a.{suffix}").shape == RGB.shape
    assert Image.MAX_IMAGE_PIXELS == 100


def test_the_same_people_however_the_picture_was_saved(tmp_path, photo):
    image, expected = Image.fromarray(photo), pedcore.detect(photo)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif, quality=90, progressive=True)
    image.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=90)
    image.quantize().save(tmp_path / "palette.png", compress_level=1)
    image.save(tmp_path / "lossy.webp", quality=90, method=0)
    for _, found in pedcore.Detector().stream(tmp_path):
        assert len(found) == len(expected) == 6
        assert np.abs(found.xyxy[:, None] - expected.xyxy).max(axis=2).min(axis=0).max() < 8


def test_the_size_of_a_png_needs_no_pixels(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", lambda _: pytest.fail("the pixels were decoded"))
    assert image_size(tmp_path / "a.png") == (120, 90)


def test_an_orientation_behind_the_pixels_turns_the_photo_its_size_and_its_labels(tmp_path):
    path, exif = tmp_path / "a.png", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(STORED[6]).save(path)
    plain, chunk = path.read_bytes(), b"eXIf" + exif.tobytes()[6:]
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(plain[:-12] + framed + plain[-12:])
    assert np.array_equal(read_image(path), RGB)
    assert image_size(path) == (120, 90)
    assert fit_to_image(np.array([[0.0, 0, 30, 10]]), (90, 120), path)[0].tolist() == [[110, 0, 10, 30]]
