"""Span-graph decoding in Numba: the best set of arguments that do not overlap (Jia et al.)."""

import math

import numpy as np

from srlfast.kernels.cpu.jit import compiled
from srlfast.support.arrays import Floats, Ints


@compiled
def best_spans(edges: Floats, spans: Ints, predicate: int, n: int) -> Ints:
    """The candidates, in text order, whose logits have the largest sum with no word shared.

    `spans` is [m, 2] (start, exclusive end), sorted by start, with empty ones as padding. None
    that covers the predicate is chosen. The time is O(n + m).
    """
    best = np.zeros(n + 1)  # the best sum from each word on
    taken = np.full(n, -1, np.int64)  # the candidate that starts on each word in that sum
    candidate = len(spans) - 1
    for word in range(n - 1, -1, -1):
        best[word] = best[word + 1]
        while candidate >= 0:
            start, end = spans[candidate, 0], spans[candidate, 1]
            if start < end and start < word:
                break
            usable = start < end <= n and not start <= predicate < end
            if usable and edges[candidate] + best[end] > best[word]:
                best[word], taken[word] = edges[candidate] + best[end], candidate
            candidate -= 1
    chosen, count, word = np.empty(n, np.int64), 0, 0
    while word < n:
        if taken[word] < 0:
            word += 1
        else:
            chosen[count] = taken[word]
            count, word = count + 1, spans[taken[word], 1]
    return chosen[:count]


@compiled
def decode_span_rows(
    edges: Floats, labels: Floats, spans: Ints, predicates: Ints, lengths: Ints
) -> tuple[Ints, Floats]:
    """Decode a batch of rows into [spans, 4] (row, start, end, role) and p(edge) p(role)."""
    found = np.empty((lengths.sum(), 4), np.int64)
    scores = np.empty(lengths.sum(), np.float32)
    total = 0
    for row in range(len(edges)):
        for column in best_spans(edges[row], spans[row], predicates[row], lengths[row]):
            role = labels[row, column].argmax()
            found[total, 0], found[total, 1:3], found[total, 3] = row, spans[row, column], role
            scores[total] = math.exp(labels[row, column, role]) / (
                1 + math.exp(-edges[row, column])
            )
            total += 1
    return found[:total], scores[:total]
