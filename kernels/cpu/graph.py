"""The word graph above the encoder: edge scores, low-rank mean field, and the labeller."""

from typing import Any

from numpy.typing import NDArray

from srlfast.core.spec import ARC_RANK, ARC_REACH, CERTAIN, LABEL_DISTANCES, PREDICATE, UNDECIDED
from srlfast.kernels.cpu.dense import (
    GELU_AND_FEED,
    LEAKY,
    STORE,
    exp,
    feed,
    feed_rows,
    gelu,
    multiply,
    product,
    softmax,
    transpose,
)
from srlfast.kernels.cpu.jit import compiled, kernel
from srlfast.kernels.cpu.layout import CHUNK, Record
from srlfast.kernels.cpu.vectors import (
    LANES,
    first_lanes,
    largest,
    load,
    log_of_first,
    maximum,
    read,
    splat,
    store,
    total,
    write,
)
from srlfast.support.arrays import Floats, Ints


@kernel
def times(out: int, x: int, y: int, count: int) -> None:
    for at in range(0, count, LANES):
        store(out + at, load(x + at) * load(y + at))


@kernel
def mean_field(model: Record, work: Record, factors: int, n: int, side: int) -> int:
    """Refine the [n, side] logits in `work.scores`, and return where the result is.

        logits = scores + [a (Q b), c, e] [b, d (Q^T c), f (Q g)]^T - Q own - Q^T reverse

    as in `low_rank_mfvi`. The factors are kept transposed, as [rank, side] each.
    """
    rank, stride, square, scores = model.rank, model.factors.outputs, side * side, work.scores
    own, reverse, q, q_t = (
        scores + square,
        scores + 2 * square,
        scores + 3 * square,
        scores + 4 * square,
    )
    part, a = rank * side, work.turned
    logits: int = scores
    b, c, d, e, f, g = (
        a + part,
        a + 2 * part,
        a + 3 * part,
        a + 4 * part,
        a + 5 * part,
        a + 6 * part,
    )
    left, right, summed = a + 7 * part, a + 10 * part, a + 13 * part
    transpose(a, side, factors, stride, n, 7 * rank)

    times(left, e, g, part)
    multiply(reverse, side, left, 1, side, f, side, n, rank, n)
    for at in range(0, part, LANES):  # own = [a, c c] [b b, d]^T
        store(left + at, load(a + at))
        store(left + part + at, load(c + at) * load(c + at))
        store(right + at, load(b + at) * load(b + at))
        store(right + part + at, load(d + at))
    multiply(own, side, left, 1, side, right, side, n, 2 * rank, n)
    for at in range(0, part, LANES):  # the parts of the message that do not change
        store(left + part + at, load(c + at))
        store(left + 2 * part + at, load(e + at))
        store(right + at, load(b + at))

    for _ in range(model.steps):
        for at in range(0, n * side, LANES):
            store(q + at, 1.0 / (1.0 + exp(0.0 - load(logits + at))))
        for word in range(n):  # no edge into Root, and none from a word to itself
            write(q + word * side, 0.0)
            write(q + word * side + word, 0.0)
        transpose(q_t, side, q, side, n, n)
        multiply(summed, side, b, side, 1, q_t, side, rank, n, n)
        times(left, a, summed, part)
        multiply(summed, side, c, side, 1, q, side, rank, n, n)
        times(right + part, d, summed, part)
        multiply(summed, side, g, side, 1, q_t, side, rank, n, n)
        times(right + 2 * part, f, summed, part)
        logits = scores + 5 * square
        multiply(logits, side, left, 1, side, right, side, n, 3 * rank, n)
        for at in range(0, n * side, LANES):
            counted = load(q + at) * load(own + at) + load(q_t + at) * load(reverse + at)
            store(logits + at, load(scores + at) + load(logits + at) - counted)
    return logits


@kernel
def apply(layer: Record, work: Record, x: int, rows: int, then: int, out: int) -> None:
    """`product` on rows of fp32. `out` may be `x`."""
    feed_rows(layer, work.fed, x, rows)
    product(layer, work.fed, rows, then, out, layer, work.sums)


@compiled
def score_edges(
    models: NDArray[Any], works: NDArray[Any], bounds: Ints, marks: Ints, logits: Floats
) -> None:
    """logits[sentence, i, j] = mean field over pair(head[i]) . dependent[j] + bias[i, j - i]."""
    model, work, words = models[0], works[0], len(marks)
    apply(model.head, work, work.states, words, LEAKY, work.heads)
    apply(model.dependent, work, work.states, words, LEAKY, work.right)
    apply(model.pair, work, work.heads, words, STORE, work.left)
    apply(model.biases, work, work.heads, words, STORE, work.heads)
    apply(model.factors, work, work.states, words, STORE, work.projected)
    apply(model.word, work, work.states, words, STORE, work.words)
    width, size, reach, scores = model.pair.outputs, model.edge_size, model.reach, work.scores
    for sentence in range(len(bounds) - 1):
        start, n = bounds[sentence], bounds[sentence + 1] - bounds[sentence]
        side = (n + LANES - 1) & -LANES
        transpose(work.turned, side, work.right + start * width, width, n, size)
        multiply(scores, side, work.left + start * width, width, 1, work.turned, side, n, size, n)
        for i in range(n):
            biases = work.heads + (start + i) * model.biases.outputs + reach
            for j in range(n):
                at = scores + i * side + j
                write(at, read(at) + read(biases + max(-reach, min(reach, j - i))))
        for j in range(n):
            if marks[start + j] > UNDECIDED:
                write(scores + j, CERTAIN if marks[start + j] == PREDICATE else -CERTAIN)
        refined = mean_field(model, work, work.projected + start * model.factors.outputs, n, side)
        for i in range(n):
            for j in range(n):
                logits[sentence, i, j] = read(refined + i * side + j)


@kernel
def log_softmax(at: int, count: int) -> None:
    """x - log sum exp(x), over `count` values."""
    top, sums = splat(-1e30), splat(0.0)
    for column in range(0, count, LANES):
        top = maximum(top, first_lanes(load(at + column), count - column, top))
    top = largest(top)
    for column in range(0, count, LANES):
        sums += first_lanes(exp(load(at + column) - top), count - column, 0.0)
    top += log_of_first(total(sums))
    for column in range(0, count, LANES):
        store(at + column, load(at + column) - top)


@compiled
def label(
    models: NDArray[Any],
    works: NDArray[Any],
    predicates: Ints,
    links: Ints,
    kinds: int,
    senses: int,
    labels: int,
) -> None:
    """Fill the rows of `kinds` and `senses` for each predicate, and of `labels` for each link.

        labels = log softmax(W [gelu(p + w + offset); p w])

    `predicates` count through the batch's words. A link is (predicate's row, word).
    """
    model, work, rows = models[0], works[0], len(predicates)
    width, size, layer, fed = model.width, model.word.outputs, model.labels, work.wide_fed
    for row in range(rows):
        for column in range(0, width, LANES):
            store(
                work.x + row * width + column, load(work.states + predicates[row] * width + column)
            )
    apply(model.predicate, work, work.x, rows, STORE, work.heads)
    apply(model.kinds, work, work.x, rows, STORE, kinds)
    for top in range(0, rows, CHUNK):
        count, out = min(CHUNK, rows - top), senses + top * model.senses.outputs
        feed_rows(model.sense_hidden, work.fed, work.x + top * width, count)
        product(model.sense_hidden, work.fed, count, GELU_AND_FEED, fed, model.senses, work.sums)
        product(model.senses, fed, count, STORE, out, layer, work.sums)
    for top in range(0, len(links), CHUNK):
        count, out = min(CHUNK, len(links) - top), labels + top * layer.outputs
        for link in range(count):
            row, word = links[top + link, 0], links[top + link, 1]
            offset = max(-LABEL_DISTANCES, min(LABEL_DISTANCES, word - predicates[row]))
            for column in range(0, size, LANES):
                p, w = (
                    load(work.heads + row * size + column),
                    load(work.words + word * size + column),
                )
                apart = load(model.offsets + (offset + LABEL_DISTANCES) * size + column)
                feed(layer, fed + link * layer.depth, column, gelu(p + w + apart))
                feed(layer, fed + link * layer.depth, size + column, p * w)
        product(layer, fed, count, STORE, out, layer, work.sums)
        for link in range(count):
            log_softmax(out + link * layer.outputs, model.label_count)


@compiled
def score_arcs(
    models: NDArray[Any], works: NDArray[Any], bounds: Ints, parents: Floats, conjuncts: Floats
) -> None:
    """parents[sentence, i] = softmax over j of child[i] . parent[j] + bias[i, j - i], less Root."""
    model, work, words = models[0], works[0], bounds[-1]
    apply(model.arc_hidden, work, work.states, words, LEAKY, work.projected)
    apply(model.arcs, work, work.projected, words, STORE, work.heads)
    width, scores = model.arcs.outputs, work.scores
    for sentence in range(len(bounds) - 1):
        own, n = work.heads + bounds[sentence] * width, bounds[sentence + 1] - bounds[sentence]
        side = (n + LANES - 1) & -LANES
        transpose(work.turned, side, own, width, n, ARC_RANK)
        multiply(scores, side, own + ARC_RANK, width, 1, work.turned, side, n, ARC_RANK, n)
        for i in range(n):  # `scores` is [parent, child]
            biases = own + i * width + 2 * ARC_RANK + 1 + ARC_REACH
            for j in range(n):
                at, offset = scores + j * side + i, max(-ARC_REACH, min(ARC_REACH, j - i))
                write(at, read(at) + read(biases + offset))
            write(scores + i * side + i, -CERTAIN)
        softmax(scores, side, n)
        for i in range(1, n):
            conjuncts[sentence, i - 1] = read(own + i * width + 2 * ARC_RANK)
            for j in range(1, n):
                parents[sentence, i - 1, j - 1] = read(scores + j * side + i)
