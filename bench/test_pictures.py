"""From a file or a deep array to pixels, and from a phone's JPEG file to boxes."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

import pedcore
from pedcore.media.images import as_picture, as_pixels

PHONE = (4032, 3024)


@pytest.mark.parametrize("orientation", [1, 6], ids=["as stored", "turned"])
def test_a_12_megapixel_jpeg_to_boxes(versus, street, yolo, tmp_path, orientation):
    path, exif, detector = tmp_path / "photo.jpg", Image.Exif(), pedcore.Detector()
    exif[0x0112] = orientation
    # With a sensor's grain, the file has 2 MB. Enlarged pixels alone would decode too quickly.
    grainy = street(*PHONE)[..., ::-1] + np.random.default_rng(0).normal(0, 3, (*PHONE[::-1], 1))
    Image.fromarray(np.rot90(grainy.clip(0, 255).astype(np.uint8), orientation == 6)).save(path, quality=90, exif=exif)
    side = max(detector.least_size(PHONE))
    assert len(detector(path)) >= 5
    versus(
        lambda: detector(path), lambda: yolo(cv2.imread(str(path)), side), "imread, YOLO11n", 2.5, missed=2.3, budget=1
    )


def test_decoding_less_costs_under_half_a_point(data_dir, sized, at_most, tmp_path):
    data = pedcore.load_dataset(data_dir / "coco/people.json", images=data_dir / "coco/images")[:: sized(3, 200)]
    detector = pedcore.Detector(threshold=0.001)

    def both_ways(index):
        sample, path = data[index], tmp_path / f"{index}.jpg"
        zoom = (np.prod(PHONE) / np.prod(sample.size)) ** 0.5
        large = cv2.resize(sample.image[..., ::-1], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(path), large, [cv2.IMWRITE_JPEG_QUALITY, 90])
        results = detector(cv2.imread(str(path))), detector(path)
        path.unlink()
        return [pedcore.Detections(found.xywh / zoom, found.scores) for found in results]

    with ThreadPoolExecutor(4) as pool:
        whole, drafted = map(list, zip(*pool.map(both_ways, range(len(data))), strict=True))
    whole, drafted = (pedcore.evaluate(data, each, progress=False).average_precision for each in (whole, drafted))
    print(f"AP: {whole:.2%} decoded whole, {drafted:.2%} decoded small")
    assert whole > sized(0.655, 0)
    at_most(100 * (whole - drafted), 0.5, "points of AP lost")


def test_a_small_jpeg_to_planes(versus, street, tmp_path):
    path = str(tmp_path / "photo.jpg")
    cv2.imwrite(path, street(640, 480))
    versus(lambda: as_picture(path).planes((640, 480)), lambda: cv2.imread(path), "imread", target=0.8)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 1023), (np.float32, 1)], ids=["10 bits", "floats"])
def test_a_deep_frame_to_bytes(versus, street, dtype, white):
    deep = (street(1920, 1080) / 255 * white).astype(dtype)
    target = 1 if white == 1 else 2.5  # Floats are checked, which the peer leaves out.

    def with_numpy():
        return (deep * np.float32(255 / white)).round().astype(np.uint8)

    versus(lambda: as_pixels(deep), with_numpy, "NumPy", target)
