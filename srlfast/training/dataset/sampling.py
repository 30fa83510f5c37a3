"""The batches of an epoch, as a pure function of the seed and the epoch number.

A checkpoint stores only a batch number, so the order of the random draws is part of its format.
"""

import random
from typing import NamedTuple

import numpy as np

from srlfast.support.arrays import Bools, Ints, group_sums
from srlfast.training.dataset.arrays import Dataset
from srlfast.training.dataset.concatenation import (
    Examples,
    add_repetitions,
    concatenate_sentences,
    encode_separators,
    sample_run_ons,
)
from srlfast.training.dataset.padding import Batch, pad_sentences
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.recipe import TrainSettings


class BatchPlan(NamedTuple):
    examples: Examples
    is_given: Bools  # for each example: whether the network is told its predicates


class TrainingSet:
    """A dataset, and the `indices` of its sentences that an epoch contains, with repeats."""

    def __init__(
        self, dataset: Dataset, vocabulary: Vocabulary, indices: Ints | None = None
    ) -> None:
        self.dataset, self.vocabulary = dataset, vocabulary
        self.indices = np.arange(dataset.sentence_count) if indices is None else indices
        self.sizes = vocabulary.compute_sizes(dataset.words)
        self._separator_tokens = encode_separators(vocabulary)

    def plan_epoch(self, settings: TrainSettings, epoch: int) -> list[BatchPlan]:
        """Batches of examples of similar size, in random order."""
        spec, batching, dataset = self.vocabulary.spec, settings.batches, self.dataset
        rng = random.Random(f"{settings.run.seed} {epoch}")
        indices = rotate_partial(self.indices, dataset.is_partial, batching.partial_share, epoch)
        examples = sample_run_ons(dataset, self.sizes, indices, batching.run_ons, spec, rng)
        repetition_count = round(batching.repetitions * len(indices))
        examples = add_repetitions(examples, dataset, self.sizes, repetition_count, spec, rng)
        sizes = group_sums(self.sizes[examples.sentences] - 2, examples.offsets) + 2
        order = np.argsort(sizes * [rng.uniform(0.96, 1.04) for _ in sizes], kind="stable")
        given_fractions = {"found": 0.0, "given": 1.0, "either": batching.given_share}
        given_fraction = given_fractions[spec.settings.graph.predicates]
        is_given = np.array([rng.random() for _ in sizes]) < given_fraction
        plans = [
            BatchPlan(examples.select_examples(order[members]), is_given[members])
            for members in _split_batches(sizes[order].tolist(), batching.batch_tokens)
        ]
        rng.shuffle(plans)
        return plans

    def build_batch(self, plan: BatchPlan) -> Batch:
        sentences = concatenate_sentences(self.dataset, plan.examples, self._separator_tokens)
        return pad_sentences(sentences, plan.is_given, self.vocabulary)


def rotate_partial(indices: Ints, is_partial: Bools, fraction: float, epoch: int) -> Ints:
    """`indices` with `fraction` of the partial sentences, each once before any of them twice."""
    rng, keep_mask = random.Random(0), ~is_partial[indices]
    phases = np.array([rng.random() for _ in range(np.count_nonzero(~keep_mask))])
    keep_mask[~keep_mask] = (phases + epoch * fraction) % 1 < fraction
    return indices[keep_mask]


def _split_batches(sizes: list[int], batch_tokens: int) -> list[slice]:
    """Consecutive ranges. Only a range of one example can exceed `batch_tokens` when padded."""
    starts, max_size = [0], 0
    for index, size in enumerate(sizes):
        max_size = max(max_size, size)
        if index > starts[-1] and max_size * (index - starts[-1] + 1) > batch_tokens:
            starts.append(index)
            max_size = size
    return list(map(slice, starts, [*starts[1:], len(sizes)]))
