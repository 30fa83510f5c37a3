"""`srlfast parse` on one machine: the pipelines, the sink and the progress bar of a job."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from srlfast import store
from srlfast.errors import DeviceError, InputError, OptionError
from srlfast.jobs import inputs
from srlfast.jobs.records import Reading, Source
from srlfast.jobs.run import chunk_size, run_job, take_shard
from srlfast.jobs.sinks import PLACEMENT, PLAIN_ROWS, ROWS, FileSink, StreamSink, Tally, begun_as
from srlfast.jobs.workers import Worker, here, on_host
from srlfast.jobs.writers import Output, OutputFormat, output_format
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.hosts import hosts_like
from srlfast.pipeline.loading import load_pipeline
from srlfast.support.collector import without_collecting
from srlfast.support.hardware import is_installed

_READING = "layout", "text_field", "id_field", "encoding"


@dataclass(frozen=True)
class Job:
    files: Sequence[str]
    source: Source
    options: dict[str, Any]  # of `Parser.load`; `device` may list several, with commas
    output: Output
    out: Path | None = None
    rejects: Path | None = None
    named: bool = False
    skip_bad: bool = False
    resume: bool = False
    overwrite: bool = False
    shard: tuple[int, int] = (0, 1)
    allow_model_change: bool = False
    processes: int = 1  # for each device


def _identity(job: Job, pipeline: Pipeline) -> dict[str, Any]:
    """All that decides the output's bytes, under the names that a refusal gives."""
    folder, options = pipeline.folder, pipeline.options
    return {
        "input": [store.fingerprint(Path(f)) if inputs.size_of(f) else None for f in job.files],
        "model": [folder.files, store.fingerprint(folder.path / store.CONFIG)],
        PLACEMENT: [*pipeline.runtime.placement[::2]],
        "input options": [{name: getattr(job.source, name) for name in _READING}, job.shard],
        "options": [pipeline.batch_tokens, options.min_score, options.kinds],
        "output options": [job.output.format, job.rejects and job.rejects.name],
        ROWS: [job.output.rows, job.output.keep, job.output.auxiliaries, job.output.heads],
    }


@contextmanager
def _open_sink(
    job: Job, pipeline: Pipeline, output: OutputFormat
) -> Iterator[StreamSink | FileSink]:
    tally, out = Tally(chunk_size(pipeline)), job.out
    if out is not None and (out.is_file() or not out.exists()):
        rejects = job.rejects or out.with_name(f"{out.name}.rejects.jsonl")
        if rejects.resolve() == out.resolve() or (rejects.exists() and not rejects.is_file()):
            raise OptionError(f"{rejects} cannot hold the rejects; give a plain file of their own")
        with FileSink(out.resolve(), rejects, output, tally) as sink:
            sink.open(_identity(job, pipeline), job.resume, job.overwrite, job.allow_model_change)
            try:
                yield sink
            except (OSError, DeviceError, KeyboardInterrupt) as error:
                error.add_note("the same command with --resume goes on from here")
                raise
            except InputError as error:
                error.add_note("--on-error skip --resume keeps the work so far")
                raise
        return
    if job.resume:
        raise OptionError("--resume needs an output file; give -o FILE")
    rejects = job.rejects or Path("srlfast.rejects.jsonl")
    with open(out or sys.stdout.fileno(), "wb", closefd=out is not None) as stream:
        yield StreamSink(stream, rejects, output, tally)


@contextmanager
def _progress(total: int, visible: bool, start: Tally) -> Iterator[Callable[[Tally, int], None]]:
    if not visible:
        yield lambda tally, done: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}"
    began, before = time.monotonic(), start.sentences
    with progress.Progress(
        *columns, progress.TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("starting", total=total or None)

        def update(tally: Tally, done: int) -> None:
            rate = (tally.sentences - before) / (time.monotonic() - began)
            text = f"{tally.sentences:,} sentences, {rate:,.0f} a second"
            bar.update(task, completed=done, description=text)

        yield update


@contextmanager
def _workers(
    job: Job, pipelines: Sequence[Pipeline], output: OutputFormat, on_screen: bool
) -> Iterator[list[Worker]]:
    if job.processes == 1:
        yield [here(pipeline, job.output, output) for pipeline in pipelines]
        return
    with hosts_like(pipelines, job.processes) as hosts:
        # Twice over, so that a host has its next chunk at hand while an earlier one is awaited.
        yield [on_host(host, job.output, on_screen) for host in hosts] * 2


def _as_begun(job: Job) -> Job:
    """A job that an earlier release began goes on with that one's backend and columns."""
    begun = begun_as(job.out) if job.out and job.resume else {}
    # `auto` may now mean numba, whose scores are rounded differently from those written so far.
    # Without onnxruntime, the sink reports the backend change and offers --allow-model-change.
    can_keep_onnx = begun.get(PLACEMENT) == ["onnx", "int8"] and is_installed("onnxruntime")
    if job.options["backend"] == "auto" and can_keep_onnx:
        job = replace(job, options=job.options | {"backend": "onnx"})
    if begun and begun.get(ROWS, PLAIN_ROWS) == PLAIN_ROWS:
        job = replace(job, output=replace(job.output, heads=False))
    return job


def parse_files(job: Job, items: Iterable[tuple[Reading, int]] | None = None) -> str:
    """Run the job, on `items` in place of files if they are given, and return its summary."""
    job = _as_begun(job)
    with without_collecting():
        devices = job.options["device"].split(",")
        pipelines = [load_pipeline(**job.options | {"device": one}) for one in devices]
    pipelines[0].check_finds_predicates()
    on_screen = job.out is None and sys.stdout.isatty()
    output = output_format(job.output, on_screen, pipelines[0].parse([]))
    stream = take_shard(items or inputs.read_files(job.files, job.source, job.named), job.shard)
    began, total = time.monotonic(), sum(map(inputs.size_of, job.files))
    with _open_sink(job, pipelines[0], output) as sink:
        tally, before = sink.tally, sink.tally.sentences
        with (
            _workers(job, pipelines, output, on_screen) as workers,
            _progress(total, sys.stderr.isatty() and not on_screen, tally) as on_progress,
        ):
            run_job(workers, stream, sink, job.skip_bad, on_progress)
    seconds = time.monotonic() - began
    summary = (
        f"{tally.documents:,} documents, {tally.sentences:,} sentences, {tally.frames:,} frames; "
        f"{(tally.sentences - before) / seconds:,.0f} sentences a second for {seconds:.1f} s"
    )
    for change in sink.model_changes:
        summary += f"; the model changed after {change['after_documents']:,} documents"
    return summary + (f"; {tally.rejected:,} rejected, in {sink.rejects}" if tally.rejected else "")
