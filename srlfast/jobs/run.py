"""One parsing job: records in, bytes out, in input order and flat memory."""

import json
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from srlfast.errors import OptionError, SrlfastError
from srlfast.jobs.records import Reading, Record, Reject
from srlfast.jobs.sinks import FileSink, StreamSink, Tally
from srlfast.jobs.workers import Done, Worker
from srlfast.jobs.writers import json_lines
from srlfast.pipeline.flow import CHARACTERS_PER_TOKEN, Pipeline
from srlfast.support.streaming import chunked, read_ahead

# A kill loses the chunk that is being written and the one in the network, so a chunk is kept to
# under a second of one worker's time.
_BATCHES_PER_WORKER = 10


class Placed(NamedTuple):
    position: int  # among all the input's records, from 0
    item: Reading
    bytes_read: int


def take_shard(items: Iterable[tuple[Reading, int]], shard: tuple[int, int]) -> Iterator[Placed]:
    """Shard I of N takes the records whose position is I modulo N."""
    numbered = (Placed(position, *item) for position, item in enumerate(items))
    return islice(numbered, shard[0], None, shard[1])


class _Started(NamedTuple):
    chunk: list[Placed]
    records: list[Record]  # those that are being parsed
    wait: Callable[[], Done]


def chunk_size(pipeline: Pipeline) -> int:
    workers = pipeline.runtime.workers if pipeline.runtime.placement.device == "cpu" else 1
    return pipeline.batch_tokens * workers * _BATCHES_PER_WORKER * CHARACTERS_PER_TOKEN


def _size(placed: Placed) -> int:
    return 20 + (len(placed.item.text) if isinstance(placed.item, Record) else 0)


def _checksum(before: int, chunk: Iterable[Placed]) -> int:
    for placed in chunk:
        item = placed.item
        content = [item.id, item.text, *item.kept] if isinstance(item, Record) else item.record
        before = zlib.crc32(json.dumps(content, default=str).encode(), before)
    return before


def _start(skip_bad: bool, chunk: list[Placed], worker: Worker) -> _Started:
    """Unless bad records are skipped, only those before the first bad one are parsed."""
    records, positions = [], []
    for position, item, _ in chunk:
        if isinstance(item, Record):
            records.append(item)
            positions.append(position)
        elif not skip_bad:
            break
    return _Started(chunk, records, worker(records, positions))


def run_job(
    workers: Sequence[Worker],
    stream: Iterator[Placed],
    sink: StreamSink | FileSink,
    skip_bad: bool,
    on_progress: Callable[[Tally, int], None],
) -> None:
    """Only the input decides where chunks are cut, so a resumed job writes the same bytes."""
    tally = sink.tally
    if _checksum(0, islice(stream, tally.records)) != tally.checksum:
        raise OptionError("cannot resume: the input changed; give --overwrite to start again")
    if tally.finished:
        if next(stream, None):
            raise OptionError("cannot resume: the input has grown; give --overwrite to start again")
        return

    first_reject = None
    chunks = chunked(stream, _size, tally.chunk_size)
    started = map(partial(_start, skip_bad), chunks, cycle(workers))
    for chunk, records, wait in read_ahead(started, len(workers)):
        data, sentences, frames = wait()
        rejects = [placed.item for placed in chunk if isinstance(placed.item, Reject)]
        if rejects and not skip_bad:
            sink.write(data, b"")
            raise rejects[0].error()
        sink.write(data, json_lines(reject._asdict() for reject in rejects))
        first_reject = first_reject or next(iter(rejects), None)
        for reject in (reject for reject in rejects if not reject.line and records):
            warnings.warn(f"skipped {reject.reason}", stacklevel=1)
        tally.records, tally.checksum = tally.records + len(chunk), _checksum(tally.checksum, chunk)
        tally.documents += len(records)
        tally.sentences += sentences
        tally.frames += frames
        tally.rejected += len(rejects)
        # A short chunk ends the input, or was cut off by a failure and must be cut again.
        if sum(map(_size, chunk)) >= tally.chunk_size:
            sink.commit()
        on_progress(tally, chunk[-1].bytes_read)
    if first_reject and not tally.documents:
        sink.discard()
        raise SrlfastError(f"no record could be read; the first fault is {first_reject.fault()}")
    sink.finish()
