"""Passwords go to the camera alone, and only once its certificate is trusted. Every address here is on loopback."""

import base64
import socket
import ssl
import threading
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import connect, number_of, numbered, serve, write_video
from pedcore.media.addresses import escaped, without_secrets


def read(address, **options):
    with connect(address, **options) as frames:
        return [number_of(frame.image) for frame in frames]


class Folder:
    """Serves files, to whoever gives a password if `guarded`. /moved/NAME leads to /camera/NAME."""

    def __init__(self, path, guarded=True):
        self.path, self.guarded, self.logins = path, guarded, []

    def __call__(self, handler):
        name, body = urlsplit(handler.path).path.rpartition("/")[2], b""
        if login := handler.headers["Authorization"]:
            self.logins.append(base64.b64decode(login.split()[1]).decode())
        if handler.path.startswith("/moved/") and name.endswith(".m3u8"):
            handler.send_response(302)
            handler.send_header("Location", f"/camera/{name}")
        elif not handler.path.startswith("/camera/") or not (self.path / name).exists():
            handler.send_response(404)
        elif self.guarded and not login:
            handler.send_response(401)
            handler.send_header("WWW-Authenticate", 'Basic realm="camera"')
        else:
            handler.send_response(200)
            body = (self.path / name).read_bytes()
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        handler.wfile.write(body)


@pytest.fixture
def folder(tmp_path):
    for name in "a.mkv", "a.m3u8":
        write_video(tmp_path / name, map(numbered, range(5)), "libx264")
    return Folder(tmp_path)


@pytest.mark.parametrize("name", ["a.mkv", "a.m3u8"])
@pytest.mark.parametrize(("served", "trusted"), [("stranger", "ours"), ("elsewhere", "elsewhere"), ("ours", "ours")])
def test_https_needs_a_trusted_certificate_or_leave(certificates, folder, monkeypatch, name, served, trusted):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates[trusted]))
    with serve(folder, certificates[served]) as address:
        address = f"{address}/{name}".replace("//", "//me:s3cret@")
        if served != "ours":
            with pytest.raises(OSError, match="--insecure"):
                read(address)
            assert not folder.logins
        assert read(address, insecure=served != "ours") == [0, 1, 2, 3, 4]


def test_a_redirection_to_https_is_checked_too(certificates, folder):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", f"{secure}/a.mkv")
        handler.end_headers()

    with serve(Folder(folder.path, False), certificates["stranger"]) as secure, serve(redirect) as plain:
        with pytest.raises(OSError, match="--insecure"):
            read(plain)
        assert read(plain, insecure=True) == [0, 1, 2, 3, 4]


def test_the_segments_of_a_playlist_need_one_too(certificates, folder, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates["ours"]))
    playlist = folder.path / "a.m3u8"
    with (
        serve(folder, certificates["stranger"]) as other,
        serve(Folder(folder.path, False), certificates["ours"]) as own,
    ):
        playlist.write_text(playlist.read_text().replace("a0.ts", f"{other}/a0.ts".replace("//", "//me:s3cret@")))
        with pytest.raises(OSError, match="--insecure"):
            read(f"{own}/a.m3u8")
    assert not folder.logins


def test_a_playlist_may_be_encrypted_and_redirected_but_names_no_file(folder):
    options = {"hls_enc": "1", "hls_enc_key_url": str(folder.path / "key")}
    playlist = write_video(folder.path / "b.m3u8", map(numbered, range(5)), "libx264", options=options)
    playlist.write_text(playlist.read_text().replace(f"{folder.path}/", ""))
    with serve(folder) as address:
        address = address.replace("//", "//me:s3cret@").replace("camera", "moved")
        assert read(f"{address}/b.m3u8") == [0, 1, 2, 3, 4]
        playlist.write_text((folder.path / "a.m3u8").read_text().replace("a0.ts", f"file:{folder.path}/a0.ts"))
        with pytest.raises(OSError, match="Cannot connect"):
            read(f"{address}/b.m3u8")


@pytest.mark.parametrize(("served", "insecure"), [("ours", False), ("stranger", False), ("stranger", True)])
def test_rtsps_says_nothing_to_a_stranger(certificates, monkeypatch, served, insecure):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates["ours"]))
    context, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(certificates[served])

    def listen():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as link:
            heard.append(link.recv(7))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=listen)).start()
        with pytest.raises(OSError, match="Cannot connect" if served == "ours" or insecure else "--insecure"):
            read(f"rtsps://me:s3cret@127.0.0.1:{listener.getsockname()[1]}/a", insecure=insecure)
        thread.join()
    assert (b"OPTIONS" in heard) == (served == "ours" or insecure)


@pytest.mark.parametrize("rest", ["#x", "?x", "#x/y?z", "?x@127.0.0.1", "%2Fx"])
def test_a_password_is_sent_whole_and_to_the_camera(folder, rest):
    """Taken apart wrongly, the login is the address of a second server."""
    asked = []
    with serve(folder) as camera, serve(asked.append) as other:
        login = urlsplit(other).netloc + rest
        assert read(f"{camera}/a.mkv".replace("//", f"//{login}@")) == [0, 1, 2, 3, 4]
    assert (set(folder.logins), asked) == ({unquote(login)}, [])


@given(st.text("XY1@:/?#&; []", min_size=1))
def test_any_password_leaves_the_host_where_it_is(password):
    parts = urlsplit(escaped(f"RTSP://me:{password}@127.0.0.1:554/a?user=me@home"))
    assert (parts.scheme, parts.hostname, parts.port, parts.query) == ("rtsp", "127.0.0.1", 554, "user=me@home")
    assert unquote(parts.password) == password


@pytest.mark.parametrize(
    "address",
    [
        "http://127.0.0.1:81/x@127.0.0.2/a",
        "http://me:pw@127.0.0.1/@127.0.0.2/a",
        "http://127.0.0.1:81?x=y@127.0.0.2/a",
        "http://localhost/@127.0.0.2/a",
        "rtsp://me:81/x=y@127.0.0.2",
        "rtsp://me:p@w?x=y@127.0.0.2:554",
    ],
)
def test_an_address_with_two_hosts_is_refused(address):
    with pytest.raises(ValueError, match="which part is the host"):
        escaped(address)
    assert without_secrets(address) == f"{address[:4]}://***"


def test_a_video_may_have_an_at_sign_in_its_name():
    assert escaped(address := "http://me:pw@127.0.0.1:81/clip@2x.mp4") == address


@pytest.mark.parametrize("name", ["a.mkv", "a.m3u8", "missing.mkv"])
def test_no_password_reaches_a_program_that_logs_all_of_ffmpeg(folder, caplog, name):
    caplog.set_level(1, "libav")
    av.logging.set_level(av.logging.TRACE)
    try:
        with serve(folder) as address, suppress(OSError):
            read(f"{address}/{name}?key=s3cret".replace("//", "//me:s3cret@"))
    finally:
        av.logging.set_level(None)
    assert "s3cret" not in caplog.text
    assert base64.b64encode(b"me:s3cret").decode() not in caplog.text
    assert caplog.records or name == "missing.mkv"  # the decoder's lines are still the program's


@pytest.mark.parametrize("name", ["a.mpd", "manifest"])
def test_dash_is_named_as_the_cause(folder, name):
    (folder.path / name).write_text('<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="dash:profile"></MPD>')
    with serve(Folder(folder.path, False)) as address, pytest.raises(OSError, match="DASH"):
        read(f"{address}/{name}")
