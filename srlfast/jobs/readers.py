"""Documents from text files: whole, or a line each."""

from collections.abc import Iterator
from typing import IO

from srlfast.jobs.records import Reading, Source, accept, decoded, reject
from srlfast.support.checks import MAX_CHARACTERS

MAX_RECORD = 7 * MAX_CHARACTERS  # room for JSON's \uXXXX
TOO_LONG = f"the record is past the limit of {MAX_RECORD:,} characters; divide it"


def read_text(path: str, file: IO[str], source: Source) -> Iterator[Reading]:
    text = file.read(source.limit + 1)
    if len(text) > source.limit:
        reason = f"over {source.limit:,} characters, the limit; divide it, or give --from lines"
        yield reject(path, 1, reason, text)
        return
    faults = (decoded(path, number, line) for number, line in enumerate(text.split("\n"), 1))
    yield next(filter(None, faults), None) or accept(path, 1, source, None, text)


def numbered_lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    """With their ends. Of an endless one, only as much is kept as shows that it is too long."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD), ""), 1):
        yield number, line if len(line) == MAX_RECORD else line.removeprefix("\ufeff")
        while len(line) == MAX_RECORD and not line.endswith("\n"):
            line = file.readline(MAX_RECORD)


def unreadable(path: str, number: int, raw: str) -> Reading | None:
    return (
        reject(path, number, TOO_LONG, raw)
        if len(raw) >= MAX_RECORD
        else decoded(path, number, raw)
    )


def read_lines(path: str, file: IO[str], source: Source) -> Iterator[Reading]:
    for number, line in numbered_lines(file):
        text = line.removesuffix("\n")
        yield unreadable(path, number, text) or accept(path, number, source, None, text)
