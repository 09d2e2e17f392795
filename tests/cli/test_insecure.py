"""Each command and call checks a server's certificate, unless it is told not to."""

import subprocess
from pathlib import Path

import pytest

import pedcore
from footage import serve


@pytest.fixture
def address(clip):
    """A recording on loopback, behind a certificate that the server signed itself."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera -keyout -"
    Path("both.pem").write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)

    def recording(handler):
        handler.send_response(200)
        handler.send_header("Content-Length", str(clip.stat().st_size))
        handler.end_headers()
        handler.wfile.write(clip.read_bytes())

    with serve(recording, Path("both.pem")) as root:
        yield f"{root}/clip.avi"


@pytest.mark.parametrize("command", ["detect", "count", "events", "label -o set"])
def test_the_commands(cli, address, command):
    assert "--insecure" in cli(command, address, status=1).stderr
    assert " in 12 frames" in cli(command, address, "--insecure").stderr


def test_the_calls(address):
    for call in (pedcore.Detector().stream, pedcore.count, pedcore.events):
        with pytest.raises(OSError, match="insecure"):
            list(call(address))
        assert list(call(address, insecure=True))
    for call, target in ((pedcore.blur, "blurred.mp4"), (pedcore.label, "set")):
        with pytest.raises(OSError, match="insecure"):
            call(address, target)
        call(address, target, insecure=True)
        assert Path(target).exists()
