"""Device functions that the kernels share."""

import triton
import triton.language as tl


@triton.jit
def dot(left: tl.tensor, right: tl.tensor, total: tl.tensor) -> tl.tensor:
    """total + left @ right on tensor cores, in fp32. `total` may be None."""
    if left.dtype == tl.float32:
        return tl.dot(left, right, total, input_precision="tf32x3")  # one TF32 keeps only 10 bits
    else:
        return tl.dot(left, right, total)


@triton.jit
def sigmoid(logits: tl.tensor) -> tl.tensor:
    """The exponent is kept negative: the logits of given predicates would overflow it."""
    small = tl.exp(-tl.abs(logits))
    return tl.where(logits >= 0, 1.0, small) / (1 + small)


@triton.jit
def add_to(pointers: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    """Add to memory that only this program touches, in a fixed order and so without atomics."""
    tl.store(pointers, tl.load(pointers, mask, other=0.0) + values, mask)
    tl.debug_barrier()  # another thread may be the next to read these addresses


@triton.jit
def pair_product(
    left: tl.tensor,
    right: tl.tensor,
    vectors: tl.tensor,
    first: tl.tensor,
    columns: tl.tensor,
    size: tl.tensor,
    terms: tl.tensor,
    order: tl.tensor,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tl.tensor:
    """[TILE, DEPTH]: sum_v D[u,v] vectors[v, columns], for the tile of u that starts at `first`.

    D[u,v] = sum_t left[t,u] right[t,v] is the gradient of one slice of the second-order scores,
    built a tile at a time from two [terms, size] matrices. `order` keeps v > u when it is 1,
    v < u when it is -1, and both when it is 0.
    """
    u = first + tl.arange(0, TILE)
    total = tl.full((TILE, DEPTH), 0, tl.float32)
    begin = tl.where(order > 0, first, 0)
    end = tl.where(order < 0, first + 1, size)
    for second in range(begin, end, TILE):
        v = second + tl.arange(0, TILE)
        pairs = tl.full((TILE, TILE), 0, tl.float32)
        for term in tl.range(0, terms, 16, num_stages=1):
            t = term + tl.arange(0, 16)
            x = tl.load(left + t * size + u[:, None], (t < terms) & (u < size)[:, None], other=0.0)
            y = tl.load(right + t[:, None] * size + v, (t < terms)[:, None] & (v < size), other=0.0)
            pairs = dot(x, y, pairs)
        gap = v - u[:, None]
        pairs = tl.where((gap != 0) & (gap * order >= 0), pairs, 0.0)
        inside = (v < size)[:, None] & (columns < RANK)
        z = tl.load(vectors + v[:, None] * RANK + columns, inside, other=0.0)
        total = dot(pairs.to(z.dtype), z, total)
    return total
