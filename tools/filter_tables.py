"""Rebuilds the tables behind the filters' `discard=`, and prints what each default keeps.

    python tools/filter_tables.py inria/Train

A table holds the percentiles of a filter's scores over the study's windows on the photos. Its default is the largest
whole percentage that can be dropped for at most `MOST_LOST` of an ideal detector's recall.
"""

import json

import click
import numpy as np

import pedcore
from pedcore import _core
from pedcore._scan import Layout, Scan, build_pyramid
from pedcore.filters import Entropy, Magnitude, Saliency
from pedcore.filters.cues import TABLES

MOST_LOST = 0.008
SAMPLED = 37  # One window in so many goes into the percentiles.
LAYOUT = Layout()


def matching_windows(scan, people):
    """Return, for each person, the numbers of the windows whose box has an IoU of at least 0.5 with theirs."""
    x, y, width, height = scan.object_boxes(np.arange(scan.pyramid.windows)).T
    matches = []
    for left, top, labelled_width, tall in people:
        wide = tall * LAYOUT.box[2] / LAYOUT.box[3]
        left += (labelled_width - wide) / 2
        shared = (np.minimum(x + width, left + wide) - np.maximum(x, left)).clip(0)
        shared *= (np.minimum(y + height, top + tall) - np.maximum(y, top)).clip(0)
        matches.append(np.flatnonzero(3 * shared >= width * height + wide * tall))
    return matches


@click.command()
@click.argument("dataset")
@click.option("--every", default=1, help="Use only one photo in so many.")
def main(dataset, every):
    filters = [kind(0, exact=exact) for exact in (False, True) for kind in (Entropy, Magnitude)]
    filters += [Saliency(0, rule=rule, exact=exact) for exact in (False, True) for rule in Saliency.STUDY_THRESHOLDS]
    sampled, best = ({filter: [] for filter in filters} for _ in range(2))
    for sample in pedcore.load_dataset(dataset)[::every]:
        image = _core.Image(sample.image)
        scan = Scan(image, build_pyramid(LAYOUT, image.size, LAYOUT.box[3], None), LAYOUT, 1)
        matches = matching_windows(scan, sample.boxes)
        for filter in filters:
            scores = filter.scores(scan)
            sampled[filter].append(scores[::SAMPLED].copy())
            best[filter] += [scores[numbers].max(initial=-1) for numbers in matches]

    tables = {}
    print("| Filter | Default discard | Threshold | Dropped | Recall | At 30% | At 50% | At 70% |")
    for filter in filters:
        scores = np.concatenate(sampled[filter])
        quantiles = [0] + [float(f"{value:.5g}") for value in np.percentile(scores, np.arange(1, 101))]
        recalls = (np.array(best[filter])[:, None] >= quantiles).mean(axis=0)
        default = np.flatnonzero(recalls >= recalls[0] - MOST_LOST)[-1]
        tables[filter.table_name] = {"default": default / 100, "quantiles": quantiles}
        dropped = np.mean(scores < quantiles[default])
        figures = " | ".join(f"{recalls[percent]:.3f}" for percent in (default, 30, 50, 70))
        print(f"| {filter.table_name} | {default / 100} | {quantiles[default]} | {dropped:.0%} | {figures} |")
    print(f"Recall with no filter: {recalls[0]:.3f}")
    lines = (f"{json.dumps(name)}: {json.dumps(table)}" for name, table in tables.items())
    TABLES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
