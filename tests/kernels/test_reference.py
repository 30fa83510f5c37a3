"""The references against loops over every triple, written from the papers' equations."""

from collections.abc import Callable
from itertools import permutations, product

import pytest
import torch
from torch import Tensor

from srlfast.kernels import reference

LENGTHS, N, RANK = [5, 3, 2, 1], 5, 3


def normal(*shape: int) -> Tensor:
    generator = torch.Generator().manual_seed(sum(shape))
    return 0.7 * torch.randn(shape, generator=generator, dtype=torch.float64)


def equation_10(
    scores: Tensor, length: int, steps: int, parts: Callable[[int, int, int], tuple[Tensor, ...]]
) -> Tensor:
    """Zhou et al.'s inference for one sentence. `parts` gives sib, cop and grd of (i, j, k)."""
    edges = [(i, j) for i, j in permutations(range(length), 2) if j != 0]
    logits = scores
    for _ in range(steps):
        q = torch.zeros_like(scores)
        for edge in edges:
            q[edge] = logits[edge].sigmoid()
        logits = scores.clone()
        for (i, j), k in product(edges, range(length)):
            if k not in (i, j):
                sib, cop, grd = parts(i, j, k)
                logits[i, j] += q[i, k] * sib + q[k, j] * cop + q[j, k] * grd
    return logits


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("sentence", range(len(LENGTHS)))
def test_low_rank_matches_the_triple_loop(sentence: int, steps: int) -> None:
    scores, factors = normal(len(LENGTHS), N, N), normal(len(LENGTHS), N, 7, RANK)
    a, b, c, d, e, f, g = factors[sentence].unbind(1)

    def parts(i: int, j: int, k: int) -> tuple[Tensor, ...]:
        return (a[i] * b[j]) @ b[k], (c[i] * d[j]) @ c[k], (e[i] * f[j]) @ g[k]

    found = reference.low_rank_mfvi(scores, factors, torch.tensor(LENGTHS), steps)[sentence]
    expected = equation_10(scores[sentence], LENGTHS[sentence], steps, parts)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("sentence", range(len(LENGTHS)))
def test_triaffine_matches_the_triple_loop(sentence: int, steps: int) -> None:
    scores, vectors = normal(len(LENGTHS), N, N), normal(len(LENGTHS), N, 3, RANK)
    weights, one = normal(3, RANK, RANK + 1, RANK + 1), torch.ones(1, dtype=torch.float64)
    head, modifier, grandchild = vectors[sentence].unbind(1)

    def equation_6(part: int, first: Tensor, second: Tensor, third: Tensor) -> Tensor:
        second, third = torch.cat([second, one]), torch.cat([third, one])
        return (weights[part] * first[:, None, None] * second[:, None] * third).sum()

    def parts(i: int, j: int, k: int) -> tuple[Tensor, ...]:
        return (
            equation_6(0, head[i], modifier[min(j, k)], modifier[max(j, k)]),
            equation_6(1, head[min(i, k)], modifier[j], head[max(i, k)]),
            equation_6(2, head[i], modifier[j], grandchild[k]),
        )

    found = reference.triaffine_mfvi(scores, vectors, weights, torch.tensor(LENGTHS), steps)
    expected = equation_10(scores[sentence], LENGTHS[sentence], steps, parts)
    torch.testing.assert_close(found[sentence], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("m", [1, 2, 7])
def test_span_matches_the_triple_loop(m: int, steps: int) -> None:
    scores, a = normal(2, 3, m), normal(2, 3, RANK)
    b, c = normal(2, 2, m, RANK)
    mask = torch.arange(scores.numel()).view_as(scores) % 5 != 3
    expected = scores
    for _ in range(steps):
        q, expected = expected.sigmoid(), scores.clone()
        for x, p, (s, t) in product(range(2), range(3), permutations(range(m), 2)):
            if mask[x, p, s] and mask[x, p, t]:
                sibling = (a[x, p] * b[x, min(s, t)]) @ c[x, max(s, t)]
                expected[x, p, s] += q[x, p, t] * sibling
    found = reference.span_mfvi(scores, a, b, c, mask, steps)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-12)
