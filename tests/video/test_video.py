"""Video files: frames, their times, and files that are whole or not."""

import gc
import os
import signal
import struct
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timezone
from fractions import Fraction

import av
import numpy as np
import pytest

from footage import frames_of, noise, number_of, numbered, walker, write_video
from pedcore.media.rereading import Video
from pedcore.media.sources import Source, find_sources
from pedcore.media.video.reader import Capture, recorded_frames

FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}
CONTAINERS = {  # name: codec, options
    "a.avi": ("mpeg4", {}),
    "a.mp4": ("libx264", {}),
    "fast.mp4": ("libx264", {"movflags": "faststart"}),
    "fragments.mp4": ("libx264", FRAGMENTS),
    "a.mkv": ("libx264", {}),
    "live.mkv": ("mpeg4", {"live": "1"}),
    "a.webm": ("libvpx", {}),
    "a.flv": ("flv", {}),
    "a.wmv": ("wmv2", {}),
    "a.ogv": ("libvpx", {}),
}


def packets_of(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def erase(path, start, end):
    data = bytearray(path.read_bytes())
    data[start:end] = bytes(end - start)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "codec", "fields"),
    [
        *((name, codec, {"options": options}) for name, (codec, options) in CONTAINERS.items()),
        ("a.avi", "mjpeg", {}),
        ("a.avi", "libx264", {}),
        ("a.avi", "mpeg4", {"max_b_frames": 2}),
        ("a.mp4", "libsvtav1", {}),
        ("a.mp4", "libx265", {}),
        ("a.ts", "libx264", {}),
        ("a.mpg", "mpeg2video", {"max_b_frames": 2}),
        ("a.h264", "libx264", {}),
    ],
)
def test_frames_come_in_order_with_their_time(tmp_path, name, codec, fields):
    path = write_video(tmp_path / name, map(numbered, range(20)), codec, **fields)
    frames = list(frames_of(path))
    assert [(frame.index, number_of(frame.image)) for frame in frames] == [(n, n) for n in range(20)]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert [number_of(frame.image) for frame in frames_of(path, every=4, start=5)] == [8, 12, 16]


@pytest.mark.parametrize("name", ["人 🙂.avi", "12:30 %d.avi", "caf\udce9.avi"])
def test_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.avi", map(numbered, range(3))).rename(name)
    assert len(list(frames_of(name))) == 3


def test_a_title_in_any_encoding(tmp_path):
    path = write_video(tmp_path / "a.avi", [numbered(0)])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert len(list(frames_of(path))) == 1


@pytest.mark.parametrize("name", [*(name for name in CONTAINERS if name != "a.ogv"), "a.ts"])  # Ogg has one rate
def test_a_long_pause_is_not_damage(tmp_path, name):
    tenths, (codec, options) = [0, 1, 2, 10, 11, 300, 301, 302, 900], CONTAINERS.get(name, ("libx264", {}))
    path = write_video(tmp_path / name, map(numbered, range(9)), codec, ticks=tenths, options=options)
    assert [frame.time for frame in frames_of(path)] == pytest.approx(np.array(tenths) / 10)


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "fragments.mp4", "a.mkv", "a.flv", "a.wmv", "a.ts"])
def test_sound_that_runs_on_is_not_damage(tmp_path, name):
    codec, options = CONTAINERS.get(name, ("libx264", {}))
    path = write_video(tmp_path / name, map(numbered, range(10)), codec, options=options, sound_seconds=15)
    assert len(list(frames_of(path))) == 10


@pytest.mark.parametrize("tail", [bytes(5000), b"signed by the recorder" * 9], ids=["zeros", "text"])
@pytest.mark.parametrize("name", [*(name for name in CONTAINERS if name != "live.mkv"), "a.ts"])
def test_bytes_after_the_end_are_not_damage(tmp_path, name, tail):
    codec, options = CONTAINERS.get(name, ("libx264", {}))
    path = write_video(tmp_path / name, map(numbered, range(20)), codec, options=options)
    path.write_bytes(path.read_bytes() + tail)
    assert len(list(frames_of(path))) == 20


def test_nothing_waits_for_the_garbage_collector(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(20)), "libx264")
    gc.collect()
    gc.disable()
    try:
        next(frames_of(path, start=10))
        assert not [item for item in gc.get_objects() if type(item) in (av.VideoFrame, av.VideoCodecContext)]
    finally:
        gc.enable()


def test_a_trimmed_start_is_not_damage(tmp_path):
    """An editor that does not recode keeps the frames back to the last key frame, and hides them."""
    path = write_video(tmp_path / "a.mp4", map(numbered, range(20)), "mpeg4", ticks=range(-15, 5))
    assert [number_of(frame.image) for frame in frames_of(path)] == [15, 16, 17, 18, 19]


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_recording_that_starts_between_key_frames_is_not_damage(tmp_path, codec):
    path = write_video(tmp_path / "a.ts", [numbered(0)] * 30, codec, gop_size=10, max_b_frames=0)
    path.write_bytes(path.read_bytes()[packets_of(path)[4][0] :])
    assert 20 <= len(list(frames_of(path))) <= 26


def test_recordings_that_were_joined_play_on(tmp_path):
    path = write_video(tmp_path / "a.ts", map(numbered, range(4)), "libx264", ticks=[0, 1, 2, 20], sound_seconds=2)
    path.write_bytes(path.read_bytes() * 2)
    assert [frame.time for frame in frames_of(path)] == pytest.approx([0, 0.1, 0.2, 2, 2.1, 2.2, 2.3, 4.1], abs=0.15)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
@pytest.mark.parametrize("name", [name for name in CONTAINERS if name != "a.ogv"])  # Ogg states no length
def test_a_cut_file_raises_and_is_named(tmp_path, name, share):
    codec, options = CONTAINERS[name]
    path = write_video(tmp_path / name, noise(30), codec, options=options, gop_size=10)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(OSError, match=f"{name}.*cut or damaged|cut or damaged.*{name}"):
        list(frames_of(path))


@pytest.mark.parametrize("name", ["a.avi", "fast.mp4", "fragments.mp4", "a.mkv", "a.flv", "a.wmv"])
def test_a_cut_between_two_frames_raises(tmp_path, name):
    codec, options = CONTAINERS[name]
    path = write_video(tmp_path / name, map(numbered, range(200)), codec, options=options)
    path.write_bytes(path.read_bytes()[: packets_of(path)[120][0] - 8 * (name == "a.avi")])
    with pytest.raises(OSError, match="cut or damaged"):
        list(frames_of(path))


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", [name for name in CONTAINERS if name not in ("a.wmv", "a.ogv")])
def test_a_zeroed_block_raises(tmp_path, name, threads):
    codec, options = CONTAINERS.get(name, ("libx264", {}))
    path = write_video(tmp_path / name, map(walker, range(30)), codec, options=options, gop_size=10)
    erase(path, path.stat().st_size * 2 // 5, path.stat().st_size * 3 // 5)
    with pytest.raises(OSError, match="cut or damaged"):
        list(frames_of(path, threads=threads))


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_a_stream_that_is_cut_inside_a_frame_raises(tmp_path, name, threads):
    path = write_video(tmp_path / name, noise(20), "libx264", gop_size=10)
    data = path.read_bytes()
    for start, size in packets_of(path)[3:]:
        path.write_bytes(data[: (start + size // 2) // 188 * 188])
        with pytest.raises(OSError, match="cut or damaged"):
            list(frames_of(path, threads=threads))


def test_a_transport_stream_that_is_cut_inside_its_sound_raises(tmp_path):
    path = write_video(tmp_path / "a.ts", map(numbered, range(10)), "libx264", sound_seconds=1.5)
    path.write_bytes(path.read_bytes()[:-188])
    with pytest.raises(OSError, match="cut or damaged"):
        list(frames_of(path))


@pytest.mark.parametrize(("first", "second"), [(9000, 0), (700, 20), (950_000, 10)])
def test_a_joined_recording_with_earlier_stamps_follows_at_once(tmp_path, first, second):
    parts = [
        write_video(tmp_path / "a.ts", map(numbered, range(9)), "libx264", ticks=range(start, start + 9)).read_bytes()
        for start in (first, second)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert [frame.time for frame in frames_of(tmp_path / "a.ts")] == pytest.approx(np.arange(18) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "fast.mp4", "a.flv", "a.wmv"])
def test_a_joined_recording_that_ffmpeg_does_not_read_is_named(tmp_path, name):
    codec, options = CONTAINERS[name]
    path = write_video(tmp_path / name, map(numbered, range(20)), codec, options=options)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(OSError, match="another recording is joined"):
        list(frames_of(path))


def test_a_transport_stream_that_goes_on_as_another_programme_is_named(tmp_path):
    other = {"mpegts_start_pid": "4113", "mpegts_pmt_start_pid": "300", "mpegts_service_id": "7"}
    first = write_video(tmp_path / "a.ts", map(numbered, range(200)), "mpeg2video")
    second = write_video(tmp_path / "b.ts", noise(5), "mpeg2video", options=other)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    with pytest.raises(OSError, match=r"another recording is joined.*200 frames"):
        list(frames_of(first))


def test_the_clock_of_a_transport_stream_may_wrap(tmp_path):
    start = 2**33 // 9000 - 20
    path = write_video(tmp_path / "a.ts", map(numbered, range(40)), "libx264", ticks=range(start, start + 40))
    assert [frame.time for frame in frames_of(path)] == pytest.approx(np.arange(40) / 10, abs=1e-3)


@pytest.mark.parametrize(("magic", "codec", "name"), [(b"HXVS", "libx264", "a.h264"), (b"HXVT", "libx265", "a.hevc")])
def test_the_file_of_an_ip_camera_is_whole_with_its_index_but_not_with_a_hole(tmp_path, magic, codec, name):
    bare = write_video(tmp_path / name, noise(8), codec, max_b_frames=0)
    stream = bare.read_bytes()
    records = [
        b"HXVF" + struct.pack("<3I", size, 100 * n, 2 if n else 1) + stream[start : start + size]
        for n, (start, size) in enumerate(packets_of(bare))
    ]
    head, index = magic + struct.pack("<3I", 64, 64, 0), b"HXFI" + struct.pack("<3I", 200_000, 700, 0) + bytes(200_000)
    (path := tmp_path / "card.264").write_bytes(head + b"".join(records) + index)
    np.testing.assert_array_equal(*([frame.image for frame in frames_of(each)] for each in (path, bare)))
    path.write_bytes(head + b"".join(records[:5]) + bytes(50) + b"".join(records[5:]) + index)
    with pytest.raises(OSError, match="cut or damaged"):
        list(frames_of(path))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_second_video_track_is_named(tmp_path, caplog, name):
    with av.open(str(tmp_path / name), "w") as container:
        for video in [container.add_stream("mpeg4", 10, width=96, height=64) for _ in range(2)]:
            for n in range(3):
                container.mux(video.encode(av.VideoFrame.from_ndarray(numbered(n), "rgb24")))
            container.mux(video.encode())
    assert len(list(frames_of(tmp_path / name))) == 3
    assert f"{name} has 2 video tracks, and only track 1 is searched" in caplog.text
    with closing(Capture(Source("live", f"file://{tmp_path / name}", "rtsp://camera/key"), 1)) as capture:
        capture.warn_of_other_tracks()
    assert caplog.messages[-1].startswith("a stream has 2 video tracks")


def test_a_slow_flv_whose_sound_runs_between_the_frames_is_whole(tmp_path):
    path = write_video(tmp_path / "a.flv", map(numbered, range(3)), "flv", rate=Fraction(1, 2), sound_seconds=4)
    assert len(list(frames_of(path))) == 3


def test_the_log_of_pyav_stays_the_programs(tmp_path, caplog):
    path = write_video(tmp_path / "a.mkv", noise(30), "libx264")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    next(frames := frames_of(path))
    assert av.logging.get_level() is None
    av.logging.set_level(av.logging.ERROR)
    try:
        with pytest.raises(OSError, match="cut or damaged"):
            list(frames_of(path, threads=1))
    finally:
        av.logging.set_level(None)
    assert "ended prematurely" in caplog.text
    frames.close()


def test_lost_transport_packets_raise_though_the_decoder_is_content(tmp_path):
    path = write_video(tmp_path / "a.ts", map(walker, range(30)), "libx265")
    start = packets_of(path)[13][0]
    path.write_bytes(path.read_bytes()[:start] + path.read_bytes()[start + 188 * 3 :])
    with pytest.raises(OSError, match="packets are missing"):
        list(frames_of(path))


def test_the_frames_after_damage_still_come(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(30)))
    packets, numbers = packets_of(path), []
    erase(path, packets[15][0], packets[18][0])
    with pytest.raises(OSError, match="27 frames read"):
        numbers.extend(number_of(frame.image) for frame in frames_of(path))
    assert numbers == [*range(15), *range(18, 30)]


def test_a_lost_fragment_header_raises(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(100)), "mpeg4", options=FRAGMENTS, gop_size=10)
    start = sum(packets_of(path)[19])
    erase(path, start, start + 16)
    with pytest.raises(OSError, match=r"cut or damaged.*20 frames"):
        list(frames_of(path))


def test_damage_in_one_video_is_not_blamed_on_another(tmp_path):
    whole = frames_of(write_video(tmp_path / "a.h264", noise(30), "libx264"), threads=4)
    broken = write_video(tmp_path / "b.h264", map(walker, range(30)), "libx264")
    erase(broken, broken.stat().st_size // 2, broken.stat().st_size // 2 + 500)
    next(whole)
    with pytest.raises(OSError, match=r"b\.h264"):
        list(frames_of(broken, threads=4))
    assert len(list(whole)) == 29


def test_files_without_a_video_say_so(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        sound, silence = container.add_stream("aac", 8000), av.AudioFrame("fltp", "stereo", 1024)
        silence.rate = 8000
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        container.mux([*sound.encode(silence), *sound.encode()])
    with pytest.raises(OSError, match="Holds no video"):
        list(frames_of(tmp_path / "a.mp4"))
    with pytest.raises(FileNotFoundError, match=r"b\.mp4"):
        list(frames_of(tmp_path / "b.mp4"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_data_set_reads_on_in_both_halves_of_a_fork(tmp_path):
    images = [np.vstack([numbered(n), np.tile(grain[:, :48], (1, 2, 1))]) for n, grain in enumerate(noise(60))]
    video = Video(write_video(tmp_path / "a.mp4", images, "libx264"))
    assert (video.count(), number_of(video.read(3))) == (60, 3)
    if (child := os.fork()) == 0:
        try:
            signal.alarm(10)
            os._exit(int([number_of(video.read(n)) for n in (50, 2)] != [50, 2]))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert [number_of(video.read(n)) for n in (4, 4, 59)] == [4, 4, 59]


def test_without_pyav_the_error_gives_the_command(tmp_path):
    path = write_video(tmp_path / "a.avi", [numbered(0)])
    program = "import sys; sys.modules['av'] = None; import pedcore.cli; pedcore.cli.main()"
    run = subprocess.run([sys.executable, "-c", program, "detect", path], capture_output=True, text=True)
    assert run.returncode
    assert 'pip install ".[video]"' in run.stderr
    assert "Traceback" not in run.stderr


def test_a_stated_rate_overrides_the_time_stamps(tmp_path):
    path = write_video(tmp_path / "a.mkv", map(numbered, range(4)), ticks=[0, 1, 7, 8])
    assert [frame.time for frame in recorded_frames(find_sources([path], fps=0.5)[0])] == [0, 2, 4, 6]
    with pytest.raises(ValueError, match="fps is 0"):
        find_sources([path], fps=0)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("made", ["2027-01-04T09:00:00Z", "1970-01-01T00:00:05Z"])
def test_the_start_and_length_are_as_stated(tmp_path, name, made):
    def date(video):
        video.container.metadata["creation_time"] = made

    path = write_video(tmp_path / name, map(numbered, range(20)), adjust=date)
    with closing(Capture(find_sources([path])[0])) as capture:
        expected = datetime(2027, 1, 4, 9, tzinfo=timezone.utc) if made.startswith("2027") else None
        assert (capture.creation_time, capture.duration) == (expected, 2)


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_one_thread_sees_what_the_h264_decoder_conceals(tmp_path, name):
    path = write_video(tmp_path / name, map(walker, range(30)), "libx264", gop_size=10)
    erase(path, path.stat().st_size * 2 // 5, path.stat().st_size * 3 // 5)
    with pytest.raises(OSError, match="cut or damaged"):
        list(frames_of(path, threads=1))
