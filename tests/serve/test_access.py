"""Who may ask, and what malformed requests get."""

import http.client
import socket

import pytest
from deepstack.core import DeepstackException, DeepstackObject
from hypothesis import given
from hypothesis import strategies as st
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pedcore.serve.access import LARGEST_UPLOAD, Access
from serve import peers

TOKEN = "t0ken-of-the-test"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, recording):
    with peers.service(tmp_path_factory.mktemp("guarded"), recording, environment={"PEDCORE_TOKEN": TOKEN}) as service:
        peers.until(lambda: service.request("GET", "/api/cameras", headers=BEARER).json()[0]["online"])
        yield service
    assert TOKEN not in service.log


@pytest.fixture(scope="module")
def routes(guarded):
    """Each method and path that the service has, and one that it has not."""
    table = guarded.request("GET", "/openapi.json", headers=BEARER).json()["paths"]
    found = [(method.upper(), path.replace("{name}", "app.js")) for path in table for method in table[path]]
    assert {("PUT", "/api/drawing"), ("GET", "/clips/app.js"), ("POST", "/v1/vision/detection")} < set(found)
    return [*found, ("GET", "/openapi.json"), ("GET", "/nowhere")]


def passing(service, routes, **options):
    """The paths that are not refused."""
    replies = {route: service.request(*route, **options) for route in routes}
    return {path for (_, path), reply in replies.items() if reply.status_code not in (401, 403)}


@pytest.mark.parametrize(
    "options",
    [{}, {"headers": {"Authorization": "Bearer wröng"}}, {"cookies": {"pedcore": TOKEN}}, {"data": {"api_key": ""}}],
)
def test_without_the_token_only_the_stated_routes_answer(guarded, routes, options):
    assert passing(guarded, routes, **options) == {"/health", "/sign-in"}


@pytest.mark.parametrize(
    "foreign",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_page_is_refused_even_with_the_token(guarded, routes, foreign):
    assert passing(guarded, routes, headers=BEARER | foreign) == {"/health"}


def test_the_token_opens_every_route(guarded, routes):
    own = {"Host": f"localhost:{guarded.port}", "Origin": f"http://localhost:{guarded.port}"}
    assert passing(guarded, routes, headers=BEARER | own) == {path for _, path in routes}
    assert guarded.request("GET", "/api/cameras", params={"api_key": TOKEN}).ok


def test_open_detection_frees_only_v1(tmp_path, routes):
    with peers.service(tmp_path, environment={"PEDCORE_TOKEN": TOKEN}, open_detection=True) as service:
        assert passing(service, routes) == {"/health", "/sign-in", *(path for _, path in routes if "/v1/" in path)}


def test_with_no_token_a_foreign_page_is_refused(tmp_path, routes):
    with peers.service(tmp_path, hosts=["cameras.example"]) as service:
        assert passing(service, routes, headers={"Host": "other.example"}) == {"/health"}
        assert passing(service, routes, headers={"Origin": "http://other.example"}) == {"/health"}
        assert service.request("GET", "/", headers={"Host": "cameras.example"}).ok


def test_a_server_for_the_network_goes_by_its_addresses_and_its_own_name():
    def check(bound, host):
        Access(bound, TOKEN, [], False).check_site(Request({"type": "http", "headers": [(b"host", host.encode())]}))

    for host in ("192.0.2.7:32168", "[2001:db8::7]:32168", socket.gethostname()):
        check("0.0.0.0", host)
    for bound, host in (("0.0.0.0", "other.example"), ("0.0.0.0", ""), ("127.0.0.1", "192.0.2.7")):
        with pytest.raises(HTTPException, match="does not go by that name"):
            check(bound, host)


def test_deepstacks_client_sends_the_token_as_its_key(guarded):
    picture = peers.jpeg(peers.scene(5))
    assert len(DeepstackObject("127.0.0.1", guarded.port, api_key=TOKEN).detect(picture)) == 1
    with pytest.raises(DeepstackException, match="401"):
        DeepstackObject("127.0.0.1", guarded.port, api_key="other").detect(picture)


def test_the_form_gives_a_cookie_that_is_not_the_token(guarded):
    assert "Set-Cookie" not in guarded.request("POST", "/sign-in", data={"token": "other"}).headers
    cookie = guarded.request("POST", "/sign-in", data={"token": TOKEN}).headers["Set-Cookie"]
    assert guarded.request("GET", "/api/visits").ok
    guarded.session.cookies.clear()
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert TOKEN not in cookie


def test_a_large_upload_is_refused_before_it_is_sent(guarded):
    connection = http.client.HTTPConnection("127.0.0.1", guarded.port, timeout=10)
    connection.request("POST", "/v1/vision/detection", headers=BEARER | {"Content-Length": LARGEST_UPLOAD + 1})
    with connection.getresponse() as reply:
        assert (reply.status, b"20 MB" in reply.read()) == (413, True)
    connection.close()


@pytest.mark.parametrize(("method", "path"), [("POST", "/sign-in"), ("PUT", "/api/drawing?camera=camera1")])
def test_a_body_of_no_stated_length_is_held_to_the_limit(guarded, method, path):
    headers = BEARER | {"Content-Type": "application/x-www-form-urlencoded"}
    assert guarded.request(method, path, data=iter([b"a" * 60_000] * 2), headers=headers).status_code == 413


@pytest.mark.parametrize(
    "path",
    [
        "/api/visits?limit=-1",
        "/api/visits?limit=many",
        f"/api/visits?before={10**30}",
        "/api/counts?per=0",
        "/api/counts?per=nan",
        "/api/counts?since=nan",
        "/api/frame",
        "/api/frame?camera=nosuch",
        "/snapshots/..%2Fpedcore.db",
        "/snapshots/%00",
        f"/clips/{'9' * 300}.mp4",
        "/page/..%2Faccess.py",
    ],
)
def test_a_malformed_query_is_a_client_error(guarded, path):
    reply = guarded.request("GET", path, headers=BEARER)
    assert (reply.status_code // 100, reply.json()["success"]) == (4, False)


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[]",
        '{"source": "0"}',
        '{"lines": {"a": [1, 2, 3]}}',
        '{"lines": {"a": [NaN, 2, 3, 4]}}',
        '{"lines": {"a": [1%s, 2, 3, 4]}}' % ("0" * 400),
        '{"lines": {"a": [900, 900, 950, 950]}}',
        '{"lines": {"\\ud800": [9, 9, 50, 50]}}',
        '{"zones": {"a": [{}, null, "x", []]}}',
        '{"roi": [900, 900, 50, 50]}',
        '{"roi": "mask.png"}',
        '{"roi": []}',
    ],
)
def test_a_malformed_drawing_is_a_client_error(guarded, body):
    headers = BEARER | {"Content-Type": "application/json"}
    assert guarded.request("PUT", "/api/drawing?camera=camera1", data=body, headers=headers).status_code == 422
    [camera] = guarded.request("GET", "/api/status", headers=BEARER).json()["cameras"]
    assert camera["drawing"] == {"lines": {}, "zones": {}, "roi": None}


PIECES = (
    b"--b\r\n",
    b"--b--",
    b"\r\n",
    b'Content-Disposition: form-data; name="image"',
    b'; filename="a"',
    b"\xff\xd8\xff",
)


@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=10).map(b"".join),
    st.sampled_from(
        ["multipart/form-data; boundary=b", "multipart/form-data", "application/x-www-form-urlencoded", ""]
    ),
)
def test_a_malformed_form_is_a_client_error(guarded, body, kind):
    reply = guarded.request("POST", "/v1/vision/detection", data=body, headers=BEARER | {"Content-Type": kind})
    assert (reply.status_code, reply.json()["success"]) == (400, False)


def test_what_is_not_http_leaves_it_running(guarded):
    with socket.create_connection(("127.0.0.1", guarded.port), 10) as connection:
        connection.sendall(b"\x16\x03\x01 hello\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert guarded.get("/health") == {"status": "ok"}
