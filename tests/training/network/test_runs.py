"""Whole runs of a few steps. bench/test_trained.py has those of full length."""

import dataclasses
import subprocess
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import pedcore
from footage import write_video
from pedcore import Dataset, Detector, _core
from pedcore.cli import main
from pedcore.training.photos import negative_samples

torch = pytest.importorskip("torch")

from pedcore.training.network import replay, student, trainer  # noqa: E402
from pedcore.training.network.geometric import Cropping  # noqa: E402
from pedcore.training.network.module import Device  # noqa: E402
from pedcore.training.network.validator import hold_out_ends  # noqa: E402

LEAST_HEIGHT = pedcore.load_model().settings.least_height  # as min_height, it gives one level at a zoom of 1


@pytest.fixture(autouse=True)
def recipes(monkeypatch):
    """recipes(steps=N, ...) changes every recipe. The steps, and not the clock, end these runs."""

    def change(**changes):
        for name in ("FROM_RANDOM", "FROM_LABELS", "FROM_NEGATIVES"):
            monkeypatch.setattr(trainer, name, dataclasses.replace(getattr(trainer, name), **changes))

    change(steps=2, steps_per_photo=0, pixels=1, cropping=Cropping(192))
    monkeypatch.setattr(student, "_REPLAY_PHOTOS", 1)
    monkeypatch.setattr(replay, "_STEPS", 1)
    monkeypatch.setattr(student, "_GATE_PICTURES", 2)
    return change


@pytest.fixture
def run(enter_folder_of_signs):
    """Runs the command in a folder with labels.csv and its four pictures."""
    enter_folder_of_signs(4)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def train(data=None, **options):
    return pedcore.train(data, progress=False, **{"minutes": 60, **options})


def precision(model, data, **options):
    return pedcore.evaluate(data, Detector(model, **options), progress=False).average_precision


@pytest.mark.slow
def test_fine_tuning_learns_the_labels_and_still_finds_people(recipes, signs, unseen_signs, photo, monkeypatch):
    monkeypatch.setattr(student, "_GATE_PICTURES", 24)
    recipes(steps=60, learning_rate=1.5e-3, pixels=3 * 256**2)
    model = train(signs, min_height=LEAST_HEIGHT)
    assert precision("default", unseen_signs) < 0.1 < 0.7 < precision(model, unseen_signs, min_height=LEAST_HEIGHT)
    assert (model.info["comparison"]["verdict"], model.info["held_out"]["images"]) == ("better", 7)
    people = Dataset.from_lists([photo], [pedcore.detect(photo, threshold=0.7).xywh])
    assert precision(model, people) > 0.7


def without_gates(model):
    return dataclasses.replace(model, gates=())


def passed_share(model, image):
    """The mean share of anchors that the gates of the heads let through."""
    maps = dict(
        zip(["image", *(layer.name for layer in model.layers)], model.network.maps(_core.Image(image)), strict=False)
    )
    gates = [gate for gate in model.gates if gate.guides]
    return np.mean([(maps[gate.source] @ np.array(gate.weights) + gate.bias >= 0).mean() for gate in gates])


def test_a_checkpoint_skips_nothing_and_the_result_has_gates_again(photo, tmp_path, monkeypatch):
    monkeypatch.setattr(student, "_GATE_PICTURES", 16)
    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    saved = []
    monkeypatch.setattr(type(pedcore.load_model()), "save", lambda self, _: saved.append(self))
    model = train(Dataset.from_lists([photo] * 2, [pedcore.detect(photo).xywh] * 2), checkpoint=tmp_path / "a.npz")
    assert passed_share(saved[0], photo) == 1
    assert passed_share(model, photo) < 0.6
    found, ungated = (pedcore.detect(photo, model=each) for each in (model, without_gates(model)))
    assert len(found) == len(ungated) > 0


def test_only_a_network_from_random_weights_gets_other_gates(signs, monkeypatch):
    monkeypatch.setattr(student, "fit_gates", lambda model, _: tuple(gate._replace(bias=7) for gate in model.gates))
    for new, old in zip(train(signs[:2]).gates, pedcore.load_model().gates, strict=True):
        assert new._replace(bias=old.bias) == old
        assert new.bias >= old.bias
    assert {gate.bias for gate in train(signs[:2], start=None).gates} == {7}


def test_closed_gates_are_widened_until_the_people_pass_and_open_ones_stay(photo):
    def with_biases(bias):
        return dataclasses.replace(default, gates=tuple(gate._replace(bias=bias) for gate in default.gates))

    default, pictures = pedcore.load_model(), [_core.Image(photo)] * 4
    closed, opened = with_biases(-(2**23)), with_biases(2**23)
    widened = dataclasses.replace(default, gates=student.widen_gates(closed, pictures))
    counts = [len(pedcore.detect(photo, model=each, min_height=LEAST_HEIGHT)) for each in (closed, widened, opened)]
    assert counts[0] < counts[1] == counts[2]
    assert passed_share(widened, photo) < 0.6
    assert widened.gates[-1] == closed.gates[-1]  # the crowd gate
    assert student.widen_gates(opened, pictures) == opened.gates


def test_the_search_settings_of_the_starting_model_are_kept(signs, tmp_path):
    default = pedcore.load_model()
    settings = dataclasses.replace(default.settings, zooms=(0.7, 1.4), least_height=48)
    start = dataclasses.replace(default, settings=settings, clusterings={"nms": {"overlap": 0.4}})
    train(signs[:2], start=start).save(tmp_path / "mine.npz")
    model = pedcore.load_model(tmp_path / "mine.npz")
    assert (model.settings, model.clusterings) == (settings, start.clusterings)


def test_replay_photos_hold_the_people_that_they_were_meant_to(monkeypatch):
    monkeypatch.setattr(replay, "_STEPS", 25)
    model = pedcore.load_model()
    network = student.dequantise(model.layers, model.arrays).requires_grad_(False)
    torch.manual_seed(0)
    photos = replay.synthesise(network, trainer.best_device(), 4, np.inf, np.random.default_rng(0))
    boxes = [photo.people for photo in photos]
    assert precision(model, Dataset.from_lists([photo.image for photo in photos], boxes), min_height=LEAST_HEIGHT) > 0.5


def shifted_student(data, shift):
    """A student whose every logit is its teacher's plus `shift`."""
    torch.manual_seed(0)
    pool = trainer.PhotoPool(data, Detector(), np.random.default_rng(0))
    pool.start_round()
    device, random = Device(torch.device("cpu"), torch.float32), np.random.default_rng(0)
    learner = student.Student(pedcore.load_model(), student.FROM_LABELS, pool, device, np.inf, random)
    for head in learner.network.heads.values():
        head.bias.data[0] += shift
    return learner


def test_distillation_holds_faint_logits(signs):
    same, fallen = (shifted_student([signs[0]], shift)._distillation_loss().item() for shift in (0, -2))
    # The network sees next to nobody in replay photos of one step, so cross entropy alone would hardly change.
    assert fallen - same == pytest.approx(student._LOGIT_WEIGHT * 2**2, abs=0.5)


@pytest.mark.parametrize(("shift", "squared_fall"), [(-2, 4), (0, 0), (2, 0)])
def test_logits_of_distant_people_may_rise_but_not_fall(photo, shift, squared_fall):
    learner = shifted_student(list(Dataset.from_lists([photo], [pedcore.detect(photo).xywh])), shift)
    assert learner._distant_loss().item() == pytest.approx(student._LOGIT_WEIGHT * squared_fall, abs=1e-3)


@pytest.mark.slow
def test_negatives_alone_end_a_false_positive_and_keep_the_calibration(recipes, photo):
    recipes(steps=30, learning_rate=4e-4)
    statue = photo[340:548, 260:452]
    model = train(negatives=[statue] * 20, min_height=LEAST_HEIGHT)
    assert [len(pedcore.detect(statue, model=each, min_height=LEAST_HEIGHT)) > 0 for each in ("default", model)] == [
        True,
        False,
    ]
    assert model.info["held_out"]["highest_false_score"] < 0.3 < model.info["comparison"]["highest_false_score"]
    assert model.calibration == pedcore.load_model().calibration
    assert (model.info["held_out"]["false"], model.info["comparison"]["verdict"]) == (0, "better")


@pytest.mark.slow
def test_it_learns_from_random_weights_without_bfloat16(recipes, signs, unseen_signs, monkeypatch):
    recipes(steps=100, pixels=3 * 128**2, cropping=Cropping(128))
    monkeypatch.setattr(trainer, "best_device", lambda: Device(torch.device("cpu"), torch.float32))
    model = train(signs, start="none", min_height=60)
    assert model.info["start"] is None
    assert precision(model, unseen_signs, min_height=60) > 0.6


def test_the_seed_decides_a_run_and_pytorch_is_left_as_it_was(signs):
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    first, again, other = (train(signs[:2], seed=seed, threads=1).arrays["d1.weight"] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before


def test_the_clock_ends_a_run(recipes, signs, monkeypatch):
    recipes(steps=np.inf)
    clock, step = [0], student.Student.step
    monkeypatch.setattr(trainer, "monotonic", lambda: clock[0])
    monkeypatch.setattr(student.Student, "step", lambda *given: (step(*given), clock.__setitem__(0, clock[0] + 6)))
    assert train(signs[:2], start=None, minutes=0.5).info["steps"] == 5


def test_small_people_get_a_zoom_of_their_own():
    frame = np.zeros((1080, 1920), np.uint8)
    assert train(Dataset.from_lists([frame] * 2, [[[9, 9, 16, 40]]] * 2)).info["min_height"] == 40


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        ([0.1, 0.1, 0.2, 0.5], {}, "in pixels"),
        ([900, 0, 40, 99], {}, "outside"),
        ([0, 0, 40, 99], {"start": "cascade"}, "start is a cascade model"),
        ([0, 0, 40, 99], {"minutes": 0}, "minutes is 0"),
        ([0, 0, 40, 99], {"picture": "report.txt"}, "report.txt"),
        (None, {}, "nothing to learn from"),
        (None, {"start": None, "negatives": np.zeros((9, 9))}, "no data set"),
    ],
)
def test_bad_input(boxes, options, message):
    with pytest.raises(ValueError, match=message):
        train(boxes and Dataset.from_lists([np.zeros((99, 99), np.uint8)] * 2, [[boxes]] * 2), **options)


@pytest.mark.parametrize("option", ["checkpoint", "picture"])
@pytest.mark.parametrize(("path", "error"), [("file/a.png", NotADirectoryError), ("folder.png", IsADirectoryError)])
def test_a_bad_path_is_refused_before_the_work(signs, tmp_path, monkeypatch, option, path, error):
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    monkeypatch.setattr(trainer.NetworkTrainer, "fit", lambda *_: None)
    with pytest.raises(error):
        train(signs, **{option: tmp_path / path})


def test_each_of_some_numbered_videos_is_learned_from(tmp_path):
    for number in range(4):
        write_video(tmp_path / f"camera{number}.avi", [np.zeros((32, 32, 3), np.uint8)] * 4)
    held = hold_out_ends(negative_samples(tmp_path), np.random.default_rng(0))
    assert np.flatnonzero(held).tolist() == [3, 7, 11, 15]


def test_an_earlier_report_among_the_photos_is_not_learned(run, tmp_path):
    (tmp_path / "labels.csv").unlink()
    for number in range(4):
        (tmp_path / f"{number}.txt").write_text("0 0.5 0.5 0.2 0.4")
    assert run("train . --output first.npz").exit_code == 0
    (tmp_path / "first.report.jpg").rename("renamed.jpg")
    assert run("train . --output second.npz").exit_code == 0
    assert pedcore.load_model("second.npz").info["images"] == 3


def test_the_command_reports_and_replaces_nothing_unasked(run, tmp_path):
    (tmp_path / "mine.checkpoint.npz").write_text("an earlier run's")
    result = run("train labels.csv --output mine.npz")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "On 1 held-out picture with 2 people" in result.stderr
    assert "too little to tell" in result.stderr
    assert sorted(path.name for path in tmp_path.glob("mine*")) == [
        "mine.checkpoint.npz",
        "mine.npz",
        "mine.report.jpg",
    ]
    assert (tmp_path / "mine.checkpoint.npz").read_text() == "an earlier run's"
    with Image.open("mine.report.jpg") as picture:
        assert picture.width > 2 * 640
    assert "old (mine.npz)" in run("train --negatives 0.png --start mine.npz --output next.npz").stderr
    assert "is an input" in run("train labels.csv --start mine.npz --output mine.npz --overwrite").stderr
    (tmp_path / "mine.npz").unlink()
    assert "mine.report.jpg exists" in run("train labels.csv --output mine.npz").stderr


def test_a_file_that_appears_during_the_run_is_kept(run, tmp_path, monkeypatch):
    step = student.Student.step
    monkeypatch.setattr(student.Student, "step", lambda *given: (step(*given), (tmp_path / "mine.npz").write_text("a")))
    result = run("train labels.csv --output mine.npz")
    assert (result.exit_code, (tmp_path / "mine.npz").read_text()) == (1, "a")
    assert "is in mine.checkpoint.npz" in result.stderr
    assert pedcore.load_model("mine.checkpoint.npz").info["steps"] == 2


def test_ctrl_c_keeps_the_best_and_not_the_last(run, recipes, monkeypatch):
    recipes(steps=99)
    step = student.Student.step

    def spoil_and_interrupt(self, progress):
        step(self, progress)
        if self.steps == 2:
            self.network.heads["out16"].bias.data[0] = 200
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(student.Student, "step", spoil_and_interrupt)
    result = run("train labels.csv --output mine.npz")
    assert (result.exit_code, pedcore.load_model("mine.npz").info["steps"]) == (130, 1)


@pytest.mark.slow
def test_a_checkpoint_survives_a_kill(run, tmp_path):
    program = "from pedcore.training.network import trainer; trainer._CHECKPOINT_SECONDS = 0; import pedcore.cli"
    line = "train labels.csv --output mine.npz --start none"
    with subprocess.Popen([sys.executable, "-c", f"{program}; pedcore.cli.main()", *line.split()]) as process:
        while not (tmp_path / "mine.checkpoint.npz").exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "mine.npz").exists()
    assert run("train labels.csv --output mine.npz --start mine.checkpoint.npz").exit_code == 0


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_it_trains_on_what_label_wrote(run, photo, tmp_path, format):
    write_video(tmp_path / "door.avi", [photo[300:556, left : left + 256].copy() for left in range(200, 280, 10)])
    assert run(f"label door.avi --output labelled --every 2 --format {format}").exit_code == 0
    assert run("train labelled --output mine.npz").exit_code == 0
    info = pedcore.load_model("mine.npz").info
    assert (info["images"], info["held_out"]["images"]) == (3, 1)
    assert info["held_out"]["found"] == info["held_out"]["objects"] > 0
