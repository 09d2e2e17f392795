"""`detect`, `Detector`, `Detections` and `windows`, as users call them."""

import inspect
import os
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pedcore
from pedcore import Detections, Detector, detect

MODELS = ["default", "cascade", "opencv-hog"]


def assert_same(found, expected):
    assert len(expected) > 0
    for name in ("xywh", "scores", "votes"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


def test_detect_spells_out_the_options_of_detector():
    def defaults(function):
        return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}

    assert defaults(detect) == {"image": inspect.Parameter.empty} | defaults(Detector)


@pytest.mark.parametrize("model", MODELS)
def test_every_form_of_a_picture_gives_the_same_people(photo, photo_path, model):
    detector = Detector(model, min_height=72)
    expected = detector(photo)
    forms = [
        photo_path,
        str(photo_path),
        Image.fromarray(photo),
        photo[..., ::-1],
        np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)]),
        np.asfortranarray(photo),
        photo[::-1, ::-1].copy()[::-1, ::-1],
        photo.astype(np.uint16) * 257,
        (photo.astype(np.uint16) * 257).astype(">u2"),
        *(photo.astype(np.uint16) << bits - 8 for bits in (8, 10, 12, 16)),
        np.ma.masked_array(photo / 255),
        photo / 255,
        (photo / 255).astype(np.float16),
    ]
    for form in forms:
        assert_same(detector(form), expected)
    grey = photo[..., 1]
    assert_same(detector(np.dstack([grey] * 3)), detector(grey))
    assert_same(detector(grey[..., None]), detector(grey))


@pytest.mark.parametrize("model", MODELS)
def test_threads_and_instruction_sets_find_the_same_people(photo, model, instruction_set):
    found = detect(photo, model=model, min_height=72, threads=1)
    for threads in (2, 7):
        assert_same(detect(photo, model=model, min_height=72, threads=threads), found)
    pedcore._core.cap_instruction_set(pedcore._core.instruction_sets()[0])
    narrowest = detect(photo, model=model, min_height=72)
    np.testing.assert_allclose(found.xywh, narrowest.xywh, atol=1e-2)
    np.testing.assert_allclose(found.scores, narrowest.scores, atol=1e-4)


@pytest.mark.parametrize("clustering", ["nms", "overlap", "meanshift", None])
@pytest.mark.parametrize("model", MODELS)
def test_raising_the_threshold_only_removes_boxes(photo, model, clustering):
    everything = detect(photo, model=model, clustering=clustering, threshold=0)
    assert ((everything.scores > 0) & (everything.scores < 1)).all()
    assert (np.diff(everything.scores) <= 0).all()
    threshold = everything.scores[len(everything) // 2]
    found = detect(photo, model=model, clustering=clustering, threshold=threshold)
    assert_same(found, everything[everything.scores >= threshold])


@pytest.mark.parametrize("model", MODELS)
def test_a_person_who_touches_the_border_is_found_and_clipped(photo, model):
    x, y, width, height = detect(photo, model=model).xywh[0].round().astype(int)
    corner = photo[y : y + 2 * height, x : x + 3 * width]
    found = detect(corner, model=model, threshold=0.1)
    assert (found.xyxy >= 0).all()
    assert abs(found.xyxy - [0, 0, width, height]).max(axis=1).min() < 0.15 * height


def test_heights_bound_the_search(photo):
    heights = detect(photo, model="cascade", min_height=70, max_height=90, threshold=0, clustering=None).xywh[:, 3]
    assert heights.min() == pytest.approx(70, abs=0.5)
    assert 80 < heights.max() < 90.5


def test_the_type_of_a_height_does_not_move_the_levels(photo):
    heights = np.unique(pedcore.windows(photo, min_height=np.float16(101), max_height=np.float16(400)).xywh[:, 3])
    levels = np.rint(len(photo) * 96 / (101 * 1.15 ** np.arange(10)))
    np.testing.assert_allclose(heights, 128 * len(photo) / levels)


@given(height=st.integers(1, 140), width=st.integers(1, 140), model=st.sampled_from(MODELS))
def test_a_blank_image_of_any_size_has_no_people(height, width, model):
    found = detect(np.full((height, width, 3), 90, np.uint8), model=model)
    assert (found.xywh.shape, found.xyxy.shape, found.scores.shape, found.votes.shape) == ((0, 4), (0, 4), (0,), (0,))


@pytest.mark.parametrize("shape", [(1, 1), (101, 77), (1, 5000), (5000, 1)])
def test_noise_of_an_awkward_size_has_no_people(shape):
    assert len(detect(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))) == 0


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((0, 0), np.uint8), ValueError, "image .* empty"),
        (np.zeros((9, 9, 2), np.uint8), ValueError, "image has shape .* 1, 3 or 4"),
        (np.zeros((3, 90, 90), np.uint8), ValueError, "image has shape"),
        (np.zeros(9, np.uint8), ValueError, "image has shape"),
        (np.zeros((9, 9), np.int64), TypeError, "image has dtype int64; pass uint8"),
        (np.zeros((9, 9), bool), TypeError, "image has dtype bool"),
        (np.full((9, 9), np.nan), ValueError, "image holds NaN"),
        (np.full((9, 9), -np.inf), ValueError, "image holds NaN or infinity"),
        (np.broadcast_to(np.uint8(0), (16000, 16000)), ValueError, "250 megapixels"),
        (None, TypeError, "cv2.imread"),
        ([[1, 2]], TypeError, "image is of type list"),
        ("no-such-photo.jpg", FileNotFoundError, "no-such-photo.jpg"),
    ],
    ids=range(12),
)
def test_a_bad_image_is_named(image, error, message):
    with pytest.raises(error, match=message):
        detect(image)


def test_a_truncated_photo_is_an_error(photo_path, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photo_path.read_bytes()[:20000])
    with pytest.raises((OSError, ValueError), match=r"cut\.jpg"):
        detect(tmp_path / "cut.jpg")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("stride", 0),
        ("stride", 4.5),
        ("stride", np.array([8, 8])),
        ("scale", 0.9),
        ("scale", float("nan")),
        ("threshold", 50),
        ("threshold", "0.5"),
        ("min_height", 1),
        ("min_height", "tall"),
        ("max_height", 0),
        pytest.param("max_height", 10**400, id="huge"),
        ("threads", 0),
        ("model", "yolo"),
        ("filter", "salience"),
        ("clustering", "dbscan"),
    ],
)
@pytest.mark.parametrize("model", ["default", "cascade"])
def test_a_bad_option_is_named(photo, model, name, value):
    with pytest.raises((ValueError, TypeError, OSError), match=rf"{name} .*pass"):
        detect(photo, **{"model": model, name: value})


@pytest.mark.parametrize(("name", "value"), [("scale", 1.00001), ("max_height", 10)])
def test_an_option_that_does_not_suit_windows_is_named(photo, name, value):
    with pytest.raises(ValueError, match=rf"{name} .*pass"):
        detect(photo, model="cascade", **{name: value})


def test_a_detector_survives_pickling_and_replacing(photo):
    detector = Detector(filter="magnitude", threshold=0.6, min_height=72)
    assert_same(pickle.loads(pickle.dumps(detector))(photo), detector(photo))
    assert_same(detector.replace(threshold=0.1)(photo), detect(photo, filter="magnitude", threshold=0.1, min_height=72))


def test_a_detector_keeps_its_options(photo):
    roi, filters = [400, 100, 300, 300], ["magnitude"]
    detector = Detector(roi=roi, filter=filters)
    roi[:], filters[:] = [0, 0, 5, 5], []
    assert len(detector(photo))
    assert_same(detector.replace(threads=1)(photo), detector(photo))
    with pytest.raises(AttributeError, match="threshold is read-only"):
        detector.threshold = 0.9


@pytest.mark.parametrize("model", ["default", "cascade"])
def test_stats_count_the_windows_and_time_the_stages(photo, model):
    detector = Detector(model, filter=pedcore.filters.Random(discard=0.75))
    stats = detector(photo).stats
    assert stats.windows == detector.candidates(photo).total
    assert stats.kept == pytest.approx(stats.windows / 4, rel=0.02)
    assert list(stats.seconds) == ["image", "filter", "features", "scoring", "clustering"]
    assert all(seconds > 0 for stage, seconds in stats.seconds.items() if (model, stage) != ("default", "features"))


@pytest.mark.parametrize(("value", "works"), [("", True), ("sse9", False)])
def test_the_instruction_set_can_be_capped_from_the_environment(value, works):
    narrowest = pedcore._core.instruction_sets()[0]
    command = [sys.executable, "-c", "import pedcore; print(pedcore.instruction_set())"]
    result = subprocess.run(
        command, env=os.environ | {"PEDCORE_SIMD": value or narrowest}, capture_output=True, text=True
    )
    assert result.stdout.strip() == narrowest if works else "PEDCORE_SIMD is 'sse9'" in result.stderr


def test_windows_are_the_studys(photo):
    kept = pedcore.windows(photo[:480, :640])
    assert len(np.unique(kept.xywh[:, 3].round(6))) == 10
    assert kept.xywh[:2].tolist() == [[0, 0, 64, 128], [8, 0, 64, 128]]
    assert len(kept) == kept.total == sum(len(batch) for batch in kept.batches(1000))


def test_windows_give_the_pixels_and_descriptors_of_their_level(photo):
    grey = np.ascontiguousarray(photo[:150, :100, 1])
    kept = pedcore.windows(grey)
    level = cv2.resize(grey, (87, 130), interpolation=cv2.INTER_LINEAR_EXACT)
    np.testing.assert_array_equal(np.concatenate(list(kept.crops(4)))[-1], level[:128, 16:80])
    expected = np.concatenate([cv2.HOGDescriptor().compute(image, (8, 8)) for image in (grey, level)]).reshape(-1, 3780)
    np.testing.assert_allclose(np.concatenate(list(kept.hog(7))), expected, atol=1e-5)
    np.testing.assert_allclose(next(kept[np.array([5, 2, 5])].hog()), expected[[5, 2, 5]], atol=1e-5)
    np.testing.assert_array_equal(next(pedcore.windows(photo)[1].crops())[0], photo[:128, 8:72])


@pytest.mark.parametrize("order", ["all", "some", "backwards", "twice"])
def test_crops_in_any_order_are_those_of_opencvs_levels(photo, instruction_set, order):
    image = np.tile(photo[:160], (1, 2, 1))
    kept = pedcore.windows(image)
    places = np.arange(len(kept))
    some = places[np.random.default_rng(0).random(len(kept)) < 0.2]
    kept = kept[{"all": places, "some": some, "backwards": some[::-1], "twice": some.repeat(2)}[order]]
    levels = {}
    for crop, (x, y, width, height) in zip(next(kept.crops(5000)), kept.xywh, strict=True):
        size = round(image.shape[1] * 64 / width), round(160 * 128 / height)
        if size not in levels:
            levels[size] = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT)
        left, top = round(x * 64 / width), round(y * 128 / height)
        assert np.array_equal(crop, levels[size][top : top + 128, left : left + 64])
    assert len(levels) == 2


def test_turned_views_and_floats_are_read_to_their_last_pixel(photo):
    turned = np.rot90(photo)
    np.testing.assert_array_equal(pedcore._core.Image(turned).array(), turned)
    floats = photo / 255
    np.testing.assert_array_equal(pedcore.media.images.as_pixels(floats), photo)
    floats[-1, -1, -1] = np.nan
    with pytest.raises(ValueError, match="holds NaN"):
        detect(floats)


def test_detections_are_sorted_checked_and_indexed():
    found = Detections([[0, 0, 1, 2], [5, 5, 2, 4], [9, 9, 3, 6]], [0.2, 0.7, 0.2])
    assert found.xyxy.tolist() == [[5, 5, 7, 9], [0, 0, 1, 2], [9, 9, 12, 15]]
    assert found[1:].scores.tolist() == [0.2, 0.2]
    assert len(Detections([], [])) == 0
    for xywh, scores in (
        ([[0, 0, 1]], [1]),
        ([[0, 0, -1, 1]], [1]),
        ([[0, 0, 1, 1]], [1, 2]),
        ([[0, 0, 1, 1]], [np.nan]),
        ([[0, 0, 1, 1], [0]], [1, 2]),
        ([[0, 0, 1, 1]], ["person"]),
    ):
        with pytest.raises(ValueError, match="pass"):
            Detections(xywh, scores)
    with pytest.raises(TypeError, match="scores would be lost"):
        Detections(found)


def test_drawing_copies_and_tells_hits_from_errors():
    image = np.zeros((200, 300, 3), np.uint8)
    found = Detections([[10, 50, 41, 100], [110, 50, 41, 100]], [0.9, 0.8])
    truth = [[10, 50, 41, 100], [210, 50, 41, 100]]
    drawn = found.draw(image, truth)
    assert not image.any()
    assert drawn[100, [10, 110, 210]].argmax(axis=1).tolist() == [2, 0, 0]
    assert not drawn[100, 30].any()
    np.testing.assert_array_equal(found.draw(image, Detections(truth)), drawn)
    np.testing.assert_array_equal(found.draw(image, truth, bgr=True), drawn[..., ::-1])
    np.testing.assert_array_equal(found.draw(Image.fromarray(image), truth), drawn)
    np.testing.assert_array_equal(found.draw(Image.fromarray(image), truth, bgr=True), drawn)
    np.testing.assert_allclose(found.draw(image[..., 0] / 255, truth), drawn / 255, atol=0.005)
    np.testing.assert_allclose(found.draw(image + np.uint16(2000), truth)[100, 10], drawn[100, 10] / 255 * 4095, atol=1)
    assert not Detections([[-90, -90, 20, 20], [400, 300, 9, 9]]).draw(image).any()


def test_drawing_marks_the_person_whom_no_box_claimed():
    missed, hit = [10, 50, 41, 100], [20, 50, 41, 100]
    drawn = Detections([hit]).draw(np.zeros((200, 100, 3), np.uint8), [missed, hit])
    assert drawn[100, [10, 20]].tolist() == [[255, 30, 30], [0, 90, 255]]


def test_overlap_by_name_keeps_the_cascades_neighbours_apart(data_dir):
    data = pedcore.load_dataset(data_dir / "inria/Train")[::12]
    named, plain = (
        pedcore.evaluate(data, Detector("cascade", min_height=96, clustering=clustering), progress=False).miss_rate_at(
            10
        )
        for clustering in ("overlap", pedcore.clustering.Overlap())
    )
    assert named < plain - 0.05


def test_votes_move_the_cascades_scores_alike_at_any_stride(photo):
    detector = Detector("cascade", threshold=0)
    plain, supported = detector.replace(clustering=pedcore.clustering.NMS())(photo), detector(photo)
    model, order = detector.model, np.argsort(supported.xywh[:, 0])
    raw = np.array([model.raw_score(score) for score in plain.scores]) + model.support * np.log(plain.votes / 10)
    assert model.support > 0
    np.testing.assert_allclose(supported.scores[order], model.probability(raw)[np.argsort(plain.xywh[:, 0])])
    sparse = detector.replace(stride=8).clustering(Detections([[0, 0, 4, 9]], [0.6], [5]))
    assert sparse.scores == pytest.approx(detector.clustering(Detections([[0, 0, 4, 9]], [0.6], [20])).scores)


@pytest.mark.parametrize("name", pedcore.clustering.NAMES)
@pytest.mark.parametrize("model", ["default", "cascade", "opencv-hog"])
def test_a_clusterings_name_and_its_object_mean_the_same(photo, model, name):
    detector = Detector(model, clustering=name, threshold=0.1)
    assert_same(detector.replace(clustering=detector.clustering)(photo), detector(photo))


def test_only_a_filter_that_declares_state_has_it():
    assert not Detector(filter=["saliency", "entropy"], roi=(0, 0, 50, 50)).stateful
    assert Detector(filter=["saliency", "motion"]).stateful
