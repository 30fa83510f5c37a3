import json
import random
import subprocess

import pytest

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.formats import read_corpus, write_corpus
from srlfast.scoring.scorer import score
from support import CORPUS, ewt, failure, labelled, peer_file, random_corpus, random_spans


def counts(gold, predicted):
    overall = score([labelled(*gold).propositions], [labelled(*predicted).propositions]).overall
    return overall.correct, overall.predicted, overall.gold


def test_a_continued_argument_is_right_only_with_every_piece():
    gold = ["[ARG1 Rain] he [V said] [C-ARG1 is near]"]
    assert counts(gold, gold) == (1, 1, 1)
    assert counts(gold, ["[ARG1 Rain] he [V said] is near"]) == (0, 1, 1)


def test_a_continuation_without_a_start_is_the_argument():
    assert counts(["[ARG1 a] [V b]"], ["[C-ARG1 a] [V b]"]) == (1, 1, 1)


def test_a_spurious_predicate_costs_precision():
    assert counts(["[ARG0 a] [V b] c"], ["[ARG0 a] [V b] c", "[ARG0 a] b [V c]"]) == (1, 2, 1)


def test_the_extent_of_v_is_outside_the_total():
    assert counts(["[ARG0 a] [V b c]"], ["[ARG0 a] [V b] [C-V c]"]) == (1, 1, 1)


def test_an_argument_that_holds_another_is_not_the_flat_one():
    flat = [Proposition(0, (Span(1, 4, "ARG1"),))]
    nested = [Proposition(0, (Span(1, 4, "ARG1"), Span(2, 3, "ARG0")))]
    assert score([flat], [nested]).overall.correct == 0
    assert score([nested], [nested]).overall.correct == 2


def damaged(corpus, rng):
    def hurt(span):
        if span.role == "V" or rng.random() < 0.8:
            return span
        if span.end - span.start > 1 and rng.random() < 0.5:
            return span._replace(end=span.end - 1)
        return span._replace(role=rng.choice(["ARG0", "ARG1", "C-ARG1", "R-ARG0"]))

    for sentence in corpus:
        n, found = len(sentence.words), {}
        if rng.random() < 0.2:
            word = rng.randrange(n)
            spans = [*random_spans(rng, n, word, ["ARG0", "ARG2"]), Span(word, word + 1, "V")]
            found[word] = Proposition(word, tuple(sorted(spans)))
        for p in sentence.propositions:
            if rng.random() < 0.9:
                spans = tuple(hurt(s) for s in p.spans if s.role == "V" or rng.random() < 0.9)
                found[p.predicate] = p._replace(spans=spans)
        yield sentence._replace(propositions=tuple(found[word] for word in sorted(found)))


def official_recall(gold, predicted):
    script = peer_file("allennlp-models", "allennlp_models/structured_prediction/tools/srl-eval.pl")
    output = subprocess.run(["perl", script, gold, predicted], capture_output=True, check=True)
    rows = (line.split() for line in output.stdout.decode().splitlines())
    return next(float(row[5]) for row in rows if row[:1] == ["Overall"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", ["random", "ewt"])
def test_agrees_with_the_official_script_run_both_ways(tmp_path, cli, source, seed):
    rng = random.Random(seed)
    corpus = ewt("dev") if source == "ewt" else random_corpus(rng, 400)
    gold, pred, props = tmp_path / "gold.props", tmp_path / "pred", tmp_path / "pred.props"
    write_corpus(gold, corpus, "props")
    write_corpus(pred, damaged(corpus, rng), "conll05")
    report = json.loads(cli("eval", gold, "--pred", pred, "--props", props, "--json")[1])
    precision, recall = official_recall(props, gold), official_recall(gold, props)
    assert 30 < recall < 90
    assert report["recall"] == pytest.approx(recall, abs=0.01)
    assert report["precision"] == pytest.approx(precision, abs=0.01)
    assert report["f1"] == pytest.approx(2 * precision * recall / (precision + recall), abs=0.01)


def test_breakdowns_and_plot(tmp_path, cli):
    write_corpus(tmp_path / "gold", [labelled("[ARG0 a] [V b] [ARG1 c d e f] [ARG2 g h]")], "ewt")
    write_corpus(tmp_path / "pred", [labelled("[A0 a] [V b] [A2 c d e f] g [A2 h]")], "ewt")
    command = "eval", tmp_path / "gold", "--pred", tmp_path / "pred"
    report = json.loads(cli(*command, "--json", "--plot", tmp_path / "plot.png")[1])
    assert {k: round(v["f1"]) for k, v in report["widths"].items()} == {
        "1": 67,
        "2-3": 0,
        "4-7": 0,
        "8+": 0,
    }
    assert report["lengths"]["1-10"]["gold"] == 3
    assert report["confusion"] == {
        "ARG0": {"ARG0": 1},
        "ARG1": {"ARG2": 1},
        "ARG2": {"(none)": 1},
        "(none)": {"ARG2": 1},
    }
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert "F1 33.33  predicate F1 100.00" in cli(*command)[1]


def test_predictions_must_hold_the_gold_sentences(tmp_path, cli, corpus_file):
    write_corpus(tmp_path / "pred", CORPUS[1:], "ewt")
    assert "sentence 2 has 8 words" in failure(
        cli("eval", corpus_file, "--pred", tmp_path / "pred")
    )
    write_corpus(tmp_path / "lines", CORPUS, "deep-srl")  # which drops a sentence with no predicate
    assert (
        json.loads(cli("eval", corpus_file, "--pred", tmp_path / "lines", "--json")[1])["f1"] == 100
    )


def test_an_older_convention_is_scored_on_its_own_predicates(tmp_path, cli):
    old = labelled("[A0 Their refusal to leave] has [V angered] [A1 the owner] .")
    write_corpus(tmp_path / "gold", [old], "conll05")
    _, stdout, stderr = cli("eval", tmp_path / "gold", "--json", "--props", tmp_path / "out.props")
    report = json.loads(stdout)
    assert "different conventions" in stderr
    assert (report["f1"], report["predicate_f1"], report["given_predicates"]) == (100, 100, True)
    (written,) = read_corpus(tmp_path / "out.props", need_words=False)
    assert [span.role for span in written.propositions[0].spans] == ["A0", "V", "A1"]
