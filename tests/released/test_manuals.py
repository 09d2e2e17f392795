"""What the manual of each release promised still works.

A release's folder has its ``examples.md``, the ``names.txt`` of its Python API with their arguments, and the
``options.txt`` of its commands.
"""

import inspect
import pkgutil
import re
import shlex
import shutil
from operator import attrgetter
from pathlib import Path

import click
import cv2
import pytest

import pedcore
from pedcore.cli import main

HERE = Path(__file__).parent


def lines_of(name):
    return [line for path in sorted(HERE.glob(f"*/{name}")) for line in path.read_text("utf-8").splitlines()]


def blocks_of(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def pages():
    for path in sorted(HERE.glob("*/examples.md")):
        for title, text in re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", path.read_text("utf-8"), re.S | re.M):
            if blocks := blocks_of(text, "python"):
                marks = [pytest.mark.slow] if title in ("training", "study", "cluster") else []
                yield pytest.param(title, blocks, id=f"{path.parent.name}-{title}", marks=marks)


@pytest.fixture(scope="module")
def files(tmp_path_factory, photo_path):
    """What the examples open: photo.jpg, clip.avi, and the data set labelled/, whose boxes are model-labelled."""
    folder = tmp_path_factory.mktemp("manual")
    frame = cv2.imread(str(shutil.copy(photo_path, folder / "photo.jpg")))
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


@pytest.mark.parametrize(("title", "blocks"), list(pages()))
def test_the_python_examples_run(title, blocks, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr("pedcore.training.MINUTES", 0.01)
    if title == "training":
        pytest.importorskip("torch")
    names = {"__name__": "__main__"}
    for block in blocks:
        exec(compile(block, title, "exec"), names)


@pytest.fixture(scope="module")
def objects(photo_path):
    """One of each thing that a manual describes, under the name that it has there."""
    detector, clip = pedcore.Detector(), HERE / "bbad4a3/street.mp4"
    found = detector(photo_path)
    data = pedcore.Dataset.from_lists([photo_path], [found.xywh])
    return {
        "found": found,
        "stats": found.stats,
        "detector": detector,
        "model": pedcore.load_model("opencv-hog"),
        "kept": pedcore.windows(photo_path),
        "frame": [frame for frame, _ in detector.stream(clip, every=10)].pop(),
        "tracker": pedcore.Tracker(),
        "row": list(pedcore.count(clip, zones=[(0, 0, 300, 200)])).pop(),
        "visit": list(pedcore.events(clip)).pop(),
        "data": data,
        "sample": data[0],
        "report": pedcore.evaluate(data, [found]),
        "saliency": pedcore.filters.Saliency(),
        "hog": pedcore.opencv.HOGDescriptor(),
    }


@pytest.mark.parametrize("line", lines_of("names.txt"), ids=lambda line: line.partition("(")[0])
def test_a_name_is_there_and_takes_its_arguments(line, objects):
    name, _, arguments = line.rstrip(")").partition("(")
    owner, _, rest = name.partition(".")
    value = attrgetter(rest)(objects[owner]) if owner in objects else pkgutil.resolve_name(name)
    if arguments:
        positional, _, keywords = (re.findall(r"\w+", part) for part in arguments.partition("*"))
        signature = inspect.signature(value)
        assert list(signature.bind_partial(*positional).arguments) == positional
        signature.bind_partial(**dict.fromkeys(positional + keywords))


@pytest.mark.parametrize("line", lines_of("options.txt"), ids=lambda line: line.split()[0])
def test_a_command_has_its_options(line):
    name, *options = line.split()
    known = {option for param in main.get_command(None, name).params for option in param.opts + param.secondary_opts}
    assert set(options) <= known


@pytest.mark.parametrize("line", [line for line in lines_of("examples.md") if line.startswith("pedcore ")])
def test_a_command_line_parses(line):
    _, name, *arguments = shlex.split(line.partition(" | ")[0], comments=True)
    command = main.get_command(None, name)
    values, _, _ = command.make_parser(click.Context(command)).parse_args(arguments)
    for param in command.params:
        if isinstance(param.type, click.Choice) and isinstance(values.get(param.name), str | list):
            given = values[param.name]
            assert set(given if param.multiple else [given]) <= set(param.type.choices)
