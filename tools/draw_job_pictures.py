"""Redraws the pictures of `count`, `events` and `--blur`, from OpenCV's sample vtest.avi (PETS 2009 S2.L1).

python tools/draw_job_pictures.py vtest.avi
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright

import pedcore
from pedcore.analytics.counting import Counter
from pedcore.analytics.shapes import shapes_of
from pedcore.cli import main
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


def draw_report(video):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        shapes = ["--line", "Road=384,150,384,380", "--zone", "Crossing=430,200,740,200,740,380,480,330"]
        main(["count", video, *shapes, "--start", "2027-01-04 09:00", "--report", str(report)], standalone_mode=False)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 695})
        page.goto(report.as_uri())
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def draw_blur(_):
    """Blur the packaged frame, delete the rows that are not people, and blur again, as the guide tells."""
    frame = Path(pedcore.__file__).parent / "data/demo.jpg"
    with tempfile.TemporaryDirectory() as folder:
        picture, boxes = Path(folder, "blurred.png"), Path(folder, "boxes.csv")
        pedcore.blur(frame, picture, output=boxes)
        header, *rows = boxes.read_text().splitlines()
        people = [row for row in rows if float(row.rpartition(",")[2]) >= 0.5]
        print(f"blur: deleted {len(rows) - len(people)} of {len(rows)} boxes")
        boxes.write_text("\n".join([header, *people]))
        pedcore.blur(frame, picture, boxes=boxes, overwrite=True)
        with Image.open(picture) as blurred:
            return blurred.crop((0, 100, 768, 550))


if __name__ == "__main__":
    for name, draw in (("count", draw_count), ("events", draw_events), ("report", draw_report), ("blur", draw_blur)):
        draw(sys.argv[1]).save(IMAGES / f"{name}.jpg", quality=85, subsampling=0)
