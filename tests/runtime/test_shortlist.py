"""What is sent to a GPU and what comes back: buckets, and the scores that decoding can use."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from srlfast.core.schemata import SCHEMATA
from srlfast.core.settings import ModelSettings
from srlfast.core.spec import UNLIKELY, ModelSpec, Rows, Vocabularies
from srlfast.kernels.cpu import span_dp, viterbi
from srlfast.runtime.buckets import count_bucket, length_bucket, plan_buckets
from srlfast.runtime.shortlist import Shortlist

SPEC = ModelSpec(ModelSettings(), Vocabularies(roles=tuple("ABCDE")))
ROWS, WORDS = 400, 9


def random_rows(labels):
    torch.manual_seed(0)
    lengths = torch.randint(1, WORDS + 1, (ROWS,))
    rows = {
        "predicates": torch.stack([torch.arange(ROWS), (torch.rand(ROWS) * lengths).long()], 1),
        "scores": torch.rand(ROWS),
        "edges": 6 * torch.randn(ROWS, WORDS) - 3,
        "labels": (4 * torch.randn(ROWS, WORDS, labels)).log_softmax(2),
    }
    return rows, lengths


def whole_and_short(spec, rows, lengths):
    shortlist = Shortlist(spec, torch.device("cpu"))
    short = {name: t.numpy() for name, t in shortlist.reduce(rows, lengths, None).items()}
    assert short["labels"].size < rows["labels"].numel() / 3
    return Rows(**{name: t.numpy() for name, t in rows.items()}), shortlist.restore(short)


@pytest.mark.parametrize("schema", SCHEMATA)
def test_a_word_graph_decodes_the_same_from_the_shortlist(schema):
    rows, lengths = random_rows(5 * len(SCHEMATA[schema].tags))
    whole, short = whole_and_short(SPEC.with_graph(schema=schema), rows, lengths)
    words, table = whole.predicates[:, 1].copy(), SCHEMATA[schema].table(5)
    for mode in viterbi.CONFLICTS, viterbi.ALWAYS, viterbi.NEVER:
        wanted, found = (
            viterbi.decode_word_rows(
                r.edges, r.labels, words, lengths.numpy(), table, mode, r.labelled
            )
            for r in (whole, short)
        )
        assert len(wanted[0]) > 100
        assert [part.tolist() for part in found] == [part.tolist() for part in wanted]
    likely = (rows["edges"].sigmoid()[..., None] * rows["labels"].exp()).numpy() >= UNLIKELY
    likely &= (np.arange(WORDS) < lengths.numpy()[:, None])[..., None]
    assert np.array_equal(short.all_labels()[likely], whole.labels[likely])


def test_a_span_graph_decodes_the_same_from_the_shortlist():
    rows, lengths = random_rows(5)
    starts = torch.arange(WORDS).expand(ROWS, WORDS)
    spans = torch.stack([starts, starts + torch.randint(1, 3, starts.shape)], 2)
    rows["spans"] = spans * (starts < lengths[:, None])[..., None]
    whole, short = whole_and_short(SPEC.with_graph(family="spans"), rows, lengths)
    words = whole.predicates[:, 1].copy()
    wanted, found = (
        span_dp.decode_span_rows(r.edges, r.all_labels(), r.spans, words, lengths.numpy())
        for r in (whole, short)
    )
    assert len(wanted[0]) > 100
    assert [part.tolist() for part in found] == [part.tolist() for part in wanted]


def test_a_word_keeps_the_scores_of_all_its_rolesets_and_few_others(pipeline):
    senses, words = pipeline.spec.senses, ["saw", "took", "left", "zzzz"]
    rows = {name: t[: len(words)] for name, t in random_rows(15)[0].items()}
    rows["predicates"][:, 1], rows["senses"] = 0, 1 + torch.rand(len(words), 512)
    forms = torch.tensor([[senses.form_number(word)] for word in words])
    shortlist = Shortlist(replace(SPEC, senses=senses), torch.device("cpu"))
    short = shortlist.reduce(rows, torch.full((len(words),), WORDS), forms)
    restored = shortlist.restore({name: t.numpy() for name, t in short.items()})
    for word, scores in zip(words, restored.senses, strict=True):
        slots = {n % 512 for e in senses.entries if word in e.forms for n, _, _ in e.senses}
        assert set(scores.nonzero()[0]) == slots


@pytest.mark.parametrize("sentences", [1, 5, 2000, 20_000])
@pytest.mark.parametrize("budget", [1, 100, 16_384])
def test_buckets_hold_every_sentence_once_with_little_padding(sentences, budget):
    sizes = np.random.default_rng(0).gamma(4.5, 6, sentences).astype(np.int64) + 3  # like news
    plan = plan_buckets(sizes, budget)
    assert sorted(np.concatenate(plan)) == list(range(sentences))
    shapes = [(count_bucket(len(one)), length_bucket(int(sizes[one].max()))) for one in plan]
    assert all(count == 1 or count * length <= budget for count, length in shapes)
    assert sentences < 2000 or sum(map(np.prod, shapes)) <= 1.2 * sizes.sum()
    assert len(set(shapes)) <= 40
