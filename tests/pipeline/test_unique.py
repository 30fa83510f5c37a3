"""`graph.unique_roles`."""

import numpy as np
import pytest

from srlfast.core.schemata import SCHEMATA
from srlfast.core.spec import Rows
from srlfast.kernels.cpu import viterbi
from srlfast.pipeline.unique import UniqueRoles

ROLES = "ARG0", "ARG1", "ARGM-TMP", "C-ARG1"


def before_and_after(schema, edges, labels, threshold=0.0, labelled=None):
    table, count = SCHEMATA[schema].table(len(ROLES)), len(edges)
    predicates = np.stack([np.arange(count), np.zeros(count, np.int64)], 1)
    labels = labels if labelled is None else labels[labelled]
    rows = Rows(predicates, np.ones(count), edges, labels, labelled=labelled)
    lengths, words = np.full(count, edges.shape[1]), predicates[:, 1].copy()
    spans, scores = viterbi.decode_word_rows(
        edges, labels, words, lengths, table, viterbi.CONFLICTS, labelled
    )
    spans, scores = spans[scores >= threshold], scores[scores >= threshold]
    return spans, UniqueRoles(ROLES, table, threshold).mend(rows, lengths, spans, scores)[0]


@pytest.mark.parametrize(("threshold", "second"), [(0.3, [[0, 1, 2, 3]]), (0.5, [])])
def test_the_weaker_span_takes_its_next_best_role_or_none(threshold, second):
    chances = np.full((1, 4, 12), 1e-6, np.float32)
    chances[0, 1, [3, 9]], chances[0, 3, 3] = (0.6, 0.4), 1  # ARG1 or C-ARG1; then ARG1
    edges = np.array([[-9, 9, -9, 9]], np.float32)
    before, after = before_and_after("BES", edges, np.log(chances), threshold)
    assert before[:, 3].tolist() == [1, 1]
    assert sorted(after.tolist()) == [*second, [0, 3, 4, 1]]


@pytest.mark.parametrize("schema", SCHEMATA)
@pytest.mark.parametrize("sparse", [False, True])
def test_only_rows_with_a_repeat_change_and_none_is_left(schema, sparse):
    rng = np.random.default_rng(0)
    edges = rng.normal(0, 3, (200, 8)).astype(np.float32)
    labels = np.log(rng.dirichlet([0.3] * 4 * len(SCHEMATA[schema].tags), edges.shape))
    labelled = edges > -2 if sparse else None
    before, after = before_and_after(schema, edges, labels.astype(np.float32), 0.1, labelled)
    assert after[:, 0].tolist() == sorted(after[:, 0])
    changed = 0
    for row in range(len(edges)):
        old, new = (spans[spans[:, 0] == row, 1:].tolist() for spans in (before, after))
        repeated = [any([s[2] for s in side].count(r) > 1 for r in (0, 1)) for side in (old, new)]
        assert repeated == [old != new, False]
        covered = [0, *(word for start, end, _ in new for word in range(start, end))]
        assert len(covered) == len(set(covered))
        changed += old != new
    assert changed > 10
