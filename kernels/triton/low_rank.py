"""Fused mean-field inference for low-rank second-order scores: `reference.low_rank_mfvi`.

    M = (a * (Q @ b)) @ b.T + c @ (d * (Q.T @ c)).T + e @ (f * (Q @ g)).T - Q * own - Q.T * reverse
    own = a @ (b * b).T + (c * c) @ d.T,    reverse = (e * g) @ f.T

`own` and `reverse` take the terms k = i and k = j back out (Zhou et al., equation 10).
"""

import torch
from torch import Tensor

import triton
import triton.language as tl
from srlfast.kernels.reference import edge_mask
from srlfast.kernels.triton import mean_field, tuning
from srlfast.kernels.triton.launch import DTYPES, expect, launch, packed, register, tiles
from srlfast.kernels.triton.tile_ops import dot, sigmoid


@triton.jit
def _rows(
    factors: tl.tensor,
    positions: tl.tensor,
    columns: tl.tensor,
    length: tl.tensor,
    RANK: tl.constexpr,
    COUNT: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """Pointers to a tile of the first of [n, COUNT, RANK] factors, and a mask without padding."""
    pointers = factors + positions[:, None] * (COUNT * RANK) + columns
    return pointers, (positions < length)[:, None] & (columns < RANK)


@triton.jit
def _edges(heads: tl.tensor, dependents: tl.tensor, length: tl.tensor) -> tl.tensor:
    """`reference.edge_mask` for positions that broadcast against each other."""
    return (heads < length) & (dependents < length) & (heads != dependents) & (dependents > 0)


@triton.jit
def _corrections(
    factors: tl.tensor,
    i: tl.tensor,
    j: tl.tensor,
    length: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The tiles [i, j] of `own` and `reverse`."""
    own = tl.full((TILE, TILE), 0, tl.float32)
    reverse = tl.full((TILE, TILE), 0, tl.float32)
    for start in range(0, RANK, DEPTH):
        columns = start + tl.arange(0, DEPTH)
        at_i, real_i = _rows(factors, i, columns, length, RANK, 7)
        at_j, real_j = _rows(factors, j, columns, length, RANK, 7)
        a = tl.load(at_i, real_i, other=0.0)
        b = tl.load(at_j + RANK, real_j, other=0.0)
        own = dot(a, tl.trans(b * b), own)
        c = tl.load(at_i + 2 * RANK, real_i, other=0.0)
        d = tl.load(at_j + 3 * RANK, real_j, other=0.0)
        own = dot(c * c, tl.trans(d), own)
        e = tl.load(at_i + 4 * RANK, real_i, other=0.0)
        f = tl.load(at_j + 5 * RANK, real_j, other=0.0)
        g = tl.load(at_i + 6 * RANK, real_i, other=0.0)
        reverse = dot(e * g, tl.trans(f), reverse)
    return own, reverse


@triton.jit(do_not_specialize=["n", "steps"])
def _resident(
    scores: tl.tensor,
    factors: tl.tensor,
    lengths: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    steps: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns a sentence for all steps. Q and the messages never leave the chip."""
    sentence = tl.program_id(0).to(tl.int64)
    dtype: tl.constexpr = factors.dtype.element_ty
    length = tl.minimum(tl.load(lengths + sentence).to(tl.int32), n)
    factors += sentence * n * 7 * RANK
    i = tl.arange(0, TILE)
    cells, inside = i[:, None] * n + i, (i < n)[:, None] & (i < n)
    edges = _edges(i[:, None], i[None, :], length)
    first_order = tl.load(scores + sentence * n * n + cells, inside, other=0.0)
    logits = first_order
    for _ in range(steps):
        # These are the same at every step, but keeping two more tiles in registers spills.
        own, reverse = _corrections(factors, i, i, length, RANK, TILE, DEPTH)
        # Q is rounded once, so that the corrections take out what the products put in.
        q = tl.where(edges, sigmoid(logits), 0.0).to(dtype)
        q_t = tl.trans(q)
        message = -(q * own + q_t * reverse)
        for start in range(0, RANK, DEPTH):
            at, real = _rows(factors, i, start + tl.arange(0, DEPTH), length, RANK, 7)
            a, b = tl.load(at, real, other=0.0), tl.load(at + RANK, real, other=0.0)
            message = dot((a * dot(q, b, None)).to(dtype), tl.trans(b), message)
            c, d = tl.load(at + 2 * RANK, real, other=0.0), tl.load(at + 3 * RANK, real, other=0.0)
            message = dot(c, tl.trans((d * dot(q_t, c, None)).to(dtype)), message)
            e, f = tl.load(at + 4 * RANK, real, other=0.0), tl.load(at + 5 * RANK, real, other=0.0)
            g = tl.load(at + 6 * RANK, real, other=0.0)
            message = dot(e, tl.trans((f * dot(q, g, None)).to(dtype)), message)
        logits = first_order + tl.where(edges, message, 0.0)
    tl.store(out + sentence * n * n + cells, logits, inside)


@triton.jit
def _load_q(
    source: tl.tensor,
    heads: tl.tensor,
    dependents: tl.tensor,
    n: tl.tensor,
    length: tl.tensor,
    linear: tl.tensor,
) -> tl.tensor:
    """A tile of Q: `source` itself if `linear`, and otherwise its masked sigmoid."""
    real = (heads < length) & (dependents < length)
    values = tl.load(source + (heads * n + dependents), real, other=0.0)
    q = tl.where(_edges(heads, dependents, length), sigmoid(values), 0.0)
    return tl.where(linear != 0, values, q)


@triton.jit(do_not_specialize=["n", "linear"])
def _gather(
    source: tl.tensor,
    factors: tl.tensor,
    lengths: tl.tensor,
    gathered: tl.tensor,
    n: tl.tensor,
    linear: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns a [TILE, DEPTH] block of a * (Q @ b), d * (Q.T @ c) and f * (Q @ g)."""
    sentence = tl.program_id(0).to(tl.int64)
    dtype: tl.constexpr = factors.dtype.element_ty
    length = tl.minimum(tl.load(lengths + sentence).to(tl.int32), n)
    source += sentence * n * n
    factors += sentence * n * 7 * RANK
    i = tl.program_id(1) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(2) * DEPTH + tl.arange(0, DEPTH)
    qb = tl.full((TILE, DEPTH), 0, tl.float32)
    qc = tl.full((TILE, DEPTH), 0, tl.float32)
    qg = tl.full((TILE, DEPTH), 0, tl.float32)
    for start in range(0, length, TILE):
        k = start + tl.arange(0, TILE)
        at_k, real_k = _rows(factors, k, columns, length, RANK, 7)
        q = _load_q(source, i[:, None], k[None, :], n, length, linear).to(dtype)
        qb = dot(q, tl.load(at_k + RANK, real_k, other=0.0), qb)
        qg = dot(q, tl.load(at_k + 6 * RANK, real_k, other=0.0), qg)
        q = _load_q(source, k[:, None], i[None, :], n, length, linear).to(dtype)
        qc = dot(tl.trans(q), tl.load(at_k + 2 * RANK, real_k, other=0.0), qc)
    at, real = _rows(factors, i, columns, length, RANK, 7)
    to, _ = _rows(gathered + sentence * n * 3 * RANK, i, columns, length, RANK, 3)
    tl.store(to, qb * tl.load(at, real, other=0.0), real)
    tl.store(to + RANK, qc * tl.load(at + 3 * RANK, real, other=0.0), real)
    tl.store(to + 2 * RANK, qg * tl.load(at + 5 * RANK, real, other=0.0), real)


@triton.jit(do_not_specialize=["n", "linear"])
def _update(
    source: tl.tensor,
    scores: tl.tensor,
    factors: tl.tensor,
    lengths: tl.tensor,
    gathered: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    linear: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns a tile of the next logits, or of the bare message if `linear`."""
    sentence = tl.program_id(0).to(tl.int64)
    dtype: tl.constexpr = factors.dtype.element_ty
    length = tl.minimum(tl.load(lengths + sentence).to(tl.int32), n)
    source += sentence * n * n
    factors += sentence * n * 7 * RANK
    gathered += sentence * n * 3 * RANK
    i = tl.program_id(1) * TILE + tl.arange(0, TILE)
    j = tl.program_id(2) * TILE + tl.arange(0, TILE)
    own, reverse = _corrections(factors, i, j, length, RANK, TILE, DEPTH)
    # Q is rounded as in `_gather`, so that the corrections take out what its products put in.
    q = _load_q(source, i[:, None], j[None, :], n, length, linear).to(dtype)
    q_t = _load_q(source, j[None, :], i[:, None], n, length, linear).to(dtype)
    message = -(q * own + q_t * reverse)
    for start in range(0, RANK, DEPTH):
        columns = start + tl.arange(0, DEPTH)
        at_i, real_i = _rows(factors, i, columns, length, RANK, 7)
        at_j, real_j = _rows(factors, j, columns, length, RANK, 7)
        sums_i, _ = _rows(gathered, i, columns, length, RANK, 3)
        sums_j, _ = _rows(gathered, j, columns, length, RANK, 3)
        b = tl.load(at_j + RANK, real_j, other=0.0)
        message = dot(tl.load(sums_i, real_i, other=0.0), tl.trans(b), message)
        c = tl.load(at_i + 2 * RANK, real_i, other=0.0)
        message = dot(c, tl.trans(tl.load(sums_j + RANK, real_j, other=0.0)), message)
        e = tl.load(at_i + 4 * RANK, real_i, other=0.0)
        message = dot(e, tl.trans(tl.load(sums_j + 2 * RANK, real_j, other=0.0)), message)
    cells, inside = i[:, None] * n + j, (i < n)[:, None] & (j < n)
    logits = tl.load(scores + sentence * n * n + cells, inside, other=0.0)
    logits += tl.where(_edges(i[:, None], j[None, :], length), message, 0.0)
    tl.store(out + sentence * n * n + cells, tl.where(linear != 0, message, logits), inside)


def _tiled_step(
    source: Tensor, scores: Tensor | None, factors: Tensor, lengths: Tensor, config: tuning.Config
) -> Tensor:
    """The logits that follow the logits `source`; with no `scores`, the message for Q = source."""
    batch, n, _, rank = factors.shape
    source, linear, side = packed(source), int(scores is None), tiles(n, config.tile)
    gathered, out = factors.new_empty(batch, n, 3, rank), source.new_empty(source.shape)
    grid = (batch, side, tiles(rank, config.depth))
    launch(_gather, grid, config, rank, source, factors, lengths, gathered, n, linear)
    tensors = (source, source if scores is None else scores, factors, lengths, gathered, out)
    launch(_update, (batch, side, side), config, rank, *tensors, n, linear)
    return out


def forward(
    scores: Tensor, factors: Tensor, lengths: Tensor, steps: int, config: tuning.Config
) -> Tensor:
    """The logits, computed with a given launch configuration."""
    scores, factors, lengths = packed(scores), packed(factors), packed(lengths.long())
    batch, n, _, rank = factors.shape
    if config.resident:
        out = scores.new_empty(scores.shape)
        launch(_resident, (batch,), config, rank, scores, factors, lengths, out, n, steps)
        return out
    logits = scores
    for _ in range(steps):
        logits = _tiled_step(logits, scores, factors, lengths, config)
    return logits


def _factor_grads(factors: Tensor, qs: list[Tensor], grads: list[Tensor]) -> Tensor:
    """The gradient of sum_t <grads[t], M(qs[t])>, in matrix products of the factors' dtype."""
    a, b, c, d, e, f, g = factors.unbind(2)
    total = torch.zeros_like(factors, dtype=torch.float32)
    da, db, dc, dd, de, df, dg = total.unbind(2)
    own, reverse = torch.zeros_like(qs[0]), torch.zeros_like(qs[0])  # minus their gradients
    for q, grad in zip(qs, grads, strict=True):
        own.addcmul_(grad, q)
        reverse.addcmul_(grad, q.mT)
        q, grad = q.to(factors.dtype), grad.to(factors.dtype)
        qb, gb, qc, gc, qg, ge = q @ b, grad @ b, q.mT @ c, grad.mT @ c, q @ g, grad.mT @ e
        da += qb * gb
        db += grad.mT @ (a * qb) + q.mT @ (a * gb)
        dc += grad @ (d * qc) + q @ (d * gc)
        dd += qc * gc
        de += grad @ (f * qg)
        df += qg * ge
        dg += q.mT @ (f * ge)
    own, reverse = own.to(factors.dtype), reverse.to(factors.dtype)
    reverse_f = reverse @ f
    da -= own @ (b * b)
    db -= 2 * b * (own.mT @ a)
    dc -= 2 * c * (own @ d)
    dd -= own.mT @ (c * c)
    de -= g * reverse_f
    df -= reverse.mT @ (e * g)
    dg -= e * reverse_f
    return total.to(factors.dtype)


def backward(
    grad: Tensor, scores: Tensor, factors: Tensor, lengths: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """The gradients of the scores and the factors."""
    n, lengths = scores.shape[1], packed(lengths.long())
    config = tuning.general("low_rank", factors.dtype)
    real = torch.arange(n, device=scores.device) < lengths[:, None]
    factors = packed(factors.masked_fill(~real[:, :, None, None], 0))
    # Reversing every edge swaps siblings with co-parents and grandchildren with grandparents, so
    # the adjoint is the same message on the transposed graph with the factors d c b a g f e.
    mirrored = packed(torch.cat([factors[:, :, :4].flip(2), factors[:, :, 4:].flip(2)], 2))
    score_grad, qs, grads = mean_field.unroll(
        grad,
        scores,
        edge_mask(lengths, n),
        steps,
        message=lambda q: _tiled_step(q, None, factors, lengths, config),
        adjoint=lambda g: _tiled_step(g.mT, None, mirrored, lengths, config).mT,
    )
    return score_grad, _factor_grads(factors, qs, grads)


@torch.library.custom_op("srlfast::low_rank_mfvi", mutates_args=())
def _operator(scores: Tensor, factors: Tensor, lengths: Tensor, steps: int) -> Tensor:
    config = tuning.default("low_rank", factors.dtype, scores.shape[1])
    return forward(scores, factors, lengths, steps, config)


register(
    _operator, torch.library.custom_op("srlfast::low_rank_mfvi_backward", backward, mutates_args=())
)


def low_rank_mfvi(scores: Tensor, factors: Tensor, lengths: Tensor, steps: int) -> Tensor:
    """`reference.low_rank_mfvi`, fused. `scores` is fp32; products take the factors' dtype."""
    batch, n = scores.shape[:2]
    expect("scores", scores, (batch, n, n), torch.float32)
    expect("factors", factors, (batch, n, 7, factors.shape[-1]), *DTYPES)
    expect("lengths", lengths, (batch,), torch.int64, torch.int32)
    if steps <= 0 or scores.numel() == 0:
        return scores
    logits: Tensor = _operator(scores, factors, lengths, steps)
    return logits
