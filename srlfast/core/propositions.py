"""Predicates and their spans by word position: what corpora hold and decoders produce."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from srlfast.frames import Frame, Sentence

KINDS = ("verb", "auxiliary", "noun", "adjective")
VERB_ROLES = ("V", "C-V")


class Span(NamedTuple):
    start: int
    end: int  # exclusive
    role: str
    score: float = 1.0


class Proposition(NamedTuple):
    predicate: int
    spans: tuple[Span, ...]  # in text order, V included
    lemma: str | None = None
    roleset: str | None = None
    kind: str | None = None
    score: float = 1.0


def detach_verb(proposition: Proposition) -> list[Span]:
    """The spans that a model has to find: the arguments, and V's other words as C-V."""
    word, spans = proposition.predicate, []
    for span in proposition.spans:
        if span.role not in VERB_ROLES:
            spans.append(span)
        elif span.start <= word < span.end:
            sides = (span.start, word), (word + 1, span.end)
            spans += [Span(start, end, "C-V") for start, end in sides if start < end]
        else:
            spans.append(span._replace(role="C-V"))
    return spans


def attach_verb(predicate: int, spans: Iterable[Span]) -> tuple[Span, ...]:
    """Undo `detach_verb`: add V, grown over the C-V spans that touch the predicate."""
    start, end, kept = predicate, predicate + 1, []
    for span in spans:
        if span.role == "C-V" and span.start == predicate + 1:
            end = span.end
        elif span.role == "C-V" and span.end == predicate:
            start = span.start
        else:
            kept.append(span)
    return tuple(sorted([*kept, Span(start, end, "V")]))


def moved(proposition: Proposition, positions: Sequence[int]) -> Proposition:
    """The same proposition, with each word `i` at `positions[i]`."""
    spans = tuple(
        span._replace(start=positions[span.start], end=positions[span.end - 1] + 1)
        for span in proposition.spans
    )
    return proposition._replace(predicate=positions[proposition.predicate], spans=spans)


def frame_spans(frame: Frame) -> tuple[Span, ...]:
    """The frame's arguments and its V, in text order."""
    spans = [Span(a.start, a.end, a.role, a.score) for a in frame.arguments]
    return tuple(sorted([*spans, Span(frame.start, frame.end, "V", frame.score)]))


def propositions_of(sentence: Sentence) -> tuple[Proposition, ...]:
    return tuple(
        Proposition(f.predicate, frame_spans(f), f.lemma, f.roleset, f.kind, f.score)
        for f in sentence.frames
    )
