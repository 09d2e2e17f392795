"""``--blur`` with ``--boxes``: exactly the boxes of a file, as users edit one."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import pedcore

HEADER = "image,x,y,width,height,score"
NOISE = np.random.default_rng(0).integers(0, 256, (100, 200, 3), np.uint8)
BOX = (20, 10, 40, 50)
VOC = """<annotation><filename>a.png</filename><size><width>200</width><height>100</height></size><object>
<name>face</name><bndbox><xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>60</ymax></bndbox></object></annotation>"""
COCO = {
    "images": [{"id": 7, "file_name": "a.png"}],
    "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": BOX, "iscrowd": 1}],
    "categories": [{"id": 3, "name": "person"}],
}
LABELME = {
    "imagePath": "a.png",
    "shapes": [{"label": "person", "shape_type": "rectangle", "points": [[20, 10], [60, 60]]}],
}


@pytest.fixture(autouse=True)
def noise(scratch):
    for name in ("noise/a.png", "noise/b.png"):
        save(name, "")
        Image.fromarray(NOISE).save(name)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def covered(name):
    """Return the box round the pixels that changed, which must fill it, or None."""
    rows, columns = (np.asarray(Image.open(name)) != NOISE).any(axis=2).nonzero()
    if not len(rows):
        return None
    box = (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
    assert len(rows) > 0.99 * box[2] * box[3]
    return box


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("boxes.csv", f"{HEADER}\nnoise/a.png,20,10,40,50,0.001\n"),
        ("boxes.csv", f"{HEADER}\nnoise/a.png,,,,,\n,,,,,\nA.PNG,20,10,40,50,\n"),
        ("boxes.csv", "\ufeffimage;x;y;width;height;score;note\r\nC:\\noise\\a.png;20,0;10;40;50;0,5;missed\r\n"),
        ("boxes.csv", "filename,class,xmin,ymin,xmax,ymax\na,number plate,20,10,60,60\n"),
        ("boxes.json", json.dumps([{"image_id": "a", "category_id": 1, "bbox": BOX}])),
        ("boxes.json", json.dumps(COCO)),
        ("boxes.txt", "1,-1,21,11,40,50,0.9,-1,-1,-1\n"),
        ("labels/a.txt", "0 0.2 0.35 0.2 0.5\n"),
        ("labels/a.xml", VOC),
        ("labels/a.json", json.dumps(LABELME)),
    ],
)
def test_exactly_the_boxes_of_a_file_are_covered(cli, monkeypatch, name, text):
    monkeypatch.delattr(pedcore.Detector, "prepare")  # so that a search would fail
    save(name, text)
    boxes = Path(name).parts[0]
    cli(f"detect noise --blur command --boxes {boxes}")
    pedcore.blur("noise", "call", boxes=boxes)
    for folder in ("command", "call"):
        assert (covered(f"{folder}/a.png"), covered(f"{folder}/b.png")) == (BOX, None)


@pytest.mark.parametrize("output", ["r.csv", "r.tsv", "r.jsonl", "r.json", "r --format yolo"])
def test_the_results_of_a_run_give_its_files_again(cli, photos, clip, output):
    cli(f"detect in clip.avi --blur first -o {output}")
    cli(f"detect in clip.avi --blur again --boxes {output.split()[0]}")
    for name in (*photos, "clip.avi"):
        assert Path("again", name).read_bytes() == Path("first", name).read_bytes()


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_a_labelled_folder_serves_for_its_sources(cli, photos, clip, format):
    cli(f"label in clip.avi --every 1 --format {format} -o set")
    listed = cli("detect in clip.avi --blur out --boxes set --format counts")
    assert listed.stdout == cli("detect in clip.avi --format counts").stdout
    assert "Warning" not in listed.stderr


def test_a_video_is_covered_in_the_listed_frames_only(cli, clip):
    save("boxes.csv", "image,x,y,width,height,frame\n" + "".join(f"clip.avi,0,0,160,208,{n}\n" for n in (8, 3, 4, 12)))
    warnings = cli("detect clip.avi --blur out.avi --boxes boxes.csv --quiet").stderr
    with av.open("out.avi") as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
    assert [n for n, frame in enumerate(frames) if np.abs(np.diff(frame)).max() < 15] == [3, 4, 8]
    assert "for 9 pictures, such as frame 0 of clip.avi, there is no row" in warnings
    assert "frame 12 of clip.avi, the video is over" in warnings


def test_results_of_every_third_frame_do_not_leave_the_others_bare(cli, clip):
    cli("detect clip.avi --every 3 --blur first.avi -o r.txt")
    assert "pass --every 3" in cli("detect clip.avi --blur again.avi --boxes r.txt", status=1).stderr
    cli("detect clip.avi --every 3 --blur again.avi --boxes r.txt")
    assert Path("again.avi").read_bytes() == Path("first.avi").read_bytes()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("holiday.png,20,10,40,50,1", "line 2: 'holiday.png' is none of the sources"),
        ("a.png,20,10,40,50,1\nbb.png,20,10,40,50,1", "line 3: 'bb.png' is none of the sources"),
        ("holiday.png,,,,,", "none of the sources"),
        ("other/a.png,20,10,40,50,1", "none of the sources"),
        ("x/noise/a.png,20,10,40,50,1\ny/noise/a.png,20,10,40,50,1", "cannot both be"),
        ("clip.avi,20,10,40,50,1", "line 2: clip.avi is a video, so each box needs its frame"),
        ("a.png,20,10,40,,1", "line 2"),
    ],
)
def test_a_row_that_cannot_be_placed_stops_the_run_before_any_copy(cli, clip, rows, message):
    shutil.copytree("noise", "other")
    save("boxes.csv", f"{HEADER}\n{rows}\n")
    assert message in cli("detect noise clip.avi --blur out --boxes boxes.csv", status=1).stderr
    with pytest.raises(ValueError, match=message):
        pedcore.blur(["noise", clip], "out", boxes="boxes.csv")
    assert not Path("out").exists()


def test_one_photo_takes_its_own_rows_from_a_folders_results(cli):
    shutil.copy("noise/a.png", "a.png")
    save("boxes.csv", f"{HEADER}\na.png,100,10,40,50,1\nnoise/a.png,20,10,40,50,1\nnoise/b.png,0,0,9,9,1\n")
    assert "Warning" not in cli("detect noise/a.png --blur out.png --boxes boxes.csv").stderr
    assert covered("out.png") == BOX


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("", 1, "is empty"),
        (HEADER, 0, "there is no row"),
        (f"{HEADER}\na.png,2000,10,40,50,1", 0, "outside the picture"),
    ],
)
def test_no_photo_is_copied_bare_in_silence(cli, clip, text, status, message):
    save("boxes.csv", text)
    assert message in cli("detect noise/a.png clip.avi --blur out --boxes boxes.csv --quiet", status=status).stderr


def test_the_list_is_never_replaced_and_a_resumed_run_keeps_to_it(cli):
    save("boxes.csv", f"{HEADER}\na.png,20,10,40,50,1\n")
    assert "is an input" in cli("detect noise --blur out --boxes boxes.csv -o boxes.csv --overwrite", status=1).stderr
    with pytest.raises(FileExistsError, match="is an input"):
        pedcore.blur("noise", "out", boxes="boxes.csv", output="boxes.csv", overwrite=True)
    save("noise/c.png", "damaged")
    cli("detect noise --blur out --boxes boxes.csv -o r.csv", status=1)
    save("boxes.csv", f"{HEADER}\na.png,20,10,140,50,1\n")
    assert "another --boxes" in cli("detect noise --blur out --boxes boxes.csv -o r.csv --resume", status=1).stderr
    assert "needs --blur" in cli("detect noise --boxes boxes.csv", status=2).stderr
