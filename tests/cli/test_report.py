"""`pedcore count --report`, on a woman who crosses a small view, and on made-up weeks."""

import base64
import csv
import html
import io
import os
import re
import shutil
import tracemalloc
from collections import Counter as Sums
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pedcore
from footage import Camera, serve, write_video
from pedcore.analytics.counting import Counter, Crossing, Footage
from pedcore.analytics.shapes import Zone
from pedcore.outputs.report.figures import Figures
from serve import peers

SHAPES = "--line door=128,0,128,208 --zone middle=97,0,60,208"
EMPTY = np.full((208, 256, 3), 90, np.uint8)


@pytest.fixture(scope="module")
def walk(photo):
    """Two seconds, in which she goes from left to right with her feet at y = 190."""
    frames = [EMPTY.copy() for _ in range(20)]
    for step, frame in enumerate(frames):
        frame[20:190, 20 + 7 * step :][:, :80] = photo[360:530, 322:402]
    return frames


@pytest.fixture
def count(cli):
    """Runs the command, and returns the report."""

    def run(line, *more, status=0):
        cli(f"count --min-height 100 --report report.html {line}", *more, status=status)
        return Path("report.html").read_text(encoding="utf-8")

    return run


@pytest.fixture
def days(scratch, walk):
    """The folder days/, of 4 s files. One runs over ten o'clock, and in the last she goes the other way."""
    Path("days").mkdir()
    there = write_video("days/20270104_090000.avi", walk + [EMPTY] * 20)
    for name in ("20270104_095958", "20270104_140000", "20270106_093000"):
        shutil.copy(there, f"days/{name}.avi")
    write_video("days/20270106_230000.avi", walk[::-1] + [EMPTY] * 20)


@contextmanager
def ctrl_c_after(frames):
    prepare, calls = pedcore.Detector.prepare, iter(range(frames))

    def interrupted(self, image):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return prepare(self, image)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PEDCORE_THREADS", "1")
        patch.setattr(pedcore.Detector, "prepare", interrupted)
        yield


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, id):
    return re.search(rf'<section id="{id}".*?</section>', page, re.DOTALL)[0]


def table(markup, number):
    """The rows of a table, without their bars."""
    body = re.findall(r"<tbody>(.*?)</tbody>", markup, re.DOTALL)[number]
    return [[text(cell) for cell in re.findall(r"<t[hd]>(.*?)</t[hd]>", row)] for row in body.split("</tr>")[:-1]]


def pictures(page):
    """The view, and the heat map if there is one."""
    addresses = dict.fromkeys(re.findall(r"base64,([^\"]+)", page))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))).astype(int) for data in addresses]


def test_hours_days_and_gaps(count, days):
    page = count(f"days {SHAPES}")
    assert re.search(r"Mon 4 Jan 2027, 09:00 to Wed 6 Jan 2027, 23:00 \S+ 20 s of footage from 5 files", text(page))
    assert "Mon 4 Jan Tue 5 Jan Wed 6 Jan" in text(section(page, "gaps"))
    door = section(page, "place1")
    assert table(door, 0) == [["09:00", "3", "0"], ["10:00", "0", "0"], ["14:00", "1", "0"], ["23:00", "0", "1"]]
    assert table(door, 1) == [["Mon 4 Jan", "3", "0"], ["Wed 6 Jan", "1", "1"]]
    assert table(section(page, "place2"), 2) == [["Under 5 s", "5"]]
    assert table(section(page, "gaps"), 0) == [
        ["Mon 4 Jan, 09:00:04", "Mon 4 Jan, 09:59:58", "59 min 54 s"],
        ["Mon 4 Jan, 10:00:02", "Mon 4 Jan, 14:00:00", "4 h"],
        ["Mon 4 Jan, 14:00:04", "Wed 6 Jan, 09:30:00", "43 h 30 min"],
        ["Wed 6 Jan, 09:30:04", "Wed 6 Jan, 23:00:00", "13 h 30 min"],
    ]


def test_the_figures_are_the_tables_whatever_its_periods(count, days):
    page = count(f"days {SHAPES} --per 86400 -o days.csv")
    assert count(f"days {SHAPES} --per 0.5 --overwrite") == page
    rows = [row for row in csv.DictReader(Path("days.csv").read_text().splitlines()) if row["name"] == "middle"]
    assert [row[1:] for row in table(section(page, "place2"), 1)] == [
        [row["in"], row["out"], row["peak"], f"{round(float(row['dwell']), 1):g} s"] for row in rows
    ]
    assert "door line In 4 Out 1 Busiest hour 09:00 2 middle zone In 5 Out 5 Peak 1" in text(section(page, "totals"))


def test_without_a_clock_shapes_or_people(count):
    page = count(str(write_video("empty.avi", [EMPTY] * 15)))
    for words in ("Date and time unknown 1.5 s of footage from empty.avi", "zone In 0 Out 0 Peak 0", "Nobody was seen"):
        assert words in text(page)
    assert [table(section(page, "place1"), n)[0][:2] for n in (0, 1)] == [["Hour 1", "0"], ["Day 1", "0"]]
    assert len(pictures(page)) == 1


def test_the_heat_is_at_her_feet_whatever_the_resolution(count, walk):
    Path("in").mkdir()
    write_video("in/1.avi", [EMPTY] * 5)
    write_video("in/2.avi", [frame.repeat(2, 0).repeat(2, 1) for frame in walk])
    page = count(f"in {SHAPES}")
    assert 'viewBox="0 0 256 208"' in page
    opacity = pictures(page)[1][..., 3]
    y, x = np.array(np.nonzero(opacity > 200)) * 256 / opacity.shape[1]
    assert (x.min(), x.max(), y.mean()) == pytest.approx((80, 200, 188), abs=15), "from when she is confirmed"


@pytest.mark.parametrize("missed", [False, True])
@pytest.mark.parametrize("moves", [False, True])
def test_nobody_is_shown(count, walk, missed, moves):
    frames = [walk[0], walk[19], EMPTY] if moves else walk[:1] * 3
    write_video("her.avi", np.repeat(frames, 4, axis=0), rate=2)
    view = pictures(count("her.avi" + " --roi 250,0,6,6" * missed))[0]
    if moves:
        assert np.abs(view - 90).max() < 10
    view = np.asarray(Image.fromarray(view.astype(np.uint8)).resize((256, 208)))
    sharpness = [np.abs(np.diff(each.astype(int), 2, axis=1)).max() for each in (view, walk[0])]
    assert sharpness[0] < sharpness[1] / 20
    assert missed or not len(pedcore.Detector(threshold=0.1)(view))


def test_names_stay_text_and_folders_stay_private(count, walk):
    name = "<img src=x onerror=\"a('{{ 1 + 1 }}')\"> &amp; Tür"
    Path("secret").mkdir()
    write_video("secret/<b>&.avi", walk)
    page = count("", str(Path("secret/<b>&.avi").absolute()), "--zone", f"{name}=97,0,60,208")
    assert [html.unescape(each) for each in re.findall("<bdi>([^<]*)</bdi>", page)] == ["<b>&.avi", name, name]
    Path("secret", os.fsdecode(b"<i>\xff.avi")).write_bytes(b"RIFF")
    page = count("--overwrite", str(Path("secret").absolute()), status=1)
    assert "1 file could not be read in full, so people may be missing: <i>?.avi" in text(page)
    assert "secret" not in page


def test_a_camera_has_its_report_when_it_is_stopped_and_its_address_stays_private(count):
    with serve(Camera()) as address, ctrl_c_after(10):
        page = text(count(address.replace("//", "//admin:hunter2@"), status=130))
    assert "of footage from a camera" in page
    assert not re.search("admin|hunter2|127.0|stopped|unknown", page)


def test_a_file_with_no_time_among_dated_ones_is_in_no_hour_of_the_day(count, days, walk):
    page = count(f"days {write_video('later.avi', walk)} {SHAPES}")
    assert "Date and time partly unknown" in page
    assert [row[1] for row in table(section(page, "place1"), 0) if row[0].startswith("Hour")] == ["1"]


def test_ctrl_c_gives_a_report_that_says_so_and_resuming_gives_the_whole(count, days):
    whole = count(f"days {SHAPES}")
    Path("report.html").unlink()
    with ctrl_c_after(90):
        page = count(f"days {SHAPES} -o out.csv", status=130)
    assert "The count was stopped at Mon 4 Jan, 14:00:0" in page
    entries = Sums()
    for row in csv.DictReader(Path("out.csv").read_text().splitlines()):
        entries[row["name"]] += int(row["in"])
    assert re.findall(r"In (\d+)", text(section(page, "totals"))) == [str(entries["door"]), str(entries["middle"])]
    assert count(f"days {SHAPES} -o out.csv --resume") == whole


def test_no_file_is_replaced_unasked(cli, count, clip):
    Path("report.html").write_text("mine")
    assert count("clip.avi -o out.csv", status=1) == "mine"
    cli("count --min-height 100 clip.avi -o out.csv")
    assert count("clip.avi -o out.csv --resume", status=1) == "mine"
    page = count("clip.avi -o out.csv --overwrite")
    assert count("clip.avi -o out.csv --resume") == page != "mine"
    assert ".html" in cli("count clip.avi --report report.pdf", status=1).stderr


def test_a_busy_week_with_a_gap_in_every_minute_takes_little_memory():
    counter, monday = Counter([Zone("shop", (0, 0, 9, 9))], 60), datetime(2027, 1, 4, tzinfo=timezone.utc)
    counter.clock_at = lambda time: monday + timedelta(seconds=time)
    figures = Figures(counter)
    tracemalloc.start()
    for time in range(0, 7 * 86_400, 60):
        figures.add_footage(Footage(time + 30, time + 75, [1]))
        figures.add_crossing(Crossing("shop", "out", time + 40, time, stay=20))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 150_000
    assert (figures.gaps.count, figures.gaps.seconds) == (10_079, 10_079 * 15)
    assert figures.stays[0].histogram() == {"Under 5 s": 0, "5 to 15 s": 0, "15 to 30 s": 10_080}
    noon = figures.grouped(lambda day, hour: hour.number)[12]
    assert (noon.seconds, noon.traffic[0].out) == (7 * 60 * 45, 7 * 60)


@pytest.mark.slow
def test_in_a_browser_it_fetches_nothing_and_fits_a_phone(count, days):
    from playwright.sync_api import sync_playwright

    count(f"days {SHAPES} --zone {'<script>alert(1)</script>' * 4}=0,0,90,208")
    address, seen = Path("report.html").absolute().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=peers.program("chromium"))
        page = browser.new_page(viewport={"width": 340, "height": 700})
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        assert page.evaluate("document.scripts.length") == 0
    assert seen == [address]
