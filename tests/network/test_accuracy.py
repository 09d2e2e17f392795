"""The default model's figures in docs/reports/model-card.md, each guarded a little below."""

import numpy as np
import pytest

import pedcore


@pytest.fixture(scope="module")
def coco(data_dir):
    data, detector = pedcore.load_dataset(data_dir / "coco"), pedcore.Detector(threshold=0.001)
    scans = (detector.prepare(sample.image) for sample in data)
    return data, [(scan.grid, detector.model.find(scan, None, detector.floor)) for scan in scans]


def report(coco, **options):
    data, hits = coco
    detector = pedcore.Detector(threshold=0.001, **options)
    return pedcore.evaluate(data, [detector.conclude(*each) for each in hits], progress=False)


def test_everyday_photos(coco, data_dir):
    scores, detector = report(coco), pedcore.Detector()
    assert scores.average_precision > 0.75
    assert scores.coco_ap > 0.46
    assert np.mean([len(detector.conclude(*each)) > 0 for each in coco[1]]) > 0.85
    assert sum(len(detector(path)) > 0 for path in (data_dir / "coco-empty").glob("*.jpg")) <= 4


@pytest.mark.parametrize("name", ["overlap", "meanshift"])
def test_the_other_clusterings_come_close(coco, name):
    assert report(coco, clustering=name).average_precision > report(coco).average_precision - 0.025


@pytest.mark.slow
def test_real_cameras(data_dir):
    least = {"shop": 0.648, "infrared": 0.69, "thermal": 0.55, "dark": 0.688, "night-road": 0.44, "thermal-drone": 0.5}
    found = {
        name: pedcore.evaluate(data_dir / "cameras" / name, pedcore.Detector(), progress=False).average_precision
        for name in least
    }
    assert [name for name in least if found[name] < least[name]] == []
    assert np.mean(list(found.values())) >= 0.59


def test_pedestrians(data_dir):
    detector = pedcore.Detector(min_height=96)
    assert pedcore.evaluate(data_dir / "inria/Test", detector, progress=False).log_average_miss_rate < 0.075


def test_the_tree_of_the_night_clip_and_the_intruder_of_the_yard(data_dir):
    night = pedcore.Detector().stream(data_dir / "clips/night.mp4", every=15)
    assert np.mean([len(found) > 0 for frame, found in night if not 52 < frame.time < 78]) <= 0.03
    yard = pedcore.Detector().stream(data_dir / "clips/yard.mp4", every=4)
    assert np.mean([len(found) > 0 for frame, found in yard if 110 <= frame.index < 615]) > 0.75
