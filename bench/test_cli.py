"""The command line and streams: start-up, and how well decoding hides behind detection."""

import os
import subprocess
import sys

import cv2
import pytest
from PIL import Image

import pedcore
from pedcore.cli import main
from pedcore.media.images.files import read_image

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
OPENCV_SCRIPT = """
import sys, cv2
hog = cv2.HOGDescriptor()
hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
print(hog.detectMultiScale(cv2.imread(sys.argv[1]), winStride=(8, 8), scale=1.05))
"""
PEER_SCRIPT = """
import sys, cv2
sys.path.insert(0, sys.argv[2])
import yolo11n
print(yolo11n.detect(cv2.imread(sys.argv[1])))
"""
PEAK_SCRIPT = r"""
import atexit, re, sys
from pedcore.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\D*(\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
main()
"""


@pytest.fixture(scope="module")
def python():
    """python(*arguments) is a call that starts Python as a user has it: on every core, and with compiled modules."""
    hidden = ("PEDCORE_THREADS", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    return lambda *arguments: (
        lambda: subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)
    )


@pytest.mark.parametrize("statement", ["import pedcore", "from pedcore import detect"])
def test_import(versus, python, statement):
    target, missed = (2.6, None) if statement == "import pedcore" else (1 / 1.3, 0.76)
    versus(python("-c", statement), python("-c", "import numpy"), "import numpy", target, missed, budget=1)


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)], ids=["640x480", "1920x1080"])
def test_cold_start(versus, python, street, tmp_path, size):
    cv2.imwrite(path := str(tmp_path / "photo.jpg"), street(*size))
    ours, peer = python("-m", "pedcore", "detect", path), python("-c", OPENCV_SCRIPT, path)
    versus(ours, peer, target=1 if size == (640, 480) else 2.5, budget=1)


@pytest.mark.parametrize("size", [(640, 480), (4000, 3000)], ids=["640x480", "4000x3000"])
def test_cold_start_against_yolo(versus, python, street, data_dir, tmp_path, size):
    cv2.imwrite(path := str(tmp_path / "photo.jpg"), street(*size))
    peer = python("-c", PEER_SCRIPT, path, str(data_dir / "peers"))
    versus(python("-m", "pedcore", "detect", path), peer, "YOLO11n", target=4)


@pytest.mark.parametrize("size", [(64, 128), (160, 120), (320, 240), (640, 480)], ids=str)
def test_folder_of_small_photos(versus, street, sized, tmp_path, size):
    """The bound is Pillow's decoding plus detection, on one thread."""
    jpeg = cv2.imencode(".jpg", street(*size))[1].tobytes()
    paths = [tmp_path / f"{number}.jpg" for number in range(sized(200, 10))]
    for path in paths:
        path.write_bytes(jpeg)
    detector, pixels = pedcore.Detector(threads=1), read_image(paths[0])

    def bound():
        for path in paths:
            with Image.open(path) as image:
                image.load()
            detector(pixels)

    command = ["detect", str(tmp_path), "-q", "--threads", "1", "-o", str(tmp_path / "out.csv"), "--overwrite"]
    versus(lambda: main(command, standalone_mode=False), bound, "decode + detect", target=1 / 1.3)


@pytest.mark.parametrize(
    ("size", "count"), [((320, 240), 300), ((640, 480), 100), ((1920, 1080), 24), ((4000, 3000), 12)], ids=str
)
def test_folder_on_every_core(versus, street, sized, tmp_path, size, count):
    """The bound is Pillow's decoding plus detection on one thread, for one core's share of the photos."""
    count = sized(max(1, count // CORES), 1) * CORES
    jpeg = cv2.imencode(".jpg", street(*size))[1].tobytes()
    for number in range(count):
        (tmp_path / f"{number}.jpg").write_bytes(jpeg)
    detector, pixels = pedcore.Detector(threads=1), read_image(tmp_path / "0.jpg")

    def bound():
        for number in range(count // CORES):
            with Image.open(tmp_path / f"{number}.jpg") as image:
                image.load()
            detector(pixels)

    command = ["detect", str(tmp_path), "-q", "--threads", str(CORES), "-o", str(tmp_path / "out.csv"), "--overwrite"]
    missed = 0.78 if size[0] <= 640 else None
    versus(lambda: main(command, standalone_mode=False), bound, f"(decode + detect) / {CORES}", 1 / 1.2, missed)


def test_video_on_every_core(versus, street, tmp_path):
    path, frame = str(tmp_path / "a.avi"), street(768, 576)
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 10, (768, 576))
    for _ in range(30 * CORES):
        writer.write(frame)
    writer.release()

    def bound():
        capture, detector = cv2.VideoCapture(path), pedcore.Detector(threads=1)
        for _ in range(30):
            detector(capture.read()[1])

    stream = pedcore.Detector(threads=CORES).stream
    versus(
        lambda: sum(len(found) for _, found in stream(path)),
        bound,
        f"(decode + detect) / {CORES}",
        1 / 1.2,
        missed=0.77,
    )


@pytest.mark.parametrize("size", [(640, 480), (4000, 3000)], ids=["640x480", "4000x3000"])
def test_read_jpeg(versus, street, tmp_path, size):
    cv2.imwrite(path := str(tmp_path / "photo.jpg"), street(*size))
    versus(lambda: read_image(path), lambda: cv2.imread(path), target=0.68)
