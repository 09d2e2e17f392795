"""The network in floats, for PyTorch, how its outputs become boxes, and the device that it runs on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pedcore.models.network import Layer

#: Every activation is clamped to [0, CEILING], so that in integers all have one scale.
CEILING = 6.0
_PRIOR_LOGIT = -5.0  # the logit that a new head starts at


class ConvNorm(nn.Module):
    """A convolution and its batch norm. Outside training mode they run as one convolution, which is quicker."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)

    def folded(self) -> tuple[Tensor, Tensor]:
        """Return the weight and bias of that one convolution."""
        norm: Any = self.norm
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain

    def forward(self, source: Tensor) -> Tensor:
        if self.training:
            return self.norm(self.conv(source))  # type: ignore[no-any-return]
        return functional.conv2d(source, *self.folded(), self.conv.stride, self.conv.padding)


class FloatNetwork(nn.Module):
    """The graph of a `NetworkModel`'s layers, with random weights. A head is a layer that no other reads."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self.hidden: dict[str, ConvNorm] = {}
        self.heads: dict[str, nn.Conv2d] = {}
        #: The pixels between the pixels of each map.
        self.strides = {"image": 1}
        read = {name for layer in layers for name in (layer.source, layer.added)}
        channels = {"image": 3}
        for layer in layers:
            inputs, channels[layer.name] = channels[layer.source], layer.outputs
            self.strides[layer.name] = self.strides[layer.source] * layer.stride
            if layer.name in read:
                self.hidden[layer.name] = ConvNorm(inputs, layer.outputs, layer.kernel, layer.stride)
                continue
            head = self.heads[layer.name] = nn.Conv2d(
                inputs, layer.outputs, layer.kernel, layer.stride, layer.kernel // 2
            )
            nn.init.normal_(head.weight, std=0.01)
            head.bias = nn.Parameter(torch.tensor([_PRIOR_LOGIT, 0, 0, 0, 0]))
        for name, module in (self.hidden | self.heads).items():
            self.add_module(name, module)

    def forward(self, rgb: Tensor) -> dict[str, Tensor]:
        """Return each layer's map for (B, 3, H, W) pictures in [0, 1], RGB or BGR."""
        red, green, blue = rgb.unbind(1)
        image = torch.stack([red.minimum(blue), green, red.maximum(blue)], -1) * CEILING
        maps = {"image": image.permute(0, 3, 1, 2)}  # channels last in memory, as convolutions like it
        for layer in self.layers:
            summed = self.get_submodule(layer.name)(maps[layer.source])
            if layer.added:
                summed = summed + _repeated(maps[layer.added], summed)
            maps[layer.name] = summed if layer.name in self.heads else functional.hardtanh(summed, 0, CEILING)
        return maps

    def decode(self, maps: Mapping[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits (B, A), the boxes (B, A, 4) as corners, and the centres (A, 2) of all A anchors."""
        logits, boxes, centres = [], [], []
        for name in self.heads:
            output, stride = maps[name], self.strides[name]
            rows, columns = (torch.arange(count, device=output.device) for count in output.shape[2:])
            centre = (torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).reshape(-1, 2) + 0.5) * stride
            anchors = output.float().flatten(2).transpose(1, 2)
            middle = centre + anchors[..., 1:3] * stride
            half = anchors[..., 3:5].clamp(max=4).exp() * 2 * stride
            logits.append(anchors[..., 0])
            boxes.append(torch.cat([middle - half, middle + half], -1))
            centres.append(centre)
        return torch.cat(logits, 1), torch.cat(boxes, 1), torch.cat(centres)


def _repeated(added: Tensor, like: Tensor) -> Tensor:
    """Return `added`, with each value repeated 2x2 if it is half the size of `like`."""
    if added.shape == like.shape:
        return added
    return functional.interpolate(added, scale_factor=2.0)[..., : like.shape[2], : like.shape[3]]


class Device(NamedTuple):
    """A GPU or the CPU, with the type of its matrix products."""

    place: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        return "the CPU" if self.place.type == "cpu" else f"a GPU ({self.place.type})"

    def run(self, network: FloatNetwork, rgb: Tensor) -> dict[str, Tensor]:
        """Return the network's maps of some pictures."""
        with torch.autocast(self.place.type, self.dtype) if self.dtype != torch.float32 else nullcontext():
            return network(rgb)  # type: ignore[no-any-return]


def best_device() -> Device:
    """Return a CUDA or Apple GPU, which have every operation that training uses, or else the CPU.

    It takes bfloat16 only where that is built in, as emulating it is very slow.
    """
    if torch.cuda.is_available():
        place, built_in = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    elif torch.backends.mps.is_available():
        place, built_in = "mps", False
    else:
        place = "cpu"
        built_in = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities()["avx512_bf16"]
    return Device(torch.device(place), torch.bfloat16 if built_in else torch.float32)
