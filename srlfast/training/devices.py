"""Selecting the device and the kernels of a training run."""

from importlib.util import find_spec

import torch

from srlfast.runtime.devices import check_torch_sees, check_triton_runs, named_gpu
from srlfast.support import hardware
from srlfast.training.recipe import Recipe
from srlfast.training.trainer import wants_bf16


def select_device(device: str) -> str:
    """Resolve `auto`, and make a GPU the current device."""
    if device == "auto":
        device = "cuda" if hardware.cuda_devices() and torch.cuda.is_available() else "cpu"
    if device != "cpu":
        device = named_gpu(device)
        check_torch_sees(device)
        torch.cuda.set_device(device)
    return device


def select_fused_kernels(recipe: Recipe, device: str) -> bool:
    """Whether mean-field inference runs in Triton. On a GPU the kernels are checked first."""
    run = recipe.train.run
    if run.kernels == "triton":
        check_triton_runs(device)
    if device == "cpu" or run.kernels == "torch" or not find_spec("triton"):
        return run.kernels == "triton"
    from srlfast.kernels.self_check import check_kernels

    check_kernels(recipe.graph, torch.float32, device, gradients=True)  # dev is scored in fp32
    if wants_bf16(run.precision, torch.device(device)):
        check_kernels(recipe.graph, torch.bfloat16, device, gradients=True)
    return True
