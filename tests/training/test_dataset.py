"""The flat dataset, its batches, and the training step that reads them."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from srlfast import store
from srlfast.core.propositions import Span
from srlfast.core.senses import SLOTS
from srlfast.corpus.trees import Tree
from srlfast.models.weights import build_network
from srlfast.text.lexicon import Lexicon
from srlfast.training.auxiliary_losses import WithSyntaxLosses
from srlfast.training.dataset.arrays import write_dataset
from srlfast.training.dataset.concatenation import (
    Examples,
    concatenate_sentences,
    encode_separators,
)
from srlfast.training.dataset.gold import encode_gold
from srlfast.training.dataset.padding import pad_sentences
from srlfast.training.dataset.sampling import TrainingSet, rotate_partial
from srlfast.training.dataset.syntax import add_trees
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.recipe import BatchSettings, LossSettings, TrainSettings, read_recipe
from srlfast.training.setup import new_model
from srlfast.training.trainer import Updater, to_device
from support import CORPUS, labelled, random_corpus, tiny_settings


@pytest.fixture
def vocabulary(pipeline):
    return Vocabulary(pipeline.lexicon)


@pytest.mark.parametrize("seed", range(10))
def test_a_memory_mapped_selection_equals_the_encoded_selection(vocabulary, tmp_path, seed):
    rng = random.Random(seed)
    corpus = random_corpus(rng, 30)
    split = rng.randrange(31)
    parts = (encode_gold(part, vocabulary) for part in (corpus[:split], [], corpus[split:]))
    dataset, indices = write_dataset(parts, tmp_path), rng.choices(range(30), k=12)
    assert isinstance(dataset.links.records.base, np.memmap)
    actual = dataset.select_sentences(np.array(indices))
    expected = encode_gold([corpus[index] for index in indices], vocabulary)
    for actual_group, expected_group in zip(actual.groups, expected.groups, strict=True):
        assert actual_group.offsets.tolist() == expected_group.offsets.tolist()
        assert actual_group.records.tolist() == expected_group.records.tolist()


def count_labels(dataset):
    """Every label, by the tokens that it connects and their distance."""
    counts = Counter()
    for index in range(dataset.sentence_count):
        words, predicates, links, spans, _ = (
            group.records.tolist() for group in dataset.select_sentences(np.array([index])).groups
        )
        tokens = [word[0] for word in words]
        counts.update((tokens[word], *rest) for word, *rest in predicates)
        counts.update((tokens[p], tokens[word], word - p, *rest) for p, word, *rest in links)
        counts.update((tokens[p], *tokens[a : b + 1], role) for p, a, b, role in spans)
        counts.update(("parent", i - word[1]) for i, word in enumerate(words) if word[1] > 0)
    return counts


def plan_examples(training_set, **batch_settings):
    settings = TrainSettings(batches=BatchSettings(batch_tokens=10**6, **batch_settings))
    (plan,) = training_set.plan_epoch(settings, epoch=0)
    separators = encode_separators(training_set.vocabulary)
    return concatenate_sentences(training_set.dataset, plan.examples, separators)


@pytest.mark.parametrize("window", [8, 30, 256])
def test_run_ons_preserve_every_label_and_fit_the_window(window):
    vocabulary = Vocabulary(Lexicon(store.read_model().spec.with_graph(window=window)))
    dataset = encode_gold(CORPUS * 20, vocabulary)
    dataset.words.records["parent"][dataset.words.offsets[:-1]] = 1
    joined = plan_examples(TrainingSet(dataset, vocabulary), run_ons=0.8)
    assert joined.sentence_count < dataset.sentence_count
    assert count_labels(joined) == count_labels(dataset)
    assert vocabulary.fits_window(joined.words).all()
    assert joined.words.counts.max() > window / 2


def test_a_run_on_has_no_constituents_and_no_arc_for_its_separator(vocabulary):
    tree = Tree(CORPUS[1].words, (Span(0, 3, "NP"),), (3, 3, 4, 0, 6, 4, 4), ("dep",) * 7)
    dataset = add_trees(encode_gold([CORPUS[1]], vocabulary), [tree])
    examples = Examples.from_sentences(np.array([0])).append_run_ons([[0, 0]], [[3]])
    actual = concatenate_sentences(dataset, examples, encode_separators(vocabulary))
    assert actual.brackets.counts.tolist() == [1, 0]
    parents = actual.words.records["parent"][7:].tolist()
    assert parents == [3, 3, 4, 0, 6, 4, -1, 10, 10, 11, 0, 13, 11, 11]


def test_repetitions_label_every_copy_of_a_short_sentence(vocabulary):
    dataset = encode_gold([CORPUS[1]] * 40, vocabulary)
    examples = plan_examples(TrainingSet(dataset, vocabulary), repetitions=0.5)
    assert examples.sentence_count == 60
    assert (examples.words.counts == 7 * examples.predicates.counts).all()
    assert 128 < examples.words.counts.max() <= 256


def test_partial_sentences_are_never_concatenated(vocabulary):
    dataset = encode_gold(CORPUS, vocabulary, is_partial=True)
    examples = plan_examples(TrainingSet(dataset, vocabulary), run_ons=1, repetitions=1)
    assert examples.sentence_count == len(CORPUS)


def test_partial_sentences_rotate_over_the_epochs():
    is_partial = np.arange(210) >= 10
    epochs = [rotate_partial(np.arange(210), is_partial, 0.25, epoch) for epoch in range(4)]
    assert np.bincount(np.concatenate(epochs)).tolist() == [4] * 10 + [1] * 200


def test_sense_priors_equal_those_of_the_reference(vocabulary):
    index, sentence = vocabulary.spec.senses, labelled("[ARG0 Tom] [V gave] [ARG1 it] [C-V up] .")
    proposition = sentence.propositions[0]._replace(roleset="give_up.07")
    dataset = encode_gold([CORPUS[4], sentence._replace(propositions=(proposition,))], vocabulary)
    targets = pad_sentences(dataset, np.zeros(2, bool), vocabulary).targets
    expected = np.full(SLOTS, -np.inf)
    for candidate in index.candidates([word.lower() for word in sentence.words], proposition):
        expected[candidate.roleset % SLOTS] = candidate.prior
    assert targets["sense_positions"].tolist() == [[1, 2]]
    assert targets["sense_slots"].tolist() == [index.roleset_indices["give_up.07"] % SLOTS]
    np.testing.assert_allclose(targets["sense_priors"][0], expected, rtol=1e-6)


def test_an_unlikely_predicate_is_no_target_when_predicates_are_given(vocabulary):
    dataset = encode_gold([CORPUS[0]] * 2, vocabulary)
    dataset.predicates.records["score"] = [0.25, 1, 0.25, 1]
    inputs, targets = pad_sentences(dataset, np.array([False, True]), vocabulary)
    assert targets["roots"][:, [3, 5]].tolist() == [[0.25, 1], [0, 1]]
    assert inputs["marks"][:, [3, 5]].tolist() == [[1, 1], [2, 3]]
    assert set(map(tuple, targets["links"][:, :2].tolist())) == {(0, 3), (0, 5), (1, 5)}


def test_a_partial_sentence_has_no_loss_on_its_other_predicates():
    settings = [option.removeprefix("--set=") for option in tiny_settings("word-graph-lstm")]
    spec, network = new_model(read_recipe("word-graph-lstm", settings).model, CORPUS)
    vocabulary = Vocabulary(Lexicon(spec))
    sentence = CORPUS[0]._replace(propositions=CORPUS[0].propositions[1:])
    dataset = encode_gold([sentence], vocabulary, is_partial=True)
    batch = pad_sentences(dataset, np.zeros(1, bool), vocabulary)
    inputs, targets = to_device(batch, torch.device("cpu"))
    scored = network.score(inputs)
    scored["logits"].retain_grad()
    network.scored_loss(scored, targets).backward()
    buy = sentence.words.index("buy") + 1
    actual = set(map(tuple, scored["logits"].grad[0].nonzero().tolist()))
    assert actual == {(0, buy)} | {(buy, word) for word in range(1, 8) if word != buy}


class HostReadDetector(torch.utils._python_dispatch.TorchDispatchMode):
    """Records the operators that make a GPU copy values to the host."""

    def __init__(self):
        super().__init__()
        self.operators = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        is_indexing = operator.overloadpacket.__name__.strip("_").startswith(("index", "index_put"))
        if is_indexing and isinstance(args[1], list):
            if any(index is not None and index.dtype == torch.bool for index in args[1]):
                self.operators.append(operator)
        elif {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operator.tags):
            self.operators.append(operator)
        return operator(*args, **(kwargs or {}))


def test_a_distillation_step_reads_no_tensor_on_the_host():
    spec = store.read_model("tiny-en").spec
    vocabulary = Vocabulary(Lexicon(spec))
    dataset = encode_gold(CORPUS, vocabulary)
    dataset.words.records["parent"] = dataset.words.records["conjunct"] = 0
    batch = pad_sentences(dataset, np.arange(len(CORPUS)) < 3, vocabulary)
    module = WithSyntaxLosses(build_network(spec), LossSettings(1.0, 1.0))
    settings = read_recipe("distil-en", model=spec.settings).train
    settings = replace(settings, run=replace(settings.run, precision="fp32"))
    updater = Updater(module, module.loss, settings)
    with HostReadDetector() as detector:
        loss = updater.update_weights([batch, batch])
    assert detector.operators == []
    with detector:
        assert loss.item() > 0
    assert len(detector.operators) == 1
