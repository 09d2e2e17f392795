"""The network's integer arithmetic in plain NumPy, and small random networks to try it on."""

import numpy as np

from pedcore.models.network import Layer, NetworkModel


def run(model, image, region=None):
    """Return every map of an (H, W, 3) image by its name, as (rows, columns, channels).

    They are zero wherever a pixel lies wholly outside `region`, which has a flag for each 8x8 pixels.
    """

    def confined(values, stride):
        if region is None:
            return values
        pixels = region.repeat(8, 0).repeat(8, 1)
        for y, x in np.ndindex(values.shape[:2]):
            values[y, x] *= pixels[y * stride : (y + 1) * stride, x * stride : (x + 1) * stride].any()
        return values

    red, green, blue = np.moveaxis(image // 2, 2, 0)
    maps = {"image": confined(np.dstack([np.minimum(red, blue), green, np.maximum(red, blue)]), 1)}
    strides = {"image": 1}
    read = {name for layer in model.layers for name in (layer.source, layer.added)}
    for name, source, _, kernel, stride, added in model.layers:
        weight, bias, scale = (model.arrays[f"{name}.{part}"] for part in ("weight", "bias", "scale"))
        padded = np.pad(maps[source].astype(float), [(kernel // 2,) * 2] * 2 + [(0, 0)])
        taps = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), (0, 1))[::stride, ::stride]
        values = (np.tensordot(taps, weight, ((2, 3, 4), (1, 2, 3))) + bias).astype(np.float32) * scale
        if name in read:
            values = np.rint(values)
            if added:
                times = 1 if maps[added].shape == values.shape else 2
                values += maps[added].repeat(times, 0).repeat(times, 1)[: values.shape[0], : values.shape[1]]
            values = values.clip(0, 127).astype(np.uint8)
        strides[name] = strides[source] * stride
        maps[name] = confined(values, strides[name])
    return maps


def assert_same_maps(maps, expected):
    for ours, (name, values) in zip(maps, expected.items(), strict=False):
        np.testing.assert_array_equal(ours.view(values.dtype)[..., : values.shape[2]], values, name)
    assert len(maps) >= len(expected)


def random_network(seed, extreme=False):
    """A graph with each kind of layer and awkward widths. Extreme weights would overflow any careless 16-bit sum."""
    random = np.random.default_rng(seed)
    a, b, c = random.integers(1, 100, 3).tolist()
    layers = [
        Layer("a", "image", a, 3, 2, None),
        Layer("b", "a", b, 3, 2, None),
        Layer("c", "b", c, 3, 2, None),
        Layer("d", "c", c, 3, 1, "c"),
        Layer("e", "d", a, 3, 2, None),
        Layer("f", "d", a, 1, 1, "e"),
        Layer("out8", "f", 5, 3, 1, None),
        Layer("out16", "e", 5, 1, 1, None),
    ]
    channels, arrays = {"image": 3} | {layer.name: layer.outputs for layer in layers}, {}
    for name, source, outputs, kernel, _, _ in layers:
        shape = outputs, channels[source], kernel, kernel
        weight = random.choice([-128, 127], (outputs, 1, 1, 1)).repeat(np.prod(shape[1:]), 1) if extreme else None
        weight = random.integers(-128, 128, shape) if weight is None else weight.reshape(shape)
        if name == "d" and seed % 4:  # Small enough to be taken in pairs.
            weight = weight.clip(-42, 42)
        spread = 100 * np.prod(shape[1:]) ** (1 if extreme else 0.5)
        arrays[f"{name}.weight"] = weight.astype(np.int8)
        arrays[f"{name}.bias"] = random.integers(-20 * spread, 20 * spread, outputs).astype(np.int32)
        arrays[f"{name}.scale"] = (random.uniform(0.5, 2, outputs) / spread).astype(np.float32)
    return NetworkModel(layers=layers, arrays=arrays)
