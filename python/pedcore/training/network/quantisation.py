"""Post-training quantisation: from the float network to the 8-bit arrays of a model file, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from pedcore.models.network import Layer
from pedcore.training.network.module import CEILING, FloatNetwork

STEP = CEILING / 127  # the value of one unit of any activation
# The root mean square of trained weights before their batch norm is folded in. Learning rates are set for it.
_USUAL_WEIGHT = 0.11
_TINY = 1e-12


@torch.no_grad()
def quantise(network: FloatNetwork, start: Mapping[str, NDArray[Any]] | None = None) -> dict[str, NDArray[Any]]:
    """Return each layer's int8 weights (out, in, rows, columns), and an int32 bias and a float32 scale per output.

    Fine-tuning moves most weights by a small part of a unit from the integers that it had at its `start`. So their
    scales are kept where they still fit, which adds the least noise, and what is rounded off one weight is carried to
    the next, as plain rounding would undo the change.
    """
    layers: dict[str, Any] = {name: (*hidden.folded(), 1.0) for name, hidden in network.hidden.items()}
    layers |= {name: (head.weight, head.bias, STEP) for name, head in network.heads.items()}
    arrays, winograd = {}, {layer.name: (layer.kernel, layer.stride) == (3, 1) for layer in network.layers}
    for name, (weight, bias, unit) in layers.items():
        scale = _least_scale(weight, winograd[name], 125)  # Rounding adds under 3 to a sum.
        if start is not None:
            old = weight.new_tensor(start[f"{name}.scale"]) / unit
            scale = old.where(_least_scale(_units(weight, old, carry=True), winograd[name], 127) <= 1, scale)
        # The floor keeps a nearly dead channel's bias, and so every sum, within what float32 holds exactly.
        scale = scale.maximum(bias.abs() / STEP / 2**22).clamp(min=_TINY)
        arrays[f"{name}.weight"] = _units(weight, scale, carry=start is not None).clamp(-127, 127).to(torch.int8)
        arrays[f"{name}.bias"] = (bias / STEP / scale).round().to(torch.int32)
        arrays[f"{name}.scale"] = scale * unit
    return {name: values.cpu().contiguous().numpy() for name, values in arrays.items()}


def _least_scale(weight: Tensor, winograd: bool, most_sum: int) -> Tensor:
    """Return the scale at which each channel just fits. For Winograd F(2,3), some sums must fit a byte too."""
    scale = weight.abs().amax((1, 2, 3)) / 127
    if not winograd:
        return scale
    sums = (weight[..., 0] + weight[..., 2]).abs() + weight[..., 1].abs()
    return scale.maximum(sums.amax((1, 2)) / most_sum)


def _units(weight: Tensor, scale: Tensor, *, carry: bool) -> Tensor:
    units = (weight / scale[:, None, None, None]).flatten(1)
    if carry:
        units = units.cumsum(1).round().diff(prepend=torch.zeros_like(units[:, :1]))
    return units.round().reshape(weight.shape)


@torch.no_grad()
def dequantise(layers: Sequence[Layer], arrays: Mapping[str, NDArray[Any]]) -> FloatNetwork:
    """Return the float network with the weights of `arrays`. Keep it out of training mode.

    Folding left the channels of a layer at very different sizes. Each gets the usual size back, and its batch norm the
    difference, so that a step of learning changes every channel by the same share.
    """
    network = FloatNetwork(layers).eval()
    for layer in layers:
        weight, bias, scale = (
            torch.tensor(arrays[f"{layer.name}.{part}"]).float() for part in ("weight", "bias", "scale")
        )
        if head := network.heads.get(layer.name):
            head.load_state_dict({"weight": weight * scale[:, None, None, None] / STEP, "bias": bias * scale})
            continue
        hidden = network.hidden[layer.name]
        spread = weight.square().mean((1, 2, 3)).sqrt().clamp(min=1) / _USUAL_WEIGHT
        hidden.conv.weight.copy_(weight / spread[:, None, None, None])
        hidden.norm.bias.copy_(bias * scale * STEP)
        hidden.norm.running_var = (spread * scale) ** -2 - hidden.norm.eps
    return network
