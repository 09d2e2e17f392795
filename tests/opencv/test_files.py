"""Detector files go both ways between the two libraries, and load as pedcore models."""

import gzip

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pedcore
from pedcore import opencv
from pedcore.models import SHIPPED
from pedcore.models.windows import WindowModel
from pedcore.opencv._settings import Settings

PARAMETERS = (24, 32), (12, 16), (6, 8), (6, 4), 7, 2, 3.25, 0, 0.2, True, 11, True
SUFFIXES = [".xml", ".yml", ".yaml", ".json", ".XML", ".dat", ".xml.gz", ".yml.gz", ".json.gz"]


def custom(module):
    hog = module.HOGDescriptor(*PARAMETERS)
    detector = np.random.default_rng(0).normal(0, 0.1, hog.getDescriptorSize() + 1).astype(np.float32)
    detector[:4] = 0, 1, -1e-5, 1e-30
    hog.setSVMDetector(detector)
    return hog


def assert_same_state(loaded, hog):
    assert [getattr(loaded, name) for name in Settings._fields] == [getattr(hog, name) for name in Settings._fields]
    assert_array_equal(loaded.svmDetector, hog.svmDetector, strict=True)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("writer", "reader"), [(opencv, cv2), (cv2, opencv), (opencv, opencv)])
def test_files_go_both_ways(tmp_path, writer, reader, suffix):
    path = str(tmp_path / f"2 my.hog-a{suffix}")
    for hog, objname, named in [(custom(writer), "", "_2_my_hog-a"), (writer.HOGDescriptor(*PARAMETERS), "b_1", "b_1")]:
        hog.save(path, objname)
        assert_same_state(reader.HOGDescriptor(path), hog)
        assert reader.HOGDescriptor().load(path, named) is True


@pytest.mark.parametrize(
    ("file", "objname", "named"),
    [("_.xml", "", "unnamed"), ("人.xml", "", "____"), ("a.yml", "my hog", "my hog"), ("a.json", "my hog", "my hog")],
)
@pytest.mark.parametrize(("writer", "reader"), [(opencv, cv2), (cv2, opencv)])
def test_objects_are_named_as_in_opencv(tmp_path, writer, reader, file, objname, named):
    custom(writer).save(str(tmp_path / file), objname)
    loaded = reader.HOGDescriptor()
    loaded.load(str(tmp_path / file), named)
    assert_same_state(loaded, custom(writer))


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
def test_extreme_values_reach_opencv(tmp_path, suffix):
    hog, path = opencv.HOGDescriptor(*[(8, 8)] * 4, 4), str(tmp_path / f"-x{suffix}")
    hog.setSVMDetector([1e-5, 1e20, 3e10, np.finfo(np.float32).min, 1e-45])
    hog.save(path)
    assert_array_equal(cv2.HOGDescriptor(path).svmDetector, hog.svmDetector)
    assert cv2.HOGDescriptor(path).winSigma == 2  # The one in effect.


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text + b"\n\n",
        lambda text: text.replace(b"%YAML", "# détecteur\n%YAML".encode()),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"---\n", b""),
        lambda text: text.replace(b"%YAML:1.0", b"%YAML 1.2"),
        gzip.compress,
    ],
)
def test_the_content_decides_however_it_was_saved(tmp_path, suffix, change):
    custom(cv2).save(str(tmp_path / f"hog{suffix}"))
    (tmp_path / "détecteur").write_bytes(change((tmp_path / f"hog{suffix}").read_bytes()))
    assert_same_state(opencv.HOGDescriptor(tmp_path / "détecteur"), custom(cv2))


SHORT = "{winSize: [8, 8], blockSize: [8, 8], blockStride: [8, 8], cellSize: [8, 8], nbins: 4, nlevels: 3}"


def test_the_first_object_or_the_named_one(tmp_path):
    path = tmp_path / "two.yml"
    path.write_text(f"%YAML:1.0\nfirst: {SHORT}\nsecond: {SHORT.replace('4', '5')}\n")
    hog = opencv.HOGDescriptor(filename=path)
    assert (hog.nbins, hog.derivAperture, hog.winSigma, hog.L2HysThreshold) == (4, 0, 0, 0)
    hog.load(path, "second")
    assert hog.nbins == 5
    with pytest.raises(ValueError, match="objname is 'third'; pass one of 'first', 'second'"):
        hog.load(path, "third")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no HOGDescriptor"),
        (b"<opencv_storage><a>", "cannot be read"),
        (b'{"a": ', "cannot be read"),
        (b"a: " + b"[" * 1000, "cannot be read"),
        (b"\xff\xd8\xff", "UTF-8"),
        (gzip.compress(b"a: 1")[:-6], "damaged"),
        (b"<opencv_storage><cascade><width>2</width></cascade></opencv_storage>", "'cascade' has no winSize"),
        (f"a: {SHORT.replace('4', 'four')}".encode(), "nbins"),
        (f"a: {SHORT.replace('4', '4.5')}".encode(), "nbins"),
        (f"a: {SHORT[:-1]}, SVMDetector: [1, 2]}}".encode(), "SVMDetector has 2 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_changes_nothing(tmp_path, content, cause):
    hog, path = custom(opencv), tmp_path / "bad.yml"
    path.write_bytes(content)
    for load in (hog.load, pedcore.load_model):
        with pytest.raises(ValueError, match=rf"bad\.yml: .*{cause}"):
            load(path)
    assert_same_state(hog, custom(opencv))


@pytest.mark.parametrize("objname", ["a><b", "a b", "_"])
def test_a_bad_name_leaves_the_file(tmp_path, objname):
    (path := tmp_path / "hog.xml").write_text("earlier")
    with pytest.raises(ValueError, match="objname"):
        custom(opencv).save(path, objname)
    assert path.read_text() == "earlier"


def raw_scores(model, grey):
    """The model's scores for the windows of the image itself, best first."""
    height = model.layout.box[3]
    found = pedcore.detect(grey, model=model, threshold=0, clustering=None, min_height=height, max_height=height)
    return np.array([model.raw_score(score) for score in found.scores])


def opencv_scores(hog, model, grey):
    stride = model.layout.stride
    return np.sort(hog.detect(grey, model.floor, (stride, stride), model.layout.padding)[1])[::-1]


def test_a_detector_file_is_a_model(tmp_path, photo):
    hog, grey = custom(cv2), photo[:100, :120, 1]
    hog.save(str(tmp_path / "mine.xml"))
    pedcore.load_model(tmp_path / "mine.xml").save(tmp_path / "mine.npz")
    for source in (tmp_path / "mine.xml", tmp_path / "mine.npz", hog, custom(opencv)):
        model = pedcore.load_model(source)
        assert len(raw_scores(model, grey)) > 10
        assert_allclose(raw_scores(model, grey), opencv_scores(hog, model, grey), atol=1e-4)


@pytest.mark.parametrize("name", ["Default", "Daimler"])
def test_bare_weights_are_a_model(tmp_path, photo, name):
    weights, grey = getattr(cv2.HOGDescriptor, f"get{name}PeopleDetector")(), photo[150:400, 400:720, 1]
    hog = cv2.HOGDescriptor(*[] if name == "Default" else [(48, 96), (16, 16), (8, 8), (8, 8), 9])
    hog.setSVMDetector(weights)
    np.save(tmp_path / "w.npy", weights)
    np.savetxt(tmp_path / "column.txt", weights)
    np.savetxt(tmp_path / "row.txt", weights[None], delimiter=", ")
    np.savetxt(tmp_path / "titled.csv", weights, header="2 classes")
    (tmp_path / "list.json").write_text(str(weights.tolist()))
    for source in (weights, weights.tolist(), *tmp_path.iterdir()):
        model = pedcore.load_model(source)
        assert len(raw_scores(model, grey)) > 3
        assert_allclose(raw_scores(model, grey), opencv_scores(hog, model, grey), atol=1e-4)


def test_what_cannot_be_a_model():
    with pytest.raises(ValueError, match="100 values"):
        pedcore.load_model(np.ones(100))
    with pytest.raises(ValueError, match="setSVMDetector"):
        pedcore.load_model(opencv.HOGDescriptor())


@pytest.mark.parametrize("name", [name for name in SHIPPED if "hog" in name])
def test_a_linear_model_exports_to_opencv(tmp_path, photo, name):
    model, grey = pedcore.load_model(name), photo[150:400, 400:720, 1]
    model.to_opencv().save(tmp_path / "exported.yml")
    wanted = opencv_scores(cv2.HOGDescriptor(str(tmp_path / "exported.yml")), model, grey)
    assert len(wanted) > 3
    assert_allclose(raw_scores(model, grey), wanted, atol=1e-4)


def test_other_kinds_do_not_export():
    with pytest.raises(ValueError, match="hog-svm"):
        WindowModel(kind="pls-qda", arrays={}).to_opencv()
