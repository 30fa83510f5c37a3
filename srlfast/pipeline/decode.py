"""Decode: from the network's scores to each predicate's best legal spans and its sense."""

from typing import NamedTuple

import numpy as np

from srlfast.core.schemata import SCHEMATA
from srlfast.core.senses import SLOTS
from srlfast.core.spec import ModelSpec, Rows
from srlfast.errors import ModelError
from srlfast.kernels.cpu import rolesets, span_dp, viterbi
from srlfast.pipeline.encode import Encoded
from srlfast.pipeline.heads import find_heads
from srlfast.pipeline.unique import UniqueRoles
from srlfast.support.arrays import Floats, Ints, counts_of
from srlfast.text.lexicon import PARTICLE, SENSE_FORM

_MODES = {"conflicts": viterbi.CONFLICTS, "always": viterbi.ALWAYS, "never": viterbi.NEVER}


class Decoded(NamedTuple):
    """A batch's predicates and spans. Words count from the start of their window."""

    predicates: Ints  # [rows, 2]: window, word
    scores: Floats  # [rows]
    kinds: Ints  # [rows], or -1
    senses: Ints  # [rows]: a number of the sense index, or -1
    spans: Ints  # [spans, 4]: row, start, end, role; by row
    span_scores: Floats  # [spans], before calibration
    heads: Ints  # [heads, 2]: span, word


class Decoder:
    """The searches run without the GIL."""

    def __init__(self, spec: ModelSpec) -> None:
        self._settings, self._senses, roles = (
            spec.settings.graph,
            spec.senses,
            spec.vocabularies.roles,
        )
        schema = SCHEMATA[self._settings.schema]
        self._table = schema.table(len(roles))
        self._labels = len(roles) * (len(schema.tags) if self._settings.family == "words" else 1)
        self._unique = UniqueRoles(roles, self._table, self._settings.threshold)
        self._particle_role = spec.vocabularies.particle_role
        self._kinds = spec.senses.kind_numbers(spec.vocabularies.kinds) if spec.senses else None

    def decode(self, batch: Encoded, rows: Rows) -> Decoded:
        self._check_shapes(rows)
        lengths = counts_of(batch.bounds)[rows.predicates[:, 0]]
        spans, scores = self._search(rows, lengths)
        kept = scores >= self._settings.threshold
        spans, scores = spans[kept], scores[kept]
        if self._settings.unique_roles and rows.spans is None:
            spans, scores = self._unique.mend(rows, lengths, spans, scores)
        kinds = senses = np.full(len(rows.scores), -1, np.int64)
        if rows.kinds is not None:
            kinds = rows.kinds
        if self._senses and self._kinds is not None and rows.senses is not None:
            senses = np.empty_like(senses)
            rolesets.choose_senses(
                *self._senses.table,
                batch.ids[:, SENSE_FORM].astype(np.int64),
                batch.ids[:, PARTICLE].astype(np.int64),
                batch.bounds,
                np.ascontiguousarray(rows.predicates),
                self._kinds[kinds],
                spans[spans[:, 3] == self._particle_role],
                np.ascontiguousarray(rows.senses),
                senses,
                np.empty((0, SLOTS), np.float32),
            )
        heads = spans[:0, :2]
        if rows.parents is not None and rows.conjuncts is not None:
            sentences = rows.predicates[spans[:, 0], 0]
            heads = find_heads(rows.parents, rows.conjuncts, sentences, spans[:, 1:3])
        return Decoded(rows.predicates, rows.scores, kinds, senses, spans, scores, heads)

    def _check_shapes(self, rows: Rows) -> None:
        """Numba checks no bounds."""
        if rows.labels.shape[-1] != self._labels:
            raise ModelError(
                f"the network scores {rows.labels.shape[-1]} labels, which does not fit the "
                "model's roles and schema; restore its folder"
            )
        if rows.senses is not None and rows.senses.shape[1] != SLOTS:
            raise ModelError(
                f"the network scores {rows.senses.shape[1]} senses, not {SLOTS}; restore its folder"
            )

    def _search(self, rows: Rows, lengths: Ints) -> tuple[Ints, Floats]:
        # One memory layout, so that each decoder compiles once.
        edges = np.ascontiguousarray(rows.edges)
        labels = np.ascontiguousarray(rows.labels if rows.spans is None else rows.all_labels())
        words = rows.predicates[:, 1].copy()
        if rows.spans is None:
            mode = _MODES[self._settings.viterbi]
            return viterbi.decode_word_rows(
                edges, labels, words, lengths, self._table, mode, rows.labelled
            )
        candidates = np.ascontiguousarray(rows.spans)
        return span_dp.decode_span_rows(edges, labels, candidates, words, lengths)
