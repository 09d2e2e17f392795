import dataclasses
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pedcore
from pedcore.models import file

KINDS = ["hog-svm", "pls-qda", "orf-pls", "orf-svm"]
SHIPPED = Path(file.__file__).parent / "shipped"


def rewritten(path, metadata=(), **arrays):
    with np.load(SHIPPED / "hog-svm.npz") as original:
        members = dict(original)
    stored = json.loads(members["metadata"].item())
    for name, value in dict(metadata).items():
        (stored["settings"] if name in stored["settings"] else stored)[name] = value
    members["metadata"] = json.dumps(stored)
    np.savez(path, **{name: values for name, values in (members | arrays).items() if values is not None})
    return path


def assert_same(model, other):
    for field in dataclasses.fields(model):
        np.testing.assert_equal(getattr(model, field.name), getattr(other, field.name))


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_survives_saving_under_any_name(kind, tmp_path):
    model = pedcore.load_model(kind)
    model.save(tmp_path / "new" / "mine.model")
    assert_same(pedcore.load_model(tmp_path / "new" / "mine.model"), model)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["mine.model"]


def test_a_failed_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    path, model = tmp_path / "mine.npz", pedcore.load_model("hog-svm")
    path.write_bytes(b"earlier")
    with pytest.raises(ValueError, match="3780"):
        dataclasses.replace(model, arrays={**model.arrays, "weights": np.zeros(3)}).save(path)

    def fill_the_disk(draft, content):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*mine\.npz"):
        model.save(path)
    assert [(found.name, found.read_bytes()) for found in tmp_path.iterdir()] == [("mine.npz", b"earlier")]


def test_a_later_version_is_named_as_such(tmp_path):
    with pytest.raises(ValueError, match=r"next\.npz: it was saved by a later version of pedcore, in format 999"):
        pedcore.load_model(rewritten(tmp_path / "next.npz", {"format_version": 999, "layout": "new"}))


@pytest.mark.parametrize(
    ("metadata", "arrays", "reason"),
    [
        ({"format_version": "1"}, {}, "format version"),
        ({"kind": "resnet"}, {}, "kind is 'resnet'"),
        ({"kind": "orf-svm"}, {}, "lacks 'roots'"),
        ({"info": 3}, {}, "info"),
        ({"calibration": [-1, 0]}, {}, "slope"),
        ({"floor": float("nan")}, {}, "floor"),
        ({"layout": {"window": [64, 136]}}, {}, "4032 finite weights"),
        ({"layout": {"stride": 0}}, {}, "stride"),
        ({"features": {"bins": -1}}, {}, "bin"),
        ({}, {"bias": None}, "lacks 'bias'"),
        ({}, {"weights": np.full(3780, np.inf)}, "finite"),
        ({}, {"weights": np.zeros(3780, complex)}, "complex"),
        ({}, {"weights": np.array([print], object)}, "allow_pickle"),
    ],
)
def test_wrong_content_is_refused_on_loading(tmp_path, metadata, arrays, reason):
    with pytest.raises(ValueError, match=rf"bad\.npz is damaged.*{reason}"):
        pedcore.load_model(rewritten(tmp_path / "bad.npz", metadata, **arrays))


@given(st.data())
def test_a_cut_or_changed_file_is_refused_or_is_the_same_model(tmp_path, data):
    content = bytearray((SHIPPED / "hog-svm.npz").read_bytes())
    place = data.draw(st.integers(-400, 400) | st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.integers(1, 255))
    (tmp_path / "bad.npz").write_bytes(content)
    try:
        assert_same(pedcore.load_model(tmp_path / "bad.npz"), pedcore.load_model("hog-svm"))
    except ValueError as error:
        assert "bad.npz" in str(error)  # noqa: PT017


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 2**20)
    with zipfile.ZipFile(rewritten(tmp_path / "big.npz"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("more.npy", bytes(2**20))
    with pytest.raises(ValueError, match="limit of 1 MB"):
        pedcore.load_model(tmp_path / "big.npz")


def test_the_shipped_models_are_small_and_detect_without_scikit_learn(photo_path):
    assert sum((SHIPPED / f"{kind}.npz").stat().st_size for kind in KINDS) < 10**7
    assert {pedcore.load_model(kind).scorer.features.length for kind in KINDS} == {3780}
    program = (
        f"import sys, pedcore; counts = [len(pedcore.detect(sys.argv[1], model=kind)) for kind in {KINDS}];"
        "assert min(counts) >= 3 and max(counts) <= 8, counts; assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, photo_path], check=True)
