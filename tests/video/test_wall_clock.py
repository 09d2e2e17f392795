"""Times of day from paths and from users, and the periods that follow them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from pedcore.analytics.periods import Periods
from pedcore.media.sources import Source
from pedcore.media.wall_clock import WallClock, checked_start, stated_starts, time_in_path


@pytest.mark.parametrize(
    ("path", "time"),
    [
        ("20270104_090005.mp4", "09:00:05"),
        ("2027-01-04/09/00.05.mp4", "09:00:05"),
        ("2027-01-04/09/front door/00.05.mp4", "09:00:05"),
        ("2027-01-04/001/dav/09/09.00.05-09.10.00[M][0@0][0].dav", "09:00:05"),
        ("2027/01/04/090005.mp4", "09:00:05"),
        ("20270104/20270104_090005.mp4", "09:00:05"),
        ("export 2027-02-01 12.00.00/ch01_20270104090005.mp4", "09:00:05"),
        ("RecM01_20270104_090005_090105_6D28808_1A468F9.mp4", "09:00:05"),
        ("20270104090005_20270104091005.mp4", "09:00:05"),
        ("12345678_20270104-090005.mp4", "09:00:05"),
        ("2027_0104_090005_001.MOV", "09:00:05"),
        ("2027-01-04_09h00m05s.mkv", "09:00:05"),
        ("VID_20270104_090005250.mp4", "09:00:05.250"),
        ("2027-01-04 09.30.mkv", "09:30"),
        ("2027-01-04_09-30_2027-01-04_10-00.mkv", "09:30"),
        ("2027-01-04 at 09.00.05 PM.mov", "21:00:05"),
        ("Screen Recording 2027-01-04 at 9.00.05\u202fPM.mov", "21:00:05"),
        ("2027-01-04 12.00.05 am.mov", "00:00:05"),
        ("2027-01-04T09:00:05Z.ts", "09:00:05+00:00"),
        ("20270104T090005+0530.ts", "09:00:05+05:30"),
        ("2027-01-04T09:00:05-05:00.ts", "09:00:05-05:00"),
        ("2027-01-04_09-00-05/clip.mp4", "09:00:05"),
    ],
)
def test_a_time_in_a_path(path, time):
    assert time_in_path(path).isoformat() == datetime.fromisoformat(f"2027-01-04T{time}").isoformat()


@pytest.mark.parametrize(
    "path",
    [
        "00.10.avi",
        "20270104.mp4",
        "20271304_090000.mp4",
        "20270230_090000.mp4",
        "20270104_250000.mp4",
        "19700101_000012.mp4",
        "serial_920270104090000.mp4",
        "2027010409000012345.mp4",
        "20270104_1920x1080.mp4",
        "2027-01-04_1440p.mp4",
        "VID-20270104-WA0001.mp4",
        "2027-01-04_2027-01-05.mp4",
        "2027-01-04/2027-01-04 door.mp4",
        "2027-01-04/04-01-2027 09.00.00.mp4",
    ],
)
def test_digits_that_are_no_time(path):
    assert time_in_path(path) is None


def test_the_working_folder_may_give_the_day_but_no_whole_time():
    assert time_in_path("00.05.mp4", "/nvr/2027-01-04/09/") == datetime(2027, 1, 4, 9, 0, 5)
    assert time_in_path("clip.mp4", "/backup/20270104_090000/") is None


def test_a_days_file_numbers_are_no_minutes():
    def dated(*numbers):
        return [bool(s) for s in stated_starts([Source("photo", "", f"20270104_{n}.jpg") for n in numbers], None)]

    assert dated("0001", "0002") == [False, False]
    assert dated("0000", "0001") == dated("0900", "0901") == [True, True]
    assert not any(dated(*(f"{n:04}" for n in range(70))))
    assert not any(dated("000001", "000002") + dated(*(f"{n:06}" for n in range(130))))
    assert all(dated("000001", "000011") + dated(*(f"00{n // 60:02}{n % 60:02}" for n in range(130))))


@pytest.mark.parametrize(
    "start",
    [
        "2027-01-04T09:00Z",
        " 2027-01-04 10:00:00+01:00",
        "20270104_090000Z",
        "2027-01-04 9:00 UTC",
        "2027/01/04 04:00:00 -0500",
        "2027-01-04 2:30 p.m. +05:30",
    ],
)
def test_a_start_as_users_type_it(start):
    assert checked_start(start).origin == 1799053200


@pytest.mark.parametrize(
    "start", ["", "09:00", "04/01/2027 09:00", "2027-13-04 09:00", "0001-01-01", "2027-01-04 09:00 CET"]
)
def test_a_start_that_is_no_time_is_refused(start):
    with pytest.raises(ValueError, match="pass a date and time"):
        checked_start(start)


@pytest.mark.parametrize(
    ("zone", "first", "per", "bounds"),
    [
        ("Asia/Kathmandu", (1, 4, 9, 20), 3600, ["04T09:00+05:45", "04T10:00+05:45", "04T11:00+05:45"]),
        ("Europe/Berlin", (10, 31, 1, 20), 3600, ["31T01:00+02:00", "31T02:00+02:00", "31T02:00+01:00"]),
        ("Europe/Berlin", (3, 28, 1, 20), 3600, ["28T01:00+01:00", "28T03:00+02:00", "28T04:00+02:00"]),
        ("Europe/Berlin", (10, 31, 1, 20), 86400, ["31T00:00+02:00", "01T00:00+01:00", "02T00:00+01:00"]),
        ("Europe/Berlin", (3, 28, 15, 0), 86400, ["28T00:00+01:00", "29T00:00+02:00", "30T00:00+02:00"]),
        ("America/Sao_Paulo", (1, 4, 9, 20), 7 * 86400, ["04T00:00-03:00", "11T00:00-03:00", "18T00:00-03:00"]),
    ],
)
def test_periods_follow_the_hands_of_the_clock(zone, first, per, bounds):
    clock = WallClock(datetime(2027, *first, tzinfo=ZoneInfo(zone)).timestamp(), ZoneInfo(zone))
    periods = Periods(per, clock)
    start, middle = periods.around(0)
    again, end = periods.around(middle)
    assert again == middle
    assert [clock.at(time).isoformat(timespec="minutes")[8:] for time in (start, middle, end)] == bounds
