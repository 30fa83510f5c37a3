"""The fused CPU path in plain NumPy, which the kernels are checked against on every load."""

import math

import numpy as np

from srlfast.core.spec import (
    ARC_RANK,
    ARC_REACH,
    CERTAIN,
    LABEL_DISTANCES,
    LEAK,
    PREDICATE,
    UNDECIDED,
    Inputs,
    Rows,
)
from srlfast.kernels.cpu.graph_weights import (
    Dense,
    GraphWeights,
)
from srlfast.support.arrays import Floats, Ints

_GRID = np.linspace(-6, 6, 2401)  # NumPy has no erf, and between these points a line is as good
_NORMAL = np.array([(1 + math.erf(x / math.sqrt(2))) / 2 for x in _GRID])


def dense(layer: Dense, x: Floats) -> Floats:
    if layer.weight.dtype == np.int8:
        x = (np.rint(x * layer.steps) + layer.zero).clip(0, 255) - layer.zero
    # Not `@`: on a busy machine, waiting for BLAS's threads costs a load half a second.
    return (
        np.einsum("...i,oi->...o", x, layer.weight.astype(np.float32)) * layer.scales + layer.bias
    )


def gelu(x: Floats) -> Floats:
    return x * np.interp(x, _GRID, _NORMAL).astype(np.float32)


def leaky(x: Floats) -> Floats:
    return np.maximum(x, LEAK * x)


def sigmoid(x: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -x))


def log_softmax(x: Floats) -> Floats:
    x = x - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def normalise(x: Floats, norm: Floats, epsilon: float) -> Floats:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(centred.var(-1, keepdims=True) + epsilon) * norm[0] + norm[1]


def attend(projected: Floats, heads: int) -> Floats:
    """[n, 3 hidden] -> [n, hidden]."""
    n = len(projected)
    queries, keys, values = projected.reshape(n, 3, heads, -1).transpose(1, 2, 0, 3)
    mixed = np.exp(log_softmax(queries @ keys.transpose(0, 2, 1))) @ values
    return mixed.transpose(1, 0, 2).reshape(n, -1)


def encode(weights: GraphWeights, pieces: Ints, first: Ints, last: Ints, marks: Ints) -> Floats:
    """One sentence's [n, hidden], with Root first."""
    x = weights.pieces[pieces] * weights.piece_scales[pieces, None]
    x += weights.positions[: len(pieces)]
    x[first] += weights.marks[marks]
    x = normalise(x, weights.norm, weights.epsilon)
    mixed = weights.mix[0] * x
    for block, share in zip(weights.blocks, weights.mix[1:], strict=True):
        x = x + dense(block.merge, attend(dense(block.attention, x), weights.heads))
        x = normalise(x, block.merge_norm, weights.epsilon)
        x = x + dense(block.shrink, gelu(dense(block.expand, x)))
        x = normalise(x, block.shrink_norm, weights.epsilon)
        mixed += share * x
    return (mixed[first] + mixed[last]) / 2


def mean_field(scores: Floats, factors: Floats, steps: int) -> Floats:
    """As `kernels.reference.low_rank_mfvi`, for one sentence."""
    n = len(scores)
    a, b, c, d, e, f, g = factors.reshape(n, 7, -1).transpose(1, 0, 2)
    mask = (np.arange(n) > 0) & ~np.eye(n, dtype=bool)
    own, reverse, logits = a @ (b * b).T + (c * c) @ d.T, (e * g) @ f.T, scores
    for _ in range(steps):
        q = sigmoid(logits) * mask
        message = (a * (q @ b)) @ b.T + c @ (d * (q.T @ c)).T + e @ (f * (q @ g)).T
        logits = scores + message - q * own - q.T * reverse
    return logits


def edge_logits(weights: GraphWeights, states: Floats, marks: Ints) -> Floats:
    """[n, n], head -> dependent."""
    heads, at = leaky(dense(weights.head, states)), np.arange(len(states))
    scores = dense(weights.pair, heads) @ leaky(dense(weights.dependent, states)).T
    reach = len(weights.biases.bias) // 2
    offsets = (at - at[:, None]).clip(-reach, reach) + reach
    scores += np.take_along_axis(dense(weights.biases, heads), offsets, 1)
    imposed = np.where(marks == PREDICATE, CERTAIN, -CERTAIN)
    scores[0] = np.where(marks > UNDECIDED, imposed, scores[0])
    return mean_field(scores, dense(weights.factors, states), weights.steps)


def label_rows(weights: GraphWeights, states: Floats, predicates: Ints) -> Floats:
    """[rows, n - 1, labels], for predicates that count from Root."""
    own, words = dense(weights.predicate, states[predicates])[:, None], dense(weights.word, states)
    offsets = np.arange(len(states)) - predicates[:, None]
    distances = weights.offsets[offsets.clip(-LABEL_DISTANCES, LABEL_DISTANCES) + LABEL_DISTANCES]
    features = np.concatenate([gelu(own + words + distances), own * words], -1)
    return log_softmax(dense(weights.labels, features))[:, 1:]


def arcs(weights: GraphWeights, states: Floats) -> tuple[Floats, Floats]:
    """`Rows.parents` and `Rows.conjuncts`, for one sentence."""
    features, at = (
        dense(weights.arcs, leaky(dense(weights.arc_hidden, states))),
        np.arange(len(states)),
    )
    children, parents, conjuncts, biases = np.split(features, np.cumsum([ARC_RANK, ARC_RANK, 1]), 1)
    offsets = (at - at[:, None]).clip(-ARC_REACH, ARC_REACH) + ARC_REACH
    logits = children @ parents.T + np.take_along_axis(biases, offsets, 1)
    np.fill_diagonal(logits, -CERTAIN)
    return np.exp(log_softmax(logits))[1:, 1:], conjuncts[1:, 0]


def score_batch(weights: GraphWeights, inputs: Inputs) -> Rows:
    width, parts, trees = inputs["marks"].shape[1], [], []
    for at, padded in enumerate(inputs["marks"]):
        n, pieces = np.count_nonzero(padded), inputs["pieces"][at][inputs["piece_mask"][at] > 0]
        first, last, marks = inputs["first"][at, :n], inputs["last"][at, :n], padded[:n]
        states = encode(weights, pieces, first, last, marks)
        logits = edge_logits(weights, states, marks)
        found, padding = np.flatnonzero(logits[0, 1:] > 0) + 1, (0, width - n)
        if len(weights.arcs.bias):
            trees.append([np.pad(part, padding) for part in arcs(weights, states)])
        parts.append(
            (
                np.stack([np.full(len(found), at), found - 1], 1),
                sigmoid(logits[0, found]),
                np.pad(logits[found, 1:], ((0, 0), padding)),
                np.pad(label_rows(weights, states, found), ((0, 0), padding, (0, 0))),
                dense(weights.kinds, states[found]),
                dense(weights.senses, gelu(dense(weights.sense_hidden, states[found]))),
            )
        )
    predicates, scores, edges, labels, kinds, senses = map(np.concatenate, zip(*parts, strict=True))
    best = kinds.argmax(1) if kinds.shape[1] else None
    rows = Rows(predicates, scores, edges, labels, best, None, senses if senses.shape[1] else None)
    parents, conjuncts = map(np.stack, zip(*trees, strict=True)) if trees else (None, None)
    return rows._replace(parents=parents, conjuncts=conjuncts)
