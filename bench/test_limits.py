"""Memory, growth and Ctrl-C on long and large inputs. Each runs in a process of its own."""

import signal
import subprocess
import sys
import textwrap
import time

import cv2
import pytest

import pedcore

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import sys, numpy as np, pedcore
from pedcore.media.images.files import read_image
scene = read_image(pedcore.__path__[0] + "/data/demo.jpg")
def megabytes(field):
    return next(int(line.split()[1]) * 1024e-6 for line in open("/proc/self/status") if line.startswith(field))
"""


def command(script, *arguments):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)]


def figures(script, *arguments):
    return [float(word) for word in subprocess.check_output(command(script, *arguments)).split()]


@pytest.mark.parametrize("options", ["", "--filter motion --draw {}/drawn.mp4"], ids=["plain", "motion and draw"])
def test_memory_over_ten_thousand_frames(street, sized, at_most, tmp_path, options):
    count = sized(10_000, 100)
    scene = street(768, 576)
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (128, 176))
    for index in range(count):
        writer.write(scene[360:536, 290 + index % 30 :][:, :128].copy())
    writer.release()
    script = f"""
        from pedcore.cli import main
        from pedcore.outputs.tables import DetectionTable
        handle = DetectionTable.handle
        def watched(self, event):
            if hasattr(event, "frame") and event.frame.index in ({count // 10}, {count - 1}):
                print(megabytes("VmRSS"))
            handle(self, event)
        DetectionTable.handle = watched
        main(sys.argv[1:])
    """
    line = f"detect {tmp_path}/a.avi -q --threads 2 -o {tmp_path}/out.csv {options.format(tmp_path)}"
    early, late = figures(script, *line.split())
    # The allocator wanders by 2 MB either way, and an MP4 keeps its index of frames.
    at_most(late - early, 4, "MB more at frame 10,000 than at frame 1,000")


@pytest.mark.parametrize("given", ["array", "file"])
@pytest.mark.parametrize("model", ["default", "opencv-hog"])
def test_memory_of_48_megapixels(street, sized, at_most, tmp_path, model, given):
    width, height = sized((8000, 6000), (800, 600))
    path = str(tmp_path / "photo.jpg") if given == "file" else ""
    if path:
        cv2.imwrite(path, street(width, height))
    script = f"""
        detector = pedcore.Detector(sys.argv[1], threads=2, min_height=32 if sys.argv[1] == "default" else None)
        image = sys.argv[2] or np.pad(scene, ((0, {height} - 576), (0, {width} - 768), (0, 0)), "wrap")
        before = megabytes("VmRSS")
        detector(image)
        print(megabytes("VmHWM") - before)
    """
    (extra,) = figures(script, model, path)
    at_most(extra / 144, 2 if given == "array" else 3, "times the photo's bytes more")


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080)], ids=str)
@pytest.mark.parametrize("model", ["default", "opencv-hog"])
def test_a_repeated_call_touches_no_new_pages(at_most, model, size):
    """In a new process, since this one's allocator has learned to keep large blocks."""
    script = f"""
        import resource
        image, detector = np.resize(scene, (*{size[::-1]}, 3)), pedcore.Detector("{model}", threads=1)
        for call in range(12):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            detector(image)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    """
    at_most(figures(script)[0], 50, "page faults")


def test_time_grows_with_the_pixels(versus, street, sized):
    """The large picture's planes are too large to be kept from call to call, so the system clears them each time."""
    side = sized(500, 50)
    large, small, detector = street(12 * side, 8 * side), street(3 * side, 2 * side), pedcore.Detector(min_height=64)
    versus(
        lambda: detector(large),
        lambda: [detector(small) for _ in range(16)],
        "16 of a 16th the size",
        0.75,
        missed=0.72,
    )


@pytest.mark.parametrize("delay", [0.02, 0.4])
@pytest.mark.parametrize("options", [{}, {"model": "opencv-hog", "threads": 2}, {"filter": "saliency"}], ids=str)
def test_ctrl_c_on_100_megapixels(at_most, options, delay):
    script = f"""
        image = np.pad(scene, ((0, 10000 - 576), (0, 10000 - 768), (0, 0)), "wrap")
        detector = pedcore.Detector(min_height=40, **{options})
        try:
            print(flush=True)
            detector(image)
        except KeyboardInterrupt:
            print("stopped", flush=True)
    """
    with subprocess.Popen(command(script), stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        time.sleep(delay)
        pressed = time.perf_counter()
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "stopped\n"
        seconds = time.perf_counter() - pressed
    at_most(seconds, 1, "s")
