"""The fused CPU path as a backend: when it is chosen, what it refuses, and what it gives."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import RobertaConfig, RobertaModel

from srlfast import Parser, SrlfastError, store
from srlfast.bench.prose import make_sentences
from srlfast.kernels.cpu import graph, targets
from srlfast.pipeline.loading import load_pipeline
from srlfast.pipeline.probes import probe_batches
from srlfast.runtime.numba_cpu import NumbaRuntime
from srlfast.runtime.parity import divergence
from srlfast.scoring.evaluation import corpus_f1
from srlfast.text.samples import SAMPLES
from support import ROOT, ewt, failure, tiny_settings

pytestmark = pytest.mark.skipif(not targets.best_target(), reason="needs an x86 CPU with AVX2")
AVX2 = "avx2 fma"


@pytest.fixture(scope="module")
def fused():
    return load_pipeline(backend="numba")


@pytest.mark.parametrize(
    ("features", "backend", "why"),
    [
        (AVX2, "numba", "code for AVX2"),
        (f"{AVX2} avxvnni", "numba", "code for AVX-VNNI"),
        (f"{AVX2} avx512f avx512bw avx512vnni", "numba", "code for AVX-512 VNNI"),
        (f"{AVX2} avx512f avx512bw avx512vnni amx-int8", "numba", "code for AVX-512 VNNI"),
        (f"{AVX2} avx512f avx512bw", "onnx", "AVX-512 without VNNI"),
        ("neon dotprod", "onnx", "not an x86 with AVX2"),
    ],
)
def test_auto_goes_by_the_cpu_and_info_says_why(ok, monkeypatch, fused, features, backend, why):
    monkeypatch.setattr(targets, "features", lambda: set(features.split()))
    facts = json.loads(ok("info", "--json", "--device=cpu")[0])
    assert facts["backend"] == backend
    assert why in facts["why"]


def test_what_it_cannot_run_is_refused_with_the_reason(cli, ok, monkeypatch):
    spans = "--model", ROOT / "tests/promises/0.1.0/spans"
    assert "is a span graph" in failure(cli("info", "--backend=numba", *spans))
    assert "give int8" in failure(cli("info", "--backend=numba", "--precision=fp32"))
    monkeypatch.setattr(targets, "features", lambda: set(AVX2.split()))
    assert "is a span graph" in json.loads(ok("info", "--json", "--device=cpu", *spans)[0])["why"]
    monkeypatch.setattr("srlfast.support.hardware.cuda_devices", lambda: 1)
    assert "does not run on cuda" in failure(cli("info", "--backend=numba", "--device=cuda"))
    monkeypatch.setattr(targets, "features", set)
    assert "not an x86" in failure(cli("info", "--backend=numba"))


@pytest.mark.parametrize(
    ("table", "key", "value"),
    [
        ("config", "hidden_size", 768),
        ("config", "intermediate_size", 4096),
        ("config", "num_hidden_layers", 12),
        ("config", "num_hidden_layers", 2),
        ("config", "num_attention_heads", 7),
        ("config", "vocab_size", 99_000),
        ("transformer", "max_pieces", 600),
        ("graph", "rank", 128),
        ("graph", "edge_size", 8),
        ("graph", "distances", 99),
        ("graph", "schema", "BIES"),
    ],
)
def test_shapes_that_disagree_with_the_settings_reach_no_kernel(
    tmp_path, monkeypatch, table, key, value
):
    folder = shutil.copytree(store.BUILT_IN, tmp_path / "model")
    saved = json.loads((folder / store.CONFIG).read_text())
    (saved | saved["transformer"] | saved["settings"])[table][key] = value
    (folder / store.CONFIG).write_text(json.dumps(saved))
    monkeypatch.setattr(NumbaRuntime, "__init__", lambda *_: pytest.fail("it was packed"))
    with pytest.raises(SrlfastError, match="do not fit the model's settings"):
        Parser.load(folder, backend="numba")


def test_a_piece_past_the_table_reaches_no_kernel(fused):
    inputs = probe_batches(fused.spec)[0]
    inputs["pieces"][0, 1] = fused.spec.transformer.config["vocab_size"]
    with pytest.raises(SrlfastError, match="lack pieces"):
        fused.runtime.run(inputs)


def test_a_wrong_kernel_is_caught_on_loading(monkeypatch):
    monkeypatch.setattr(graph, "label", lambda *_: None)
    with pytest.raises(SrlfastError, match="numba on cpu in int8 differs from the reference"):
        Parser.load(backend="numba")


def test_labelling_only_what_could_win_changes_nothing(fused, monkeypatch):
    sentences = [text.split() for text in make_sentences(300)] + list(SAMPLES)
    sparing = fused.sentences(sentences)
    monkeypatch.setattr(NumbaRuntime, "_could_win", lambda self, edges, real: real)
    assert fused.sentences(sentences) == sparing


def test_the_longest_window(fused):
    words = ("the unhelpfulness of lamplighters surprised us and " * 60).split()
    sizes = fused.lexicon.look_up(words)[:, 0].cumsum()
    longest = words[: min(np.searchsorted(sizes, 510, "right"), 256)]
    assert fused.lexicon.size(longest) > 400
    plain = load_pipeline(device="cpu", backend="onnx").runtime
    assert divergence(plain, fused.runtime, probe_batches(fused.spec, [longest])[1:2]) < 0.15


def test_f1_on_ewt_dev_is_that_of_onnx(fused):
    corpus, plain = ewt("dev"), load_pipeline(device="cpu", backend="onnx")
    assert corpus_f1(fused, corpus) == pytest.approx(corpus_f1(plain, corpus), abs=0.1)


def test_a_roberta_of_odd_sizes_with_a_mix_of_layers(ok, tiny_bert, corpus_file, tmp_path):
    roberta, model = shutil.copytree(tiny_bert, tmp_path / "roberta"), tmp_path / "model"
    sizes = {"hidden_size": 135, "intermediate_size": 301, "num_attention_heads": 3}
    torch.manual_seed(0)
    RobertaModel(RobertaConfig(vocab_size=200, num_hidden_layers=2, **sizes)).save_pretrained(
        roberta
    )
    data = "--train", corpus_file, "--dev", corpus_file, "--out", model, "--epochs=25"
    changes = "--set=encoder.frozen_layers=1", "--set=graph.grandchildren=false"
    ok("train", "teacher-en", *data, *tiny_settings("teacher-en", roberta), *changes)
    ok("export", model, "--out", model, "--dev", corpus_file)
    plain, fast = (load_pipeline(model, device="cpu", backend=one) for one in ("onnx", "numba"))
    assert divergence(plain.runtime, fast.runtime, probe_batches(fast.spec)) < 0.02


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_told_of_compiling_once(tmp_path):
    code = "from srlfast.kernels.cpu.viterbi import *; z = np.zeros((1, 4), int); "
    code += "read_spans(z[0] - 1, 0, z, z)"

    def told():
        screen, terminal = os.openpty()
        cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, "-c", code], stderr=terminal, env=cache, check=True)
        os.write(terminal, b".")
        return os.read(screen, 999).count(b"compiling for this CPU")

    assert [told(), told()] == [1, 0]
