"""`Detector.stream`."""

import pickle
import threading
import weakref

import numpy as np
import pytest
from PIL import Image

import pedcore
from footage import Camera, serve, walker, write_video
from pedcore.pipeline import search
from pedcore.pipeline.lookahead import map_ahead


@pytest.fixture
def folder(tmp_path):
    for step in range(12):
        Image.fromarray(walker(step)).save(tmp_path / f"{step}.bmp")
    return tmp_path


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize(
    "kind", ["folder", "pattern", "paths", "path iterator", "arrays", "stack", "video", "video iterator"]
)
def test_each_kind_of_source_gives_its_frames_in_order(folder, kind, threads):
    paths, images = [folder / f"{step}.bmp" for step in range(12)], [walker(step) for step in range(12)]
    source = {
        "folder": folder,
        "pattern": f"{folder}/*.bmp",
        "paths": paths,
        "path iterator": iter(paths),
        "arrays": iter(images),
        "stack": np.stack(images),
    }.get(kind)
    if kind.startswith("video"):
        video = write_video(folder / "a.avi", images)
        source = video if kind == "video" else folder.glob("*.avi")
    results = list(pedcore.Detector(threads=threads).stream(source, every=2))
    assert [frame.index for frame, _ in results] == [0, 2, 4, 6, 8, 10]
    for frame, found in results:
        assert np.abs(frame.image.astype(int) - images[frame.index]).mean() < 4
        assert frame.time == (pytest.approx(frame.index / 10) if kind.startswith("video") else None)
        assert len(found) == 1
        assert np.array_equal(found.xywh, pedcore.detect(frame.image).xywh)


@pytest.mark.parametrize("kind", ["folder", "arrays", "path iterator", "video"])
def test_a_memory_starts_afresh_at_each_reset(folder, monkeypatch, kind):
    monkeypatch.setattr(search, "RESET_INTERVAL", 3)
    for step in range(12):
        Image.fromarray(walker()).save(folder / f"{step}.bmp")
    source = {
        "folder": lambda: folder,
        "arrays": lambda: [walker()] * 12,
        "path iterator": lambda: folder.iterdir(),
        "video": lambda: write_video(folder / "a.avi", [walker()] * 12),
    }[kind]()
    kept = [found.stats.kept for _, found in pedcore.Detector("cascade", filter="motion").stream(source, every=2)]
    assert kept[0] == kept[3] > kept[1]


def test_each_video_has_a_tracker_of_its_own_and_photos_share_one(folder):
    videos = [write_video(folder / name, map(walker, range(8))) for name in ("a.avi", "b.avi")]
    photos = [folder / f"{step}.bmp" for step in range(12)]
    detector = pedcore.Detector()
    for source in ([*videos, *photos], iter([*videos, *photos])):
        tracked = [found.ids.tolist() for _, found in detector.stream(source, track=True)]
        assert tracked[:8] == tracked[8:16]
        assert [ids for ids in tracked if ids] == [tracked[7]] * sum(map(bool, tracked))
        assert sum(map(bool, tracked)) >= 22
    assert all(found.ids is None for _, found in detector.stream(videos))


def test_tracking_is_the_tracker_on_the_low_confidence_boxes(photo):
    images, tracker = [np.roll(photo, 3 * step, axis=1) for step in range(4)], pedcore.Tracker(0.7)
    for image, (_, found) in zip(images, pedcore.Detector(threshold=0.7).stream(images, track=True), strict=True):
        expected = tracker.update(pedcore.detect(image, threshold=tracker.floor), image=image)
        assert (found.ids.tolist(), found.xywh.tolist()) == (expected.ids.tolist(), expected.xywh.tolist())
    assert len(found) >= 3


def test_a_result_can_go_to_another_process(folder):
    frame, found = pickle.loads(pickle.dumps(next(pedcore.Detector().stream(folder))))
    assert np.array_equal(frame.image, walker())
    assert len(found) == 1


def test_a_bad_array_is_the_callers_error():
    with pytest.raises(TypeError, match="dtype"):
        list(pedcore.Detector().stream([walker(), walker().astype(complex)]))


def test_an_absurd_scale_is_refused_once_and_blames_no_file(folder, caplog):
    with pytest.raises(ValueError, match=r"^scale is 1\.00001"):
        next(pedcore.Detector("cascade", scale=1.00001).stream(folder))
    assert not caplog.records
    assert len(list(pedcore.Detector("cascade", scale=1.00001, max_height=64.001).stream(folder, every=12))) == 1


def test_a_bad_file_raises_after_the_rest(folder, caplog):
    (folder / "3.bmp").write_bytes(b"BM")
    done = []
    with pytest.raises(OSError, match=r"3\.bmp"):
        done.extend(frame.index for frame, _ in pedcore.Detector().stream(folder))
    assert done == [0, 1, 2, *range(4, 12)]
    assert "3.bmp" in caplog.text


@pytest.mark.parametrize("source", [walker(), walker()[..., 0], Image.new("L", (9, 9)), None, 1.5, b"a.avi"])
def test_what_is_no_source_is_refused_at_once(source):
    with pytest.raises(TypeError, match="source must be"):
        pedcore.Detector().stream(source)


@pytest.mark.parametrize("every", [0, -1, 1.5])
def test_every_is_checked(folder, every):
    with pytest.raises((ValueError, TypeError), match="every"):
        pedcore.Detector().stream(folder, every)


def test_leaving_a_stream_ends_its_threads(folder):
    with serve(Camera()) as address:
        for source in (folder, write_video(folder / "a.avi", map(walker, range(40))), address):
            for _ in pedcore.Detector(threads=2).stream(source):
                assert any(thread.name.startswith("pedcore") for thread in threading.enumerate())
                break
            assert not any(thread.name.startswith("pedcore") for thread in threading.enumerate())


def test_frames_are_let_go(tmp_path):
    seen = []
    for frame, _ in pedcore.Detector(threads=2).stream(write_video(tmp_path / "a.avi", map(walker, range(40)))):
        seen.append(weakref.ref(frame.image))
        assert sum(image() is not None for image in seen) <= 3


@pytest.mark.parametrize(("seconds", "on_caller"), [(0, True), (1000, False)])
def test_slow_pictures_stay_where_ctrl_c_reaches_them(folder, monkeypatch, seconds, on_caller):
    monkeypatch.setattr(search, "_POOL_SECONDS", seconds)
    threads, prepare = [], pedcore.Detector.prepare

    def watched(self, image):
        threads.append(threading.current_thread())
        return prepare(self, image)

    monkeypatch.setattr(pedcore.Detector, "prepare", watched)
    assert len(list(pedcore.Detector(threads=2).stream(folder))) == 12
    assert {thread is threading.current_thread() for thread in threads[2:]} == {on_caller}


def test_the_next_photo_is_read_during_the_search(folder, monkeypatch):
    second_read, read = threading.Event(), search.as_picture

    def reading(path):
        if path.endswith("/1.bmp"):
            second_read.set()
        return read(path)

    monkeypatch.setattr(search, "as_picture", reading)
    stream = pedcore.Detector(threads=1).stream(folder)
    next(stream)
    assert second_read.wait(10)
    stream.close()


@pytest.mark.parametrize(("size", "most"), [(1, 16), (10**9, 2)])
def test_large_results_narrow_the_lookahead(size, most):
    taken = []
    results = map_ahead(lambda n: n, (taken.append(n) or n for n in range(50)), 4, lambda _: size)
    assert max(len(taken) - n for n in results) == most
