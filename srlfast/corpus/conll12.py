"""CoNLL-2012 (OntoNotes): eleven leading columns, one for each predicate, then coreference."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from srlfast.core.propositions import Proposition
from srlfast.corpus.columns import Lines, bracket_columns, join_columns, read_blocks
from srlfast.corpus.ewt import leading_columns, roleset_column
from srlfast.corpus.sentence import LabelledSentence, predicate_kind

MARKERS = ("#begin document", "#end document")
_ESCAPED = {"/.": ".", "/?": "?"}


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    unmarked = ((number, "" if line.startswith(MARKERS) else line) for number, line in lines)
    for block in read_blocks(path, unmarked, least=12):
        block.check_numbering(2, first=0)
        documents, _, _, words, tags, tree, lemmas, framesets = block.columns[:8]
        if set(words) == {"[WORD]"}:
            raise block.error(
                0, "this skeleton has no words; use the *_conll files that skeleton2conll.sh makes"
            )
        # A lemma without a frameset only marks a word sense, and has no column.
        predicates = [row for row, frameset in enumerate(framesets) if frameset != "-"]
        propositions = []
        columns = block.predicate_spans(predicates, block.columns[11:-1])
        for row, spans in zip(predicates, columns, strict=True):
            roleset = f"{lemmas[row]}.{framesets[row]}"
            kind = predicate_kind(tags[row], roleset)
            propositions.append(Proposition(row, spans, lemmas[row], roleset, kind))
        words = tuple(_ESCAPED.get(word, word) for word in words)
        part = block.whole_number(1)
        yield LabelledSentence(words, tuple(propositions), documents[0], part, tags, tree)


def write(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    for (document, part), group in groupby(sentences, lambda s: (s.document, s.number)):
        yield f"#begin document ({document}); part {part:03d}\n"
        for sentence in group:
            n = len(sentence.words)
            framesets = [roleset.rpartition(".")[2] for roleset in roleset_column(sentence)]
            leading = [*leading_columns(sentence), framesets, "-" * n, "-" * n, "*" * n]
            yield join_columns([*leading, *bracket_columns(sentence), "-" * n])
        yield "#end document\n"
