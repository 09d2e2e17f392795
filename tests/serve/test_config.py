"""The configuration file, and what the command refuses to start with."""

import base64
import shlex
import socket
import subprocess
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner

import footage
import pedcore
from pedcore.cli import main
from pedcore.outputs.notifications import Alert, Notifier
from pedcore.serve.config import Drawing, detector_options, load_config
from serve import peers


def load(tmp_path, text, sources=()):
    (tmp_path / "pedcore.yaml").write_bytes(text.encode())
    return load_config(tmp_path / "pedcore.yaml", sources)


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """refusal(text, *arguments) is what the command says to a file that it does not start with."""
    monkeypatch.delenv("PEDCORE_TOKEN", raising=False)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: pytest.fail("it started"))
    monkeypatch.setattr("pedcore.cli.serve.logging", Mock())  # which it would set up for the whole process

    def run(text, *arguments):
        (tmp_path / "pedcore.yaml").write_text(text)
        options = "--port", "0", "--data", str(tmp_path / "data"), "--config", str(tmp_path / "pedcore.yaml")
        result = CliRunner().invoke(main, ["serve", *options, *arguments])
        assert result.exit_code == 1
        assert result.stderr.startswith("Error: "), result.exception
        return result.stderr

    return run


def test_a_file_from_windows_with_variables_and_empty_fields(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a/b#c@d")
    monkeypatch.setenv("WEBHOOK", "json://127.0.0.1/a")
    text = "\ufeffcameras:\r\n door:\r\n  source: rtsp://me:${PASSWORD}@127.0.0.1/sub\r\n  lines:\r\nmqtt:\r\n"
    config = load(tmp_path, text + "notify:\r\n - ${WEBHOOK}\r\n", ["0", "1"])
    sources = {name: camera.source for name, camera in config.cameras.items()}
    assert sources == {"door": "rtsp://me:a%2Fb%23c%40d@127.0.0.1/sub", "camera1": "0", "camera2": "1"}
    assert (config.notify, config.mqtt, config.keep_days) == (["json://127.0.0.1/a"], None, 14)


@pytest.mark.parametrize("password", ["%41b%", "a:b&c=d+e #f/g@h?"])
def test_a_secret_reaches_the_camera_and_the_webhook_as_it_is(tmp_path, monkeypatch, password):
    heard = []

    def respond(handler):
        login = base64.b64decode(handler.headers.get("Authorization", "Basic ")[6:]).decode()
        heard.append((login, parse_qs(urlsplit(handler.path).query).get("key")))
        handler.send_response(404 if login else 401)
        handler.send_header("WWW-Authenticate", 'Basic realm="camera"')
        handler.end_headers()

    monkeypatch.setenv("PASSWORD", password)
    monkeypatch.setenv("no_proxy", "*")
    with footage.serve(respond) as address:
        rest = address.replace("http://", "://me:${PASSWORD}@")
        text = f"cameras: {{a: {{source: 'http{rest}?key=${{PASSWORD}}'}}}}\nnotify: ['json{rest}?method=GET']"
        config = load(tmp_path, text)
        with pytest.raises(OSError, match="404"):
            list(pedcore.Detector().stream(config.cameras["a"].source))
        assert heard.pop() == (f"me:{password}", [password])
        heard.clear()
        with closing(Notifier("the webhook", config.notify[0])) as notifier:
            notifier.send(Alert("title", "body"))
            assert peers.until(lambda: heard)[0] == (f"me:{password}", None)


def test_the_guides_file_is_valid(tmp_path, monkeypatch, pytestconfig):
    guide = (pytestconfig.rootpath / "docs/guides/service.md").read_text(encoding="utf-8")
    for variable in ("DOOR_PASSWORD", "NTFY_TOPIC", "MQTT_PASSWORD"):
        monkeypatch.setenv(variable, "s3cret")
    door, yard = load(tmp_path, guide.split("```yaml")[1].split("```")[0]).cameras.values()
    assert door.drawing.as_command().endswith("--line entrance=320,0,320,360 --roi 0,100,640,260")
    assert detector_options(yard.model_extra) == {"threads": 1, "threshold": 0.6}


def test_names_stay_text(tmp_path):
    config = load(tmp_path, "cameras: {007: &a {source: 0, lines: {on: [1, 2, 3, 4]}}, off: {<<: *a}, 1.50: *a}")
    assert list(config.cameras) == ["007", "off", "1.50"]
    assert config.cameras["off"].lines == {"on": [1, 2, 3, 4]}


def test_a_recording_is_found_beside_the_file(tmp_path):
    (tmp_path / "door.mp4").touch()
    assert load(tmp_path, "cameras: {a: {source: door.mp4}}").cameras["a"].source == str(tmp_path / "door.mp4")


def test_a_recording_is_found_in_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert Path(load(tmp_path, "cameras: {a: {source: ~/a.mp4}}").cameras["a"].source) == tmp_path / "home/a.mp4"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("camras: {}", "camras: there is no such field"),
        ("cameras: {door: {gap: 1}}", "cameras.door.source: Field required"),
        ("cameras: {door: }", "cameras.door"),
        ("cameras: {door: 'rtsp://me:s3cret@127.0.0.1'}", "cameras.door: Input should be fields"),
        ("cameras: {door: {source: a.mp4, gap: soon}}", "cameras.door.gap"),
        ("cameras: {door: {source: a.mp4, treshold: 0.4}}", "cameras.door: treshold is no option"),
        ("cameras: {door: {source: a.mp4, threshold: 40}}", "cameras.door: threshold is 40"),
        ("cameras: {door: {source: a.mp4, roi: [1, 2, 3]}}", "cameras.door: roi has shape"),
        ("cameras: {door: {source: a.mp4, lines: {gate: [1, 2, 3]}}}", "cameras.door: line 'gate'"),
        ("cameras: {door: {source: a.jpg}}", "cameras.door: source must be"),
        ("cameras: {door: {source: 'rtsp:/me:s3cret@127.0.0.1'}}", "cameras.door: a source is no file"),
        ("cameras: {door: {source: 'rtsp://me:${UNSET}@127.0.0.1'}}", "cameras.door.source: the environment variable"),
        ("cameras:\n  a: {source: a.mp4}\n  a: {source: b.mp4}", "line 3: this name is given twice"),
        ("keep_days: 1\nmqtt: mqtt://me:s3cret@127.0.0.1: [", "line 2"),
        ("notify: [json://127.0.0.1/${s3cret}]", "put an address in quotes"),
        ("notify: [nosuch://me:s3cret@127.0.0.1]", "notify.0"),
        ("cameras: {door: {source: rtsp://me:a,s3cret@127.0.0.1}}", "cameras.door: a "),
        ("cameras: {door: {source: rtsp://127.0.0.1/a,key=s3cret}}", "put an address in quotes"),
        ("mqtt: http://me:s3cret@127.0.0.1", "mqtt: this is no broker"),
        ("keep_days: -1", "keep_days"),
        ("detection: {model: nosuch}", "detection: "),
        ("[1, 2]", "the top level"),
    ],
)
def test_a_mistake_is_named_and_not_quoted(refusal, text, named):
    message = refusal(text)
    assert named in message
    assert "s3cret" not in message


def test_it_does_not_listen_to_other_machines_unasked(refusal):
    assert "PEDCORE_TOKEN" in refusal("", "--host", "0.0.0.0")
    assert "open_detection" in refusal("", "--zmq", "tcp://*:0")
    assert "tcp://HOST:PORT" in refusal("", "--zmq", "5555")


def test_a_port_that_is_taken_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"--port {port}: Address already in use" in refusal("", "--port", port)


def test_the_command_for_a_drawing_keeps_names_as_text():
    drawing = Drawing(
        lines={"it's $(me)": [1, 2, 3, 4.5]}, zones={"b": [[0, 0], [9, 0], [0, 9]]}, roi=[0, 0, 8, 0, 0, 8]
    )
    options = ["--line", "it's $(me)=1,2,3,4.5", "--zone", "b=0,0,9,0,0,9", "--roi", "0,0,8,0,0,8"]
    assert shlex.split(drawing.as_command()) == ["pedcore", "count", "VIDEO", *options]


def test_systemd_accepts_the_unit(pytestconfig):
    unit = pytestconfig.rootpath / "examples/pedcore.service"
    verdict = subprocess.run([peers.program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0
    assert unit.name not in verdict.stderr
