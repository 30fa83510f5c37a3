"""Documents from CSV and TSV, as spreadsheets and people write them."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, NamedTuple

from srlfast.errors import InputError
from srlfast.jobs.readers import MAX_RECORD, numbered_lines, unreadable
from srlfast.jobs.records import Reading, Reject, Source, accept, reject
from srlfast.support.files import ending

_HEADER_WITHIN = 30  # lines
_NO_DELIMITER = "\x1f"  # in a table of one column, commas are text
_QUOTING = "put the cell in double quotes, and double the quotes inside it"
Line = tuple[int, str]


class _Row(NamedTuple):
    line: int
    raw: str
    cells: list[str] | None  # None: its quoting is broken

    @property
    def names(self) -> list[str]:
        names = list(map(_folded, self.cells or ()))
        while names and not names[-1]:
            names.pop()
        return names


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _read_row(lines: Iterable[Line], delimiter: str) -> tuple[list[Line], list[str] | None]:
    """The lines that one row takes, and its cells."""
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        size = 0
        for line in lines:
            taken.append(line)
            if (size := size + len(line[1])) >= MAX_RECORD:
                raise csv.Error
            yield line[1]

    try:
        reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
        return taken, next(reader, None)
    except csv.Error:
        return taken, None


def _rows(lines: Iterator[Line], delimiter: str, width: int = 0) -> Iterator[_Row]:
    """A stray quote costs only its own line: each line that it swallowed is read alone."""

    def unquoted(text: str) -> list[str] | None:  # most TSV never quotes, nor do lists of texts
        cells = text.removesuffix("\n").split(delimiter)
        if delimiter == _NO_DELIMITER and re.match(r'"[^"]*"[,;]"', text):
            return None  # several quoted cells
        return cells if delimiter in ("\t", _NO_DELIMITER) and len(cells) == width else None

    def alone(text: str) -> list[str] | None:
        return _read_row([(0, text.rstrip(" \n"))], delimiter)[1]

    again: list[Line] = []
    while True:
        taken, cells = _read_row(chain(again, lines), delimiter)
        if not taken:
            return
        all_rows = len(taken) > 1 and width > 1 and all(unquoted(text) for _, text in taken)
        if cells is not None and not all_rows:
            again = []
            yield _Row(taken[0][0], "".join(text for _, text in taken), cells)
            continue
        again = taken[1:][-1:]
        for line in taken[: len(taken) - len(again)]:
            yield _Row(*line, alone(line[1]) or unquoted(line[1]))


def _has_number(row: _Row) -> bool:
    return any(re.search(r"^[\d.,/ :-]+$|\b\d{4}\b", name) for name in row.names)


def _is_title(row: _Row, header: _Row, is_apart: bool) -> bool:
    """Unless it could be the real header, with `header` as one of its rows."""
    is_narrower = len(row.cells or ()) < len(header.cells or ())
    if sum(map(bool, row.names)) < 2 or is_apart:
        return True
    if _has_number(header):
        return _has_number(row) and is_narrower
    return _has_number(row) or is_narrower or (", " in row.raw and " " in row.names[0])


def _find_header(path: str, top: list[Line], source: Source) -> tuple[_Row, str]:
    """The first row that names the text field, with only titles above it; and its delimiter."""
    delimiters = "\t,;|" if ending(path) == ".tsv" else ",;\t|"
    tables = {one: [row for row in _rows(iter(top), one) if row.names] for one in delimiters}
    naming = (
        (row, delimiter)
        for delimiter, rows in tables.items()
        for row in rows
        if source.fields(row.names)[1] in row.names
    )
    if found := min(naming, key=lambda pair: (pair[0].line, -len(pair[0].names)), default=None):
        header, delimiter = found
        above = (row for row in tables[delimiter] if row.line < header.line)
        gaps = [number for number, line in top[: header.line] if not line.strip(f" \n{delimiter}")]
        titles = {row.line: _is_title(row, header, row.line + 1 in gaps) for row in above}
        header = next((row for row in tables[delimiter] if not titles.get(row.line)), header)
    else:  # only for the message
        rows = chain.from_iterable(rows[:5] for rows in tables.values())
        header = max(rows, key=lambda row: (len(row.names), -row.line), default=_Row(1, "", []))
        delimiter = ","
    for number, line in top[: header.line]:
        if isinstance(fault := unreadable(path, number, line), Reject):
            raise InputError(f"{path}:{number}: {fault.reason}")
    if problem := source.lacking(header.names, "column"):
        is_title = ", or delete this line if it is a title" * bool(found and found[0] != header)
        raise InputError(f"{path}:{header.line}: {problem}{is_title}")
    if twice := [name for name in source.fields(header.names)[1:] if header.names.count(name) > 1]:
        raise InputError(f'{path}:{header.line}: two columns are "{twice[0]}"; rename one')
    return header, delimiter if len(header.cells or ()) > 1 else _NO_DELIMITER


def _is_like(names: list[str], title: list[str]) -> bool:
    """Whether a row is the title of a second export, perhaps with another date."""
    return [re.sub(r"\d", "", name) for name in names] == [
        re.sub(r"\d", "", name) for name in title
    ]


def read_csv(path: str, file: IO[str], source: Source) -> Iterator[Reading]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    lines, top = numbered_lines(file), []
    for number, line in islice(lines, _HEADER_WITHIN):
        top.append((number, line))
        if len(line) > source.limit:
            break
    if not any(line.strip() for _, line in top):
        return
    source = replace(
        source,
        text_field=_folded(source.text_field),
        id_field=source.id_field and _folded(source.id_field),
        keep=tuple(map(_folded, source.keep)),
    )
    header, delimiter = _find_header(path, top, source)
    names, written = header.names, len(header.cells or ())
    text_name, width = source.fields(names)[1], 0
    body = chain(top[header.line + header.raw.rstrip("\n").count("\n") :], lines)
    titles = [row.names for row in _rows(iter(top[: header.line - 1]), delimiter) if row.names]
    for row in _rows(body, delimiter, written):
        (number, raw, cells), is_last = row, names[-1] == text_name
        if fault := unreadable(path, number, raw):
            yield fault
        elif cells is None:
            yield reject(path, number, f"not valid CSV, for a stray quote; {_QUOTING}", raw)
        elif sorted(row.names) == sorted(names):
            names = row.names  # the header of a second export
        elif row.names and not any(_is_like(row.names, title) for title in titles):
            # Some programs end each row, but not the header, with a delimiter. The first row tells.
            width = width or max(written, len(cells) if is_last and not cells[-1] else 0)
            named = dict(zip(names, cells, strict=False))
            if text_name not in named or len(cells) > width or "".join(cells[len(names) :]).strip():
                problem = f"{len(cells)} cells under {len(names)} names; {_QUOTING}"
                yield reject(path, number, problem, raw)
            else:
                yield accept(path, number, source, *map(named.get, source.fields(names)))
