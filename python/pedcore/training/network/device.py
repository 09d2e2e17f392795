"""Where the network learns, and in which floats."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from pedcore.training.network.module import Network


class Device(NamedTuple):
    """A GPU or the CPU, with the type of its matrix products, and the most threads."""

    place: torch.device
    dtype: torch.dtype
    threads: int = 1

    def __str__(self) -> str:
        return "the CPU" if self.place.type == "cpu" else f"a GPU ({self.place.type})"

    def run(self, network: Network, rgb: Tensor) -> dict[str, Tensor]:
        """Return the network's maps of some pictures."""
        with torch.autocast(self.place.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return network(rgb)  # type: ignore[no-any-return]


def best_device(threads: int = 1) -> Device:
    """Return a GPU if there is one. It takes bfloat16 only where that is built in, as emulating it is very slow."""
    place = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if place.type == "cpu":
        built_in = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities()["avx512_bf16"]
    else:
        built_in = place.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return Device(place, torch.bfloat16 if built_in else torch.float32, threads)
