"""What the filters' defaults cost a model, on data that neither was made from."""

import pytest

import pedcore


@pytest.fixture(scope="module")
def pets(data_dir):
    return pedcore.load_dataset(data_dir / "pets/gt.txt", images=data_dir / "pets/S2L1.avi")[::10]


def miss_rate(data, detections):
    return pedcore.evaluate(data, detections, progress=False).log_average_miss_rate


@pytest.mark.parametrize("model", ["default", "cascade"])
def test_saliency_costs_at_most_a_point(data_dir, pets, model):
    for data, min_height in ((pedcore.load_dataset(data_dir / "inria/Test"), 96), (pets, 56)):
        plain = pedcore.Detector(model, min_height=min_height, threshold=0.001)
        assert miss_rate(data, plain.replace(filter="saliency")) <= miss_rate(data, plain) + 0.01


def test_motion_costs_the_cascade_at_most_a_point(data_dir, pets):
    plain = pedcore.Detector("cascade", min_height=56, threshold=0.001)
    watched = [found for _, found in plain.replace(filter="motion").stream(data_dir / "pets/S2L1.avi")]
    assert miss_rate(pets, watched[::10]) <= miss_rate(pets, plain) + 0.01


def test_motion_costs_the_network_at_most_a_point_of_ap(data_dir, pets):
    plain = pedcore.Detector(threshold=0.001)
    watched = [found for _, found in plain.replace(filter="motion").stream(data_dir / "pets/S2L1.avi")]
    reused, whole = (pedcore.evaluate(pets, each, progress=False).average_precision for each in (watched[::10], plain))
    assert reused >= whole - 0.01
