"""All that defines a model except its weights, and the arrays that go in and out of one."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from srlfast.core.senses import SenseIndex
from srlfast.core.settings import ModelSettings
from srlfast.support.arrays import Bools, Floats, Ints

Inputs = dict[str, Ints]
Targets = dict[str, NDArray[Any]]

# Values of the input `marks`, [batch, n]. Position 0 of each sentence is Root.
PADDING, UNDECIDED, NOT_PREDICATE, PREDICATE = range(4)

CERTAIN = 1000.0  # the logit of a given predicate, which no second-order message overturns
UNLIKELY = 0.01  # below this p(edge) p(label), a runtime may leave out a label that cannot win
LEAK = 0.1  # the slope of the scoring layers' ReLU below zero
LABEL_DISTANCES = 16  # the MLP labeller tells offsets apart up to this far
# What a word has for finding its parent: a vector as a child and one as a parent, a logit for being
# a conjunct, and a bias for each offset up to ARC_REACH.
ARC_RANK, ARC_REACH = 48, 15
ARC_FEATURES = 2 * ARC_RANK + 1 + 2 * ARC_REACH + 1

# Word, lemma and character ids start after those of padding, unknown and Root.
UNKNOWN_ID, ROOT_ID, FIRST_ID = 1, 2, 3


@dataclass(frozen=True)
class TransformerSpec:
    config: dict[str, Any]
    tokenizer: str  # the text of tokenizer.json
    start_id: int
    end_id: int
    padding_id: int
    unknown_id: int
    max_pieces: int


@dataclass(frozen=True)
class Vocabularies:
    roles: tuple[str, ...]
    kinds: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    lemmas: tuple[str, ...] = ()
    chars: tuple[str, ...] = ()
    vectors: tuple[str, ...] = ()

    @property
    def particle_role(self) -> int:
        """The number of C-V, as which the other words of a V span are learnt, or -1."""
        return self.roles.index("C-V") if "C-V" in self.roles else -1


@dataclass(frozen=True)
class ModelSpec:
    settings: ModelSettings
    vocabularies: Vocabularies
    transformer: TransformerSpec | None = None
    senses: SenseIndex | None = None

    @property
    def max_size(self) -> int:
        """The most positions that the encoder reads in one pass, with the two at its ends."""
        return self.transformer.max_pieces if self.transformer else self.settings.graph.window + 2

    def fits(self, words: Any, size: Any) -> Any:
        """Whether a sentence goes through the network in one pass. Takes numbers or arrays."""
        return (words <= self.settings.graph.window) & (size <= self.max_size)

    def with_graph(self, **changes: Any) -> "ModelSpec":
        graph = replace(self.settings.graph, **changes)
        return replace(self, settings=replace(self.settings, graph=graph))


class Rows(NamedTuple):
    """What a network returns: one row of scores for each predicate of the batch.

    The m columns are the words of a word graph (without Root) or a span graph's candidates.
    """

    predicates: Ints  # [rows, 2]: sentence and word, from 0, in that order
    scores: Floats  # [rows]: probability of being a predicate
    edges: Floats  # [rows, m]: logit of the edge predicate -> column
    labels: Floats  # [rows, m, labels]: log-probability of each label, given the edge
    kinds: Ints | None = None  # [rows]
    spans: Ints | None = None  # [rows, m, 2]: start and exclusive end; equal for padding
    senses: Floats | None = None  # [rows, senses.SLOTS]
    # [rows, m]. If it is there, `labels` is [links, labels], for the true cells alone and in order.
    labelled: Bools | None = None
    # These two are by sentence, and only from a model that finds heads.
    parents: Floats | None = None  # [batch, m, m]: p(word -> its parent); the rest is Root's
    conjuncts: Floats | None = None  # [batch, m]: logit of being a conjunct of that parent

    def row_labels(self, row: int) -> Floats:
        """[m, labels]: a copy of one row of `all_labels`."""
        if self.labelled is None:
            return np.array(self.labels[row], order="C")
        first, cells = np.count_nonzero(self.labelled[:row]), self.labelled[row]
        labels = np.full((len(cells), self.labels.shape[1]), -np.inf, np.float32)
        labels[cells] = self.labels[first : first + np.count_nonzero(cells)]
        return labels

    def all_labels(self) -> Floats:
        """[rows, m, labels]. A label that was left out has minus infinity."""
        if self.labelled is None:
            return self.labels
        labels = np.full((*self.edges.shape, self.labels.shape[1]), -np.inf, np.float32)
        labels[self.labelled] = self.labels
        return labels
