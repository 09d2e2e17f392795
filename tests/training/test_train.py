import pickle
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pedcore
from footage import write_video
from pedcore import Dataset, Detector
from pedcore.cli import main
from pedcore.training.photos import negative_samples
from pedcore.training.windows.estimator import EstimatorModel, raw_scores


def train(data, **options):
    return pedcore.train(data, progress=False, **options)


def miss_rate(model, data):
    return pedcore.evaluate(data, Detector(model, min_height=44), progress=False).miss_rate_at(0.2)


@pytest.mark.parametrize("kind", ["hog-svm", "pls-qda", "orf-pls", "orf-svm"])
def test_each_kind_learns_a_wide_object_from_30_photos(quick, signs, unseen_signs, kind):
    model = train(signs, kind=kind)
    assert (model.kind, model.layout.window, model.aspect) == (kind, (112, 72), pytest.approx(2))
    assert miss_rate(model, unseen_signs) < 0.11
    counts = [len(pedcore.detect(sample.image, model=model, min_height=44)) for sample in unseen_signs]
    assert counts.count(2) >= 8


@pytest.mark.parametrize("kind", ["hog-svm", "orf-svm"])
def test_the_seed_alone_decides_the_file(quick, signs, kind, tmp_path):
    def file(**options):
        train(signs[:6], kind=kind, **options).save(tmp_path / "model.npz")
        return (tmp_path / "model.npz").read_bytes()

    assert file(seed=1, threads=1) == file(seed=1, threads=3) != file(seed=2)


def test_the_studys_recipe(quick, signs, unseen_signs, draw_scene):
    with pytest.raises(ValueError, match="only from photos without people"):
        train(signs, recipe="study")
    model = train(signs, kind="orf-pls", recipe="study", negatives=[draw_scene(seed, 0)[0] for seed in range(6)])
    assert not model.voting
    assert model.info["positives"] == 2 * model.info["objects"]
    assert len(model.arrays["roots"]) == 12
    assert miss_rate(model, unseen_signs) <= 0.5


def test_negatives_come_from_folders_and_videos(tmp_path, draw_scene):
    video = write_video(tmp_path / "empty.avi", (np.full((32, 32, 3), 2 * i, np.uint8) for i in range(120)))
    Image.fromarray(draw_scene(0, 0)[0]).save(tmp_path / "photo.png")
    frames = negative_samples(video)
    np.testing.assert_allclose([frame.image.mean() for frame in frames], np.linspace(0, 238, 60), atol=3)
    assert len(negative_samples(tmp_path)) == 61
    assert len(negative_samples(np.zeros((9, 9, 3)))) == len(negative_samples([tmp_path / "photo.png"])) == 1


@pytest.mark.parametrize("estimator", [LogisticRegression(), make_pipeline(StandardScaler(), SGDClassifier())])
def test_a_linear_estimator_runs_in_the_core(quick, signs, unseen_signs, estimator, tmp_path):
    model = train(signs[:12], estimator=estimator)
    assert not hasattr(estimator, "classes_")
    model.save(tmp_path / "mine.npz")
    assert pedcore.load_model(tmp_path / "mine.npz").kind == "hog-svm"
    assert miss_rate(tmp_path / "mine.npz", unseen_signs) <= 0.2


def test_any_other_estimator_is_called_on_the_kept_windows(quick, signs, tmp_path):
    model = pickle.loads(pickle.dumps(train(signs[:4], estimator=GaussianNB(var_smoothing=0.1), rounds=1)))
    assert isinstance(model, EstimatorModel)
    detector = Detector(model, filter=pedcore.filters.Random(discard=0.5), min_height=50)
    scan, kept = detector.prepare(signs[9].image), detector.candidates(signs[9].image)
    numbers, scores, _ = model.score(scan, detector.filter.keep(scan), -np.inf)
    assert len(numbers) == len(kept) < kept.total
    np.testing.assert_allclose(scores, raw_scores(model.classifier, np.concatenate(list(kept.hog()))), atol=1e-3)
    with pytest.raises(TypeError, match=r"cannot save.*GaussianNB"):
        model.save(tmp_path / "mine.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"kind": "svm"}, ValueError, "kind is 'svm'"),
        ({"recipe": "paper"}, ValueError, "recipe"),
        ({"seed": -1}, ValueError, "seed"),
        ({"rounds": 0}, ValueError, "rounds"),
        ({"kind": "network", "rounds": 2}, ValueError, "for window kinds"),
        ({"kind": "cascade", "minutes": 2}, ValueError, "minutes is for the network"),
        ({"recipe": "study", "start": None}, ValueError, "start is for the network"),
        ({"kind": "cascade", "negatives": 3}, TypeError, "negatives"),
        ({"kind": "cascade", "negatives": "missing.jpg"}, FileNotFoundError, "missing.jpg"),
        ({"estimator": LinearRegression()}, TypeError, "classifier"),
        ({"estimator": LogisticRegression}, TypeError, "classifier"),
        ({"estimator": LogisticRegression(), "kind": "hog-svm"}, ValueError, "only one"),
    ],
)
def test_bad_options(signs, options, error, message):
    with pytest.raises(error, match=message):
        train(signs, **options)


@pytest.mark.parametrize(
    ("size", "boxes", "message"),
    [
        (200, [[], []], "objects in 0 of its 2 images"),
        (200, [[[0, 0, 40, 99]], []], "objects in 1 of its 2 images"),
        (200, [[[0.1, 0.1, 0.2, 0.5]]] * 2, "in pixels"),
        (200, [[[900, 0, 40, 99]]] * 2, "lies outside"),
        (200, [[[0, 0, 190, 2]]] * 2, "95 times as wide"),
        (96, [[[28, 0, 40, 96]]] * 2, "no background"),
    ],
)
def test_bad_data(size, boxes, message):
    with pytest.raises(ValueError, match=message):
        train(
            Dataset.from_lists([np.zeros((size, size // 2 + 1 if size < 99 else size), np.uint8)] * 2, boxes),
            kind="hog-svm",
        )


def test_without_pytorch_the_error_says_what_to_do(signs, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "pedcore.training.network.trainer", raising=False)
    with pytest.raises(ImportError, match=r'pip install "\.\[train\]".*--kind cascade'):
        train(signs)


def test_samples_that_never_vary_are_refused():
    blank = Dataset.from_lists([np.zeros((150, 200), np.uint8)] * 2, [[[9, 9, 40, 99]]] * 2)
    with pytest.raises(ValueError, match="look the same"):
        train(blank, kind="pls-qda", recipe="study", negatives=blank[0].image)


def test_the_command(quick, enter_folder_of_signs, signs, unseen_signs, tmp_path):
    enter_folder_of_signs(10)

    def run(*arguments):
        return CliRunner().invoke(
            main, ["train", "labels.csv", "--kind", "hog-svm", "--seed", "3", *arguments], catch_exceptions=False
        )

    result = run("--output", "mine.npz")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Held out 2 images with 4 objects" in result.stderr
    assert "min_height=" in result.stderr
    np.testing.assert_equal(pedcore.load_model("mine.npz").arrays, train(signs[:10], kind="hog-svm", seed=3).arrays)
    for arguments, message in [
        (["mine.npz"], "pass --overwrite"),
        (["labels.csv", "--overwrite"], "is an input"),
        (["3.png", "--overwrite"], "is an input"),
        (["labels.csv/mine.npz"], "Not a directory"),
    ]:
        result = run("--output", *arguments)
        assert result.exit_code == 1
        assert message in result.stderr
        assert "Round" not in result.stderr
