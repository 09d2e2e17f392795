import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pedcore.evaluation import match_boxes

# Small whole numbers, so that tied scores, tied overlaps and overlaps of exactly a half are common.
BOXES = st.lists(st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(1, 4)] * 2), max_size=6)


def pixels(box):
    x, y, w, h = box
    return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}


def by_counting_pixels(found, scores, people, ignore):
    verdicts, free = [0] * len(found), dict(enumerate(map(pixels, people)))
    for row in sorted(range(len(found)), key=lambda row: -scores[row]):
        box = pixels(found[row])
        iou, person = max(((len(box & other) / len(box | other), key) for key, other in free.items()), default=(0, 0))
        if iou >= 0.5:
            verdicts[row] = 1
            del free[person]
        elif any(2 * len(box & pixels(region)) >= len(box) for region in ignore):
            verdicts[row] = -1
    return verdicts


@settings(derandomize=True, max_examples=300, deadline=None)
@given(BOXES, BOXES, BOXES, st.lists(st.integers(0, 2), min_size=6, max_size=6))
def test_agrees_with_counting_pixels(found, people, ignore, scores):
    scores = scores[: len(found)]
    verdicts = match_boxes(found, scores, people, ignore[:2], aspect=None)
    assert verdicts.dtype == np.int8
    assert verdicts.tolist() == by_counting_pixels(found, scores, people, ignore[:2])


def test_aspect_applies_to_people_and_detections_but_not_to_regions():
    wide, narrow = [0, 0, 200, 100], [90, 0, 20, 100]
    assert match_boxes([narrow], [1], [wide]).tolist() == [1]
    assert match_boxes([narrow], [1], [wide], aspect=None).tolist() == [0]
    assert match_boxes([[0, 0, 41, 100]], [1], [], [wide]).tolist() == [-1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": [1, 2]}, "scores"),
        ({"scores": [np.nan]}, "scores"),
        ({"truth": [[1, 2]]}, "truth"),
        ({"iou": 0}, "iou"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(ValueError, match=message):
        match_boxes(**{"xywh": [[0, 0, 1, 1]], "scores": [1], "truth": []} | changes)
