"""Runs every Python block of the manual, and follows its links."""

import re
import shutil
from pathlib import Path

import cv2
import pytest

import pedcore

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def files(tmp_path_factory, photo_path):
    """What the examples open: photo.jpg, clip.avi, and the data set labelled/, whose boxes are model-labelled."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copy(photo_path, folder / "photo.jpg")
    frame = cv2.imread(str(photo_path))
    video = cv2.VideoWriter(str(folder / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, frame.shape[1::-1])
    for _ in range(6):
        video.write(frame)
    video.release()
    (folder / "labelled").mkdir()
    rows = ["image,x,y,width,height"]
    for index in range(6):
        part = frame[110 - 3 * index : 350, 270 - 5 * index : 560]
        cv2.imwrite(str(folder / "labelled" / f"{index}.jpg"), part)
        rows += [f"{index}.jpg,{x},{y},{width},{height}" for x, y, width, height in pedcore.detect(part).xywh]
    (folder / "labelled" / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr("pedcore.training.MINUTES", 0.02)
    if page.name == "fine-tune.md":
        pytest.importorskip("torch")
    names = {"__name__": "__main__"}
    for block in blocks_of(page):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", prose):
        headings = re.findall(r"^#+ (.+)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
