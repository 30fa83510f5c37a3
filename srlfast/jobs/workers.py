"""Who turns a chunk of records into output: a pipeline of this process, or a host."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from srlfast.jobs.records import Record
from srlfast.jobs.writers import Output, OutputFormat, Written, output_format
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.hosts import Host
from srlfast.pipeline.split import split_texts, split_texts_like_spacy


class Done(NamedTuple):
    data: bytes
    sentences: int
    frames: int


# Starts on records and their positions in the input. The function returned waits for the output.
Worker = Callable[[Sequence[Record], Sequence[int]], Callable[[], Done]]


def here(pipeline: Pipeline, output: Output, form: OutputFormat) -> Worker:
    splitter = split_texts_like_spacy if output.format == "allennlp" else split_texts

    def start(records: Sequence[Record], positions: Sequence[int]) -> Callable[[], Done]:
        running = pipeline.start_texts([record.text for record in records], splitter)

        def wait() -> Done:
            parsed = pipeline.finish(running)
            data = form.encode(Written(parsed, records, positions))
            return Done(data, len(parsed.split.sentence_bounds) - 1, len(parsed.found.predicates))

        return wait

    return start


@cache
def _hosted(pipeline: Pipeline, output: Output, terminal: bool) -> Worker:
    return here(pipeline, output, output_format(output, terminal, pipeline.parse([])))


def _work(
    pipeline: Pipeline, output: Output, terminal: bool, records: list[Record], positions: list[int]
) -> Done:
    return _hosted(pipeline, output, terminal)(records, positions)()


def on_host(host: Host, output: Output, terminal: bool) -> Worker:
    return lambda records, positions: host.start(_work, output, terminal, records, positions)
