import numpy as np
import pytest
import torch

from srlfast import Parser, SrlfastError, store
from srlfast.core.propositions import Span
from srlfast.corpus.sentence import LabelledSentence
from srlfast.corpus.trees import Tree, constituents_of, read_trees
from srlfast.text.lexicon import Lexicon
from srlfast.training.auxiliary_losses import WithSyntaxLosses
from srlfast.training.dataset.gold import encode_gold
from srlfast.training.dataset.padding import pad_sentences
from srlfast.training.dataset.syntax import add_trees, match_trees, unseen_trees
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.recipe import LossSettings, read_recipe
from srlfast.training.setup import new_model
from srlfast.training.trainer import to_device
from support import CORPUS, failure, roles_of, tiny_settings

PENN = "( (S (NP-SBJ-1 (NNP Ada))\n  (VP (VBD left) (NP (-NONE- *T*))) (. .)) )\n"
PENN += "\n(ROOT (NP (NN Rain)))"
HEADS = zip(CORPUS[1].words, "3340644", "det amod nsubj:x root det obj punct".split(), strict=True)
CONLLU = "# text\n" + "".join(
    f"{at}\t{word}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_\n"
    for at, (word, head, relation) in enumerate(HEADS, 1)
)


@pytest.fixture
def trees(tmp_path):
    (tmp_path / "penn").write_text(PENN)
    (tmp_path / "a.conllu").write_text(CONLLU)
    return [tree for name in ("penn", "") for tree in read_trees(str(tmp_path / name))]


def test_reading_trees(trees):
    ada, rain, dog = trees
    assert ada == Tree(("Ada", "left", "."), (Span(0, 1, "NP"), Span(1, 2, "VP"), Span(0, 3, "S")))
    assert rain == Tree(("Rain",), (Span(0, 1, "NP"),))
    assert (dog.parents, dog.relations[2]) == ((3, 3, 4, 0, 6, 4, 4), "nsubj")
    column = CORPUS[4]._replace(tree=("(TOP(S(NP*)", "(VP*)", "*))"))
    assert (constituents_of(column), constituents_of(CORPUS[4])) == (ada.constituents, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NN a))\n(S (NN b)", ":2: this tree is never closed"),
        ("(S (NN a)))", ":1: '\\)' is outside"),
        ("(S (NN a b))", ":1: 'a' is outside"),
        (CONLLU.replace("\t6\t", "\t9\t"), ':6: "9" in column 7'),
        ("\n", "no trees"),
    ],
)
def test_bad_trees(tmp_path, text, message):
    (tmp_path / "trees").write_text(text)
    with pytest.raises(SrlfastError, match=message):
        read_trees(str(tmp_path / "trees"))


def test_the_trees_of_excluded_sentences_are_left_out(trees):
    exclude = [["ada left"], CORPUS[1].words]
    assert unseen_trees(trees, CORPUS, exclude) == trees[1:]
    assert unseen_trees(trees, [], exclude) == trees[1:2]


@pytest.mark.parametrize("weight", ["dependency_weight", "constituent_weight"])
def test_each_side_loss_is_positive_and_can_be_learnt(trees, weight):
    torch.manual_seed(0)
    settings = [option.removeprefix("--set=") for option in tiny_settings("word-graph-lstm")]
    spec, network = new_model(read_recipe("word-graph-lstm", settings).model, CORPUS)
    vocabulary, (corpus_trees, other_trees) = Vocabulary(Lexicon(spec)), match_trees(CORPUS, trees)
    assert [tree.words[0] for tree in other_trees] == ["Ada", "Rain"]
    sentences = [*CORPUS, *(LabelledSentence(tree.words, ()) for tree in other_trees)]
    dataset = add_trees(encode_gold(sentences, vocabulary), corpus_trees + other_trees)
    batch = pad_sentences(dataset, np.zeros(len(sentences), bool), vocabulary)
    inputs, gold = to_device(batch, torch.device("cpu"))
    learner = WithSyntaxLosses(network, LossSettings(**{weight: 1.0}))
    optimiser, losses = torch.optim.Adam(learner.parameters(), 0.01), []
    for _ in range(50):
        optimiser.zero_grad()
        loss = learner.loss(inputs, gold) - network.loss(inputs, gold)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert -1e-4 < min(losses) <= losses[-1] < losses[0] / 10


def test_side_losses_leave_an_ordinary_model(cli, ok, trees, corpus_file, tmp_path):
    command = ["train", "word-graph-lstm", "--train", corpus_file, "--dev", corpus_file]
    command += "--out", tmp_path / "m", "--device=cpu", *tiny_settings("word-graph-lstm")
    command += "--trees", tmp_path / "penn", tmp_path / "a.conllu", "--epochs=40"
    assert "no loss reads --trees" in failure(cli(*command))
    weights = (f"--set=train.{name}_weight=0.3" for name in ("dependency", "constituent"))
    assert "the trees of 2 other sentences" in ok(*command, *weights)[1]
    (sentence,) = Parser.load(tmp_path / "m", device="cpu").parse_tokens([CORPUS[1].words])
    assert roles_of(sentence, "chased") == {"ARG0": "The old dog", "ARG1": "a ball"}
    assert b"dependencies" not in (tmp_path / "m" / store.WEIGHTS).read_bytes()
