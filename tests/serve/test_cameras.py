"""Cameras, their visits and their alerts, from end to end."""

import getpass
import io
import json
import os
import random
import resource
import socket
import time
from contextlib import closing
from datetime import datetime

import av
import pytest
from PIL import Image

import pedcore
from pedcore.outputs import notifications
from pedcore.outputs.mqtt import Broker
from pedcore.outputs.notifications import Alert, Notifier
from serve import peers
from serve.peers import until

GATE = {"gate": [160, 0, 160, 240]}


def visits_on(broker, camera="door"):
    return [json.loads(payload) for payload in broker.payloads(f"{camera}/visit")]


def unix(text):
    moment = datetime.fromisoformat(text)
    assert moment.tzinfo
    return moment.timestamp()


def online(service, name="door"):
    until(lambda: service.camera(name)["online"])


def test_a_visit_is_told_while_it_lasts_and_is_counted(tmp_path, door, broker, webhook):
    cameras = {"door": {"source": door.address, "lines": GATE, "gap": 0.5}}
    with peers.service(tmp_path, cameras=cameras, mqtt=broker.address, notify=[webhook.address]) as service:
        online(service)
        assert service.get("/api/visits") == []
        began = time.time()
        door.walk(stay=True)
        [alert] = until(lambda: webhook.alerts)
        [crossing] = map(json.loads, until(lambda: broker.payloads("door/crossing")))
        [going_on] = service.get("/api/visits", camera="door")
        camera = service.camera("door")
        assert 0 < camera.pop("fps") < 12
        assert camera == {"name": "door", "online": True, "people": 1}
        door.steps, door.rest = [], None
        until(lambda: len(visits_on(broker)) == 2)
        [visit] = service.get("/api/visits")
        stored = service.get(visit["snapshot"])
        assert service.stop() == 0
    assert alert["title"] == "Someone at door"
    assert len(pedcore.detect(alert["pictures"][0])) == 1
    assert broker.payloads("door/snapshot") == [alert["pictures"][0], stored]
    assert (crossing["name"], crossing["direction"]) == ("gate", "in")
    assert (going_on["id"], going_on["end"], going_on["people"]) == (visit["id"], None, 1)
    assert began - 0.5 < unix(visit["start"]) < unix(crossing["time"]) < unix(visit["end"]) < time.time()
    assert visits_on(broker)[1] == visit | {"event_type": "end"}
    until(lambda: broker.payloads("available") == [b"online", b"offline"])
    assert broker.payloads("door/person") == [b"OFF", b"ON", b"OFF"]
    assert broker.payloads("door/people") == [b"0", b"1", b"0"]
    assert not any(secret in service.log for secret in ("mq77-pass", "h00k"))

    with peers.service(tmp_path) as service:
        assert service.get("/api/visits") == [visit]
        for per in (1, 3600):
            rows = service.get("/api/counts", camera="door", per=per)
            assert (sum(row["in"] for row in rows), sum(row["out"] for row in rows)) == (1, 0)
    assert list(rows[0]) == [column.rstrip("_") for column in pedcore.Count._fields]
    assert unix(rows[0]["clock"]) == rows[0]["start"] <= unix(visit["start"]) < rows[-1]["end"] < time.time()


@pytest.mark.slow
@pytest.mark.parametrize(("codec", "tag"), [("h264", "avc1"), ("hevc", "hvc1")])
def test_a_clip_is_cut_from_the_packets_of_an_rtsp_camera(tmp_path, codec, tag):
    with peers.rtsp_camera(tmp_path, peers.one_visit(45, 30), codec) as port:
        cameras = {
            "door": {"source": f"rtsp://me:${{PASSWORD}}@127.0.0.1:{port}/camera", "gap": 0.5},
            "wrong": {"source": f"rtsp://me:wr0ng@127.0.0.1:{port}/camera?key=k3y"},
        }
        with peers.service(tmp_path, cameras=cameras, environment={"PASSWORD": "s3cret"}) as service:
            [visit] = until(lambda: [visit for visit in service.get("/api/visits") if visit["clip"]])
            clip, status = service.get(visit["clip"]), service.get("/api/status")
    with av.open(io.BytesIO(clip)) as container:
        assert container.streams.video[0].codec_context.codec_tag == tag
        seen = [frame.time for frame in container.decode() if len(pedcore.detect(frame.to_ndarray(format="rgb24")))]
    assert 2 < seen[0] < 5.5
    assert seen == pytest.approx([seen[0] + step / 10 for step in range(len(seen))], abs=0.05)
    assert len(seen) == pytest.approx(peers.STEPS, abs=2)
    assert "401" in status["cameras"][1]["problem"]
    written = b"".join(bytes(path) + path.read_bytes() for path in (tmp_path / "data").rglob("*.*"))
    for secret in ("s3cret", "wr0ng", "k3y"):
        assert secret not in service.log + json.dumps(status) + written.decode("latin-1")


@pytest.mark.slow
def test_bad_cameras_are_retried_and_hold_up_no_other(tmp_path, recording, broker, webhook):
    with peers.doorway("down") as down, peers.doorway("hung") as hung, peers.doorway("rubbish") as rubbish:
        bad = {"down": down, "hung": hung, "rubbish": rubbish}
        cameras = {name: {"source": camera.address} for name, camera in bad.items()}
        cameras["missing"] = {"source": str(tmp_path / "later.mp4")}
        options = {"mqtt": broker.address, "notify": [webhook.address], "offline_seconds": 2}
        with peers.service(tmp_path, recording, cameras=cameras, **options) as service:
            until(lambda: service.get("/api/visits", camera="camera1"))
            until(lambda: {f"{name} is offline" for name in cameras} <= {alert["title"] for alert in webhook.alerts})
            assert [camera["online"] for camera in service.get("/api/cameras")] == [False] * 4 + [True]
            assert broker.payloads("down/available") == [b"offline"]
            for camera in bad.values():
                camera.state = "up"
            os.link(recording, tmp_path / "later.mp4")
            until(lambda: all(camera["online"] for camera in service.get("/api/cameras")), 40)
            until(lambda: "down is online again" in [alert["title"] for alert in webhook.alerts])
            assert broker.payloads("down/available") == [b"offline", b"online"]
            hung.state = "hung"
            time.sleep(0.3)
            assert service.stop() == 0


@pytest.mark.parametrize("state", ["down", pytest.param("hung", marks=pytest.mark.slow)])
def test_a_camera_that_is_unplugged_in_a_visit_leaves_its_picture(tmp_path, door, state):
    with peers.service(tmp_path, cameras={"door": {"source": door.address, "gap": 0.5}}) as service:
        online(service)
        door.walk(stay=True)
        until(lambda: service.get("/api/visits"))
        door.state = state
        [visit] = until(lambda: [visit for visit in service.get("/api/visits") if visit["end"] and visit["clip"]])
        until(lambda: service.camera("door") == {"name": "door", "online": False, "people": 0, "fps": 0})
        assert len(pedcore.detect(service.get(visit["snapshot"]))) == 1
        with av.open(io.BytesIO(service.get(visit["clip"]))) as clip:
            assert next(clip.decode()).width == peers.SIZE[0]


def test_a_failed_handshake_names_the_field_and_no_option_of_another_command(tmp_path, door):
    with peers.service(tmp_path, door.address.replace("http:", "https:")) as service:
        assert until(lambda: service.get("/api/status")["cameras"][0]["problem"]).endswith("with insecure: true")


def test_a_line_outside_the_picture_is_shown_and_can_be_mended(tmp_path, door):
    with peers.service(
        tmp_path, cameras={"door": {"source": door.address, "lines": {"a": [900, 0, 900, 9]}}}
    ) as service:
        assert "outside the picture" in until(lambda: service.get("/api/status")["cameras"][0]["problem"])
        assert Image.open(io.BytesIO(service.get("/api/frame", camera="door"))).size == peers.SIZE
        assert service.request("PUT", "/api/drawing?camera=door", json={"lines": GATE}).ok
        online(service)


@pytest.mark.slow
def test_no_announced_visit_is_lost_to_a_kill(tmp_path, recording, broker):
    chance, kills = random.Random(0), []
    cameras = {f"door{number}": {"source": str(recording), "gap": 0.2} for number in range(3)}

    def announced():
        return [visit for name in cameras for visit in visits_on(broker, name)]

    for delay in (0, *(chance.uniform(0, 2.2) for _ in range(3)), 1.3):
        before = len(announced())
        with peers.service(tmp_path, cameras=cameras, mqtt=broker.address) as service:
            until(lambda before=before: len(announced()) > before)
            time.sleep(delay)
            service.process.kill()
            kills.append(time.time())
    until(lambda: broker.payloads("available")[-1] == b"offline")  # the last will
    with peers.service(tmp_path) as service:
        stored = {visit["id"]: visit for visit in service.get("/api/visits")}
        for visit in announced():
            kill = min(kill for kill in kills if kill > unix(visit["start"]))
            assert unix(visit["start"]) <= unix(stored[visit["id"]]["end"]) <= kill
            assert service.get(stored[visit["id"]]["snapshot"]).startswith(b"\xff\xd8")
    assert unix(stored[announced()[-1]["id"]]["end"]) == pytest.approx(kills[-1], abs=1)
    assert list((tmp_path / "data").rglob(".pedcore-*")) == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("from_the_start", [False, True])
def test_alerts_go_out_while_nothing_can_be_written(tmp_path, door, broker, webhook, from_the_start):
    def limit_files(size, process=0):
        resource.prlimit(process, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    options = {"cameras": {"door": {"source": door.address}}, "mqtt": broker.address, "notify": [webhook.address]}
    with peers.service(tmp_path, no_room=from_the_start, **options) as service:
        limit_files(0, service.process.pid)
        online(service)
        door.walk(stay=True)
        assert until(lambda: webhook.alerts)[0]["pictures"] == until(lambda: broker.payloads("door/snapshot"))
        assert service.get("/api/status")["storage"]
        limit_files(resource.RLIM_INFINITY, service.process.pid)
        [visit] = until(lambda: service.request("GET", "/api/visits").ok and service.get("/api/visits"))
        assert visit["id"] == visits_on(broker)[0]["id"]


@pytest.mark.slow
def test_dead_receivers_stall_nothing(tmp_path, door, webhook):
    with peers.Webhook() as hung, socket.create_server(("127.0.0.1", 0)) as mute:
        hung.free.clear()
        options = {"notify": [hung.address, webhook.address], "mqtt": f"mqtt://127.0.0.1:{mute.getsockname()[1]}"}
        with peers.service(tmp_path, cameras={"door": {"source": door.address, "gap": 0.2}}, **options) as service:
            online(service)
            door.walk()
            until(lambda: webhook.alerts and service.get("/api/visits")[0]["end"])
            assert (hung.tries, hung.alerts) == (1, [])
            assert service.stop() == 0


def test_alerts_are_retried_from_a_bounded_queue(webhook, monkeypatch):
    monkeypatch.setattr(notifications, "_WAITS", [0.05] * 1000)
    monkeypatch.setattr(notifications, "_MOST_WAITING", 3)
    webhook.status = 500
    with closing(Notifier("the webhook", webhook.address)) as notifier:
        notifier.send(Alert("0", "first", b"picture"))
        until(lambda: webhook.tries > 1)
        for number in range(1, 10):
            notifier.send(Alert(str(number), "later"))
        webhook.status = 200
        until(lambda: len(webhook.alerts) == 4)
    assert [alert["title"] for alert in webhook.alerts] == ["0", "7", "8", "9"]
    assert webhook.alerts[0]["pictures"] == [b"picture"]


def test_a_broker_that_comes_late_gets_the_state_the_events_and_the_devices():
    port, names = peers.free_port(), ["door", "a/b #1+", "a_b__1_"]
    with closing(Broker(f"mqtt://me:p@ss/w0rd@127.0.0.1:{port}", names)) as client:
        client.set_state(names[1], "person", "ON")
        client.send("door", "snapshot", b"picture", retain=True)
        client.start()
        with peers.mosquitto(port) as first:
            until(lambda: first.payloads("door/snapshot"))
            with closing(peers.Subscriber(port)) as later:
                until(lambda: len(later.messages) == 3 + 6 * len(names))
    assert later.payloads("a%2Fb %231%2B/person") == [b"ON"]
    entities = [json.loads(payload) for topic, payload, *_ in later.messages if topic.startswith("homeassistant/")]
    assert len({entity["unique_id"] for entity in entities}) == 6 * len(names)
    topics = {entity.get("state_topic") or entity["topic"] for entity in entities if entity["device"]["name"] == "door"}
    assert topics == {
        f"pedcore/door/{leaf}" for leaf in ("available", "person", "people", "snapshot", "visit", "crossing")
    }


@pytest.mark.parametrize(("served", "trusted"), [("ours", "ours"), ("stranger", "ours"), ("elsewhere", "elsewhere")])
def test_a_broker_with_tls_needs_a_trusted_certificate(tmp_path, certificates, served, trusted):
    plain, secure = peers.free_port(), peers.free_port()
    (tmp_path / "broker.conf").write_text(
        f"user {getpass.getuser()}\nallow_anonymous true\nlistener {secure} 127.0.0.1\n"
        f"certfile {certificates[served]}\nkeyfile {certificates[served]}\nlistener {plain} 127.0.0.1\n"
    )
    address, environment = f"mqtts://me:s3cret@127.0.0.1:{secure}", {"SSL_CERT_FILE": str(certificates[trusted])}
    with (
        peers.mosquitto(plain, config=tmp_path / "broker.conf") as subscriber,
        peers.service(tmp_path, mqtt=address, environment=environment) as service,
    ):
        if served == "ours":
            until(lambda: subscriber.payloads("available") == [b"online"])
        else:
            until(lambda: "SSL_CERT_FILE" in service.log)
            assert not subscriber.messages
        assert service.stop() == 0
    assert "s3cret" not in service.log
