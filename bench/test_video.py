"""Reading a 1080p H.264 recording of a quiet scene, beside FFmpeg's decoding alone."""

import subprocess
import sys

import av
import cv2
import numpy as np
import pytest

from pedcore.media.sources import find_sources
from pedcore.media.video.reader import recorded_frames


@pytest.fixture(scope="module")
def length(sized):
    return sized(250, 10)


@pytest.fixture(scope="module")
def recording(street, length, tmp_path_factory):
    """Ten seconds of grass and road with sensor noise, at 4 Mbit/s. Somebody crosses it for one of them."""
    scene, random = street(768, 576), np.random.default_rng(0)
    empty = cv2.resize(scene[396:, :320], (1920, 1080), interpolation=cv2.INTER_CUBIC)
    person = cv2.resize(scene[360:530, 320:400], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    grain = random.normal(0, 2, (1080 + length, 2 * 1920, 1)).round().astype(np.int8).repeat(3, axis=2)
    path = tmp_path_factory.mktemp("video") / "quiet.mp4"
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 25, {"preset": "veryfast"}, width=1920, height=1080, bit_rate=4_000_000)
        for index in range(length):
            pixels = empty.copy()
            if 100 <= index < 125:
                pixels[400:910, 12 * index - 600 :][:, :240] = person
            pixels = cv2.add(pixels, grain[index:, random.integers(1920) :][:1080, :1920], dtype=cv2.CV_8U)
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(video.encode())
    return path


def decode(path, length):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        assert sum(1 for _ in container.decode(video=0)) == length


def frames(path):
    return recorded_frames(find_sources([path])[0], threads=1)


def test_halving_a_1080p_frame(versus, recording):
    picture, scaler = next(frames(recording)).picture, av.video.reformatter.VideoReformatter()
    with av.open(str(recording)) as container:
        frame = next(container.decode(video=0))

    def scale():
        scaler.reformat(frame, 960, 540, "gbrp", interpolation="AREA", threads=1)

    versus(lambda: picture.planes((960, 540)), scale, "libswscale", target=8)


def test_reading_1080p_to_half_size_planes(versus, recording, length):
    def read():
        for frame in frames(recording):
            frame.picture.planes((960, 540))

    versus(read, lambda: decode(recording, length), "FFmpeg alone", target=1 / 1.15)


def test_reading_1080p_to_rgb(versus, recording):
    def opencv():
        video = cv2.VideoCapture(str(recording), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (image := video.read()[1]) is not None:
            cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)

    versus(lambda: sum(frame.image.size for frame in frames(recording)), opencv, target=1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the memory from /proc")
def test_memory_over_eight_1080p_recordings(at_most, recording):
    script = """
import sys, pedcore
detector = pedcore.Detector(threads=2, min_height=300)
for _ in range(8):
    for frame, found in detector.stream(sys.argv[1]):
        frame.image
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    peaks = [int(word) / 1024 for word in subprocess.check_output([sys.executable, "-c", script, recording]).split()]
    at_most(peaks[-1] / peaks[1], 1.15, "times the peak after two")
