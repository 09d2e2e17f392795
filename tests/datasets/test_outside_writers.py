"""Labels that other libraries wrote load to the boxes that those were given."""

import warnings

import numpy as np
import pytest

from pedcore import load_dataset

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import supervision as sv

CORNERS = {"a.jpg": [[20, 10, 60, 90], [100, 0, 200, 100], [5, 5, 15, 25]], "b.jpg": [], "c.jpg": [[0, 0, 10, 30]]}
CLASSES = {"a.jpg": [1, 0, 1], "b.jpg": [], "c.jpg": [1]}
PEOPLE = {"a.jpg": [[20, 10, 40, 80], [5, 5, 10, 20]], "b.jpg": [], "c.jpg": [[0, 0, 10, 30]]}


def detections(name):
    return sv.Detections(np.array(CORNERS[name], float).reshape(-1, 4), class_id=np.array(CLASSES[name], int))


@pytest.mark.parametrize("format", ["voc", "coco", "yolo", "csv"])
def test_supervision(put, tmp_path, format):
    annotations = {str(put(f"source/{name}")): detections(name) for name in CORNERS}
    theirs = sv.DetectionDataset(classes=["car", "person"], images=list(annotations), annotations=annotations)
    out = tmp_path / "out"
    if format == "voc":
        theirs.as_pascal_voc(str(out / "images"), str(out / "annotations"))
    elif format == "coco":
        theirs.as_coco(str(out / "images"), str(out / "annotations.json"))
    elif format == "yolo":
        theirs.as_yolo(str(out / "images"), str(out / "labels"), str(out / "data.yaml"))
    else:
        out = tmp_path / "source"
        with sv.CSVSink(str(out / "labels.csv")) as sink:
            for name in CORNERS:
                sink.append(detections(name), {"image": name})
        out /= "labels.csv"
    data = load_dataset(out, classes=1 if format == "csv" else None)
    # Its CSV has no row for an image without boxes.
    assert [sample.name for sample in data] == [name for name in PEOPLE if PEOPLE[name] or format != "csv"]
    for sample in data:
        np.testing.assert_allclose(sample.boxes, np.reshape(PEOPLE[sample.name], (-1, 4)), atol=0.01)
        assert sample.image.shape == (100, 200, 3)
