"""CoNLL-2005: `.props` files, alone or beside their `.words`, and pasted files of any width."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from srlfast.core.propositions import Proposition
from srlfast.corpus.columns import (
    BRACKET_CELL,
    Block,
    Lines,
    bracket_columns,
    join_columns,
    lemma_column,
    read_blocks,
)
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError


def find_twin(path: Path, have: str, want: str) -> Path | None:
    """The `.words` of a `.props` or the reverse, beside it or where the release tree has it."""
    stem = path.name.removesuffix(".gz")
    if not stem.endswith(f".{have}"):
        return None
    name = stem.removesuffix(have) + want
    folders = path.parent, path.absolute().parent.parent / want
    candidates = (folder / (name + suffix) for folder in folders for suffix in ("", ".gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _target_column(block: Block) -> int:
    """Found from the right, since the parse and entity columns use brackets too."""
    for index in reversed(range(len(block.columns))):
        column = block.columns[index]
        # Half, not all: one damaged cell is reported on its own line, by the bracket reader.
        if 2 * sum(bool(BRACKET_CELL.fullmatch(cell)) for cell in column) < len(column):
            return index
    raise block.error(0, "no column of predicate lemmas; put one before the argument columns")


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    expected = None
    for block in read_blocks(path, lines):
        target = _target_column(block)
        if expected not in (None, target):
            raise block.error(
                0,
                f"the lemmas are in column {target + 1} here but further "
                f"{'left' if target > (expected or 0) else 'right'} above; mend this sentence",
            )
        expected, lemmas = target, block.columns[target]
        predicates = [row for row, lemma in enumerate(lemmas) if lemma != "-"]
        columns = block.predicate_spans(predicates, block.columns[target + 1 :])
        propositions = tuple(
            Proposition(row, spans, lemmas[row])
            for row, spans in zip(predicates, columns, strict=True)
        )
        yield LabelledSentence(block.columns[0] if target else ("",) * len(lemmas), propositions)


def add_words(
    sentences: Iterable[LabelledSentence], path: str, lines: Lines
) -> Iterator[LabelledSentence]:
    """Fill the sentences of a `.props` file from the lines of its `.words` twin."""
    for sentence, block in zip_longest(sentences, read_blocks(path, lines)):
        if not (sentence and block and len(sentence.words) == len(block.lines)):
            place = f"{path}:{block.lines[0]}" if block else path
            raise InputError(f"{place}: the words do not match the .props file; use its own twin")
        yield sentence._replace(words=block.columns[0])


def write(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    for sentence in sentences:
        yield join_columns([sentence.words, lemma_column(sentence), *bracket_columns(sentence)])


def write_props(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    for sentence in sentences:
        yield join_columns([lemma_column(sentence), *bracket_columns(sentence)])
