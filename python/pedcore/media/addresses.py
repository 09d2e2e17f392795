"""Addresses as people type them, with "/", "?", "#" and "@" unescaped in their passwords."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

# These are compiled on first use, which spares every run on files the time.
# After the login comes the longest end that is a host, a port and a path, with "@" only in fields and a video's name.
_PATH = r"[/?][^=@]*(?:=.*|@[^/:@]*\.(?:mp4|mov|mkv|webm|avi|ts))?"
_PARTS = rf"(?s)(.*?)://(?:(.*?)@)??((?:[^:/?@=\[]*|\[[^@]*\])(?::\d*)?(?:{_PATH})?)"
_HOST_IN_LOGIN = r"[^:/]*/|(.*@)?([\w-]+(\.[\w-]+)+|localhost)(:\d+)?/"
_HOST_IN_PATH = r"(?!.*://).*@[\w.-]+(:\d+)?/"
_HOST_AT_END = r"[^./?]*[/?].*=.*@[\w.-]+(:\d+)?$"  # after a host with no dot, which may be a user


def _split(address: str) -> tuple[str, str | None, str] | None:
    """Return the scheme, the login, and the rest from the host on; or None if two parts could be the host."""
    if not (parts := re.fullmatch(_PARTS, address)):
        return None
    scheme, login, rest = parts.groups()
    if re.match(_HOST_IN_LOGIN, login or "") or re.match(_HOST_IN_PATH, rest) or re.match(_HOST_AT_END, rest):
        return None
    return scheme, login, rest


def without_secrets(address: str) -> str:
    """Drop the user and password, and mask every field's value."""
    scheme, _, rest = _split(address) or (address.partition("://")[0], None, "***")
    return f"{scheme}://" + re.sub(r"(=|[?&](?![^=&]*=))[^&]*", r"\1***", rest)


def escaped(address: str) -> str:
    """Return the address as FFmpeg needs it, to reach the host that `without_secrets` shows and no other."""
    if not (parts := _split(address)):
        raise ValueError('cannot tell which part is the host; in a password or path, write "/" as %2F and "@" as %40')
    scheme, login, rest = parts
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
