"""What readers yield: a text to parse, or the reason why a record has none."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from srlfast.errors import InputError
from srlfast.support.checks import MAX_CHARACTERS, check_length, checked_text
from srlfast.support.files import undecodable

_SHOWN = 10_000


@dataclass(frozen=True)
class Source:
    """How to read the input. A `layout` of None goes by each file's name."""

    layout: str | None = None
    text_field: str = "text"
    id_field: str | None = None  # None: a field called `id`, if there is one
    encoding: str = "utf-8"
    keep: tuple[str, ...] = ()  # fields to carry to the output
    limit: int = MAX_CHARACTERS  # of one text
    or_sentence: bool = False  # whether a field called `sentence` may stand for `text_field`

    def fields(self, names: Collection[str]) -> tuple[str, ...]:
        """The names of a record's id, text and kept values, among those that it has."""
        text = "sentence" if self.or_sentence and "sentence" in names else self.text_field
        return self.id_field or "id", text, *self.keep

    def lacking(self, names: Collection[str], noun: str = "field") -> str | None:
        """What is wrong with a file that has these fields, if anything."""
        _, text, *kept = self.fields(names)
        wanted = [("--text-field", text), ("--id-field", self.id_field)]
        for option, name in wanted + [("--keep", name) for name in kept]:
            if name is not None and name not in names:
                listed = ", ".join(islice(names, 20))[:300]
                return f'no {noun} "{name}" among {listed}; name one with {option}'
        return None


class Record(NamedTuple):
    id: Any
    text: str
    kept: tuple[Any, ...] = ()


class Reject(NamedTuple):
    file: str
    line: int  # the row, in Parquet; 0 for the rest of a file that cannot be read
    reason: str
    record: str  # as far as it could be read

    def fault(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}" if self.line else self.reason

    def error(self) -> InputError:
        return InputError(self.fault() + "; or give --on-error skip" * bool(self.line))


Reading = Record | Reject


def reject(file: str, line: int, reason: str, raw: object) -> Reject:
    return Reject("<stdin>" if file == "-" else file, line, reason, str(raw)[:_SHOWN])


def accept(file: str, line: int, source: Source, identifier: Any, text: Any, *kept: Any) -> Reading:
    """A record, if `text` is a string within the limit."""
    try:
        check_length(len(checked_text({"text": text}, "the text").text), "the text", source.limit)
    except InputError as error:
        return reject(file, line, str(error), text)
    return Record(_finite(identifier), text, tuple(map(_finite, kept)))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, list):
        return list(map(_finite, value))
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def decoded(file: str, line: int, raw: str) -> Reject | None:
    problem = undecodable(raw)
    return reject(file, line, problem, raw) if problem else None
