"""What the column formats share: blocks of rows, and spans written as brackets."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from srlfast.core.propositions import VERB_ROLES, Span
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError

Lines = Iterable[tuple[int, str]]

BRACKET_CELL = re.compile(r"((?:\([^\s()*]+)*)\*((?:[^\s()*]*\))*)")
_BLANKS = re.compile(r"[ \t]+")


def split_cells(line: str) -> list[str]:
    return _BLANKS.split(line.strip(" \t"))


class Block(NamedTuple):
    """One sentence of a column file."""

    path: str
    lines: list[int]
    columns: list[tuple[str, ...]]

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}:{self.lines[row]}: {message}")

    def whole_number(self, column: int) -> int:
        cell = self.columns[column][0]
        if not cell.isdecimal():
            raise self.error(0, f"column {column + 1} is {cell!r}; it must be a whole number")
        return int(cell)

    def check_numbering(self, column: int, first: int) -> None:
        for row, cell in enumerate(self.columns[column]):
            if cell != str(first + row):
                raise self.error(
                    row,
                    f"word number {cell} where {first + row} is due; "
                    "a row or the blank line between two sentences is missing or astray",
                )

    def predicate_spans(
        self, predicates: Sequence[int], columns: Sequence[Sequence[str]]
    ) -> list[tuple[Span, ...]]:
        """The spans of each predicate, from its bracket column."""
        if len(predicates) != len(columns):
            raise self.error(
                0,
                f"this sentence marks {len(predicates)} predicates but has {len(columns)} "
                "argument columns; give each predicate one column",
            )
        return [self._spans(column) for column in columns]

    def _spans(self, column: Sequence[str]) -> tuple[Span, ...]:
        spans: list[Span] = []
        stack: list[tuple[int, str]] = []
        for row, cell in enumerate(column):
            if cell == "*":
                continue
            match = BRACKET_CELL.fullmatch(cell)
            if not match:
                raise self.error(
                    row, f'"{cell}" is not a bracket cell; write "(ARG0*", "*" or "*)"'
                )
            stack += [(row, role) for role in match[1].split("(")[1:]]
            for _ in range(match[2].count(")")):
                if not stack:
                    raise self.error(row, f'"{cell}" closes a span that is not open; remove a ")"')
                start, role = stack.pop()
                spans.append(Span(start, row + 1, role))
        if stack:
            row, role = stack[-1]
            raise self.error(row, f'"({role}*" is never closed; add "*)" before the blank line')
        return tuple(sorted(spans, key=lambda span: (span.start, -span.end)))


def read_blocks(
    path: str, lines: Lines, least: int = 1, split: Callable[[str], list[str]] = split_cells
) -> Iterator[Block]:
    """Group lines into sentences whose rows all have the same `least` or more cells."""
    numbers: list[int] = []
    rows: list[list[str]] = []
    for number, line in lines:
        if line.strip():
            cells = split(line)
            expected = len(rows[0]) if rows else max(least, len(cells))
            if len(cells) != expected:
                raise InputError(
                    f"{path}:{number}: {len(cells)} columns where {expected} are due; mend the "
                    "row, or put a blank line before it if a new sentence starts here"
                )
            numbers.append(number)
            rows.append(cells)
        elif rows:
            yield Block(path, numbers, list(zip(*rows, strict=True)))
            numbers, rows = [], []
    if rows:
        yield Block(path, numbers, list(zip(*rows, strict=True)))


def bracket_columns(sentence: LabelledSentence) -> list[list[str]]:
    """One bracket column for each proposition."""
    columns = []
    for proposition in sentence.propositions:
        cells = ["*"] * len(sentence.words)
        spans = list(proposition.spans)
        if not any(span.role in VERB_ROLES for span in spans):
            spans.append(Span(proposition.predicate, proposition.predicate + 1, "V"))
        for span in sorted(spans, key=lambda span: span.end - span.start):  # inner ones first
            cells[span.start] = f"({span.role}{cells[span.start]}"
            cells[span.end - 1] += ")"
        columns.append(cells)
    return columns


def lemma_column(sentence: LabelledSentence) -> list[str]:
    """Each predicate's lemma, or failing that its word, and `-` for the other words."""
    cells = ["-"] * len(sentence.words)
    for proposition in sentence.propositions:
        lemma = proposition.lemma or sentence.words[proposition.predicate].lower()
        readable = lemma not in ("", "-") and not BRACKET_CELL.fullmatch(lemma)
        cells[proposition.predicate] = lemma if readable else "_"
    return cells


def join_columns(columns: Sequence[Sequence[str]], separator: str = " ") -> str:
    """The rows of one sentence, and the blank line that ends it."""
    rows = zip(*columns, strict=True)
    return "".join(separator.join(map(as_cell, row)) + "\n" for row in rows) + "\n"


def as_cell(text: str) -> str:
    return re.sub(r"[ \t\r\n]", "_", text) or "_"
