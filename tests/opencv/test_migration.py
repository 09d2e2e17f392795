"""Changing the import is the whole migration: on OpenCV 4, on OpenCV 5, and with no OpenCV."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from pedcore import opencv

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))


def run(source, folder, *arguments, first_on_path=None):
    path = os.pathsep.join(filter(None, [first_on_path, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-W", "error", "-c", source, *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def migrated(program):
    source = program.read_text()
    assert source.count("import cv2\n") == 1
    return source.replace("import cv2\n", "import pedcore.opencv as cv2\n")


@pytest.fixture(scope="module", params=PROGRAMS, ids=lambda path: path.stem)
def original(request, tmp_path_factory, photo_path):
    """A program written for cv2, and what it prints there."""
    output = run(request.param.read_text(), tmp_path_factory.mktemp("cv2"), photo_path)
    assert output.count("\n") >= 3
    return request.param, output


def test_programs_print_the_same(original, tmp_path, photo_path):
    program, output = original
    assert run(migrated(program), tmp_path, photo_path) == output


@pytest.fixture(scope="module")
def opencv_5():
    if folder := os.environ.get("PEDCORE_OPENCV5"):
        assert run("import cv2; print(cv2.__version__[0])", folder, first_on_path=folder) == "5\n"
        return folder
    hint = "set PEDCORE_OPENCV5 to a folder made by: pip install --no-deps --target FOLDER 'opencv-python-headless>=5'"
    return pytest.fail(hint) if os.environ.get("CI") else pytest.skip(hint)


def test_programs_print_the_same_on_opencv_5(opencv_5, original, tmp_path, photo_path):
    program, output = original
    assert run(migrated(program), tmp_path, photo_path, first_on_path=opencv_5) == output


def test_without_opencv(tmp_path):
    source = """
import sys
sys.modules["cv2"] = None  # Importing it now fails as if it were not installed.
import numpy as np
import pedcore.opencv as cv2
cv2.setNumThreads(2)
hog = cv2.HOGDescriptor()
hog.setSVMDetector(hog.getDefaultPeopleDetector())
hog.save("hog.yml")
print(cv2.HOGDescriptor("hog.yml").detectMultiScale(np.zeros((128, 64), np.uint8), -7, groupThreshold=0)[1].round(3))
print(cv2.groupRectangles([(0, 0, 10, 10), (2, 2, 10, 10)], 1)[0])
try:
    hog.compute(None)
except cv2.error:
    print("refused")
try:
    cv2.imread
except AttributeError as error:
    print("pip install" in str(error))
"""
    assert run(source, tmp_path).splitlines() == ["[-6.666]", "[[ 1  1 10 10]]", "refused", "True"]


def test_opencv_loads_only_for_its_own_names(tmp_path):
    source = """
import sys, numpy, pedcore.opencv as cv2
cv2.HOGDescriptor().compute(numpy.zeros((128, 64), numpy.uint8))
print("cv2" in sys.modules, "yaml" in sys.modules)
from pedcore.opencv import *
print(imread is sys.modules["cv2"].imread, HOGDescriptor is cv2.HOGDescriptor)
"""
    assert run(source, tmp_path) == "False False\nTrue True\n"


def test_every_other_name_is_opencvs():
    ours = {"groupRectangles", "setNumThreads", "getNumThreads"}
    for name in ["__version__", *(name for name in dir(cv2) if not name.startswith("_"))]:
        if name not in ours and not name.upper().startswith("HOGDESCRIPTOR"):
            assert getattr(opencv, name) is getattr(cv2, name)
    assert not hasattr(opencv, "no_such_name")


def test_one_except_clause_catches_both_libraries():
    with pytest.raises(opencv.error):
        opencv.resize(None, (0, 0))
    with pytest.raises(cv2.error, match="img is None") as caught:
        opencv.HOGDescriptor().compute(None)
    assert caught.value.msg == str(caught.value)
