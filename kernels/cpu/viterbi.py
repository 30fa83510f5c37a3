"""Word-graph decoding in Numba: the conflict check and constrained Viterbi (Zhou et al., 5).

A schema arrives as `table`, [roles, 4]: each role's label as single, first, inner and last word
of a span, or -1 where the word gets no edge. Spans are (start, exclusive end, role). None covers
the predicate.
"""

import math

import numpy as np
from numpy.typing import NDArray

from srlfast.kernels.cpu.jit import compiled, inlined, kernel
from srlfast.support.arrays import Bools, Floats, Ints

SINGLE, FIRST, INNER, LAST = range(4)
CONFLICTS, ALWAYS, NEVER = range(3)


@inlined
def log_sigmoid(logit: float) -> float:
    return min(logit, 0.0) - math.log1p(math.exp(-abs(logit)))


@compiled
def read_spans(tags: Ints, predicate: int, table: Ints, spans: Ints) -> tuple[int, bool]:
    """Write the well-formed spans of one label (or -1) per word; return (count, no conflict)."""
    n, count, legal, start = len(tags), 0, True, 0
    per_role = max(table[0, SINGLE], table[0, FIRST], table[0, INNER], table[0, LAST]) + 1
    while start < n:
        if tags[start] < 0 or start == predicate:
            start += 1
            continue
        role = tags[start] // per_role
        end = start + 1 if tags[start] == table[role, SINGLE] else start
        if tags[start] == table[role, FIRST]:
            for word in range(start + 1, predicate if start < predicate else n):
                if tags[word] == table[role, LAST]:
                    end = word + 1
                if tags[word] != table[role, INNER]:
                    break
        if end > start:
            spans[count, 0], spans[count, 1], spans[count, 2] = start, end, role
            count += 1
        else:
            legal = False
        start = max(end, start + 1)
    return count, legal


@kernel
def viterbi(
    edges: Floats,
    labels: Floats,
    places: Ints,
    n: int,
    predicate: int,
    table: Ints,
    spans: Ints,
    opened: NDArray[np.float64],
    back: Ints,
) -> int:
    """Write the spans that maximise the sum of log p' (equation 14); return their count.

    Against no edge, a word's edge gains its logit + log p(label). `places` has each word's row of
    `labels`, or -1 if it gets no edge. Each role has its own open state, where the paper shares one
    `I`, so that a span cannot change role midway. With no transition table the time is O(n roles).
    """
    # `opened` has the best score so far inside a span of each role. `back` has where that span
    # began, and then the start and role of the span that ends on each word.
    roles, closed = len(table), 0.0  # the best score so far with no span open
    opened_at, starts, ending = back[0], back[1], back[2]
    for word in range(n):
        starts[word] = -1
        if word == 0 or word == predicate:
            for role in range(roles):
                opened[role] = -np.inf
        edge, place, best = edges[word], places[word], closed
        if word == predicate or place < 0:
            for role in range(roles if table[0, INNER] >= 0 else 0):
                opened[role] = -np.inf
            continue
        for role in range(roles):
            single = closed + edge + labels[place, table[role, SINGLE]]
            if single > best:
                best, starts[word], ending[word] = single, word, role
            last = opened[role] + edge + labels[place, table[role, LAST]]
            if last > best:
                best, starts[word], ending[word] = last, opened_at[role], role
            inner = table[role, INNER]
            opened[role] += 0.0 if inner < 0 else edge + labels[place, inner]
            first = closed + edge + labels[place, table[role, FIRST]]
            if first > opened[role]:
                opened[role], opened_at[role] = first, word
        closed = best
    count, word = 0, n - 1
    while word >= 0:
        if starts[word] >= 0:
            spans[count, 0], spans[count, 1], spans[count, 2] = starts[word], word + 1, ending[word]
            count += 1
            word = starts[word]
        word -= 1
    return count


def decode_word_rows(
    edges: Floats,
    labels: Floats,
    predicates: Ints,
    lengths: Ints,
    table: Ints,
    mode: int,
    labelled: Bools | None = None,
) -> tuple[Ints, Floats]:
    """Decode a batch of rows into [spans, 4] (row, start, end, role) and each span's score.

    The score is the lower p' of the span's two boundary edges. The arrays are as in `Rows`.
    """
    cells = np.ones(edges.shape, np.bool_) if labelled is None else labelled
    places = cells.cumsum(dtype=np.int64).reshape(edges.shape) * cells - 1
    labels = labels.reshape(-1, labels.shape[-1])
    # Made here, since Numba takes seconds to compile NumPy's constructors.
    found, scores = np.empty((edges.size, 4), np.int64), np.empty(edges.size, np.float32)
    spans, opened = np.empty((edges.shape[1], 3), np.int64), np.empty(len(table))
    back = np.empty((4, max(len(table), edges.shape[1])), np.int64)
    total = _decode(
        edges, labels, places, predicates, lengths, table, mode, found, scores, spans, opened, back
    )
    return found[:total], scores[:total]


@compiled
def _decode(
    edges: Floats,
    labels: Floats,
    places: Ints,
    predicates: Ints,
    lengths: Ints,
    table: Ints,
    mode: int,
    found: Ints,
    scores: Floats,
    spans: Ints,
    opened: NDArray[np.float64],
    back: Ints,
) -> int:
    total, tags = 0, back[3]
    for row in range(len(edges)):
        n, predicate, count, legal = lengths[row], predicates[row], 0, False
        if mode != ALWAYS:
            for word in range(n):
                tag, best, place = -1, -np.inf, places[row, word]
                for label in range(labels.shape[1] if edges[row, word] > 0 and place >= 0 else 0):
                    if labels[place, label] > best:
                        tag, best = label, labels[place, label]
                tags[word] = tag
            count, legal = read_spans(tags[:n], predicate, table, spans)
        if not legal and mode != NEVER:
            count = viterbi(
                edges[row], labels, places[row], n, predicate, table, spans, opened, back
            )
        for span in range(count):
            start, end, role = spans[span, 0], spans[span, 1], spans[span, 2]
            left, right = (SINGLE, SINGLE) if end - start == 1 else (FIRST, LAST)
            opening = log_sigmoid(edges[row, start]) + labels[places[row, start], table[role, left]]
            closing = (
                log_sigmoid(edges[row, end - 1]) + labels[places[row, end - 1], table[role, right]]
            )
            found[total, 0], found[total, 1], found[total, 2] = row, start, end
            found[total, 3], scores[total] = role, math.exp(min(opening, closing))
            total += 1
    return total
