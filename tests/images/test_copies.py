"""A copy looks like its source, and tells nothing of where that was taken."""

import io
import itertools
import struct
from xml.etree import ElementTree

import av
import numpy as np
import pillow_heif
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from footage import write_video
from pedcore.cli import main
from pedcore.media.images.code_points import numbered_profile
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
    assert on_screen(copy(tmp_path / f"a.{source}", tmp_path / f"b.{target}")) == pytest.approx((50, 60, 200), abs=5)


def on_screen(picture):
    if profile := picture.info.get("icc_profile"):
        picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), SRGB)
    return picture.getpixel((9, 9))


def save_with_code_points(path, colour, primaries, curve):
    picture = Image.new("RGB", (64, 32), colour)
    if path.suffix == ".heic":
        stated = {"color_primaries": primaries, "transfer_characteristics": curve, "matrix_coefficients": 6}
        pillow_heif.from_pillow(picture).save(path, quality=95, full_range_flag=1, **stated)
    elif path.suffix == ".avif":
        picture.save(path, quality=95)
        before, box, after = path.read_bytes().partition(b"colrnclx")
        path.write_bytes(before + box + struct.pack(">HH", primaries, curve) + after[4:])
    else:
        chunks = PngInfo()
        chunks.add(b"cICP", bytes([primaries, curve, 0, 1]))
        picture.save(path, pnginfo=chunks)


@pytest.mark.parametrize("target", ["jpg", "png", "bmp"])
@pytest.mark.parametrize("source", ["png", "avif", "heic"])
@pytest.mark.parametrize(
    ("primaries", "to_srgb"),
    [
        (1, np.eye(3)),
        (9, [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),  # ITU-R BT.2407
        (12, [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
    ],
)
def test_colours_that_are_stated_by_number_are_shown_alike(tmp_path, source, target, primaries, to_srgb):
    colour = np.array([190, 110, 60])
    light = to_srgb @ ((colour / 255 + 0.055) / 1.055) ** 2.4
    save_with_code_points(tmp_path / f"a.{source}", tuple(colour), primaries, 13)
    shown = on_screen(copy(tmp_path / f"a.{source}", tmp_path / f"b.{target}"))
    assert shown == pytest.approx(255 * (1.055 * light ** (1 / 2.4) - 0.055), abs=4)


@pytest.mark.parametrize(("curve", "stored", "shown"), [(8, 55, 128), (16, 102, 111), (16, 128, 179)])
def test_linear_light_and_hdr_keep_their_brightness(tmp_path, curve, stored, shown):
    """PQ's 102 and 128 are 32 and 94 cd/m², where white is 203."""
    save_with_code_points(tmp_path / "a.png", (stored,) * 3, 9, curve)
    assert on_screen(copy(tmp_path / "a.png", tmp_path / "b.jpg")) == pytest.approx((shown,) * 3, abs=6)
    copy(tmp_path / "a.png", tmp_path / "b.png")
    assert (b"cICP\x09\x10" in (tmp_path / "b.png").read_bytes()) == (curve == 16)


def test_inks_are_shown_by_their_profile(tmp_path):
    """On this press, yellow ink prints a mid grey, black a black, and the others nothing."""
    corners = b"".join(
        bytes([0 if black else 128 if yellow else 255, 128, 128])
        for _, _, yellow, black in itertools.product((0, 1), repeat=4)
    )
    matrix, ramp = (np.eye(3) * 65536).astype(">i4").tobytes(), bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + matrix + 4 * ramp + corners + 3 * ramp
    header = struct.pack(">I4xI", 144 + len(table), 0x02100000) + b"prtrCMYKLab " + SWAPPED[24:128]
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    Image.new("CMYK", (64, 32), (0, 0, 255, 0)).save(tmp_path / "a.jpg", icc_profile=profile)
    assert on_screen(copy(tmp_path / "a.jpg", tmp_path / "b.jpg")) == pytest.approx((119, 119, 119), abs=4)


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


def save_stating_its_colours(folder, way):
    """Return a photo's path, and the sRGB that it shows."""
    if way == "profile":
        RED.save(path := folder / "a.jpg", icc_profile=SWAPPED)
        return path, (50, 60, 200)
    if way == "grey profile":
        linear = bytearray(SWAPPED.replace(b"rTRC", b"kTRC"))
        linear[16:20], curve = b"GRAY", linear.index(b"para")
        linear[curve : curve + 12] = b"curv" + bytes(8)
        Image.new("L", RED.size, 55).save(path := folder / "a.png", icc_profile=bytes(linear))
    elif way == "numbers":
        save_with_code_points(path := folder / "a.png", (55, 55, 55), 9, 8)
    elif way == "gamma":
        (chunks := PngInfo()).add(b"gAMA", struct.pack(">I", 100_000))
        Image.new("RGB", RED.size, (55, 55, 55)).save(path := folder / "a.png", pnginfo=chunks)
    else:
        (exif := Image.Exif())[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {1: "R03"}}
        RED.save(path := folder / "a.jpg", exif=exif)
        to_srgb = np.array([[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]])
        return path, 255 * (1.055 * (to_srgb @ (np.array([200, 60, 50]) / 255) ** 2.2) ** (1 / 2.4) - 0.055)
    return path, (128, 128, 128)  # 55 is the share of light that sRGB's 128 gives


@pytest.mark.parametrize("option", ["--draw", "--blur"])
@pytest.mark.parametrize("target", ["b.mp4", "b.avi", "b.webp"])
@pytest.mark.parametrize("way", ["profile", "grey profile", "numbers", "gamma", "Adobe's tag"])
def test_colours_are_kept_however_they_are_stated_and_also_in_a_video(tmp_path, option, target, way):
    path, wanted = save_stating_its_colours(tmp_path, way)
    CliRunner().invoke(main, ["detect", str(path), option, str(tmp_path / target)], catch_exceptions=False)
    if target == "b.webp":
        with Image.open(tmp_path / target) as written:
            shown = on_screen(written)
    else:
        with av.open(str(tmp_path / target)) as video:
            shown = next(video.decode()).to_ndarray(format="rgb24")[9, 9]
    assert tuple(shown) == pytest.approx(wanted, abs=5)


@pytest.mark.parametrize("kind", ["photos", "video"])
@pytest.mark.parametrize("command", ["events --snapshots out", "count --line 5,0,5,99 --draw out/first.png"])
def test_stills_of_a_recording_look_like_it(tmp_path, monkeypatch, photo, kind, command):
    """The lawn is painted in a red of BT.2020, which ITU-R BT.2407 turns into this sRGB."""
    monkeypatch.chdir(tmp_path)
    frame = photo.copy()
    frame[-150:] = 150, 90, 80
    if kind == "video":
        source = write_video(tmp_path / "a.mp4", [frame] * 20, "libx264", color_primaries=9, color_trc=18)
    else:
        (source := tmp_path / "in").mkdir()
        for number in range(6):
            Image.fromarray(frame).save(source / f"{number}.jpg", icc_profile=numbered_profile(9, 13))
    result = CliRunner().invoke(main, [*command.split(), str(source), "--fps", "5"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    [still] = map(read_image, (tmp_path / "out").iterdir())
    assert np.median(still[-110:-80], axis=(0, 1)) == pytest.approx((177, 78, 77), abs=4)
