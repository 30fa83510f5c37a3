"""deep_srl's lines: `PREDICATE WORDS ||| TAGS`, one line for each predicate."""

from collections.abc import Iterable, Iterator

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.bio import from_tags, to_tags
from srlfast.corpus.columns import Lines, as_cell, split_cells
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError


def _bare(predicate: int) -> Proposition:
    return Proposition(predicate, (Span(predicate, predicate + 1, "V"),))


def _line(line: str) -> LabelledSentence:
    left, bars, right = " ".join(split_cells(line)).rpartition(" ||| ")
    words, tags = (split_cells(left), split_cells(right)) if bars else (split_cells(line), [])
    if len(tags) == len(words) and set(tags) <= {"V", "O"}:  # a `propid` file, which has no index
        found = (_bare(word) for word, tag in enumerate(tags) if tag == "V")
        return LabelledSentence(tuple(words), tuple(found))
    index, *words = words
    if not (index.isdecimal() and int(index) < len(words)):
        raise ValueError(f'"{index}" is not the index of a word; start the line with one, from 0')
    if tags and len(tags) != len(words):
        raise ValueError(f"{len(tags)} tags for {len(words)} words; give each word one tag")
    spans = tuple(from_tags(enumerate(tags)))
    proposition = Proposition(int(index), spans) if spans else _bare(int(index))
    return LabelledSentence(tuple(words), (proposition,))


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    """Neighbouring lines with equal words are one sentence, until a predicate comes again."""
    sentence = None
    for number, line in lines:
        if not line.strip():
            continue
        try:
            new = _line(line)
        except ValueError as error:
            raise InputError(f"{path}:{number}: {error}") from None
        if sentence and sentence.words == new.words and new.propositions:
            merged = {p.predicate: p for p in (*sentence.propositions, *new.propositions)}
            if len(merged) == len(sentence.propositions) + len(new.propositions):
                sentence = sentence._replace(propositions=tuple(merged[p] for p in sorted(merged)))
                continue
        if sentence:
            yield sentence
        sentence = new
    if sentence:
        yield sentence


def write(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    for sentence in sentences:
        words = " ".join(map(as_cell, sentence.words))
        for proposition in sentence.propositions:
            tags = " ".join(to_tags(proposition.spans, len(sentence.words)))
            yield f"{proposition.predicate} {words} ||| {tags}\n"
