"""From the float network to the arrays of a model file, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from pedcore.models.network import Layer
from pedcore.training.network.module import CEILING, Network

STEP = CEILING / 127  # the value of one unit of any activation
# The root mean square of trained weights before their batch norm is folded in. Learning rates are set for it.
_USUAL_WEIGHT = 0.11
_TINY = 1e-12


@torch.no_grad()
def quantise(network: Network, *, carry: bool = False) -> dict[str, NDArray[Any]]:
    """Return each layer's int8 weights (out, in, rows, columns), and an int32 bias and a float32 scale per output.

    Fine-tuning moves many weights by less than half a unit from whole numbers, which plain rounding would undo. With
    `carry`, what is rounded off one weight is added to the next.
    """
    layers: dict[str, Any] = {name: (*hidden.folded(), 1.0) for name, hidden in network.hidden.items()}
    layers |= {name: (head.weight, head.bias, STEP) for name, head in network.heads.items()}
    arrays, strides = {}, {layer.name: layer.stride for layer in network.layers}
    for name, (weight, bias, unit) in layers.items():
        peaks = weight.abs().amax((1, 2, 3)) / 127
        if weight.shape[3] == 3 and strides[name] == 1:
            # The core takes pixels in pairs if these sums fit a byte too. Rounding adds under 3 to them.
            sums = (weight[..., 0] + weight[..., 2]).abs() + weight[..., 1].abs()
            peaks = peaks.maximum(sums.amax((1, 2)) / 125)
        # The floor keeps a nearly dead channel's bias, and so every sum, within what float32 holds exactly.
        scale = peaks.maximum(bias.abs() / STEP / 2**22).clamp(min=_TINY)
        units = (weight / scale[:, None, None, None]).flatten(1)
        if carry:
            units = units.cumsum(1).round().diff(prepend=torch.zeros_like(units[:, :1]))
        arrays[f"{name}.weight"] = units.round().clamp(-127, 127).to(torch.int8).reshape(weight.shape)
        arrays[f"{name}.bias"] = (bias / STEP / scale).round().to(torch.int32)
        arrays[f"{name}.scale"] = scale * unit
    return {name: values.cpu().contiguous().numpy() for name, values in arrays.items()}


@torch.no_grad()
def dequantise(layers: Sequence[Layer], arrays: Mapping[str, NDArray[Any]]) -> Network:
    """Return the float network with the weights of `arrays`. Keep it out of training mode.

    Folding left the channels of a layer at very different sizes. Each gets the usual size back, and its batch norm the
    difference, so that a step of learning changes every channel by the same share.
    """
    network = Network(layers).eval()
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
