"""Files, folders and standard input as one stream of records."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from srlfast.errors import InputError, SrlfastError
from srlfast.jobs import json_records, readers, tables
from srlfast.jobs.records import Reading, Record, Source, reject
from srlfast.jobs.sinks import is_output
from srlfast.support.files import ending, open_text
from srlfast.support.paths import files_below, report_left_out

_READERS = {
    "text": readers.read_text,
    "lines": readers.read_lines,
    "jsonl": json_records.read_json,
    "csv": tables.read_csv,
}
LAYOUTS = (*_READERS, "parquet")
_ENDINGS = {
    ".jsonl": "jsonl",
    ".json": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
}


def list_files(paths: Sequence[str], own: Sequence[Path] = ()) -> list[str]:
    """Folders give their files in name order, without hidden ones or the output of any job.

    `own` are this job's outputs, which are left out without a word once it has begun.
    """
    files: list[str] = []
    ours = {path.resolve() for path in own}
    begun = bool(own) and any(is_output(path) for path in own[:2] if path.exists())
    for path in paths:
        if os.path.isdir(path):
            kept, hidden, outputs = (list[Path]() for _ in range(3))
            for file in files_below(path):
                if file.name == "_SUCCESS" or file.suffix == ".srlfast":
                    continue
                if not (begun and file.resolve() in ours):
                    others = outputs if is_output(file) else kept
                    (hidden if file.name[0] == "." or not file.is_file() else others).append(file)
            report_left_out(hidden, "hidden files and broken links")
            report_left_out(outputs, "srlfast's own earlier output")
            if not kept:
                raise InputError(f"{path}: the folder has no files; check the path")
            files += map(str, kept)
        elif path != "-" and not os.path.exists(path):
            raise InputError(f"{path}: no such file; check the path, or pass words with --text")
        else:
            files.append(path)
    return files


def size_of(path: str) -> int:
    """0 for a pipe, whose size is not known."""
    return os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0


def layout_of(path: str, source: Source) -> str:
    return source.layout or _ENDINGS.get(ending(path), "text")


def read_file(
    path: str, source: Source, named: bool = False, size: int | None = None
) -> Iterator[tuple[Reading, int]]:
    """Each record, with about how many of the file's bytes are then read.

    If `named`, a file that is one document has its path as its id. A file that is damaged gives
    the records before the damage and then one reject, so that it cannot cost a whole job. One that
    falls below its `size` ends the job.
    """
    size = size_of(path) if size is None else size

    def check_whole() -> None:
        if size and size_of(path) < size:
            raise SrlfastError(
                f"{path} was cut short while the job ran; the work so far is kept, so restore the "
                "file and give --resume"
            )

    try:
        for found in _read(path, source, named, size):
            check_whole()
            yield found
    except InputError as error:
        check_whole()
        yield reject(path, 0, str(error), ""), size
    check_whole()


def _read(path: str, source: Source, named: bool, size: int) -> Iterator[tuple[Reading, int]]:
    layout = layout_of(path, source)
    if layout == "parquet":
        from srlfast.jobs.parquet import read_parquet

        yield from ((item, int(share * size)) for item, share in read_parquet(path, source))
        return
    with open_text(path, source.encoding) as file:
        for item in _READERS[layout](path, file, source):
            if named and layout == "text" and isinstance(item, Record):
                item = item._replace(id=path)
            yield item, os.lseek(file.fileno(), 0, os.SEEK_CUR) if size else 0


def read_files(files: Sequence[str], source: Source, named: bool) -> Iterator[tuple[Reading, int]]:
    before = 0
    for path, size in [(path, size_of(path)) for path in files]:
        yield from ((item, before + done) for item, done in read_file(path, source, named, size))
        before += size
