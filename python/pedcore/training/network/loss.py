"""What each anchor should predict, by task-aligned assignment (Feng et al., 2021), and the loss for missing that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

#: The last column of a labelled box. A detection on an ignore region is neither right nor wrong; 0 is no box.
PERSON, IGNORE = 2, 1
_ANCHORS_PER_PERSON = 10
_BOX_WEIGHT = 3.0
_MOST_PEOPLE = 16  # that a sample counts for
# Logits go far under this, where their probabilities vanish or become denormal numbers, which are slow.
_NEVER = -20.0


class Targets(NamedTuple):
    """For each of the A anchors of B samples: its score, its box as corners, and its weight in the loss."""

    scores: Tensor
    boxes: Tensor
    weights: Tensor


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]).clamp(min=0) * (boxes[..., 3] - boxes[..., 1]).clamp(min=0)


def _shared_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Return two areas of boxes that broadcast. Unlike `pedcore.boxes`, this has gradients and runs on a GPU."""
    shared = _area(torch.cat([a[..., :2].maximum(b[..., :2]), a[..., 2:].minimum(b[..., 2:])], -1))
    return shared, _area(a) + _area(b) - shared + 1e-6


@torch.no_grad()
def assign(logits: Tensor, boxes: Tensor, centres: Tensor, truth: Sequence[Tensor]) -> Targets:
    """Give each person in the (P, 5) `truth` of each sample the anchors that suit them best."""
    # One by one, since padding every sample to the length of a crowd would cost far more.
    samples = [_assign(logits[i], boxes[i], centres, rows.to(logits.device)) for i, rows in enumerate(truth)]
    return Targets(*map(torch.stack, zip(*samples, strict=True)))


def _assign(logits: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor) -> Targets:
    """Return the targets of one sample. A person's best anchor should score its IoU."""
    labelled, is_person, is_ignore = truth[:, None, :4], truth[:, 4:] == PERSON, truth[:, 4:] == IGNORE
    shared, union = _shared_and_union(labelled, boxes)
    iou = shared / union
    middle = (labelled[..., :2] + labelled[..., 2:]) / 2
    half = ((labelled[..., 2:] - labelled[..., :2]) / 2).clamp(min=6)
    inside = ((centres - middle).abs() < half).all(-1)
    alignment = logits.clamp(min=_NEVER).sigmoid().sqrt() * iou**6 * (inside & is_person)
    picked = (alignment >= alignment.topk(_ANCHORS_PER_PERSON).values[:, -1:]) & (alignment > 0)
    owner = (iou * picked).argmax(0)
    picked &= torch.arange(len(truth), device=truth.device)[:, None] == owner
    alignment = alignment * picked
    scores = (alignment * (iou * picked).amax(1, keepdim=True) / (alignment.amax(1, keepdim=True) + 1e-30)).amax(0)
    on_ignore = (((iou > 0.4) | (shared > 0.7 * _area(boxes))) & is_ignore).any(0)
    on_person = ((iou > 0.3) & is_person).any(0)
    return Targets(scores, truth[owner, :4], ((scores > 0) | on_person | ~on_ignore) * sample_weight(truth))


def sample_weight(truth: Tensor) -> Tensor:
    """Return the weight of a sample, which keeps a crowd from outweighing the rest of its batch."""
    return _MOST_PEOPLE / (truth[:, 4] == PERSON).sum().clamp(min=_MOST_PEOPLE)


def loss(logits: Tensor, boxes: Tensor, targets: Targets) -> Tensor:
    """Return the cross entropy of the scores plus the generalised IoU loss of the boxes, for each unit of score."""
    wanted = targets.scores > 1e-3
    counted = wanted | (logits > _NEVER)
    total = functional.binary_cross_entropy_with_logits(
        logits[counted], targets.scores[counted], targets.weights[counted], reduction="sum"
    )
    mass = targets.scores * targets.weights
    a, b = boxes[wanted], targets.boxes[wanted]
    shared, union = _shared_and_union(a, b)
    hull = _area(torch.cat([a[:, :2].minimum(b[:, :2]), a[:, 2:].maximum(b[:, 2:])], -1)) + 1e-6
    total = total + _BOX_WEIGHT * ((2 - shared / union - union / hull) * mass[wanted]).sum()
    return total / mass.sum().clamp(min=len(logits))
