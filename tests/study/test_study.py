import csv
import dataclasses
import math
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pedcore
from pedcore import Dataset, Detector, filters, study
from pedcore.cli import main
from pedcore.evaluation import ideal_recall
from pedcore.io.sample import Sample
from pedcore.study import figures, measure, published
from pedcore.study.sweep import Masks

HOG = "opencv-hog"
ODD_NAME = "=<b>$_x^$"


def brightness(level):
    return level.means(level.grey)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def data(photo):
    """Three views of the street, labelled with what the default model finds in them."""
    tall = np.asarray(Image.fromarray(photo).resize((1152, 864)))
    images = [tall[150:650, 250:1100], tall[200:600, 300:1150][:, ::-1], tall[180:560, 300:1000, 1]]
    boxes = [pedcore.detect(image, min_height=96, threshold=0.2).xywh for image in images]
    assert all(map(len, boxes))
    return Dataset.from_lists(images, boxes)


@pytest.fixture(scope="module")
def whole(data, tmp_path_factory):
    mine = dataclasses.replace(pedcore.load_model(HOG), info={"name": ODD_NAME})
    chosen = [
        "saliency",
        "random",
        filters.Custom(brightness, threshold=120, name=ODD_NAME),
        ["entropy", filters.Magnitude(exact=True)],
    ]
    folder = tmp_path_factory.mktemp("study")
    return study.run(data, folder, models=["default", mine], filters=chosen, scales=[1.3, 1.2])


@pytest.fixture
def small(data, tmp_path, monkeypatch):
    """Runs a study of one model in one folder, without writing pictures."""
    monkeypatch.setattr(figures, "save", lambda figure, path: None)

    def run(data=data, **changes):
        return study.run(data, tmp_path, **{"models": HOG, "filters": [], "scales": 1.3, "timing": False} | changes)

    return run


@pytest.fixture
def scored(monkeypatch):
    """The size of every image that a model scores."""
    kind = type(pedcore.load_model(HOG))
    sizes, score = [], kind.find

    def counting(self, scan, *arguments):
        sizes.append(scan.image.size)
        return score(self, scan, *arguments)

    monkeypatch.setattr(kind, "find", counting)
    return sizes


def test_every_cell_equals_a_plain_run_of_its_detector(whole, data):
    assert [len(whole.table(number)) for number in (1, 2, 3)] == [1 + 2, 2 * 3 * 3, 2 * (4 + 3)]
    for cell in whole.cells:
        found = [cell.detector(sample.image) for sample in data]
        for plain, reused in zip(found, cell.report.results, strict=True):
            np.testing.assert_allclose(reused.xywh, plain.xywh, atol=1e-3)
            np.testing.assert_allclose(reused.scores, plain.scores, atol=1e-5)
        assert (cell.windows, cell.kept) == (sum(f.stats.windows for f in found), sum(f.stats.kept for f in found))
        assert cell.miss_rate == pedcore.evaluate(data, found).miss_rate_at(1)
        assert 0 < cell.scoring_seconds < cell.seconds
    assert len({cell.miss_rate for cell in whole.cells}) > 1


def test_filters_discard_the_shares_of_the_study(whole):
    wanted = {"saliency": [0.38, 0.48, 0.52], "random": [0.32, 0.45, 0.53], ODD_NAME: [0.35, 0.45, 0.55]}
    for name, shares in wanted.items():
        assert [cell.discarded for cell in whole.table(2) if cell.filter == name] == pytest.approx(shares * 2, abs=0.01)
    assert [cell.discarded for cell in whole.cells if cell.setting == "80%"] == pytest.approx([0.8] * 6, abs=0.01)


def test_the_figures_hold_the_ideal_recall_of_the_evaluator(whole, data):
    detector = whole.cells[0].detector
    curve = [row for row in rows_of(whole.folder / "figure7-ideal-recall.csv") if row["filter"] == "saliency"]
    pairs = [(curve[step], filters.Saliency(discard=step / 40)) for step in (0, 20, 39)]
    for row in rows_of(whole.folder / "figure6-saliency-rules.csv"):
        pairs.append((row, filters.Saliency(rule=row["rule"], exact=True)))
    for row, filter in pairs:
        expected = ideal_recall(data, detector.replace(filter=filter), aspect=detector.model.aspect)
        written = [float(row[name]) for name in ("ideal_recall", "discarded", "windows", "kept")]
        assert written == pytest.approx(list(expected), abs=1e-5)


def test_the_files_hold_the_cells_and_names_stay_text(whole):
    rows = [row for path in sorted(whole.folder.glob("table*.csv")) for row in rows_of(path)]
    cells = [cell for number in (1, 2, 3) for cell in whole.table(number)]
    for row, cell in zip(rows, cells, strict=True):
        assert row["model"] == cell.model.replace(ODD_NAME, "'" + ODD_NAME)
        assert float(row["miss_rate_at_1_fppi"]) == pytest.approx(cell.miss_rate, abs=1e-5)
        assert float(row["milliseconds"]) == pytest.approx(1000 * cell.seconds, abs=1e-5)
        assert row["published_miss_rate"] == ""

    texts, pictures = [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            pictures.extend(value for name, value in attrs if name == "src")

        def handle_data(self, data):
            texts.append(data)

    Reader().feed(whole.report_path.read_text(encoding="utf-8"))
    assert {ODD_NAME, f"{ODD_NAME}, 41-50%", "entropy+magnitude, as given"} <= set(texts)
    assert len(pictures) == 6
    assert sorted(pictures) == sorted(path.name for path in whole.folder.glob("*.png"))


def test_the_network_has_no_scale_factor_to_study_or_to_warn_of(small, caplog):
    result = small(models="default", filters="saliency", scales=None)
    assert [cell.scale for cell in result.table(1)] == [None]
    assert [cell.discarded for cell in result.table(2)] == pytest.approx([0.38, 0.48, 0.52], abs=0.01)
    assert "at scale factor" not in result.report_path.read_text(encoding="utf-8")
    assert not caplog.records


def test_window_counts_follow_from_the_geometry(small):
    model = pedcore.load_model(HOG)
    model = dataclasses.replace(model, layout=type(model.layout)())
    rows = rows_of(small(models=model).folder / "figure5-windows.csv")
    [row] = (row for row in rows if row["scale"] == "1.15")
    sizes = [(round(640 / 1.15**level), round(480 / 1.15**level)) for level in range(10)]
    assert int(row["levels"]) == 10
    assert int(row["windows"]) == sum(((w - 64) // 8 + 1) * ((h - 128) // 8 + 1) for w, h in sizes)


def test_the_veil_lies_on_the_discarded_side():
    white = np.full((300, 600), 255, np.uint8)
    figure = figures.discarded_regions(white, {"left": Detector(HOG, min_height=96, roi=(0, 0, 300, 300))})
    green = figure.axes[0].images[0].get_array()[..., 1]
    assert (green[:, :280] == 255).all()
    assert (green[:, 320:] < 100).all()


def test_each_window_is_scored_once_for_all_filters_and_runs(small, scored, data):
    first = small(filters=["magnitude", "random"])
    assert len(scored) == len(data)
    again = small(filters=["random", "entropy"], min_height=96.0)  # As the command passes it.
    assert len(scored) == len(data)
    np.testing.assert_array_equal(again.cells[0].report.results.xywh, first.cells[0].report.results.xywh)


def test_an_interrupted_study_resumes(small, scored, data, monkeypatch):
    conclude = Detector.conclude

    def interrupted(*arguments):
        if len(scored) == 2:
            raise KeyboardInterrupt
        return conclude(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Detector, "conclude", interrupted)
        with pytest.raises(KeyboardInterrupt):
            small()
    [cell] = small().cells
    assert scored == [sample.size for sample in data]
    np.testing.assert_array_equal(cell.report.thresholds, pedcore.evaluate(data, cell.detector).thresholds)


def test_nothing_stale_is_reused(small, scored, data):
    model = pedcore.load_model(HOG)
    retrained = dataclasses.replace(model, arrays={name: values * 1.5 for name, values in model.arrays.items()})
    edited = Dataset.from_lists([sample.image // 2 for sample in data], [sample.boxes for sample in data])
    changes = [{}, {"models": retrained}, {"data": edited}, {"stride": 16}, {"min_height": 110}, {"scales": 1.4}]
    for runs, change in enumerate(changes, 1):
        small(**change)
        assert len(scored) == runs * len(data)


def test_times_are_kept_except_those_of_users_code(small, data, monkeypatch):
    timed = []
    monkeypatch.setattr(measure, "_time", lambda detector, image: timed.append(detector) or (len(image), 1))
    chosen = [["random", "entropy"], ["random", filters.Custom(brightness)]]
    assert math.isnan(small(filters=chosen).cells[0].seconds)
    assert not timed
    small(filters=chosen, timing=True)
    assert [detector.threads for detector in timed] == [1] * 3 * len(data)
    timed.clear()
    cells = small(filters=chosen, timing=True).cells
    assert [detector.filter.name for detector in timed] == ["random+brightness"] * len(data)
    assert [cell.seconds for cell in cells] == pytest.approx([(500 + 400 + 380) / 3] * 3)


def test_exact_changes_only_the_filters_given_by_name(small, data):
    cells = small(data[:1], filters=[["saliency", "random", filters.Entropy()]], exact=True).cells
    assert [filter.exact for filter in cells[1].detector.filter.filters] == [True, True, False]


def test_quick_mode_takes_few_images_and_finds_people(small, data):
    empty = Sample("empty", np.zeros((9, 9), np.uint8))
    assert [cell.scale for cell in small(quick=True, scales=None).cells] == [1.15, 1.1]
    assert small(Dataset([data[2], *[empty] * 99]), quick=True).cells[0].report.images == 24
    assert small(Dataset([empty, data[2], *[empty] * 99]), quick=True).cells[0].report.people == len(data[2].boxes)


def test_images_smaller_than_a_window_and_models_of_one_name(small):
    tiny = Dataset.from_lists([np.zeros((9, 9), np.uint8)], [[[1, 1, 3, 7]]])
    cells = small(tiny, models=[HOG, HOG], filters="saliency", timing=True).cells
    assert {(cell.miss_rate, cell.windows) for cell in cells} == {(1, 0)}
    assert {cell.model for cell in cells} == {HOG, f"{HOG} (2)"}


def test_published_figures_are_found_by_cell():
    assert published.miss_rate("orf-svm", 1.01, "", "") == 0.22
    assert published.miss_rate("pls-qda", 1.15, "magnitude", "51-60%") == 0.36
    assert published.miss_rate("pls-qda", 1.05, "magnitude", "51-60%") is None
    assert published.miss_rate("mine", 1.15, "", "") is None


SHARES = st.floats(0, 1)
KINDS = st.sampled_from([filters.Entropy, filters.Magnitude, filters.Saliency, filters.Random])
FILTERS = st.one_of(
    st.builds(lambda kind, share, exact: kind(discard=share, exact=exact), KINDS, SHARES, st.booleans()),
    st.builds(filters.Saliency, rule=st.sampled_from(["area", "mean", "sum"])),
    st.builds(filters.Random, seed=st.integers(0, 2**40), regression=st.booleans()),
    st.builds(filters.Random, confidence=SHARES),
    st.builds(filters.Custom, st.just(brightness), discard=SHARES),
    st.builds(filters.Custom, st.just(brightness), threshold=st.floats(0, 255)),
)


@given(st.lists(FILTERS, min_size=2, max_size=8), st.sampled_from([HOG, "default"]))
def test_shared_scores_give_each_filter_its_own_mask(photo, chosen, model):
    scan = Detector(model, min_height=96).prepare(photo[100:300, 200:400])
    masks = Masks(scan)
    for filter in [*chosen, filters.All(chosen[:2])]:
        np.testing.assert_array_equal(masks.of(filter), filter.keep(scan))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"models": []}, ValueError, "models is empty"),
        ({"models": ["hog"]}, FileNotFoundError, "model is 'hog'"),
        ({"filters": ["edges"]}, ValueError, "filter is 'edges'"),
        ({"filters": [["random", "motion"]]}, ValueError, "'motion'"),
        ({"filters": brightness}, TypeError, "Custom"),
        ({"scales": [1.1, 0.9]}, ValueError, "scale is 0.9"),
        ({"scales": [1.1, 1, 1.00001]}, ValueError, "scale is 1.00001"),
        ({"data": Dataset.from_lists([np.zeros((9, 9), np.uint8)], [[]])}, ValueError, "no people"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(small, tmp_path, change, error, message):
    with pytest.raises(error, match=message):
        small(**change)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["report.html", "scores.sqlite"])
def test_a_file_of_the_users_is_left_alone(small, tmp_path, name):
    (tmp_path / name).write_text("mine " * 99)
    with pytest.raises(OSError, match=name):
        small()
    assert (tmp_path / name).read_text() == "mine " * 99


def test_the_command(data, tmp_path):
    Image.fromarray(data[0].image).save(tmp_path / "street.png")
    lines = ["image,x,y,width,height", *("street.png," + ",".join(map(str, box)) for box in data[0].boxes)]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    options = f"--model {HOG} default --filter random entropy+saliency --scale 1.3 1.5 --no-timing".split()
    result = CliRunner().invoke(
        main, ["study", str(tmp_path / "labels.csv"), "--output", str(tmp_path / "out"), *options]
    )
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path / 'out' / 'report.html'}\n")
    scales = [(row["model"], row["scale"]) for row in rows_of(tmp_path / "out" / "table1-scales.csv")]
    assert scales == [(HOG, "1.3"), (HOG, "1.5"), ("default", "")]
    given = [row["filter"] for row in rows_of(tmp_path / "out" / "table3-combinations.csv")]
    assert given == ["random", "entropy+saliency"] * 2
