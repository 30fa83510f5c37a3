"""The report of `srlfast bench`, as tables and as a plot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.table import Table

from srlfast.bench.peer_names import PEERS
from srlfast.support.safe import printable
from srlfast.views.figure import new_figure
from srlfast.views.scores import table


def _figures(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    spread, latency, work = report["spread"], report["latency_ms"], report["workload"]
    yield (
        "input",
        f"{work['name']}; {work['sentences']:,} sentences of {work['mean_words']:.1f} words",
    )
    rates = f"{spread['min']:,.0f} to {spread['max']:,.0f} in {spread['repeats']} runs"
    yield "sentences a second", f"{report['sentences_per_second']:,.0f} ({rates}), words to frames"
    yield "words a second", f"{report['words_per_second']:,.0f}"
    if raw := report["raw_text_sentences_per_second"]:
        yield "from raw text", f"{raw:,.0f} sentences a second"
    if report["f1"] is not None:
        yield "F1", f"{report['f1']:.2f}" + ", predicates given" * report["given_predicates"]
    yield "one sentence", f"{latency['median']:.1f} ms, 99th percentile {latency['p99']:.1f} ms"
    outside = report["outside_network"], report["outside_network_raw_text"]
    yield "outside the network", "{:.1%}, from raw text {:.1%}".format(*outside)
    rates = ", ".join(
        f"{rate:,.0f} from {path.replace('_', ' ')}"
        for path, rate in report["network_replayed"].items()
    )
    yield "network replayed", f"sentences a second on one thread: {rates}"
    yield "padding", f"{report['padding_waste']:.1%}"
    yield (
        "load",
        "{load_seconds:.2f} s, then {first_result_seconds:.2f} s to a result".format(**report),
    )
    if report["peak_memory_mb"]:
        yield "peak memory", f"{report['peak_memory_mb']:,.0f} MB"
    yield "model", "{model}: {backend} on {device} in {precision}".format(**report)
    yield "hardware", "{cpu}, {threads} threads, batches of {batch_tokens}".format(**report)
    yield "versions", ", ".join(f"{name} {version}" for name, version in report["versions"].items())


def _others(report: dict[str, Any]) -> Iterator[tuple[str, str, float, float]]:
    """Each one's name, place, sentences a second, and our ratio to it."""
    for paper in report["papers"]:
        where, rate = f"{paper['hardware']}, {paper['corpus']}", paper["sentences_per_second"]
        yield f"Zhou et al., {paper['model']}", where, rate, report["sentences_per_second"] / rate
    for name, peer in report.get("compare", {}).items():
        if "missing" not in peer:
            yield PEERS[name], "this run", peer["sentences_per_second"], peer["ratio"]


def bench_tables(report: dict[str, Any]) -> Iterator[Table | str]:
    yield table(("measure", "result"), _figures(report), left=2)
    stages = report["stage_microseconds"]
    rows = (
        (name, f"{time:,.1f}", f"{time / sum(stages.values()):.1%}")
        for name, time in stages.items()
    )
    yield table(("stage, on one thread", "µs a sentence", "share"), rows)
    if shared := report.get("processes"):
        cells = ([f"{value:,.0f}" for value in row.values()] for row in shared)
        yield table(("processes", "sentences/s", "network replayed"), cells)
    others = (
        (name, where, f"{rate:,.1f}", f"{ratio:.2f}")
        for name, where, rate, ratio in _others(report)
    )
    yield table(("beside", "measured on", "sentences/s", "ours / theirs"), others, left=2)
    for name, peer in report.get("compare", {}).items():
        if "missing" in peer:
            yield f"{PEERS[name]}: not measured, since {peer['missing']}"
        if "latency_ms" in peer:
            alone = "{latency_ms:.1f} ms for one sentence, {latency_ratio:.2f} times ours"
            yield f"{PEERS[name]}: {alone.format(**peer)}"


def plot_bench(report: dict[str, Any], path: Path) -> None:
    bars = [
        (f"srlfast {printable(report['model'])}", "this run", report["sentences_per_second"]),
        *(other[:3] for other in _others(report)),
    ]
    stages = report["stage_microseconds"]
    with new_figure(path, columns=2) as (speeds, times):
        names = [
            f"{name}\n{where}".replace(", random weights\n", "\nrandom weights, ")
            for name, where, _ in bars
        ]
        colours = ["tab:blue"] + ["tab:gray"] * (len(bars) - 1)
        speeds.bar_label(speeds.barh(names, [rate for *_, rate in bars], color=colours), fmt="%.1f")
        speeds.set(xlabel="sentences a second")
        times.bar_label(times.barh(list(stages), list(stages.values())), fmt="%.0f")
        times.set(xlabel="microseconds a sentence, on one thread")
        for axes in speeds, times:
            axes.invert_yaxis()
            axes.margins(x=0.2)
        title = "{cpu}, {threads} threads, {backend} on {device} in {precision}".format(**report)
        speeds.figure.suptitle(f"{title}\n{report['workload']['mean_words']:.1f} words a sentence")
