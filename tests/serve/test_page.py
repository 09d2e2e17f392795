"""The page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

import pedcore
from serve import peers

pytestmark = pytest.mark.slow

PHONE, DESK = {"width": 375, "height": 740}, {"width": 1280, "height": 800}
NAME = "<img src=x onerror=alert(1)> a/b & #1"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=peers.program("chromium"))


@pytest.fixture
def page(browser):
    """A tab in which no script fails, nothing pops up, and no other host is asked."""
    with browser.new_context(viewport=DESK) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request))
        yield page
    assert faults == []


def move_to(page, x, y):
    """Put the mouse on a pixel of the camera's picture."""
    box = page.locator(".picture svg[viewBox]").bounding_box()
    page.mouse.move(box["x"] + box["width"] * x / peers.SIZE[0], box["y"] + box["height"] * y / peers.SIZE[1])


def drag(page, start, end):
    move_to(page, *start)
    page.mouse.down()
    move_to(page, *end)
    page.mouse.up()


def test_a_line_that_is_drawn_counts_and_is_kept(page, tmp_path, door):
    cameras = {NAME: {"source": door.address}}
    with peers.service(tmp_path, cameras=cameras) as service:
        page.goto(service.address)
        page.get_by_role("link", name=NAME).click()
        command = page.locator(".command")
        page.get_by_role("button", name="Add line").click()
        drag(page, (160, 20), (160, 230))
        expect(command).to_have_text("pedcore count VIDEO --line line1=160,20,160,230")
        door.walk()
        expect(page.locator(".box")).to_have_count(1)
        expect(page.locator(".total")).to_have_text("1 in · 0 out")

        page.get_by_role("button", name="Add zone").click()
        for corner in ((20, 20), (100, 20), (60, 200), (20, 20)):
            drag(page, corner, corner)
        expect(command).to_contain_text("--zone zone1=20,20,100,20,60,200")
        drag(page, (60, 200), (70, 220))
        expect(command).to_contain_text("--zone zone1=20,20,100,20,70,220")
        page.get_by_role("button", name="Set region").click()
        drag(page, (10, 10), (300, 200))
        expect(command).to_contain_text("--roi 10,10,300,10,300,200,10,200")
        page.locator(".shapes .lines input").fill("gate")
        page.keyboard.press("Enter")
        expect(command).to_contain_text("--line gate=160")
        drawn = command.text_content()
        assert service.stop() == 0
        expect(page.locator("#notices")).to_contain_text("not answering")
    with peers.service(tmp_path, cameras=cameras) as service:
        page.goto(service.address)
        page.get_by_role("link", name=NAME).click()
        expect(command).to_have_text(drawn)
        page.get_by_role("link", name="Counts").click()
        expect(page.locator("section", has_text="line1").locator(".figure.in strong")).to_have_text("1")


def test_a_visits_clip_plays_on_a_phone(page, tmp_path, recording):
    page.set_viewport_size(PHONE)
    with peers.service(tmp_path, cameras={NAME * 2: {"source": str(recording), "gap": 0.5}}) as service:
        page.goto(f"{service.address}/#visits")
        page.locator(".visit", has_text="▶").first.click()
        peers.until(lambda: page.locator("video").evaluate("video => video.currentTime > 0.3 && video.videoWidth"))
        assert 2 < page.locator("video").evaluate("video => video.duration") < 10
        page.get_by_role("button", name="Close").click()
        assert page.locator(".visit img").last.evaluate("image => image.naturalWidth") == peers.SIZE[0]
        for view, content in {"Counts": ".chart", "Photo": ".drop", "Visits": ".visit", "Live": ".badge"}.items():
            page.get_by_role("link", name=view).click()
            expect(page.locator(content).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_under_overload_cheap_and_dear_cameras_drop_frames_alike_and_the_page_says_so(page, tmp_path, recording):
    cheap = {"source": str(recording)}
    dear = cheap | {"model": "orf-svm", "min_height": 20}
    cameras = {"cheap": cheap, "dear": dear, "dear too": dear}
    with peers.service(tmp_path, cameras=cameras, environment={"PEDCORE_THREADS": "1"}) as service:
        page.goto(f"{service.address}/#photo")
        expect(page.locator("#notices")).to_contain_text("overloaded")

        def are_alike():
            rates = [camera["fps"] for camera in service.get("/api/cameras")]
            return 0 < 0.7 * max(rates) < min(rates) < 8

        peers.until(are_alike)


def test_a_new_user_signs_in_is_told_how_to_add_a_camera_and_tries_a_photo(page, tmp_path, photo_path):
    with peers.service(tmp_path, environment={"PEDCORE_TOKEN": "t0ken"}) as service:
        page.goto(service.address)
        for token, outcome in (("other", "That is not the token"), ("t0ken", "Add your first camera")):
            page.locator("#token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()
        page.get_by_role("link", name="try a photo").click()
        page.locator("input[type=file]").set_input_files(photo_path)
        expect(page.locator(".box")).to_have_count(len(pedcore.detect(photo_path)))
        page.locator("input[type=file]").set_input_files(__file__)
        expect(page.locator(".result")).to_have_text(re.compile("Not searched: .*picture format"))
