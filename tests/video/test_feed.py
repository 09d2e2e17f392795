"""What a service needs of a camera: ticks, a prompt stop, endless tries, and its own packets."""

import itertools
import socket
import statistics
import threading
import time
from contextlib import closing

import av
import numpy as np
import pytest

from footage import Camera, frames_of, number_of, numbered, serve, write_video
from pedcore.media.frame import Frame, Tick
from pedcore.media.sources import find_sources
from pedcore.media.video.clips import write_clip
from pedcore.media.video.live import Feed


def feed_of(source, **options):
    return Feed(find_sources([source])[0], threads=1, **options)


def test_a_feed_ticks_while_a_camera_is_mute_and_stops_from_another_thread():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        feed = feed_of(f"http://127.0.0.1:{mute.getsockname()[1]}/camera")
        items = iter(feed)
        assert next(items) == Tick(0, None)
        (stopper := threading.Thread(target=feed.stop)).start()
        assert len(list(items)) < 5  # where the connection's time-out would leave room for 25
        stopper.join()


def test_a_camera_that_is_down_at_first_is_told_as_lost_and_back():
    camera = Camera(frames=5)
    camera.connections = 1  # so that it refuses the next
    with serve(camera) as address, closing(iter(feed_of(address.replace("//", "//me:s3cret@"), forever=True))) as feed:
        items = [next(feed)]
        while not (isinstance(items[-1], Frame) and number_of(items[-1].image) >= 5):
            items.append(next(feed))
    states = ["up" if isinstance(item, Frame) else "down" for item in items if isinstance(item, Frame) or item.error]
    assert [state for state, _ in itertools.groupby(states)][:4] == ["down", "up", "down", "up"]
    assert "Cannot connect" in next(item.error for item in items if item.error)
    assert [item.time for item in items] == sorted(item.time for item in items)
    assert "s3cret" not in repr(items)


def test_a_recording_is_played_at_its_pace_in_a_loop(tmp_path):
    feed = feed_of(write_video(tmp_path / "a.mp4", map(numbered, range(10)), "libx264", rate=50), forever=True)
    began = time.monotonic()
    items = list(itertools.takewhile(lambda item: isinstance(item, Tick) or item.index < 25, feed))
    frames = [item for item in items if isinstance(item, Frame)]
    assert all(number_of(frame.image) == frame.index % 10 for frame in frames)
    assert time.monotonic() - began > 24 / 50
    assert not any(item.error for item in items if isinstance(item, Tick))


class Broadcast:
    """Sends seven seconds of a file at its pace and with no length. It hangs up at once on its first caller."""

    def __init__(self, path):
        options = {"flvflags": "no_duration_filesize"} if path.suffix == ".flv" else {}
        write_video(path, map(numbered, range(280)), "libx264", rate=40, options=options, max_b_frames=0)
        with av.open(str(path)) as container:
            starts = [packet.pos for packet in container.demux() if packet.size]
        self.spans = list(itertools.pairwise([0, *starts[1:], None]))
        self.data, self.calls, self.sent = path.read_bytes(), 0, 0

    def __call__(self, handler):
        self.calls += 1
        handler.send_response(200)
        handler.end_headers()
        for number, (start, end) in enumerate(self.spans if self.calls > 1 else []):
            handler.wfile.write(self.data[start:end])
            self.sent = number
            time.sleep(0.025)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["live.flv", "live.ts"])
def test_a_camera_with_a_videos_suffix_is_watched_without_lag_and_for_ever(tmp_path, name):
    camera, newest = Broadcast(tmp_path / name), {}
    with serve(camera) as address, closing(iter(feed_of(f"{address}/{name}", forever=True))) as feed:
        for item in feed:
            if camera.calls > 2:
                break
            if isinstance(item, Frame):
                newest[camera.sent] = number_of(item.image)
    # One lag for each moment: what FFmpeg held back while it probed comes at once, and we see any share of that.
    assert statistics.median(sent - seen for sent, seen in newest.items()) < 10


@pytest.mark.parametrize(
    ("name", "codec", "suffix"),
    [
        ("a.mp4", "libx264", ".mp4"),
        ("a.mkv", "libx264", ".mp4"),
        ("a.ts", "libx264", ".mp4"),
        ("a.ts", "libx265", ".mp4"),
        ("a.avi", "msmpeg4", ".mkv"),
        ("a.avi", "mjpeg", ".mkv"),
    ],
)
def test_a_clip_holds_the_cameras_own_frames_from_a_key_frame_on(tmp_path, name, codec, suffix):
    path, packets = write_video(tmp_path / name, map(numbered, range(20)), codec, rate=100, gop_size=50), []
    for _ in itertools.takewhile(lambda _: len(packets) <= 60, feed_of(path, forever=True, on_packet=packets.append)):
        pass
    first = next(n for n in range(3, 60) if packets[n].keyframe)
    assert packets[0].suffix == suffix
    write_clip(clip := tmp_path / f"clip{suffix}", packets[3:60])
    frames, source = list(frames_of(clip)), [frame.image for frame in frames_of(path)]
    np.testing.assert_array_equal([frame.image for frame in frames], (source * 3)[first:60])
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60 - first) / 100, abs=2e-3)
    with av.open(str(clip)) as container:
        assert codec != "libx265" or container.streams.video[0].codec_context.codec_tag == "hvc1"


@pytest.mark.parametrize(("name", "codec"), [("a.y4m", "rawvideo"), ("a.wmv", "wmv2")])
def test_a_camera_that_no_clip_could_hold_gives_frames_and_no_packets(tmp_path, name, codec):
    path, packets = write_video(tmp_path / name, map(numbered, range(5)), codec), []
    with closing(iter(feed_of(path, forever=True, on_packet=packets.append))) as feed:
        assert isinstance(next(item for item in feed if isinstance(item, Frame) or item.error), Frame)
    assert not packets
