import json

import numpy as np
import pytest

import pedcore
from network.reference import random_network


def test_a_network_survives_saving(photo, tmp_path):
    pedcore.load_model().save(tmp_path / "again.npz")
    found, expected = (pedcore.detect(photo, model=model, threshold=0) for model in (tmp_path / "again.npz", "default"))
    np.testing.assert_array_equal(found.xywh, expected.xywh)
    np.testing.assert_array_equal(found.scores, expected.scores)


def set_field(layer, field, value):
    return lambda settings, _: settings["layers"][layer].__setitem__(field, value)


def set_value(part, value):
    return lambda _, arrays: arrays[part].__setitem__(3, value)


def add_gate(source, guides, count, value=1):
    def change(settings, _):
        width = next(layer[2] for layer in settings["layers"] if layer[0] == source) + count
        settings["gates"].append(["gate", source, guides, [value] * width, 0])

    return change


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (set_field(1, 1, "c"), "lacks 'c'"),
        (set_field(1, 0, "a"), "a name of its own"),
        (set_field(1, 2, 10**9), "outputs"),
        (set_field(1, 3, 5), "kernel"),
        (set_field(1, 4, 0), "stride 1 or 2"),
        (set_field(3, 5, "f"), "earlier layers"),
        (set_field(3, 5, "a"), "an added input"),
        (set_field(3, 5, "image"), "an added input"),
        (set_field(0, 4, 1), "stride of at least 8|limit"),
        (set_field(6, 4, 2), "twice the stride"),
        (set_value("scale", np.nan), "out of range"),
        (set_value("scale", 1e9), "out of range"),
        (set_value("bias", -(2**31)), "out of range"),
        (lambda _, arrays: arrays.update(weight=arrays["weight"][:-1]), "needs .* values"),
        (lambda _, arrays: arrays.update(weight=arrays["weight"] + 0.5), "hold int8"),
        (add_gate("d", ["out16"], 0), "a gate must guide"),
        (add_gate("e", ["d"], 0), "a gate must guide"),
        (add_gate("e", ["gate"], 0), "a gate must guide"),
        (add_gate("e", ["out8"], 1), "must have the shape"),
        (add_gate("e", ["out8"], 0, 300), "gate"),
    ],
)
def test_an_unsound_network_is_refused_on_loading(tmp_path, change, reason):
    random_network(0).save(path := tmp_path / "bad.npz")
    with np.load(path) as file:
        arrays = dict(file)
    metadata = json.loads(arrays.pop("metadata").item())
    change(metadata["settings"], arrays)
    np.savez(path, metadata=json.dumps(metadata), **arrays)
    with pytest.raises(ValueError, match=rf"bad\.npz is damaged.*({reason})"):
        pedcore.load_model(path)


def test_a_graph_that_would_need_too_much_memory_is_refused():
    with pytest.raises(ValueError, match="limit of 128 bytes"):
        pedcore._core.Network([(0, 512, 1, 1, -1, -1)], np.zeros(1536), np.zeros(512), np.zeros(512))
