"""How the rate grows with the number of processes that share one device."""

import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any

from srlfast.bench import timing
from srlfast.bench.stand_ins import Replayed
from srlfast.bench.workload import Workload
from srlfast.pipeline.encode import Given
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.hosts import Host, hosts_like

# In a host: its passes by name, so that no sentence travels while the clock runs.
_PASSES: dict[str, tuple[Pipeline, Sequence[Sequence[str]], Given]] = {}


def _prepare(pipeline: Pipeline, words: Sequence[Sequence[str]], given: Given) -> None:
    free = Pipeline(pipeline.folder, Replayed(pipeline.runtime), pipeline.options)
    few = slice(timing.MOST_REPLAYED)
    _PASSES["sentences_per_second"] = pipeline, words, given
    _PASSES["network_replayed"] = free, words[few], given and given[few]
    for name in _PASSES:
        _one_pass(pipeline, name)


def _one_pass(_: Pipeline, name: str) -> int:
    pipeline, words, given = _PASSES[name]
    timing.forget_words(pipeline)
    return len(pipeline.sentences(words, given))


def _together(hosts: Sequence[Host], name: str) -> int:
    return sum(wait() for wait in [host.start(_one_pass, name) for host in hosts])


def rates_by_processes(
    pipeline: Pipeline, workload: Workload, given: Given, repeats: int, most: int
) -> list[dict[str, Any]]:
    """For 1, 2, 4, ... `most` hosts that each parse the workload at once: sentences a second."""
    counts = [*(1 << power for power in range((most - 1).bit_length())), most]
    names = "sentences_per_second", "network_replayed"
    rates: dict[tuple[int, str], list[float]] = {(n, name): [] for n in counts for name in names}
    with hosts_like([pipeline], most) as hosts:
        for wait in [host.start(_prepare, workload.words, given) for host in hosts]:
            wait()
        for count, name in [*rates] * repeats:
            elapsed, sentences = timing.seconds(partial(_together, hosts[:count], name))
            rates[count, name].append(sentences / elapsed)
    return [
        {"processes": count} | {name: statistics.median(rates[count, name]) for name in names}
        for count in counts
    ]
