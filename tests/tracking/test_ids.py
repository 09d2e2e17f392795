"""`Detections.ids`."""

import pickle

import numpy as np
import pytest

from pedcore import Detections

BOXES = [[10, 30, 20, 40], [50, 30, 20, 40], [90, 30, 20, 40]]


def test_ids_stay_with_their_boxes():
    found = Detections(BOXES, [0.2, 0.9, 0.5], ids=[7, 8, 9])
    assert found.ids.tolist() == [8, 9, 7]
    assert found[found.xywh[:, 0] != 50].ids.tolist() == [9, 7]
    assert found[::-1].ids.tolist() == [8, 9, 7]
    assert pickle.loads(pickle.dumps(found)).ids.tolist() == [8, 9, 7]
    assert "score=0.900 id=8" in repr(found)


def test_untracked_boxes_have_none():
    assert Detections(BOXES).ids is None
    assert Detections(BOXES)[:1].ids is None


@pytest.mark.parametrize("ids", [[1, 2], [1, 2, 3.5], ["a", "b", "c"], [1, 2, np.nan]])
def test_wrong_ids_are_refused(ids):
    with pytest.raises(ValueError, match="ids"):
        Detections(BOXES, ids=ids)


def test_a_drawing_shows_the_id_in_place_of_the_score():
    def drawn(score, id):
        return Detections(BOXES[:1], [score], ids=[id]).draw(np.zeros((100, 120, 3), np.uint8))

    assert np.array_equal(drawn(0.9, 1), drawn(0.6, 1))
    assert not np.array_equal(drawn(0.9, 1), drawn(0.9, 2))
