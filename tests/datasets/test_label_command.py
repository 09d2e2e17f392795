"""``pedcore label``, and what other tools make of its data sets."""

import dataclasses
import json
import shutil
import warnings

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO

import pedcore
from footage import write_video
from pedcore import detect, evaluate, load_dataset
from pedcore.cli import main
from pedcore.outputs.labels import Prelabels

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import supervision as sv

pytestmark = pytest.mark.parametrize("format", ["yolo", "coco"])


@pytest.fixture
def label(tmp_path, format):
    def run(*arguments, status=0):
        result = CliRunner().invoke(
            main, ["label", "-o", str(tmp_path / "set"), "--format", format, *map(str, arguments)]
        )
        assert result.exit_code == status, result.output
        return result.stderr

    return run


@pytest.fixture
def scene(photo):
    """Someone who stands against the picture's lower edge."""
    return np.ascontiguousarray(photo[320:512, 256:480])


@pytest.fixture
def video(tmp_path, scene):
    writer = cv2.VideoWriter(str(tmp_path / "door.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, scene.shape[1::-1])
    for frame in range(12):
        writer.write(np.roll(scene[..., ::-1], 3 * frame, axis=1))
    writer.release()
    return tmp_path / "door.avi"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_every_tool_sees_the_same_pictures_and_boxes(tmp_path, label, format, scene):
    (photos := tmp_path / "photos/sub").mkdir(parents=True)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(scene)).save(photos / "turned.JPG", exif=exif, quality=95)
    for name in ("a.jpg", "A.png", "gt.tif"):
        Image.fromarray(scene).save(photos.parent / name, **{"quality": 95} if name == "a.jpg" else {})
    Image.new("RGB", scene.shape[1::-1]).save(photos / "empty.png")
    (photos / "bad.jpg").write_text("not a picture")
    assert "bad.jpg" in label(photos.parent, status=1)

    folder = (tmp_path / "set").rename(tmp_path / "moved")
    if format == "yolo":
        index = yaml.safe_load((folder / "data.yaml").read_text())
        assert (index["names"], index["train"], index["val"]) == ({0: "person"}, "images", "images")
        theirs = sv.DetectionDataset.from_yolo(*(str(folder / name) for name in ("images", "labels", "data.yaml")))
        rows = np.array(
            [line.split() for file in folder.glob("labels/*") for line in file.read_text().splitlines()], float
        )
        assert rows.shape[1] == 5
        assert (np.abs(rows[:, 1:3] - 0.5) + rows[:, 3:] / 2 <= 0.5 + 1e-6).all()
    else:
        theirs = sv.DetectionDataset.from_coco(str(folder / "images"), str(folder / "annotations.json"))
        assert len(COCO(folder / "annotations.json").anns) == load_dataset(folder).people
    ours = {sample.name: sample for sample in load_dataset(folder)}
    assert sorted(ours) == ["A-2.png", "a.jpg", "gt-2.jpg", "sub_empty.png", "sub_turned.jpg"]
    assert (folder / "images/a.jpg").read_bytes() == (tmp_path / "photos/a.jpg").read_bytes()
    assert len(theirs) == len(ours)
    for path, image, found in theirs:
        sample = ours[path.rpartition("/")[2]]
        np.testing.assert_allclose(sv.xyxy_to_xywh(found.xyxy), sample.boxes, atol=0.01)
        with Image.open(path) as stored:  # as a tool that disregards EXIF reads it
            assert np.shape(stored) == image.shape == scene.shape
        if "empty" not in path:
            assert evaluate([sample], [detect(scene)[:1]]).fppi.tolist() == [0]
    assert not len(ours["sub_empty.png"].boxes)


def test_a_videos_frames_keep_their_numbers(tmp_path, label, video):
    label(video, "--every", 5)
    data = load_dataset(tmp_path / "set")
    assert [(sample.sequence, sample.frame) for sample in data] == [("door", 0), ("door", 5), ("door", 10)]
    for source, file in [(video, "r.csv"), (video, "r.txt"), (video, "r"), (tmp_path / "set/images", "stills.txt")]:
        options = ["--format", "yolo"] * (file == "r")
        assert CliRunner().invoke(main, ["detect", str(source), "-o", str(tmp_path / file), *options]).exit_code == 0
        assert evaluate(data, tmp_path / file).miss_rate[-1] == 0


@pytest.mark.parametrize(
    "again", [["--resume", "--every", 5], ["--overwrite", "--every", 4], ["--overwrite", "--every", 5]]
)
def test_corrections_are_never_replaced(tmp_path, label, format, video, again):
    label(video, "--every", 5)
    if format == "yolo":
        (tmp_path / "set/labels/door_frame_000005.txt").write_text("")
    else:
        document = json.loads((tmp_path / "set/annotations.json").read_text())
        corrected = document["images"][1]["id"]
        document["annotations"] = [entry for entry in document["annotations"] if entry["image_id"] != corrected]
        (tmp_path / "set/annotations.json").write_text(json.dumps(document))
    before = contents(tmp_path / "set")
    assert "--overwrite" in label(video, status=1)
    assert contents(tmp_path / "set") == before
    label(video, *again)
    people = {sample.frame: bool(len(sample.boxes)) for sample in load_dataset(tmp_path / "set")}
    assert people == dict.fromkeys(range(0, 12, again[2]), True) | {5: False}


def test_more_sources_join_the_data_set(tmp_path, label, format, video):
    label(video, "--every", 6)
    label(shutil.copy(video, tmp_path / "yard.avi"), "--every", 9)
    assert [(sample.sequence, sample.frame) for sample in load_dataset(tmp_path / "set")] == [
        ("door", 0),
        ("door", 6),
        ("yard", 0),
        ("yard", 9),
    ]
    assert f"holds {format} labels" in label(video, "--format", "coco" if format == "yolo" else "yolo", status=1)


def test_an_interrupted_run_loads_and_resumes(tmp_path, label, video, monkeypatch):
    label(video, "--every", 3)
    whole = contents((tmp_path / "set").rename(tmp_path / "whole"))
    handle = Prelabels.handle

    def interrupted(self, result):
        if result.frame.index == 6:
            raise KeyboardInterrupt
        handle(self, result)

    with monkeypatch.context() as patch:
        patch.setattr(Prelabels, "handle", interrupted)
        label(video, "--every", 3, status=130)
    assert len(load_dataset(tmp_path / "set")) == 2
    label(video, "--every", 3, "--resume")
    assert contents(tmp_path / "set") == whole


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("name", ["door.avi", "door.png"])
def test_resuming_never_replaces_another_recording_of_the_same_name(tmp_path, label, scene, name, log):
    for day, image in (("mon", scene), ("tue", scene[:, ::-1].copy())):
        (tmp_path / day).mkdir()
        write_video(tmp_path / day / "door.avi", [image] * 3)
        Image.fromarray(image).save(tmp_path / day / "door.png")
    label(tmp_path / "mon" / name)
    if log:  # of a run that had other sources
        label(shutil.copy(tmp_path / "tue/door.png", tmp_path / "tue/a.png"), tmp_path / "tue/gone.jpg", status=1)
    before = contents(tmp_path / "set")
    assert "other results" in label(tmp_path / "tue" / name, *[tmp_path / "tue/a.png"] * log, "--resume", status=1)
    assert contents(tmp_path / "set") == before


def test_an_overwrite_that_is_resumed_still_overwrites(tmp_path, label, video, scene):
    Image.fromarray(scene).save(photo := tmp_path / "a.png")
    label(video, photo, "--every", 6)
    photo.write_text("damaged")
    label(video, photo, "--every", 6, "--overwrite", status=1)
    Image.fromarray(scene[:, ::-1]).save(photo)
    label(video, photo, "--every", 6, "--resume")
    assert (tmp_path / "set/images/a.png").read_bytes() == photo.read_bytes()


def test_a_resumed_call_tells_models_of_one_name_apart(tmp_path, format, scene):
    Image.fromarray(scene).save(photo := tmp_path / "a.png")
    model = pedcore.load_model("hog-svm")
    other = dataclasses.replace(model, arrays={name: -values for name, values in model.arrays.items()})

    def run(model, **options):
        pedcore.label([photo, tmp_path / "b.png"], tmp_path / "set", format=format, model=model, **options)

    with pytest.raises(OSError, match=r"b\.png"):
        run(model)
    shutil.copy(photo, tmp_path / "b.png")
    with pytest.raises(ValueError, match="another --model"):
        run(other, resume=True)
    run(dataclasses.replace(model), resume=True)
    assert len(load_dataset(tmp_path / "set")) == 2


def test_the_call_writes_what_the_command_does(tmp_path, label, format, video):
    label(video, "--every", 5)
    pedcore.label(video, tmp_path / "called", format=format, every=5)
    assert contents(tmp_path / "called") == contents(tmp_path / "set")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        pedcore.label(video, tmp_path / "called", format=format)
    pedcore.label(video, tmp_path / "called", format=format, every=11, overwrite=True)
    assert [sample.frame for sample in load_dataset(tmp_path / "called")] == [0, 11]
