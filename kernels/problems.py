"""The three fused operators beside their references, with random inputs to check and time them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from srlfast.kernels import reference
from srlfast.kernels.triton import low_rank, span_siblings, triaffine


@dataclass(frozen=True)
class Problem:
    """Its functions take the tensors of `random_inputs` and then the number of steps."""

    rank: int  # in the models that use it
    reference: Callable[..., Tensor]
    fused: Callable[..., Tensor]
    forward: Callable[..., Tensor]  # takes a launch configuration last
    backward: Callable[..., tuple[Tensor, ...]]  # takes the gradient of the logits first


PROBLEMS = {
    "low_rank": Problem(
        64, reference.low_rank_mfvi, low_rank.low_rank_mfvi, low_rank.forward, low_rank.backward
    ),
    "triaffine": Problem(
        150,
        reference.triaffine_mfvi,
        triaffine.triaffine_mfvi,
        triaffine.forward,
        triaffine.backward,
    ),
    "span": Problem(
        150,
        reference.span_mfvi,
        span_siblings.span_mfvi,
        span_siblings.forward,
        span_siblings.backward,
    ),
}


def random_inputs(
    kernel: str,
    lengths: Sequence[int],
    rank: int,
    dtype: torch.dtype,
    device: torch.device | str,
    predicates: int | None = None,
) -> list[Tensor]:
    """Seeded arguments for `kernel`, scaled so that the messages are of order one.

    For "span", `lengths` counts candidates, and `predicates` is the longest of them by default.
    """
    generator = torch.Generator().manual_seed(0)
    batch, n = len(lengths), max(lengths)
    rows = predicates if kernel == "span" and predicates is not None else n
    scores = torch.randn(batch, rows, n, generator=generator).to(device)
    counts = torch.tensor(lengths, device=device)

    def normal(scale: float, *shape: int) -> Tensor:
        return (scale * torch.randn(shape, generator=generator)).to(device, dtype)

    scale = (n * rank) ** (-1 / 6)
    if kernel == "low_rank":
        return [scores, normal(scale, batch, n, 7, rank), counts]
    if kernel == "triaffine":
        weights = normal(n**-0.5, 3, rank, rank + 1, rank + 1)
        return [scores, normal(rank**-0.5, batch, n, 3, rank), weights, counts]
    mask = (torch.arange(n, device=device) < counts[:, None, None]).repeat(1, rows, 1)
    return [scores, *(normal(scale, batch, size, rank) for size in (rows, n, n)), mask]
