import pickle

import numpy as np
import pytest

import pedcore
from filters.definitions import scan_of
from pedcore.filters import Motion

NOISE = np.random.default_rng(0).normal(0, 4, (7, 240, 320, 3))


@pytest.fixture(scope="module")
def lawn(photo):
    return photo[-240:, :320]


@pytest.fixture(scope="module")
def person(photo):
    x, y, width, height = pedcore.detect(photo, model="opencv-hog").xywh[0].round().astype(int)
    return photo[y - 12 : y + height + 12, x - 12 : x + width + 12]


def shot(scene, index, person=None, x=100, y=60):
    picture = scene.astype(float)
    if person is not None:
        picture[y : y + person.shape[0], x : x + person.shape[1]] = person
    return (picture + NOISE[index % len(NOISE)]).clip(0, 255).astype(np.uint8)


def watch(frames, **options):
    detector = pedcore.Detector(**{"model": "opencv-hog", "filter": "motion"} | options)
    return [found for _, found in detector.stream(frames)]


def assert_same_people(frames, **options):
    filtered, whole = watch(frames, **options), watch(frames, **options | {"filter": None})
    assert len(whole[-1])
    for ours, expected in zip(filtered, whole, strict=True):
        np.testing.assert_allclose(ours.xywh[:1], expected.xywh[:1], atol=3 if options.get("model") == "default" else 2)
    return np.array([found.stats.kept / found.stats.windows for found in filtered])


@pytest.mark.parametrize("filter", ["motion", ["saliency", Motion()]])
def test_a_single_image_is_refused(photo, filter):
    for call in (
        lambda: pedcore.detect(photo, model="opencv-hog", filter=filter),
        lambda: pedcore.windows(photo, filter=filter),
    ):
        with pytest.raises(ValueError, match=r"single image.*Detector\.stream"):
            call()


def test_an_empty_noisy_scene_gets_only_the_rolling_share(instruction_set, lawn):
    watching = pickle.loads(pickle.dumps(Motion(refresh=10))).for_stream(pedcore.load_model("cascade"))[0]
    masks = np.array([watching.keep(scan_of(shot(lawn, index))) for index in range(22)])
    assert masks[0].all()
    np.testing.assert_array_equal(masks[2:12].sum(axis=0), 1)
    np.testing.assert_array_equal(masks[12:].sum(axis=0), 1)


@pytest.mark.parametrize("model", ["opencv-hog", "default"])
@pytest.mark.parametrize("speed", [0.1, 1, 7])
def test_a_walker_is_found_from_their_first_frame(lawn, person, model, speed):
    frames = [shot(lawn, i, person if i >= 3 else None, x=20 + int(speed * i)) for i in range(30)]
    assert assert_same_people(frames, model=model)[1:].max() < 0.5


@pytest.mark.parametrize("model", ["opencv-hog", "default"])
@pytest.mark.parametrize("arrival", [0, 5])
def test_a_person_who_stands_still_is_never_lost(lawn, person, model, arrival):
    stills = [shot(lawn, i, person) for i in range(7)]
    found = watch([shot(lawn, i) for i in range(arrival)] + [stills[i % 7] for i in range(300)], model=model)
    assert all(len(people) for people in found[arrival:])
    assert found[-1].stats.kept < 0.1 * found[-1].stats.windows


def test_a_person_who_was_hidden_for_a_while_is_found_again(lawn, person):
    assert_same_people([shot(lawn, i, 0 * person if 20 <= i < 24 else person) for i in range(30)])


def test_someone_who_paused_leaves_no_ghost(lawn, person):
    watching = Motion(refresh=10**6).for_stream(pedcore.load_model("cascade"))[0]
    kept = [watching.keep(scan_of(shot(lawn, i, 0 * person if 3 <= i < 12 else None))).sum() for i in range(15)]
    assert [count > 1 for count in kept[1:]] == [0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0]


def test_a_light_that_switches_on_costs_time_and_no_people(lawn, person):
    kept = assert_same_people([shot(lawn // 8, i) if i < 5 else shot(lawn, i, person) for i in range(20)])
    assert kept[5] == 1
    assert kept[-1] < 0.1


def test_a_dim_person_is_found(lawn, person):
    assert_same_people([lawn // 6] * 3 + [shot(lawn, 0, person) // 6])


def test_a_moving_camera_loses_nobody(photo):
    assert_same_people([photo[130:370, 100 + 3 * i : 420 + 3 * i] for i in range(30)])


def test_the_size_of_frames_may_change(lawn, photo):
    found = watch([lawn, lawn, photo, lawn[:1, :1], lawn[:1, :1], photo[:-1], photo[:-1]])
    assert [people.stats.kept == people.stats.windows for people in found] == [1, 0, 1, 1, 1, 1, 0]


def test_streams_share_no_memory(lawn):
    detector = pedcore.Detector("opencv-hog", filter=["motion"], roi=(0, 0, 320, 240))
    kept = [[found.stats.kept for _, found in detector.stream([lawn, lawn])] for _ in range(2)]
    assert kept[0] == kept[1]
    assert kept[0][1] < kept[0][0] / 10
