"""What the harnesses share. Import it first, so that atheris instruments pedcore.

A fault is a crash, a hang, a warning from NumPy, or an exception that is not a refusal of bad input.
"""

import json
import os
import random
import re
import shutil
import sys
import tempfile
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["pedcore"], enable_loader_override=False):
    import pedcore
    import pedcore.detector
    import pedcore.features
    import pedcore.io.labels
    import pedcore.io.results
    import pedcore.models.network
    import pedcore.models.opencv
    import pedcore.opencv._files
    from pedcore.media.images.files import read_image

SCRATCH = Path(tempfile.gettempdir(), f"pedcore-fuzz-{Path(sys.argv[0]).stem}")
PERSON = read_image(Path(pedcore.__file__).parent / "data" / "demo.jpg")[356:532, 300:412]
EDGES = [0, 1, -1, 2, 3, 7, 8, 16, 64, 255, 4096, 65536, 2**31 - 1, -(2**31), 2**32, 2**63, 10**400]
EDGES += [0.5, 1.0001, 1e-9, 1e-300, 1e30, 1e308, -1e308, float("inf"), float("nan")]

shutil.rmtree(SCRATCH, ignore_errors=True)
SCRATCH.mkdir()


@contextmanager
def refusals(naming=""):
    """Let a clear refusal pass, if its message holds `naming`."""
    try:
        yield
    except (ValueError, TypeError, OSError) as error:
        if naming not in str(error):
            raise


def check_found(found, image):
    """Results are finite, inside the image, and best first."""
    assert np.isfinite(found.xywh).all()
    assert (found.xyxy >= 0).all()
    assert (found.xyxy[:, 2:] <= np.add(image.shape[1::-1], 1e-6)).all()
    assert ((found.scores > 0) & (found.scores < 1)).all()
    assert (np.diff(found.scores) <= 0).all()


def swap_a_word(data, size, seed):
    """Half the time, put an extreme value in the place of a number or string, which keeps a text well-formed."""
    rng, words = random.Random(seed), list(re.finditer(rb'"[^"]*"|-?[0-9.]+|\[[^][]*\]', data[1:]))
    if not words or rng.random() < 0.5:
        return atheris.Mutate(data, size)
    start, end = rng.choice(words).span()
    value = json.dumps(rng.choice([*EDGES, None, True, "", "a", "\0", "/", [], {}, [[]], [None] * 4])).encode()
    return (data[: start + 1] + value + data[end + 1 :])[:size]


def fuzz(target, seeds, words=(), **hooks):
    """Run `target(bytes)` under libFuzzer, which takes its options from the command line.

    With FUZZ_SURVEY=1, each kind of exception is printed once and the run goes on.
    """
    corpus, seen = SCRATCH / "corpus", set()
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    spelled = ("".join(f"\\x{byte:02x}" for byte in str(word)[:60].encode()) for word in (*words, *EDGES))
    (SCRATCH / "words").write_text("".join(f'"{word}"\n' for word in spelled))

    def one(data):
        try:
            target(data)
        except Exception as error:
            if not os.environ.get("FUZZ_SURVEY"):
                raise
            places = [(place.filename, place.lineno) for place in traceback.extract_tb(error.__traceback__)]
            kind = type(error), *[place for place in places if "pedcore" in place[0]][-1:]
            if kind not in seen:
                seen.add(kind)
                (path := SCRATCH / f"fault-{len(seen)}").write_bytes(data)
                print(f"FAULT {path}\n{traceback.format_exc()}", file=sys.stderr)

    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    defaults = [
        "-max_total_time=60",
        "-timeout=20",
        "-len_control=0",
        f"-dict={SCRATCH}/words",
        f"-artifact_prefix={SCRATCH}/",
    ]
    replay = any(not argument.startswith("-") for argument in sys.argv[1:])
    atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:], *([] if replay else [str(corpus)])], one, **hooks)
    atheris.Fuzz()
