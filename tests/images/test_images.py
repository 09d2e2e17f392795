"""An ordinary picture reads the same however it was saved, and a damaged one raises."""

import io
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageFile, ImageOps

import pedcore
from footage import write_video
from pedcore.io.labels.assembly import fit_to_image
from pedcore.media.images import as_picture, as_pixels
from pedcore.media.images.files import image_size, open_photo, read_image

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
    assert image_size(path) == as_picture(path).size == (120, 90)
    assert np.array_equal(as_picture(path).planes((120, 90)).array(), read_image(path))
    with path.open("rb") as file, Image.open(file) as image:
        assert np.array_equal(as_pixels(image), read_image(path))
        assert np.array_equal(as_pixels(image), read_image(path)), "the first call changed the image"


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
    assert error_of(as_picture(tmp_path / name).planes((120, 90)).array(), RGB) <= tolerance


@pytest.mark.parametrize("mode", ["L", "LA", "I", "F"])
def test_grey_modes(mode):
    assert np.array_equal(as_pixels(Image.fromarray(GREY).convert(mode)), GREY)


def test_a_picture_of_several_strips():
    pixels = np.random.default_rng(0).integers(0, 256, (1301, 997, 3), np.uint8)
    assert np.array_equal(as_pixels(Image.fromarray(pixels)), pixels)


def test_heic_is_read_or_names_its_package(tmp_path, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.heic", quality=95)
    assert error_of(read_image(tmp_path / "a.heic"), RGB) < 2.5
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(OSError, match=r"a\.heic.*pip install pillow-heif"):
        read_image(tmp_path / "a.heic")


def test_avif_under_the_brand_of_its_container(tmp_path, monkeypatch):
    path = tmp_path / "a.avif"
    Image.fromarray(RGB).save(path, quality=95, speed=10)
    path.write_bytes(path.read_bytes().replace(b"ftypavif", b"ftypmif1"))
    assert path.read_bytes()[8:12] == b"mif1"
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert error_of(read_image(path), RGB) < 2.5


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "gif", "ppm", "tif", "jp2"])
@settings(max_examples=8, derandomize=True, deadline=None)
@given(share=st.floats(0, 0.97))
def test_a_truncated_file_raises_and_is_named(tmp_path_factory, suffix, lenient, share):
    path = tmp_path_factory.mktemp("cut") / f"cut.{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
        for read in (read_image, lambda path: as_picture(path).planes((30, 20))):
            with pytest.raises((OSError, ValueError), match=f"cut.{suffix}"):
                read(path)
        assert ImageFile.LOAD_TRUNCATED_IMAGES is lenient


def test_a_truncated_pil_image_raises_whatever_the_program_allows_itself(tmp_path, monkeypatch):
    path = tmp_path / "cut.jpg"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[:1500])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with Image.open(path) as image:
        with pytest.raises(OSError, match=r"cut\.jpg.*truncated"):
            as_pixels(image)
        assert np.asarray(image).shape == RGB.shape


@pytest.mark.parametrize("dpi", [{}, {"dpi": (300, 300)}])
@pytest.mark.parametrize("tags", [b"", b"II", b"no tags at all", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\x09"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_malformed_exif_counts_as_none(tmp_path, dpi, tags):
    path = tmp_path / "a.jpg"
    Image.fromarray(RGB).save(path, quality=98, exif=b"Exif\0\0" + tags, **dpi)
    assert image_size(path) == (120, 90)
    assert error_of(read_image(path), RGB) < 1.5
    with Image.open(path) as image:
        assert error_of(as_pixels(image.convert("RGB")), RGB) < 1.5


def camera_file(orientation, *, size=False):
    """Open a JPEG that holds RGB in that orientation, and perhaps the tags for its size."""
    stored, exif, file = Image.fromarray(STORED[orientation]), Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    if size:
        exif[ExifTags.IFD.Exif] = {0xA002: stored.width, 0xA003: stored.height}
    stored.save(file, "JPEG", quality=98, exif=exif)
    return Image.open(file)


def turned_by_hand(image):
    """Turn the pixels and leave the tags, as `rotate` and `transpose` do."""
    result = ImageOps.exif_transpose(image)
    result.info = dict(image.info)
    return result.copy()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_copy_is_turned_once_whoever_turns_it(orientation, caplog):
    image = camera_file(orientation, size=True)
    for copy in (image.convert("RGB"), turned_by_hand(image), ImageOps.exif_transpose(image)):
        assert error_of(as_pixels(copy), RGB) < 1.5
    assert as_pixels(image.reduce(2)).shape == (45, 60, 3)
    assert not caplog.records


@pytest.mark.parametrize(("orientation", "size"), [(6, False), (3, True)])
def test_a_copy_that_nothing_tells_about_is_taken_as_it_is(caplog, orientation, size):
    assert error_of(as_pixels(turned_by_hand(camera_file(orientation, size=size))), RGB) < 1.5
    assert "exif_transpose" in caplog.text


def test_an_array_does_not_import_pillow():
    code = "import sys, numpy, pedcore; pedcore.detect(numpy.ones((99, 99))); assert 'PIL' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@settings(max_examples=6, derandomize=True, deadline=None)
@given(width=st.integers(200, 260), height=st.integers(200, 260), shrink=st.floats(2, 12))
def test_a_jpeg_is_decoded_no_larger_than_asked_and_stays_in_place(
    tmp_path_factory, orientation, mode, width, height, shrink
):
    path, exif = tmp_path_factory.mktemp("draft") / "a.jpg", Image.Exif()
    exif[0x0112] = orientation
    stored = np.zeros((height, width), np.uint8)
    stored[150:190, 130:180] = 255
    Image.fromarray(stored).convert(mode).save(path, exif=exif, quality=100)
    picture, whole = as_picture(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    least = tuple(int(side / shrink) for side in picture.size)
    small = picture.planes(least)
    assert picture.size == whole.shape[::-1]
    assert small.size[0] >= least[0]
    assert least[1] <= small.size[1] <= max(2.2 * least[1], picture.size[1] / 8 + 1)

    def middle(pixels):
        moments = cv2.moments(np.where(pixels > 8, pixels, 0))
        return (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / pixels.shape[::-1]

    assert (np.abs(middle(small.grey().array()) - middle(whole)) * small.size).max() < 0.55


def test_a_file_is_decoded_once_and_not_held_open(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(RGB).save(path)
    ahead, late = as_picture(path), as_picture(path)
    planes = ahead.planes((60, 45))
    Image.fromarray(RGB[:50]).save(path)
    assert ahead.planes((60, 45)) is planes
    with pytest.raises(OSError, match=r"a\.jpg.*changed"):
        late.planes((60, 45))
    path.unlink()
    with pytest.raises(FileNotFoundError):
        late.planes((60, 45))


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
    for suffix in ("jpg", "png", "tif", "webp", "gif", "bmp"):
        Image.fromarray(RGB).save(tmp_path / f"a.{suffix}")
        assert read_image(tmp_path / f"a.{suffix}").shape == RGB.shape
        with pytest.raises(Image.DecompressionBombError):
            Image.open(tmp_path / f"a.{suffix}")
    with open_photo(tmp_path / "a.jpg"), ThreadPoolExecutor() as others, pytest.raises(Image.DecompressionBombError):
        others.submit(Image.open, tmp_path / "a.jpg").result()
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


TRAILERS = [b"", bytes(99), b"\0\0\xe1\x08Panorama\xff\xff\x13clip" * 9, b"\xff\xd8\xff\xe0\0\2\xff\xd9"]
CODINGS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("trailer", TRAILERS, ids=["nothing", "zeros", "clip", "jpeg"])
@pytest.mark.parametrize("coding", CODINGS, ids=str)
def test_a_whole_jpeg_needs_no_end_marker(tmp_path, coding, trailer):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", **coding)
    whole, small = read_image(path), as_picture(path).planes((60, 45)).array()
    path.write_bytes(path.read_bytes()[:-2] + trailer)
    np.testing.assert_array_equal(read_image(path), whole)
    np.testing.assert_array_equal(as_picture(path).planes((60, 45)).array(), small)
    with Image.open(path) as image:
        np.testing.assert_array_equal(as_pixels(image), whole)


@pytest.mark.parametrize("coding", CODINGS, ids=str)
@given(share=st.floats(0.2, 0.95), trailer=st.sampled_from([b"", b"\xff\xd8 another file"]))
def test_a_cut_jpeg_raises_whatever_follows(tmp_path, coding, share, trailer):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", **coding)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)] + trailer)
    with pytest.raises(OSError, match=r"a\.jpg"):
        read_image(path)


@pytest.mark.parametrize(("name", "tags"), [("a.tif", {254: 1}), ("a.tif", {50706: b"\1\4\0\0"}), ("a.NEF", {})])
def test_the_preview_of_a_raw_photo_is_not_taken_for_it(tmp_path, name, tags):
    Image.fromarray(RGB).save(tmp_path / name, "TIFF", tiffinfo=tags)
    with pytest.raises(OSError, match=f"{name}.*raw photo"):
        pedcore.detect(tmp_path / name)


@pytest.mark.parametrize("suffix", ["tif", "gif", "webp", "png"])
def test_further_pictures_in_a_file_are_named(tmp_path, caplog, suffix):
    first, path = Image.fromarray(RGB), tmp_path / f"a.{suffix}"
    first.save(path)
    as_picture(path)
    assert not caplog.records
    first.save(path, save_all=True, append_images=[first.rotate(180)])
    assert error_of(as_picture(path).pixels(), RGB) < 8
    assert f"a.{suffix} holds several pictures" in caplog.text


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_the_bytes_of_a_file_are_searched_as_the_file_is(tmp_path, photo, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(photo).resize((3072, 2304)).transpose(Image.Transpose.ROTATE_90).save(
        path := tmp_path / "a.jpg", exif=exif
    )
    data = kind(path.read_bytes())
    found, expected = pedcore.detect(data), pedcore.detect(path)
    assert len(found) >= 3
    np.testing.assert_array_equal(np.c_[found.xywh, found.scores], np.c_[expected.xywh, expected.scores])
    assert as_picture(data).planes((700, 500)).size == (768, 576)
    assert as_pixels(data).shape == (2304, 3072, 3)


def test_bad_bytes_are_refused_without_being_quoted():
    Image.fromarray(RGB).save(file := io.BytesIO(), "JPEG")
    for data in (b"", b"photo.jpg", file.getvalue()[:1500]):
        with pytest.raises(OSError, match=r"^image: cannot read this picture: [\w ]+$"):
            pedcore.detect(data)
    with pytest.raises(ValueError, match="250 megapixels"):
        pedcore.detect(b"P5 20000 20000 255 ")


def test_a_video_or_a_batch_is_sent_to_stream(tmp_path):
    video = write_video(tmp_path / "a.ts", [RGB], "mpeg2video")
    clip = write_video(tmp_path / "a.mp4", [RGB]).read_bytes()
    frames = write_video(tmp_path / "a.mjpeg", [RGB], "mjpeg")
    for image in (video, frames, tmp_path, clip, [RGB, RGB], np.stack([RGB, RGB]), 0, "rtsp://me:s3cret@127.0.0.1/a"):
        with pytest.raises((OSError, TypeError, ValueError), match=r"Detector\.stream") as caught:
            pedcore.detect(image)
        assert "s3cret" not in str(caught.value)
