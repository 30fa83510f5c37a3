"""What the benchmark reports. Nothing here asserts a speed."""

import json
import statistics
import sys

import pytest

from srlfast.bench import limit, peers
from srlfast.bench.report import bench_tables
from srlfast.bench.stand_ins import Counted, Replayed
from srlfast.bench.workload import Workload, load_workload
from srlfast.corpus.formats import write_corpus
from srlfast.pipeline.flow import Pipeline
from support import CORPUS, failure, peer_file


def test_the_built_in_workload_has_the_lengths_of_news():
    workload = load_workload(None)
    assert 24 <= workload.mean_length <= 25
    assert 9 < statistics.stdev(map(len, workload.words)) < 13
    assert len(set(workload.texts)) == len(workload.texts)
    assert workload.sample(64).mean_length == pytest.approx(workload.mean_length, abs=0.5)


def test_a_corpus_gets_the_f1_of_eval_and_a_warning_on_length(cli, tmp_path):
    write_corpus(tmp_path / "test.wsj", CORPUS * 6, "conll05")
    _, stdout, stderr = cli(
        "bench", tmp_path / "test.wsj", "--json", "--repeats=2", "--plot", tmp_path / "p.svg"
    )
    report = json.loads(stdout)
    assert report["f1"] == pytest.approx(
        json.loads(cli("eval", tmp_path / "test.wsj", "--json")[1])["f1"], abs=1e-3
    )
    assert report["spread"]["min"] <= report["sentences_per_second"] <= report["spread"]["max"]
    assert "not comparable" in stderr
    assert all(time > 0 for time in report["stage_microseconds"].values())
    assert list(report["network_replayed"]) == ["words_to_sentences", "raw_text_to_table"]
    assert "GTX 1080 Ti" in (tmp_path / "p.svg").read_text()


def test_a_replayed_network_runs_once_and_gives_the_same_frames(pipeline):
    counted, words = Counted(pipeline.runtime), [sentence.words for sentence in CORPUS]
    replayed = Pipeline(pipeline.folder, Replayed(counted))
    assert replayed.sentences(words) == replayed.sentences(words) == pipeline.sentences(words)
    assert counted.real == sum(map(pipeline.lexicon.size, words))


def test_plain_text_and_too_little_of_it(cli, tmp_path):
    (tmp_path / "a.txt").write_text("#Go man.\nWe\nran far.\n" * 25)
    assert "50 sentences of 4.0 words" in " ".join(
        cli("bench", tmp_path / "a.txt", "--repeats=1")[1].split()
    )
    for text in "", "Mia left.":
        (tmp_path / "a.txt").write_text(text)
        assert "too few to time" in failure(cli("bench", tmp_path / "a.txt"))


def test_compare_gives_no_figure_for_a_missing_peer(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(peers, "_SAMPLE", 1)
    monkeypatch.setattr(limit, "_PRODUCTS", 1)
    monkeypatch.setitem(sys.modules, "supar.models", None)
    (tmp_path / "a.txt").write_text("Mia left.\n" * 50)
    options = "--compare", "--json", "--repeats=1", "--threads=1", "--device=cpu"
    report = json.loads(cli("bench", tmp_path / "a.txt", *options)[1])
    assert list(report["compare"]["supar"]) == ["missing"]
    assert "pip install --no-deps supar" in list(bench_tables(report))[-1]
    for name in "torch", "bert_per_predicate", "limit":
        peer = report["compare"][name]
        assert peer["ratio"] == pytest.approx(
            report["sentences_per_second"] / peer["sentences_per_second"]
        )
    for name in "onnx", "ctranslate2":
        assert report["compare"][name]["ratio"] > 0
    # Five pieces through six layers of 12 x 384^2 weights, and the heads on top.
    encoder = 2 * 5 * 6 * 12 * 384**2 / 1e9
    assert encoder < report["compare"]["limit"]["gop_per_sentence"] < 1.15 * encoder


def test_the_supar_network_runs_at_the_released_sizes(monkeypatch):
    peer_file("supar", "supar")
    from supar.models import VISemanticDependencyModel

    shapes = []
    monkeypatch.setattr(
        VISemanticDependencyModel, "decode", lambda _, edges, labels: shapes.append(labels.shape)
    )
    peers.supar_network(Workload("one", [["Mia", "left"]], ["Mia left"]), "cpu")()
    assert shapes == [(1, 3, 3, 160)]
