"""Fine-tuning without forgetting: on other text, the model must go on as it started."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from srlfast import store
from srlfast.core.schemata import SCHEMATA
from srlfast.core.spec import PADDING, Inputs, ModelSpec
from srlfast.kernels.reference import edge_mask
from srlfast.models.network import Network
from srlfast.models.word_graph import WordGraph
from srlfast.pipeline.batch import pad_batch, plan_batches
from srlfast.pipeline.encode import encode_lists
from srlfast.pipeline.flow import Pipeline
from srlfast.runtime.eager import to_tensors
from srlfast.scoring.evaluation import Corpus, corpus_f1
from srlfast.support.arrays import counts_of
from srlfast.text.generated import made_up_sentences
from srlfast.text.lexicon import Lexicon
from srlfast.training.assembly import AuxiliaryData
from srlfast.training.recipe import Recipe, TrainSettings
from srlfast.training.trainer import Stage

_STATE_WEIGHT = 10.0
SMALL_CORPUS = 2000  # sentences
LEAST_EPOCH = 4000  # pieces: a smaller corpus is repeated, so that an epoch has several updates
_SLOWER = 0.4  # the recipe's rates suit a model that has everything to learn
_DEV_SAMPLE = 200  # sentences
_MADE_UP = 6000  # sentences
_LIKELY = -3.0  # the logit from which an edge's labels are compared


def rehearsal_batches(lexicon: Lexicon, text: Sequence[Sequence[str]], budget: int) -> list[Inputs]:
    """Of the caller's own `text`, if there is any, and of made-up sentences."""
    senses = lexicon.spec.senses or store.read_model().spec.senses
    assert senses
    encoded = encode_lists(lexicon, [*text, *made_up_sentences(senses, _MADE_UP)])
    encoded = encoded.pick(
        np.flatnonzero(lexicon.spec.fits(counts_of(encoded.bounds), encoded.sizes()))
    )
    return [
        pad_batch(encoded.pick(one), lexicon.spec) for one in plan_batches(encoded.sizes(), budget)
    ]


class Rehearsal:
    """A loss: how far a network has moved from its first self, on one of `batches`."""

    def __init__(self, network: WordGraph, batches: Sequence[Inputs], known_labels: int) -> None:
        self._network, self._first = network, copy.deepcopy(network).requires_grad_(False).eval()
        self._batches, self._known_labels = batches, known_labels

    def distance(self) -> Tensor:
        """Of the words' states, which the senses and heads are read from, and of the graphs."""
        network, first = self._network, self._first
        batch = self._batches[int(torch.randint(len(self._batches), ()))]
        inputs = to_tensors(batch, next(network.parameters()).device)
        real = inputs["marks"] != PADDING
        modes = {module: module.training for module in network.modules()}
        now, then = network.eval().score(inputs), first.score(inputs)
        for module, was_training in modes.items():
            module.training = was_training
        states = functional.mse_loss(now["states"][real].float(), then["states"][real].float())
        mask = edge_mask(real.sum(1), real.shape[1])
        wanted = then["logits"].sigmoid() * mask
        edges = functional.binary_cross_entropy_with_logits(
            now["logits"][mask], wanted[mask], reduction="sum"
        )
        likely = mask & (then["logits"] > _LIKELY)
        likely[:, 0] = False
        links = likely.nonzero()
        own, old = (
            model.labeller.linked(side["states"], side["words"], links).float()
            for model, side in ((network, now), (first, then))
        )
        old[:, self._known_labels :] = -torch.inf
        labels = functional.cross_entropy(own, old.softmax(1), reduction="none") @ wanted[likely]
        return _STATE_WEIGHT * states + (edges + labels.float()) / wanted.sum().clamp(min=1)


def rehearses(
    recipe: Recipe, init: store.ModelFolder | None, corpus: Corpus, data: AuxiliaryData
) -> bool:
    """A large corpus or a teacher's labels keep a model broad without it."""
    graph, is_small = recipe.graph, len(corpus) < SMALL_CORPUS
    fits = graph.family == "words" and graph.predicates != "given"
    is_enabled = recipe.train.data.rehearsal and init and init.has_weights
    return bool(is_enabled and fits and is_small and not data.labels)


def with_rehearsal(
    stage: Stage,
    network: Network,
    pipeline: Pipeline,
    recipe: Recipe,
    start: ModelSpec,
    text: Sequence[Sequence[str]],
) -> Stage:
    assert isinstance(network, WordGraph)
    batches = rehearsal_batches(pipeline.lexicon, text, recipe.train.batches.batch_tokens)
    labels = len(start.vocabularies.roles) * len(SCHEMATA[recipe.graph.schema].tags)
    rehearsal, weight = Rehearsal(network, batches, labels), recipe.train.data.rehearsal
    return replace(stage, loss=lambda *batch: stage.loss(*batch) + weight * rehearsal.distance())


def judged_on_both(stage: Stage, pipeline: Pipeline, corpus: Corpus, dev: Corpus) -> Stage:
    """On dev alone, the best epoch would be one that has learnt nothing yet."""
    parts = [one[:: math.ceil(len(one) / _DEV_SAMPLE)] for one in (corpus, dev) if one]
    return replace(stage, evaluate=lambda: fmean(corpus_f1(pipeline, part) for part in parts))


def slowed(settings: TrainSettings) -> TrainSettings:
    own, pretrained = settings.optimiser.learning_rate, settings.optimiser.transformer_learning_rate
    rates = replace(
        settings.optimiser,
        learning_rate=_SLOWER * own,
        transformer_learning_rate=_SLOWER * pretrained,
    )
    return replace(settings, optimiser=rates)
