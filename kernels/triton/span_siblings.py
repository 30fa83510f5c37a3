"""Fused sibling inference over predicates x candidate spans: `reference.span_mfvi`.

Predicates do not interact, so each is a problem of its own, in O(m r) by two running sums:

    M[s] = sum_r a[r] (c[s,r] sum_{t<s} Q[t] b[t,r] + b[s,r] sum_{t>s} Q[t] c[t,r])

The sums stay on the chip, where the reference passes [n, m, r] tensors through memory. The second
is the first with b and c swapped and the candidates reversed. All arithmetic is fp32.
"""

from functools import partial

import torch
from torch import Tensor

import triton
import triton.language as tl
from srlfast.kernels.triton import mean_field, tuning
from srlfast.kernels.triton.launch import DTYPES, expect, launch, packed, register, tiles
from srlfast.kernels.triton.tile_ops import add_to, sigmoid


@triton.jit
def _block(
    factor: tl.tensor, s: tl.tensor, keep: tl.tensor, r: tl.tensor, RANK: tl.constexpr
) -> tl.tensor:
    """[s, r] of one sentence's b or c, and zero for the candidates that are not kept."""
    inside = keep[:, None] & (r < RANK)
    return tl.load(factor + (s[:, None] * RANK + r), inside, other=0.0).to(tl.float32)


@triton.jit
def _before(terms: tl.tensor) -> tl.tensor:
    """For each row, the sum of the rows above it."""
    return tl.cumsum(terms, 0) - terms


@triton.jit(do_not_specialize=["n", "m", "steps"])
def _resident(
    scores: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    mask: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    m: tl.tensor,
    steps: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns a predicate for all steps, and Q stays on the chip."""
    row = tl.program_id(0).to(tl.int64)
    a, b, c = a + row * RANK, b + row // n * m * RANK, c + row // n * m * RANK
    s = tl.arange(0, TILE)
    keep = tl.load(mask + row * m + s, s < m, other=0) != 0
    first_order = tl.load(scores + row * m + s, s < m, other=0.0)
    logits = first_order
    if tl.max(keep.to(tl.int32)) != 0:
        for _ in range(steps):
            q = tl.where(keep, sigmoid(logits), 0.0)[:, None]
            message = tl.full((TILE, DEPTH), 0, tl.float32)
            for start in range(0, RANK, DEPTH):
                r = start + tl.arange(0, DEPTH)
                earlier, later = _block(b, s, keep, r, RANK), _block(c, s, keep, r, RANK)
                after = tl.sum(q * later, 0) - tl.cumsum(q * later, 0)
                predicate = tl.load(a + r, r < RANK, other=0.0).to(tl.float32)
                message += predicate * (later * _before(q * earlier) + earlier * after)
            logits = first_order + tl.sum(message, 1)
    tl.store(out + row * m + s, logits, s < m)


@triton.jit(do_not_specialize=["n", "m", "order"])
def _messages(
    q: tl.tensor,
    a: tl.tensor,
    own: tl.tensor,
    other: tl.tensor,
    mask: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    m: tl.tensor,
    order: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program adds one running sum to a predicate's row of M, carrying it from tile to tile.

    It goes forwards if `order` is 1, and backwards if it is -1.
    """
    row = tl.program_id(0).to(tl.int64)
    a, own, other = a + row * RANK, own + row // n * m * RANK, other + row // n * m * RANK
    q, mask, out = q + row * m, mask + row * m, out + row * m
    for start in range(0, RANK, DEPTH):
        r = start + tl.arange(0, DEPTH)
        predicate = tl.load(a + r, r < RANK, other=0.0).to(tl.float32)
        carried = tl.full((DEPTH,), 0, tl.float32)
        for first in range(0, m, TILE):
            turn = first + tl.arange(0, TILE)
            s = tl.where(order > 0, turn, m - 1 - turn)
            keep = tl.load(mask + s, turn < m, other=0) != 0
            if tl.max(keep.to(tl.int32)) != 0:
                sent = tl.load(q + s, keep, other=0.0)[:, None] * _block(other, s, keep, r, RANK)
                received = _block(own, s, keep, r, RANK) * (_before(sent) + carried)
                add_to(out + s, tl.sum(received * predicate, 1), keep)
                carried += tl.sum(sent, 0)


@triton.jit(do_not_specialize=["n", "m", "terms", "order"])
def _factor_grads(
    left: tl.tensor,
    right: tl.tensor,
    a: tl.tensor,
    own: tl.tensor,
    other: tl.tensor,
    carries: tl.tensor,
    a_grad: tl.tensor,
    own_grad: tl.tensor,
    n: tl.tensor,
    m: tl.tensor,
    terms: tl.tensor,
    order: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns some columns of a sentence's gradient of `own` (c, or b going backwards):

        sum_p a[p,r] sum_k left[p,k,s] sum_{t before s} right[p,k,t] other[t,r]

    `carries` takes the running sums from tile to tile. Going forwards also gives the gradient of a.
    """
    sentence = tl.program_id(0).to(tl.int64)
    r = tl.program_id(1) * DEPTH + tl.arange(0, DEPTH)
    own, other = own + sentence * m * RANK, other + sentence * m * RANK
    for first in range(0, m, TILE):
        turn = first + tl.arange(0, TILE)
        s, real = tl.where(order > 0, turn, m - 1 - turn), turn < m
        block, sender = _block(own, s, real, r, RANK), _block(other, s, real, r, RANK)
        total = tl.full((TILE, DEPTH), 0, tl.float32)
        for p in range(n):
            row = sentence * n + p
            sums = tl.full((TILE, DEPTH), 0, tl.float32)
            for k in range(terms):
                at = row * terms + k
                sent = tl.load(right + at * m + s, real, other=0.0)[:, None] * sender
                running = _before(sent) + tl.load(carries + at * RANK + r, r < RANK, other=0.0)
                sums += tl.load(left + at * m + s, real, other=0.0)[:, None] * running
                if first + TILE < m:
                    tl.debug_barrier()  # every thread has read the sum that is about to change
                    add_to(carries + at * RANK + r, tl.sum(sent, 0), r < RANK)
            total += sums * tl.load(a + row * RANK + r, r < RANK, other=0.0).to(tl.float32)
            if order > 0:
                add_to(a_grad + row * RANK + r, tl.sum(sums * block, 0), r < RANK)
        cells = (sentence * m + s[:, None]) * RANK + r
        tl.store(own_grad + cells, total, real[:, None] & (r < RANK))


def _message(
    a: Tensor, b: Tensor, c: Tensor, mask: Tensor, config: tuning.Config, q: Tensor
) -> Tensor:
    (batch, n, m), rank = q.shape, a.shape[2]
    q, out = packed(q), q.new_zeros(q.shape)
    for own, other, order in (c, b, 1), (b, c, -1):
        launch(_messages, (batch * n,), config, rank, q, a, own, other, mask, out, n, m, order)
    return out


def forward(
    scores: Tensor, a: Tensor, b: Tensor, c: Tensor, mask: Tensor, steps: int, config: tuning.Config
) -> Tensor:
    """The logits, computed with a given launch configuration."""
    scores, a, b, c, mask = map(packed, (scores, a, b, c, mask))
    if not config.resident:
        return mean_field.iterate(scores, mask, steps, partial(_message, a, b, c, mask, config))
    batch, n, m = scores.shape
    out = scores.new_empty(scores.shape)
    launch(_resident, (batch * n,), config, a.shape[2], scores, a, b, c, mask, out, n, m, steps)
    return out


def backward(
    grad: Tensor, scores: Tensor, a: Tensor, b: Tensor, c: Tensor, mask: Tensor, steps: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The gradients of the scores, a, b and c."""
    a, b, c, mask = map(packed, (a, b, c, mask))
    (batch, n, m), rank = scores.shape, a.shape[2]
    message = partial(_message, a, b, c, mask, tuning.general("span", a.dtype))
    score_grad, qs, grads = mean_field.unroll(grad, scores, mask, steps, message, adjoint=message)
    # [batch, n, 2 steps, m], with dsib[p,s,t] = sum_k left[p,k,s] right[p,k,t]
    left, right = (packed(torch.stack(side, 2)) for side in (grads + qs, qs + grads))
    config = tuning.general("span_gradient", a.dtype)
    grid = batch, tiles(rank, config.depth)
    a_grad, b_grad, c_grad = scores.new_zeros(a.shape), b.new_empty(b.shape), c.new_empty(c.shape)
    for own, other, own_grad, order in (c, b, c_grad, 1), (b, c, b_grad, -1):
        carries = scores.new_zeros(batch, n, 2 * steps, rank)
        tensors = left, right, a, own, other, carries, a_grad, own_grad
        launch(_factor_grads, grid, config, rank, *tensors, n, m, 2 * steps, order)
    return score_grad, a_grad.to(a.dtype), b_grad, c_grad


@torch.library.custom_op("srlfast::span_mfvi", mutates_args=())
def _operator(scores: Tensor, a: Tensor, b: Tensor, c: Tensor, mask: Tensor, steps: int) -> Tensor:
    return forward(scores, a, b, c, mask, steps, tuning.default("span", a.dtype, scores.shape[2]))


register(
    _operator, torch.library.custom_op("srlfast::span_mfvi_backward", backward, mutates_args=())
)


def span_mfvi(scores: Tensor, a: Tensor, b: Tensor, c: Tensor, mask: Tensor, steps: int) -> Tensor:
    """`reference.span_mfvi`, fused. `scores` is fp32; b and c are read in the dtype of `a`."""
    (batch, n, m), rank = scores.shape, a.shape[-1]
    expect("scores", scores, (batch, n, m), torch.float32)
    expect("a", a, (batch, n, rank), *DTYPES)
    expect("b", b, (batch, m, rank), *DTYPES)
    expect("c", c, (batch, m, rank), *DTYPES)
    expect("mask", mask, (batch, n, m), torch.bool)
    if steps <= 0 or scores.numel() == 0:
        return scores
    logits: Tensor = _operator(scores, a, b.to(a.dtype), c.to(a.dtype), mask, steps)
    return logits
