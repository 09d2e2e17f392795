"""Refits the random filter's location regression, and prints its error on photos that a trial fit did not see.

python tools/location_regression.py inria/Train
"""

import click
import numpy as np
from sklearn.linear_model import Ridge

import pedcore
from pedcore import _core
from pedcore.filters.location import LAYOUT, WEIGHTS

COPIES = 4  # Of each person, and of their mirror image.
REACH = (16, 24)  # The largest offsets, in pixels of the window.
PENALTY = 30


def displaced_people(sample, random):
    """Yield descriptors of windows near the sample's people, and the offsets from the windows to the people."""
    pixels = sample.image
    height, width = pixels.shape[:2]
    for mirrored in (False, True):
        x, y, wide, tall = np.repeat(sample.boxes, COPIES, axis=0).T
        centres = np.column_stack([width - x - wide / 2 if mirrored else x + wide / 2, y + tall / 2])
        zoom = LAYOUT.box[3] / tall * LAYOUT.scale ** random.uniform(-1, 1, len(tall))
        sizes = np.rint(zoom[:, None] * (width, height))
        centred = centres * sizes / (width, height) - np.divide(LAYOUT.window, 2)
        corners = np.rint(centred + random.uniform(-1, 1, centred.shape) * REACH)
        image = _core.Image(pixels[:, ::-1] if mirrored else pixels)
        windows = _core.Pyramid.of_windows(LAYOUT.window, sizes, corners)
        yield _core.Hog(LAYOUT.window).describe(image, windows, None, 1), centred - corners


@click.command()
@click.argument("dataset")
def main(dataset):
    random = np.random.default_rng(0)
    parts = [part for sample in pedcore.load_dataset(dataset) for part in displaced_people(sample, random)]
    descriptors, offsets = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    split = sum(len(part[1]) for part in parts[: len(parts) // 10 * 8])
    model = Ridge(PENALTY, solver="lsqr")
    left = offsets[split:] - model.fit(descriptors[:split], offsets[:split]).predict(descriptors[split:])
    print("Mean distance in x and y, before:", abs(offsets[split:]).mean(axis=0), "after:", abs(left).mean(axis=0))
    model.fit(descriptors, offsets)
    np.savez_compressed(WEIGHTS, weights=model.coef_.astype(np.float32), offsets=model.intercept_)


if __name__ == "__main__":
    main()
