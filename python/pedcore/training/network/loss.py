"""What each anchor should predict, by task-aligned assignment (Feng et al., 2021), and the loss for missing that."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

#: The last column of a labelled box. A detection on an ignore region is neither right nor wrong; 0 is padding.
PERSON, IGNORE = 2, 1
_ANCHORS_PER_PERSON = 10
_BOX_WEIGHT = 3.0
# Logits go far under this, where their probabilities vanish or become denormal numbers, which are slow.
_NEVER = -20.0


class Targets(NamedTuple):
    """For each of the A anchors of B samples: its score, its box as corners, and whether its score counts."""

    scores: Tensor
    boxes: Tensor
    counts: Tensor


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]).clamp(min=0) * (boxes[..., 3] - boxes[..., 1]).clamp(min=0)


def _shared_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Return two areas of boxes that broadcast. Unlike `pedcore.boxes`, this has gradients and runs on a GPU."""
    shared = _area(torch.cat([a[..., :2].maximum(b[..., :2]), a[..., 2:].minimum(b[..., 2:])], -1))
    return shared, _area(a) + _area(b) - shared + 1e-6


@torch.no_grad()
def assign(logits: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor) -> Targets:
    """Give each person of the (B, P, 5) `truth` the anchors that suit them best. The best should score its IoU."""
    labelled, kind = truth[:, :, None, :4], truth[:, :, None, 4]
    shared, union = _shared_and_union(labelled, boxes[:, None])
    iou = shared / union
    middle = (labelled[..., :2] + labelled[..., 2:]) / 2
    half = ((labelled[..., 2:] - labelled[..., :2]) / 2).clamp(min=6)
    inside = ((centres - middle).abs() < half).all(-1)
    alignment = logits.clamp(min=_NEVER).sigmoid()[:, None].sqrt() * iou**6 * (inside & (kind == PERSON))
    picked = (alignment >= alignment.topk(_ANCHORS_PER_PERSON, -1).values[..., -1:]) & (alignment > 0)
    owner = (iou * picked).argmax(1)
    picked &= torch.arange(truth.shape[1], device=truth.device)[:, None] == owner[:, None]
    alignment = alignment * picked
    scores = (alignment * (iou * picked).amax(-1, keepdim=True) / (alignment.amax(-1, keepdim=True) + 1e-30)).amax(1)
    on_ignore = (((iou > 0.4) | (shared > 0.7 * _area(boxes)[:, None])) & (kind == IGNORE)).any(1)
    on_person = ((iou > 0.3) & (kind == PERSON)).any(1)
    wanted = truth[..., :4].gather(1, owner[..., None].expand(-1, -1, 4))
    return Targets(scores, wanted, (scores > 0) | on_person | ~on_ignore)


def loss(logits: Tensor, boxes: Tensor, targets: Targets) -> Tensor:
    """Return the cross entropy of the scores plus the generalised IoU loss of the boxes, for each unit of score."""
    wanted = targets.scores > 1e-3
    counts = targets.counts & (wanted | (logits > _NEVER))
    total = functional.binary_cross_entropy_with_logits(logits[counts], targets.scores[counts], reduction="sum")
    a, b = boxes[wanted], targets.boxes[wanted]
    shared, union = _shared_and_union(a, b)
    hull = _area(torch.cat([a[:, :2].minimum(b[:, :2]), a[:, 2:].maximum(b[:, 2:])], -1)) + 1e-6
    total = total + _BOX_WEIGHT * ((2 - shared / union - union / hull) * targets.scores[wanted]).sum()
    return total / targets.scores.sum().clamp(min=len(logits))
