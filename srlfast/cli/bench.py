"""Measure the whole path, from words to frames, on this machine."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srlfast.bench.peer_names import PEERS
from srlfast.cli import common
from srlfast.corpus.formats import corpus_files
from srlfast.errors import require
from srlfast.pipeline.hosts import check_processes
from srlfast.support.paths import check_apart, check_overwrite

NAME = "bench"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", nargs="?", metavar="CORPUS", help="a corpus or plain text (default: built in)")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--plot", type=Path, metavar="FILE", help="draw the speeds and the stages")
    add("--compare", action="store_true", help="also time other designs, and the CPU's limit")
    add("--peer", action="append", choices=PEERS, help="compare with only this; may be repeated")
    add("--repeats", type=common.positive, default=5, metavar="N", help="timed passes (default: 5)")
    add("--sentences", type=common.positive, metavar="N", help="use only the first N")
    common.add_overwrite_option(parser)
    common.add_encoding(parser)
    common.add_processes(parser)
    common.add_model_options(parser)


def run(arguments: Namespace) -> None:
    from srlfast.bench.report import bench_tables, plot_bench
    from srlfast.bench.whole_path import benchmark
    from srlfast.bench.workload import load_workload
    from srlfast.views.figure import check_can_plot

    check_processes(arguments.processes)
    check_apart(corpus_files(arguments.corpus), [arguments.plot])
    check_overwrite([arguments.plot], arguments.overwrite)
    if arguments.plot:
        check_can_plot(arguments.plot)
    peers = arguments.peer or tuple(PEERS) * arguments.compare
    if peers:
        require("train", "--compare", "torch", "transformers", "safetensors", "onnx")
    workload = load_workload(arguments.corpus, arguments.sentences, arguments.encoding)
    options = common.model_options(arguments)
    pipeline, report = benchmark(workload, options, arguments.repeats, arguments.processes)
    if peers:  # imported late, so that torch is no part of our peak memory
        from srlfast.bench.peers import compare

        report["compare"] = compare(pipeline, workload, report, peers)
    common.show(report, bench_tables(report), arguments.json)
    if arguments.plot:
        plot_bench(report, arguments.plot)
