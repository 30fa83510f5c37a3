"""What `srlfast parse` writes, as a corpus: documents in JSON lines or Parquet, and AllenNLP's."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from srlfast.core.propositions import Proposition, Span, propositions_of
from srlfast.corpus.bio import from_tags
from srlfast.corpus.columns import Lines
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError, needs_extra
from srlfast.frames import Document

NO_WORDS = "rows of arguments or events lack the sentences' words; parse with --rows documents"


def labelled_sentences(document: Document) -> list[LabelledSentence]:
    name = "-" if document.id is None else str(document.id)
    return [
        LabelledSentence(sentence.tokens, propositions_of(sentence), name, number)
        for number, sentence in enumerate(document.sentences)
    ]


def least_certain(sentences: Iterable[LabelledSentence], count: int) -> list[LabelledSentence]:
    """By their lowest score, and only `count` distinct ones unless that is 0."""

    def lowest(sentence: LabelledSentence) -> float:
        return min((span.score for p in sentence.propositions for span in p.spans), default=1.0)

    if not count:
        return sorted(sentences, key=lowest)
    return sorted({sentence.words: sentence for sentence in sentences}.values(), key=lowest)[:count]


def _from_allennlp(prediction: dict[str, Any]) -> list[LabelledSentence]:
    rows = (tuple(from_tags(enumerate(verb["tags"]))) for verb in prediction["verbs"])
    found = (Proposition(v.start, row) for row in rows for v in row[::-1] if v.role == "V")
    propositions = tuple({p.predicate: p for p in found}.values())
    return [LabelledSentence(tuple(prediction["words"]), propositions)] * bool(prediction["words"])


def _is_sound(span: Span, words: int) -> bool:
    types = list(map(type, span[:3])) == [int, int, str] and isinstance(span.score, int | float)
    return types and 0 <= span.start < span.end <= words and bool(span.role.strip())


def _sentences(place: str, row: Any) -> list[LabelledSentence]:
    try:
        if "predicate_text" in row:
            raise InputError(NO_WORDS)
        found = (
            _from_allennlp(row) if "verbs" in row else labelled_sentences(Document.from_dict(row))
        )
        for words, propositions, *_ in found:
            if not (words and all(isinstance(word, str) for word in words)):
                raise ValueError("a sentence is not a list of words")
            for p in propositions:
                spans = Span(p.predicate, p.predicate + 1, "V"), *p.spans
                named = all(isinstance(n, str | None) for n in (p.lemma, p.roleset, p.kind))
                if not (named and all(_is_sound(span, len(words)) for span in spans)):
                    raise ValueError(f"the frame at word {p.predicate} does not fit its sentence")
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{place}: not as srlfast parse writes it ({error}); mend it") from error
    return found


def is_ours(line: str) -> bool:
    """Whether a line of JSON is `parse`'s, and not lsgn's."""
    return any(f'"{key}":' in line for key in ("text", "verbs", "predicate_text")) and not any(
        f'"{key}":' in line for key in ("srl", "predicted_srl")
    )


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    for number, line in lines:
        try:
            rows = [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: not valid JSON ({error}); mend it") from error
        yield from (one for row in rows for one in _sentences(f"{path}:{number}", row))


def read_parquet(path: str) -> Iterator[LabelledSentence]:
    with needs_extra("parquet", "Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq
    try:
        rows = pq.read_table(path).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not readable as Parquet ({error}); copy it again") from error
    for number, row in enumerate(rows, 1):
        yield from _sentences(f"{path}:{number}", row)
