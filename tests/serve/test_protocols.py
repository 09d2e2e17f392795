"""The recorders' protocols, against what `pedcore.detect` finds."""

import io
import json
import re

import numpy as np
import pytest
import zmq
from deepstack.core import DeepstackObject
from PIL import Image

import pedcore
from serve import peers


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with peers.service(tmp_path_factory.mktemp("protocols"), "--zmq", "tcp://127.0.0.1:*") as started:
        yield started
        assert started.stop() == 0


@pytest.fixture
def frigate(service):
    """frigate(*frames) asks as Frigate does, and returns the one frame of the reply."""
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.rcvtimeo, socket.linger = 10_000, 0
        socket.connect(re.search(r"tcp://\S+", service.log)[0])

        def ask(header, *frames):
            socket.send_multipart([header if isinstance(header, bytes) else json.dumps(header).encode(), *frames])
            [reply] = socket.recv_multipart()
            return reply

        yield ask


@pytest.mark.parametrize(("model", "least"), [("", 0.45), ("ipcam-general", 0.2), ("", 0.8)])
def test_deepstacks_client_gets_the_people(service, photo_path, model, least):
    client = DeepstackObject("127.0.0.1", service.port, min_confidence=least, custom_model=model)
    predictions, expected = client.detect(photo_path.read_bytes()), pedcore.detect(photo_path, threshold=least)
    boxes = [[person[side] for side in ("x_min", "y_min", "x_max", "y_max")] for person in predictions]
    assert {type(side) for box in boxes for side in box} == {int}
    assert np.abs(boxes - expected.xyxy).max() <= 0.5
    assert [(person["label"], person["confidence"]) for person in predictions] == [
        ("person", s) for s in expected.scores
    ]


def test_what_blue_iris_asks(service):
    reply = service.request("POST", "/v1/vision/detection", files={"image": peers.jpeg(peers.scene())}).json()
    assert (reply["success"], reply["predictions"], reply["count"]) == (True, [], 0)
    assert {"message", "inferenceMs", "processMs", "moduleId"} < set(reply)
    assert service.request("POST", "/v1/vision/custom/list").json()["models"] == []
    assert service.get("/v1/status/updateavailable")["updateAvailable"] is False


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "no picture"),  # as Shinobi starts
        ({"data": {"image": "/etc/hostname"}}, "no picture"),
        ({"files": {"image": b""}}, "empty"),
        ({"files": {"image": b"#EXTM3U"}}, "picture format"),
        ({"files": {"image": peers.jpeg(peers.scene())[:2000]}}, "cannot read"),
        ({"files": {"image": b"x"}, "data": {"min_confidence": "45"}}, "from 0 to 1"),
        ({"files": {"image": b"x"}, "data": {"min_confidence": "nan"}}, "from 0 to 1"),
        ({"files": {"image": b"x", "min_confidence": b"x"}}, "from 0 to 1"),
    ],
)
def test_a_bad_request_gets_its_cause_in_json(service, options, cause):
    reply = service.request("POST", "/v1/vision/detection", **options)
    assert (reply.status_code, reply.json()["success"]) == (400, False)
    assert cause in reply.json()["error"]


def test_a_small_file_of_many_pixels_is_refused(service):
    Image.new("1", (9000, 9000)).save(file := io.BytesIO(), "PNG")
    assert service.request("POST", "/v1/vision/detection", files={"image": file.getvalue()}).status_code == 413


def test_frigate_is_told_that_its_model_is_ready(frigate):
    reply = json.loads(frigate({"model_request": True, "model_name": "cpu_model.tflite"}))
    assert reply == {"model_available": True, "model_loaded": True}


@pytest.mark.parametrize(
    "as_tensor",
    [
        lambda image: image[None],
        lambda image: image.transpose(2, 0, 1)[None],
        lambda image: image.transpose(2, 0, 1)[None].astype(np.float32) / 255,
        lambda image: image[None].astype(np.float32),
    ],
    ids=["nhwc", "nchw", "float", "float_denorm"],
)
def test_frigate_gets_twenty_rows(frigate, as_tensor):
    tensor, found = as_tensor(peers.scene(5)), pedcore.detect(peers.scene(5))
    reply = frigate({"shape": tensor.shape, "dtype": tensor.dtype.name, "model_type": "ssd"}, tensor.tobytes())
    rows, [[left, top, right, bottom]] = np.frombuffer(reply, np.float32).reshape(20, 6), found.xyxy
    assert rows[0] == pytest.approx([0, found.scores[0], top / 240, left / 320, bottom / 240, right / 320])
    assert not rows[1:].any()


def test_frigate_gets_the_best_twenty_of_a_crowd(frigate):
    crowd = np.tile(peers.scene(10)[:, 100:220], (3, 9, 1))
    rows = np.frombuffer(frigate({"shape": crowd.shape, "dtype": "uint8"}, crowd.tobytes()), np.float32)
    assert rows[1::6] == pytest.approx(pedcore.detect(crowd).scores[:20])


@pytest.mark.parametrize(
    "frames",
    [
        [b""],
        [b"\xff"],
        [[1]],
        [{"shape": [1, 8, 8, 3], "dtype": "uint8"}],
        [{"shape": [1, 8, 8, 3], "dtype": "uint8"}, b"short"],
        [{"shape": [2, 1, 1, 3], "dtype": "uint8"}, bytes(6)],
        [{"shape": [1, 1, 1], "dtype": "object"}, bytes(8)],
        [{"shape": [0, 0, 3], "dtype": "uint8"}, b""],
    ],
)
def test_a_malformed_request_is_answered_and_does_not_pass_for_an_empty_scene(frigate, frames):
    assert "error" in json.loads(frigate(*frames))
    assert frigate({"shape": [1, 64, 64, 3], "dtype": "uint8"}, bytes(64 * 64 * 3)) == bytes(480)
