"""``pedcore serve``: many cameras, their alerts and their page, and a detector for recorders, in one process."""

from __future__ import annotations

from importlib.util import find_spec

_LIBRARIES = ("apprise", "av", "fastapi", "paho", "python_multipart", "uvicorn", "zmq")

if _missing := [name for name in _LIBRARIES if find_spec(name) is None]:
    raise ImportError(f'the service needs {", ".join(_missing)}. Install the extra with: pip install ".[serve]"')
