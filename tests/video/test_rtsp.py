"""RTSP, against GStreamer's server on loopback."""

import base64
import os
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import av
import pytest

from footage import connect
from pedcore.media.sources import find_sources
from pedcore.media.video import opening

PYTHON = "/usr/bin/python3"  # the system's, which has GStreamer's bindings


@pytest.fixture
def start():
    """start(port) runs a server, and returns its process and its port."""
    probe = [PYTHON, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    if not os.environ.get("CI") and (not shutil.which(PYTHON) or subprocess.run(probe, capture_output=True).returncode):
        pytest.skip("needs GStreamer's RTSP server")
    with ExitStack() as stack:

        def start(port=0):
            command = [PYTHON, "-I", Path(__file__).with_name("rtsp_server.py"), str(port)]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(server.kill)
            return server, int(server.stdout.readline())

        yield start


def camera(port, password="s3cret"):
    return connect(f"rtsp://me:{password}@127.0.0.1:{port}/camera")


@pytest.mark.slow
def test_a_camera_is_read_on_through_a_drop_and_a_stall(start, monkeypatch, caplog):
    monkeypatch.setattr(opening, "_SILENCE", 1)
    server, port = start()
    with camera(port) as frames:
        seen = [next(frames) for _ in range(5)]
        assert not caplog.text

        server.kill()
        server.wait()
        server, _ = start(port)
        seen += [next(frames) for _ in range(10)]
        assert caplog.text.count("connection lost") == 1

        server.send_signal(signal.SIGSTOP)
        (resume := threading.Timer(2.5, server.send_signal, [signal.SIGCONT])).start()
        resume.join()
        seen += [next(frames) for _ in range(10)]
        assert caplog.text.count("connection lost") == 2
    assert [frame.index for frame in seen] == sorted({frame.index for frame in seen})
    assert all(frame.image[32, 48].tolist() == pytest.approx([200, 40, 90], abs=4) for frame in seen)
    assert "s3cret" not in caplog.text + repr(seen)


def test_no_password_reaches_ffmpegs_log_from_opening_to_closing(start, caplog):
    [source] = find_sources([f"rtsp://me:s3cret@127.0.0.1:{start()[1]}/camera"])
    caplog.set_level(1, "libav")
    av.logging.set_level(av.logging.TRACE)
    try:
        with opening.open_container(source) as container:
            assert next(opening.demux(container)).size
    finally:
        av.logging.set_level(None)
    assert not any(secret in caplog.text for secret in ("s3cret", base64.b64encode(b"me:s3cret").decode(), "Digest"))


def test_a_wrong_password_is_named_as_the_cause(start):
    with camera(start()[1], "wr0ng") as frames, pytest.raises(OSError, match="401 Unauthorized") as caught:
        next(frames)
    assert "wr0ng" not in str(caught.value)
    assert caught.value.__context__ is None
