"""Live sources, against a camera that the test serves on loopback."""

import errno
import itertools
import os
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import av
import pytest
from click.testing import CliRunner

from footage import Camera, connect, noise, number_of, numbered, serve, write_video
from pedcore.cli import main
from pedcore.media.sources import find_sources
from pedcore.media.video import opening
from pedcore.media.video.live import Feed
from pedcore.media.video.reader import Capture


def test_a_slow_reader_gets_new_frames_and_not_a_backlog():
    camera = Camera()
    with serve(camera) as address, connect(address, every=2) as frames:
        first = next(frames)
        behind = camera.sent
        while camera.sent < behind + 60:
            time.sleep(0.02)
        second = next(frames)
    assert number_of(second.image) > behind + 20
    assert second.index == number_of(second.image)
    assert second.index % 2 == 0
    assert second.time > first.time
    assert "pedcore-live" not in [thread.name for thread in threading.enumerate()]


def test_a_lost_connection_is_made_again(caplog):
    camera = Camera(frames=10)
    with serve(camera) as address, connect(address.replace("//", "//me:s3cret@")) as frames:
        seen = [next(frames)]
        while number_of(seen[-1].image) < 25:
            seen.append(next(frames))
    assert camera.connections >= 4
    assert [frame.index for frame in seen] == sorted({frame.index for frame in seen})
    assert "connection lost" in caplog.text
    assert "s3cret" not in caplog.text + repr(seen)


def test_a_wrong_address_fails_at_once():
    with serve(lambda handler: handler.send_error(404)) as address, pytest.raises(OSError, match="Cannot connect"):
        list(Feed(find_sources([address])[0]))


def download(data, framing="length", cut=None):
    """Serve a file, as a server does that cannot seek."""

    def respond(handler):
        handler.protocol_version = "HTTP/1.1" if framing == "chunks" else "HTTP/1.0"
        handler.send_response(200)
        if framing == "length":
            handler.send_header("Content-Length", str(len(data)))
        elif framing == "chunks":
            handler.send_header("Transfer-Encoding", "chunked")
        handler.end_headers()
        handler.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data) if framing == "chunks" else data[:cut])

    return serve(respond)


def numbers(frames, most=1000):
    return [number_of(frame.image) for frame in itertools.islice(frames, most)]


@pytest.mark.parametrize("framing", ["length", "chunks", "hang up"])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.mjpeg", "mjpeg"), ("a.mkv", "mpeg4")]
)
@pytest.mark.parametrize("count", [20, 600])
def test_an_address_that_serves_a_recording_is_read_whole_and_once(tmp_path, name, codec, framing, count):
    path = write_video(tmp_path / name, map(numbered, range(count)), codec, options={"movflags": "faststart"})
    with download(path.read_bytes(), framing) as address, connect(f"{address}/{name}") as frames:
        assert numbers(frames) == list(range(count))


@pytest.mark.parametrize("codec", ["mjpeg", "libx264"])
@pytest.mark.parametrize("framing", ["length", "chunks", "hang up"])
def test_an_index_at_the_end_needs_no_server_that_seeks(tmp_path, codec, framing):
    path = write_video(tmp_path / "a.mp4", noise(200), codec)
    with download(path.read_bytes(), framing) as address, connect(address) as frames:
        assert len(list(frames)) == 200


@pytest.mark.parametrize(
    ("name", "framing"), [*itertools.product(["a.mp4", "a.mkv"], ["length", "hang up"]), ("a.ts", "length")]
)
def test_a_download_that_is_cut_off_raises(tmp_path, name, framing):
    path = write_video(tmp_path / name, map(numbered, range(300)), "libx264", options={"movflags": "faststart"})
    data = path.read_bytes()
    with (
        download(data, framing, cut=len(data) * 3 // 4 // 188 * 188) as address,
        connect(address) as frames,
        pytest.raises(OSError, match="cut or damaged"),
    ):
        list(frames)


def trickle(data):
    """Serve a file with no length, over more than a second the first time."""
    pauses = iter([0.15])

    def respond(handler):
        handler.send_response(200)
        handler.end_headers()
        pause, step = next(pauses, 0), len(data) // 10
        for start in range(0, len(data), step):
            handler.wfile.write(data[start : start + step])
            time.sleep(pause)

    return serve(respond)


@pytest.mark.parametrize(
    ("name", "codec", "path"), [("a.mjpeg", "mjpeg", "/a.mjpeg"), ("a.ts", "libx264", "/a.ts?id=1")]
)
def test_a_slow_download_of_unknown_length_gives_every_frame_once(tmp_path, caplog, name, codec, path):
    data = write_video(tmp_path / name, map(numbered, range(300)), codec).read_bytes()
    with trickle(data) as address, connect(address + path) as frames:
        seen = [time.sleep(0.002) or frame for frame in itertools.islice(frames, 301)]
    assert numbers(seen) == list(range(300))
    assert codec == "mjpeg" or [frame.time for frame in seen] == pytest.approx([n / 10 for n in range(300)])
    assert not caplog.records


def test_a_slow_download_of_a_cut_file_raises(tmp_path):
    data = write_video(tmp_path / "a.mkv", noise(300)).read_bytes()
    with (
        trickle(data[: len(data) // 2]) as address,
        connect(f"{address}/a.mkv") as frames,
        pytest.raises(OSError, match="cut or damaged"),
    ):
        list(frames)


@pytest.mark.slow
def test_a_bare_stream_goes_on_after_a_drop_and_does_not_wait_for_ever(tmp_path, caplog):
    options = {"flvflags": "no_duration_filesize"}
    path = write_video(tmp_path / "a.flv", map(numbered, range(200)), "flv", rate=20, options=options, gop_size=1)
    with av.open(str(path)) as container:
        starts, data = [packet.pos for packet in container.demux() if packet.size], path.read_bytes()
    spans = itertools.pairwise(starts)

    def respond(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(data[: starts[0]])
        for start, end in itertools.islice(spans, 25):
            handler.wfile.write(data[start:end])
            time.sleep(0.05)

    with serve(respond) as address, connect(address) as frames:
        seen = [next(frames)]
        while number_of(seen[-1].image) < 30:
            time.sleep(0.3)
            seen.append(next(frames))
    assert len(seen) < 20
    assert "connection lost" in caplog.text


class Playlist:
    """An HLS stream of ten segments of 0.6 s, of which three are out at the start."""

    def __init__(self, folder, lost=()):
        options = {"hls_time": "0.6", "hls_list_size": "0"}
        write_video(folder / "a.m3u8", map(numbered, range(120)), "mpeg2video", rate=20, options=options, gop_size=12)
        self.folder, self.began, self.lost, self.down, self.fetched = folder, time.monotonic(), lost, False, []

    def __call__(self, handler):
        if self.down or (name := handler.path.rpartition("/")[2]) in self.lost:
            return handler.send_error(503)
        if name.endswith(".ts"):
            self.fetched.append(name)
            body = (self.folder / name).read_bytes()
        else:
            count = min(3 + int((time.monotonic() - self.began) / 0.6), 10)
            lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", *(f"#EXTINF:0.6,\na{n}.ts" for n in range(count))]
            body = "\n".join([*lines, "#EXT-X-ENDLIST\n" * (count == 10)]).encode()
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        return handler.wfile.write(body)


@pytest.mark.slow
def test_a_live_playlist_is_played_at_its_pace_until_it_ends(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(opening, "_SILENCE", 0.4)  # under a segment
    with serve(playlist := Playlist(tmp_path)) as address, connect(f"{address}/a.m3u8") as frames:
        seen = []
        for frame in frames:
            seen.append(number_of(frame.image))
            time.sleep(0.01)
    assert not caplog.records
    assert seen == sorted(set(seen))
    assert (seen[-1], len(seen) > 60) == (119, True)
    assert len(set(playlist.fetched[:9])) == 9


def test_a_finished_playlist_is_a_recording(tmp_path):
    playlist = Playlist(tmp_path)
    playlist.began -= 100
    with serve(playlist) as address:
        with connect(f"{address}/a.m3u8") as frames:
            assert numbers(frames) == list(range(120))
        playlist.lost = ["a4.ts"]
        with connect(f"{address}/a.m3u8") as frames, pytest.raises(OSError, match="reading failed"):
            list(frames)


@pytest.mark.parametrize(
    ("platform", "opened"),
    [("linux", ("/dev/video1", "v4l2")), ("darwin", ("1:none", "avfoundation")), ("win32", ("video=rear", "dshow"))],
)
def test_a_camera_is_opened_by_its_number(tmp_path, monkeypatch, platform, opened):
    path, real_open, calls = write_video(tmp_path / "a.mjpeg", [numbered(5)]), av.open, []
    devices = [("front", "video"), ("microphone", "audio"), ("rear", "video")]
    devices = [SimpleNamespace(name=name, media_types=[kind]) for name, kind in devices]
    monkeypatch.setattr(opening, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: devices)
    monkeypatch.setattr(av, "open", lambda name, _, format, **__: calls.append((name, format)) or real_open(str(path)))
    with connect(1) as frames:
        assert (number_of(next(frames).image), calls) == (5, [opened])


@pytest.mark.parametrize("options", ["-o out.csv --draw drawn", "--format yolo -o out", "-o out.jsonl", ""])
@pytest.mark.parametrize("cut", [None, 0, 2000])
def test_no_password_reaches_a_file_or_the_screen(tmp_path, monkeypatch, caplog, options, cut):
    data = write_video(tmp_path / "a.avi", map(numbered, range(3))).read_bytes()
    monkeypatch.chdir(tmp_path)
    with download(data, cut=cut and len(data) - cut) as address:
        address = address.replace("//", "//me:s3cret@") + "?loginpas=s3cret&t=" + "s3cret" * 50
        result = CliRunner().invoke(main, ["detect", address, *options.split()], catch_exceptions=False)
    written = [os.fsencode(path) + (path.read_bytes() if path.is_file() else b"") for path in Path().rglob("*")]
    assert b"s3cret" not in b"".join(written) + (result.output + caplog.text).encode()
    assert cut is not None or "yolo" in options or result.exit_code == 0


def test_a_silent_connection_is_given_up(monkeypatch):
    monkeypatch.setattr(opening, "_SILENCE", 0.4)
    camera, released = Camera(frames=10), threading.Event()

    def stall(handler):
        camera(handler)
        released.wait(20 if camera.connections == 1 else 0)

    with serve(stall) as address, connect(address) as frames:
        assert any(number_of(frame.image) >= 10 for frame in frames)
        released.set()
    assert camera.connections >= 3


def test_a_camera_that_restarts_with_the_same_frames_is_still_live(tmp_path):
    data = write_video(tmp_path / "a.ts", map(numbered, range(20)), "libx264").read_bytes()
    with download(data, "chunks") as address, connect(address) as frames:
        assert any(frame.index >= 60 for frame in frames)


def test_multipart_jpeg_is_live_whatever_its_name():
    camera = Camera(frames=5)
    with serve(camera) as address, connect(f"{address}/video.mjpg") as frames:
        assert any(number_of(frame.image) > 5 for frame in frames)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_threads_hold_back_no_live_frame(tmp_path, codec):
    """Frames that come out before the last packet is in cannot have waited for it."""
    data = write_video(tmp_path / "a.ts", map(numbered, range(20)), codec, max_b_frames=0).read_bytes()

    def packets_ahead(threads):
        with download(data, "chunks") as address, closing(Capture(find_sources([address])[0], threads)) as capture:
            fed = []
            capture.packets = (fed.append(packet) or packet for packet in capture.packets)
            return max(len(fed) - frame.index for frame in capture)

    assert packets_ahead(8) == packets_ahead(1)


class Webcam:
    """Stands in for a driver, which lends its memory to each packet and says "not yet" between them."""

    def __init__(self, container):
        self._container, self.memory = container, []
        self.format = SimpleNamespace(name="v4l2")
        self.duration = self.size = None

    def __getattr__(self, name):
        return getattr(self._container, name)

    def close(self):
        for packet in self.memory:
            packet.update(bytes(packet.size))
        self._container.close()

    def demux(self):
        time.sleep(0.005)
        self.memory.append(packet := av.Packet(numbered(0).nbytes))
        packet.update(numbered(len(self.memory)).tobytes())
        packet.stream = self._container.streams.video[0]
        packet.time_base = packet.stream.time_base
        yield packet
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


def test_a_webcam_may_have_no_frame_yet_and_its_frames_outlive_it(tmp_path, monkeypatch, caplog):
    path = write_video(tmp_path / "a.nut", [numbered(0)], "rawvideo", pix_fmt="rgb24")
    webcams = [Webcam(av.open(str(path)))]
    monkeypatch.setattr(av, "open", lambda *_, **__: webcams.pop())
    with connect(0) as frames:
        seen = list(itertools.islice(frames, 5))
    assert [number_of(frame.image) for frame in seen] == [frame.index + 1 for frame in seen]
    assert not caplog.records
