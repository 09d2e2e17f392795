import cv2
import pytest

from pedcore import opencv


@pytest.fixture(autouse=True)
def _one_thread():
    """OpenCV's order is fixed only on one thread."""
    before = opencv.getNumThreads(), cv2.getNumThreads()
    opencv.setNumThreads(1)
    yield
    opencv.setNumThreads(before[0])
    cv2.setNumThreads(before[1])


@pytest.fixture(params=[1, 2, 7])
def threads(request, _one_thread):
    """Gives pedcore this many threads, and leaves OpenCV one."""
    opencv.setNumThreads(request.param)
    cv2.setNumThreads(1)


@pytest.fixture
def people():
    """pedcore's default people detector, and OpenCV's."""
    pair = opencv.HOGDescriptor(), cv2.HOGDescriptor()
    for hog in pair:
        hog.setSVMDetector(hog.getDefaultPeopleDetector())
    return pair
