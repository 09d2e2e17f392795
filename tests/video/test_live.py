"""Live sources, against a camera that the test serves on loopback."""

import threading
import time
from contextlib import closing

import pytest

from footage import Camera, number_of, numbered, serve, write_video
from pedcore.video import reader as video
from pedcore.video.live import live_frames
from pedcore.video.sources import find_sources


def connect(address, every=1):
    return closing(live_frames(find_sources([address])[0], every))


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
    assert "reconnecting" in caplog.text
    assert "s3cret" not in caplog.text + repr(seen)


def test_a_wrong_address_fails_at_once():
    with serve(lambda handler: handler.send_error(404)) as address, pytest.raises(OSError, match="Cannot connect"):
        next(live_frames(find_sources([address])[0]))


def test_an_address_that_serves_a_recording_is_read_whole(tmp_path):
    data = write_video(tmp_path / "a.mp4", map(numbered, range(20)), options={"movflags": "faststart"}).read_bytes()

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(data)))
        handler.end_headers()
        handler.wfile.write(data)

    with serve(respond) as address, connect(address) as frames:
        assert [number_of(frame.image) for frame in frames] == list(range(20))


def test_a_silent_connection_is_given_up(monkeypatch):
    monkeypatch.setattr(video, "_SILENCE", 0.4)
    camera, released = Camera(frames=10), threading.Event()

    def stall(handler):
        camera(handler)
        released.wait(20 if camera.connections == 1 else 0)

    with serve(stall) as address, connect(address) as frames:
        assert any(number_of(frame.image) >= 10 for frame in frames)
        released.set()
    assert camera.connections >= 3
