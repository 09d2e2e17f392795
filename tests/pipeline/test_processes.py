"""Detection among threads, child processes, signals and memory limits."""

import multiprocessing
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pedcore
from footage import walker

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and memory limits")


def test_eight_threads_share_a_detector():
    detector, images = pedcore.Detector(threads=2, filter="saliency"), [walker(step) for step in range(32)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(detector, images))
    assert [found.scores.tolist() for found in together] == [detector(image).scores.tolist() for image in images]
    assert all(map(len, together))


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_child_process(method, photo):
    detector = pedcore.Detector(threads=2)
    expected = detector(photo)  # first, so that a child is forked from a process that has used its threads
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert np.array_equal(pool.apply_async(detector, [photo]).get(60).xywh, expected.xywh)


@linux
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_reaches_a_call_that_would_take_minutes(threads):
    script = f"""
        import numpy as np, pedcore, threading
        image = np.random.default_rng(0).integers(0, 256, (3000, 3000), np.uint8)
        detector = pedcore.Detector("opencv-hog", scale=1.005, stride=2, threads={threads})
        threading.Timer(0.3, print, ["busy"], {{"flush": True}}).start()
        try:
            detector(image)
        except KeyboardInterrupt:
            print(len(pedcore.detect(image[:200, :200])), "after")
    """
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(script)], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "busy\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=10)[0] == "0 after\n"
        finally:
            child.kill()


@linux
def test_absurd_requests_are_refused_under_a_memory_cap():
    script = """
        import resource, numpy as np, pedcore
        pedcore.detect(np.zeros((200, 200), np.uint8), threads=1)
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 100 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for shape, dtype, options in [
            ((16000, 16000, 3), np.uint8, {}),
            ((16000, 16000), np.float32, {}),
            ((480, 640), np.uint8, {"min_height": 1}),
            ((480, 640), np.uint8, {"model": "cascade", "scale": 1.00001}),
            ((12000, 12000), np.uint8, {"min_height": 8}),
        ]:
            try:
                print(pedcore.detect(np.broadcast_to(dtype(0), shape), threads=1, **options))
            except ValueError as error:
                print(error)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    messages = subprocess.run(command, capture_output=True, text=True, check=True, timeout=20).stdout.splitlines()
    for message, word in zip(messages, ["250 megapixels"] * 2 + ["min_height", "scale", "min_height"], strict=True):
        assert word in message
        assert "limit" in message or "at least" in message
