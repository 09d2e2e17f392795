import re
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def put(tmp_path):
    """Write text or bytes under tmp_path; with neither, a 200 x 100 picture."""

    def write(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (200, 100), "grey").save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def warns(caplog):
    """Like pytest.warns, for pedcore's logger."""

    @contextmanager
    def expect(pattern):
        caplog.clear()
        yield
        assert re.search(pattern, caplog.text), caplog.text

    return expect


@pytest.fixture
def clip(tmp_path):
    """Write a 200 x 100 video in which frame N has the shade 20 N."""

    def write(frames, name="clip.avi"):
        video = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter_fourcc(*"MJPG"), 10, (200, 100))
        for frame in range(frames):
            video.write(np.full((100, 200, 3), 20 * frame, np.uint8))
        video.release()
        return tmp_path / name

    return write
