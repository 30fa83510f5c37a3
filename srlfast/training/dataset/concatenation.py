"""Run-on inputs: concatenated sentences, so that training covers inputs as long as the window."""

import random
from typing import NamedTuple

import numpy as np

from srlfast.core.spec import ModelSpec
from srlfast.support.arrays import Ints, bounds_of, counts_of, lengths_of, owners, pick_groups
from srlfast.text.lexicon import SIZE
from srlfast.training.dataset.arrays import WORD, Dataset, Ragged, make_records
from srlfast.training.dataset.vocabulary import Vocabulary

_SEPARATORS = (".", ",", ";", "and", "and", "but")  # replace the period between two sentences
_PERIOD = 0  # its index in `_SEPARATORS`
_REPEATED_LENGTHS = 3, 9  # the minimum and maximum word count of a repeated sentence
_WORD_INDEX_FIELDS = {"word", "predicate", "first", "last"}


class Examples(NamedTuple):
    """Example i concatenates the dataset rows `sentences[offsets[i] : offsets[i + 1]]`."""

    offsets: Ints
    sentences: Ints
    separators: Ints  # for each of `sentences`: the index in `_SEPARATORS` of its final period

    @classmethod
    def from_sentences(cls, sentences: Ints) -> "Examples":
        return cls(np.arange(len(sentences) + 1), sentences, np.full(len(sentences), _PERIOD))

    def append_run_ons(self, run_ons: list[list[int]], separators: list[list[int]]) -> "Examples":
        return Examples(
            bounds_of(np.concatenate([counts_of(self.offsets), lengths_of(run_ons)])),
            np.concatenate([self.sentences, *run_ons]),
            np.concatenate([self.separators, *([*row, _PERIOD] for row in separators)]),
        )

    def select_examples(self, indices: Ints) -> "Examples":
        members, offsets = pick_groups(self.offsets, indices)
        return Examples(offsets, self.sentences[members], self.separators[members])


def sample_run_ons(
    dataset: Dataset,
    sizes: Ints,
    indices: Ints,
    fraction: float,
    spec: ModelSpec,
    rng: random.Random,
) -> Examples:
    """Each of `indices` once, with `fraction` of them in run-ons of random length."""
    if not fraction:
        return Examples.from_sentences(indices)
    is_joined = (np.array([rng.random() for _ in indices]) < fraction) & ~dataset.is_partial[
        indices
    ]
    lengths, window = dataset.words.counts, spec.settings.graph.window
    pending, run_ons, separators = indices[is_joined].tolist(), [], []
    rng.shuffle(pending)
    while pending:
        run_on = [pending.pop()]
        free_words, free_size = rng.randint(window // 4, window), spec.max_size
        while pending:
            free_words, free_size = free_words - lengths[run_on[-1]], free_size - sizes[run_on[-1]]
            if lengths[pending[-1]] > free_words or sizes[pending[-1]] > free_size:
                break
            run_on.append(pending.pop())
        run_ons.append(run_on)
        separators.append([rng.randrange(len(_SEPARATORS)) for _ in run_on[1:]])
    return Examples.from_sentences(indices[~is_joined]).append_run_ons(run_ons, separators)


def add_repetitions(
    examples: Examples,
    dataset: Dataset,
    sizes: Ints,
    count: int,
    spec: ModelSpec,
    rng: random.Random,
) -> Examples:
    """`examples` and `count` run-ons that each repeat one short sentence."""
    lengths, window = dataset.words.counts, spec.settings.graph.window
    is_short = (_REPEATED_LENGTHS[0] <= lengths) & (lengths <= _REPEATED_LENGTHS[1])
    candidates, run_ons, separators = np.flatnonzero(is_short & ~dataset.is_partial), [], []
    for _ in range(count if len(candidates) else 0):
        index = int(candidates[rng.randrange(len(candidates))])
        word_count = rng.randint(window // 4, window)
        repeats = max(1, min(word_count // lengths[index], spec.max_size // sizes[index]))
        run_ons.append([index] * repeats)
        separators.append([rng.randrange(len(_SEPARATORS))] * (repeats - 1))
    return examples.append_run_ons(run_ons, separators)


def encode_separators(vocabulary: Vocabulary) -> Ints:
    """The token indices of `_SEPARATORS`. One that has more subwords than a period is a period."""
    tokens = vocabulary.encode_sentences([_SEPARATORS]).records["token"]
    sizes = vocabulary.ids[tokens, SIZE]
    return np.where(sizes <= sizes[_PERIOD], tokens, tokens[_PERIOD])


def concatenate_sentences(dataset: Dataset, examples: Examples, separator_tokens: Ints) -> Dataset:
    """One dataset row for each of `examples`."""
    members = dataset.select_sentences(examples.sentences)
    starts, first_members = members.words.offsets, examples.offsets[:-1]
    shifts = starts[:-1] - starts[first_members][owners(examples.offsets)]
    words, has_separator = members.words.records, examples.separators != _PERIOD
    has_separator &= members.words.counts > 0
    last_words = starts[1:][has_separator] - 1
    separators = separator_tokens[examples.separators[has_separator]]
    is_period = words["token"][last_words] == separator_tokens[_PERIOD]
    words[last_words[is_period]] = make_records(WORD, is_period.sum(), token=separators[is_period])
    # The constituents of a run-on are unknown: some members lack a tree, and others span members.
    is_single = (counts_of(examples.offsets) == 1)[owners(examples.offsets)]
    brackets = members.brackets.filter_records(is_single[members.brackets.sentence_indices])
    members = members._replace(brackets=brackets)
    for group in members.groups:
        records, record_shifts = group.records, shifts[group.sentence_indices].astype(np.int16)
        for field in _WORD_INDEX_FIELDS.intersection(records.dtype.names or ()):
            records[field] += record_shifts
        if group is members.words:
            records["parent"] += record_shifts * (records["parent"] > 0)
    groups = (Ragged(group.offsets[examples.offsets], group.records) for group in members.groups)
    return Dataset(members.is_partial[first_members], *groups)
