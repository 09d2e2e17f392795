"""Runs the manual's examples, follows its links, and holds it to its length. See docs/contributing/testing.md."""

import os
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import av
import pytest
from click.testing import CliRunner
from PIL import Image

import pedcore
from pedcore.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MOST_WORDS = 25_000
# A fenced block, or a command in running text that names an input rather than a PLACEHOLDER or only options.
EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```|`(pedcore [a-z]+ [a-z\"][^`]*)`", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples_of(page):
    """Return the language and the code of each Python or shell example, in order."""
    found = [("sh", " ".join(inline.split())) if inline else rest for *rest, inline in EXAMPLE.findall(text_of(page))]
    unknown = {language for language, _ in found} - {"python", "sh", "text", "yaml", "json", "ini"}
    assert not unknown, f"{page.name} has blocks in languages that would go untested: {unknown}"
    return [(language, code) for language, code in found if language in ("python", "sh")]


def commands_of(script):
    """Yield the words of each simple command, without variables set before it or redirections after it."""
    for line in script.replace("\\\n", " ").splitlines():
        for command in re.split(r" (?:&&|\|) ", line):
            words = shlex.split(command.split(" > ")[0], comments=True)
            while words and re.match(r"[A-Z_]+=", words[0]):
                del words[0]
            if words:
                yield [os.path.expandvars(word) for word in words]


def write_video(path, picture, frames):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=picture.width, height=picture.height, bit_rate=8_000_000)
        frame = av.VideoFrame.from_image(picture).reformat(format="yuv420p")
        for index in range(frames):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_data_set(folder, street, pictures):
    """Write crops of the street, with model-labelled boxes."""
    folder.mkdir(parents=True)
    rows = ["image,x,y,width,height"]
    for index in range(pictures):
        part = street.crop((270 - 5 * index, 110 - 3 * index, 560, 350))
        part.save(folder / f"{index}.jpg")
        rows += [f"{index}.jpg,{x},{y},{width},{height}" for x, y, width, height in pedcore.detect(part).xywh]
    (folder / "labels.csv").write_text("\n".join(rows))


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, photo_path):
    """A folder with every file that an example opens."""
    folder = tmp_path_factory.mktemp("manual")
    street = Image.open(shutil.copy(photo_path, folder / "photo.jpg"))
    people, lawn = street.crop((272, 110, 560, 350)), street.crop((0, 400, 256, 576))

    for name in ("folder/a.jpg", "photos/a.jpg", "holiday/a.jpg", "scans/1990/a.tif"):
        (folder / name).parent.mkdir(parents=True)
        people.save(folder / name)
    (folder / "negatives").mkdir()
    lawn.save(folder / "negatives/lawn.jpg")

    (folder / "recordings").mkdir()
    for name in ("clip.avi", "door.mp4", "lobby.mp4", "street.mp4", "recordings/monday.mp4"):
        write_video(folder / name, street, 6)
    write_video(folder / "day.mp4", people, 601)
    write_video(folder / "empty-yard.mp4", lawn, 6)

    for name, pictures in {"labelled": 6, "inria/Train": 6, "inria/Test": 2, "INRIAPerson/Test": 2, "coco": 2}.items():
        write_data_set(folder / name, street, pictures)
    (folder / "found.csv").write_text("image,x,y,width,height,score\n0.jpg,30,40,30,80,0.9\n")
    (folder / "inria/train-unlabelled-people.csv").write_text("image,x,y,width,height\n0.jpg,0,0,20,40\n")
    return folder


def provide(stand_ins, names):
    """Copy the named stand-ins here, unless an earlier example has made its own."""
    for name in {name.removeprefix("./").split("/")[0] for name in names}:
        source = stand_ins / name
        if name and source.exists() and not Path(name).exists():
            (shutil.copytree if source.is_dir() else shutil.copy)(source, name)


def is_endless_or_remote(name, arguments):
    """Parse the command line, and say if it would serve, open a camera or call an address."""
    with main.get_command(None, name).make_context(name, list(arguments)) as context:
        sources, scheduler = context.params.get("sources", ()), context.params.get("scheduler")
    if isinstance(sources, str):
        sources = [sources]
    has_camera = any(re.fullmatch(r"\d+|/dev/.*", source) for source in sources)
    return name == "serve" or has_camera or scheduler or any("://" in word for word in arguments)


def run_pedcore(words, stand_ins):
    provide(stand_ins, [word for before, word in pairwise(words) if before != "--output"])
    if not is_endless_or_remote(words[1], words[2:]):
        result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"


def check_other_command(words):
    """Other programs are not run, but what they name of this project must exist."""
    for word in words:
        if extras := re.fullmatch(r"\.\[(.+)\]", word):
            for extra in extras[1].split(","):
                assert f"\n{extra} = [" in text_of(ROOT / "pyproject.toml"), f"there is no extra {extra}"
        elif word.startswith(("tools/", "bench/", "tests/", "fuzz/", "examples/", ".ci/")):
            assert (ROOT / word).exists(), f"there is no {word}"


def case_of(page):
    is_long = any(re.search(r"pedcore[ .](train|study)", code) for _, code in examples_of(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] if is_long else [])


@pytest.mark.parametrize("page", [case_of(page) for page in PAGES if examples_of(page)])
def test_the_examples_run(page, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PEDCORE_DATA", ".")
    monkeypatch.setattr("pedcore.training.MINUTES", 0.01)
    names = {"__name__": "__main__"}
    for language, code in examples_of(page):
        if re.search(r"pedcore[ .]train(?!.*(kind|estimator))", code):
            pytest.importorskip("torch")
        if language == "python":
            assert not re.search(r"://(?!127\.0\.0\.1[:/])", code), "an example in Python may call only loopback"
            provide(stand_ins, re.findall(r'"([^"\n]+)"', code))
            exec(compile(code, page.name, "exec"), names)
            continue
        for words in commands_of(code):
            if words[0] == "pedcore":
                run_pedcore(words, stand_ins)
            else:
                check_other_command(words)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("count door.mp4", False),
        ("detect --every 2 door.mp4", False),
        ("count --per 60 0", True),
        ("events rtsp://camera.local/live", True),
        ("detect photos/ --scheduler 10.0.0.1:8786", True),
    ],
)
def test_only_endless_and_remote_commands_go_unrun(command, expected):
    name, *arguments = command.split()
    assert bool(is_endless_or_remote(name, arguments)) == expected


def test_the_readme_lists_every_page():
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in text_of(PAGES[0])] == []


def test_the_readme_quotes_the_study_rightly():
    quoted = re.findall(r"\| (0\.\d\d), (0\.\d{3}) ", text_of(PAGES[0]))
    reported = re.findall(r"\| (0\.\d\d), (?:0\.\d{3}, )?(0\.\d{3}) ", text_of(ROOT / "docs/reports/study.md"))
    assert quoted
    assert set(quoted) <= set(reported)


def test_the_manual_is_short():
    assert sum(len(text_of(page).split()) for page in PAGES) <= MOST_WORDS
