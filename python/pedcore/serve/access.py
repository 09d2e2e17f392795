"""Who may ask: the checks of Host, Origin, size and token that come before every route."""

from __future__ import annotations

import hmac
import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_UPLOAD = 20_000_000  # bytes, for a picture
COOKIE = "pedcore"
PAGE = Path(__file__).with_name("page")

_LARGEST_FORM = 100_000
_HOST = re.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d*)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
        b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"private, no-cache"),
]


def is_loopback(host: str) -> bool:
    """Tell whether only this machine can reach `host`."""
    address = _ip_address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


def refusal(status: int, error: str) -> Response:
    """Return an error in the form that DeepStack's clients expect, which serves for every route."""
    return JSONResponse({"success": False, "error": error}, status)


def sign_in_form(status: int, *, wrong: bool = False) -> Response:
    """Return the form that trades the token for the page's cookie."""
    form = (PAGE / "sign-in.html").read_text(encoding="utf-8")
    return HTMLResponse(form.replace(" hidden>", ">") if wrong else form, status)


class Access:
    """The rules of a server that is bound to `host`, and may also be called by the names in `hosts`."""

    def __init__(self, host: str, token: str, hosts: Iterable[str], open_detection: bool) -> None:
        self._local = is_loopback(host)
        if not (self._local or token):
            raise ValueError(f"other machines can reach --host {host}; first set PEDCORE_TOKEN to a long, random text")
        self._token, self._open_detection = token.encode(errors="replace"), open_detection
        machine = socket.gethostname()
        own = [] if self._local else [host, machine, f"{machine.partition('.')[0]}.local"]
        self._names = {_host_name(name) for name in (*own, *hosts)} - {""}
        # A browser sends its cookies to every port of a host, so this one must not be the token.
        self.cookie = hmac.new(self._token, b"page", "sha256").hexdigest()

    def is_token(self, given: object) -> bool:
        return isinstance(given, str) and hmac.compare_digest(given.strip().encode(errors="replace"), self._token)

    def check_site(self, request: Request) -> None:
        """Refuse what a foreign web page makes a browser ask, directly or by pointing its own name at this machine."""
        host = request.headers.get("host", "").lower()
        name = _host_name(host)
        if not (is_loopback(name) or name in self._names or (not self._local and _ip_address(name))):
            raise HTTPException(403, "this server does not go by that name; add it to hosts in the configuration")
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "requests from other web pages are refused")

    def admits(self, request: Request, form: FormData) -> bool:
        """Tell whether a request has the token, or needs none."""
        path = request.scope["path"]
        if not self._token or path == "/sign-in" or (self._open_detection and path.startswith("/v1/")):
            return True
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        keys = [
            bearer if scheme.lower() == "bearer" else None,
            form.get("api_key"),
            request.query_params.get("api_key"),
        ]
        cookie = request.cookies.get(COOKIE, "").encode(errors="replace")
        return any(map(self.is_token, keys)) or hmac.compare_digest(cookie, self.cookie.encode())


@dataclass
class Guard:
    """Middleware that applies `access`. It reads the form of a POST, which routes find in ``request.state.form``."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        form, answer = FormData(), self.app
        try:
            if scope["path"] != "/health":
                self.access.check_site(Request(scope))
                receive = _limited(Request(scope), receive)
                request = Request(scope, receive)
                if request.method == "POST":
                    form = request.state.form = await request.form(max_files=4, max_fields=20)
                if not self.access.admits(request, form):
                    answer = sign_in_form(401) if scope["path"] == "/" else refusal(401, "this needs the token")
        except HTTPException as error:
            answer = refusal(error.status_code, error.detail)
        except (ClientDisconnect, LookupError, ValueError):
            answer = refusal(400, "the form is malformed")
        try:
            await answer(scope, receive, send_with_headers)
        finally:
            await form.close()


def _limited(request: Request, receive: Receive) -> Receive:
    """Refuse a body that says it is too large, and return a `receive` that refuses one that turns out to be."""
    most = LARGEST_UPLOAD if request.scope["path"].startswith("/v1/") else _LARGEST_FORM
    too_large = f"the request is past the limit of {most / 1e6:g} MB"
    if int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, too_large)
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > most:
            raise HTTPException(413, too_large)
        return message

    return receive_within_limit


def _host_name(host: str) -> str:
    match = _HOST.fullmatch(host.lower())
    return (match[1] or match[2]) if match else ""


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
