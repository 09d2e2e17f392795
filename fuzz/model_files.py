"""Model files: raw bytes, and well-formed archives with changed metadata or arrays. What loads is then used.

Run it under ASan, since no index in a file may make the core read out of bounds.
"""

import copy
import io
import json
from pathlib import Path

import atheris
import numpy as np
from harness import EDGES, PERSON, SCRATCH, check_found, fuzz, pedcore, refusals

from pedcore.models.windows import WindowModel

PATH = SCRATCH / "model.npz"
VALUES = [
    *EDGES,
    None,
    True,
    "",
    "hog-svm",
    "network",
    "image",
    "q1",
    "out8",
    [0.5, 1.25],
    [0.25, 1, 4],
    [],
    {},
    [8, 8],
    [[1]],
    {"bins": 2},
    {"cell": [4, 4]},
]
DTYPES = ["u1", "i1", "u2", "i4", "u4", "i8", "f2", "f4", "f8", ">f4", "?", "c8", "U2"]


def contents(path):
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("metadata").item()), arrays


def archive(metadata, arrays):
    np.savez(file := io.BytesIO(), metadata=json.dumps(metadata), **arrays)
    return file.getvalue()


def change_metadata(take, node):
    key = take.PickValueInList(list(node) if isinstance(node, dict) else list(range(len(node))))
    if isinstance(node[key], dict | list) and node[key] and take.ConsumeIntInRange(0, 4):
        change_metadata(take, node[key])
    elif take.ConsumeIntInRange(0, 9):
        node[key] = (
            copy.deepcopy(take.PickValueInList(VALUES)) if take.ConsumeBool() else take.ConsumeIntInRange(0, 160)
        )
    else:
        del node[key]


def changed_array(take, values):
    flat = values.ravel().copy()
    match take.ConsumeIntInRange(0, 7):
        case 0:
            return flat[: take.ConsumeIntInRange(0, flat.size)]
        case 1:
            return values.T if take.ConsumeBool() else values[None]
        case 2:
            return values.astype(take.PickValueInList(DTYPES)) if values.dtype.kind in "uif" else values
    raw = flat.view(np.uint8)
    start = take.ConsumeIntInRange(0, min(raw.size, take.PickValueInList([64, raw.size])))
    patch = np.frombuffer(take.ConsumeBytes(take.ConsumeIntInRange(1, 4))[: raw.size - start], np.uint8)
    raw[start : start + patch.size] = patch
    return flat.reshape(values.shape)


RELEASED = Path(__file__).parents[1] / "tests/released"
MODELS = [
    contents(path)
    for path in (*(Path(pedcore.models.__file__).parent / "shipped").iterdir(), *RELEASED.glob("*/*.npz"))
]


def target(data):
    take = atheris.FuzzedDataProvider(data)
    if data.startswith(b"PK"):
        PATH.write_bytes(data)
    else:
        metadata, arrays = take.PickValueInList(MODELS)
        metadata, arrays = copy.deepcopy(metadata), dict(arrays)
        for _ in range(take.ConsumeIntInRange(1, 2)):
            if take.ConsumeBool():
                change_metadata(take, metadata)
            else:
                name = take.PickValueInList(list(arrays))
                with np.errstate(all="ignore"):
                    arrays[name] = changed_array(take, arrays[name])
        PATH.write_bytes(archive(metadata, arrays))
    model = None
    with refusals(naming=PATH.name):
        model = pedcore.load_model(PATH)
    if model is not None:
        height = None if model.kind == "network" else 128  # A stated height would bypass the finer levels.
        with refusals():
            check_found(pedcore.detect(PERSON, model=model, min_height=height, threshold=0.01, threads=1), PERSON)


def seeds():
    metadata, _ = contents(Path(pedcore.models.__file__).parent / "shipped/opencv-hog.npz")
    WindowModel(kind=metadata["kind"], arrays={"weights": np.zeros(3780, np.float32), "bias": np.float32(0)}).save(PATH)
    yield PATH.read_bytes()
    metadata["settings"]["layout"] |= {"window": [16, 16], "box": [0, 0, 16, 16]}
    yield archive(metadata, {"weights": np.zeros(36, np.float32), "bias": np.float32(0)})
    yield from (np.random.default_rng(seed).bytes(24) for seed in range(300))


fuzz(target, seeds())
