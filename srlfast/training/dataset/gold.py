"""Gold propositions as a dataset, counting the spans that a graph cannot express."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

from srlfast.core.propositions import Proposition, Span, detach_verb
from srlfast.core.schemata import SCHEMATA, Schema
from srlfast.core.senses import SenseIndex
from srlfast.core.spec import ModelSpec
from srlfast.corpus.frame_files import FrameFiles
from srlfast.corpus.roles import respelt, spelling
from srlfast.corpus.sentence import LabelledSentence
from srlfast.text.spelling import spell
from srlfast.training.dataset.arrays import LINK, PREDICATE, SPAN, UNKNOWN, Dataset, Ragged
from srlfast.training.dataset.vocabulary import Vocabulary


def expressible(proposition: Proposition, lost: Counter[str]) -> list[Span]:
    """The spans that one row of a graph can hold. The others are counted in `lost`, by reason."""
    kept: list[Span] = []
    for span in sorted(detach_verb(proposition), key=lambda span: (span.start, -span.end)):
        if span.start <= proposition.predicate < span.end:
            lost["cover their own predicate"] += 1
        elif kept and span.start < kept[-1].end:
            lost["overlap another argument of their predicate"] += 1
        else:
            kept.append(span)
    return kept


def word_edges(
    spans: Iterable[Span], schema: Schema, roles: Mapping[str, int]
) -> list[tuple[int, int]]:
    """The (word, label) edges that leave one predicate."""
    return [
        (word, schema.label(roles[span.role], tag))
        for span in spans
        for word, tag in schema.edges(span.start, span.end)
    ]


def select_fitting(
    sentences: Sequence[LabelledSentence], vocabulary: Vocabulary, dropped_counts: Counter[str]
) -> list[LabelledSentence]:
    """The sentences that fit the window. The spans of the others are added to `dropped_counts`."""
    mask = vocabulary.fits_window(vocabulary.encode_sentences([s.words for s in sentences]))
    for sentence in compress(sentences, ~mask):
        spans = (expressible(p, dropped_counts) for p in sentence.propositions)
        dropped_counts["are in sentences longer than the window"] += sum(map(len, spans))
    return list(compress(sentences, mask))


def encode_gold(
    sentences: Sequence[LabelledSentence],
    vocabulary: Vocabulary,
    dropped_counts: Counter[str] | None = None,
    is_partial: bool = False,
) -> Dataset:
    """One dataset row for each of `sentences`. Spans whose role the model lacks are skipped."""
    spec, dropped_counts = vocabulary.spec, Counter() if dropped_counts is None else dropped_counts
    roles = {role: index for index, role in enumerate(spec.vocabularies.roles)}
    kinds = {kind: index for index, kind in enumerate(spec.vocabularies.kinds)}
    rolesets = spec.senses.roleset_indices if spec.senses else {}
    schema = SCHEMATA[spec.settings.graph.schema]
    predicates, links, spans = [], [], []
    for sentence in sentences:
        frames = [
            (p.predicate, [span for span in expressible(p, dropped_counts) if span.role in roles])
            for p in sentence.propositions
        ]
        predicates.append(
            [
                (p.predicate, kinds.get(p.kind or "", UNKNOWN), 1, rolesets.get(p.roleset, UNKNOWN))
                for p in sentence.propositions
            ]
        )
        links.append([(p, *edge, 1) for p, s in frames for edge in word_edges(s, schema, roles)])
        spans.append([(p, s.start, s.end - 1, roles[s.role]) for p, row in frames for s in row])
    words = vocabulary.encode_sentences([sentence.words for sentence in sentences])
    return Dataset.from_words(words, is_partial)._replace(
        predicates=Ragged.from_lists(predicates, PREDICATE),
        links=Ragged.from_lists(links, LINK),
        spans=Ragged.from_lists(spans, SPAN),
    )


def select_frame_examples(frames: FrameFiles, spec: ModelSpec) -> list[LabelledSentence]:
    """The frame files' examples that the model can express, with its role names."""
    convention, roles = spelling(spec.vocabularies.roles), set(spec.vocabularies.roles)
    examples = (
        example._replace(propositions=respelt(example.propositions, convention))
        for example in frames.examples
    )
    return [
        example for example in examples if spec.senses and _is_valid(example, roles, spec.senses)
    ]


def _is_valid(example: LabelledSentence, roles: set[str], index: SenseIndex) -> bool:
    # Some examples mark the predicate as no corpus does: `is owned`, `re - nationalise`.
    (proposition,), dropped_counts = example.propositions, Counter[str]()
    spans = expressible(proposition, dropped_counts)
    candidates = index.candidates([spell(word).lower() for word in example.words], proposition)
    return (
        not dropped_counts
        and all(s.role in roles and (s.role != "C-V" or s.end - s.start == 1) for s in spans)
        and any(index.rolesets[c.roleset].name == proposition.roleset for c in candidates)
    )
