"""Each output format, as bytes for a chunk of documents, so that a file can be continued."""

import json
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from srlfast.core.propositions import moved, propositions_of
from srlfast.corpus import brackets, parsed_output
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import OptionError
from srlfast.frames import Document, Sentence
from srlfast.jobs.records import Record
from srlfast.pipeline import present
from srlfast.pipeline.columns import Parsed
from srlfast.pipeline.rows import FIELDS, Table, table_maker
from srlfast.support.arrays import as_lists
from srlfast.support.files import ending
from srlfast.support.safe import encodable, spreadsheet_cell
from srlfast.views import allennlp, html

# The formats that are tables, and the rows that each has unless it is told otherwise.
_TABLES = {"jsonl": "documents", "csv": "arguments", "tsv": "arguments", "parquet": "documents"}
FORMATS = ("text", *_TABLES, "html", "allennlp", "brackets")
_JSON = json.JSONEncoder(default=str, check_circular=False)
_ENDINGS = {f".{name}": name for name in FORMATS} | {".txt": "text", ".htm": "html"}


@dataclass(frozen=True)
class Output:
    """What is to be written."""

    format: str
    rows: str | None = None
    keep: tuple[str, ...] = ()
    auxiliaries: bool = False
    least_certain: int | None = None  # 0: all
    heads: bool = True  # False in a job that began when arguments had none

    def __post_init__(self) -> None:
        for option, given, formats in (
            ("--rows", self.rows, _TABLES),
            ("--keep", self.keep, _TABLES),
            ("--auxiliaries", self.auxiliaries, ["text", "html"]),
            ("--least-certain", self.least_certain is not None, ["brackets"]),
        ):
            if given and self.format not in formats:
                raise OptionError(
                    f"{option} is not for {self.format}; give --to {', '.join(formats)}"
                )
        for name, column in zip(self.keep, self.kept_columns, strict=True):
            if name != column:
                warnings.warn(
                    f'the rows have their own "{name}"; yours is "{column}"', stacklevel=1
                )

    @property
    def row_kind(self) -> str:
        return self.rows or _TABLES[self.format]

    @property
    def own_columns(self) -> list[str]:
        names = [name for name in FIELDS[self.row_kind] if self.heads or name != "heads"]
        is_nested = self.row_kind == "documents" and self.format in ("jsonl", "parquet")
        return names if is_nested else ["document", *names]

    @property
    def kept_columns(self) -> list[str]:
        columns: list[str] = []
        for name in self.keep:
            while name in self.own_columns or name in columns:
                name = f"input_{name}"
            columns.append(name)
        return columns


class Written(NamedTuple):
    """A chunk on its way out."""

    parsed: Parsed
    records: Sequence[Record]
    positions: Sequence[int]  # of each text in the input, from 0

    def documents(self) -> list[Document]:
        return present.documents(self.parsed, [record.id for record in self.records])

    def table(self, output: Output) -> Table:
        table = table_maker(output.row_kind)(self.parsed, [record.id for record in self.records])
        columns = table.columns | {"document": [self.positions[at] for at in table.texts]}
        own = {name: columns[name] for name in output.own_columns}
        return Table(table.texts, own | self.kept(output, table.texts))

    def kept(self, output: Output, texts: Sequence[int]) -> dict[str, list[Any]]:
        return {
            name: [self.records[at].kept[field] for at in texts]
            for field, name in enumerate(output.kept_columns)
        }


class OutputFormat(NamedTuple):
    encode: Callable[[Written], bytes]
    head: bytes = b""
    tail: Callable[[], bytes] = bytes
    finish: Callable[[Path, Path], None] | None = None  # turns the written file into the real one


def default_format(out: Path | None, terminal: bool) -> str:
    if out is None:
        return "text" if terminal else "jsonl"
    if ending(out) not in (*_ENDINGS, ".ndjson", ""):
        warnings.warn(f"writing JSON lines to {out}; give --to for another format", stacklevel=1)
    return _ENDINGS.get(ending(out), "jsonl")


def json_lines(values: Iterable[Any]) -> bytes:
    return "".join(_JSON.encode(value) + "\n" for value in values).encode()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheet_cell(value)
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, tuple):  # heads
        return spreadsheet_cell(" ".join(map(str, value)))
    if isinstance(value, list | dict):
        return spreadsheet_cell(_JSON.encode(value))
    return "" if value is None else spreadsheet_cell(str(value))


def _delimited(delimiter: str, columns: Iterable[Sequence[Any]]) -> bytes:
    rows = zip(*(map(_cell, column) for column in columns), strict=True)
    return encodable("".join(delimiter.join(row) + "\r\n" for row in rows)).encode()


def arrow_rows(output: Output, chunk: Written) -> Any:
    from srlfast.pipeline.arrow import arrow_table, sentence_lists

    if output.row_kind != "documents":
        columns = chunk.table(output).columns
        return arrow_table(columns, {name: columns.pop(name) for name in output.kept_columns})
    ids, texts = [record.id for record in chunk.records], chunk.parsed.split.texts
    own = {"id": ids, "text": texts, "sentences": sentence_lists(chunk.parsed, output.heads)}
    return arrow_table(own, chunk.kept(output, range(len(ids))))


def _table_format(output: Output, nothing: Parsed) -> OutputFormat:
    if output.format == "jsonl":
        return OutputFormat(lambda chunk: json_lines(chunk.table(output).dicts()))
    if output.format == "parquet":
        from srlfast.jobs.parquet import spool, unspool

        schema = spool(arrow_rows(output, Written(nothing, [], [])))
        return OutputFormat(lambda chunk: spool(arrow_rows(output, chunk)), schema, finish=unspool)
    write = partial(_delimited, "," if output.format == "csv" else "\t")
    head = write([name] for name in output.own_columns + output.kept_columns)
    return OutputFormat(lambda chunk: write(chunk.table(output).columns.values()), head)


def _as_read(read: list[str], sentence: Sentence) -> LabelledSentence:
    """Without its marks, since a model that learns from it will never see them."""
    places = [place - 1 for place in accumulate(map(bool, read))]
    propositions = tuple(moved(one, places) for one in propositions_of(sentence))
    return LabelledSentence(tuple(filter(None, read)), propositions)


def _brackets_format(least_certain: int | None) -> OutputFormat:
    held: list[LabelledSentence] = []

    def encode(chunk: Written) -> bytes:
        split = chunk.parsed.split
        pairs = zip(
            as_lists(split.read, split.sentence_bounds),
            present.sentences(chunk.parsed),
            strict=True,
        )
        held.extend(_as_read(*pair) for pair in pairs if any(pair[0]))
        if least_certain:
            held[:] = parsed_output.least_certain(held, least_certain)
        return flush() if least_certain is None else b""

    def flush() -> bytes:
        sentences = held if least_certain is None else parsed_output.least_certain(held, 0)
        text = "".join(map(brackets.sentence_lines, sentences))
        held.clear()
        return encodable(text).encode()

    return OutputFormat(encode, brackets.HEAD.encode(), flush)


def output_format(output: Output, terminal: bool, nothing: Parsed) -> OutputFormat:
    """`nothing` is a parsed chunk of no texts."""
    if output.format in _TABLES:
        return _table_format(output, nothing)
    if output.format == "brackets":
        return _brackets_format(output.least_certain)
    if output.format == "text":
        from srlfast.views.terminal import TerminalView

        view = TerminalView(terminal, output.auxiliaries)
        return OutputFormat(lambda chunk: b"".join(map(view.render, chunk.documents())))
    if output.format == "html":
        card = partial(html.document_html, auxiliaries=output.auxiliaries)
        return OutputFormat(
            lambda chunk: "".join(map(card, chunk.documents())).encode(),
            html.PAGE_HEAD.encode(),
            html.PAGE_TAIL.encode,
        )
    return OutputFormat(
        lambda chunk: json_lines(allennlp.prediction(d.sentences) for d in chunk.documents())
    )
