"""DeepStack's and CodeProject.AI's HTTP protocol, by which recorders ask who is in a picture."""

from __future__ import annotations

import asyncio
import functools
import re
import time
from concurrent.futures import Executor
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from pedcore import __version__
from pedcore._checks import number
from pedcore._errors import describe
from pedcore.detector import Detector
from pedcore.media.images import as_picture

_MOST_PIXELS = 64_000_000  # A small file can unpack to more memory than a small machine has.
_MODULE = {"moduleId": "pedcore", "moduleName": "pedcore", "inferenceDevice": "CPU", "executionProvider": "CPU"}


def deepstack_routes(detector: Detector, workers: Executor) -> APIRouter:
    """Return the routes under /v1/, which search with `detector` on `workers`."""
    router = APIRouter(prefix="/v1")

    @functools.lru_cache(16)
    def detector_for(min_confidence: object) -> Detector:
        if not min_confidence:
            return detector
        try:
            threshold = number("min_confidence", float(str(min_confidence).replace(",", ".")), 0, 1)
        except ValueError:
            raise HTTPException(400, "min_confidence must be a number from 0 to 1") from None
        return detector.replace(threshold=threshold)

    @router.post("/vision/custom/list")
    async def list_models() -> dict[str, Any]:
        """There are no custom models: any name means the one detector."""
        return {"success": True, "models": [], "command": "list", **_MODULE}

    @router.post("/vision/detection")
    @router.post("/vision/custom/{name}")
    async def detect(request: Request) -> JSONResponse:
        """Find the people in the multipart file `image` who score at least `min_confidence`."""
        began, form = time.perf_counter(), request.state.form
        if not isinstance(image := form.get("image"), UploadFile):
            raise HTTPException(400, "there is no picture; send it as a multipart file named image")
        search = functools.partial(_predictions, detector_for(form.get("min_confidence")), image)
        predictions = await asyncio.get_running_loop().run_in_executor(workers, search)
        milliseconds = round(1000 * (time.perf_counter() - began))
        reply = {
            "success": True,
            "predictions": predictions,
            "count": len(predictions),
            "message": "Found person" if predictions else "No objects found",
            "command": "detect",
            "canUseGPU": False,
        }
        times = dict.fromkeys(("duration", "inferenceMs", "processMs", "analysisRoundTripMs"), milliseconds)
        return JSONResponse(reply | times | _MODULE)

    @router.get("/status/updateavailable")
    async def update_available() -> dict[str, Any]:
        """Blue Iris asks this. The service calls no other host to find out."""
        version = dict(zip(("major", "minor", "patch"), map(int, re.findall(r"\d+", __version__)), strict=False))
        return {"success": True, "message": "", "current": version, "latest": version, "updateAvailable": False}

    return router


def _predictions(detector: Detector, image: UploadFile) -> list[dict[str, Any]]:
    try:
        picture = as_picture(image.file.read())
        if picture.size[0] * picture.size[1] > _MOST_PIXELS:
            raise HTTPException(413, f"the picture is past the limit of {_MOST_PIXELS // 10**6} megapixels")
        found = detector(picture)
    except (OSError, ValueError) as error:
        raise HTTPException(400, describe(error)) from None
    return [
        {"label": "person", "confidence": score, "x_min": left, "y_min": top, "x_max": right, "y_max": bottom}
        for score, (left, top, right, bottom) in zip(
            found.scores.tolist(), found.xyxy.round().astype(int).tolist(), strict=True
        )
    ]
