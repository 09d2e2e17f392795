"""Redraws the README's picture and the default model's failures. The first needs scikit-image, for two of its photos.

python tools/draw_doc_pictures.py
"""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import pedcore

IMAGES = Path(__file__).parents[1] / "docs/images"
PANEL = (330, 250)


def anyone(frame):
    """A street, a close-up and a stooping man in grey, side by side, each with what the bare call finds in it."""
    side = 400
    photos = [
        Image.fromarray(pixels).resize((side, side)) for pixels in (skimage.data.astronaut(), skimage.data.camera())
    ]
    panels = [pedcore.detect(photo).draw(photo) for photo in (frame.crop((110, 125, 700, 125 + side)), *photos)]
    return Image.fromarray(np.hstack(panels))


def failures(frame):
    """Yield a title and a picture for each way in which the same people may be missed."""
    view = frame.crop((260, 110, 590, 360))
    yield "As filmed", view
    tiny = Image.new("RGB", PANEL, (95, 110, 60))
    tiny.paste(frame.resize((110, 82), Image.Resampling.LANCZOS), (110, 70))
    yield "About 12 pixels tall", tiny
    squashed = frame.crop((260, 0, 590, 576)).resize((PANEL[0], PANEL[1] * 2 // 3), Image.Resampling.LANCZOS)
    yield "Foreshortened, as from above", squashed.crop((0, -30, PANEL[0], PANEL[1] - 30))
    yield "Upside down", view.rotate(180)
    yield "Far out of focus", view.resize((33, 25), Image.Resampling.BOX).resize(PANEL, Image.Resampling.BICUBIC)
    dark = np.asarray(view) * 0.08 + np.random.default_rng(0).normal(0, 12, (PANEL[1], PANEL[0], 3))
    yield "Dark and noisy", Image.fromarray(dark.clip(0, 255).astype(np.uint8))


def main():
    frame = Image.open(Path(pedcore.__file__).parent / "data/demo.jpg")
    anyone(frame).save(IMAGES / "demo.jpg", quality=85, subsampling=0)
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
