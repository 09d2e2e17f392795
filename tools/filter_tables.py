"""Rebuilds the tables behind the filters' `discard=`, and prints what each default keeps. It holds about 2 GB.

    python tools/filter_tables.py inria/Train --ignore inria/train-unlabelled-people.csv

A table holds the percentiles of a filter's scores over the study's windows on the photos. Its default is the largest
multiple of 5% that can be dropped for at most `MOST_LOST` of an ideal detector's recall, and `MOST_MISSED` of the
default model's log-average miss rate.
"""

import json
from functools import partial

import click
import numpy as np

import pedcore
from pedcore._sliding import Layout, WindowSearch
from pedcore.boxes import overlaps, standardise
from pedcore.filters import Entropy, Magnitude, Saliency
from pedcore.filters.cues import TABLES

MOST_LOST = 0.007
MOST_MISSED = 0.002  # The model was trained on these photos, and loses several times as much on others.
SAMPLED = 37  # One window in so many goes into the percentiles.
LAYOUT = Layout()


def matching_windows(scan, people):
    """Return, for each person, the numbers of the windows whose box has an IoU of at least 0.5 with theirs."""
    boxes = scan.grid.boxes(np.arange(len(scan.grid)))
    return list(map(np.flatnonzero, overlaps(standardise(people, LAYOUT.box[2] / LAYOUT.box[3]), boxes) >= 0.5))


class Trial:
    """What one filter scores on the photos."""

    def __init__(self, filter):
        self.filter = filter
        self.sampled, self.best_of_people, self.of_hits = [], [], []

    def add(self, scan, matches, model_scan, hits):
        scores = self.filter.scores(scan)
        self.sampled.append(scores[::SAMPLED].copy())
        self.best_of_people += [scores[numbers].max(initial=-1) for numbers in matches]
        self.of_hits.append(self.filter.scores(model_scan)[hits])

    def recall(self, threshold):
        return np.mean(np.array(self.best_of_people) >= threshold)


@click.command()
@click.argument("dataset")
@click.option("--ignore", required=True, help="A CSV of the people that the labels leave out.")
def main(dataset, ignore):
    data = pedcore.load_dataset(dataset).with_ignore(ignore)
    detector = pedcore.Detector("cascade", min_height=LAYOUT.box[3], threshold=0.001)
    kinds = [Entropy, Magnitude, *(partial(Saliency, rule=rule) for rule in Saliency.STUDY_THRESHOLDS)]
    trials = [Trial(kind(0, exact=exact)) for exact in (False, True) for kind in kinds]
    trials.insert(2, Trial(Saliency(0, rule="upright")))
    found = []
    for sample in data:
        model_scan = detector.prepare(sample.image)
        hits = detector.model.find(model_scan, None, detector.floor)
        scan = model_scan._replace(grid=WindowSearch(LAYOUT.box[3], None, LAYOUT).grid(sample.size))
        matches = matching_windows(scan, sample.boxes)
        for trial in trials:
            trial.add(scan, matches, model_scan, hits.sites)
        found.append((model_scan.grid, hits))

    def miss_rate(trial, threshold):
        people = [
            detector.conclude(grid, hits.where(scores >= threshold))
            for (grid, hits), scores in zip(found, trial.of_hits, strict=True)
        ]
        return pedcore.evaluate(data, people, progress=False).log_average_miss_rate

    tables = {}
    whole_recall, whole_miss_rate = trials[0].recall(0), miss_rate(trials[0], 0)
    print("| Filter | Default | Threshold | Dropped | Miss rate | Ideal recall | At 30% | At 50% | At 70% |")
    print(f"| none | | | | {whole_miss_rate:.2%} | {whole_recall:.1%} | | | |")
    for trial in trials:
        scores = np.concatenate(trial.sampled)
        quantiles = [0] + [float(f"{value:.5g}") for value in np.percentile(scores, np.arange(1, 101))]
        default = next(
            percent
            for percent in range(100, -1, -5)
            if trial.recall(quantiles[percent]) >= whole_recall - MOST_LOST
            and miss_rate(trial, quantiles[percent]) <= whole_miss_rate + MOST_MISSED
        )
        name, threshold = trial.filter.table_name, quantiles[default]
        default = quantiles.index(threshold)  # Where scores tie, a larger share would drop no more.
        tables[name] = {"default": default / 100, "quantiles": quantiles}
        recalls = " | ".join(f"{trial.recall(quantiles[percent]):.1%}" for percent in (default, 30, 50, 70))
        dropped, missed = np.mean(scores < threshold), miss_rate(trial, threshold)
        print(f"| {name} | {default / 100} | {threshold:.3g} | {dropped:.0%} | {missed:.2%} | {recalls} |")
    lines = (f"{json.dumps(name)}: {json.dumps(table)}" for name, table in tables.items())
    TABLES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
