from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from footage import walker, write_video
from pedcore.cli import main


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """cli("detect a.jpg", status=0) runs a command in this process, and checks its exit status."""

    def run(line, *more, status=0):
        result = CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def photos(scratch):
    """The folder in/, with one person in each photo but the last. Returns their names in natural order."""
    names = ["in/2.jpg", "in/10.jpg", "in/a/2.jpg", "in/b/2.jpg", "in/empty.png"]
    for step, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        (Image.new("L", (160, 208), 90) if "empty" in name else Image.fromarray(walker(4 * step))).save(name)
    return names


@pytest.fixture
def clip(scratch):
    """clip.avi: twelve frames of one person."""
    return write_video(Path("clip.avi"), map(walker, range(12)))
