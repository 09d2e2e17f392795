"""A benchmark's rules: who counts, what shape boxes get, and which detections are right."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore.boxes import PEDESTRIAN_ASPECT, BoxesByImage, match_images
from pedcore.detections import as_boxes
from pedcore.io.dataset import Dataset

# A detection of a person at the limit may itself be a little beyond it.
_HEIGHT_SLACK = 1.25


@dataclasses.dataclass(frozen=True)
class Setting:
    """The people who count. The others become ignore regions.

    Parameters
    ----------
    min_height, max_height : float
        In pixels, both included. Detections more than 1.25 times outside this range are dropped.
    min_visibility : float
        The least share of a person that can be seen, where the labels give it.
    """

    min_height: float = 0.0
    max_height: float = math.inf
    min_visibility: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.min_height <= self.max_height:
            raise ValueError(f"the heights must rise from 0 or more, not run {self.min_height} to {self.max_height}")
        if not 0 <= self.min_visibility <= 1:
            raise ValueError(f"min_visibility must be a share from 0 to 1, not {self.min_visibility}")

    def keeps_detections(self, heights: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Mark the detections that are scored."""
        return (heights >= self.min_height / _HEIGHT_SLACK) & (heights < self.max_height * _HEIGHT_SLACK)


#: The Caltech benchmark's main setting: people of 50 pixels or more, at least 65% visible.
REASONABLE = Setting(min_height=50, min_visibility=0.65)
SETTINGS = {"all": Setting(), "reasonable": REASONABLE}


class Mistake(NamedTuple):
    """A false positive or a missed person: the image's position in the data set, the box, and any score."""

    image: int
    xywh: NDArray[np.float64]
    score: float | None


def counted_people(data: Dataset, setting: Setting = SETTINGS["all"]) -> tuple[BoxesByImage, BoxesByImage]:
    """Return the people who count, and the ignore regions with the other people among them."""
    people, ignore = [sample.boxes for sample in data], [sample.ignore for sample in data]
    if setting != Setting():
        for position, sample in enumerate(data):
            heights, visible = sample.boxes[:, 3], sample.visibility >= setting.min_visibility
            counts = visible & (heights >= setting.min_height) & (heights <= setting.max_height)
            people[position] = sample.boxes[counts]
            ignore[position] = np.concatenate([sample.ignore, sample.boxes[~counts]])
    if not any(map(len, people)):
        under = " under this setting" if data.people else ""
        raise ValueError(f"the data set has no people{under}, so there is no miss rate")
    return BoxesByImage.join(people), BoxesByImage.join(ignore)


def protocol_aspect(data: Dataset, model_aspect: float | None = None, setting: Setting | None = None) -> float | None:
    """Return the shape that boxes get for the miss rate, or None where they stay as they are.

    The data set's protocol decides whether they get one, or else Caltech's "reasonable" setting. A window model was
    trained for the one shape that it has, so that takes the place of the protocol's.
    """
    aspect = data.aspect or (PEDESTRIAN_ASPECT if setting == REASONABLE else None)
    return aspect and (model_aspect or aspect)


def check_rules(aspect: float | None, iou: float) -> None:
    """Refuse an aspect or an IoU that makes no sense."""
    if aspect is not None and (isinstance(aspect, str) or not 0 < aspect < np.inf):
        raise ValueError(f"aspect must be a width over a height, above 0, or None; not {aspect!r}")
    if not 0 < iou <= 1:
        raise ValueError(f"iou must be above 0 and at most 1, not {iou!r}")


def match_boxes(
    xywh: ArrayLike,
    scores: ArrayLike,
    truth: ArrayLike,
    ignore: ArrayLike | None = None,
    *,
    aspect: float | None = PEDESTRIAN_ASPECT,
    iou: float = 0.5,
) -> NDArray[np.int8]:
    """Say of each detection in one image whether it is right, wrong or ignored.

    Best score first, each detection claims the free person with the highest IoU. One that claims nobody is ignored
    if it lies inside an ignore region, and is otherwise wrong, as is a second box on the same person.

    Parameters
    ----------
    xywh : (N, 4) array_like
    scores : (N,) array_like
    truth, ignore : (P, 4) and (M, 4) array_like
        The people, and the ignore regions.
    aspect : float or None
        Detections and people are first given this width over height. None leaves them as they are.
    iou : float
        The least IoU of a match, and the least share of an ignored detection that a region covers.

    Returns
    -------
    verdicts : (N,) ndarray of int8
        In the order given: 1 for right, 0 for wrong, -1 for ignored.

    Examples
    --------
    >>> person, crowd = [10, 0, 41, 100], [200, 0, 300, 200]
    >>> match_boxes([person, person, [250, 9, 41, 100]], [0.6, 0.9, 0.8], [person], [crowd]).tolist()
    [0, 1, -1]
    """
    check_rules(aspect, iou)
    given = {"xywh": xywh, "truth": truth, "ignore": () if ignore is None else ignore}
    found, people, regions = (BoxesByImage.join([as_boxes(name, boxes)]) for name, boxes in given.items())
    [outcomes] = match_images(found, np.asarray(scores, dtype=np.float64), people, regions, [iou], aspect=aspect)
    verdicts: NDArray[np.int8] = (np.minimum(outcomes, 0) + 1).astype(np.int8)
    return verdicts
