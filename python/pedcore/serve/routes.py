"""The page, and the routes that it and other programs read."""

import json
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse
from starlette.exceptions import HTTPException

from pedcore import __version__
from pedcore.serve.access import COOKIE, PAGE, Access, Guard, refusal, sign_in_form
from pedcore.serve.camera import Camera
from pedcore.serve.config import Drawing, describe_mistakes
from pedcore.serve.reporter import encode_jpeg
from pedcore.serve.store import Store, iso_time

_LAST_ID = 2**53
_YEAR = 366 * 86_400
_PERIODS = 1440  # of counts, by default
# Stated here, because Windows takes them from its registry, where .js may be text/plain.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".jpg": "image/jpeg",
    ".mp4": "video/mp4",
    ".mkv": "video/x-matroska",
}

UnixTime = Annotated[float | None, Query(ge=0, le=1e11)]


def make_app(access: Access, store: Store, cameras: Mapping[str, Camera], detection: APIRouter) -> FastAPI:
    """Put every route behind `access`, and give every error the same form."""
    app = FastAPI(title="pedcore", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.add_middleware(Guard, access=access)
    for router in (detection, _camera_routes(store, cameras), _store_routes(store), _page_routes(access)):
        app.include_router(router)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, describe_mistakes(error.errors()))

    @app.exception_handler(sqlite3.DatabaseError)
    async def unavailable(_: Request, error: Exception) -> Response:
        return refusal(503, f"the store cannot be used: {error}")

    return app


def _page_routes(access: Access) -> APIRouter:
    router, files = APIRouter(), {path.name: path for path in PAGE.iterdir()}

    @router.get("/health")
    @router.head("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/")
    def page() -> Response:
        return _file(files["index.html"])

    @router.get("/page/{name}")
    def page_file(name: str) -> Response:
        return _file(files.get(name))

    @router.get("/sign-in")
    def ask_for_token() -> Response:
        return sign_in_form(200)

    @router.post("/sign-in")
    def sign_in(request: Request) -> Response:
        if not access.is_token(request.state.form.get("token")):
            return sign_in_form(401, wrong=True)
        reply, secure = RedirectResponse("/", 303), request.headers.get("origin", "").startswith("https:")
        reply.set_cookie(COOKIE, access.cookie, _YEAR, secure=secure, httponly=True, samesite="strict")
        return reply

    return router


def _camera_routes(store: Store, cameras: Mapping[str, Camera]) -> APIRouter:
    router = APIRouter(prefix="/api")

    def named(camera: str) -> Camera:
        if camera not in cameras:
            raise HTTPException(404, "there is no such camera")
        return cameras[camera]

    @router.get("/cameras")
    async def list_cameras() -> list[dict[str, Any]]:
        return [camera.summary() for camera in cameras.values()]

    @router.get("/status")
    async def status() -> dict[str, Any]:
        """All that the page keeps up to date."""
        return {
            "time": iso_time(time.time()),
            "overloaded": any(camera.overloaded for camera in cameras.values()),
            "storage": store.problem,
            "cameras": [camera.details() for camera in cameras.values()],
        }

    @router.get("/frame")
    def frame(camera: str, width: Annotated[int, Query(ge=1, le=100_000)] = 1280) -> Response:
        """The latest picture, shrunk as far as is quick towards `width`. The header X-Found has its size and boxes."""
        picture, boxes = named(camera).latest
        if picture is None:
            return Response(status_code=204)
        share = min(width / picture.size[0], 1)
        least = round(picture.size[0] * share), round(picture.size[1] * share)
        found = json.dumps({"size": picture.size, "boxes": [[round(side) for side in box] for box in boxes]})
        return Response(encode_jpeg(picture.planes(least).array()), headers={"X-Found": found}, media_type="image/jpeg")

    @router.put("/drawing")
    def draw(camera: str, drawing: Drawing) -> dict[str, Any]:
        """Replace a camera's lines, zones and region, and keep them over a restart."""
        try:
            named(camera).redraw(drawing)
        except (ValueError, TypeError) as error:
            raise HTTPException(422, str(error)) from None
        return named(camera).details()

    return router


def _store_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.get("/api/visits")
    def visits(
        camera: str = "",
        limit: Annotated[int, Query(ge=0, le=100_000)] = 100,
        before: Annotated[int, Query(ge=0, le=_LAST_ID)] = _LAST_ID,
    ) -> list[dict[str, Any]]:
        """Visits whose id is under `before`, newest first."""
        return store.visits(camera or None, limit, before)

    @router.get("/api/counts")
    def counts(
        camera: str = "",
        per: Annotated[int, Query(ge=1, le=_YEAR)] = 60,
        since: UnixTime = None,
        until: UnixTime = None,
    ) -> list[dict[str, Any]]:
        """The rows of ``pedcore count`` in Unix time. Those of all cameras also say which is theirs."""
        until = time.time() + 1 if until is None else until
        since = until - _PERIODS * per if since is None else since
        rows = store.counts(camera or None, per, since, until)
        if camera:
            for row in rows:
                del row["camera"]
        return rows

    @router.get("/snapshots/{name}")
    @router.get("/clips/{name}")
    def stored_file(request: Request) -> Response:
        name = store.if_stored(request.scope["path"].removeprefix("/"))
        return _file(store.folder / name if name else None)

    return router


def _file(path: Path | None) -> Response:
    if path is None or not path.is_file():
        raise HTTPException(404, "there is no such file")
    return FileResponse(path, media_type=_TYPES[path.suffix])
