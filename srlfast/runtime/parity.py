"""How far a fast runtime's probabilities are from the reference's."""

from collections.abc import Sequence

import numpy as np

from srlfast.core.spec import UNLIKELY, Inputs, Rows
from srlfast.runtime import Runtime
from srlfast.support.arrays import Floats

# Rounding alone stays well below these; a wrong graph or kernel moves most of the probability.
TOLERANCES = {"fp32": 0.002, "fp16": 0.03, "bf16": 0.15, "int8": 0.2}


def _by_argument(rows: Rows, row: int, length: int) -> dict[tuple[int, int], Floats]:
    """p(edge) p(label | edge) for each real column of a row; -1 where it was left out."""
    edges = np.exp(-np.logaddexp(0, -rows.edges[row]))
    joint = np.where(np.isneginf(rows.labels[row]), -1, edges[:, None] * np.exp(rows.labels[row]))
    words = [(word, word + 1) for word in range(length)]
    spans = words if rows.spans is None else rows.spans[row].tolist()
    predicate = rows.predicates[row, 1]
    return {
        (start, end): joint[column]
        for column, (start, end) in enumerate(spans)
        if start < end and not start <= predicate < end
    }


def divergence(reference: Runtime, runtime: Runtime, batches: Sequence[Inputs]) -> float:
    """The share of the probability mass that differs: 0 if the same, near 1 if unrelated."""
    moved = total = parents_moved = parents_total = 0.0
    for inputs in batches:
        lengths = np.count_nonzero(inputs["marks"], axis=1) - 1
        results = reference.run(inputs), runtime.run(inputs)
        sides = [rows._replace(labels=rows.all_labels()) for rows in results]
        if sides[0].parents is not None and sides[1].parents is not None:
            real = inputs["marks"][:, 1:] > 0
            parents_moved += float(np.abs(sides[0].parents - sides[1].parents)[real].sum()) / 2
            parents_total += int(real.sum())
        indices = [{(s, w): i for i, (s, w) in enumerate(r.predicates.tolist())} for r in sides]
        for key in indices[0].keys() | indices[1].keys():
            found = [
                (r, index[key]) for r, index in zip(sides, indices, strict=True) if key in index
            ]
            # A predicate that one side lacks had a probability of 0.5 at most there.
            scores = [float(rows.scores[row]) for rows, row in found] + [0.5]
            moved, total = moved + abs(scores[0] - scores[1]), total + abs(scores[0] - 0.5)
            if len(found) == 2:
                wanted, got = (_by_argument(rows, row, lengths[key[0]]) for rows, row in found)
                for span in wanted.keys() | got.keys():
                    a, b = np.maximum(wanted.get(span, 0.0), 0), got.get(span, 0.0)
                    b = np.where(b < 0, np.minimum(a, UNLIKELY), b)
                    moved += float(np.abs(a - b).sum())
                    total += float(np.maximum(a, b).sum())
    share = float(np.maximum(moved / total, parents_moved / max(parents_total, 1)))
    return share if np.isfinite(share) else 1.0
