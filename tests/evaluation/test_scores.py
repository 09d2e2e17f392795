import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pedcore import Dataset, Detections, evaluate, load_dataset
from pedcore.cli import main
from pedcore.evaluation import Setting, plot_curves
from pedcore.evaluation.protocol import protocol_aspect
from pedcore.io.labels import save_coco
from pedcore.io.results import write_results
from pedcore.io.sample import Sample

PERSON, ELSEWHERE = [0, 0, 41, 100], [100, 0, 41, 100]


def scene(verdicts, people, images, scores=None):
    """One person in each of the first images, and detections that are right (T) or wrong (F) in that order."""
    data = Dataset.from_lists([None] * images, [[PERSON]] * people + [[]] * (images - people))
    rows = [[] for _ in range(images)]
    for rank, verdict in enumerate(verdicts):
        score = 1 - rank / 10 if scores is None else scores[rank]
        rows[verdicts[:rank].count("T") if verdict == "T" else 0].append(
            [*(PERSON if verdict == "T" else ELSEWHERE), score]
        )
    return data, [Detections(table[:, :4], table[:, 4]) for table in (np.reshape(row, (-1, 5)) for row in rows)]


def random_scene(seed, images=40):
    """Crowded, with crowds, tied scores, unordered ids, and one image with over 100 detections."""
    random = np.random.default_rng(seed)

    def boxes(count):
        return np.hstack([random.integers(0, 40, (count, 2)), random.integers(20, 60, (count, 2))]).astype(float)

    samples, found = [], []
    for position, key in enumerate(random.permutation(images) * 7):
        people = boxes(random.integers(5))
        samples.append(Sample(f"{position}.jpg", None, people, boxes(random.integers(2)), image_id=int(key)))
        xywh = np.vstack(
            [people + random.integers(-3, 4, people.shape), boxes(random.integers(4) if position else 150)]
        )
        found.append(Detections(xywh, random.integers(1, 30, len(xywh)) / 30))
    return Dataset(samples), found


@pytest.fixture(scope="module")
def acf(data_dir):
    return evaluate(data_dir / "inria/Test", data_dir / "inria/acf-test-detections.csv")


def test_acf_scores_what_the_toolbox_gives(acf):
    assert acf.log_average_miss_rate == pytest.approx(0.16846, abs=5e-6)
    assert acf.miss_rate_at(1.0) == pytest.approx(0.08149, abs=5e-6)
    assert len(acf.misses(1000)) == 48  # 0.08149 of 589


def test_worked_example():
    report = evaluate(*scene("TFTFFT", people=4, images=100))
    assert report.fppi.tolist() == [0, 0.01, 0.01, 0.02, 0.03, 0.03]
    assert report.miss_rate.tolist() == [0.75, 0.75, 0.5, 0.5, 0.5, 0.25]
    assert report.log_average_miss_rate == pytest.approx(2 ** (-16 / 9))
    assert report.precision.tolist() == [1, 1 / 2, 2 / 3, 2 / 4, 2 / 5, 3 / 6]
    assert report.recall.tolist() == [0.25, 0.25, 0.5, 0.5, 0.5, 0.75]
    assert report.average_precision == pytest.approx(0.5417, abs=5e-5)
    assert report.coco_ap_by_iou[0] == pytest.approx(0.5462, abs=5e-5)
    assert [report.threshold_at(fppi) for fppi in (0, 0.01, 1)] == [1, 0.8, 0.5]
    assert [mistake.score for mistake in report.false_positives(2)] == [0.9, 0.7]
    assert [mistake.image for mistake in report.misses(fppi=0.01)] == [2, 3]


def test_ends_of_the_curve():
    assert evaluate(*scene("FT", people=1, images=1)).miss_rate_at(0.5) == 1
    assert evaluate(*scene("T", people=1, images=1)).log_average_miss_rate == pytest.approx(1e-10)
    with pytest.raises(ValueError, match="no people"):
        evaluate(*scene("F", people=0, images=1))


def test_a_threshold_never_splits_a_tie():
    assert evaluate(*scene("TFF", 1, 10, scores=[0.9, 0.5, 0.5])).threshold_at(0.1) == 0.9
    assert evaluate(*scene("F", 1, 10, scores=[0.5])).threshold_at(0) > 0.5


@pytest.mark.parametrize(
    ("name", "text"), [("r.csv", ""), ("r.csv", "image,x,y,w,h,score\n"), ("r.json", "[]"), ("r.jsonl", "\n")]
)
def test_empty_results_miss_everyone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    report = evaluate(scene("", 1, 2)[0], tmp_path / name)
    assert (report.log_average_miss_rate, report.miss_rate_at(1), report.average_precision, report.coco_ap) == (
        1,
        1,
        0,
        0,
    )
    assert report.interval(resamples=5) == (1, 1)
    assert np.isnan(report.threshold_at(1))
    assert len(report.plot().axes[0].lines) == 1


def test_images_that_the_results_leave_out_still_count(tmp_path):
    (tmp_path / "r.csv").write_text("image,x,y,width,height,score\n0,100,0,41,100,0.5\n")
    assert evaluate(scene("", people=1, images=8)[0], tmp_path / "r.csv").fppi.tolist() == [1 / 8]


def test_reasonable_setting():
    short, hidden = [100, 0, 20, 49], [200, 0, 41, 100]
    data = Dataset.from_lists([None], [[PERSON, short, hidden]], visibility=[[0.65, 1, 0.64]])
    found = [Detections([short, hidden, [300, 0, 16, 39], [400, 0, 16, 40], PERSON], [5, 4, 3, 2, 1])]
    report = evaluate(data, found, setting="reasonable")
    assert (report.people, report.thresholds.tolist(), report.fppi.tolist()) == (1, [2, 1], [1, 1])
    assert evaluate(data, found).people == 3
    assert evaluate(data, found, setting=Setting(max_height=60)).thresholds.tolist() == [5, 3, 2]


def test_pascal_ap_follows_pascals_own_rules():
    data = Dataset.from_lists([None], [[[0, 0, 40, 100], [4, 0, 40, 100]]])
    twice = evaluate(data, [Detections([[0, 0, 40, 100]] * 2, [2, 1])])
    assert (twice.average_precision, twice.miss_rate_at(0)) == (0.5, 0)  # no second choice of person
    half = evaluate(data, [Detections([[0, 0, 20, 100]], [1])], aspect=None)
    assert (half.average_precision, half.miss_rate_at(0)) == (0, 0.5)  # an IoU of exactly 0.5


def pycocotools_ap(data, found, folder):
    save_coco(data, folder / "labels.json")
    write_results(folder / "found.json", data, found)
    labels = COCO(str(folder / "labels.json"))
    scorer = COCOeval(labels, labels.loadRes(str(folder / "found.json")), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    return scorer.eval["precision"][:, :, 0, 0, -1].mean(axis=1)


@pytest.mark.parametrize("seed", [0, 1, 2, "acf"])
def test_coco_ap_equals_pycocotools(tmp_path, request, seed):
    report = request.getfixturevalue("acf") if seed == "acf" else evaluate(*random_scene(seed))
    expected = pycocotools_ap(report.data, report.results, tmp_path)
    assert expected[0] > 0.1
    from_files = evaluate(load_dataset(tmp_path / "labels.json"), tmp_path / "found.json")
    np.testing.assert_allclose(from_files.coco_ap_by_iou, expected, atol=1e-12)


def test_interval_equals_scoring_resampled_data_sets():
    data, found = random_scene(3)
    found = [Detections(f.xywh, np.random.default_rng(i).random(len(f))) for i, f in enumerate(found)]
    # Copies of a detection tie, but have the same verdict, so their order does not matter.
    random = np.random.default_rng(5)
    draws = [random.integers(len(data), size=len(data)) for _ in range(30)]
    averages = [evaluate(data[draw], [found[i] for i in draw]).log_average_miss_rate for draw in draws]
    assert evaluate(data, found).interval(0.8, resamples=30, seed=5) == pytest.approx(np.quantile(averages, [0.1, 0.9]))


def test_any_function_is_a_detector():
    data = Dataset.from_lists([np.full((9, 9), shade, np.uint8) for shade in (0, 1)], [[PERSON]] * 2)

    def bright(image):
        return Detections([PERSON if image.any() else ELSEWHERE], [0.5])

    report = evaluate(data, bright)
    assert (report.name, report.miss_rate_at(1), report.fppi[-1]) == ("bright", 0.5, 0.5)
    with pytest.raises(TypeError, match="Detections"):
        evaluate(data, lambda image: [PERSON])
    with pytest.raises(ValueError, match="for 1 images, but the data set has 2"):
        evaluate(data, [bright(data[0].image)])


def test_plot_shows_each_curve_and_names_stay_text(tmp_path):
    reports = [evaluate(*scene(verdicts, 4, 100), name=name) for verdicts, name in [("TFTFFT", r"$\a$"), ("T", "_<b>")]]
    [axes] = plot_curves(reports, tmp_path / "plot.svg").axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["75.0%  _<b>", r"29.2%  $\a$"]
    assert axes.lines[1].get_xydata().tolist() == [[0.001, 0.75], [0.01, 0.5], [0.03, 0.25], [1, 0.25]]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert "<b>" not in (tmp_path / "plot.svg").read_text()


def test_contact_sheet_shows_the_right_pixels():
    image = np.zeros((100, 200, 3), np.uint8)
    image[:, :41, 2], image[:, 100:141, 1] = 255, 255
    sheet = evaluate(Dataset.from_lists([image], [[PERSON]]), [Detections([ELSEWHERE], [1])]).contact_sheet()
    false_positive, miss = (sheet.getpixel((66, sheet.height * quarter // 4)) for quarter in (1, 3))
    assert (false_positive, miss) == ((0, 255, 0), (0, 0, 255))


def test_command(data_dir, tmp_path):
    (tmp_path / "none.csv").write_text("")
    files = [data_dir / "inria/acf-test-detections.csv", tmp_path / "none.csv"]
    start = ["eval", str(data_dir / "inria/Test"), "--resamples", "50", "--detections", *map(str, files)]
    result = CliRunner().invoke(main, [*start, "--json", "--plot", str(tmp_path / "plot.png")])
    acf, none = json.loads(result.stdout)
    assert (acf["name"], round(acf["log_average_miss_rate"], 5)) == ("acf-test-detections", 0.16846)
    assert (none["miss_rate_at_1_fppi"], none["coco_ap"], none["threshold_at_fppi"]) == (1, 0, None)
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.format == "PNG"
    assert "16.85%" in CliRunner().invoke(main, start).stdout
    assert "144 images" in CliRunner().invoke(main, [*start, "--every", "2"]).stdout
    for more, message in [
        (["--min-height", "96"], "--heights"),
        (["--class", "dog"], "with --class from"),
        (["--plot", "a.doc"], ".svg"),
    ]:
        result = CliRunner().invoke(main, [*start, *more])
        assert result.exit_code != 0
        assert message in result.stderr


def test_command_prints_warnings_apart_from_results(tmp_path, caplog):
    Image.new("L", (9, 9)).save(tmp_path / "a.png")
    save_coco(Dataset([Sample("a.png", np.zeros((5, 5), np.uint8), [PERSON])]), tmp_path / "labels.json")
    (tmp_path / "none.csv").write_text("")
    result = CliRunner().invoke(main, ["eval", str(tmp_path), "--detections", str(tmp_path / "none.csv"), "--json"])
    assert json.loads(result.stdout)[0]["people"] == 1
    assert "another size" in result.stderr + caplog.text


def test_boxes_are_forced_to_one_shape_only_where_the_protocol_does_it(tmp_path):
    # Someone lying down, and a box that is a little off: as thin strips, the two would not even touch.
    (tmp_path / "gt.txt").write_text("1,1,1,1,200,50,1\n2,1,1,1,200,50,1\n")
    benchmark, own = load_dataset(tmp_path), Dataset.from_lists([None] * 2, [[[0, 0, 200, 50]]] * 2)
    found = [Detections([[30, 0, 200, 50]], [1])] * 2
    for data, options, aspect in [
        (own, {}, None),
        (own, {"aspect": 0.41}, 0.41),
        (own, {"setting": "reasonable"}, 0.41),
        (benchmark, {}, 0.41),
        (benchmark, {"aspect": None}, None),
        (benchmark[:1] + benchmark[[1]] + own[:0], {}, 0.41),
        (benchmark[:1] + own[:1], {}, None),
    ]:
        summary = evaluate(data, found, **options).summary()
        assert (summary["aspect"], summary["miss_rate_at_1_fppi"]) == (aspect, 1 if aspect else 0)
    assert [protocol_aspect(data, model_aspect=2) for data in (own, benchmark)] == [None, 2]


@pytest.mark.parametrize("option", ["--plot", "--mistakes"])
def test_command_replaces_a_picture_only_when_asked(tmp_path, option):
    Image.new("L", (50, 100)).save(tmp_path / "a.png")
    (tmp_path / "a.csv").write_text("image,x,y,w,h,score\na.png,0,0,41,100,1")
    (tmp_path / "mine.png").write_text("mine")
    command = ["eval", str(tmp_path / "a.csv"), "--detections", str(tmp_path / "a.csv"), option, f"{tmp_path}/mine.png"]
    assert "pass --overwrite" in CliRunner().invoke(main, command).stderr
    assert (tmp_path / "mine.png").read_text() == "mine"
    assert "as given" in CliRunner().invoke(main, [*command, "--overwrite"]).stdout
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")
