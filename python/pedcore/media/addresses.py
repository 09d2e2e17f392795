"""Addresses as people type them, with "/", "?", "#" and "@" unescaped in their passwords."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

# After the login comes the longest end that is a host, a port and a path, with "@" only in fields and a video's name.
_PATH = r"[/?][^=@]*(?:=.*|@[^/:@]*\.(?:mp4|mov|mkv|webm|avi|ts))?"
_PARTS = re.compile(rf"(.*?)://(?:(.*?)@)??((?:[^:/?@=\[]*|\[[^@]*\])(?::\d*)?(?:{_PATH})?)", re.DOTALL)
_HOST_IN_LOGIN = re.compile(r"[^:/]*/|(.*@)?([\w-]+(\.[\w-]+)+|localhost)(:\d+)?/")
_HOST_IN_PATH = re.compile(r"(?!.*://).*@[\w.-]+(:\d+)?/")


def without_secrets(address: str) -> str:
    """Drop the user and password, and mask every field's value."""
    if not (parts := _PARTS.fullmatch(address)):
        return address.partition("://")[0] + "://***"
    return f"{parts[1]}://" + re.sub(r"(=|[?&](?![^=&]*=))[^&]*", r"\1***", parts[3])


def escaped(address: str) -> str:
    """Return the address as FFmpeg needs it, to reach the host that `without_secrets` shows and no other."""
    parts = _PARTS.fullmatch(address)
    if not parts or _HOST_IN_LOGIN.match(parts[2] or "") or _HOST_IN_PATH.match(parts[3]):
        raise ValueError('cannot tell which part is the host; in a password or path, write "/" as %2F and "@" as %40')
    scheme, login, rest = parts.groups()
    login = "" if login is None else re.sub(r"[/?#@\[\] ]", lambda sign: f"%{ord(sign[0]):02X}", login) + "@"
    return f"{scheme.lower()}://{login}{rest}"


def redirected(address: str, timeout: float, *, insecure: bool) -> str:
    """Return where an `escaped` HTTP address leads. Its login stays only if the host does."""
    import http.client
    import ssl
    import urllib.error
    import urllib.request

    parts, context = urlsplit(address), ssl.create_default_context()
    host = parts.netloc.rpartition("@")[2]
    if insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        reply = urllib.request.urlopen(parts._replace(netloc=host).geturl(), timeout=timeout, context=context)
    except urllib.error.HTTPError as refusal:  # for want of the login
        reply = refusal
    except (OSError, ValueError, http.client.HTTPException):  # FFmpeg will fail too, and say why
        return address
    with reply:
        target = urlsplit(str(reply.url))
    return target._replace(netloc=parts.netloc).geturl() if target[:2] == (parts.scheme, host) else target.geturl()
