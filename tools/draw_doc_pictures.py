"""Redraws the README's picture and the default model's failures, from the embedded frame.

python tools/draw_doc_pictures.py
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import pedcore

IMAGES = Path(__file__).parents[1] / "docs/images"
PANEL = (330, 250)


def failures(frame):
    """Yield a title and a picture for each way in which the same people are missed."""
    view = frame.crop((260, 110, 590, 360))
    yield "As filmed", view
    hidden = view.copy()
    for x, y, width, height in pedcore.detect(view).xywh:
        ImageDraw.Draw(hidden).rectangle((x - width, y + 0.45 * height, x + 2 * width, y + 1.1 * height), (95, 85, 75))
    yield "Hidden below the waist", hidden
    yield "Tiny: about 30 pixels", frame.resize(PANEL, Image.Resampling.LANCZOS)
    squashed = frame.crop((260, 0, 590, 576)).resize(PANEL, Image.Resampling.LANCZOS)
    yield "Foreshortened, as from above", squashed
    yield "Not upright", frame.rotate(35, Image.Resampling.BICUBIC, center=(425, 235)).crop((260, 110, 590, 360))
    dark = np.asarray(view) * 0.15 + np.random.default_rng(0).normal(0, 10, (PANEL[1], PANEL[0], 3))
    yield "Dark and noisy", Image.fromarray(dark.clip(0, 255).astype(np.uint8))


def main():
    frame = Image.open(Path(pedcore.__file__).parent / "data/demo.jpg")
    pedcore.detect(frame).draw(frame).crop((0, 100, 768, 550)).save(IMAGES / "demo.jpg", quality=88, subsampling=0)
    sheet = Image.new("RGB", (3 * PANEL[0], 2 * PANEL[1]))
    for index, (title, picture) in enumerate(failures(frame)):
        panel = pedcore.detect(picture).draw(picture)
        ImageDraw.Draw(panel).text(
            (6, 228), title, "white", ImageFont.load_default(16), stroke_width=2, stroke_fill="black"
        )
        sheet.paste(panel, (index % 3 * PANEL[0], index // 3 * PANEL[1]))
    sheet.save(IMAGES / "failures.jpg", quality=80)


if __name__ == "__main__":
    main()
