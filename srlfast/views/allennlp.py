"""Frames in the shape of AllenNLP's SRL predictions."""

from collections.abc import Sequence
from typing import Any

from srlfast.core.propositions import Span, frame_spans
from srlfast.corpus.bio import to_tags
from srlfast.corpus.roles import respell
from srlfast.events.clauses import MODALS, NUMBERED, Clause, find_clauses, plain_words
from srlfast.frames import Sentence
from srlfast.text.spelling import spell

# Each verb has a tag for every word of the text, so the output grows with the square of its length.
MAX_CHARACTERS = 100_000
_MODALS = MODALS.keys() - {"ll"}
_LONGEST_NOUN_PHRASE = 5  # words up to a light verb's noun
_BEFORE_NOUNS = frozenset("a an the my your his her its our their of in at with free".split())


def describe(words: Sequence[str], tags: Sequence[str]) -> str:
    """The words joined by spaces, with each span as `[ROLE: words]`."""
    groups: list[tuple[str, list[str]]] = []
    for word, tag in zip(words, tags, strict=False):
        if not (tag.startswith("I-") and groups and groups[-1][0]):
            groups.append((tag[2:], []))
        groups[-1][1].append(word)
    return " ".join(f"[{role}: {' '.join(span)}]" if role else span[0] for role, span in groups)


def _modals(sentence: Sentence) -> list[int]:
    """The modal verbs, which PropBank never makes predicates: not `the will`, nor `in May`."""
    words = [spell(word) for word in sentence.tokens]
    marked = {a.start for f in sentence.frames for a in f.arguments if a.role.endswith("-MOD")}
    return [
        at
        for at, word in enumerate(words)
        if word.lower() in _MODALS
        and (
            at in marked
            or (word.islower() and at > 0 and words[at - 1].lower() not in _BEFORE_NOUNS)
        )
    ]


def _light_verb(clause: Clause) -> list[Span]:
    """The verb with its noun as ARG1, and with the noun's subject, negation and modal."""
    verb, noun = clause.verb, clause.frame.predicate
    start = max([verb + 1, *(p.end for p in clause.parts if p.role in NUMBERED and p.end <= noun)])
    start = start if 0 <= noun - start < _LONGEST_NOUN_PHRASE else noun
    spans = [Span(verb, verb + 1, "V"), Span(start, noun + 1, "ARG1")]
    subjects = [p for p in clause.parts if p.role in NUMBERED and p.end <= verb < noun]
    subjects = subjects[-1:] or [p for p in clause.parts if p.role == "ARG0"]
    spans += [Span(p.start, p.end, "ARG0") for p in subjects]
    marks = [
        Span(p.start, p.end, p.role) for p in clause.parts if p.role in ("ARGM-NEG", "ARGM-MOD")
    ]
    for mark in marks:  # `made no comment`
        if start <= mark.start < mark.end <= noun:
            spans[1] = Span(mark.end, noun + 1, "ARG1")
    return spans + marks


def prediction(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """One prediction over the words of all the sentences, for verbs and auxiliaries only."""
    words = [word for sentence in sentences for word in sentence.tokens]
    verbs, first = [], 0
    for sentence in sentences:
        entries: dict[int, Sequence[Span]] = {
            at: [Span(at, at + 1, "V")] for at in _modals(sentence)
        }
        for frame in sentence.frames:
            if frame.kind in ("verb", "auxiliary", None):
                entries[frame.predicate] = frame_spans(frame)
        for clause in find_clauses(sentence, plain_words(sentence)):
            if clause.verb != clause.frame.predicate:
                entries[clause.verb] = _light_verb(clause)
        for predicate, spans in sorted(entries.items()):
            moved = (Span(first + s.start, first + s.end, respell(s.role, "ARG0")) for s in spans)
            tags = to_tags(moved, len(words))
            verb = sentence.tokens[predicate]
            verbs.append({"verb": verb, "description": describe(words, tags), "tags": tags})
        first += len(sentence.tokens)
    return {"verbs": verbs, "words": words}
