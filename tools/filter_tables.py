"""Rebuilds the tables behind the filters' `discard=`, and prints what each default keeps. It holds about 2 GB.

    python tools/filter_tables.py inria/Train --ignore inria/train-unlabelled-people.csv --coco coco --empty coco-empty

A table holds the percentiles of a filter's scores for each family of models: over the study's windows on the training
photos, and over the network's cells on every other photo of the two COCO folders. Its default is the largest multiple
of 5%, up to `MOST_PERCENT`, that costs at most `MOST_LOST` of an ideal detector's recall, `MOST_MISSED` of the
cascade's log-average miss rate, and `MOST_PRECISION` of the network's average precision.
"""

import json
from functools import partial
from pathlib import Path

import click
import numpy as np

import pedcore
from pedcore._sliding import Layout, WindowSearch
from pedcore.evaluation.ideal import anchors_in_reach
from pedcore.filters import Entropy, Magnitude, Saliency
from pedcore.filters.cues import TABLES
from pedcore.grid import Scan

MOST_LOST = 0.007
MOST_MISSED = 0.002  # The model was trained on these photos, and loses several times as much on others.
MOST_PRECISION = 0.01
MOST_PERCENT = 45  # Night scenes, which these photos lack, lose people sooner.
FITTED, HELD_OUT = slice(0, None, 2), slice(1, None, 2)  # Of the COCO photos, by name.
SAMPLED = 37  # One window in so many goes into the percentiles.
LAYOUT = Layout()
KINDS = [Entropy, Magnitude, *(partial(Saliency, rule=rule) for rule in Saliency.STUDY_THRESHOLDS)]
FILTERS = [kind(0, exact=exact) for exact in (False, True) for kind in KINDS]
FILTERS.insert(2, Saliency(0, rule="upright"))


class Trial:
    """What one filter scores on the photos of one family."""

    def __init__(self, filter):
        self.filter = filter
        self.sampled, self.best_of_people, self.deciding = [], [], []

    def add(self, scores, matches=(), deciding=None):
        self.sampled.append(scores[::SAMPLED].copy())
        self.best_of_people += [scores[numbers].max(initial=-1) for numbers in matches]
        self.deciding.append(deciding)

    def quantiles(self):
        return [0] + [float(f"{value:.5g}") for value in np.percentile(np.concatenate(self.sampled), range(1, 101))]

    def dropped(self, threshold, photos):
        return np.mean(np.concatenate(self.sampled[photos]) < threshold)

    def recall(self, threshold):
        return np.mean(np.array(self.best_of_people) >= threshold)


class Run:
    """Labelled photos, with a trial of each filter."""

    def __init__(self, detector, data, window_search=None):
        self.detector, self.data, self.prepared = detector, data, []
        self.trials = [Trial(filter) for filter in FILTERS]
        for sample in data:
            scan = detector.prepare(sample.image)
            # A mask only takes windows away, but it changes where the network looks, so that must search again.
            found = detector.model.find(scan, None, detector.floor) if window_search else None
            self.prepared.append((scan.grid, found) if window_search else scan)
            counted = scan._replace(grid=window_search.grid(sample.size)) if window_search else scan
            boxes = counted.grid.boxes(np.arange(len(counted.grid)))
            matches = anchors_in_reach(sample.boxes, boxes, counted.grid.reach, LAYOUT.box[2] / LAYOUT.box[3])
            for trial in self.trials:
                own = trial.filter.own_scores(scan)
                if window_search:
                    trial.add(trial.filter.own_scores(counted), matches, own[found.anchors])
                else:
                    trial.add(own, matches, own)

    def people(self, prepared, keep):
        if isinstance(prepared, Scan):
            return self.detector.conclude(prepared.grid, self.detector.model.find(prepared, keep, self.detector.floor))
        grid, found = prepared
        return self.detector.conclude(grid, found.where(keep))

    def report(self, trial, threshold, photos=slice(None)):
        pairs = zip(self.prepared[photos], trial.deciding[photos], strict=True)
        people = [self.people(prepared, scores >= threshold) for prepared, scores in pairs]
        return pedcore.evaluate(self.data[photos], people, progress=False)


def fit(cascade, windows, network, cells, empty_photos):
    """Return one filter's table, and its row of the report."""
    fitted = Trial(cells.filter)
    fitted.sampled = cells.sampled[FITTED]
    for photo in empty_photos:
        fitted.add(cells.filter.own_scores(network.detector.prepare(photo)))
    table = {"windows": windows.quantiles(), "network": fitted.quantiles()}

    def miss_rate(percent):
        return cascade.report(windows, table["windows"][percent]).log_average_miss_rate

    def precision(percent, photos=FITTED):
        return network.report(cells, table["network"][percent], photos).average_precision

    def recall(percent):
        return windows.recall(table["windows"][percent])

    most_missed, least_precise = miss_rate(0) + MOST_MISSED, precision(0) - MOST_PRECISION
    default = next(
        percent
        for percent in range(MOST_PERCENT, -1, -5)
        if recall(percent) >= recall(0) - MOST_LOST
        and miss_rate(percent) <= most_missed
        and precision(percent) >= least_precise
    )
    threshold = table["windows"][default]
    default = table["windows"].index(threshold)  # Where scores tie, a larger share would drop no more.
    row = [f"{default}%", f"{threshold:.3g}", f"{miss_rate(default) - miss_rate(0):+.2%}"]
    row += [f"{recall(percent):.1%}" for percent in (default, 30, 50, 70)]
    row += [f"{cells.dropped(table['network'][default], HELD_OUT):.0%}"]
    row += [f"{precision(default, HELD_OUT) - precision(0, HELD_OUT):+.2%}"]
    return {"default": default / 100, **table}, row


@click.command()
@click.argument("dataset")
@click.option("--ignore", required=True, help="A CSV of the people that the labels leave out.")
@click.option("--coco", required=True, type=Path, help="A folder with people.json and images/.")
@click.option("--empty", required=True, type=Path, help="A folder of photos without people.")
def main(dataset, ignore, coco, empty):
    cascade = Run(
        pedcore.Detector("cascade", min_height=LAYOUT.box[3], threshold=0.001),
        pedcore.load_dataset(dataset).with_ignore(ignore),
        WindowSearch(LAYOUT.box[3], None, LAYOUT),
    )
    everyday = pedcore.load_dataset(coco / "people.json", images=coco / "images")
    by_name = sorted(range(len(everyday)), key=lambda index: everyday[index].name)
    network = Run(pedcore.Detector(threshold=0.001), everyday[by_name])
    print(
        "| Filter | Default | Threshold | Cascade's miss rate | Ideal recall | At 30% | At 50% | At 70% "
        "| Held out: the network's anchors dropped | Its AP |"
    )
    lines = []
    for windows, cells in zip(cascade.trials, network.trials, strict=True):
        table, row = fit(cascade, windows, network, cells, sorted(empty.glob("*.jpg"))[FITTED])
        print(f"| {windows.filter.table_name} | {' | '.join(row)} |", flush=True)
        lines.append(f"{json.dumps(windows.filter.table_name)}: {json.dumps(table)}")
    TABLES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
