"""Training on a simulated GPU, whose tensors live apart from the CPU's and whose operations are noted.

It takes the name of PyTorch's meta device, which like Apple's GPU has no `foreach` kernels.
"""

import dataclasses
import functools
from importlib import resources

import pytest
import yaml

import pedcore

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402

from pedcore.training.network import module, replay, student, trainer  # noqa: E402

GPU = torch.device("meta")
TRANSFERS = ("_to_copy", "copy_")


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        assert values.dtype != torch.float64, "Apple's GPU has no doubles"
        tensor = cls._make_wrapper_subclass(cls, values.shape, values.stride(), dtype=values.dtype, device=GPU)
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return SimulatedGpu().__torch_dispatch__(operation, types, args, kwargs)


class SimulatedGpu(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.__name__.removesuffix(".default"), dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        from_gpu = any(isinstance(tensor, OnGpu) for tensor in tensors)
        to_gpu = kwargs["device"] == GPU if kwargs.get("device") else from_gpu
        if not (from_gpu or to_gpu):
            return operation(*args, **kwargs)
        self.operations.add(name)
        assert name in TRANSFERS or all(isinstance(each, OnGpu) or not each.ndim for each in tensors), f"{name} mixes"
        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        plain_args, kwargs = tree_map_only(OnGpu, lambda tensor: tensor.held, (args, kwargs))
        result = operation(*plain_args, **kwargs)
        if name == "convolution_backward":  # A GPU's library may choose another layout.
            result = tree_map_only(torch.Tensor, torch.Tensor.contiguous, result)
        if name.split(".")[0].endswith("_"):
            return args[0]
        return tree_map_only(torch.Tensor, OnGpu, result) if to_gpu else result


@functools.cache
def native_functions():
    table = (resources.files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text(encoding="utf-8")
    return {entry["func"].split("(")[0]: entry for entry in yaml.load(table, yaml.CSafeLoader)}


def lacking(operations, backend):
    """The operations for which PyTorch's own table lists no kernel on `backend`, and no composite one."""

    def exists(name):
        entry = native_functions()[name]
        keys = [key for names in entry.get("dispatch", {}) for key in names.split(", ")]
        if any(key == backend or key.startswith("Composite") for key in keys):
            return True
        if "structured_delegate" in entry:
            return exists(entry["structured_delegate"])
        return not keys or (backend == "CUDA" and "ufunc_inner_loop" in entry)

    return sorted(name for name in operations if not exists(name))


@pytest.mark.slow
@pytest.mark.parametrize("start", ["default", "none"])
def test_every_operation_of_a_run_exists_on_the_gpus_that_it_may_pick(monkeypatch, signs, start):
    for name in ("FROM_RANDOM", "FROM_LABELS"):
        monkeypatch.setattr(
            trainer, name, dataclasses.replace(getattr(trainer, name), steps=2, steps_per_photo=0, pixels=1)
        )
    monkeypatch.setattr(student, "_REPLAY_PHOTOS", 1)
    monkeypatch.setattr(replay, "_STEPS", 1)
    monkeypatch.setattr(student, "_GATE_PICTURES", 1)
    monkeypatch.setattr(trainer, "best_device", lambda: module.Device(GPU, torch.float32))
    # This writes numbers straight into a new tensor, unseen by the dispatcher.
    monkeypatch.setattr(OnGpu, "new_tensor", lambda self, values: OnGpu(self.held.new_tensor(values)))
    with SimulatedGpu() as gpu:
        model = pedcore.train(signs[:2], start=start, minutes=60, threads=1, progress=False)
    assert model.info["steps"] == 2
    assert {"convolution_backward", "topk", "baddbmm"} <= gpu.operations
    assert lacking(gpu.operations, "MPS") == lacking(gpu.operations, "CUDA") == []
    assert lacking(["geqrf"], "MPS") == ["geqrf"]


@pytest.mark.parametrize(("cuda", "mps", "place"), [(True, False, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_the_device_that_is_picked(monkeypatch, cuda, mps, place):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    device = module.best_device()
    assert device.place.type == place
    assert place == "cpu" or device.dtype == torch.float32
