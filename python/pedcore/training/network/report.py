"""The new network beside the old one, in words and in a picture."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pedcore._text import counted, format_table
from pedcore.boxes import BoxesByImage, match_images
from pedcore.evaluation.contact_sheet import paint_sheet
from pedcore.media.drawing import BLUE, RED
from pedcore.training.network.validator import Validation, Validator
from pedcore.training.validation import THRESHOLD

_ROWS, _PANEL = 4, (640, 480)
_AMBER, _GREY = (255, 200, 0), (170, 170, 170)
_KEY = "Blue: found. Red: false. Amber: missed. Grey: ignored."
_COLUMNS = {
    "found": ("found", ","),
    "false": ("false positives", ","),
    "average_precision": ("AP", ".1%"),
    "log_average_miss_rate": ("log-average miss rate", ".1%"),
    "highest_false_score": ("highest false score", ".2f"),
}
_COUNTS = "does better on {better_on} of the pictures, and worse on {worse_on}."
_UNCLEAR = "There is too little to tell which is better: "
_VERDICTS = {
    "better": "The new model is better here: it " + _COUNTS,
    "worse": "The new model is worse here, so keep the old one: it " + _COUNTS,
    "unclear": _UNCLEAR + "the new model " + _COUNTS,
    "alike": _UNCLEAR + "their scores differ, but they make about as many mistakes.",
}


def describe(info: Mapping[str, Any], seconds: float, device: str) -> str:
    """Put the `info` of a newly trained network into words."""
    new, old = info["held_out"], info["comparison"]
    done = f"Fine-tuned {info['start']}" if info["start"] else "Trained from random weights"
    noun = "held-out picture" if info["is_held_out"] else "picture"
    lines = [
        f"{done} on {device} in {seconds:.0f} s: {info['steps']:,} steps on {_pictures(info)}.",
        f"On {_pictures(new, noun)}, at the threshold {THRESHOLD}:",
    ]
    keys = list(_COLUMNS)[:-1] if new["objects"] else ["false", "highest_false_score"]
    table = [["", *(_COLUMNS[key][0] for key in keys)]]
    for name, figures in ((f"old ({old['name']})", old), ("new", new)):
        table.append([name, *(format(figures[key], _COLUMNS[key][1]) for key in keys)])
    lines.append(textwrap.indent(format_table(table), "  "))
    lines.append(_verdict(info))
    if not new["objects"]:
        lines.append("These pictures show no one, so check on a clip with people that it still finds them.")
    if info["min_height"]:
        lines.append(f"It learned at the zoom of min_height={info['min_height']:g}: detect with that.")
    return "\n".join(lines)


def _pictures(figures: Mapping[str, Any], noun: str = "picture") -> str:
    return f"{counted(figures['images'], noun)} with {counted(figures['objects'], 'person', 'people')}"


def _verdict(info: Mapping[str, Any]) -> str:
    if not info["is_held_out"]:
        return f"{_UNCLEAR}no picture was held out."
    return _VERDICTS[info["comparison"]["verdict"]].format_map(info["comparison"])


def draw_both(
    validator: Validator, old: Validation, new: Validation, info: Mapping[str, Any], path: str | os.PathLike[str]
) -> None:
    """Draw the pictures on which the two models differ most, the old model on the left."""
    chosen = np.argsort(-np.abs(old.costs - new.costs), kind="stable")[:_ROWS]
    tiles = []
    for index in np.sort(chosen).tolist():
        sample = validator.data[index]
        frame = "" if sample.frame is None else f", frame {sample.frame}"
        tiles.append((_panel(validator, old, index), f"Old model{frame}", sample.name))
        tiles.append((_panel(validator, new, index), f"New model{frame}", sample.name))
    paint_sheet({f"{_verdict(info)}  {_KEY}": tiles}, 2, _PANEL[0], path)


def _panel(validator: Validator, result: Validation, index: int) -> Image.Image:
    """Draw one model's answer on one picture, with the same verdicts as the figures have."""
    sample = validator.data[index]
    image = Image.fromarray(validator.cache.read(sample)).convert("RGB")
    scale = min(_PANEL[0] / image.width, _PANEL[1] / image.height)
    image = image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))
    # In an empty scene, a low score now is a false alarm a moment later.
    shown = result.found[index].scores >= (THRESHOLD if validator.data.people else 0.2)
    found, verdicts = result.found[index][shown], result.verdicts[index][shown]
    boxes, people, ignore = (BoxesByImage.join([xywh]) for xywh in (found.xywh, sample.boxes, sample.ignore))
    [claimed] = match_images(boxes, found.scores, people, ignore, [0.5], aspect=validator.aspect)
    marks = [(box, _AMBER, "") for box in np.delete(sample.boxes, claimed[claimed >= 0], axis=0)]
    for box, verdict, score in zip(found.xywh, verdicts, found.scores, strict=True):
        marks.append((box, {1: BLUE, 0: RED, -1: _GREY}[verdict], f"{score:.2f}"))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for box, colour, label in marks:
        x, y, width, height = box * scale
        pen.rectangle((x, y, x + width, y + height), outline=colour, width=2)
        pen.text((x, max(y - 14, 0)), label, "white", font, stroke_width=2, stroke_fill=colour)
    return image
