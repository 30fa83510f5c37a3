"""Pruning in rounds, with training between them and a checkpoint after each."""

import random
from collections import Counter
from itertools import batched, cycle, islice
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from srlfast.core.spec import ModelSpec
from srlfast.errors import OptionError
from srlfast.models.network import Network
from srlfast.models.transformer import BERT_TYPES
from srlfast.models.weights import plain_tensors
from srlfast.scoring.evaluation import Corpus
from srlfast.training.checkpoint import read_state, write_state
from srlfast.training.dataset.gold import encode_gold, select_fitting
from srlfast.training.dataset.padding import pad_sentences
from srlfast.training.dataset.sampling import BatchPlan, TrainingSet
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.pruning import Sample, Shape, list_encoders, prune_network, rebuild_network
from srlfast.training.recipe import TrainSettings
from srlfast.training.trainer import Updater, prefetch_batches, read_losses, to_device

_SAMPLE_SIZE, _SAMPLE_BATCH_SIZE = 640, 32  # sentences
_RECOVERY_RATE, _RECOVERY_WARMUP_STEPS = 0.6, 15  # the first is a fraction of the peak rates


def plan_shapes(spec: ModelSpec, network: Network) -> list[Shape]:
    """The shape after each round. A round removes at most one head from each layer."""
    settings, encoders = spec.settings.encoder, list_encoders(network)
    if not encoders:
        return []
    config = encoders[0].config
    sizes = [getattr(config, field, 0) for field in Shape._fields[:3]]
    layer_count = min(settings.transformer_layers or sizes[0], sizes[0])
    targets = [layer_count, settings.hidden_size or sizes[1], settings.feed_forward or sizes[2]]
    if targets == sizes:
        return []
    if len(encoders) > 1 or config.model_type not in BERT_TYPES:
        raise OptionError(
            "only a model with one BERT or RoBERTa encoder can be pruned; leave "
            "encoder.transformer_layers, encoder.hidden_size and encoder.feed_forward unchanged"
        )
    if targets[2] > sizes[2]:
        raise OptionError(
            f"the encoder has {sizes[2]} feed-forward units; lower encoder.feed_forward"
        )
    head_size = sizes[1] // config.num_attention_heads
    if targets[1] > sizes[1] or targets[1] % head_size:
        raise OptionError(
            f"encoder.hidden_size is {targets[1]}; "
            f"set it to a multiple of the head size {head_size}, up to {sizes[1]}"
        )
    if targets[1] < sizes[1] and spec.settings.graph.family != "words":
        raise OptionError("encoder.hidden_size needs a word graph; set it to 0")
    round_count = max(1, (sizes[1] - targets[1]) // head_size)
    rounds = np.linspace(sizes, targets, round_count + 1)[1:].round().astype(int).tolist()
    return [Shape(layers, hidden, units, hidden // head_size) for layers, hidden, units in rounds]


def sample_corpus(corpus: Corpus, vocabulary: Vocabulary, device: torch.device) -> Sample:
    sentences = random.Random(0).sample(list(corpus), min(_SAMPLE_SIZE, len(corpus)))
    dataset = encode_gold(select_fitting(sentences, vocabulary, Counter()), vocabulary)
    order = np.argsort(vocabulary.compute_sizes(dataset.words), kind="stable")
    is_given = np.full(len(order), vocabulary.spec.settings.graph.predicates == "given")
    return [
        to_device(pad_sentences(dataset.select_sentences(rows), is_given[rows], vocabulary), device)
        for rows in map(np.array, batched(order, _SAMPLE_BATCH_SIZE))
    ]


def prune_gradually(
    spec: ModelSpec,
    network: Network,
    shapes: list[Shape],
    corpus: Corpus,
    training_set: TrainingSet,
    settings: TrainSettings,
    directory: Path,
    run: str,
    progress: Progress,
) -> tuple[ModelSpec, Network]:
    """Prune to each of `shapes` in turn. The main stage trains after the last round."""
    path, finished_count = directory / "pruning.safetensors", 0
    if path.exists():
        weights, state = read_state(path, run)
        finished_count = state["rounds"]
        spec, network = rebuild_network(spec, network, shapes[finished_count - 1], weights)
    for index, shape in list(enumerate(shapes))[finished_count:]:
        torch.manual_seed(settings.run.seed + index)
        if index:
            plans = training_set.plan_epoch(settings, epoch=-index)
            _train_between_rounds(network, training_set, plans, settings)
        sample = sample_corpus(corpus, training_set.vocabulary, next(network.parameters()).device)
        spec, network = prune_network(spec, network, shape, sample)
        write_state(path, run, plain_tensors(network.state_dict()), {"rounds": index + 1})
        progress.console.print(f"pruned to {' x '.join(map(str, shape[:3]))}")
    if shapes:  # the layers of the auxiliary losses are initialized next
        torch.manual_seed(settings.run.seed)
    return spec, network


def _train_between_rounds(
    network: Network, training_set: TrainingSet, plans: list[BatchPlan], settings: TrainSettings
) -> None:
    updater, accumulate = Updater(network, network.loss, settings), settings.batches.accumulate
    updater.enter_training_mode()
    batch_count, losses = settings.run.prune_steps * accumulate, []
    batches = prefetch_batches(training_set, islice(cycle(plans), batch_count))
    for step, group in enumerate(batched(batches, accumulate), 1):
        updater.optimiser.scale_rates(_RECOVERY_RATE * min(1, step / _RECOVERY_WARMUP_STEPS))
        losses.append(updater.update_weights(group))
    read_losses(losses, first_step=0)
