"""lsgn's JSON lines: a document to a line, words counted across it, span ends inclusive."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, groupby
from typing import Any

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.columns import Lines
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    for number, line in lines:
        try:
            yield from _document(json.loads(line)) if line.strip() else ()
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path}:{number}: not an lsgn document ({error}); each line needs "
                '"sentences" as lists of words and "srl" as [predicate, start, end, role] lists'
            ) from error


def _document(document: dict[str, Any]) -> Iterator[LabelledSentence]:
    sentences = document["sentences"]
    if not all(isinstance(s, list) and s and all(isinstance(w, str) for w in s) for s in sentences):
        raise ValueError("a sentence is not a list of words")
    starts = [0, *accumulate(map(len, sentences))]
    predicted = document.get("predicted_srl")
    spans: list[dict[int, list[Span]]] = [defaultdict(list) for _ in sentences]
    for entry in chain.from_iterable(document["srl"]) if predicted is None else predicted:
        predicate, start, end, role = entry
        if [type(part) for part in entry] != [int, int, int, str]:
            raise ValueError(f"{entry} has the wrong types")
        at = bisect_right(starts, predicate) - 1
        if not (0 <= at < len(sentences) and starts[at] <= start <= end < starts[at + 1]):
            raise ValueError(f"{entry} leaves its sentence: ends are inclusive, not exclusive")
        first = starts[at]
        spans[at][predicate - first].append(Span(start - first, end + 1 - first, role))
    for words, found in zip(sentences, spans, strict=True):
        propositions = (Proposition(word, tuple(sorted(found[word]))) for word in sorted(found))
        yield LabelledSentence(tuple(words), tuple(propositions), str(document.get("doc_key", "-")))


def write(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    # Sentences of no known document get a line each, as CoNLL-2005's do.
    numbered = enumerate(sentences)
    for key, group in groupby(
        numbered, lambda n: f"S{n[0]}" if n[1].document == "-" else n[1].document
    ):
        words, roles, first = [], [], 0
        for _, sentence in group:
            words.append(sentence.words)
            roles.append(
                [
                    [first + p.predicate, first + span.start, first + span.end - 1, span.role]
                    for p in sentence.propositions
                    for span in p.spans
                ]
            )
            first += len(sentence.words)
        yield json.dumps({"doc_key": key, "sentences": words, "srl": roles}) + "\n"
