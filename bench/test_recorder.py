"""A day of a recorder's files: flat memory, and time in step with their number."""

import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import cv2
import pytest

import pedcore

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SCRIPT = """
import sys, time, pedcore
for _ in pedcore.count(sys.argv[1] + "/2027-01-04/00/00.00.avi", threads=1):
    pass
began = time.perf_counter()
rows = sum(1 for row in pedcore.count(sys.argv[1], lines=[(64, 0, 64, 176)], threads=1))
peak = next(int(line.split()[1]) * 1024e-6 for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(rows, time.perf_counter() - began, peak)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory, pytestconfig):
    """The seconds and peak megabytes for a tenth of a day and for all of it. A minute has four small frames."""
    folder, scene = tmp_path_factory.mktemp("recorder"), cv2.imread(f"{pedcore.__path__[0]}/data/demo.jpg")
    writer = cv2.VideoWriter(str(folder / "minute.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1 / 15, (128, 176))
    for step in range(4):
        writer.write(scene[360:536, 290 + 5 * step :][:, :128].copy())
    writer.release()
    figures = []
    for minutes in (2, 20) if pytestconfig.getoption("--once") else (144, 1440):
        for minute in range(minutes):
            path = folder / f"{minutes}/{datetime(2027, 1, 4) + timedelta(minutes=minute):%Y-%m-%d/%H/%M.%S}.avi"
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / "minute.avi", path)
        output = subprocess.check_output([sys.executable, "-c", SCRIPT, folder / str(minutes)])
        rows, seconds, megabytes = map(float, output.split())
        assert rows == minutes
        figures.append((seconds, megabytes))
    return figures


def test_time_for_ten_times_the_files(runs, at_most):
    at_most(runs[1][0] / runs[0][0], 12, "times as long")


def test_memory_for_ten_times_the_files(runs, at_most):
    at_most(runs[1][1] - runs[0][1], 5, "MB more")
