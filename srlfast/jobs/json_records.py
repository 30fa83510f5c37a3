"""Documents from JSON: an object on each line, or an array of them."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from srlfast.errors import InputError
from srlfast.jobs.readers import MAX_RECORD, TOO_LONG, numbered_lines, unreadable
from srlfast.jobs.records import Reading, Source, accept, decoded, reject
from srlfast.support.files import ending

_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # NaN is how pandas says null
_BLOCK = 1 << 16
_MAX_DEPTH = 100  # of a value that is written out again
_TOO_DEEP = f"nested past the limit of {_MAX_DEPTH} levels"
_BLANK = re.compile(r"[\s\ufeff]*")


def read_json(path: str, file: IO[str], source: Source) -> Iterator[Reading]:
    """A file that starts with `[`, or with an object of several lines, is not one of JSON lines."""
    start = file.buffer.peek(_BLOCK).decode(file.encoding, "ignore")  # type: ignore[attr-defined]
    by_name = ending(path) in (".jsonl", ".ndjson")  # there, such a line may be one bad record
    if re.match(r"\s*\[\s*\{" if by_name else r"\s*(\[|\{(.*[,{\[])?\s*\n)", start):
        for number, raw, value in _Values(path, file):
            fields = {source.text_field: value} if isinstance(value, str) else value
            yield decoded(path, number, raw) or _record(path, number, raw, fields, source)
        return
    for number, line in numbered_lines(file):
        if line.strip():
            raw = line.removesuffix("\n")
            yield unreadable(path, number, raw) or _from_line(path, number, raw, source)


def _problem(error: Exception) -> str:
    cause = _TOO_DEEP if isinstance(error, RecursionError) else getattr(error, "msg", error)
    return f"not valid JSON ({cause})"


def _from_line(path: str, number: int, line: str, source: Source) -> Reading:
    try:
        fields = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        return reject(path, number, f"{_problem(error)}; write one object to a line", line)
    return _record(path, number, line, fields, source)


def _record(path: str, number: int, raw: str, fields: Any, source: Source) -> Reading:
    if not isinstance(fields, dict):
        return reject(path, number, f'not an object; write {{"{source.text_field}": "..."}}', raw)
    if problem := source.lacking(fields):
        return reject(path, number, problem, raw)
    values: list[Any] = list(map(fields.get, source.fields(fields)))
    level = values
    for _ in range(_MAX_DEPTH):
        groups = [
            v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)
        ]
        if not (level := [value for group in groups for value in group]):
            return accept(path, number, source, *values)
    return reject(path, number, f"a field is {_TOO_DEEP}; flatten it", raw)


class _Values:
    """The items of arrays, and values that follow each other, in flat memory."""

    def __init__(self, path: str, file: IO[str]) -> None:
        self._path, self._file, self._text, self._at, self._line = path, file, "", 0, 1

    def __iter__(self) -> Iterator[tuple[int, str, Any]]:
        """Each one's line, text and value."""
        while mark := self._next_mark():
            if mark != "[":
                yield self._value()
                continue
            while mark != "]":
                self._advance(self._at + 1)
                if self._next_mark() != "]":
                    yield self._value()
                if (mark := self._next_mark()) not in (",", "]"):
                    raise self._error('not valid JSON ("," or "]" is due); mend the array')
            self._advance(self._at + 1)

    def _error(self, message: str, further: int = 0) -> InputError:
        line = self._line + self._text.count("\n", self._at, further)
        return InputError(f"{self._path}:{line}: {message}")

    def _advance(self, to: int) -> None:
        self._line, self._at = self._line + self._text.count("\n", self._at, to), to

    def _read_more(self) -> bool:
        """As much again as is held, so that the time stays linear."""
        rest = self._text[self._at :]
        if len(rest) >= MAX_RECORD:
            raise self._error(TOO_LONG)
        if more := self._file.read(max(_BLOCK, len(rest))):
            self._text, self._at = rest + more, 0
        return bool(more)

    def _next_mark(self) -> str:
        while True:
            self._advance(_BLANK.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> tuple[int, str, Any]:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                place = getattr(error, "pos", 0)
                unfinished = place > len(self._text) - 20 or "Unterminated" in str(error)
                if not (unfinished and self._read_more()):
                    raise self._error(f"{_problem(error)}; mend the file", place) from None
            else:
                if end < len(self._text) or not self._read_more():  # a number may go on
                    found = self._line, self._text[self._at : end], value
                    self._advance(end)
                    return found
