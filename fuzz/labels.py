"""Label and results files of every format, each beside a real photo."""

import json
import logging

import numpy as np
from harness import SCRATCH, fuzz, pedcore, refusals, swap_a_word
from PIL import Image

from pedcore.io.results import read_results

BOX = {"image_id": 1, "category_id": 1, "bbox": [4, 5, 20, 40]}
COCO = {
    "images": [{"id": 1, "file_name": "000001.jpg", "width": 48, "height": 64}],
    "annotations": [{"id": 1, **BOX, "iscrowd": 0, "area": 800, "vis_ratio": 1}],
    "categories": [{"id": 1, "name": "person"}],
}
VOC = """<annotation><filename>000001.jpg</filename><size><width>48</width><height>64</height></size><object>
<name>person</name><difficult>0</difficult><bndbox><xmin>4</xmin><ymin>5</ymin><xmax>24</xmax><ymax>45</ymax></bndbox>
</object></annotation>"""
INRIA = """# PASCAL Annotation Version 1.00
Image filename : "img1/000001.jpg"
Image size (X x Y x C) : 48 x 64 x 3
# Top left pixel co-ordinates : (0, 0)
Bounding box for object 1 "PASperson" (Xmin, Ymin) - (Xmax, Ymax) : (4, 5) - (24, 45)
"""
YOLO = {"labels/000001.txt": "0 0.5 0.5 0.25 0.5\n", "data.yaml": "train: img1\nnames:\n  0: person\n"}
MOT = {
    "gt/labels.txt": "person\n",
    "gt/gt.txt": "1,1,4,5,20,40,1,1,1.0\n",
    "seqinfo.ini": "[Sequence]\nimDir=img1\nseqLength=1\nimExt=.jpg\n",
}
CVAT_BOX = '<box label="person" frame="0" outside="0" rotation="0" xtl="4" ytl="5" xbr="24" ybr="45"/>'
CVAT_IMAGES = f'<annotations><image name="000001.jpg" width="48" height="64">{CVAT_BOX}</image></annotations>'
CVAT_VIDEO = f"""<annotations><meta><task><start_frame>0</start_frame><stop_frame>0</stop_frame>
<frame_filter>step=1</frame_filter></task></meta><track label="person">{CVAT_BOX}</track></annotations>"""
REGION = {"x": 9, "y": 9, "width": 40, "height": 60, "rotation": 0, "rectanglelabels": ["person"]}
SIZE = {"original_width": 48, "original_height": 64}
DOCUMENTS = {
    "000001.json": {
        "shapes": [{"label": "person", "points": [[4, 5], [24, 45]], "shape_type": "polygon", "group_id": 1}],
        "imagePath": "000001.jpg",
    },
    "tasks.json": [{"annotations": [{"result": [SIZE | {"value": REGION}]}], "data": {"image": "000001.jpg"}}],
    "flat.json": [{"annotation_id": 1, "image": "000001.jpg", "label": [SIZE | REGION]}],
    "default.json": {
        "categories": {"label": {"labels": [{"name": "person"}]}},
        "items": [{"id": "000001", "annotations": [{"type": "bbox", "label_id": 0, "bbox": BOX["bbox"]}]}],
    },
    "val.odgt": {"ID": "000001", "gtboxes": [{"tag": "person", "fbox": BOX["bbox"], "extra": {"ignore": 0}}]},
}
# Each case is the file to fuzz, and all the files of its data set.
LABELS = [
    ("labels.json", {"labels.json": json.dumps(COCO)}),
    ("Annotations/000001.xml", {"Annotations/000001.xml": VOC}),
    ("annotations/000001.txt", {"annotations/000001.txt": INRIA}),
    ("boxes.csv", {"boxes.csv": "image,x,y,width,height,class,ignore\n000001.jpg,4,5,20,40,person,0\n"}),
    *(("annotations.xml", {"annotations.xml": text}) for text in (CVAT_IMAGES, CVAT_VIDEO)),
    *((name, {name: json.dumps(document)}) for name, document in DOCUMENTS.items()),
    *((name, files) for files in (YOLO, MOT) for name in files),
]
RESULTS = {
    "found.csv": "image,x,y,width,height,score\n000001.jpg,4,5,20,40,0.5\n",
    "found.json": json.dumps([{**BOX, "score": 0.5}]),
    "found.jsonl": '{"image": "000001.jpg", "detections": [{"x": 4, "y": 5, "width": 20, "height": 40, "score": 1}]}',
    "found.txt": "1,-1,4,5,20,40,0.5,-1,-1,-1\n",
    "run/000001.txt": f"0 0.5 0.5 0.25 0.5 {'0.5 0.4 0.9 ' * 5}0.75 3\n",
}
CASES = LABELS + [(name, {name: text}) for name, text in RESULTS.items()]

for number, (_, files) in enumerate(CASES):
    for name, text in {**files, "img1/000001.jpg": ""}.items():
        (path := SCRATCH / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    Image.new("RGB", (48, 64)).save(path)
assert all(pedcore.load_dataset(SCRATCH / str(number)).people == 1 for number in range(len(LABELS)))
logging.disable()
REFERENCE = pedcore.load_dataset(SCRATCH / "0")


def target(data):
    number = data[0] % len(CASES) if data else 0
    folder = SCRATCH / str(number)
    (folder / CASES[number][0]).write_bytes(data[1:])
    with refusals(naming=str(folder)):
        if number < len(LABELS):
            boxes = [part for sample in pedcore.load_dataset(folder) for part in (sample.boxes, sample.ignore)]
        else:
            boxes = [found.xywh for found in read_results(folder / CASES[number][0].split("/")[0], REFERENCE)]
        assert all(np.isfinite(part).all() and (part[:, 2:] >= 0).all() for part in boxes)


WORDS = [
    "null",
    "true",
    "NaN",
    "[]",
    "{}",
    '""',
    "[[[[",
    "&a ",
    "*a",
    "%(",
    "²",
    "\ufeff",
    "sep=;",
    "frame",
    "encoding=",
]
TEXTS = [(number, text) for number, (name, files) in enumerate(CASES) for text in (files[name], "[" * 2000)]
fuzz(target, (bytes([number]) + text.encode() for number, text in TEXTS), WORDS, custom_mutator=swap_a_word)
