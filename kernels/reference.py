"""Mean-field inference in plain PyTorch: the reference for the kernels, and what ONNX exports.

Axes: `batch` sentences, `n` positions (Root first), `r` the rank or second-order width. Edge
matrices are [batch, n, n], head -> dependent. `lengths` counts positions, Root included. Each
function returns the logits after `steps` updates, in the dtype of `scores`; an edge that is
masked keeps its first-order score.
"""

import torch
from torch import Tensor


def edge_mask(lengths: Tensor, n: int) -> Tensor:
    """[batch, n, n]: the edges that may exist. No self-loop, no padding, and none into Root."""
    positions = torch.arange(n, device=lengths.device)
    real = positions < lengths[:, None]
    allowed = (positions[:, None] != positions) & (positions > 0)
    return real[:, :, None] & real[:, None, :] & allowed


def low_rank_mfvi(scores: Tensor, factors: Tensor, lengths: Tensor, steps: int) -> Tensor:
    """Zhou et al.'s equation 10 in O(n^2 r), for `factors` [batch, n, 7, r] = a to g in

    sib(i,j,k) = sum_r a[i] b[j] b[k],  cop = sum_r c[i] d[j] c[k],  grd = sum_r e[i] f[j] g[k].
    """
    a, b, c, d, e, f, g = factors.to(scores.dtype).unbind(2)
    mask = edge_mask(lengths, scores.shape[1]).to(scores.dtype)
    # The products below sum over every k. These are the terms k = i and k = j, to take back out.
    own = a @ (b * b).transpose(1, 2) + (c * c) @ d.transpose(1, 2)
    reverse = (e * g) @ f.transpose(1, 2)
    logits = scores
    for _ in range(steps):
        q = logits.sigmoid() * mask
        q_t = q.transpose(1, 2)
        message = (
            (a * (q @ b)) @ b.transpose(1, 2)
            + c @ (d * (q_t @ c)).transpose(1, 2)
            + e @ (f * (q @ g)).transpose(1, 2)
        )
        logits = scores + (message - q * own - q_t * reverse) * mask
    return logits


def triaffine(first: Tensor, second: Tensor, third: Tensor, weight: Tensor) -> Tensor:
    """Equation 6: s[b,i,j,k] = sum weight[x,y,z] first[b,i,x] [second;1][b,j,y] [third;1][b,k,z].

    The inputs are [batch, n, r] and `weight` is [r, r + 1, r + 1].
    """
    ones = torch.ones_like(first[..., :1])
    second, third = torch.cat([second, ones], -1), torch.cat([third, ones], -1)
    per_head = (first @ weight.flatten(1)).reshape(*first.shape[:2], *weight.shape[1:])
    return second[:, None] @ per_head @ third[:, None].transpose(2, 3)


def second_order_scores(vectors: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Equations 7 to 9 as three [batch, i, j, k] tensors, mirrored from their upper triangles.

    `vectors` is [batch, n, 3, r] (head, modifier, grandchild) and `weights` [3, r, r + 1, r + 1]
    (sibling, co-parent, grandchild).
    """
    head, modifier, grandchild = vectors.unbind(2)
    positions = torch.arange(vectors.shape[1], device=vectors.device)
    upper = positions[:, None] <= positions
    sib = triaffine(head, modifier, modifier, weights[0])
    cop = triaffine(head, modifier, head, weights[1])
    grd = triaffine(head, modifier, grandchild, weights[2])
    sib = torch.where(upper, sib, sib.transpose(2, 3))  # sib(i,j,k) = sib(i,k,j), from j <= k
    cop = torch.where(upper[:, None], cop, cop.transpose(1, 3))  # cop(i,j,k) = cop(k,j,i), i <= k
    return sib, cop, grd


def dense_mfvi(
    scores: Tensor, sib: Tensor, cop: Tensor, grd: Tensor, lengths: Tensor, steps: int
) -> Tensor:
    """Equation 10 on second-order scores that are written out, [batch, i, j, k]."""
    positions = torch.arange(scores.shape[1], device=scores.device)
    mask = edge_mask(lengths, scores.shape[1]).to(scores.dtype)
    other = positions[:, None] != positions
    third = (other[:, None] & other).to(scores.dtype)  # [i, j, k]: k != i, j
    sib, cop, grd = sib * third, cop * third, grd * third
    logits = scores
    for _ in range(steps):
        q = logits.sigmoid() * mask
        # M[i,j] = sum_k Q[i,k] sib(i,j,k) + Q[k,j] cop(i,j,k) + Q[j,k] grd(i,j,k)
        message = q[:, :, None] * sib + q.transpose(1, 2)[:, None] * cop + q[:, None] * grd
        logits = scores + message.sum(3) * mask
    return logits


def triaffine_mfvi(
    scores: Tensor, vectors: Tensor, weights: Tensor, lengths: Tensor, steps: int
) -> Tensor:
    """Equations 6 to 10 as the paper has them. See `second_order_scores` for the shapes."""
    parts = second_order_scores(vectors.to(scores.dtype), weights.to(scores.dtype))
    return dense_mfvi(scores, *parts, lengths, steps)


def span_mfvi(scores: Tensor, a: Tensor, b: Tensor, c: Tensor, mask: Tensor, steps: int) -> Tensor:
    """Jia et al.'s sibling inference, with sib(p,s,t) = sum_r a[p] b[min(s,t)] c[max(s,t)].

    `scores` and the boolean `mask` are [batch, n, m], predicate -> candidate span, with the
    candidates in (start, end) order. `a` is [batch, n, r]; `b` and `c` are [batch, m, r].
    """
    # [batch, n, 1, r] and twice [batch, 1, m, r]
    a, b, c = (x.to(scores.dtype) for x in (a[:, :, None], b[:, None], c[:, None]))
    keep = mask.to(scores.dtype)
    logits = scores
    for _ in range(steps):
        q = (logits.sigmoid() * keep)[..., None]
        qb, qc = q * b, q * c
        before = qb.cumsum(2) - qb  # sum over t < s
        after = qc.sum(2, keepdim=True) - qc.cumsum(2)  # sum over t > s
        logits = scores + (a * (c * before + b * after)).sum(3) * keep
    return logits
