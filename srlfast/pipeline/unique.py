"""No numbered role twice in one frame, as in PropBank, where a second piece is `C-` or `R-`."""

import re
from collections.abc import Sequence

import numpy as np

from srlfast.core.spec import Rows
from srlfast.kernels.cpu import viterbi
from srlfast.support.arrays import Floats, Ints


class UniqueRoles:
    """Of two spans with one role, the weaker may not have it, and the row is searched again."""

    def __init__(self, roles: Sequence[str], table: Ints, threshold: float) -> None:
        self._numbered = np.array([bool(re.fullmatch(r"A(RG)?\d", role)) for role in roles])
        self._table, self._threshold = table, threshold

    def mend(self, rows: Rows, lengths: Ints, spans: Ints, scores: Floats) -> tuple[Ints, Floats]:
        """`spans` and `scores` are those of `decode_word_rows` that passed the threshold."""
        repeats = self._repeats(spans, scores)
        if not len(repeats):
            return spans, scores
        faulty = np.unique(spans[repeats, 0])
        kept = ~np.isin(spans[:, 0], faulty)
        parts = [(spans[kept], scores[kept])]
        for row in faulty:
            own = spans[:, 0] == row
            parts.append(self._search_again(rows, row, lengths, spans[own], scores[own]))
        spans, scores = (np.concatenate(side) for side in zip(*parts, strict=True))
        order = np.argsort(spans[:, 0], kind="stable")
        return spans[order], scores[order]

    def _repeats(self, spans: Ints, scores: Floats) -> Ints:
        """The spans whose numbered role a stronger span of their row has too."""
        keys = spans[:, 0] * len(self._numbered) + spans[:, 3]
        order = np.lexsort((-scores, keys))
        later = order[1:][keys[order[1:]] == keys[order[:-1]]]
        repeats: Ints = later[self._numbered[spans[later, 3]]]
        return repeats

    def _search_again(
        self, rows: Rows, row: int, lengths: Ints, spans: Ints, scores: Floats
    ) -> tuple[Ints, Floats]:
        alone, labels = slice(row, row + 1), rows.row_labels(row)
        while len(repeats := self._repeats(spans, scores)):
            # Each round bars another label, so this ends.
            _, start, _, role = spans[repeats].T
            for tag in viterbi.SINGLE, viterbi.FIRST:
                labels[start, self._table[role, tag]] = -np.inf
            spans, scores = viterbi.decode_word_rows(
                np.ascontiguousarray(rows.edges[alone]),
                labels[None],
                rows.predicates[alone, 1].copy(),
                lengths[alone],
                self._table,
                viterbi.ALWAYS,
            )
            spans, scores = spans[scores >= self._threshold], scores[scores >= self._threshold]
        spans[:, 0] = row
        return spans, scores
