"""Running teachers over sentences, without a Python step for each sentence."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from srlfast import store
from srlfast.core.options import Options
from srlfast.core.spec import UNLIKELY, ModelSpec, Rows
from srlfast.errors import OptionError
from srlfast.pipeline.decode import Decoder
from srlfast.pipeline.encode import Encoded, encode_lists
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import open_pipeline
from srlfast.support.arrays import counts_of, pick_groups
from srlfast.training.dataset.arrays import UNKNOWN
from srlfast.training.distillation.labels import (
    LabelSet,
    TeacherLabels,
    average_labels,
    convert_labels,
)

Sentences = Sequence[Sequence[str]]


def get_label_set(spec: ModelSpec) -> LabelSet:
    return LabelSet(spec.settings.graph.schema, spec.vocabularies.roles, spec.vocabularies.kinds)


def merge_label_sets(teachers: Sequence[store.ModelFolder]) -> LabelSet:
    """The union of the teachers' roles and kinds. Raises `OptionError` for an unusable teacher."""
    schema = teachers[0].spec.settings.graph.schema
    for teacher in teachers:
        graph = teacher.spec.settings.graph
        if graph.family != "words" or graph.predicates == "given":
            raise OptionError(f"{teacher.path}: pass --teacher a word graph that finds predicates")
        if graph.schema != schema:
            raise OptionError(
                f"{teacher.path} has graph.schema={graph.schema}, and {teachers[0].path} has "
                f"{schema}; pass --teacher models with one schema"
            )
    vocabularies = [teacher.spec.vocabularies for teacher in teachers]
    roles = dict.fromkeys(role for vocabulary in vocabularies for role in vocabulary.roles)
    kinds = dict.fromkeys(kind for vocabulary in vocabularies for kind in vocabulary.kinds)
    return LabelSet(schema, tuple(roles), tuple(kinds))


class Ensemble:
    def __init__(self, teachers: Sequence[store.ModelFolder], options: Options) -> None:
        self._label_set = merge_label_sets(teachers)
        self._pipelines = [open_pipeline(teacher, options) for teacher in teachers]

    def label_sentences(self, sentences: Sentences) -> TeacherLabels:
        return average_labels(
            [
                convert_labels(_run_teacher(p, sentences), get_label_set(p.spec), self._label_set)
                for p in self._pipelines
            ]
        )


def _run_teacher(pipeline: Pipeline, sentences: Sentences) -> TeacherLabels:
    encoded = encode_lists(pipeline.lexicon, sentences)
    is_labelled = pipeline.spec.fits(counts_of(encoded.bounds), encoded.sizes())
    indices, word_count = np.flatnonzero(is_labelled), len(encoded.ids)
    parents, conjuncts = np.full((2, word_count), UNKNOWN)
    parent_scores = np.zeros(word_count, np.float32)
    no_scores = parent_scores[:0]
    parts = [(np.zeros((0, 3), int), no_scores, np.zeros(0, str), np.zeros((0, 4), int), no_scores)]
    extract = partial(_extract_labels, pipeline.spec, Decoder(pipeline.spec))
    for members, labels in zip(*pipeline.map_batches(encoded.pick(indices), extract), strict=True):
        for coordinates in labels.predicates, labels.links:
            coordinates[:, 0] = indices[members][coordinates[:, 0]]
        parts.append(labels[1:6])
        words, _ = pick_groups(encoded.bounds, indices[members])
        parents[words], parent_scores[words], conjuncts[words] = labels[6:]
    predicates, scores, rolesets, links, weights = map(np.concatenate, zip(*parts, strict=True))
    return TeacherLabels(
        is_labelled, predicates, scores, rolesets, links, weights, parents, parent_scores, conjuncts
    )


def _extract_labels(spec: ModelSpec, decoder: Decoder, batch: Encoded, rows: Rows) -> TeacherLabels:
    lengths, (sentences, predicates) = counts_of(batch.bounds), rows.predicates.T
    decoded, index = decoder.decode(batch, rows), spec.senses
    rolesets = [
        index.rolesets[index.table.sense_rolesets[sense]].name if index and sense >= 0 else ""
        for sense in decoded.senses.tolist()
    ]

    columns, log_edges = np.arange(rows.edges.shape[1]), -np.logaddexp(0, -rows.edges)
    cell_mask = (columns < lengths[sentences, None]) & (columns != predicates[:, None])
    cell_mask &= log_edges >= np.log(UNLIKELY)
    if rows.labelled is None:
        log_labels = rows.labels[cell_mask]
    else:
        cell_mask &= rows.labelled
        log_labels = rows.labels[cell_mask[rows.labelled]]
    joint = np.exp(log_labels + log_edges[cell_mask][:, None])  # [cells, labels]
    cells, labels = np.nonzero(joint >= UNLIKELY)
    link_rows, words = np.argwhere(cell_mask)[cells].T

    parents = conjuncts = np.full(len(batch.ids), UNKNOWN)
    parent_scores = np.zeros(len(batch.ids), np.float32)
    if rows.parents is not None and rows.conjuncts is not None:
        word_mask = np.arange(rows.parents.shape[1]) < lengths[:, None]
        probabilities = rows.parents[word_mask]  # [words, m], without Root
        probabilities = np.column_stack([1 - probabilities.sum(1), probabilities])
        parents, parent_scores = probabilities.argmax(1), probabilities.max(1)
        conjuncts = (rows.conjuncts[word_mask] > 0).astype(np.int64)
    return TeacherLabels(
        np.ones(len(lengths), np.bool_),
        np.column_stack([rows.predicates, decoded.kinds]),
        rows.scores,
        np.array(rolesets, np.str_),
        np.stack([sentences[link_rows], predicates[link_rows], words, labels], 1),
        joint[cells, labels],
        parents,
        parent_scores,
        conjuncts,
    )
