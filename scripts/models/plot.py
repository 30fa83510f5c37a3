"""Plot the built-in models' test F1 against their throughput on one core, and print the values.

    python scripts/models/plot.py DATA docs/models.png

DATA is as for `build.py`. Throughput is the median of interleaved passes over the news sentences.
"""

import statistics
import sys
from functools import partial
from pathlib import Path

from srlfast import store
from srlfast.bench.timing import cold_seconds
from srlfast.bench.workload import load_workload
from srlfast.corpus.formats import read_corpus
from srlfast.pipeline.loading import load_pipeline
from srlfast.scoring.evaluation import evaluate, gold_predicates
from srlfast.support import hardware
from srlfast.views.figure import new_figure

PASS_COUNT = 5

if __name__ == "__main__":
    data, plot_path = map(Path, sys.argv[1:])
    names, news = store.built_in_names(), load_workload(str(data / "text/ntrex.txt.gz")).words
    pipelines = [load_pipeline(name, device="cpu", threads=1) for name in names]
    ewt, masc = (read_corpus(data / name / "test.conll.gz") for name in ("ewt", "masc"))
    settings = {
        "EWT test, end to end": (ewt, None),
        "MASC test, predicates given": (masc, gold_predicates(masc)),
    }
    scores = {
        title: [evaluate(pipeline, *setting).score.overall.f1 for pipeline in pipelines]
        for title, setting in settings.items()
    }
    passes = [
        [cold_seconds(pipeline, partial(pipeline.sentences, news))[0] for pipeline in pipelines]
        for _ in range(PASS_COUNT)
    ]
    rates = [len(news) / statistics.median(times) for times in zip(*passes, strict=True)]
    for name, rate, *f1 in zip(names, rates, *scores.values(), strict=True):
        print(f"{name}: {rate:,.0f} sentences per second; F1", *(f"{value:.2f}" for value in f1))
    with new_figure(plot_path, columns=1) as axes:
        for title, values in scores.items():
            axes.plot(rates, values, "o-", label=title)
        for name, rate, *f1 in zip(names, rates, *scores.values(), strict=True):
            axes.annotate(name, (rate, max(f1)), (4, 6), textcoords="offset points")
        axes.set_xlabel(f"News sentences per second, one {hardware.cpu_name()} core")
        axes.set(ylabel="Span F1", xlim=(0, 1.2 * max(rates)))
        axes.margins(y=0.2)
        axes.grid(alpha=0.3)
        axes.legend()
