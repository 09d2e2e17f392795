"""Redraws the pictures of `pedcore count` and `pedcore events`, from OpenCV's sample vtest.avi (PETS 2009 S2.L1).

python tools/draw_job_pictures.py vtest.avi
"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import pedcore
from pedcore.analytics.counting import Counter
from pedcore.analytics.shapes import shapes_of
from pedcore.outputs.figures import draw_shapes
from pedcore.pipeline import FrameResult, Pipeline, tasks_of

IMAGES = Path(__file__).parents[1] / "docs/images"
LINES = {"road": (384, 150, 384, 380)}
ZONES = {"lawn": [(0, 250), (170, 278), (420, 400), (768, 505), (768, 576), (0, 576)]}
SHOWN_FRAME = 589
REGION = (0, 120, 200, 150)  # The road to the left, where people are few.
PANEL = (256, 192)


def draw_count(video):
    counter = Counter(shapes_of(LINES, ZONES), 60)
    events = Pipeline(pedcore.Detector(filter="motion"), analytics=[counter]).run(tasks_of(video))
    shown = next(event for event in events if isinstance(event, FrameResult) and event.frame.index == SHOWN_FRAME)
    return Image.fromarray(draw_shapes(shown.found.draw(shown.frame.image), counter))


def draw_events(video):
    visits = list(pedcore.events(video, roi=REGION))[:6]
    sheet = Image.new("RGB", (3 * PANEL[0], -(-len(visits) // 3) * PANEL[1]), "white")
    for index, visit in enumerate(visits):
        panel = Image.fromarray(visit.snapshot()).crop((0, 90, PANEL[0], 90 + PANEL[1]))
        caption = f"{visit.start:.1f} to {visit.end:.1f} s, {visit.people} {'people' if visit.people > 1 else 'person'}"
        ImageDraw.Draw(panel).text(
            (6, 170), caption, "white", ImageFont.load_default(16), stroke_width=2, stroke_fill="black"
        )
        sheet.paste(panel, (index % 3 * PANEL[0], index // 3 * PANEL[1]))
    return sheet


if __name__ == "__main__":
    for name, draw in (("count", draw_count), ("events", draw_events)):
        draw(sys.argv[1]).save(IMAGES / f"{name}.jpg", quality=85, subsampling=0)
