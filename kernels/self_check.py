"""Running every launch configuration of an operator against its reference, on the device itself.

Some versions of ptxas miscompile the larger tiles (triton-lang/triton#9433), which short sentences
never reach. The binaries that are checked here are those that longer sentences will use.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from srlfast.core.settings import GraphSettings
from srlfast.errors import DeviceError
from srlfast.kernels.problems import PROBLEMS, random_inputs
from srlfast.kernels.triton import tuning

# Of a result's largest value. Rounding stays ten times below; a miscompiled tile is far above.
_TOLERANCES = {torch.float32: 0.002, torch.float16: 0.03, torch.bfloat16: 0.2}
_STEPS = 2


def _operator_of(graph: GraphSettings) -> str | None:
    if graph.second_order == "none" or not graph.steps:
        return None
    if graph.family == "spans":
        return "span" if graph.siblings else None
    return "triaffine" if graph.second_order == "full" else "low_rank"


def _results(
    operator: Callable[..., Tensor], inputs: Sequence[Tensor], gradients: bool
) -> list[Tensor]:
    leaves = [tensor.detach().requires_grad_(gradients) for tensor in inputs[:-1]]
    logits = operator(*leaves, inputs[-1], _STEPS)
    return [logits.detach(), *(torch.autograd.grad(logits, leaves, inputs[0]) if gradients else ())]


def check_kernels(
    graph: GraphSettings, dtype: torch.dtype, device: torch.device | str, gradients: bool = False
) -> None:
    """Raise `DeviceError` if the operator of a model with these settings is wrong at any length."""
    if (kernel := _operator_of(graph)) is None:
        return
    problem = PROBLEMS[kernel]
    for length in tuning.telling_lengths(kernel, dtype):
        inputs = random_inputs(kernel, [length, length // 2], graph.rank, dtype, device, 2)
        sides = (_results(one, inputs, gradients) for one in (problem.fused, problem.reference))
        for found, wanted in zip(*sides, strict=True):
            error = float((found - wanted).abs().max() / wanted.abs().max().clamp(min=1))
            if not error <= _TOLERANCES[dtype]:
                remedy = "set train.kernels=torch" if gradients else "use backend='torch'"
                raise DeviceError(
                    f"the {kernel} kernel differs from its reference by {error:.0%} at length "
                    f"{length} on {device}; upgrade triton, or {remedy}"
                )
