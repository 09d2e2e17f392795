"""The time of day: when a recording began, and what the clock showed at any moment of it."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from pedcore._errors import USER_ERRORS
from pedcore._listing import natural_key
from pedcore.media.sources import Source

SLACK = 2.0  # Seconds by which files may seem to overlap, as their names are rounded and they are cut at key frames.
_NEAR = 900  # Seconds within which a file's own dates agree with its name.
_YEARS = range(1990, 2100)
# Patterns are compiled on use, as most commands need none.
_DATE = r"(?<!\d)((?:199|20\d)\d)[-_./]?(\d\d)[-_./]?(\d\d)"
# A second date is no time: 2027-01-05 is not 20:27:01.
_NO_DATE = r"(?!(?:20\d\d[-_./]\d\d[-_./]\d\d|\d\d(?:-\d\d-|_\d\d_|\.\d\d\.)20\d\d)(?!\d))"
_HOUR = _NO_DATE + r"(\d\d|(?<=[ T])\d(?=:\d\d|\.\d\d\.\d\d))"  # A Mac writes "at 9.05.00 AM".
_TIME = _HOUR + r"[-_.:/h]?(\d\d)(?:[-_.:/m]?(\d\d)(?:[.,]?(\d{3}))?|(?!p\b|p_|x\d))(?!\d)"  # and no 1440p
_ZONE = r"(?:[ \u202f]?([AP]M)(?![a-z])|(Z(?![a-z])|\+\d\d:?\d\d(?!\d)|-\d\d:\d\d(?![\d:])))?"
# Looking ahead finds those that overlap, as in 20270104/20270104_090000.
_DATE_AND_TIME = rf"(?i)(?={_DATE}(?:[-_./T ]{{0,3}}| at ){_TIME}{_ZONE})"
# A folder for the day, others for the hour or the camera, and a name that begins with the time, or with its rest.
_IN_FOLDERS = [
    rf"{_DATE}/(?:[^/]+/)*{_HOUR}[-_.:]?(\d\d)[-_.:]?(\d\d)()()()(?!\d)[^/]*$",
    rf"{_DATE}/(\d\d)/(?:[^/]+/)?(\d\d)[-_.](\d\d)()()()\.\w+$",
]
_NUMBER = rf"{_DATE}[-_./ ](\d{{4}}|\d{{6}})(?!\d)"
# What a user types must be understood to its end, or "9:00 CET" would pass for local time.
_START = rf"(?i){_DATE}(?:[-_./T ]{{0,3}}| at ){_TIME} *([AP]M)? *(Z|[+-]\d\d:?\d\d)?"


class WallClock(NamedTuple):
    """Ties a stream's seconds to the time of day."""

    origin: float
    """The Unix time at second 0."""
    zone: tzinfo | None = None
    """None is this computer's, with its daylight saving time."""

    def at(self, seconds: float) -> datetime:
        """Return the time of day, with its offset from UTC."""
        time = datetime.fromtimestamp(round(self.origin + seconds, 3), self.zone)
        return time if self.zone else time.astimezone()


class _Header(NamedTuple):
    created: datetime | None
    seconds: float


def checked_start(start: datetime | str) -> WallClock:
    """Return the clock of a recording that began at `start`, which is local time unless it has a zone."""
    if not isinstance(start, datetime | str):
        raise TypeError(f"start is {start!r:.80}; pass a datetime, or a string such as '2027-01-04 09:00'")
    time: datetime | None = start if isinstance(start, datetime) else None
    if isinstance(start, str):
        try:
            time = datetime.fromisoformat(start.strip().replace("Z", "+00:00"))
        except ValueError:
            time = _time_of(re.fullmatch(_START, start.strip().upper().replace(".M.", "M").replace("UTC", "Z")))
    if time is None or time.year not in _YEARS:
        raise ValueError(
            f"start is {start!s:.80}; pass a date and time since 1990, such as '2027-01-04 09:00', "
            "and any zone as an offset, such as +01:00"
        )
    return WallClock(time.timestamp(), time.tzinfo)


def time_in_path(path: str, folder: str = "") -> datetime | None:
    """Return the date and time that a path states: the first in its name, or else that of its last dated folder.

    The `folder` that it lies in may hold the day and the hour, but a whole time there is none of this file's.
    """
    name = len(path.rpartition("/")[0])
    matches = list(re.finditer(_DATE_AND_TIME, path))
    in_name = [match for match in matches if match.start() >= name]
    in_parts = [re.search(form, folder + path) for form in _IN_FOLDERS]
    return next(filter(None, map(_time_of, [*in_name, *in_parts, *reversed(matches)])), None)


def stated_starts(sources: Sequence[Source], zone: tzinfo | None, after: float = -math.inf) -> list[WallClock | None]:
    """Return when each file began, by its path or else its container. A path's time is in `zone`, unless it has one.

    `after` is when the file before them began, if there was one.
    """
    numbered, times = _are_numbered(sources), {}
    header = functools.cache(_header)  # which opens the file
    for source in sources:
        time = None
        if source.kind != "live" and not numbered:
            time = time_in_path(source.name, Path(source.name).absolute().as_posix().removesuffix(source.name))
        if time := time or header(source).created:
            times[source] = time.replace(tzinfo=time.tzinfo or zone)
    starts = {source: time.timestamp() for source, time in times.items()} | _second_passes(times, header, after)
    return [WallClock(starts[source], zone) if source in starts else None for source in sources]


def _second_passes(
    times: dict[Source, datetime], header: Callable[[Source], _Header], after: float
) -> dict[Source, float]:
    """Return the starts of the files that were recorded after the clocks went back, in the hour that repeats.

    A file's own dates tell, unless it was copied. Otherwise it is in the first pass if that has room for it.
    """
    starts: dict[Source, float] = {}
    if all(time.replace(fold=1).timestamp() <= time.timestamp() for time in times.values()):
        return starts
    before = None  # the last file that is not in a second pass, and began at `after`
    for source in sorted(times, key=lambda source: natural_key(source.name)):
        first, second = times[source].timestamp(), times[source].replace(fold=1).timestamp()
        if first < second:
            dates = _dates(source, header(source))
            near = [start for date in dates for start in (first, second) if abs(date - start) < _NEAR]
            taken = first <= after or (before and first < after + header(before).seconds - SLACK)
            if (near and near[0] == second) or (taken and not near):
                starts[source] = second
                continue
        before, after = source, first
    return starts


def _dates(source: Source, header: _Header) -> Iterator[float]:
    """Yield when a file began by its last change, and by its container."""
    created, seconds = header
    with suppress(OSError):
        yield Path(source.location).stat().st_mtime - seconds
    if created:
        yield created.timestamp()


def _header(source: Source) -> _Header:
    if source.kind == "video":
        from pedcore.media.video.reader import Capture

        with suppress(*USER_ERRORS), closing(Capture(source, 1)) as capture:  # it has its say when it is read
            return _Header(capture.creation_time, capture.duration or 0)
    return _Header(None, 0)


def _are_numbered(sources: Sequence[Source]) -> bool:
    """Tell whether the digits after the date count the day's files, as in 20270104_0001, and are no time."""
    digits = {match[4] if (match := re.search(_NUMBER, source.name)) else "" for source in sources}
    numbers = sorted({int(each or 0) for each in digits})
    if set(map(len, digits)) == {6}:  # Times would skip from 000059 to 000100.
        return len(numbers) > 1 and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    return set(map(len, digits)) == {4} and (0 < numbers[0] < 10 or {"0059", "0060"} <= digits)


def _time_of(match: re.Match[str] | None) -> datetime | None:
    """Return what a match states, unless its digits are no date."""
    if match is None:
        return None
    year, month, day, hour, minute, second, thousandths, half, zone = match.groups()
    if half and int(hour) <= 12:
        hour = f"{int(hour) % 12 + 12 * (half.upper() == 'PM'):02}"
    text = f"{year}{month}{day} {hour}:{minute}:{second or 0}.{thousandths or 0}{(zone or '').upper()}"
    try:
        return datetime.strptime(text, "%Y%m%d %H:%M:%S.%f%z" if zone else "%Y%m%d %H:%M:%S.%f")
    except ValueError:
        return None
