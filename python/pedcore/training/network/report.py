"""The new network beside the old one, in words and in a picture."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pedcore._atomic import atomic_path
from pedcore.boxes import BoxesByImage, match_images
from pedcore.media.drawing import BLUE, RED
from pedcore.training.figures import THRESHOLD
from pedcore.training.network.trial import Judge, Trial

_ROWS, _PANEL, _GAP, _LINE = 4, (640, 480), 8, 26
_AMBER, _GREY = (255, 200, 0), (170, 170, 170)
_KEY = {"found": BLUE, "false": RED, "missed": _AMBER, "ignored": _GREY}
_COLUMNS = {
    "found": ("found", ","),
    "false": ("false boxes", ","),
    "average_precision": ("AP", ".1%"),
    "log_average_miss_rate": ("log-average miss rate", ".1%"),
    "highest_false_score": ("highest false score", ".2f"),
}
_VERDICTS = {
    "better": "The new model is better here",
    "worse": "The new model is worse here, so keep the old one",
    "unclear": "There is too little to tell which is better",
    "alike": "There is too little to tell which is better",
}


def describe(info: Mapping[str, Any], seconds: float, device: str) -> str:
    """Put the `info` of a newly trained network into words."""
    new, old = info["held_out"], info["comparison"]
    done = f"Fine-tuned {info['start']}" if info["start"] else "Trained from random weights"
    lines = [
        f"{done} on {device} in {seconds:.0f} s: {info['steps']:,} steps on {_pictures(info)}.",
        f"On {_pictures(new, 'held-out ' * info['is_held_out'])}, at the threshold {THRESHOLD}:",
    ]
    keys = list(_COLUMNS)[:-1] if new["objects"] else ["false", "highest_false_score"]
    table = [["", *(_COLUMNS[key][0] for key in keys)]]
    for name, figures in ((f"old ({old['name']})", old), ("new", new)):
        table.append([name, *(format(figures[key], _COLUMNS[key][1]) for key in keys)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines += ["  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table]
    lines.append(_verdict(info))
    if not new["objects"]:
        lines.append("These pictures show no one, so check on a clip with people that it still finds them.")
    if info["min_height"]:
        lines.append(f"It learned at the zoom of min_height={info['min_height']:g}: detect with that.")
    return "\n".join(lines)


def _pictures(figures: Mapping[str, Any], kind: str = "") -> str:
    images, people = figures["images"], figures["objects"]
    return f"{images:,} {kind}picture{'s' * (images != 1)} with {people:,} {'person' if people == 1 else 'people'}"


def _verdict(info: Mapping[str, Any]) -> str:
    old = info["comparison"]
    counts = f"it does better on {old['better_on']} of the pictures, and worse on {old['worse_on']}"
    if old["verdict"] == "alike":
        counts = "their scores differ, but they make about as many mistakes"
    elif old["verdict"] == "unclear":
        counts = counts.replace("it does", "the new model does") if info["is_held_out"] else "no picture was held out"
    return f"{_VERDICTS[old['verdict']]}: {counts}."


def draw_both(judge: Judge, old: Trial, new: Trial, info: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Draw the pictures on which the two models differ most, the old model on the left."""
    chosen = np.argsort(-np.abs(old.costs - new.costs), kind="stable")[:_ROWS]
    rows = {int(index): [_panel(judge, trial, index) for trial in (old, new)] for index in np.sort(chosen)}
    height = 2 * _LINE + _GAP + sum(_LINE + panels[0].height + _GAP for panels in rows.values())
    sheet = Image.new("RGB", (2 * _PANEL[0] + 3 * _GAP, height), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    pen.text((_GAP, _GAP), _verdict(info), "black", font)
    for column, (word, colour) in enumerate(_KEY.items()):
        left = _GAP + 110 * column
        pen.rectangle((left, _GAP + _LINE + 2, left + 14, _GAP + _LINE + 18), outline=colour, width=3)
        pen.text((left + 22, _GAP + _LINE), word, "black", font)
    pen.text((_GAP + 110 * len(_KEY), _GAP + _LINE), f"Boxes from a score of {_least_drawn(judge)}", "black", font)
    top = 2 * _LINE + _GAP
    for index, panels in rows.items():
        sample = judge.data[index]
        where = PurePosixPath(sample.name).name[-40:] + ("" if sample.frame is None else f", frame {sample.frame}")
        for column, (name, panel) in enumerate(zip(("Old", "New"), panels, strict=True)):
            left = _GAP + column * (_PANEL[0] + _GAP)
            pen.text((left, top + 4), f"{name}: {where}", "black", font)
            sheet.paste(panel, (left, top + _LINE))
        top += _LINE + panels[0].height + _GAP
    with atomic_path(path) as draft:
        sheet.save(draft, quality=90)


def _least_drawn(judge: Judge) -> float:
    """Return the least score to draw. In an empty scene, a box that is faint now is a false alarm a moment later."""
    return THRESHOLD if judge.data.people else 0.2


def _panel(judge: Judge, trial: Trial, index: int) -> Image.Image:
    """Draw one model's answer on one picture, with the same verdicts as the figures have."""
    sample, image = judge.data[index], Image.fromarray(judge.photos[index].pixels).convert("RGB")
    scale = min(_PANEL[0] / image.width, _PANEL[1] / image.height)
    image = image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))
    sure = trial.found[index].scores >= _least_drawn(judge)
    found, verdicts = trial.found[index][sure], trial.verdicts[index][sure]
    boxes, people, ignore = (BoxesByImage.join([xywh]) for xywh in (found.xywh, sample.boxes, sample.ignore))
    [claimed] = match_images(boxes, found.scores, people, ignore, [0.5], aspect=judge.aspect)
    marks = [(box, _AMBER, "") for box in np.delete(sample.boxes, claimed[claimed >= 0], axis=0)]
    for box, verdict, score in zip(found.xywh, verdicts, found.scores, strict=True):
        marks.append((box, {1: BLUE, 0: RED, -1: _GREY}[verdict], f"{score:.2f}"))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for box, colour, label in marks:
        x, y, width, height = box * scale
        pen.rectangle((x, y, x + width, y + height), outline=colour, width=2)
        pen.text((x, max(y - 14, 0)), label, "white", font, stroke_width=2, stroke_fill=colour)
    return image
