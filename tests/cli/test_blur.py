"""`Detections.blur` and ``--blur``."""

import csv
import io
import itertools
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

import pedcore
from footage import walker, write_video
from pedcore import Detections

BOX = Detections([(40, 20, 40, 80)])
HEAD = np.s_[35:70, 70:105]  # of the walker


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def detail(pixels):
    return np.abs(np.diff(np.asarray(pixels, float), 2, axis=1)).mean()


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 4095), (np.float32, 1)])
def test_an_array_changes_inside_the_margin_and_nowhere_else(channels, dtype, white):
    image = (noise(120, 130, *channels) * (white / 255)).astype(dtype)
    before = image.copy()
    blurred = BOX.blur(image, margin=0.1)
    assert (blurred.shape, blurred.dtype) == (image.shape, dtype)
    assert np.array_equal(image, before)
    inside = np.s_[12:108, 36:84]
    assert detail(blurred[inside]) < 0.004 * white
    assert blurred[inside].mean() == pytest.approx(white / 2, rel=0.1)
    before[inside] = blurred[inside]
    assert np.array_equal(blurred, before)


def test_nothing_finer_than_a_cell_reaches_the_result():
    """So no method can bring it back."""
    image, rng = noise(120, 130, 3), np.random.default_rng(1)
    other = image.copy()
    for top in range(20, 100, 20):
        for left in (40, 60):
            cell = other[top : top + 20, left : left + 20]
            cell[:] = rng.permutation(cell.reshape(-1, 3)).reshape(cell.shape)
    assert (other != image)[20:100, 40:80].mean() > 0.95
    small_too = Detections([(40, 20, 40, 80), (45, 25, 20, 30)], [0.9, 0.2])
    assert np.array_equal(BOX.blur(image, margin=0), small_too.blur(other, margin=0))


@pytest.mark.parametrize("seed", range(5))
def test_boxes_may_lie_anywhere(seed):
    rng, image = np.random.default_rng(seed), noise(37, 53, 3)
    for _ in range(40):
        x, y, width, height = box = [*rng.integers(-30, 60, 2), *rng.integers(0, 70, 2)]
        outside = np.ones((37, 53), bool)
        outside[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = False
        blurred = Detections([box]).blur(image[:, ::-1], margin=0)
        assert np.array_equal(blurred[outside], image[:, ::-1][outside])
        assert (~outside).sum() < 9 or (blurred != image[:, ::-1])[~outside].mean() > 0.8
    assert np.array_equal(Detections([]).blur(image), image)


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "CMYK", "YCbCr"])
def test_a_pillow_image_keeps_its_mode(mode):
    image = Image.fromarray(noise(120, 130, 3)).convert(mode)
    blurred = BOX.blur(image)
    assert (blurred.mode, blurred.size) == (mode, image.size)
    assert np.array_equal(blurred, BOX.blur(np.asarray(image)))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_a_turned_photo_comes_out_upright_and_without_its_tags(cli, suffix):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation], tags[ExifTags.Base.Artist] = 6, "SECRET"
    tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET"
    Image.fromarray(walker()).resize((40, 52)).save(thumbnail := io.BytesIO(), "JPEG", comment="SECRET")
    Image.fromarray(np.rot90(walker())).save("in.jpg", exif=tags.tobytes() + thumbnail.getvalue(), quality=95)
    assert Path("in.jpg").read_bytes().count(b"SECRET") == 3
    cli(f"detect in.jpg --blur out{suffix}")
    pedcore.detect("in.jpg").blur("in.jpg").save(f"call{suffix}")
    for name in (f"out{suffix}", f"call{suffix}"):
        assert b"SECRET" not in Path(name).read_bytes()
        with Image.open(name) as blurred:
            assert detail(np.asarray(blurred)[HEAD]) < detail(walker()[HEAD]) / 4


@pytest.mark.parametrize("source", ["RGBA.png", "LA.png", "P.png", "P.gif", "RGBA.tif"])
def test_what_was_erased_does_not_come_back(cli, source):
    picture = Image.fromarray(walker()).convert(Path(source).stem)
    if picture.mode == "P":
        picture.paste(0, (0, 0, 8, 16))
        picture.save(source, transparency=0)
    else:
        picture.paste((0,) * len(picture.getbands()), (0, 0, 8, 16))
        picture.save(source)
    with Image.open(source) as opened:
        assert BOX.blur(opened).getpixel((2, 2))[-1] == BOX.blur(source).getpixel((2, 2))[-1] == 0
    for name in ("out.png", "out.webp", "out.jpg"):
        cli(f"detect {source} --blur {name} --blur-threshold 0.5")
        with Image.open(name) as blurred:
            corner = blurred.getpixel((2, 2))
        assert min(corner) > 240 if name == "out.jpg" else corner[-1] == 0


def test_the_command_covers_fainter_boxes_than_it_counts(cli, photos):
    assert cli("detect in/2.jpg --threshold 1 --blur out.png --format counts").stdout.endswith(",0\n")
    assert detail(np.asarray(Image.open("out.png"))[HEAD]) < detail(walker()[HEAD]) / 4
    cli("detect in/2.jpg --threshold 1 --blur-threshold 1 --blur same.png")
    assert np.array_equal(Image.open("same.png"), Image.open("in/2.jpg"))


@pytest.mark.parametrize(("mode", "quality", "subsampling"), [("RGB", 98, 0), ("RGB", 50, 2), ("L", 75, -1)])
def test_the_rest_of_a_jpeg_hardly_changes(cli, photo, mode, quality, subsampling):
    profile = bytes(16) + {"RGB": b"RGB ", "L": b"GRAY"}[mode]  # as far as the header's colour space
    Image.fromarray(photo).convert(mode).save("in.jpg", quality=quality, subsampling=subsampling, icc_profile=profile)
    cli("detect in.jpg --blur out.jpg")
    with Image.open("in.jpg") as before, Image.open("out.jpg") as after:
        assert (after.quantization, after.info["icc_profile"]) == (before.quantization, profile)
        assert np.abs(np.asarray(after, int) - before)[:100, 300:].mean() < 0.4


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_what_was_erased_from_an_encoded_picture_stays_erased(kind):
    Image.new("RGBA", (64, 64), (200, 0, 0, 0)).save("erased.png")
    blurred = pedcore.Detections([[0, 0, 9, 9]]).blur(kind(Path("erased.png").read_bytes()))
    assert blurred.getpixel((40, 40))[3] == 0


def test_a_folder_is_mirrored_without_the_files_that_fail(cli, photos):
    Path("in/3.jpg").write_bytes(Path("in/2.jpg").read_bytes()[:3000])
    cli("detect in --blur out.v2/", status=1)
    assert {f"in/{path.relative_to('out.v2')}" for path in Path("out.v2").rglob("*.*")} == set(photos)


@pytest.mark.parametrize("every", [1, 3])
def test_a_video_is_covered_where_the_detector_is_blind(cli, monkeypatch, every):
    write_video(Path("in.avi"), [walker()] * 54)
    blind, frames, conclude = (
        {*range(15), *range(25, 35), *range(43, 54)},
        iter(range(0, 54, every)),
        pedcore.Detector.conclude,
    )
    monkeypatch.setattr(
        pedcore.Detector, "conclude", lambda *given: conclude(*given)[: 0 if next(frames) in blind else None]
    )
    cli(f"detect in.avi --threads 1 --every {every} --blur out.avi")
    with av.open("out.avi") as video:
        hidden = [
            detail(frame.to_ndarray(format="rgb24")[HEAD]) < detail(walker()[HEAD]) / 3
            for frame in video.decode(video=0)
        ]
    assert hidden == [10 <= frame <= 47 for frame in range(0, 54, every)]


def test_the_call_writes_what_the_command_does(cli, photos, clip):
    cli("detect in clip.avi --blur command")
    pedcore.blur(["in", clip], "call")
    for name in (*photos, "clip.avi"):
        assert Path("call", name).read_bytes() == Path("command", name).read_bytes()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        pedcore.blur(clip, Path("call/clip.avi"))
    with pytest.raises(FileExistsError, match="is an input"):
        pedcore.blur(clip, clip, overwrite=True)
    with pytest.raises(OSError, match=r"gone\.jpg"):
        pedcore.blur(["gone.jpg", clip], "rest")
    assert Path("rest/clip.avi").read_bytes() == Path("command/clip.avi").read_bytes()


def test_the_call_takes_the_paths_of_a_glob_but_no_endless_images(photos):
    pedcore.blur(Path("in").glob("*"), "call")
    assert {path.name for path in Path("call").iterdir()} == {path.name for path in Path("in").iterdir()}
    with pytest.raises(TypeError, match="a list of paths"):
        pedcore.blur(itertools.repeat(walker()), "arrays")


def test_a_resumed_call_replaces_no_file_that_the_first_did_not_write(photos):
    Path("mine.csv").write_text("mine")
    with pytest.raises(OSError, match=r"gone\.jpg"):
        pedcore.blur(["in", "gone.jpg"], "call")
    with pytest.raises(ValueError, match="output"):
        pedcore.blur(["in", "gone.jpg"], "call", output="mine.csv", resume=True)
    assert Path("mine.csv").read_text() == "mine"


def test_the_call_lists_what_the_command_does(cli, photos, clip):
    cli("detect in clip.avi --blur command --blur-threshold 0.7 -o command.jsonl")
    pedcore.blur(["in", clip], "call", threshold=0.7, output="call.jsonl")
    assert Path("call.jsonl").read_text() == Path("command.jsonl").read_text()


def test_the_results_list_exactly_the_pixels_that_are_covered(cli, photo):
    grainy = np.clip(photo + np.random.default_rng(0).normal(0, 3, photo.shape), 0, 255).astype(np.uint8)
    Image.fromarray(grainy).save("in.png")
    rows = list(csv.DictReader(cli("detect in.png --blur out.png").stdout.splitlines()))
    listed = np.zeros(photo.shape[:2], bool)
    for x, y, width, height in ([int(float(row[key])) for key in ("x", "y", "width", "height")] for row in rows):
        listed[y : y + height, x : x + width] = True
    changed = (np.asarray(Image.open("out.png")) != grainy).any(axis=2)
    assert not changed[~listed].any()
    assert changed[listed].mean() > 0.99
    assert min(float(row["score"]) for row in rows) < 0.5


def test_boxes_that_bridge_a_gap_are_listed_under_the_persons_id(cli, clip, monkeypatch):
    frames, conclude = iter(range(12)), pedcore.Detector.conclude
    monkeypatch.setattr(
        pedcore.Detector, "conclude", lambda *given: conclude(*given)[: 0 if next(frames) in (5, 6) else 1]
    )
    rows = csv.DictReader(cli("detect clip.avi --threads 1 --track --blur out.avi").stdout.splitlines())
    seen = {(int(row["frame"]), row["id"], float(row["score"]) > 0) for row in rows}
    assert seen == {(frame, "1", frame not in (5, 6)) for frame in range(12)}


def test_small_people_are_covered_in_a_large_photo(cli, photo):
    people = pedcore.detect(photo).xywh.astype(int)
    large = np.full((4000, 6000, 3), 120, np.uint8)
    large[3000 : 3000 + photo.shape[0], 4000 : 4000 + photo.shape[1]] = photo
    Image.fromarray(large).save("in.bmp")
    cli("detect in.bmp --blur out.bmp")
    changed = (np.asarray(Image.open("out.bmp"))[3000:, 4000:] != large[3000:, 4000:]).any(axis=2)
    assert len(people) >= 6
    assert all(changed[y : y + height // 5, x : x + width].mean() > 0.8 for x, y, width, height in people)


def test_a_dense_crowd_is_covered(cli, photo):
    x, y, width, height = pedcore.detect(photo).xywh[0].round().astype(int)
    person = np.asarray(Image.fromarray(photo[y - 4 : y + height + 4, x - 8 : x + width + 8]).resize((40, 90)))
    crowd = np.tile(person, (8, 30, 1))
    Image.fromarray(crowd).save("in.png")
    cli("detect in.png --blur out.png")
    changed = (np.asarray(Image.open("out.png")) != crowd).any(axis=2).reshape(8, 90, 30, 40)
    assert (changed[:, 3:20, :, 12:28].mean(axis=(1, 3)) > 0.5).mean() > 0.97


def test_boxes_from_neighbouring_frames_follow_a_change_of_resolution(cli):
    """She is in the small frames only, so the large ones have nothing but the box that is carried on."""
    small, empty = np.pad(walker(), ((0, 0), (320, 0), (0, 0)), "edge"), np.full((312, 720, 3), 90, np.uint8)
    parts = [small] * 8, [empty] * 4, [np.asarray(Image.fromarray(small).resize((720, 312)))] * 8
    Path("a.ts").write_bytes(b"".join(write_video(Path("part.ts"), part, "libx264").read_bytes() for part in parts))
    cli("detect a.ts --blur b.mp4 --blur-threshold 0.5 --track -o boxes.csv")
    rows = list(csv.DictReader(Path("boxes.csv").read_text().splitlines()))[2:]
    [(x, _, width, _)] = pedcore.detect(small).xywh
    for row in rows:
        centre = float(row["x"]) + float(row["width"]) / 2
        assert centre / (1 if int(row["frame"]) < 8 else 1.5) == pytest.approx(x + width / 2, abs=10)
    assert {(int(row["frame"]), row["id"]) for row in rows} == {(frame, "1") for frame in range(2, 20)}
