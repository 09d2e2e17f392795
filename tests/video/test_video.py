"""Video files: frames, their times, and files that break off."""

import av
import numpy as np
import pytest

from footage import number_of, numbered, write_video
from pedcore.video.reader import recorded_frames
from pedcore.video.sources import find_sources


def frames_of(path, **options):
    return recorded_frames(find_sources([path])[0], **options)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.avi", "mjpeg"), ("a.avi", "libx264"), ("a.mp4", "libx264"), ("a.mkv", "mpeg4"), ("a.ts", "libx264")],
)
def test_frames_come_in_order_with_their_time(tmp_path, name, codec):
    path = write_video(tmp_path / name, map(numbered, range(20)), codec)
    frames = list(frames_of(path))
    assert [(frame.index, number_of(frame.image)) for frame in frames] == [(n, n) for n in range(20)]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert [number_of(frame.image) for frame in frames_of(path, every=4, start=5)] == [8, 12, 16]


def test_frames_are_rgb(tmp_path):
    path = write_video(tmp_path / "a.avi", [np.full((32, 32, 3), (200, 100, 0), np.uint8)])
    assert [frame.image[0, 0].tolist() for frame in frames_of(path)] == [pytest.approx([200, 100, 0], abs=4)]


@pytest.mark.parametrize("name", ["人 🙂.avi", "12:30 %d.avi", "caf\udce9.avi"])
def test_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.avi", map(numbered, range(3))).rename(name)
    assert len(list(frames_of(name))) == 3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_varying_rate_is_not_damage(tmp_path, name):
    tenths = [0, 1, 2, 10, 11, 30, 31, 32]
    path = write_video(tmp_path / name, map(numbered, range(8)), "libx264", ticks=tenths)
    assert [frame.time for frame in frames_of(path)] == pytest.approx(np.array(tenths) / 10)


def test_a_trimmed_start_is_not_damage(tmp_path):
    """An editor that does not recode keeps the frames back to the last key frame, and hides them."""
    path = write_video(tmp_path / "a.mp4", map(numbered, range(20)), "mpeg4", ticks=range(-15, 5))
    assert [number_of(frame.image) for frame in frames_of(path)] == [15, 16, 17, 18, 19]


def test_sound_that_runs_on_is_not_damage(tmp_path):
    path = write_video(tmp_path / "a.mkv", map(numbered, range(10)), "mpeg4", sound_seconds=4)
    assert len(list(frames_of(path))) == 10


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "fast.mp4", "a.mkv"])
def test_a_cut_file_raises_and_is_named(tmp_path, name, share):
    noise = np.random.default_rng(0).integers(0, 256, (30, 64, 64, 3), np.uint8)
    path = write_video(tmp_path / name, noise, "mpeg4", options={"movflags": "faststart"} if "fast" in name else {})
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(OSError, match=name):
        list(frames_of(path))


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv"])
@pytest.mark.parametrize("lost", [slice(15, 18), slice(22, 30)])
def test_frames_lost_inside_a_whole_file_raise(tmp_path, name, lost):
    path = write_video(tmp_path / name, map(numbered, range(30)))
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux() if packet.size][lost]
    data, start, end = bytearray(path.read_bytes()), packets[0][0], sum(packets[-1])
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    with pytest.raises(OSError, match="cut or damaged"):
        list(frames_of(path))
