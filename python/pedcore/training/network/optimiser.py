"""Muon (Jordan et al., 2024) for the hidden convolutions, and Adam for the rest."""

from __future__ import annotations

from collections import defaultdict

import torch
from torch import Tensor

from pedcore.training.network.module import FloatNetwork

_MAX_GRADIENT_NORM = 10.0
_MOMENTUM = 0.95


class Optimiser:
    """Changes those weights of `network` that take gradients.

    PyTorch's own Muon always multiplies in bfloat16, which most CPUs emulate very slowly. This one uses `dtype`.
    """

    def __init__(self, network: FloatNetwork, weight_decay: float, dtype: torch.dtype) -> None:
        self._weight_decay, self._dtype = weight_decay, dtype
        self._trainable: list[Tensor] = [weight for weight in network.parameters() if weight.requires_grad]
        self._by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for hidden in list(network.hidden.values())[1:]:
            if hidden.conv.weight.requires_grad:
                self._by_shape[hidden.conv.weight.shape].append(hidden.conv.weight)
        matrices = {weight for weights in self._by_shape.values() for weight in weights}
        self._adam = torch.optim.Adam([weight for weight in self._trainable if weight not in matrices])
        self._momentum: dict[torch.Size, Tensor] = {}

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """Take one step down `loss`."""
        gradients = dict(zip(self._trainable, torch.autograd.grad(loss, self._trainable), strict=True))
        for weight, gradient in gradients.items():
            weight.grad = gradient
        torch.nn.utils.clip_grad_norm_(self._trainable, _MAX_GRADIENT_NORM)
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        with torch.no_grad():
            for shape, weights in self._by_shape.items():
                gradient = torch.stack([gradients[weight].flatten(1) for weight in weights])
                momentum = self._momentum.setdefault(shape, torch.zeros_like(gradient)).lerp_(gradient, 1 - _MOMENTUM)
                changes = _orthogonal(gradient.lerp_(momentum, _MOMENTUM).to(self._dtype))
                for weight, change in zip(weights, changes, strict=True):
                    weight.mul_(1 - learning_rate * self._weight_decay)
                    # The factor makes the root mean square of a step about that of Adam's.
                    weight.sub_(change.view(shape), alpha=learning_rate * 0.2 * change.shape[1] ** 0.5)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix near 1, by Newton and Schulz's iteration."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
