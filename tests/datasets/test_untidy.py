"""Data sets with gaps, repeats, namesakes and stale paths."""

import json

import pytest

from pedcore import Dataset, Detections, evaluate, load_dataset
from pedcore.io.results import read_results, write_results

BOX = [20, 10, 40, 80]
ROW = "0 0.2 0.5 0.2 0.8\n"
HEADER = "image,x,y,width,height"


def mot(*frames):
    return "".join(f"{frame},1,21,11,40,80,1,1,1\n" for frame in frames)


def voc(*boxes):
    corners = (f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>" for x, y, w, h in boxes)
    return (
        "<annotation>"
        + "".join(f"<object><name>person</name><bndbox>{c}</bndbox></object>" for c in corners)
        + "</annotation>"
    )


@pytest.mark.parametrize("heading", ["name", "cls", "type", "Object", "tag", "labels", "Kategorie"])
def test_a_class_column_is_found_whatever_its_heading(put, warns, heading):
    rows = ["a.jpg,20,10,40,80,box,person", "a.jpg,1,1,5,5,box,car", "a.jpg,1,1,6,6,box,car", "b.jpg,1,1,5,5,box,persn"]
    path = put("labels.csv", "\n".join([f"{HEADER},shape,{heading}", *rows]))
    with warns(r"other classes than people: 'persn' \(1\), 'car' \(2\)"):
        assert [sample.boxes.tolist() for sample in load_dataset(path)] == [[BOX], []]
    assert load_dataset(path, classes="car").people == 2


def test_columns_that_only_look_like_a_class(put):
    assert load_dataset(put("a.csv", f"{HEADER},type\na.jpg,1,2,3,4,rectangle")).people == 1
    assert load_dataset(put("a.csv", f"{HEADER},class,name\na.jpg,1,2,3,4,0,person\na.jpg,1,2,3,5,2,car")).people == 1
    with pytest.raises(ValueError, match=r"cannot tell which class is people.*car"):
        load_dataset(put("a.csv", f"{HEADER},type\na.jpg,1,2,3,4,car"))


def test_ignore_takes_every_region_whatever_its_class(put):
    data = load_dataset(put("a.csv", f"{HEADER}\na.jpg,1,2,3,4"))
    regions = f"{HEADER},label\na.jpg,1,1,5,5,poster\na.jpg,2,2,5,5,person\na.jpg,3,3,5,5,\na.jpg,3,3,0,5,\n"
    assert len(data.with_ignore(put("regions.csv", regions))[0].ignore) == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", f"{HEADER}\na.jpg,20,10,40,80\na.jpg,5,5,0,9\na.jpg,20,10,40,80"),
        ("a.txt", f"{ROW}0 0.5 0.5 0 0.1\n{ROW}"),
        ("gt.txt", mot(1, 1) + "1,2,5,5,0,9,1,1,1"),
    ],
)
def test_repeated_and_flat_boxes_are_left_out_and_named(put, tmp_path, caplog, name, text):
    put("a.jpg"), put(name, text)
    assert load_dataset(tmp_path).people == 1
    assert "a.jpg, a box is repeated" in caplog.text
    assert "a.jpg, a box or shape has no area" in caplog.text


def test_two_tracks_may_share_a_box(put):
    assert load_dataset(put("gt.txt", "1,1,1,1,5,5,1\n1,2,1,1,5,5,1")).people == 2


@pytest.mark.parametrize(("here", "gone"), [("train", "val"), ("cam1", "cam2")])
def test_a_missing_image_is_not_taken_from_another_folder(put, tmp_path, here, gone):
    put(f"images/{here}/a.jpg"), put(f"images/{gone}/b.jpg")
    assert load_dataset(put("a.csv", f"{HEADER}\n{gone}/a.jpg,1,2,3,4"))[0].path is None
    assert load_dataset(put("a.csv", f"{HEADER}\nC:\\old\\a.jpg,1,2,3,4"))[0].path is not None
    put(f"labels/{gone}/a.txt", ROW)
    with pytest.raises(ValueError, match=r"a\.txt has no image"):
        load_dataset(tmp_path, format="yolo")


def test_labels_in_a_folder_with_a_stray_picture(put, tmp_path):
    put("marks/a.xml", voc(BOX)), put("marks/overview.jpg")
    path = put("photos/a.jpg")
    assert [sample.path for sample in load_dataset(tmp_path)] == [path]


def test_faults_in_another_split_do_not_matter(put, tmp_path):
    put("data.yaml", "train: images/train\nval: images/val\nnames: [person]")
    put("images/val/a.jpg"), put("labels/val/a.txt", ROW), put("labels/train/gone.txt", ROW)
    put("images/train/b.jpg"), put("labels/train/b.txt", ROW + "damaged")
    for path in (tmp_path, tmp_path / "data.yaml"):
        assert load_dataset(path, split="val").people == 1


@pytest.mark.parametrize(
    "settings",
    [
        "path: ../sets/mine\nval: images/val",
        "path: {root}/sets/mine\nval: images/val",
        "path: {root}/sets\nval: mine/images/val",
        "val: {root}/sets/mine/images/val",
        "path: ..\\sets\\mine\nval: val.txt",
    ],
)
def test_data_yaml_leads_to_the_data(put, tmp_path, settings):
    for name in ("mine", "other"):
        put(f"sets/{name}/images/val/a.jpg")
        put(f"sets/{name}/labels/val/a.txt", ROW.replace("0", "1", 1) + "0 0.5 0.5 0.1 0.1")
    put("sets/mine/val.txt", "./images/val/a.jpg")
    index = put("configs/data.yaml", f"{settings.format(root=tmp_path)}\nnames: [no, person]")
    for data in (load_dataset(index), load_dataset(index, split="val"), load_dataset(index.parent)):
        assert [(sample.path.parts[-4], sample.boxes.round(4).tolist()) for sample in data] == [("mine", [BOX])]


def test_a_path_from_another_machine(put, tmp_path):
    index = put("data.yaml", "path: /content/gone\nval: images/val\nnames: [person]")
    with pytest.raises(ValueError, match=r"found no labels where .*data\.yaml leads"):
        load_dataset(index)
    put("images/val/a.jpg"), put("labels/val/a.txt", ROW)
    assert load_dataset(index, split="val").people == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cars.yaml", "names: [car, person]"),
        ("data.yaml", "val: other\nnames: [car, person]"),
        ("classes.txt", "car"),
        ("a.yaml", "names: ["),
    ],
)
def test_an_unrelated_index_above_is_not_used(put, tmp_path, name, text):
    put(name, text), put("other/b.jpg"), put("mine/images/a.jpg"), put("mine/labels/a.txt", ROW)
    assert load_dataset(tmp_path / "mine").people == 1


@pytest.mark.parametrize("length", ["5", '"5"', " '5' ; frames"])
def test_seqlength_however_written(put, tmp_path, length):
    put("gt/gt.txt", mot(1)), put("seqinfo.ini", f"[Sequence]\nseqLength={length}\n")
    assert len(load_dataset(tmp_path)) == 5


@pytest.mark.parametrize(
    ("labelled", "kept"),
    [((1, 31, 61, 121), (1, 31, 61, 91, 121)), ((5, 35), (5, 35)), ((1, 11, 36), (1, 11, 36)), ((1, 2, 90, 91), None)],
)
def test_frames_that_nobody_labelled_are_not_empty(put, tmp_path, caplog, labelled, kept):
    put("gt/gt.txt", mot(*labelled)), put("seqinfo.ini", "seqLength=130")
    data = load_dataset(tmp_path)
    assert tuple(sample.frame + 1 for sample in data) == (kept or tuple(range(1, 131)))
    assert ("are left out" in caplog.text) == bool(kept)
    # A detector's results are about every frame.
    report = evaluate(data, put("found.txt", mot(*range(1, 131))))
    assert (report.miss_rate[-1], len(report.thresholds)) == (0, len(data))


def test_extracted_frames_with_a_label_file_for_every_fifth(put, tmp_path, warns):
    for number in range(15):
        put(f"{number}.jpg")
    for number in (0, 5, 10):
        put(f"{number}.xml", voc(BOX))
    with warns("left out 12 frames"):
        assert [sample.name for sample in load_dataset(tmp_path)] == ["0.jpg", "5.jpg", "10.jpg"]


@pytest.mark.parametrize(
    ("name", "first", "frames"),
    [("frame_{:06d}", 0, [1, 2]), ("clip_{}", 1, [0, 1, 2, 3]), ("clip_{:06d}", 1, [0, 1, 2, 3])],
)
def test_yolo_labels_of_a_video(put, tmp_path, clip, name, first, frames):
    for frame in (1, 2):
        put(f"labels/{name.format(frame + first)}.txt", ROW)
    data = load_dataset(tmp_path / "labels", images=clip(4))
    assert [round(sample.image.mean() / 20) for sample in data] == [sample.frame for sample in data] == frames
    assert [sample.frame for sample in data if sample.boxes.round(4).tolist() == [BOX]] == [1, 2]
    for frame in (1, 2):
        put(f"run/clip_{frame + 1}.txt", f"{ROW.strip()} 0.5")
    assert evaluate(data, tmp_path / "run").average_precision == 1


def test_a_videos_results_as_labels(put, clip):
    clip(3)
    data = load_dataset(put("a.csv", f"{HEADER},frame\nclip.avi,,,,,0\nclip.avi,20,10,40,80,2"))
    assert [(round(sample.image.mean() / 20), len(sample.boxes)) for sample in data] == [(0, 0), (2, 1)]


@pytest.mark.parametrize("file", ["r.csv", "r.jsonl", "r.json", "r"])
def test_several_sequences(put, tmp_path, clip, file):
    put("set/one/gt/gt.txt", mot(1)), put("set/one/img1/000001.jpg"), put("set/one/img1/000002.jpg")
    put("set/two/gt/gt.txt", mot(2))
    clip(2, "set/two/two.avi")
    data = load_dataset(tmp_path / "set")
    assert [(sample.sequence, len(sample.boxes)) for sample in data] == [("one", 1), ("one", 0), ("two", 0), ("two", 1)]
    put("tracker/one.txt", mot(1)), put("tracker/two.txt", mot(2))
    assert evaluate(data, tmp_path / "tracker").average_precision == 1
    write_results(tmp_path / file, data, [Detections(sample.boxes) for sample in data])
    assert evaluate(data, tmp_path / file).average_precision == 1
    with pytest.raises(ValueError, match=r"several sequences \(one, two\)"):
        read_results(put("all.txt", mot(1)), data)


@pytest.mark.parametrize(
    ("rows", "remark"),
    [
        ([], "holds no detections"),
        (["a.jpg,1,2,3,4,0.01"], r"nothing on 1 of the data set's 2 images, such as b.jpg"),
        (["a.jpg,1,2,3,4,0.5", "b.jpg,,,,,"], "the lowest score is 0.5, so the results seem cut"),
        (["a.jpg,1,2,3,4,0.01", "b.jpg,1,2,3,4,0.01"] * 2, r"2 row\(s\) repeat"),
    ],
)
def test_results_that_would_score_badly_say_why(put, warns, rows, remark):
    data = load_dataset(put("a.csv", f"{HEADER}\na.jpg,1,2,3,4\nb.jpg,1,2,3,4"))
    with warns(remark):
        assert evaluate(data, put("r.csv", "\n".join([f"{HEADER},score", *rows]))).fppi.max(initial=0) == 0


def test_whole_results_draw_no_remark(data_dir, caplog):
    evaluate(data_dir / "inria/Test", data_dir / "inria/acf-test-detections.csv")
    assert caplog.messages == []


def test_frames_are_put_in_order_whatever_a_tool_did_to_their_names(put):
    names = ["0a1b2c3d-door_frame_000060.jpg", "photo.jpg", "ff1b2c3d-door_frame_000030.jpg"]
    document = {"images": [{"id": n, "file_name": name} for n, name in enumerate(names)], "annotations": []}
    data = load_dataset(put("a.json", json.dumps(document)))
    assert [(sample.sequence, sample.frame) for sample in data] == [("door", 30), ("door", 60), (None, None)]


def test_names_with_two_suffixes_or_a_hash(put, tmp_path):
    paths = [put(f"images/{name}") for name in ("0a1b2c3d-c.jpg", "a.jpg.png", "b.jpg")]
    for stem in ("a.jpg", "b.jpg", "ff1b2c3d__0a1b2c3d-c"):
        put(f"labels/{stem}.txt", ROW)
    assert [(sample.path, len(sample.boxes)) for sample in load_dataset(tmp_path)] == [(path, 1) for path in paths]
    put("labels/ff1b2c3d-c.txt", ROW)
    with pytest.raises(ValueError, match=r"ff1b2c3d-c\.txt has no image"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(("name", "labels"), [("1.txt", ROW), ("1.xml", voc(BOX)), ("gt.txt", mot(1))])
def test_reports_among_the_photos_are_no_empty_photos(put, tmp_path, name, labels):
    put("1.jpg"), put("2.jpg"), put(name, labels)
    report = evaluate(tmp_path, [Detections([BOX]), Detections([BOX])])
    report.plot(tmp_path / "0-curve.png")
    report.contact_sheet(tmp_path / "mistakes.jpg"), report.contact_sheet(tmp_path / "mistakes.png")
    put("door.report.jpg")
    assert [(sample.name, len(sample.boxes)) for sample in load_dataset(tmp_path)] == [("1.jpg", 1), ("2.jpg", 0)]


def test_a_labelled_photo_may_be_named_like_a_report(put, tmp_path):
    put("police.report.jpg"), put("police.report.txt", ROW)
    assert [sample.path.name for sample in load_dataset(tmp_path)] == ["police.report.jpg"]


@pytest.mark.parametrize(("stored", "typed"), [(" ", "\N{NO-BREAK SPACE}"), ("\N{NARROW NO-BREAK SPACE}", " ")])
def test_a_name_fits_whichever_kind_of_space_it_has(put, stored, typed):
    photo = put(f"9.41{stored}AM.jpg")
    table = put("boxes.csv", f"{HEADER},score\n9.41{typed}AM.jpg,20,10,40,80,1\n")
    assert load_dataset(table)[0].path == photo
    assert read_results(table, Dataset.from_lists([photo], [[]]))[0].xywh.tolist() == [BOX]


def test_a_folder_whose_table_lacks_a_column_leads_to_the_cause(put, tmp_path):
    table = put("boxes.csv", "image,x,y,width\na.jpg,1,2,3\n")
    with pytest.raises(ValueError, match="pass a label file itself"):
        load_dataset(tmp_path)
    with pytest.raises(ValueError, match="no header that names image,x,y,width,height"):
        load_dataset(table)
