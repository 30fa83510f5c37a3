"""Clocks for the whole path, for each stage, and for one sentence alone."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter

import numpy as np

from srlfast.bench.stand_ins import Counted, Replayed
from srlfast.bench.workload import Workload
from srlfast.pipeline.encode import Given
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.split import split_texts
from srlfast.support.checks import checked_texts
from srlfast.text.words import cached_cuts

MOST_REPLAYED = 2000  # sentences, whose scores take about 100 KB each


def seconds[T](work: Callable[[], T]) -> tuple[float, T]:
    start = perf_counter()
    result = work()
    return perf_counter() - start, result


def forget_words(pipeline: Pipeline) -> None:
    """Empty the caches of single words, so that a repeat costs what new text would."""
    pipeline.lexicon.clear()
    cached_cuts.clear()


def cold_seconds[T](pipeline: Pipeline, work: Callable[[], T]) -> tuple[float, T]:
    forget_words(pipeline)
    return seconds(work)


def spread(rates: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(rates), "min": min(rates), "max": max(rates)}


def latency(
    pipeline: Pipeline, sentences: Sequence[Sequence[str]], given: bool
) -> dict[str, float]:
    """Milliseconds for one sentence at a time."""

    def once(words: Sequence[str]) -> float:
        predicates = [[len(words) // 2]] if given else None
        return 1000 * seconds(lambda: pipeline.sentences([words], predicates))[0]

    times = list(map(once, sentences))
    return {"median": statistics.median(times), "p99": float(np.percentile(times, 99))}


def profile_stages(
    pipeline: Pipeline, workload: Workload, given: Given
) -> tuple[dict[str, float], float]:
    """Microseconds a sentence in each stage, on one thread; and the share of padding."""
    spent: dict[str, float] = defaultdict(float)

    @contextmanager
    def clock(stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        spent[stage] += perf_counter() - start

    runtime = Counted(pipeline.runtime)
    clocked = Pipeline(pipeline.folder, runtime, pipeline.options, clock)
    forget_words(clocked)
    with clock("split"):
        split_texts(workload.texts, clocked.lexicon.is_word)
    clocked.sentences(workload.words, given)
    stages = {stage: 1e6 * total / len(workload.words) for stage, total in spent.items()}
    return stages, 1 - runtime.real / max(runtime.padded, 1)


def replayed_rates(
    pipeline: Pipeline, workload: Workload, given: Given, repeats: int
) -> dict[str, float]:
    """Sentences a second on one thread if the network cost nothing: what all else allows."""
    free = Pipeline(pipeline.folder, Replayed(pipeline.runtime), pipeline.options)
    words, texts = workload.words[:MOST_REPLAYED], workload.texts[:MOST_REPLAYED]
    paths: dict[str, Callable[[], object]] = {
        "words_to_sentences": lambda: free.sentences(words, given and given[:MOST_REPLAYED])
    }
    if given is None:
        paths["raw_text_to_table"] = lambda: free.table(checked_texts(texts, "texts"))
    rates = {}
    for name, work in paths.items():
        work()  # records the network's answers
        times = [cold_seconds(free, work)[0] for _ in range(repeats)]
        rates[name] = len(words) / statistics.median(times)
    return rates


def peak_megabytes() -> float | None:
    """The most memory that this process has held so far."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # ru_maxrss would include the parent's peak, from before exec
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
