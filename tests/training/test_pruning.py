import copy

import pytest
import torch

from srlfast import SrlfastError
from srlfast.text.lexicon import Lexicon
from srlfast.training import pruning
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.pruning_schedule import plan_shapes, sample_corpus
from srlfast.training.recipe import read_recipe
from srlfast.training.setup import new_model
from support import CORPUS, tiny_settings


@pytest.fixture
def create_model(tiny_bert):
    """A 2 x 64 x 256 encoder with two heads, its layers, its target shapes and a sample."""

    def create(*encoder_settings):
        torch.manual_seed(0)
        settings = [option.removeprefix("--set=") for option in tiny_settings("fast-en", tiny_bert)]
        settings += [f"encoder.{setting}" for setting in encoder_settings]
        spec, network = new_model(read_recipe("fast-en", settings).model, CORPUS)
        torch.nn.init.normal_(network.edges.pair.weight, std=0.3)
        layers = network.encoder.transformer.model.encoder.layer
        for parameter in layers.parameters():
            if parameter.dim() == 2:
                torch.nn.init.normal_(parameter, std=0.1)
        sample = sample_corpus(CORPUS, Vocabulary(Lexicon(spec)), torch.device("cpu"))
        return spec, network.eval(), layers, plan_shapes(spec, network), sample

    return create


def compute_states(network, sample):
    inputs = sample[0][0]
    return network.eval().score(inputs)["states"][inputs["marks"] > 0]


@torch.no_grad()
def test_the_least_useful_layer_and_duplicate_units_are_removed(create_model):
    spec, network, layers, _, sample = create_model()
    for layer in layers:  # each later unit repeats one of the first 32, with a smaller weight
        first, second = layer.intermediate.dense, layer.output.dense
        first.weight[:], first.bias[:] = first.weight[:32].repeat(8, 1), first.bias[:32].repeat(8)
        second.weight[:, 32:] = second.weight[:, :32].repeat(1, 7) * 0.02
    losses = [pruning._compute_loss_without(network, layers, index, sample) for index in range(2)]
    expected = copy.deepcopy(network)
    del expected.encoder.transformer.model.encoder.layer[losses.index(min(losses))]
    spec, actual = pruning.prune_network(spec, network, pruning.Shape(1, 64, 32, 2), sample)
    config = spec.transformer.config
    assert (config["num_hidden_layers"], config["intermediate_size"]) == (1, 32)
    torch.testing.assert_close(
        compute_states(actual, sample), compute_states(expected, sample), atol=0.02, rtol=0
    )


@torch.no_grad()
def test_the_remaining_units_approximate_the_removed_ones(create_model):
    layer = create_model()[2][0]
    inputs = torch.randn(2000, 4) @ torch.randn(4, 64) / 3
    activations = layer.intermediate(inputs)
    expected = layer.output.dense(activations)
    pruning._prune_units(layer, activations.double(), 64)
    error = layer.output.dense(layer.intermediate(inputs)) - expected
    assert error.norm() < 0.1 * (expected - expected.mean(0)).norm()


@pytest.mark.parametrize("word_size", [0, 8])
def test_unused_dimensions_and_heads_are_removed(create_model, word_size):
    spec, network, layers, (shape,), sample = create_model(
        "hidden_size=32", f"word_size={word_size}"
    )
    encoder, used = network.encoder.transformer.model, torch.arange(1, 64, 2)
    with torch.no_grad():
        for module in encoder.modules():
            if isinstance(module, torch.nn.LayerNorm):
                module.weight[::2] = module.bias[::2] = 0
        layers[0].attention.output.dense.weight[:, :32] = 0
        layers[1].attention.output.dense.weight[:, 32:] = 0
    expected = copy.deepcopy(network)
    _, actual = pruning.prune_network(spec, network, shape, sample)
    pairs = zip(
        *(n.encoder.transformer.model.encoder.layer for n in (actual, expected)), strict=True
    )
    for (pruned, original), head in zip(pairs, (slice(32, 64), slice(32)), strict=True):
        pruned, original = pruned.attention, original.attention
        assert pruned.self.query.weight.equal(original.self.query.weight[head][:, used])
        assert pruned.self.value.bias.equal(original.self.value.bias[head])
        assert pruned.output.dense.weight.equal(original.output.dense.weight[used][:, head])
    columns = torch.cat([used, torch.arange(64, 64 + word_size)])
    assert actual.head[0].weight.equal(expected.head[0].weight[:, columns])
    assert compute_states(actual, sample).shape[1] == 32 + word_size


def test_the_width_of_a_span_graph_cannot_be_pruned(create_model):
    spec, network, *_ = create_model("hidden_size=32")
    with pytest.raises(SrlfastError, match="needs a word graph"):
        plan_shapes(spec.with_graph(family="spans"), network)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("feed_forward=512", "has 256 feed-forward units"),
        ("hidden_size=96", "a multiple of the head size 32, up to 64"),
        ("hidden_size=40", "a multiple of the head size 32, up to 64"),
    ],
)
def test_an_impossible_shape_is_rejected(create_model, setting, message):
    with pytest.raises(SrlfastError, match=message):
        create_model(setting)
