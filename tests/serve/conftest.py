import pytest

import footage
from serve import peers


@pytest.fixture
def webhook():
    with peers.Webhook() as server:
        yield server


@pytest.fixture
def door():
    with peers.doorway() as camera:
        yield camera


@pytest.fixture
def broker():
    """A subscriber to a broker, whose `address` it has."""
    with peers.mosquitto(port := peers.free_port()) as subscriber:
        subscriber.port, subscriber.address = port, f"mqtt://me:mq77-pass@127.0.0.1:{port}"
        yield subscriber


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Five seconds of H.264, in which someone walks from left to right."""
    path = tmp_path_factory.mktemp("recording") / "walk.mp4"
    return footage.write_video(path, peers.one_visit(10, 20), "libx264", gop_size=10)
