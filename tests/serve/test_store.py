"""The store, and the clip's buffer, with no process around them."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from pedcore.analytics.counting import Count
from pedcore.outputs.clips import ClipBuffer
from pedcore.serve.store import Store, VisitRecord


def opened(folder, days=14, gigabytes=10):
    return closing(Store(folder, days, gigabytes))


def add_visit(store, size=1000):
    visit = VisitRecord(store.new_id(), "door", 100, 105, 1, 0.9, False)
    store.save_visit(visit)
    store.save_file(f"snapshots/{visit.id}.jpg", lambda path: path.write_bytes(bytes(size)))
    store.flush()
    return store.folder / f"snapshots/{visit.id}.jpg"


def have_snapshots(store):
    return [visit["snapshot"] is not None for visit in store.visits("door", 100, 2**53)]


def test_the_oldest_files_go_by_size_and_their_rows_stay(tmp_path):
    with opened(tmp_path, gigabytes=2500e-9) as store:
        paths = [add_visit(store) for _ in range(4)]
        assert [path.exists() for path in paths] == [False, False, True, True]
        assert have_snapshots(store) == [True, True, False, False]


def test_only_its_own_files_go_by_age(tmp_path):
    with opened(tmp_path) as store:
        old, new = add_visit(store), add_visit(store)
    theirs = old.with_name("1.jpg")
    theirs.write_text("somebody's own")
    for path in (old, theirs):
        os.utime(path, (time.time() - 15 * 86_400,) * 2)
    with opened(tmp_path) as store:
        store.flush()
        assert [path.exists() for path in (old, new, theirs)] == [False, True, True]
        assert have_snapshots(store) == [True, False]


def test_a_file_that_fails_is_told_of_and_holds_up_no_other(tmp_path):
    with opened(tmp_path) as store:
        store.save_file("clips/1.mp4", lambda path: (path / "nowhere").touch())
        assert add_visit(store).exists()
        assert "No such file" in store.problem
    assert list((tmp_path / "clips").iterdir()) == []


def test_counts_add_up_by_the_local_clock(tmp_path, monkeypatch):
    hour = (time.time() // 3600 - 1) * 3600 + 1800  # a whole hour in India, from half an hour to 90 minutes ago
    with monkeypatch.context() as patch, opened(tmp_path) as store:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        for second, in_, out, mean, dwell in (
            (-1, 1, 0, 1, None),
            (0, 2, 1, 3, 10),
            (1, 0, 3, 0, 2),
            (70, 1, 0, 1.5, None),
        ):
            store.add_count(
                "door", Count(hour + second, hour + second + 1, "porch", in_, out, mean, round(mean), dwell)
            )
        store.add_count("door", Count(hour, hour + 1, "gate", 1, 0, None, None))
        store.add_count("yard", Count(hour, hour + 1, "gate", 7, 0, None, None))
        hours = store.counts("door", 3600, 0, hour + 3600)
        minutes = [tuple(row.values())[:5] for row in store.counts("door", 60, hour + 60, hour + 3600)]
    time.tzset()
    assert [tuple(row.values())[:8] for row in hours] == [
        (hour - 3600, hour, "porch", 1, 0, 1, 1, None),
        (hour, hour + 1, "gate", 1, 0, None, None, None),
        (hour, hour + 71, "porch", 3, 4, 1.5, 3, 4),
    ]
    assert all(row["clock"].endswith(":00:00+05:30") for row in hours)
    assert minutes == [(hour + 60, hour + 71, "porch", 1, 0)]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", (2027, 10, 31), 25),
        ("Europe/Berlin", (2027, 3, 28), 23),
        ("America/Havana", (2027, 11, 7), 25),  # where midnight comes twice
        ("America/Havana", (2027, 3, 14), 23),  # or not at all
    ],
)
def test_a_day_on_which_the_clocks_change_is_one_period(tmp_path, monkeypatch, zone, day, hours):
    midnight = datetime(*day, tzinfo=ZoneInfo(zone)).timestamp()
    starts = [midnight + 3600 * hour for hour in range(-1, hours + 1)]
    with monkeypatch.context() as patch, opened(tmp_path) as store:
        patch.setenv("TZ", zone)
        time.tzset()
        for start in starts:
            store.add_count("door", Count(start, start + 1, "gate", 1, 0, None, None))
        days, by_hour = (store.counts("door", per, starts[0], starts[-1] + 1) for per in (86_400, 3600))
    time.tzset()
    assert [(row["start"], row["in"]) for row in days] == [(midnight, hours), (starts[-1], 1)]
    assert [(row["start"], row["in"]) for row in by_hour] == [(start, 1) for start in starts]


def test_a_drawing_stands_until_the_configuration_changes_its_own(tmp_path):
    with opened(tmp_path) as store:
        store.save_drawing("door", "configured", "drawn")
    with opened(tmp_path) as store:
        assert [store.drawing("door", "configured"), store.drawing("door", "edited")] == ["drawn", "edited"]


def test_a_folder_has_one_service(tmp_path):
    with opened(tmp_path), pytest.raises(ValueError, match="another pedcore serve"):
        opened(tmp_path)


def test_a_store_has_a_version_and_a_newer_one_is_left_alone(tmp_path):
    with opened(tmp_path), closing(sqlite3.connect(tmp_path / "pedcore.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="newer pedcore"):
        opened(tmp_path)


def test_a_damaged_store_is_left_alone(tmp_path):
    (tmp_path / "pedcore.db").write_text("not a database" * 100)
    with pytest.raises(ValueError, match="damaged"):
        opened(tmp_path)
    assert (tmp_path / "pedcore.db").read_text() == "not a database" * 100


def feed(buffer, seconds, size=100):
    for second in seconds:
        buffer.add(SimpleNamespace(time=second, keyframe=second % 3 == 0, size=size))


def test_a_clip_starts_at_a_key_frame_some_seconds_early():
    feed(buffer := ClipBuffer(), range(1, 21))
    buffer.begin()
    feed(buffer, range(21, 25))
    assert [packet.time for packet in buffer.take()] == list(range(15, 25))
    assert buffer.take() == []


@pytest.mark.parametrize(("size", "packets"), [(100, 62), (1_000_000, 31)])
def test_a_clip_is_bounded(size, packets):
    (buffer := ClipBuffer()).begin()
    feed(buffer, range(1000), size)
    assert buffer.full
    assert len(buffer.take()) == packets
