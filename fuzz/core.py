"""The core's entry points, through the public calls, on every instruction set. Run it under ASan."""

import dataclasses

import atheris
import numpy as np
from harness import EDGES, PERSON, check_found, fuzz, pedcore, refusals

from pedcore import _core, clustering, features, filters, opencv

SCENE = np.tile(PERSON, (2, 2, 1))


class Choices:
    """Mostly sensible values, so that calls get past their checks, and now and then an extreme one."""

    def __init__(self, data):
        self._data = atheris.FuzzedDataProvider(data)

    def __getattr__(self, name):
        return getattr(self._data, name)

    def one_of(self, *values):
        return self.PickValueInList(list(values))

    def whole(self, least, most):
        return self.one_of(*EDGES) if self.ConsumeIntInRange(0, 30) == 1 else self.ConsumeIntInRange(least, most)

    def real(self, least, most):
        return self.one_of(*EDGES) if self.ConsumeIntInRange(0, 30) == 1 else self.ConsumeFloatInRange(least, most)

    def pair(self, least, most):
        return self.whole(least, most), self.whole(least, most)

    def image(self):
        """A copy of exactly the pixels, so that ASan sees a step past them; then perhaps a strided view."""
        part = SCENE[: self.ConsumeIntInRange(0, 200), : self.ConsumeIntInRange(0, 150)]
        image = self.one_of(part, part[..., 0], part[..., :1], part[..., [0, 1, 2, 0]], part * 0).copy()
        return self.one_of(image, image, image[::-1], image[:, ::-1], image[..., ::-1], image.swapaxes(0, 1))

    def boxes(self, columns=4):
        count = self.ConsumeIntInRange(0, 12)
        return np.array([min(self.real(0, 100), 1e308) for _ in range(count * columns)], float).reshape(-1, columns)

    def filter(self):
        exact = self.ConsumeBool()
        kind = self.one_of(filters.Entropy, filters.Magnitude, filters.Saliency, filters.Random, None, None)
        rule = {"rule": self.one_of(*filters.Saliency.STUDY_THRESHOLDS)} if kind is filters.Saliency else {}
        return kind and kind(discard=self.real(0, 1), exact=exact, **rule)

    def search(self):
        return {
            "min_height": self.real(60, 160) if self.ConsumeIntInRange(0, 5) else None,
            "scale": self.real(1.1, 2),
            "stride": self.whole(1, 20) if self.ConsumeBool() else 8,
            "roi": self.one_of(None, None, [self.real(-20, 120) for _ in range(4)], self.boxes(2)),
            "threads": self.one_of(1, 1, 3),
        }


def detect(take):
    image, model = take.image(), take.one_of(*pedcore.models.SHIPPED)
    method = take.one_of("nms", "overlap", "meanshift", None)
    options = {"model": model, "filter": take.filter(), "threshold": take.real(0.001, 1), "clustering": method}
    check_found(pedcore.detect(image, **options, **take.search()), image)


def motion(take):
    image = take.image()
    spotted = image.copy()
    spotted[take.ConsumeIntInRange(0, 200) :, take.ConsumeIntInRange(0, 150) :][:9, :9] ^= 128
    frames = [image, spotted, image, np.roll(image, 3, 1), take.image()]
    filter = ["motion", *([other] if (other := take.filter()) else [])]
    for frame, found in pedcore.Detector(take.one_of("default", "cascade"), filter=filter, **take.search()).stream(
        frames
    ):
        check_found(found, frame.image)


def any_graph(take):
    """Rows of layers: a trunk with heads and gates, now and then with one field made arbitrary."""
    rows, trunk = [], 0

    def add(source, outputs, kernel=1, stride=1, added=-1, gate=-1):
        rows.append([source, outputs, kernel, stride, added, gate])
        return len(rows)

    for halvings in range(1, take.ConsumeIntInRange(4, 6)):
        width = take.ConsumeIntInRange(2, 48)
        trunk = add(trunk, width, 3, 2)
        if take.ConsumeBool():
            trunk = add(trunk, width, take.one_of(1, 3), 1, take.one_of(-1, trunk))
        if halvings >= 3:
            add(trunk, 5, take.one_of(1, 3), gate=add(trunk, 1) if take.ConsumeBool() else -1)
    if take.ConsumeBool():
        add(trunk, 1)  # The crowd gate.
    if take.ConsumeIntInRange(0, 4) == 1:
        take.one_of(*rows)[take.one_of(1, 4, 5)] = take.ConsumeIntInRange(1, len(rows))
    return rows


def any_network(take):
    """Any graph that the core accepts, whole, in bands and under a mask."""
    rows = any_graph(take)
    channels = [3, *(row[1] for row in rows)]
    random, outputs = np.random.default_rng(take.ConsumeUInt(2)), sum(channels[1:])
    weights = random.integers(-128, 128, sum(row[1] * channels[row[0]] * row[2] ** 2 for row in rows))
    network = _core.Network(
        rows, weights, random.integers(-999, 999, outputs), np.full(outputs, take.ConsumeFloatInRange(0, 0.01))
    )
    image, threads = _core.Image(take.image()), take.one_of(1, 3)
    region = random.random([-(-side // 8) for side in image.size[::-1]]) < take.ConsumeProbability()
    network.maps(image, take.ConsumeIntInRange(0, 4000), threads, take.one_of(None, region))

    def level(trigger=0):
        size = take.ConsumeIntInRange(1, 200), take.ConsumeIntInRange(1, 200)
        return size, take.one_of(0, 0, 1, -1), take.one_of(9, 9, 1, 0), 0, take.one_of(400, 20), trigger

    levels = [level(), level(take.ConsumeIntInRange(0, 99))]
    logits = [take.ConsumeFloatInRange(-9, 9) for _ in range(6)]
    rules = (*logits, *(take.one_of(take.ConsumeFloatInRange(0, 200), take.real(0, 1)) for _ in range(7)))
    plan = _core.SearchPlan(levels, [level() for _ in range(take.ConsumeIntInRange(0, 2))], rules)
    heads = [(size, network.strides[max(first, 0) : end]) for size, first, end, *_ in levels]
    anchors = sum(-(-size[0] // stride) * -(-size[1] // stride) for size, strides in heads for stride in strides)
    cache = take.one_of(None, _core.ActivationCache(network, 2))
    for each in (image, _core.Image(take.image()), image):
        mask = take.one_of(None, random.random(anchors) < take.ConsumeProbability())
        roi = take.one_of(None, tuple(take.real(0, 200) for _ in range(4)))
        found = network.find(each, each.size, plan, mask, roi, 0, threads, cache)[0]
        assert ((found >= 0) & (found < anchors)).all()
        assert mask is None or mask[found].all()


def any_settings(take):
    """The shipped network under any settings of its search, on one picture and on a fixed camera."""
    model, image = pedcore.load_model(), take.image()
    names = [field.name for field in dataclasses.fields(model.settings) if field.name != "zooms"]
    changes = {take.one_of(*names): take.real(0, take.one_of(1, 20, 130)) for _ in range(take.ConsumeIntInRange(0, 3))}
    zooms = sorted(take.ConsumeFloatInRange(0.1, 2) for _ in range(take.ConsumeIntInRange(1, 3)))
    # A crowd gate that passes everywhere, as few pictures of this size would make it.
    gates = [gate if gate.guides or take.ConsumeBool() else gate._replace(bias=2**29) for gate in model.gates]
    model = dataclasses.replace(
        model, gates=gates, settings=dataclasses.replace(model.settings, zooms=zooms, **changes)
    )
    detector = pedcore.Detector(model, threshold=0.01, **take.search())
    check_found(detector(image), image)
    watch = detector.replace(filter="motion").for_stream()
    for frame in (image, np.roll(image, 3, 1), image, image):
        check_found(watch(frame), frame)


def windows(take):
    kept = pedcore.windows(take.image(), filter=take.filter(), **take.search())[:: -take.ConsumeIntInRange(1, 9)][:40]
    assert sum(map(len, kept.crops())) == sum(map(len, kept.hog())) == len(kept)


def building_blocks(take):
    take.one_of(features.gradients, features.hog, features.channels, features.integral_image, features.saliency_map)(
        take.image()
    )
    features.hog_batch([take.image()] * take.ConsumeIntInRange(0, 18))


def cluster(take):
    boxes = take.boxes()
    found = pedcore.Detections(boxes, [min(take.real(0, 1), 1e308) for _ in boxes])
    method = take.one_of(
        lambda: clustering.NMS(take.real(0, 1)),
        lambda: clustering.Overlap(
            take.real(0, 1), take.whole(1, 3), weighted=take.ConsumeBool(), keep_nested=take.ConsumeBool()
        ),
        lambda: clustering.MeanShift(take.real(0, 1), take.real(0, 1), take.real(1, 2)),
    )
    assert len(method()(found)) <= len(found)


def group(take):
    opencv.groupRectangles(
        [[*take.pair(-9, 60), *take.pair(0, 60)] for _ in range(6)], take.whole(0, 2), take.real(0, 1)
    )


def score(take):
    data = pedcore.Dataset.from_lists([PERSON], [take.boxes()])
    found = pedcore.Detections(take.boxes())
    pedcore.evaluate(data, lambda _: found)


def descriptor(take):
    cell, cells, step, steps = (np.array([take.ConsumeIntInRange(1, most) for _ in "xy"]) for most in (9, 3, 9, 4))
    sizes = [tuple(size.tolist()) for size in (cell * cells + step * (steps - 1), cell * cells, step, cell)]
    settings = take.whole(1, 12), 1, take.real(-1, 8), 0, take.real(0, 1), take.ConsumeBool(), 4, take.ConsumeBool()
    hog = opencv.HOGDescriptor(*sizes, *settings) if take.ConsumeBool() else opencv.HOGDescriptor()
    hog.setSVMDetector(np.cos(np.arange(min(hog.getDescriptorSize(), 10**5), dtype=np.float32)))
    image, grid = take.image(), {"winStride": take.pair(4, 24), "padding": take.pair(0, 24)}
    places = [take.pair(-30, 100) for _ in range(take.ConsumeIntInRange(0, 3))]
    take.one_of(
        lambda: hog.compute(image, locations=places, **grid),
        lambda: hog.detect(image, take.real(-1, 1), searchLocations=places, **grid),
        lambda: hog.detectMultiScale(image, scale=take.real(1, 2), useMeanshiftGrouping=take.ConsumeBool(), **grid),
        lambda: hog.computeGradient(image, None, None, take.pair(0, 9), take.pair(0, 9)),
    )()


def target(data):
    take = Choices(data)
    _core.cap_instruction_set(take.one_of(*_core.instruction_sets()))
    with refusals():
        take.one_of(
            detect,
            detect,
            motion,
            any_network,
            any_network,
            any_settings,
            any_settings,
            windows,
            building_blocks,
            cluster,
            group,
            score,
            descriptor,
            descriptor,
        )(take)


fuzz(target, (np.random.default_rng(seed).bytes(400) for seed in range(500)))
