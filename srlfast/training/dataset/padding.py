"""Dataset rows as the padded inputs and targets of `Network.loss`."""

from typing import NamedTuple

import numpy as np

from srlfast.core.schemata import SCHEMATA
from srlfast.core.senses import SLOTS, SenseIndex
from srlfast.core.spec import NOT_PREDICATE, PREDICATE, UNDECIDED, Inputs, ModelSpec, Targets
from srlfast.kernels.cpu.rolesets import choose_senses
from srlfast.pipeline.batch import pad_batch
from srlfast.pipeline.encode import Encoded
from srlfast.support.arrays import Bools, Ints
from srlfast.text.lexicon import PARTICLE, SENSE_FORM
from srlfast.training.dataset.arrays import UNKNOWN, Dataset, Ragged
from srlfast.training.dataset.vocabulary import Vocabulary


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets


def _stack_columns(group: Ragged, *fields: str) -> Ints:
    """[records, 1 + fields]: the sentence index, then `fields`."""
    return np.stack([group.sentence_indices, *(group.records[name] for name in fields)], 1)


def pad_sentences(sentences: Dataset, is_given: Bools, vocabulary: Vocabulary) -> Batch:
    """In the targets, position 0 is Root and word i has position i + 1."""
    spec, words = vocabulary.spec, sentences.words
    # Given predicates are binary, so those that score below 0.5 are dropped.
    predicates = sentences.predicates.filter_records(
        (sentences.predicates.records["score"] >= 0.5)
        | ~is_given[sentences.predicates.sentence_indices]
    )
    rows, indices = _stack_columns(predicates, "word").T
    marks = np.where(is_given[words.sentence_indices], NOT_PREDICATE, UNDECIDED)
    marks[(words.offsets[rows] + indices)[is_given[rows]]] = PREDICATE
    encoded = Encoded(vocabulary.ids.take(words.records["token"], 0), marks, words.offsets)

    shape = sentences.sentence_count, words.counts.max() + 1
    roots, kinds = np.zeros(shape, np.float32), np.full(shape, UNKNOWN, np.int64)
    roots[rows, indices + 1] = predicates.records["score"]
    kinds[rows, indices + 1] = predicates.records["kind"]
    links = _stack_columns(sentences.links, "predicate", "word", "label") + np.array([0, 1, 1, 0])
    link_mask = roots[links[:, 0], links[:, 1]] > 0
    positions = np.arange(len(words.records)) - words.offsets[words.sentence_indices] + 1
    arcs = np.insert(_stack_columns(words, "parent", "relation"), 1, positions, axis=1)
    arc_mask = words.records["parent"] != UNKNOWN
    brackets = _stack_columns(sentences.brackets, "first", "last", "category")
    targets: Targets = {
        "roots": roots,  # [batch, n]: p(predicate)
        # [batch, n]: whether the word's outgoing edges, and Root's edge to it, are labelled
        "known": (roots > 0) | ~sentences.is_partial[:, None],
        "kinds": kinds,  # [batch, n]
        "links": links[link_mask],  # [links, 4]: sentence, predicate, word, label
        "weights": sentences.links.records["weight"][link_mask].astype(np.float32),
        "arcs": arcs[arc_mask],  # [arcs, 4]: sentence, word, parent, relation
        "conjuncts": words.records["conjunct"][arc_mask].astype(np.float32),
        "brackets": brackets + np.array([0, 1, 1, 0]),  # sentence, first, last, category
    }
    if spec.settings.graph.family == "spans":  # sentence, predicate, first, last, role
        spans = _stack_columns(sentences.spans, "predicate", "first", "last", "role")
        targets["spans"] = spans + np.array([0, 1, 1, 1, 0])
    if spec.senses:
        targets |= _pad_senses(spec.senses, spec, encoded, predicates, targets)
    return Batch(pad_batch(encoded, spec), targets)


def _pad_senses(
    index: SenseIndex, spec: ModelSpec, encoded: Encoded, predicates: Ragged, targets: Targets
) -> Targets:
    """The slot priors of each predicate whose target roleset is a candidate."""
    coordinates, links = _stack_columns(predicates, "word"), targets["links"]
    rows = np.zeros_like(targets["kinds"])
    rows[coordinates[:, 0], coordinates[:, 1] + 1] = np.arange(len(coordinates))
    roles = links[:, 3] // len(SCHEMATA[spec.settings.graph.schema].tags)
    links = links[(roles == spec.vocabularies.particle_role) & (targets["weights"] > 0.5)]
    particle_spans = np.stack([rows[links[:, 0], links[:, 1]], links[:, 2] - 1, links[:, 2]], 1)
    priors = np.full((len(coordinates), SLOTS), -np.inf, np.float32)
    choose_senses(
        *index.table,
        encoded.ids[:, SENSE_FORM].astype(np.int64),
        encoded.ids[:, PARTICLE].astype(np.int64),
        encoded.bounds,
        coordinates,
        index.kind_numbers(spec.vocabularies.kinds)[predicates.records["kind"]],
        particle_spans[np.argsort(particle_spans[:, 0])],
        np.zeros_like(priors),
        np.empty(len(coordinates), np.int64),
        priors,
    )
    rolesets = predicates.records["roleset"].astype(np.int64)
    keep_mask = (rolesets != UNKNOWN) & (priors[np.arange(len(priors)), rolesets % SLOTS] > -np.inf)
    return {
        "sense_positions": coordinates[keep_mask] + np.array([0, 1]),  # sentence, position
        "sense_priors": priors[keep_mask],  # [positions, SLOTS]
        "sense_slots": rolesets[keep_mask] % SLOTS,  # [positions]: the target
    }
