import re
from contextlib import contextmanager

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
