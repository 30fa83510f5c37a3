"""A parsed chunk as a table: a row for each argument, event or document."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from srlfast.errors import OptionError
from srlfast.events import EVENT_FIELDS
from srlfast.frames import RECORD_FIELDS
from srlfast.pipeline import present
from srlfast.pipeline.columns import Parsed

FIELDS = {
    "arguments": RECORD_FIELDS,
    "events": ("id", *EVENT_FIELDS),
    "documents": ("id", "text", "sentences"),
}


class Table(NamedTuple):
    texts: list[int]  # the text of each row, counting through the chunk
    columns: dict[str, list[Any]]

    def dicts(self) -> list[dict[str, Any]]:
        return present.dicts(self.columns)


def _arguments(parsed: Parsed, ids: Sequence[Any]) -> Table:
    return Table(parsed.argument_texts.tolist(), present.listed(parsed.argument_rows(ids)))


def _events(parsed: Parsed, ids: Sequence[Any]) -> Table:
    found = [document.events() for document in present.documents(parsed, ids)]
    texts = [at for at, own in enumerate(found) for _ in own]
    events = [event for own in found for event in own]
    columns = {name: list(map(attrgetter(name), events)) for name in EVENT_FIELDS}
    return Table(texts, {"id": [ids[at] for at in texts], **columns})


def _documents(parsed: Parsed, ids: Sequence[Any]) -> Table:
    values = list(ids), list(parsed.split.texts), present.sentence_dicts(parsed)
    return Table(list(range(len(ids))), dict(zip(FIELDS["documents"], values, strict=True)))


def table_maker(rows: str) -> Callable[[Parsed, Sequence[Any]], Table]:
    if not isinstance(rows, str) or rows not in FIELDS:
        raise OptionError(f"rows is {rows!r}; give 'arguments', 'events' or 'documents'")
    return {"arguments": _arguments, "events": _events, "documents": _documents}[rows]
