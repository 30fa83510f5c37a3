import pytest
import torch

from srlfast import Parser
from srlfast.models.word_graph import BiaffineLabeller, MlpLabeller
from srlfast.training.dataset.negative_examples import generate_negative_examples
from support import CORPUS, roles_of, tiny_settings


def test_generated_code_uses_the_corpus_predicates_and_has_no_frames():
    lines = generate_negative_examples(CORPUS, 3000)
    assert lines[:50] == generate_negative_examples(CORPUS, 50)[:50]
    assert max(len(line.words) for line in lines) < 100
    assert not any(line.propositions for line in lines)
    assert {"chased", "sank", "return", "SELECT"} <= {word for s in lines for word in s.words}


@pytest.mark.parametrize("recipe", ["word-graph-lstm", "span-graph-lstm"])
def test_both_families_learn_beside_run_ons_and_code(cli, corpus_file, tmp_path, recipe):
    data = "--train", corpus_file, "--dev", corpus_file, "--out", tmp_path / "m", "--device=cpu"
    extra = "--set=train.run_ons=0.3", "--set=train.not_prose=3", "--set=graph.second_order=none"
    assert cli("train", recipe, *data, *tiny_settings(recipe), *extra, "--epochs=80")[0] == 0
    (sentence,) = Parser.load(tmp_path / "m", device="cpu").parse_tokens([CORPUS[1].words])
    assert roles_of(sentence, "chased") == {"ARG0": "The old dog", "ARG1": "a ball"}


@pytest.mark.parametrize("kind", [BiaffineLabeller, MlpLabeller])
def test_training_scores_links_as_parsing_scores_rows(kind):
    torch.manual_seed(0)
    labeller, states = kind(6, 5, 4, 0.0), torch.randn(3, 40, 6)
    for parameter in labeller.parameters():
        torch.nn.init.normal_(parameter)
    links = torch.stack([torch.randint(size, (50,)) for size in (3, 40, 40)], 1)
    (sentences, heads, dependents), words = links.unbind(1), labeller.word(states)
    rows = labeller(states[sentences, heads], words[sentences], heads)
    torch.testing.assert_close(labeller.linked(states, words, links), rows[range(50), dependents])
    assert labeller.linked(states, words, links[:0]).shape == (0, 4)
