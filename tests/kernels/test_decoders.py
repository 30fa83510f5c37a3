"""The Numba decoders against enumeration of every legal structure."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from srlfast.core.propositions import Proposition, Span, attach_verb
from srlfast.core.schemata import SCHEMATA
from srlfast.kernels.cpu import span_dp, viterbi
from srlfast.training.dataset.gold import expressible, word_edges
from support import CORPUS, ewt, legal_rows, random_corpus

ROLES = {0: 0, 1: 1}


def decode(edges, labels, predicate, table, mode):
    where = np.array([predicate]), np.array([len(edges)])
    found, scores = viterbi.decode_word_rows(edges[None], labels[None], *where, table, mode)
    assert ((scores >= 0) & (scores <= 1)).all()
    return sorted(Span(*row[1:]) for row in found.tolist())


def certain(n, label_count, tagged):
    edges, labels = np.full(n, -9, np.float32), np.full((n, label_count), -9, np.float32)
    for word, label in tagged:
        edges[word], labels[word, label] = 9, 0
    return edges, labels


@pytest.mark.parametrize("name", SCHEMATA)
def test_viterbi_equals_brute_force(name):
    schema, rng = SCHEMATA[name], np.random.default_rng(0)
    for _ in range(150):
        n = rng.integers(1, 7)
        predicate = rng.integers(n)
        edges = rng.normal(1, 2, n).astype(np.float32)
        labels = np.log(rng.dirichlet([0.4] * 2 * len(schema.tags), n) + 1e-9).astype(np.float32)
        # Against no edge at all, an edge gains log Q + log p(label) - log (1 - Q).
        gains = edges[:, None] + labels
        totals = {
            tuple(spans): sum(gains[edge] for edge in word_edges(spans, schema, ROLES))
            for spans in legal_rows(n, predicate, ROLES)
        }
        found = decode(edges, labels, predicate, schema.table(2), viterbi.ALWAYS)
        assert totals[tuple(found)] == pytest.approx(max(totals.values()), abs=1e-4)


@pytest.mark.parametrize("predicate", [0, 2, 4])
@pytest.mark.parametrize("name", SCHEMATA)
def test_the_conflict_check_accepts_exactly_the_legal_graphs(name, predicate):
    schema, n = SCHEMATA[name], 5
    legal = {tuple(word_edges(s, schema, ROLES)): s for s in legal_rows(n, predicate, ROLES)}
    table, spans = schema.table(2), np.empty((n, 3), np.int64)
    for chosen in itertools.product(range(-1, 2 * len(schema.tags)), repeat=n - 1):
        tags = np.array([*chosen[:predicate], -1, *chosen[predicate:]])
        graph = tuple((word, tag) for word, tag in enumerate(tags.tolist()) if tag >= 0)
        count, accepted = viterbi.read_spans(tags, predicate, table, spans)
        assert accepted == (graph in legal)
        assert not accepted or [Span(*row) for row in spans[:count].tolist()] == legal[graph]


def test_a_conflict_is_mended_by_viterbi_and_dropped_without_it():
    schema = SCHEMATA["BES"]
    edges, labels = certain(4, 6, [(0, schema.label(0, "E")), (1, schema.label(0, "E"))])
    labels[0, schema.label(0, "B")] = -1
    assert decode(edges, labels, 2, schema.table(2), viterbi.CONFLICTS) == [Span(0, 2, 0)]
    assert decode(edges, labels, 2, schema.table(2), viterbi.NEVER) == []


def test_span_dp_equals_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n = rng.integers(1, 7)
        predicate = rng.integers(n)
        spans = [pair for pair in itertools.combinations(range(n + 1), 2) if rng.random() < 0.7]
        edges = rng.normal(0.3, 1, len(spans) + 2).astype(np.float32)
        logit = dict(zip(spans, edges, strict=False))
        totals = {
            tuple(s[:2] for s in chosen): sum(logit.get(s[:2], -np.inf) for s in chosen)
            for chosen in legal_rows(n, predicate, ROLES)
        }
        found = span_dp.best_spans(edges, np.array([*spans, (0, 0), (0, 0)]), predicate, n)
        assert totals[tuple(spans[c] for c in found)] == pytest.approx(
            max(totals.values()), abs=1e-5
        )


def changed_by_the_graph(corpus, schema):
    """The gold propositions that differ after frames -> graph -> frames, and what was left out."""
    names = sorted({"C-V"} | {s.role for c in corpus for p in c.propositions for s in p.spans})
    roles, table = {role: at for at, role in enumerate(names)}, schema.table(len(names))
    changed, lost = [], Counter()
    for sentence in corpus:
        for p in sentence.propositions:
            tagged = word_edges(expressible(p, lost), schema, roles)
            arrays = certain(len(sentence.words), table.max() + 1, tagged)
            found = decode(*arrays, p.predicate, table, viterbi.CONFLICTS)
            spans = attach_verb(p.predicate, (s._replace(role=names[s.role]) for s in found))
            changed += [(p.spans, spans)] * (spans != p.spans)
    return changed, lost


@pytest.mark.parametrize("name", SCHEMATA)
def test_gold_frames_survive_the_graph(name):
    corpus = CORPUS + random_corpus(random.Random(0), 200)
    assert changed_by_the_graph(corpus, SCHEMATA[name]) == ([], {})


def test_all_of_ewt_survives_but_for_how_v_is_divided():
    changed, lost = changed_by_the_graph(ewt("train") + ewt("dev") + ewt("test"), SCHEMATA["BES"])
    assert not lost
    assert len(changed) == 7  # each is marked on its C-V piece, so V and C-V change places
    for sides in changed:
        before, after = ([s for s in spans if s.role not in ("V", "C-V")] for spans in sides)
        assert before == after


def test_what_a_graph_cannot_hold_is_counted():
    spans = Span(0, 3, "ARG0"), Span(1, 2, "V"), Span(3, 6, "ARG1"), Span(4, 5, "ARG2")
    lost = Counter()
    assert expressible(Proposition(1, spans), lost) == [Span(3, 6, "ARG1")]
    assert sorted(lost.values()) == [1, 1]
