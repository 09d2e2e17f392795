"""Exports of labelling tools, laid out as each tool's documentation and source describe them."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

from pedcore import Dataset, evaluate, load_dataset
from pedcore.io.results import read_results

BOX = [20, 10, 40, 80]
ROW = "0.2 0.5 0.2 0.8"  # BOX, in the 200 x 100 picture of `put`
CORNERS = 'xtl="20" ytl="10" xbr="60" ybr="90"'


def boxes_of(data):
    return {sample.name: sample.boxes.round(4).tolist() for sample in data}


def cvat(body, meta=""):
    return f"<annotations><version>1.1</version><meta>{meta}</meta>\n{body}</annotations>"


@pytest.mark.parametrize(
    "shape",
    [
        f'<box label="person" {CORNERS}/>',
        '<box label="person" xtl="0" ytl="30" xbr="80" ybr="70" rotation="90.00"/>',
        '<polygon label="person" points="20,10;60,50;30,90"/>',
        '<polygon label="person" group_id="1" points="20,10;30,50;30,90"/>'
        '<mask label="person" group_id="1" rle="0, 1" left="50" top="20" width="10" height="5"/>',
        '<ellipse label="person" cx="40" cy="50" rx="40" ry="20" rotation="90"/>',
        '<skeleton label="person"><points label="a" outside="0" points="20,10"/>'
        '<points label="b" outside="1" points="0,0"/><points label="c" outside="0" points="60,90"/></skeleton>',
    ],
)
def test_cvat_for_images(put, tmp_path, shape):
    crowd = '<box label="person" xtl="1" ytl="1" xbr="3" ybr="3"><attribute name="ignore">true</attribute></box>'
    others = f'<tag label="night"/><box label="car" {CORNERS}/>{crowd}'
    images = f'<image name="x/a.jpg" width="200" height="100">{shape}{others}</image><image name="y/a.jpg"/>'
    put("annotations.xml", cvat(images))
    paths = [put(f"images/{folder}/a.jpg") for folder in "xy"]
    data = load_dataset(tmp_path)
    assert boxes_of(data) == {"x/a.jpg": [BOX], "y/a.jpg": []}
    assert ([sample.path for sample in data], data[0].ignore.tolist()) == (paths, [[1, 1, 2, 2]])


def test_cvat_project_has_subsets(put, tmp_path):
    box = f'<box label="person" {CORNERS}/>'
    put("annotations.xml", cvat(f'<image name="a.jpg" subset="Train"/><image name="a.jpg" subset="Test">{box}</image>'))
    _, path = put("images/Train/a.jpg"), put("images/Test/a.jpg")
    [sample] = load_dataset(tmp_path, split="test")
    assert (sample.path, sample.boxes.tolist()) == (path, [BOX])


@pytest.mark.parametrize("with_images", [False, True])
def test_cvat_for_video_has_only_the_tasks_frames(put, tmp_path, clip, with_images):
    meta = "<job><start_frame>2</start_frame><stop_frame>8</stop_frame><frame_filter>step=3</frame_filter></job>"
    shapes = "".join(f'<box frame="{frame}" outside="{int(frame == 8)}" {CORNERS}/>' for frame in (2, 5, 8))
    put("export/annotations.xml", cvat(f'<track id="0" label="person">{shapes}</track>', meta))
    for frame in (2, 5, 8) * with_images:
        Image.new("L", (200, 100), 20 * frame).save(put(f"export/images/frame_{frame:06d}.PNG"))
    data = load_dataset(tmp_path / "export", images=None if with_images else clip(10))
    assert [(s.frame, round(s.image.mean() / 20), len(s.boxes)) for s in data] == [(2, 2, 1), (5, 5, 1), (8, 8, 0)]


def test_cvat_mot_names_its_classes_and_counts_pixels_from_zero(put, tmp_path):
    for task, names, person in [("one", "car\nperson", 2), ("two", "person\ncar", 1)]:
        put(f"{task}/img1/000001.jpg")
        put(f"{task}/gt/labels.txt", names)
        put(f"{task}/gt/gt.txt", f"1,1,20,10,40,80,1,{person},1.0\n1,2,5,5,9,9,1,{3 - person},1.0\n")
        [sample] = load_dataset(tmp_path / task)
        assert (sample.boxes.tolist(), len(sample.ignore)) == ([BOX], 0)
    assert boxes_of(load_dataset(tmp_path)) == {"one/img1/000001.jpg": [BOX], "two/img1/000001.jpg": [BOX]}


@pytest.mark.parametrize("track", ["", " 0", " 1", " 7"])
def test_cvat_ultralytics_yolo(put, tmp_path, track):
    put("data.yaml", "names:\n  0: car\n  1: person\npath: .\ntrain: train.txt\n")
    put("train.txt", "data/images/train/a.jpg\ndata/images/train/b.jpg\n")
    put("labels/train/a.txt", f"1 {ROW}{track}\n0 0.5 0.5 0.1 0.1\n")
    put("images/train/a.jpg"), put("images/train/b.jpg")
    for path in (tmp_path, tmp_path / "data.yaml"):
        assert boxes_of(load_dataset(path)) == {"a.jpg": [BOX], "b.jpg": []}


def test_cvat_coco_with_keypoints_beside_it_and_a_turned_box(put, tmp_path):
    turned = {"image_id": 1, "category_id": 1, "bbox": [0, 30, 80, 40], "attributes": {"rotation": 90.0}}
    document = {"categories": [{"id": 1, "name": "person"}], "images": [{"id": 1, "file_name": "a.jpg"}]}
    put("annotations/instances_Test.json", json.dumps(document | {"annotations": [turned]}))
    put("annotations/person_keypoints_Test.json", json.dumps(document | {"annotations": []}))
    _, path = put("images/Train/a.jpg"), put("images/Test/a.jpg")
    data = load_dataset(tmp_path)
    assert (boxes_of(data), data[0].path) == ({"a.jpg": [BOX]}, path)


def test_cvat_datumaro(put, tmp_path):
    shapes = [{"type": "bbox", "label_id": 1, "bbox": BOX}, {"type": "label", "label_id": 0}]
    shapes.append({"type": "polygon", "label_id": 0, "points": [1, 1, 9, 1, 5, 5]})
    categories = {"label": {"labels": [{"name": "car"}, {"name": "person"}]}}
    put(
        "annotations/default.json",
        json.dumps({"categories": categories, "items": [{"id": "a", "annotations": shapes}]}),
    )
    put("images/default/a.jpg")
    assert boxes_of(load_dataset(tmp_path)) == {"a.jpg": [BOX]}


def test_labelme_xml(put, tmp_path):
    points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(20, 10), (60, 10), (60, 90)])
    objects = [f"<object><name>person</name><deleted>{d}</deleted><polygon>{points}</polygon></object>" for d in "01"]
    put(
        "default/a.xml",
        f"<annotation><filename>a.jpg</filename>{''.join(objects).replace('>20<', '>20.0<', 1)}</annotation>",
    )
    put("default/a.jpg")
    assert boxes_of(load_dataset(tmp_path)) == {"a.jpg": [BOX]}


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([("rectangle", [[60, 90], [20, 10]], None)], [BOX]),
        ([("rectangle", [[20, 10], [60, 10], [60, 90], [20, 90]], None)], [BOX]),
        ([("circle", [[50, 50], [53, 54]], None)], [[45, 45, 10, 10]]),
        ([("polygon", [[20, 10], [30, 10], [25, 90]], 0), ("mask", [[50, 20], [60, 30]], 0)], [BOX]),
        ([("polygon", [[0, 0], [2, 0], [1, 1]], None), ("mask", [[20, 10], [60, 90]], None)], [[0, 0, 2, 1], BOX]),
        ([("line", [[0, 0], [9, 9]], None)], []),
    ],
)
def test_labelme(put, tmp_path, shapes, expected):
    listed = [{"label": "person", "shape_type": form, "points": at, "group_id": group} for form, at, group in shapes]
    listed.append({"label": "__ignore__", "points": [[1, 1], [3, 1], [3, 3]]})
    put("labels/a.json", json.dumps({"imageData": "A" * 20000, "imagePath": "..\\photos\\a.jpg", "shapes": listed}))
    put("photos/a.jpg"), put("photos/b.jpg")
    data = load_dataset(tmp_path)
    assert (boxes_of(data), data[0].ignore.tolist()) == ({"a.jpg": expected, "b.jpg": []}, [[1, 1, 2, 2]])


def test_labelme_to_voc_has_previews_of_the_same_names(put, tmp_path):
    box = "<xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>90</ymax>"
    put("Annotations/a.xml", f"<annotation><object><name>person</name><bndbox>{box}</bndbox></object></annotation>")
    path, _ = put("JPEGImages/a.jpg"), put("AnnotationsVisualization/a.jpg")
    assert [sample.path for sample in load_dataset(tmp_path)] == [path]


SIZE = {"original_width": 200, "original_height": 100}
PERCENT = {"x": 10, "y": 10, "width": 20, "height": 80}


@pytest.mark.parametrize(
    "results",
    [
        [SIZE | {"value": PERCENT | {"rectanglelabels": ["Person"]}}],
        [{"value": PERCENT | {"rectanglelabels": ["Person"]}}],
        [
            SIZE
            | {"value": {"x": 30, "y": 10, "width": 40, "height": 40, "rotation": 90, "rectanglelabels": ["Person"]}}
        ],
        [SIZE | {"value": {"points": [[10, 10], [30, 50], [20, 90]], "polygonlabels": ["Person"]}}],
        [SIZE | {"id": "r", "value": PERCENT}, SIZE | {"id": "r", "value": PERCENT | {"labels": ["Person"]}}],
    ],
)
@pytest.mark.parametrize("address", ["/data/upload/1/0a1b2c3d-a b.jpg", "/data/local-files/?d=photos/a%20b.jpg"])
def test_label_studio_json(put, tmp_path, warns, results, address):
    car, choice = SIZE | {"value": PERCENT | {"x": 0, "rectanglelabels": ["Car"]}}, {"value": {"choices": ["day"]}}
    annotations = [{"result": []}, {"result": [*results, car, choice]}, {"result": [], "was_cancelled": True}]
    waiting = {"data": {"image": "b.jpg"}, "annotations": [], "predictions": [{"result": results}]}
    put("project-1.json", json.dumps([{"annotations": annotations, "data": {"image": address}}, waiting]))
    put("photos/a b.jpg"), put("photos/b.jpg")
    with warns(r"1 task\(s\) that nobody has submitted, such as b.jpg"):
        assert boxes_of(load_dataset(tmp_path)) == {"a b.jpg": [BOX]}


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_label_studio_flat_exports(put, tmp_path, suffix):
    regions = [PERCENT | SIZE | {"rectanglelabels": ["person"]}]
    tasks = [{"annotation_id": n, "image": f"/data/upload/1/0a1b2c3d-{n}.jpg", "lead_time": 1} for n in (1, 2)]
    text = io.StringIO()
    table = csv.DictWriter(text, ["annotation_id", "image", "label", "lead_time"])
    table.writeheader()
    table.writerows([tasks[0] | {"label": json.dumps(regions)}, tasks[1]])
    put(
        f"project{suffix}",
        text.getvalue() if suffix == ".csv" else json.dumps([tasks[0] | {"label": regions}, tasks[1]]),
    )
    put("1.jpg"), put("2.jpg")
    assert boxes_of(load_dataset(tmp_path)) == {"1.jpg": [BOX], "2.jpg": []}


@pytest.mark.parametrize("prefix", ["", "0a1b2c3d-", "12345678__"])
def test_label_studio_yolo_with_the_original_photos(put, tmp_path, prefix):
    put(f"export/labels/{prefix}a.txt", f"5 {ROW}\n0 0.5 0.5 0.1 0.1")
    put("export/classes.txt", "car\nperson\n")
    put("export/notes.json", json.dumps({"categories": [{"id": 0, "name": "car"}, {"id": 5, "name": "person"}]}))
    put("photos/a.jpg")
    assert boxes_of(load_dataset(tmp_path / "export", images=tmp_path / "photos")) == {"a.jpg": [BOX]}


def test_crowdhuman(put, tmp_path):
    boxes = [
        {"tag": "person", "fbox": BOX, "vbox": [20, 10, 40, 20], "extra": {"occ": 1}, "head_attr": {"ignore": 1}},
        {"tag": "person", "fbox": [1, 1, 2, 2], "vbox": [1, 1, 2, 2], "extra": {"ignore": 1}},
        {"tag": "mask", "fbox": [5, 5, 9, 9], "vbox": [5, 5, 9, 9]},
    ]
    put("annotation_val.odgt", json.dumps({"ID": "1,a", "gtboxes": boxes}) + "\n")
    put("annotation_train.odgt", json.dumps({"ID": "2,b", "gtboxes": []}))
    put("Images/1,a.jpg"), put("Images/2,b.jpg")
    [sample] = load_dataset(tmp_path, split="val")
    assert (sample.boxes.tolist(), sample.visibility.tolist(), len(sample.ignore)) == ([BOX], [0.25], 2)


def test_roboflows_parent_category_is_not_the_people(put):
    def labels(child):
        categories = [{"id": 0, "name": "people", "supercategory": "none"}]
        categories.append({"id": 1, "name": child, "supercategory": "people"})
        annotations = [{"image_id": 0, "category_id": 1, "bbox": BOX}]
        document = {"categories": categories, "images": [{"id": 0, "file_name": "a.jpg"}], "annotations": annotations}
        return put("_annotations.coco.json", json.dumps(document))

    assert load_dataset(labels("person")).class_ids == {"coco": [1]}
    with pytest.raises(ValueError, match=r"choose with classes= from: worker \(1\)"):
        load_dataset(labels("worker"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", cvat('<image name="a.jpg">\n<box label="person" xtl="1"/></image>'), "line 3: 'ytl' is missing"),
        ("a.xml", cvat("<track/>", "<project><tasks><task/><task/></tasks></project>"), "several videos"),
        ("a.json", '{"shapes": [{"label": "person", "points": [[1, NaN]]}]}', "shape 1: .* finite"),
        ("a.json", '{"shapes": [3]}', "shape 1: a value has the wrong form"),
        ("a.json", '[{"annotations": [], "data": {"video": "a.mp4"}}]', "task 1: it names no picture"),
        ("a.odgt", '\n{"ID": "a"}', "line 2: 'gtboxes' is missing"),
        ("a.zip", "", "unpack it"),
    ],
)
def test_what_cannot_be_read_is_named(put, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        load_dataset(put(name, content))


@pytest.mark.parametrize("seed", range(30))
def test_every_row_that_ultralytics_saves(put, tmp_path, seed):
    random = np.random.default_rng(seed)
    size = random.uniform(0.03, 0.5, 2)
    centre = random.uniform(size / 2, 1 - size / 2)
    points = centre + random.uniform(-0.5, 0.5, (17, 2)) * size
    seen = random.random((17, 1)) ** 0.3
    turns = np.arange(count := 4 * random.integers(1, 16)) * 2 * np.pi / count
    rows = [
        [*centre, *size],
        [*centre, *size, *np.hstack([points, seen]).flat],
        [*centre, *size, *np.hstack([points * (seen > 0.5), seen]).flat],
        [*centre, *size, *points.flat],
        list((centre - np.column_stack([np.sin(turns), np.cos(turns)]) * size / 2).flat),
    ]
    data = Dataset.from_lists([put("a.jpg")], [[]])
    for row in rows:
        for track in ([], [1], [12]):
            put("labels/a.txt", " ".join(f"{value:g}" for value in [0, *row, 0.625, *track]))
            [found] = read_results(tmp_path / "labels", data)
            np.testing.assert_allclose(
                found.xywh, [np.hstack([centre - size / 2, size]) * (200, 100, 200, 100)], atol=0.01
            )
            assert (found.scores.tolist(), [] if found.ids is None else found.ids.tolist()) == ([0.625], track)
        put("labels/a.txt", "\n".join(" ".join(f"{value:g}" for value in [0, *row, track]) for track in (1, 12)))
        [found] = read_results(tmp_path / "labels", data)
        np.testing.assert_allclose(found.xywh[:, 2:], [size * (200, 100)] * 2, atol=0.01)
        assert (found.scores.tolist(), found.ids.tolist()) == ([1, 1], [1, 12])


def test_results_without_scores_are_scored_and_remarked_on(put, tmp_path, warns):
    data = Dataset.from_lists([put("a.jpg"), put("b.jpg")], [[BOX], [BOX]])
    put("labels/a.txt", "0 0.1 0.1 0.3 0.1 0.3 1 0.1 1\n")  # an outline that ends at the foot of the picture
    put("labels/b.txt", f"0 {ROW}\n0 0.8 0.5 0.1 0.1\n")
    with warns("no scores .* save_conf=True"):
        report = evaluate(data, tmp_path / "labels")
    np.testing.assert_allclose(report.results.xywh[:2], [[20, 10, 40, 90], BOX])
    assert report.recall[-1] == 1
    put("labels/b.txt", f"0 {ROW}\n0 {ROW} 0.5\n")
    with pytest.raises(ValueError, match="line 2: the box has a score, but those of other rows have none"):
        read_results(tmp_path / "labels", data)


def test_results_numbered_by_the_labels_say_what_was_left_out(put, tmp_path, warns):
    data = Dataset(Dataset.from_lists([put("a.jpg")], [[BOX]]), {"yolo": [1]})
    put("labels/a.txt", f"0 {ROW} 0.9\n1 {ROW} 0.5\n")
    with warns(r"class 1 counts as people.* left out '0' \(1\)"):
        assert read_results(tmp_path / "labels", data).scores.tolist() == [0.5]


def coco(names, annotations):
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    annotations = [{"category_id": 1, "bbox": BOX} | entry for entry in annotations]
    return json.dumps({"categories": [{"id": 1, "name": "person"}], "images": images, "annotations": annotations})


def test_a_mask_drawn_in_cvat_is_no_crowd(put):
    crowd = {"image_id": 0, "iscrowd": 1, "segmentation": {"counts": [9, 9], "size": [100, 200]}}
    data = load_dataset(put("a.json", coco(["a.jpg"], [crowd, crowd | {"attributes": {"occluded": False}}])))
    assert (data[0].boxes.tolist(), data[0].ignore.tolist()) == ([BOX], [BOX])


def test_cvat_voc_has_attributes(put, tmp_path):
    def shape(key, value):
        box = "<bndbox><xmin>1</xmin><ymin>31</ymin><xmax>80</xmax><ymax>70</ymax></bndbox>"
        attribute = f"<attribute><name>{key}</name><value>{value}</value></attribute>"
        return f"<object><name>person</name>{box}<attributes>{attribute}</attributes></object>"

    data = load_dataset(put("a.xml", f"<annotation>{shape('rotation', 90.0)}{shape('ignore', True)}</annotation>"))
    assert (boxes_of(data), data[0].ignore.tolist()) == ({"a": [BOX]}, [[0, 30, 80, 40]])


def test_a_picture_that_two_people_labelled_counts_once(put, warns):
    put("a.jpg")
    annotations = [{"image_id": 0, "bbox": [21, 11, 40, 80]}, {"image_id": 1}]
    with warns("2 image.* listed again"):
        data = load_dataset(put("result.json", coco(["a.jpg"] * 3, annotations)))
    assert (len(data), boxes_of(data)) == (1, {"a.jpg": [BOX]})


@pytest.mark.parametrize(("pattern", "stride"), [("door_{:04d}.jpg", 1), ("{}.jpg", 1), ("frame_{:06d}.jpg", 5)])
@pytest.mark.parametrize(("labelled", "count"), [((0, 10, 20), 3), ((0, 2, 4), 21), ((1, 9, 15), 21), ((0, 20), 21)])
def test_extracted_frames_that_are_all_listed_but_labelled_in_a_rhythm(put, pattern, stride, labelled, count):
    names = [pattern.format(stride * number) for number in range(21)]
    data = load_dataset(put("a.json", coco(names, [{"image_id": number} for number in labelled])))
    assert (len(data), data.people) == (count, len(labelled))


def test_roboflows_valid_is_the_validation_split(put, tmp_path):
    for split in ("train", "valid"):
        put(f"{split}/_annotations.coco.json", coco([f"{split}.jpg"], []))
    assert load_dataset(tmp_path, split="validation")[0].name == "valid.jpg"


def test_create_ml(put, tmp_path):
    place = {"x": 40, "y": 50, "width": 40, "height": 80}
    drawn = [{"label": label, "coordinates": place} for label in ("car", "person")]
    for split, annotations in [("train", drawn), ("valid", [])]:
        put(f"{split}/a.jpg")
        put(f"{split}/_annotations.createml.json", json.dumps([{"image": "a.jpg", "annotations": annotations}]))
    assert boxes_of(load_dataset(tmp_path)) == {"train/a.jpg": [BOX], "valid/a.jpg": []}
    assert boxes_of(load_dataset(tmp_path, split="train")) == {"a.jpg": [BOX]}


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    ("person", "other"),
    [
        ({"labels": ["person"]}, {"labels": ["car"]}),
        ({"labels": ["adult", "person"]}, {"labels": []}),
        ({"choices": ["person"]}, {"choices": ["car"]}),
        ({"taxonomy": [["living", "person"]]}, {"taxonomy": [["vehicle", "car"]]}),
    ],
)
def test_label_studio_gives_a_rectangle_its_class_in_a_result_of_its_own(put, flat, person, other):
    places = [{"x": x, "y": 10, "width": 20, "height": 80} for x in (10, 60)]
    named = [places[0] | person, places[1] | other]
    image = {"image": "/data/upload/1/0a1b2c3d-my_photo_1.jpg"}
    results = [{"id": number % 2, "value": value} for number, value in enumerate(places + named)]
    task = image | {"annotation_id": 1, "box": places, "kind": named}
    put("my photo (1).jpg")
    data = load_dataset(
        put("p.json", json.dumps([task if flat else {"data": image, "annotations": [{"result": results}]}]))
    )
    assert boxes_of(data) == {"my photo (1).jpg": [BOX]}


def test_labelme_saved_in_a_folder_of_its_own(put):
    photo, shapes = put("photos/a.jpg"), [{"label": "person", "points": [[20, 10], [60, 90]]}]
    [sample] = load_dataset(
        put("saved/a.json", json.dumps({"shapes": shapes, "imagePath": "..\\photos\\a.jpg"})).parent
    )
    assert (sample.path, sample.boxes.tolist()) == (photo, [BOX])


@pytest.mark.parametrize("heading", ["cls", "class_idx", "Object Label", "Annotation tag", "kind"])
def test_a_spreadsheets_numbered_classes_are_not_all_people(put, heading):
    path = put("a.csv", f"image,x,y,w,h,{heading}\na.jpg,20,10,40,80,0.0\na.jpg,1,1,4,8,2.0\n")
    with pytest.raises(ValueError, match="from: 0, 2"):
        load_dataset(path)
    assert boxes_of(load_dataset(path, classes=0)) == {"a.jpg": [BOX]}


def test_one_empty_cell_does_not_hide_the_class_column(put):
    with pytest.raises(ValueError, match="line 4: the class is missing"):
        load_dataset(put("a.csv", "image,x,y,w,h,Objekt\na.jpg,1,1,4,8,Person\na.jpg,2,1,4,8,Auto\na.jpg,3,1,4,8,\n"))


@pytest.mark.parametrize("corners", [19, 20, 27, 28])
def test_a_polygon_as_long_as_a_pose_stays_a_polygon(put, tmp_path, corners):
    turns = np.arange(corners) * 2 * np.pi / corners
    outline = 0.5 + np.column_stack([np.sin(turns), np.cos(turns)]) * (0.1, 0.3)
    put("a.jpg"), put("a.txt", " ".join(map(str, [0, *outline.flat])))
    expected = np.hstack([outline.min(axis=0), np.ptp(outline, axis=0)]) * (200, 100, 200, 100)
    np.testing.assert_allclose(load_dataset(tmp_path)[0].boxes, [expected])


def test_flags_of_visibility_tell_any_skeleton(put, tmp_path):
    put("a.jpg"), put("a.txt", f"0 {ROW} 0.2 0.2 2 0.2 0.3 1 0 0 0\n")
    assert boxes_of(load_dataset(tmp_path)) == {"a.jpg": [BOX]}
