"""Every shipped recipe, at a tiny size: train, export, and run on each backend."""

import json

import onnx
import pytest

from srlfast import Parser, SrlfastError, store
from srlfast.core.propositions import propositions_of
from srlfast.scoring.evaluation import gold_predicates
from srlfast.scoring.scorer import score
from srlfast.training.recipe import shipped_recipes
from support import CORPUS, structure, tiny_settings

WORDS = [sentence.words for sentence in CORPUS]


# teacher-en is fast-en at another size, and distil-en has no model of its own.
@pytest.mark.parametrize("recipe", sorted({*shipped_recipes()} - {"teacher-en", "distil-en"}))
def test_learns_by_heart_and_gives_the_same_frames_everywhere(
    recipe, cli, corpus_file, tiny_bert, tmp_path, monkeypatch
):
    data = "--train", corpus_file, "--dev", corpus_file, "--out", tmp_path / "trained"
    assert cli("train", recipe, *data, "--epochs=70", *tiny_settings(recipe, tiny_bert))[0] == 0
    expected = Parser.load(tmp_path / "trained", device="cpu").parse_tokens(WORDS)
    gold = [sentence.propositions for sentence in CORPUS]
    assert score(gold, map(propositions_of, expected)).overall.f1 == 100

    assert (
        cli("export", tmp_path / "trained", "--out", tmp_path / "fast", "--dev", corpus_file)[0]
        == 0
    )
    for precision in "int8", "fp32", "fp16":
        graph = onnx.load(tmp_path / "fast" / store.graph_name(precision)).graph
        assert {node.domain for node in graph.node} == {""}
    for options in {}, {"precision": "fp32"}, {"backend": "torch"}:
        parsed = Parser.load(tmp_path / "fast", device="cpu", **options).parse_tokens(WORDS)
        assert list(map(structure, parsed)) == list(map(structure, expected))
    monkeypatch.setattr(
        "srlfast.pipeline.loading.SAMPLES", [WORDS[1][:3]]
    )  # the interpreter is slow
    fused = Parser.load(tmp_path / "fast", backend="triton").parse_tokens(WORDS[:3])
    assert list(map(structure, fused)) == list(map(structure, expected[:3]))


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("word-graph-lstm", "graph.schema=BE graph.second_order=none graph.predicates=given"),
        ("word-graph-lstm", "graph.schema=BIES graph.second_order=low-rank graph.coparents=false"),
        ("word-graph-lstm", "graph.schema=BII graph.siblings=false graph.steps=1"),
        ("span-graph-lstm", "graph.predicates=given pruner.scorer=mlp pruner.ratio=1.5"),
        ("span-graph-lstm", "pruner.scorer=none graph.second_order=none graph.self_loops=false"),
    ],
)
def test_ablations_learn_and_export(recipe, changes, cli, corpus_file, tmp_path):
    settings = [*tiny_settings(recipe), *(f"--set={change}" for change in changes.split())]
    data = "--train", corpus_file, "--dev", corpus_file, "--out", tmp_path / "model"
    assert cli("train", recipe, *data, "--epochs=60", *settings)[0] == 0
    assert (
        cli("export", tmp_path / "model", "--out", tmp_path / "model", "--precision=fp32")[0] == 0
    )
    report = json.loads(cli("eval", corpus_file, "--model", tmp_path / "model", "--json")[1])
    assert report["f1"] > 95
    assert report["given_predicates"] == ("given" in changes)
    if "given" in changes:
        parser = Parser.load(tmp_path / "model", device="cpu")
        assert parser.parse_tokens(WORDS, gold_predicates(CORPUS))[0].frames
        for call in lambda: parser.parse("Go."), lambda: parser.parse_tokens(WORDS):
            with pytest.raises(SrlfastError, match=r"predicates=\.\.\."):
                call()
