"""The stages over arrays, against plain versions that take one word or frame at a time."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from srlfast import Argument, Document, Frame, Sentence
from srlfast.bench.prose import make_sentences
from srlfast.core.options import Options
from srlfast.core.propositions import Proposition, Span, attach_verb, moved, propositions_of
from srlfast.core.schemata import SCHEMATA
from srlfast.core.senses import SLOTS
from srlfast.core.spec import NOT_PREDICATE, PREDICATE, Rows
from srlfast.kernels.cpu import viterbi
from srlfast.pipeline import present
from srlfast.pipeline.arrow import sentence_lists
from srlfast.pipeline.batch import pad_batch
from srlfast.pipeline.collect import calibrated
from srlfast.pipeline.encode import encode_lists
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.rows import table_maker
from srlfast.pipeline.split import _split_plain, gather_tokens
from srlfast.runtime import Placement
from srlfast.text.lexicon import PIECES, SIZE, Lexicon
from srlfast.text.pieces import piece_encoder
from srlfast.text.sentences import group_sentences
from srlfast.text.spelling import spell
from srlfast.text.windows import cut_windows
from srlfast.text.words import split_words

seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)
PARTS = 'Mia|It|cannot|dont|Im|Mr.|e.g.|U.S.|up|,|.|?|…|。|"|1.| | | |\n|\r\n|\n\n|\x85|\x1c|\u3000'
TEXTS = st.lists(
    st.sampled_from([*PARTS.split("|"), "\u200b", "\ufeff", "\ud83d", "\ude00", "🙂"])
    | st.text(max_size=3),
    max_size=16,
).map("".join)


@seeded
@given(st.lists(TEXTS, max_size=4))
def test_splitting_a_chunk_equals_splitting_each_text(texts):
    plain = gather_tokens(texts, [group_sentences(text, split_words(text)) for text in texts], max)
    for found, wanted in zip(_split_plain(texts)[:5], plain[:5], strict=True):
        assert found == wanted if isinstance(found, list) else np.array_equal(found, wanted)


@pytest.fixture(scope="module")
def tokenise(pipeline):
    return piece_encoder(pipeline.spec.transformer.tokenizer)


@seeded
@given(st.lists(TEXTS | st.sampled_from(["THE", "1990", "İt", "\u212aelvin", "x1" * 90])))
@example(["[UNK]", "##ing", "Straße", "ǅ"])
def test_the_lexicon_has_the_pieces_of_the_tokenizer(pipeline, tokenise, words):
    for word, ids in zip(words, pipeline.lexicon.look_up(words), strict=True):
        pieces = tokenise(" " + spell(word[:80])) or [pipeline.spec.transformer.unknown_id]
        assert ids[PIECES][: ids[SIZE]].tolist() == [*pieces[:-1][:7], pieces[-1]]


def test_a_cased_vocabulary_is_not_looked_up_in_lower_case(pipeline):
    own = pipeline.spec.transformer
    cased = replace(own, tokenizer=own.tokenizer.replace('"lowercase":true', '"lowercase":false'))
    ids = Lexicon(replace(pipeline.spec, transformer=cased)).look_up(["The", "the"])
    assert (ids[:, PIECES.start] == own.unknown_id).tolist() == [True, False]


def test_padding(pipeline, tokenise):
    batch = encode_lists(pipeline.lexicon, [["a", "b.c"], ["d"]], [[1], None])
    a, b, stop, c, d = tokenise("a b . c d")
    assert {name: array.tolist() for name, array in pad_batch(batch, pipeline.spec).items()} == {
        "marks": [[1, 2, 3], [1, 1, 0]],
        "pieces": [[101, a, b, stop, c, 102], [101, d, 102, 0, 0, 0]],
        "piece_mask": [[1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0]],
        "first": [[0, 1, 2], [0, 1, 0]],
        "last": [[0, 1, 4], [0, 1, 0]],
    }


class Noise:
    """A network whose random scores depend on nothing but each sentence's own pieces."""

    placement, workers, batch_tokens = Placement("noise", "cpu", "fp32"), 2, 40

    def __init__(self, spec):
        self._labels, self._particle = (
            3 * len(spec.vocabularies.roles),
            spec.vocabularies.particle_role,
        )

    def run(self, inputs):
        rows, m = [], inputs["marks"].shape[1] - 1
        for at, (marks, pieces) in enumerate(zip(inputs["marks"], inputs["pieces"], strict=True)):
            rng, n = np.random.default_rng(pieces[pieces > 0]), np.count_nonzero(marks) - 1
            for word, mark in enumerate(marks[1 : n + 1]):
                if mark == PREDICATE or (mark != NOT_PREDICATE and rng.random() < 0.5):
                    edges, labels = np.zeros(m), np.full((m, self._labels), -9.0)
                    edges[:n] = rng.normal(0.5, 2, n)
                    roles = rng.choice([0, 1, self._particle], n)
                    labels[range(n), 3 * roles + rng.integers(3, size=n)] = -rng.random(n) / 2
                    kind, senses = rng.integers(4), rng.normal(0, 2, SLOTS)
                    rows.append(((at, word), rng.uniform(0.5, 1), edges, labels, kind, senses))
        shapes = (2,), (), (m,), (m, self._labels), (), (SLOTS,)
        types = np.int64, np.float32, np.float32, np.float32, np.int64, np.float32
        *first, senses = (
            np.array([row[at] for row in rows], kind).reshape(-1, *shape)
            for at, (shape, kind) in enumerate(zip(shapes, types, strict=True))
        )
        return Rows(*first, senses=senses)


def plain_row(rows, row, length, spec):
    graph, roles = spec.settings.graph, spec.vocabularies.roles
    table, labels, mode = SCHEMATA["BES"].table(len(roles)), rows.labels[[row]], viterbi.CONFLICTS
    where = rows.predicates[[row], 1], np.array([length]), table
    while True:
        found, scores = viterbi.decode_word_rows(rows.edges[[row]], labels, *where, mode)
        found, scores = found[scores >= graph.threshold], scores[scores >= graph.threshold]
        seen, repeats = set(), []
        for _, start, _, role in found[np.argsort(-scores, kind="stable")]:
            if role in seen and graph.unique_roles and roles[role][3:].isdigit():
                repeats.append((start, role))
            seen.add(role)
        if not repeats:
            return found, scores
        for start, role in repeats:
            labels[0, start, table[role, [viterbi.SINGLE, viterbi.FIRST]]] = -np.inf
        mode = viterbi.ALWAYS


def plain_window(pipeline, words, marked):
    spec, graph = pipeline.spec, pipeline.spec.settings.graph
    rows = pipeline.runtime.run(pad_batch(encode_lists(pipeline.lexicon, [words], [marked]), spec))
    predicates, roles = rows.predicates[:, 1].copy(), spec.vocabularies.roles
    for row, word in enumerate(predicates.tolist()):
        found, scores = plain_row(rows, row, len(words), spec)
        pairs = zip(found.tolist(), calibrated(scores, graph).tolist(), strict=True)
        spans = attach_verb(word, [Span(a, b, roles[role], p) for (_, a, b, role), p in pairs])
        kind, score = spec.vocabularies.kinds[rows.kinds[row]], float(rows.scores[row])
        proposition = Proposition(word, spans, None, None, kind, score)
        yield spec.senses.choose(
            list(map(str.lower, words)), proposition, rows.senses[row].tolist()
        )


def plain_sentence(pipeline, words, marked):
    spec, options = pipeline.spec, pipeline.options
    places = [at for at, word in enumerate(words) if spell(word) or at in (marked or ())]
    sizes = [pipeline.lexicon.size([words[at]]) - 2 for at in places]
    windows = cut_windows(sizes, spec.settings.graph.window, spec.max_size - 2) if places else ()
    for start, end, owned in windows:
        inside = places[start:end]
        own = None if marked is None else [i for i, at in enumerate(inside) if at in marked]
        for p in plain_window(pipeline, [words[at] for at in inside], own):
            passes = p.score >= options.min_score and p.kind in (options.kinds or [p.kind])
            if start + p.predicate in owned and (passes or marked is not None):
                spans = [s for s in p.spans if s.score >= options.min_score]
                spans = [s._replace(score=p.score) if s.role == "V" else s for s in spans]
                yield moved(p._replace(spans=tuple(spans)), inside)


@pytest.mark.parametrize("unique", [False, True])
@pytest.mark.parametrize("are_given", [False, True])
@pytest.mark.parametrize("options", [Options(), Options(min_score=0.6, kinds=("verb", "noun"))])
def test_frames_from_arrays_equal_frames_made_one_by_one(pipeline, options, are_given, unique):
    rng, spec = random.Random(0), pipeline.spec.with_graph(window=8, unique_roles=unique)
    noisy = Pipeline(replace(pipeline.folder, spec=spec), Noise(spec), options)
    pool = [*"gave took runs up off on with put of care saw found re-built 's florp".split(), ""]
    sentences = [rng.choices(pool, k=rng.choice([0, 1, 3, 8, 9, 30])) for _ in range(150)]
    marks = [sorted(rng.sample(range(len(s)), rng.randint(0, len(s)) // 2)) for s in sentences]
    parsed = noisy.sentences(sentences, marks if are_given else None)
    wanted = [
        tuple(plain_sentence(noisy, words, marked if are_given else None))
        for words, marked in zip(sentences, marks, strict=True)
    ]
    assert list(map(propositions_of, parsed)) == wanted
    frames = [frame for sentence in parsed for frame in sentence.frames]
    assert any(f.start < f.predicate for f in frames) and any(
        f.end > f.predicate + 1 for f in frames
    )
    assert any("_" in (frame.roleset or "") for frame in frames)


def test_every_view_of_a_chunk_says_the_same(pipeline):
    texts = ["", " ".join(make_sentences(3)), "!!!", "She gave up.\n\nIt's a “shame”.", ""]
    parsed, ids = pipeline.parse(texts), list("abcde")
    documents = present.documents(parsed, ids)
    dicts = [document.to_dict() for document in documents]
    assert repr(table_maker("documents")(parsed, ids).dicts()) == repr(
        dicts
    )  # in the same order too
    assert sentence_lists(parsed).to_pylist() == [one["sentences"] for one in dicts]
    assert list(map(Document.from_dict, dicts)) == documents
    columns = present.listed(parsed.argument_rows(ids))
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert rows == [record for document in documents for record in document.to_records()]


def test_results_need_no_constructor():
    """`present` fills their fields directly."""
    assert not any(hasattr(kind, "__post_init__") for kind in (Argument, Frame, Sentence))
