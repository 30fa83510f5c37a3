"""The EWT layout: document, sentence, word number, word, tag, parse, frame file, roleset, roles."""

from collections.abc import Iterable, Iterator

from srlfast.core.propositions import Proposition
from srlfast.corpus.columns import Lines, bracket_columns, join_columns, lemma_column, read_blocks
from srlfast.corpus.sentence import LabelledSentence, predicate_kind


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    for block in read_blocks(path, lines, least=8):
        block.check_numbering(2, first=0)
        documents, _, _, words, tags, tree, lemmas, rolesets, *brackets = block.columns
        # The roleset locates a predicate: it may sit on any word of V or of C-V.
        predicates = [row for row, roleset in enumerate(rolesets) if roleset != "-"]
        propositions = tuple(
            Proposition(
                row, spans, lemmas[row], rolesets[row], predicate_kind(tags[row], rolesets[row])
            )
            for row, spans in zip(
                predicates, block.predicate_spans(predicates, brackets), strict=True
            )
        )
        yield LabelledSentence(words, propositions, documents[0], block.whole_number(1), tags, tree)


def leading_columns(sentence: LabelledSentence) -> list[list[str]]:
    """Columns 1 to 7, which CoNLL-2012 has too."""
    n = len(sentence.words)
    return [
        [sentence.document] * n,
        [str(sentence.number)] * n,
        [str(word) for word in range(n)],
        list(sentence.words),
        list(sentence.tags or "-" * n),
        list(sentence.tree or "*" * n),
        lemma_column(sentence),
    ]


def roleset_column(sentence: LabelledSentence) -> list[str]:
    """Each predicate's roleset; `XX` stands for a sense that is not known."""
    cells, lemmas = ["-"] * len(sentence.words), lemma_column(sentence)
    for proposition in sentence.propositions:
        cells[proposition.predicate] = proposition.roleset or f"{lemmas[proposition.predicate]}.XX"
    return cells


def write(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    for sentence in sentences:
        yield join_columns(
            [*leading_columns(sentence), roleset_column(sentence), *bracket_columns(sentence)]
        )
