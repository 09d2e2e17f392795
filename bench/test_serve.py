"""``pedcore serve``, as a process with real peers on loopback."""

import http.client
import json
import os
import re
import socket
import statistics
import threading
import time
from contextlib import ExitStack, closing, suppress

import cv2
import numpy as np
import psutil
import pytest
import urllib3
import zmq

import pedcore
from serve import peers
from serve.peers import until


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with peers.service(tmp_path_factory.mktemp("api"), "--zmq", "tcp://127.0.0.1:*") as service:
        yield service


@pytest.fixture
def receivers():
    """A subscriber to a broker, a webhook, and the configuration that names them."""
    with peers.mosquitto(port := peers.free_port()) as broker, peers.Webhook() as webhook:
        yield broker, webhook, {"mqtt": f"mqtt://127.0.0.1:{port}", "notify": [webhook.address]}


def extra_milliseconds(served, direct, rounds):
    """Return by how much the median call of `served` is longer than that of `direct`. They take turns of ten."""
    times = {served: [], direct: []}
    for call in (served, direct) * rounds:
        for _ in range(10):
            start = time.perf_counter()
            call()
            times[call].append(1e3 * (time.perf_counter() - start))
    ours, bare = map(statistics.median, times.values())
    print(f"{ours:.2f} ms served, {bare:.2f} ms directly")
    return ours - bare


def test_serve_over_http(api, street, sized, at_most):
    jpeg, detector = cv2.imencode(".jpg", street(640, 480))[1].tobytes(), pedcore.Detector(threads=1)
    body, kind = urllib3.encode_multipart_formdata({"image": ("a.jpg", jpeg), "min_confidence": "0.5"})
    with closing(http.client.HTTPConnection("127.0.0.1", api.port)) as connection:

        def ask():
            connection.request("POST", "/v1/vision/detection", body, {"Content-Type": kind})
            return json.load(connection.getresponse())

        assert ask()["count"] == len(detector(jpeg)) > 0
        at_most(extra_milliseconds(ask, lambda: detector(jpeg), sized(20, 1)), 2, "ms more")


def test_serve_over_zeromq(api, street, sized, at_most):
    tensor, detector = street(768, 576)[None, 100:420, 400:720].copy(), pedcore.Detector(threads=1)
    with zmq.Context() as context, context.socket(zmq.REQ) as frigate:
        frigate.connect(re.search(r"tcp://\S+", api.log)[0])

        def ask():
            frigate.send_multipart([json.dumps({"shape": tensor.shape, "dtype": "uint8"}).encode(), tensor.tobytes()])
            return np.frombuffer(frigate.recv(), np.float32).reshape(20, 6)

        assert np.count_nonzero(ask()[:, 1]) == len(detector(tensor[0])) > 0
        at_most(extra_milliseconds(ask, lambda: detector(tensor[0]), sized(30, 1)), 0.5, "ms more")


def test_serve_alert_delay(tmp_path, receivers, sized, at_most):
    """From the first frame with someone in it leaving the camera, until both receivers have a picture."""
    (broker, webhook, alerts), delays = receivers, []
    with (
        peers.doorway() as door,
        peers.service(tmp_path, cameras={"door": {"source": door.address, "gap": 0.2}}, **alerts) as service,
    ):
        for _ in range(sized(3, 1)):
            until(lambda: service.camera("door")["online"] and broker.payloads("door/person")[-1:] == [b"OFF"])
            del broker.messages[:], webhook.alerts[:]
            door.walk()
            published = until(lambda: [at for topic, _, at, _ in broker.messages if topic.endswith("door/snapshot")])
            [alert] = until(lambda: webhook.alerts)
            assert alert["pictures"]
            delays.append(max(published[0], alert["time"]) - door.walked_in)
    at_most(max(delays), 1.5, "s")


@pytest.fixture(scope="module")
def house(tmp_path_factory, data_dir, sized):
    """The cores and megabytes that 32 cameras take, and the frames a second that each is searched."""
    sources = [data_dir / "clips/visitors.mp4"] * sized(24, 1) + [data_dir / "pets/S2L1.avi"] * sized(8, 1)
    with peers.service(tmp_path_factory.mktemp("house"), *sources) as service:
        until(lambda: all(camera["online"] for camera in service.get("/api/cameras")))
        time.sleep(sized(4, 0))
        process, rates, megabytes = psutil.Process(service.process.pid), [], []
        began, used = time.monotonic(), sum(process.cpu_times()[:2])
        for _ in range(sized(11, 1)):
            time.sleep(sized(5, 0.3))
            rates += [camera["fps"] for camera in service.get("/api/cameras")]
            megabytes.append(process.memory_info().rss / 1e6)
        cores = (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - began)
        assert service.stop() == 0
    return {"cores": cores, "megabytes": max(megabytes), "rates": rates}


def test_serve_32_cameras_cores(house, at_most):
    at_most(house["cores"], 1, "cores")


def test_serve_32_cameras_memory(house, at_most):
    at_most(house["megabytes"], 900, "MB")


def test_serve_32_cameras_slowest(house, at_least):
    at_least(min(house["rates"]), 5, "frames a second")


def test_serve_32_cameras_beside_yolo(house, data_dir, yolo26, sized, at_least):
    """The whole service, against the peer's calls alone on as many frames."""
    seconds = 0
    for name, cameras in {"clips/visitors.mp4": 24, "pets/S2L1.avi": 8}.items():
        video = cv2.VideoCapture(str(data_dir / name))
        frames = [video.read()[1] for _ in range(sized(100, 5))][::5]
        yolo26(frames[0], 640)
        start = time.process_time()
        for frame in frames:
            yolo26(frame, 640)
        seconds += cameras * (time.process_time() - start) / len(frames)
    rate = statistics.mean(house["rates"])
    print(f"At {rate:.1f} frames a second, YOLO26n takes {seconds * rate:.1f} cores")
    at_least(seconds * rate / house["cores"], 3, "times fewer cores than YOLO26n")


class Cable:
    """Passes connections on to a port of this machine, until it is pulled."""

    def __init__(self, port):
        self._listener, self._ends = socket.create_server(("127.0.0.1", 0)), []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def pull(self):
        while self._ends:
            with suppress(OSError), self._ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._ends.append(self._listener)
        self.pull()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._ends += ends
                for way in (ends, ends[::-1]):
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while chunk := source.recv(2**16):
                target.sendall(chunk)


def test_serve_soak(tmp_path, receivers, sized, at_most):
    """An RTSP camera is cut off every six seconds. PEDCORE_RECONNECTIONS=200 makes that twenty minutes."""
    (broker, webhook, alerts), readings = receivers, []
    cuts = sized(int(os.environ.get("PEDCORE_RECONNECTIONS", 10)), 1)
    with ExitStack() as stack:
        port = stack.enter_context(peers.rtsp_camera(tmp_path, peers.one_visit(32, 8)))
        cable = stack.enter_context(closing(Cable(port)))
        door = {"source": f"rtsp://me:s3cret@127.0.0.1:{cable.port}/camera", "lines": {"gate": [160, 0, 160, 240]}}
        service = stack.enter_context(peers.service(tmp_path, cameras={"door": door}, keep_gigabytes=0.002, **alerts))
        process = psutil.Process(service.process.pid)
        for cut in range(cuts):
            next_cut = time.monotonic() + sized(6, 0)
            until(lambda cut=cut: broker.payloads("door/available").count(b"online") > cut, 60)
            for path in ("/api/frame", "/api/visits", "/api/counts"):
                service.get(path, camera="door")
            time.sleep(max(next_cut - time.monotonic(), 0))
            readings.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
            cable.pull()
        assert len(webhook.alerts) >= cuts // 2
    tenth = max(cuts // 10, 1)
    early, late = np.median(readings[: 2 * tenth][-tenth:], axis=0), np.median(readings[-tenth:], axis=0)
    print(f"MB, threads and open files in the second tenth: {early}; in the last: {late}; {len(webhook.alerts)} alerts")
    assert (late[1:] <= early[1:] + 1).all()
    at_most(late[0] - early[0], 5, "MB more")
