"""Parquet in and out."""

from collections.abc import Iterator
from pathlib import Path

from srlfast.errors import InputError, needs_extra
from srlfast.jobs.records import Reading, Source, accept

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_ROW_GROUP_BYTES = 8 << 20


def read_parquet(path: str, source: Source) -> Iterator[tuple[Reading, float]]:
    """Each row, with the share of the file that is then read."""
    try:
        file = pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        names, number = file.schema_arrow.names, 0
        if problem := source.lacking(names):
            raise InputError(f"{path}: {problem}")
        wanted = source.fields(names)
        columns = list(set(wanted).intersection(names))
        for batch in file.iter_batches(256, columns=columns, use_threads=False):
            for row in batch.to_pylist():
                number += 1
                item = accept(path, number, source, *map(row.get, wanted))
                yield item, number / file.metadata.num_rows
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not readable as Parquet ({error}); copy it again") from error


def spool(table: pa.Table) -> bytes:
    """A chunk as an Arrow stream. Unlike Parquet, a file of these can be cut and continued."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def unspool(spooled: Path, out: Path) -> None:
    """Rewrite a file of Arrow streams as Parquet, one row group in memory at a time."""
    with pa.OSFile(str(spooled)) as file:
        schema = pa.ipc.open_stream(file).schema
    with (
        pa.OSFile(str(spooled)) as file,
        pq.ParquetWriter(out, schema, compression="zstd") as writer,
    ):
        while file.tell() < file.size():
            tables, size = [], 0
            while file.tell() < file.size() and size < _ROW_GROUP_BYTES:
                tables.append(pa.ipc.open_stream(file).read_all())
                size += tables[-1].nbytes
            writer.write_table(pa.concat_tables(tables))
