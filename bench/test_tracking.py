"""Tracking, counts and events: their cost beside detection and decoding, their memory, and ids beside ByteTrack's."""

import itertools
import subprocess
import sys
import time
from fractions import Fraction

import av
import numpy as np
import pytest
import supervision as sv
import trackers
from av.video.frame import PictureType

import pedcore
from footage import walker
from pedcore.cli import main
from pedcore.media.sources import file_source
from pedcore.media.video.reader import recorded_frames
from pedcore.pipeline.search import Prefetched
from tracking import crowds

PEAK_MEMORY = """
import pathlib, sys
from pedcore.cli import main
main(sys.argv[1:], standalone_mode=False)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def record(path, size, *parts, **options):
    """Write H.264 at 30 frames a second. A part is some images and a number of repeats, and is encoded once."""
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", 30, {"preset": "veryfast", "bf": "0", "forced-idr": "1"} | options)
        video.codec_context.width, video.codec_context.height = size
        packets, starts, numbers, ticks = [], [0], itertools.count(), itertools.count()
        for images, _ in parts:
            for index, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(image, "rgb24")
                frame.pts, frame.pict_type = next(numbers), PictureType.NONE if index else PictureType.I
                packets += video.encode(frame)
            starts.append(frame.pts + 1)
        packets += video.encode()
        for (start, end), (_, repeats) in zip(itertools.pairwise(starts), parts, strict=True):
            for source in packets[start:end] * repeats:
                packet = av.Packet(bytes(source))
                packet.stream, packet.time_base, packet.is_keyframe = video, Fraction(1, 30), source.is_keyframe
                packet.pts = packet.dts = next(ticks)
                container.mux(packet)
    return str(path)


@pytest.mark.parametrize("filter", [None, "motion"])
def test_tracking_adds_at_most_a_tenth_to_detection(data_dir, sized, at_most, filter):
    """Both are timed frame by frame in one pass, so that the tracker finds the caches as detection leaves them."""
    tracker, detecting, tracking = pedcore.Tracker(), [], []
    detector = pedcore.Detector(filter=filter, threshold=tracker.floor)
    detect = detector.for_stream()
    for frame in itertools.islice(recorded_frames(file_source(data_dir / "pets/S2L1.avi")), sized(None, 20)):
        picture, start = Prefetched(frame.picture, detector), time.thread_time()
        found, middle = detect(picture), time.thread_time()
        tracker.update(found, frame.time, picture)
        detecting.append(middle - start)
        tracking.append(time.thread_time() - middle)
    print(f"detection {np.mean(detecting) * 1e3:.2f} ms, tracking {np.mean(tracking) * 1e3:.3f} ms")
    at_most(sum(tracking) / sum(detecting), 0.1, "of the time of detection")


@pytest.mark.parametrize("area", [(1920, 1080), (600, 300)], ids=["spread", "packed"])
def test_200_people_take_under_5_ms(street, at_most, area):
    rng, tracker, image, seconds = np.random.default_rng(0), pedcore.Tracker(), street(1920, 1080), []
    places, speeds = rng.uniform(0, area, (200, 2)), rng.normal(0, 2, (200, 2))
    for step in range(300):
        corners = (places + step * speeds) % area + rng.normal(0, 1, (200, 2))
        found = pedcore.Detections(np.hstack([corners, np.tile([40, 100], (200, 1))]), rng.uniform(0.3, 1, 200))
        start = time.thread_time()
        tracked = tracker.update(found, step / 30, image)
        seconds.append(time.thread_time() - start)
    assert len(tracked) > 180
    at_most(np.mean(seconds) * 1e3, 5, "ms")


@pytest.mark.parametrize(
    ("options", "target"), [({"b": "4M"}, 1 / 1.3), ({"crf": "23"}, 1 / 1.6)], ids=["4 Mbit/s", "0.25 Mbit/s"]
)
def test_events_on_a_quiet_recording(versus, street, sized, tmp_path, options, target):
    """A minute of a noisy lawn at 1080p, which someone crosses for four seconds. The CPU time of all threads counts."""
    rng, scene = np.random.default_rng(0), street(768, 576)[..., ::-1]
    lawn = np.array(street(4608, 3456)[2300:3380, :1920, ::-1])
    noises = rng.normal(0, 2, (8, 1080 + 16, 1920, 1)).round().astype(np.int16)

    def frames(count, someone):
        for step in range(count):
            image = lawn.copy()
            if someone:
                image[400:910, 100 + 12 * step :][:, :240] = scene[360:530, 322:402].repeat(3, 0).repeat(3, 1)
            yield (image + noises[step % 8, rng.integers(16) :][:1080]).clip(0, 255).astype(np.uint8)

    length, repeats = sized((60, 14), (15, 1))
    parts = (frames(length, False), repeats), (frames(2 * length, True), 1), (frames(length, False), repeats)
    path = record(tmp_path / "quiet.mp4", (1920, 1080), *parts, **options)

    def decode():
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            assert sum(1 for _ in container.decode(video=0)) == 2 * length * (repeats + 1)

    rows = tmp_path / "events.csv"
    arguments = ["events", path, "-o", str(rows), "--snapshots", str(tmp_path / "seen"), "--overwrite", "-q"]
    versus(lambda: main(arguments, standalone_mode=False), decode, "FFmpeg alone", target, clock=time.process_time)
    assert len(rows.read_text().splitlines()) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="getrusage would count the parent's peak, so this reads /proc")
@pytest.mark.parametrize(
    "command", ["count --per 1 --line 40,0,40,104", "events --gap 0.5 --snapshots seen", "detect --track"]
)
def test_memory_is_flat_over_100_000_frames(sized, at_most, tmp_path, command):
    visit = [walker(step)[::2, ::2].copy() for step in range(30)] + [np.full((104, 80, 3), 90, np.uint8)] * 170

    def peak(repeats):
        path = record(tmp_path / "long.ts", (80, 104), (visit, repeats))
        arguments = [*command.split(), path, "--min-height", "50", "-o", "out.csv", "--overwrite", "-q"]
        done = subprocess.run(
            [sys.executable, "-c", PEAK_MEMORY, *arguments], cwd=tmp_path, check=True, capture_output=True
        )
        assert len((tmp_path / "out.csv").read_text().splitlines()) > repeats
        return 1024 * int(done.stdout)

    short, long = map(peak, sized((50, 500), (1, 2)))
    at_most((long - short) / 1e6, 4, "MB more after 100,000 frames than after 10,000")


def pets(data_dir):
    frames = pedcore.Detector(threshold=pedcore.Tracker().floor).stream(data_dir / "pets/S2L1.avi")
    truths = crowds.read_truth(data_dir / "pets/gt.txt", 10)
    return ((truth, found, frame.picture) for truth, (frame, found) in zip(truths, frames, strict=True))


def made_up(**options):
    truths = crowds.crowd(100, arrivals=1, **options)
    return ((truth, found, crowds.painted(truth)) for truth, found in zip(truths, crowds.detected(truths), strict=True))


@pytest.mark.parametrize(
    ("scene", "fps"),
    [
        pytest.param(pets, 10, id="PETS"),
        pytest.param(lambda _: made_up(), 25, id="street"),
        pytest.param(lambda _: made_up(shake=1), 25, id="shaky street"),
        pytest.param(lambda _: made_up(fps=5, seconds=60), 5, id="slow street"),
    ],
)
def test_ids_beside_bytetrack(data_dir, sized, at_least, scene, fps):
    ours, blind, peer, rows = pedcore.Tracker(), pedcore.Tracker(), trackers.ByteTrackTracker(frame_rate=fps), []
    for truth, found, image in itertools.islice(scene(data_dir), sized(None, 20)):
        theirs = peer.update(sv.Detections(found.xyxy, confidence=found.scores)[found.scores >= ours.floor])
        theirs = theirs[theirs.tracker_id >= 0]
        theirs = pedcore.Detections(sv.xyxy_to_xywh(theirs.xyxy), ids=theirs.tracker_id)
        rows.append((truth, ours.update(found, truth.time, image), blind.update(found, truth.time), theirs))
    truths, *results = zip(*rows, strict=True)
    with_colour, without, bytetrack = (crowds.idf1(truths, tracked) for tracked in results)
    print(f"IDF1 {with_colour:.3f}, without the picture {without:.3f}, ByteTrack {bytetrack:.3f}")
    at_least(min(with_colour, without), bytetrack, "IDF1, beside ByteTrack's")
