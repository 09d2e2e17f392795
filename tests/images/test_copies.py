"""A copy looks like its source, and tells nothing of where that was taken."""

import io
import struct
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from pedcore.cli import main
from pedcore.media.images.files import read_image, write_image

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
# Red and blue change places, which no copy can get right by chance.
SWAPPED = SRGB.tobytes().replace(b"rXYZ", b"#XYZ").replace(b"bXYZ", b"rXYZ").replace(b"#XYZ", b"bXYZ")
RED = Image.new("RGB", (64, 32), (200, 60, 50))
PANORAMA = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description GPano:ProjectionType="equirectangular" '
    b'GPano:PoseHeadingDegrees="77.7" exif:GPSLatitude="51,30N"><GPano:FullPanoWidthPixels>64'
    b"</GPano:FullPanoWidthPixels></rdf:Description></x:xmpmeta>"
)


def copy(source, target):
    write_image(target, read_image(source), like=source)
    return Image.open(io.BytesIO(target.read_bytes()))


@pytest.mark.parametrize("target", ["jpg", "png", "webp", "tif", "bmp"])
@pytest.mark.parametrize("source", ["jpg", "png", "webp", "tif", "avif", "heic"])
def test_colours_are_shown_alike_in_every_format(tmp_path, source, target):
    if source == "heic":
        pillow_heif.from_pillow(RED).save(tmp_path / "a.heic", icc_profile=SWAPPED)
    else:
        RED.save(tmp_path / f"a.{source}", icc_profile=SWAPPED)
    shown = copy(tmp_path / f"a.{source}", tmp_path / f"b.{target}")
    if profile := shown.info.get("icc_profile"):
        shown = ImageCms.profileToProfile(shown, io.BytesIO(profile), SRGB)
    assert shown.getpixel((9, 9)) == pytest.approx((50, 60, 200), abs=5)


def test_a_profile_for_other_channels_is_dropped(tmp_path):
    RED.convert("CMYK").save(tmp_path / "a.jpg", icc_profile=SWAPPED[:16] + b"CMYK" + SWAPPED[20:])
    assert "icc_profile" not in copy(tmp_path / "a.jpg", tmp_path / "b.jpg").info


@pytest.mark.parametrize("target", ["jpg", "png", "webp", "tif"])
def test_a_panorama_stays_one_but_loses_its_place_and_thumbnail(tmp_path, target):
    exif, thumbnail = Image.Exif(), b"\xff\xd8\xff a person's thumbnail"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "WGS-84"}
    RED.save(tmp_path / "a.jpg", xmp=PANORAMA, exif=exif.tobytes() + thumbnail)
    tags = ElementTree.fromstring(copy(tmp_path / "a.jpg", path := tmp_path / f"b.{target}").info["xmp"])[0][0].attrib
    fields = {name.partition("}")[2]: value for name, value in tags.items() if "panorama" in name}
    assert fields == {"ProjectionType": "equirectangular", "FullPanoWidthPixels": "64"}
    assert not any(secret in path.read_bytes() for secret in (b"WGS-84", b"51,30N", b"thumbnail"))


def test_colours_that_are_stated_without_a_profile_are_kept(tmp_path):
    chunks, exif = PngInfo(), Image.Exif()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    RED.save(tmp_path / "a.png", pnginfo=chunks)
    assert copy(tmp_path / "a.png", tmp_path / "b.png").info["gamma"] == 1
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}  # Adobe RGB
    RED.save(tmp_path / "a.jpg", exif=exif)
    assert copy(tmp_path / "a.jpg", tmp_path / "b.jpg").getexif().get_ifd(ExifTags.IFD.Interop) == {1: "R03"}


def test_a_jpeg_is_compressed_as_its_source_was(tmp_path):
    RED.save(tmp_path / "a.jpg", quality=37, subsampling=0)
    with Image.open(tmp_path / "a.jpg") as source:
        written = copy(tmp_path / "a.jpg", tmp_path / "b.jpg")
        assert (written.quantization, written.layer) == (source.quantization, source.layer)


@pytest.mark.parametrize("target", ["jpg", "bmp"])
def test_what_was_erased_stays_hidden_in_a_format_without_alpha(tmp_path, target):
    write_image(tmp_path / f"a.{target}", np.full((8, 8, 4), (200, 60, 50, 0), np.uint8))
    assert read_image(tmp_path / f"a.{target}").min() == 255


@pytest.mark.parametrize("option", ["--draw", "--blur"])
def test_the_commands_keep_the_profile(tmp_path, option):
    RED.save(tmp_path / "a.png", icc_profile=SWAPPED)
    CliRunner().invoke(main, ["detect", str(tmp_path / "a.png"), option, str(tmp_path / "b.webp")])
    with Image.open(tmp_path / "b.webp") as written:
        assert written.info["icc_profile"] == SWAPPED
