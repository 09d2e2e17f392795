"""Listing inputs."""

import ntpath
import os
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pedcore
from footage import numbered, walker, write_video
from pedcore._listing import list_files, natural_key, short_names
from pedcore.cli import main
from pedcore.media.sources import find_sources, without_thumbnails


@pytest.fixture
def touch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return make


def names(*specs):
    return [source.name for source in find_sources(specs)]


def test_a_folder_is_listed_in_natural_order_without_clutter(touch):
    wanted = ["f/2.jpg", "f/10.JPG", "f/a.mp4", "f/B.png", "f/day2/1.jpg", "f/day10/1.jpg"]
    touch(*wanted, "f/.DS_Store", "f/Thumbs.db", "f/._2.jpg", "f/a.txt", "f/__MACOSX/1.jpg", "f/.cache/1.jpg")
    assert names("f") == names("f/") == names("f/*") == names("f/**/*") == wanted
    assert names("f/**/*.jpg") == ["f/2.jpg", "f/day2/1.jpg", "f/day10/1.jpg"]
    assert [source.kind for source in find_sources(["f"])][1:3] == ["photo", "video"]


@settings(derandomize=True)
@given(st.lists(st.integers(0, 10**9), unique=True))
def test_numbers_sort_by_value(numbers):
    assert sorted((f"a{n}.jpg" for n in numbers), key=natural_key) == [f"a{n}.jpg" for n in sorted(numbers)]


def test_links_are_followed_but_not_in_circles(touch, tmp_path):
    touch("f/1.jpg", "g/2.jpg")
    (tmp_path / "f/more").symlink_to(tmp_path / "g")
    (tmp_path / "g/back").symlink_to(tmp_path / "f")
    assert names("f") == ["f/1.jpg", "f/more/2.jpg"]


def test_real_names_win_over_patterns_and_cameras(touch):
    touch("a[1].jpg", "a1.jpg", "2024/1.jpg")
    assert names("a[1].jpg", "2024", "2024/1.jpg") == ["a[1].jpg", "2024/1.jpg"]
    assert names("7") + names(2024) == ["camera 7", "camera 2024"]
    with pytest.raises(ValueError, match="only source"):
        names("7", "a1.jpg")


def test_a_photo_is_known_by_its_content(touch):
    Image.new("L", (4, 4)).save("photo.mp4", "PNG")
    assert find_sources(["photo.mp4"])[0].kind == "photo"
    Image.new("L", (4, 4)).save("scan", "JPEG")
    write_video(Path("a.mkv"), [numbered(0)]).rename("take")
    Path("README").write_text("neither")
    assert [(source.name, source.kind) for source in find_sources(["."])][1:] == [("scan", "photo"), ("take", "video")]


@pytest.mark.parametrize("name", ["a.mpd", "a.M3U8"])
def test_a_playlist_on_disk_is_called_one(tmp_path, name):
    (tmp_path / name).write_text("#EXTM3U")
    with pytest.raises(OSError, match="A playlist"):
        list(pedcore.Detector().stream(tmp_path / name))


def test_a_folder_that_cannot_be_listed_is_one_bad_source(touch, monkeypatch):
    touch("f/a.jpg", "f/locked/b.jpg", "f/z.jpg")
    scandir = os.scandir

    def guarded(path):
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert names("f") == ["f/a.jpg", "f/locked", "f/z.jpg"]
    with pytest.raises(PermissionError, match="locked"):
        list_files(Path("f"), {".jpg"})


@pytest.mark.parametrize("spec", ["f", "f/*.jpg"])
def test_finding_nothing_is_an_error(touch, spec):
    touch("f/notes.txt")
    with pytest.raises(FileNotFoundError, match="No photos or videos"):
        find_sources([spec])


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://admin:s3@cret@127.0.0.1:554/a?channel=2", "rtsp://127.0.0.1:554/a?channel=***"),
        ("rtsp://admin:s3?cret@127.0.0.1/a", "rtsp://127.0.0.1/a"),
        ("rtsp://admin:12?c@r#et@127.0.0.1/a", "rtsp://127.0.0.1/a"),
        ("rtsp://admin:key=1@127.0.0.1/a", "rtsp://127.0.0.1/a"),
        ("rtsp://127.0.0.1:554/user=me&password=s3@cret&n=1", "rtsp://127.0.0.1:554/user=***&password=***&n=***"),
        ("http://127.0.0.1/a?user=me@home", "http://127.0.0.1/a?user=***"),
        ("rtsp://admin:s3/cret@127.0.0.1/a", "rtsp://127.0.0.1/a"),
        ("http://127.0.0.1/a?user=me&pwd=s3cret&n=1", "http://127.0.0.1/a?user=***&pwd=***&n=***"),
        ("http://127.0.0.1:81/a?loginuse=me&loginpas=s3;c?r=e#t", "http://127.0.0.1:81/a?loginuse=***&loginpas=***"),
        ("http://me:s3cret@[::1]:81/a?pw=s3@cret/x", "http://***"),
        ("http://me:s3cret@[::1]:81/a?pw=s3cret/x", "http://[::1]:81/a?pw=***"),
        ("http://127.0.0.1/a?s3cret", "http://127.0.0.1/a?***"),
        ("http://127.0.0.1/a?pw=s3&cret&n=1", "http://127.0.0.1/a?pw=***&***&n=***"),
        ("rtsp://127.0.0.1/user=me_password=s3cret_channel=1.sdp", "rtsp://127.0.0.1/user=***"),
        ("rtsp://admin:s3cret/a", "rtsp://***"),
    ],
)
def test_names_hold_no_password(address, name):
    assert names(address) == [name]


@settings(derandomize=True)
@given(st.text("XY@:/?#&%; []", min_size=1), st.text("XY@:/?#%;= []", min_size=1))
def test_no_letter_of_a_password_is_left(password, value):
    assert names(f"rtsp://me:{password}@127.0.0.1:554/a?pw={value}&n=1") == ["rtsp://127.0.0.1:554/a?pw=***&n=***"]


@pytest.mark.parametrize(
    "spec",
    [
        "rtsp:/admin:s3cret@127.0.0.1/a",
        " rtsp://admin:s3cret@127.0.0.1/a?n=1",
        "admin:s3cret@127.0.0.1/a",
        Path("http://127.0.0.1/a?pwd=s3cret"),
    ],
)
def test_a_mistyped_address_is_not_repeated(spec):
    with pytest.raises(ValueError, match="mistyped address") as caught:
        find_sources([spec])
    assert "s3cret" not in str(caught.value)


def test_pictures_and_videos_that_are_left_out_are_counted(touch, caplog):
    touch("f/1.jpg", "f/2.DNG", "f/more/3.jxl", "f/4.braw", "f/notes.txt")
    for spec in "f", "f/**/*":
        caplog.clear()
        assert names(spec) == ["f/1.jpg"]
        assert caplog.messages == ["left out 3 files of a format that pedcore does not read, such as f/2.DNG"]


def test_files_on_two_drives_are_named_after_their_drive(monkeypatch):
    class OnWindows(PureWindowsPath):
        def is_dir(self):
            return not self.suffix

    monkeypatch.setattr("pedcore._listing.absolute", OnWindows)
    monkeypatch.setattr("pedcore._listing.os", SimpleNamespace(path=ntpath))
    assert list(short_names(["C:/a/1.jpg", "D:/a/1.jpg"], ["C:/a", "D:/a"]).values()) == ["C/a/1.jpg", "D/a/1.jpg"]
    assert list(short_names(["C:/a/1.jpg", "C:/b/1.jpg"], ["C:/a", "C:/b"]).values()) == ["a\\1.jpg", "b\\1.jpg"]


def test_photos_among_videos_are_no_footage(touch, caplog):
    videos = ["f/1.mp4", "f/2027-01-04 09.00.MKV"]
    touch(*videos, "f/1.jpg", "f/latest.png", "f/thumbs/1.jpg", "f/thumbs/2.jpg")
    assert [source.name for source in without_thumbnails(find_sources(["f"]))] == videos
    assert len(without_thumbnails(find_sources(["f/thumbs"]))) == 2
    assert "left out 4 photos" in caplog.text


def test_a_thumbnail_changes_no_count_but_is_still_blurred(touch):
    touch("f/notes.txt")
    write_video(Path("f/0900.mp4"), map(walker, range(10)))
    command = ["count", "f", "--zone", "0,0,160,208", "--quiet"]
    rows, text = list(pedcore.count("f", zones=[(0, 0, 160, 208)])), CliRunner().invoke(main, command).stdout
    Image.fromarray(walker()).reduce(2).save("f/0900.jpg")
    assert list(pedcore.count("f", zones=[(0, 0, 160, 208)])) == rows != []
    assert CliRunner().invoke(main, command).stdout == text != ""
    pedcore.blur("f", "out/")
    assert names("out") == ["out/0900.jpg", "out/0900.mp4"]
