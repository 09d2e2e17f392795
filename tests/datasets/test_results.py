"""Results files, out and back in."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pedcore import Dataset, Detections, load_dataset
from pedcore.io.parsing.spreadsheet import cell_text, text_cell
from pedcore.io.results import Record, StreamWriter, YoloWriter, read_results, text_format, write_results
from pedcore.io.sample import Sample

TWO = Detections([[20, 10, 40, 80], [0.25, 1, 5, 9]], [0.999999999999, 0.25])
NOBODY = Detections(np.empty((0, 4)), [])
HEADER = "image,x,y,width,height,score\n"


def named(*names):
    return Dataset([Sample(name, size=(200, 100)) for name in names])


def written(format, records, **options):
    stream = io.StringIO()
    writer = StreamWriter(stream, text_format(format, **options))
    for record in records:
        writer.write(record)
    writer.close()
    return stream.getvalue()


@pytest.mark.parametrize("file", ["r.csv", "r.tsv", "r.jsonl", "r.json", "r.txt", "r"])
@pytest.mark.parametrize("video", [False, True])
def test_round_trip(tmp_path, file, video):
    names = ["=1+1.jpg", "sub/行人, é.JPG", "-a;b.png", "'@c.jpg"]
    data = Dataset([Sample(name, size=(200, 100), frame=i if video else None) for i, name in enumerate(names)])
    found = [TWO, TWO, NOBODY, TWO]
    write_results(tmp_path / file, data, found)
    for ours, back in zip(found, read_results(tmp_path / file, data), strict=True):
        np.testing.assert_allclose(back.xywh, ours.xywh, atol=1e-4)
        assert back.scores.tolist() == ours.scores.tolist()


def test_a_files_name_does_not_contradict_its_contents(tmp_path):
    write_results(tmp_path / "r.tsv", named("a.jpg"), [TWO], format="counts")
    assert (tmp_path / "r.tsv").read_text() == "image\tcount\na.jpg\t2\n"
    with pytest.raises(ValueError, match=r"no \.json file"):
        write_results(tmp_path / "r.json", named("a.jpg"), [TWO], format="csv")


def test_the_text_of_each_format():
    one = Detections([[20, 10, 40, 80]], [0.5])
    records = [Record("v.avi", NOBODY, frame=0, time=0.0), Record("v.avi", one, frame=2, time=0.08)]
    assert written("csv", records, video=True).splitlines() == [
        "image,x,y,width,height,score,frame,time",
        "v.avi,,,,,,0,0.0",
        "v.avi,20.0,10.0,40.0,80.0,0.5,2,0.08",
    ]
    assert written("counts", records, video=True) == "image,count,frame,time\nv.avi,0,0,0.0\nv.avi,1,2,0.08\n"
    assert written("mot", records) == "3,-1,21.00,11.00,40.0,80.0,0.5,-1,-1,-1\n"
    assert json.loads(written("jsonl", records[:1])) == {"image": "v.avi", "frame": 0, "time": 0, "detections": []}
    assert json.loads(written("coco", records[:1])) == []
    [entry] = json.loads(written("coco", [Record("val/000139.jpg", one)]))
    assert (entry["image_id"], entry["category_id"], entry["bbox"]) == (139, 1, [20, 10, 40, 80])


@pytest.mark.parametrize("format", ["csv", "jsonl", "counts", "coco", "mot"])
def test_each_record_is_flushed(tmp_path, format):
    record, path, layout = Record("a.jpg", TWO), tmp_path / "out", text_format(format)
    with path.open("w", newline="") as stream:
        StreamWriter(stream, layout).write(record)
        assert path.read_text() == layout.header + layout.text(record)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("=+-@' \t\n\",;aé", min_size=1))
def test_no_name_is_a_formula_and_every_name_comes_back(name):
    [cell] = next(csv.reader([text_cell(name)], skipinitialspace=True))
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert cell_text(cell) == name


@pytest.mark.parametrize("name", ["a.jpg", "pos/a.jpg", "C:\\photos\\a.jpg", "./A.JPG", "a.png", "a"])
def test_names_from_other_folders_and_systems(put, name):
    results = read_results(put("r.csv", f"{HEADER}{name},1,2,3,4,0.5\n"), named("b.jpg", "a.jpg", "sub/a.jpg"))
    assert [len(found) for found in results] == [0, 1, 0]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("r.csv", HEADER + "b.jpg,1,2,3,4,1\nz.jpg,1,2,3,4,1\n", "line 3: the data set has no image 'z.jpg'"),
        ("r.csv", HEADER + "z.jpg,,,,,\n", "line 2: the data set has no image"),
        ("r.csv", HEADER + "a.jpg,1,2,3,4,1\n", "could be 'x/a.jpg' or 'y/a.jpg'"),
        ("r.csv", HEADER + "z/a.jpg,1,2,3,4,1\n", "no image 'z/a.jpg'"),
        ("r.csv", HEADER + "p/b.jpg,1,2,3,4,1\nq/b.jpg,1,2,3,4,1\n", "line 3: .* cannot both be"),
        ("r.csv", HEADER + "b.jpg,1,2,3,4,\n", "line 2: the box has no score"),
        ("r.json", '[{"image_id": 9, "bbox": [1, 2, 3, 4], "score": 1}]', "entry 1: .* no image with the id 9"),
        ("r.json", '[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": NaN}]', "entry 1: score must be a finite"),
        ("r.jsonl", '{"image": "b.jpg", "detections": []}\n\n{"image"', "line 3: bad JSON"),
        ("r.jsonl", '{"image": "b.jpg", "detections": [{"x": 1}]}', "line 1: expected an object with 'y'"),
        ("r.txt", "4,-1,1,1,5,5,0.5\n", "line 1: the data set has no frame 4"),
    ],
)
def test_a_bad_result_is_reported_with_its_place(put, file, text, message):
    with pytest.raises(ValueError, match=rf"{file}.*{message}"):
        read_results(put(file, text), named("x/a.jpg", "y/a.jpg", "b.jpg"))


def test_other_classes_are_left_out_by_the_data_sets_own_ids(put):
    categories = [{"id": 1, "name": "car"}, {"id": 0, "name": "person"}]
    labels = {"images": [{"id": 0, "file_name": "a.jpg"}], "annotations": [], "categories": categories}
    data = load_dataset(put("labels.json", json.dumps(labels)))
    entries = [{"image_id": 0, "category_id": kind, "bbox": [1, 2, 3, 4], "score": kind / 2} for kind in (1, 0)]
    path = put("r.json", json.dumps(entries))
    assert read_results(path, data).scores.tolist() == [0]
    assert read_results(path, data, classes=1).scores.tolist() == [0.5]
    assert len(read_results(put("ours.json", written("coco", [Record("a.jpg", TWO)])), data)[0]) == 2


def test_video_results_go_by_frame(put):
    data = Dataset([Sample(f"{i}", frame=i) for i in (0, 10)])
    path = put("r.csv", written("csv", [Record("v.avi", TWO, frame=10, time=1.0)], video=True))
    assert [len(found) for found in read_results(path, data)] == [0, 2]


def test_yolo_files_stay_in_their_folder_and_are_not_overwritten(tmp_path):
    writer = YoloWriter(tmp_path / "out")
    writer.write(Record("/x/../a.jpg", TWO, size=(200, 100)))
    assert (tmp_path / "out/x/a.txt").read_text().startswith("0 0.2000000 0.5000000 0.2000000 0.8000000 0.99")
    with pytest.raises(ValueError, match="would share"):
        writer.write(Record("x/a.jpg", NOBODY, size=(200, 100)))
    assert [path.read_text().count("\n") for path in (tmp_path / "out/x").iterdir()] == [2]


@pytest.mark.parametrize("names", [[], ["a.jpg", "a.png", "b.jpg"]])
def test_yolo_namesakes_keep_their_suffixes(tmp_path, names):
    writer = YoloWriter(tmp_path, names=names)
    for name, found in {"a.jpg": TWO, "b.jpg": TWO[:1], "a.png": NOBODY}.items():
        writer.write(Record(name, found, size=(200, 100)))
    rows = {path.name: path.read_text().count("\n") for path in tmp_path.iterdir()}
    assert rows == {"a.jpg.txt": 2, "b.txt": 1, "a.png.txt": 0}


def test_mot_numbers_photos_by_name_whatever_order_the_labels_have(put):
    results = read_results(put("r.txt", "1,-1,2,3,30,60,0.9,-1,-1,-1"), named("10.jpg", "2.jpg"))
    assert [len(found) for found in results] == [0, 1]


@pytest.mark.parametrize("file", ["r.csv", "r.jsonl", "r.json", "r.txt"])
def test_a_trackers_ids_come_back(tmp_path, file):
    data = Dataset([Sample(f"v_{frame}", frame=frame) for frame in range(2)])
    write_results(tmp_path / file, data, [NOBODY, Detections(TWO.xywh, TWO.scores, ids=[7, 0])])
    back = read_results(tmp_path / file, data)[1:][0]
    assert (back.ids.tolist(), back.scores.tolist()) == ([7, 0], TWO.scores.tolist())
