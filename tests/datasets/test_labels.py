"""Each label format, on files whose boxes can be read off by eye."""

import json
import pickle
import unicodedata
from unittest import mock

import cv2
import numpy as np
import pytest
from PIL import Image

from pedcore import Dataset, load_dataset

BOX = [20, 10, 40, 80]


def boxes_of(data):
    return {sample.name: sample.boxes.round(6).tolist() for sample in data}


def pascal(image="a.png", corners="(20, 10) - (60, 90)", origin=0, count=1, kind="PASperson"):
    return (
        f'# PASCAL Annotation Version 1.00\n\nImage filename : "{image}"\nImage size (X x Y x C) : 200 x 100 x 3\n'
        f'Database : "Rhône"\nObjects with ground truth : {count} {{ "{kind}" }}\n'
        f"# Top left pixel co-ordinates : ({origin}, {origin})\n"
        f'Center point on object 1 "{kind}" (X, Y) : (30, 15)\n'
        f'Bounding box for object 1 "{kind}" (Xmin, Ymin) - (Xmax, Ymax) : {corners}\n'
    ).encode("latin-1")


def voc_object(name="person", corners=(21, 11, 60, 90), more=""):
    box = "".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
    return f"<object><name>{name}</name>{more}<bndbox>{box}</bndbox></object>\n"


def voc(*objects, image="a.jpg", size=(200, 100)):
    head = f"<filename>{image}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n{head}\n{''.join(objects)}</annotation>"


def coco(image="a.jpg", size=(200, 100), **changes):
    annotation = {"id": 0, "image_id": 0, "category_id": 0, "bbox": BOX} | changes
    images = [{"id": 0, "file_name": image, "width": size[0], "height": size[1]}]
    document = {"images": images, "annotations": [annotation], "categories": [{"id": 0, "name": "person"}]}
    return json.dumps(document, ensure_ascii=False)


def one_image_labels(format, stem="a", suffix=".jpg"):
    """The name and text of a label file that gives one image BOX."""
    image = stem + suffix
    return {
        "inria": (f"marks/{stem}.txt", pascal().decode("latin-1").replace("a.png", image)),
        "voc": (f"marks/{stem}.xml", voc(voc_object(), image=image)),
        "coco": ("marks.json", coco(image)),
        "yolo": (f"marks/{stem}.txt", "0 0.2 0.5 0.2 0.8\n"),
        "mot": ("gt.txt", "1,1,21,11,40,80,1,1,1.0\n"),
        "csv": ("marks.csv", f"image,x,y,width,height\n{image},20,10,40,80\n"),
    }[format]


@pytest.mark.parametrize("format", ["inria", "voc", "coco", "yolo", "mot", "csv"])
@pytest.mark.parametrize(("stem", "suffix"), [("a", ".jpg"), ("IMG 1.b", ".JPG"), ("café", ".jpg"), ("行人", ".png")])
@pytest.mark.parametrize("windows", [False, True])
def test_every_format_gives_the_same_box(put, tmp_path, format, stem, suffix, windows):
    name, text = one_image_labels(format, stem, suffix)
    put(name, "\ufeff" + text.replace("\n", "\r\n\r\n") if windows else text)
    put(f"photos/{unicodedata.normalize('NFD', stem)}{suffix}")  # as macOS stores it
    put(f"photos/._{stem}{suffix}", b"macOS clutter")
    [sample] = load_dataset(tmp_path)
    np.testing.assert_allclose(sample.boxes, [BOX])
    assert sample.image.shape == (100, 200, 3)
    assert sample.size == (200, 100)


def test_inria(data_dir):
    test, train = (load_dataset(data_dir / "inria" / split) for split in ("Test", "Train"))
    assert (len(test), test.people, len(train), train.people) == (288, 589, 614, 1237)
    assert test[0].name == "crop001501.jpg"
    assert test[0].boxes[0].tolist() == [250, 151, 49, 143]
    more = train.with_ignore(data_dir / "inria/train-unlabelled-people.csv")
    assert (sum(len(sample.ignore) for sample in more), more.people) == (4149, 1237)


@pytest.mark.parametrize(("split", "names"), [("Train", ["neg/a.png", "pos/a.png"]), ("Test", ["a.png"])])
def test_original_inria_archive(put, tmp_path, split, names):
    put(f"{split}/annotations/a.txt", pascal(f"{split}/pos/a.png", "(-5, 10) - (60, 90)"))
    for folder in ("pos", "neg"):
        put(f"{split}/{folder}/a.png")
        put(f"{split}/{folder}.lst", f"{split}/{folder}/a.png\n")
    data = load_dataset(tmp_path / split)
    assert [sample.name for sample in data] == names
    assert data[-1].path.parent.name == "pos"
    assert (data.people, data[-1].boxes.tolist()) == (1, [[-5, 10, 65, 80]])


def test_penn_fudan_counts_from_one_and_its_masks_are_not_photos(put, tmp_path):
    put("Annotation/a.txt", pascal("P/PNGImages/a.png", "(21, 11) - (60, 90)", origin=1, kind="PASpersonWalking"))
    put("PNGImages/a.png")
    put("PedMasks/a_mask.png")
    assert boxes_of(load_dataset(tmp_path)) == {"a.png": [BOX]}
    assert load_dataset(tmp_path / "Annotation")[0].path == tmp_path / "PNGImages/a.png"


def test_voc_parts_classes_difficult_and_splits(put, tmp_path):
    head = voc_object("head", (1, 1, 5, 5)).replace("object", "part")
    hard = voc_object("Person", (1, 1, 10.5, 20), "<difficult>1</difficult>")
    put("Annotations/a.xml", voc(voc_object(more=head), hard, voc_object("dog", (101, 1, 110, 10))))
    put("ImageSets/Main/val.txt", "b\n")
    for name in ("JPEGImages/a.jpg", "JPEGImages/b.jpg", "SegmentationClass/a.png"):
        put(name)
    data = load_dataset(tmp_path)
    assert boxes_of(data) == {"a.jpg": [BOX], "b.jpg": []}
    assert data[0].ignore.tolist() == [[0, 0, 10.5, 20]]
    dogs = load_dataset(tmp_path, classes="DOG")[0]
    assert (dogs.boxes.tolist(), len(dogs.ignore)) == ([[100, 0, 10, 10]], 0)
    assert boxes_of(load_dataset(tmp_path, split="val")) == {"b.jpg": []}
    with pytest.raises(ValueError, match=r"no class 'cat'.*dog"):
        load_dataset(tmp_path, classes="cat")


def test_coco_ids_may_be_zero_sparse_and_unordered(put):
    document = {
        "categories": [{"id": 1, "name": "car"}, {"id": 0, "name": "person"}],
        "images": [{"id": key, "file_name": f"{name}.jpg"} for key, name in [(900, "a"), (0, "b"), (7, "c")]],
        "annotations": [
            {"id": 5, "image_id": 0, "category_id": 0, "bbox": BOX},
            {"id": 0, "image_id": 900, "category_id": 0, "bbox": [1, 2, 3, 4], "iscrowd": 1},
            {"id": 2, "image_id": 900, "category_id": 1, "bbox": BOX},
        ],
    }
    data = load_dataset(put("labels.json", json.dumps(document)))
    assert boxes_of(data) == {"a.jpg": [], "b.jpg": [BOX], "c.jpg": []}
    assert [sample.image_id for sample in data] == [900, 0, 7]
    assert data[0].ignore.tolist() == [[1, 2, 3, 4]]
    with pytest.raises(FileNotFoundError, match=r"a\.jpg has labels but no image"):
        _ = data[0].image


def test_coco_box_without_area_is_named(put, warns):
    with warns("a.jpg, a box or shape has no area"):
        assert load_dataset(put("labels.json", coco(bbox=[1, 1, 5, 0]))).people == 0


@pytest.mark.parametrize("layout", ["{kind}/{split}/{file}", "{split}/{kind}/{file}"])
def test_yolo_splits_names_polygons_and_background(put, tmp_path, layout):
    def place(kind, split, file):
        return layout.format(kind=kind, split=split, file=file)

    put("data.yaml", f"val: {place('images', 'valid', '')}\nnames: [car, pedestrian]\n")
    put(place("labels", "train", "a.txt"), "1 0.5 0.5 1 1\n")
    put(place("labels", "valid", "a.txt"), "0 0.5 0.5 0.1 0.1\n1 0.1 0.1 0.3 0.1 0.2 0.9\n")
    put(place("labels", "valid", "empty.txt"), "")
    for split, file in [("train", "a.jpg"), ("valid", "a.jpg"), ("valid", "empty.jpg"), ("valid", "none.jpg")]:
        put(place("images", split, file))
    expected = {"a.jpg": [BOX], "empty.jpg": [], "none.jpg": []}
    assert boxes_of(load_dataset(tmp_path / "data.yaml", split="val")) == expected
    assert boxes_of(load_dataset(tmp_path / place("images", "valid", ""))) == expected
    assert boxes_of(load_dataset(tmp_path / place("labels", "valid", ""))) == expected
    assert len(load_dataset(tmp_path)) == 4


def test_yolo_keypoints_are_not_a_polygon(put, tmp_path):
    put("data.yaml", "names: {0: person}\nkpt_shape: [2, 3]\n")
    put("labels/a.txt", "0 0.2 0.5 0.2 0.8 0.2 0.2 2 0.2 0.3 2\n")
    put("images/a.jpg")
    assert boxes_of(load_dataset(tmp_path)) == {"a.jpg": [BOX]}


def test_yolo_classes_without_names_must_be_chosen(put, tmp_path):
    put("a.txt", "0 0.5 0.5 1 1\n3 0.2 0.5 0.2 0.8\n")
    put("a.jpg")
    with pytest.raises(ValueError, match="choose with classes= from: 0, 3"):
        load_dataset(tmp_path)
    assert boxes_of(load_dataset(tmp_path, classes=3)) == {"a.jpg": [BOX]}


def test_mot_classes_and_frames_without_rows(put, tmp_path):
    rows = ["1,1,21,11,40,80,1,1,0.4", "1,2,1,1,5,5,0,1,1", "3,3,1,1,6,6,0,7,1", "3,4,1,1,7,7,1,3,1"]
    put("gt/gt.txt", "\n".join(rows))
    put("det/det.txt", "1,-1,1,1,5,5,0.5,-1,-1,-1\n")
    for number in range(1, 5):
        put(f"img1/{number:06d}.jpg")
    data = load_dataset(tmp_path)
    assert [sample.boxes.tolist() for sample in data] == [[BOX], [], [], []]
    assert [sample.ignore.tolist() for sample in data] == [[[0, 0, 5, 5]], [], [[0, 0, 6, 6]], []]
    assert data[0].visibility.tolist() == [0.4]
    assert boxes_of(load_dataset(tmp_path / "gt/gt.txt")) == boxes_of(data)
    assert load_dataset(tmp_path, classes="car")[2].boxes.tolist() == [[0, 0, 7, 7]]


@pytest.mark.parametrize(("name", "codec"), [("clip.avi", "MJPG"), ("clip.mp4", "mp4v")])
def test_mot_video_gives_frames_in_any_order(put, tmp_path, name, codec):
    video = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter_fourcc(*codec), 10, (64, 48))
    for frame in range(6):
        video.write(np.full((48, 64, 3), 40 * frame, np.uint8))
    video.release()
    put("gt.txt", "2,1,21,11,40,80,1,3.0,7.0,0\n")  # MOT15's world coordinates are not a class
    data = load_dataset(tmp_path)
    assert [len(sample.boxes) for sample in data] == [0, 1, 0, 0, 0, 0]
    order = [3, 3, 5, 0, 2]
    assert [round(data[frame].image.mean() / 40) for frame in order] == order
    assert round(pickle.loads(pickle.dumps(data))[4].image.mean() / 40) == 4


@pytest.mark.parametrize("row", ['"1","1","21","11","40","80","1"\n,,,,,,', "1;1;21,0;11;40;80;1", "1 1 21 11 40 80"])
def test_mot_out_of_a_spreadsheet(put, row):
    assert boxes_of(load_dataset(put("gt.txt", row))) == {"000001": [BOX]}


def test_a_missing_image_does_not_borrow_its_namesake(put):
    put("left/a.jpg")
    with pytest.raises(ValueError, match="cannot both be"):
        load_dataset(put("labels.csv", "image,x,y,w,h\nleft/a.jpg,1,2,3,4\nright/a.jpg,1,2,3,4\n"))


def test_a_mostly_unlabelled_folder_is_pointed_out(put, warns, tmp_path):
    for number in range(12):
        put(f"{number}.jpg")
    put("0.xml", voc(voc_object()))
    with warns("11 images, such as 1.jpg, have no label file"):
        assert len(load_dataset(tmp_path)) == 12


def test_pets(data_dir):
    data = load_dataset(data_dir / "pets")
    assert (len(data), data.people, data[0].size) == (795, 4650, (768, 576))
    np.testing.assert_allclose(data[0].boxes[0], [499.2, 157.69, 31.03, 75.17])


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("format", ["voc", "coco", "csv corners", "csv sizes"])
def test_labels_that_disregard_exif_are_turned_with_the_image(put, warns, tmp_path, orientation, format):
    stored = np.zeros((100, 200), np.uint8)
    stored[10:40, 20:60] = 255
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif, quality=95)
    upright = cv2.boundingRect((cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_GRAYSCALE) > 128).astype(np.uint8))

    def load(box, size):
        x, y, w, h = box
        text = voc(voc_object(corners=(x + 1, y + 1, x + w, y + h)), size=size)
        row = ",".join(map(str, ("a.jpg", *size, x, y, x + w, y + h, w, h)))
        name, text = {
            "voc": ("a.xml", text),
            "coco": ("a.json", coco(size=size, bbox=box)),
            "csv corners": ("a.csv", f"filename,width,height,xmin,ymin,xmax,ymax,,\n{row}"),
            "csv sizes": ("a.csv", f"image,Image Width,Image Height,x,y,,,width,height\n{row}"),
        }[format]
        return load_dataset(put(name, text))[0]

    with warns("EXIF orientation; the boxes are turned"):
        assert load((20, 10, 40, 30), (200, 100)).boxes.tolist() == [list(upright)]
    sample = load(upright, (100, 200))
    assert sample.boxes.tolist() == [list(upright)]
    assert sample.image.shape == (200, 100)


@pytest.mark.parametrize("sizes", ["30,40", "31,41", "0,0", ","])
def test_a_csvs_width_and_height_need_not_be_the_images(put, caplog, sizes):
    put("a.jpg")
    data = load_dataset(put("a.csv", f"image,xmin,ymin,xmax,ymax,width,height\na.jpg,1,2,31,42,{sizes}"))
    assert (data[0].boxes.tolist(), caplog.messages) == ([[1, 2, 30, 40]], [])


def test_a_split_lists_accented_names_however_they_are_composed(put, tmp_path):
    put("cafe\u0301.jpg")
    put("cafe\u0301.xml", voc(voc_object()))
    put("ImageSets/Main/val.txt", "caf\u00e9\n")
    assert load_dataset(tmp_path, split="val").people == 1


def test_swapped_size_without_exif_is_named(put, warns):
    put("a.jpg")
    with warns(r"a\.jpg, the labels swap width and height"):
        load_dataset(put("a.json", coco(size=(100, 200))))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", pascal(corners="(20, 10) - (60)"), "a.txt, line 9: expected a box"),
        ("a.txt", pascal(corners="(20, 10) - (19, 90)"), "a.txt, line 9: a box's width"),
        ("a.txt", pascal(count=2), "a.txt, line 6: 2 objects"),
        ("a.xml", voc(voc_object(), voc_object(corners=(1, "x", 5, 5))), "a.xml, line 4: a bndbox"),
        ("a.xml", voc(voc_object())[:-5], "a.xml, line 4: bad XML"),
        ("a.json", coco()[:-1] + "\n,,", "a.json, line 2: bad JSON"),
        ("a.json", coco(image_id=3), "a.json, annotation 1: no image has the id 3"),
        ("a.json", coco(category_id=3), "a.json, annotation 1: no category"),
        ("a.json", coco(bbox=[1, 2, 3]), "a.json, annotation 1: bbox must be a list of 4"),
        ("a.json", coco(bbox=[1, 2, 3, None]), "a.json, annotation 1: bbox must be a list of 4"),
        ("a.json", coco(bbox=[1, 2, 3, -4]), "a.json, annotation 1: a box's width"),
        ("labels/a.txt", "0 0.2 0.5 0.2 0.8\n\n0 0.2 0.5\n", "a.txt, line 3: expected"),
        ("labels/a.txt", "0 20 10 40 80\n", "a.txt, line 1: coordinates must be divided"),
        ("labels/b.txt", "0 0.2 0.5 0.2 0.8\n", "b.txt has no image"),
        ("gt.txt", "1,1,1,1,5,5,1\n1,1,1,1\n", "gt.txt, line 2: expected 7 values"),
        ("gt.txt", "0,1,1,1,5,5,1\n", "gt.txt, line 1: frames must be whole numbers, counted from 1"),
        ("gt.txt", "1,1,1,1,5,5,1\n2,1,1,1,5,5,1\n", "gt.txt, line 2: frame 2 is not among"),
    ],
)
def test_a_bad_label_is_reported_with_its_place(put, tmp_path, name, content, message):
    put("a.jpg")
    put(name, content)
    with pytest.raises(ValueError, match=message):
        load_dataset(tmp_path)


def test_a_damaged_file_among_good_ones_is_not_taken_for_background(put, tmp_path):
    for stem in "ab":
        put(f"{stem}.jpg")
    put("a.xml", voc(voc_object()))
    put("b.xml", "")
    with pytest.raises(ValueError, match=r"b\.xml, line 1"):
        load_dataset(tmp_path)


def test_two_formats_need_a_choice_but_results_are_not_labels(put, tmp_path):
    put("a.jpg")
    with pytest.raises(ValueError, match="found no labels"):
        load_dataset(tmp_path)
    put("a.xml", voc(voc_object()))
    put("found.csv", "image,x,y,width,height,score\na.jpg,1,2,3,4,0.5\n")
    put("found.json", '[{"image_id": 1}]')
    put("README.txt", "Twelve photos")
    assert load_dataset(tmp_path).people == 1
    put(*one_image_labels("coco"))
    with pytest.raises(ValueError, match=r"voc \(a.xml\), coco \(marks.json\); choose one with format="):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, format="coco")[0].image_id == 0


def test_pixels_are_read_only_when_asked_for(put, tmp_path):
    put("a.xml", voc(voc_object()))
    put("a.jpg", b"not a picture")
    [sample] = load_dataset(tmp_path)
    with pytest.raises(OSError, match=r"a\.jpg"):
        _ = sample.image


def test_lists_in_memory_and_subsets():
    images = [np.full((4, 4), shade, np.uint8) for shade in range(3)]
    data = Dataset.from_lists(images, [[BOX], [], [BOX, BOX]], [[], [BOX], []])
    assert (len(data), data.people, len(data[1].ignore), data[2].image[0, 0]) == (3, 3, 1, 2)
    for key in (slice(0, 3, 2), [0, 2], np.array([True, False, True])):
        assert [sample.name for sample in data[key]] == ["0", "2"]
    assert (len(data[[]]), len(data + data)) == (0, 6)
    with pytest.raises(ValueError, match="boxes must have one item for each of 3"):
        Dataset.from_lists(images, [[]])
    with pytest.raises(ValueError, match="boxes of 0"):
        Dataset.from_lists([None], [[[0, 0, 5, 0]]])


@pytest.mark.parametrize(
    ("entry", "expected"), [("images", "abc"), ("[images/a, images/c]", "ac"), ("val.txt", "b"), ("../images/c", "c")]
)
def test_every_way_that_data_yaml_gives_a_split(put, entry, expected):
    for part in "abc":
        put(f"images/{part}/{part}.jpg")
        put(f"labels/{part}/{part}.txt", "0 0.5 0.5 0.2 0.4")
    put("val.txt", "./images/b/b.jpg\r\n")
    data = load_dataset(put("data.yaml", f"val: {entry}\nnames: [person]"), split="val")
    assert "".join(sample.path.stem for sample in data) == expected


@pytest.mark.parametrize("row", ["0 .5 .5 .25 .5", "0.000e+00 5.000e-01 5.000e-01 2.500e-01 5.000e-01"])
def test_yolo_rows_are_recognised_however_numbers_are_written(put, row):
    put("a.jpg")
    assert load_dataset(put("a.txt", row).parent)[0].boxes.tolist() == [[75, 25, 50, 50]]


def test_val_is_not_trainval(put, tmp_path):
    for part in ("trainval", "test"):
        put(f"{part}.csv", f"image,x,y,width,height\n{part}.jpg,1,2,30,60")
    with pytest.raises(ValueError, match="more than one label file"):
        load_dataset(tmp_path, split="val")
    put("set_val2017.csv", "image,x,y,width,height\nval.jpg,1,2,30,60")
    assert load_dataset(tmp_path, split="val")[0].name == "val.jpg"


def test_splits_may_lie_on_two_drives(put, tmp_path):
    for split in "train", "val":
        put(f"{split}/images/a.png")
        put(f"{split}/labels/a.txt", f"0 0.2 0.5 0.2 {0.8 if split == 'val' else 0.4}")
    other_drive = f"/{tmp_path}"  # to pathlib, a path that starts with "//" has another root
    index = put("set/data.yaml", f"train: {tmp_path}/train/images\nval: {other_drive}/val/images\nnames: [person]")
    with mock.patch("os.path.commonpath", side_effect=ValueError("Paths don't have the same drive")):
        assert len(boxes_of(load_dataset(index))) == 2
        assert boxes_of(load_dataset(index, split="val")) == {"a.png": [BOX]}


def test_pictures_that_cannot_be_read_are_counted(put, warns, tmp_path):
    put("images/a.png")
    put("labels/a.txt", "0 0.2 0.5 0.2 0.8")
    put("images/b.DNG", b"II*")
    put("images/c.jxl", b"JXL")
    with warns("left out 2 files of a format that pedcore does not read"):
        assert boxes_of(load_dataset(tmp_path)) == {"a.png": [BOX]}
