"""Fused triaffine scoring and mean-field inference: `reference.triaffine_mfvi`.

Each part of Zhou et al.'s equation 10 has an anchor, the word that its two edges share. With the
weight contracted with the anchor's vector, the part's scores are a bilinear form in the other two:

    S[u,v] = left[u] @ form[anchor] @ right[v]

    part         anchor  left       right       pairs    reads Q        adds to M
    sibling      head i  modifier   modifier    u < v    Q[anchor, :]   M[anchor, :]
    co-parent    word j  head       head        u < v    Q[:, anchor]   M[:, anchor]
    grandchild   word j  head       grandchild  u != v   Q[anchor, v]   M[u, anchor]

The first two are mirrored, so each of their scores sends a message both ways. The forms are made
once for a chunk of sentences, which then goes through every step. S exists only as tiles on the
chip. `width` is r + 1 rounded up.
"""

from functools import partial

import torch
from torch import Tensor

import triton
import triton.language as tl
from srlfast.kernels.reference import edge_mask
from srlfast.kernels.triton import mean_field, tuning
from srlfast.kernels.triton.launch import DTYPES, expect, launch, packed, register, tiles
from srlfast.kernels.triton.tile_ops import add_to, dot, pair_product

CHUNK_BYTES = 256 << 20  # the most that the forms take, unless one sentence alone needs more
_WIDTH_STEP = 32  # a multiple of every configuration's depth
# For each part, its anchor, left and right among (head, modifier, grandchild)
_ROLES = ((0, 1, 1), (1, 0, 0), (1, 0, 2))


@triton.jit(do_not_specialize=["n", "adjoint"])
def _messages(
    q: tl.tensor,
    vectors: tl.tensor,
    forms: tl.tensor,
    lengths: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    adjoint: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns one part of one anchor: it reduces n x n scores on the chip to n messages.

    `adjoint` sends the grandchild's message the other way. The other two are symmetric.
    """
    word, words, part = tl.program_id(0).to(tl.int64), tl.num_programs(0), tl.program_id(1)
    sentence, anchor = word // n, word % n
    length = tl.minimum(tl.load(lengths + sentence).to(tl.int32), n)
    if anchor >= length:
        return
    mirrored = part < 2
    left = vectors + (tl.where(part == 0, 1, 0) * words + sentence * n) * RANK
    right = vectors + (tl.where(mirrored, 1 - part, 2) * words + sentence * n) * RANK
    form = forms + (part * words + word) * (RANK * RANK)
    reads_row = (part == 0) | ((part == 2) & (adjoint == 0))
    writes_row = (part == 0) | ((part == 2) & (adjoint != 0))
    q += sentence * n * n + anchor * tl.where(reads_row, n, 1)
    out += (part * words + sentence * n) * n + anchor * tl.where(writes_row, n, 1)
    q_stride, out_stride = tl.where(reads_row, 1, n), tl.where(writes_row, 1, n)
    # How many positions receive on each side: none on one side of the grandchild's scores
    left_end = tl.where(mirrored | (adjoint == 0), length, 0)
    right_end = tl.where(mirrored | (adjoint != 0), length, 0)
    depth = tl.arange(0, DEPTH)
    # Five products cover r = 150. Unrolled, they leave the loop over z to be pipelined.
    unroll: tl.constexpr = 1 if vectors.dtype.element_ty == tl.float32 else 5
    for first in range(0, length, TILE):
        u = first + tl.arange(0, TILE)
        for second in range(tl.where(mirrored, first, 0), length, TILE):
            v = second + tl.arange(0, TILE)
            real_u, real_v = u < length, v < length
            scores = tl.full((TILE, TILE), 0, tl.float32)
            for z in range(0, RANK, DEPTH):
                inner = tl.full((TILE, DEPTH), 0, tl.float32)
                for y in tl.range(0, RANK, DEPTH, loop_unroll_factor=unroll):
                    x = tl.load(left + y + (u[:, None] * RANK + depth), real_u[:, None], other=0.0)
                    block = tl.load(form + y * RANK + z + (depth[:, None] * RANK + depth))
                    inner = dot(x, block, inner)
                w = tl.load(right + z + (v * RANK + depth[:, None]), real_v[None, :], other=0.0)
                scores = dot(inner.to(w.dtype), w, scores)
            # u = v is one of k = i, j. The other is the anchor, where Q is zero.
            scores = tl.where(tl.where(mirrored, u[:, None] < v, u[:, None] != v), scores, 0.0)
            q_u = tl.load(q + u * q_stride, real_u, other=0.0)
            q_v = tl.load(q + v * q_stride, real_v, other=0.0)
            add_to(out + u * out_stride, tl.sum(scores * q_v, 1), u < left_end)
            add_to(out + v * out_stride, tl.sum(scores * q_u[:, None], 0), v < right_end)


@triton.jit(do_not_specialize=["n", "terms", "order"])
def _pair_sums(
    left: tl.tensor,
    right: tl.tensor,
    vectors: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    terms: tl.tensor,
    order: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One program owns a block of out[u, anchor] = sum_v dS[u,v] vectors[v]. dS stays on chip."""
    word = tl.program_id(0).to(tl.int64)
    sentence, anchor = word // n, word % n
    first, columns = tl.program_id(1) * TILE, tl.program_id(2) * DEPTH + tl.arange(0, DEPTH)
    left, right = left + word * terms * n, right + word * terms * n
    vectors += sentence * n * RANK
    total = pair_product(left, right, vectors, first, columns, n, terms, order, RANK, TILE, DEPTH)
    u = first + tl.arange(0, TILE)[:, None]
    tl.store(out + ((sentence * n + u) * n + anchor) * RANK + columns, total, u < n)


def _pad(vectors: Tensor, weights: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """[3, batch, n, width] as [vector; 1; 0...], zero on padding; and [3, anchor, left, right]."""
    batch, n, _, rank = vectors.shape
    width = tiles(rank + 1, _WIDTH_STEP) * _WIDTH_STEP
    wide = vectors.new_zeros(3, batch, n, width)
    wide[..., :rank] = vectors.permute(2, 0, 1, 3)
    wide[..., rank].fill_(1)
    wide.masked_fill_((torch.arange(n, device=wide.device) >= lengths[:, None])[..., None], 0)
    cubes = weights.new_zeros(3, width, width, width)
    cubes[0, :rank, : rank + 1, : rank + 1] = weights[0]
    cubes[1:, : rank + 1, :rank, : rank + 1] = weights[1:].transpose(1, 2)
    return wide, cubes


def _chunks(vectors: Tensor) -> list[slice]:
    """Runs of sentences of about equal size whose forms fit `CHUNK_BYTES`."""
    _, batch, n, width = vectors.shape
    most = max(CHUNK_BYTES // (3 * n * width * width * vectors.element_size()), 1)
    size = tiles(batch, tiles(batch, most))
    return [slice(start, start + size) for start in range(0, batch, size)]


def _contract(vectors: Tensor, cubes: Tensor) -> Tensor:
    """The forms, [3, batch, n, width, width]."""
    anchors = torch.stack([vectors[anchor] for anchor, _, _ in _ROLES])
    return (anchors.flatten(1, 2) @ cubes.flatten(2)).view(*vectors.shape, -1)


def _message(
    vectors: Tensor, forms: Tensor, lengths: Tensor, config: tuning.Config, adjoint: bool, q: Tensor
) -> Tensor:
    _, batch, n, width = vectors.shape
    parts = q.new_zeros(3, batch, n, n)
    tensors = (packed(q), vectors, forms, packed(lengths), parts)
    launch(_messages, (batch * n, 3), config, width, *tensors, n, int(adjoint))
    return parts.sum(0)


def forward(
    scores: Tensor,
    vectors: Tensor,
    weights: Tensor,
    lengths: Tensor,
    steps: int,
    config: tuning.Config,
) -> Tensor:
    """The logits, computed with a given launch configuration."""
    lengths = lengths.long()
    vectors, cubes = _pad(vectors, weights, lengths)
    mask, logits = edge_mask(lengths, scores.shape[1]), scores.new_empty(scores.shape)
    for chunk in _chunks(vectors):
        some = packed(vectors[:, chunk])
        message = partial(_message, some, _contract(some, cubes), lengths[chunk], config, False)
        logits[chunk] = mean_field.iterate(scores[chunk], mask[chunk], steps, message)
        del message  # frees these forms before the next are made
    return logits


def _pair_sum(left: list[Tensor], right: list[Tensor], vectors: Tensor, order: int) -> Tensor:
    """[batch, u, anchor * width]: `tile_ops.pair_product` of terms that are [batch, anchor, n]."""
    batch, n, width = vectors.shape
    config = tuning.general("triaffine_gradient", vectors.dtype)
    terms = [packed(torch.stack(side, 2).to(vectors.dtype)) for side in (left, right)]
    out = vectors.new_empty(batch, n, n * width)
    grid = (batch * n, tiles(n, config.tile), width // config.depth)
    launch(_pair_sums, grid, config, width, *terms, packed(vectors), out, n, len(left), order)
    return out


def _backward_chunk(
    grad: Tensor,
    scores: Tensor,
    vectors: Tensor,
    cubes: Tensor,
    lengths: Tensor,
    steps: int,
    vector_grads: Tensor,
    cube_grads: Tensor,
) -> Tensor:
    """Return the gradient of the scores, and add to `vector_grads` and `cube_grads`."""
    _, batch, n, width = vectors.shape
    forms = _contract(vectors, cubes)
    send = partial(_message, vectors, forms, lengths, tuning.default("triaffine", cubes.dtype, n))
    score_grad, qs, grads = mean_field.unroll(
        grad, scores, edge_mask(lengths, n), steps, partial(send, False), partial(send, True)
    )
    qs_t, grads_t = [q.mT for q in qs], [g.mT for g in grads]
    # For each part, dS[anchor,u,v] = sum_t at_u[t][anchor,u] at_v[t][anchor,v], and its order
    pairs = ((grads + qs, qs + grads, 1), (grads_t + qs_t, qs_t + grads_t, 1), (grads_t, qs, 0))
    for part, (at_u, at_v, order) in enumerate(pairs):
        anchor, left, right = _ROLES[part]
        sums = _pair_sum(at_u, at_v, vectors[right], order)
        vector_grads[left] += sums @ forms[part].mT.flatten(1, 2)
        del sums
        sums = _pair_sum(at_v, at_u, vectors[left], -order)
        vector_grads[right] += sums @ forms[part].flatten(1, 2)
        form_grads = (sums.mT @ vectors[right]).view(batch * n, width * width)
        vector_grads[anchor] += (form_grads @ cubes[part].flatten(1).T).view(batch, n, width)
        cube_grads[part] += (vectors[anchor].flatten(0, 1).T @ form_grads).view_as(cubes[part])
        del sums, form_grads
    return score_grad


def backward(
    grad: Tensor, scores: Tensor, vectors: Tensor, weights: Tensor, lengths: Tensor, steps: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of the scores, the vectors and the weights."""
    rank, lengths = vectors.shape[3], lengths.long()
    wide, cubes = _pad(vectors, weights, lengths)
    score_grad = scores.new_empty(scores.shape)
    wide_grads, cube_grads = scores.new_zeros(wide.shape), scores.new_zeros(cubes.shape)
    for chunk in _chunks(wide):
        inputs = (scores[chunk], packed(wide[:, chunk]), cubes, lengths[chunk], steps)
        score_grad[chunk] = _backward_chunk(grad[chunk], *inputs, wide_grads[:, chunk], cube_grads)
    vector_grads, weight_grads = vectors.new_empty(vectors.shape), weights.new_empty(weights.shape)
    vector_grads.copy_(wide_grads[..., :rank].permute(1, 2, 0, 3))
    weight_grads[0] = cube_grads[0, :rank, : rank + 1, : rank + 1]
    weight_grads[1:] = cube_grads[1:, : rank + 1, :rank, : rank + 1].transpose(1, 2)
    return score_grad, vector_grads, weight_grads


@torch.library.custom_op("srlfast::triaffine_mfvi", mutates_args=())
def _operator(
    scores: Tensor, vectors: Tensor, weights: Tensor, lengths: Tensor, steps: int
) -> Tensor:
    config = tuning.default("triaffine", vectors.dtype, scores.shape[1])
    with torch.autocast(scores.device.type, enabled=False):
        return forward(scores, vectors, weights, lengths, steps, config)


register(
    _operator,
    torch.library.custom_op("srlfast::triaffine_mfvi_backward", backward, mutates_args=()),
)


def triaffine_mfvi(
    scores: Tensor, vectors: Tensor, weights: Tensor, lengths: Tensor, steps: int
) -> Tensor:
    """`reference.triaffine_mfvi`, fused. `scores` is fp32; products take the vectors' dtype."""
    (batch, n), rank = scores.shape[:2], vectors.shape[-1]
    expect("scores", scores, (batch, n, n), torch.float32)
    expect("vectors", vectors, (batch, n, 3, rank), *DTYPES)
    expect("weights", weights, (3, rank, rank + 1, rank + 1), *DTYPES)
    expect("lengths", lengths, (batch,), torch.int64, torch.int32)
    if steps <= 0 or scores.numel() == 0:
        return scores
    logits: Tensor = _operator(scores, vectors, weights.to(vectors.dtype), lengths, steps)
    return logits
