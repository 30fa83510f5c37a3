"""A teacher's predictions for a list of sentences, and the mean of several teachers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from srlfast.core.schemata import SCHEMATA
from srlfast.core.spec import UNLIKELY
from srlfast.support.arrays import Bools, Floats, Ints
from srlfast.training.dataset.arrays import UNKNOWN

_KEY_BASE = 1 << 15  # exceeds any word index or label


class LabelSet(NamedTuple):
    """What the kind and label numbers of `TeacherLabels` mean."""

    schema: str
    roles: Sequence[str]
    kinds: Sequence[str]


class TeacherLabels(NamedTuple):
    """Word indices count from 0 within a sentence. The last three arrays cover all words."""

    is_labelled: Bools  # [sentences]: false if a sentence exceeds the teacher's window
    predicates: Ints  # [predicates, 3]: sentence, word, kind or UNKNOWN
    scores: Floats  # [predicates]: p(predicate)
    rolesets: NDArray[np.str_]  # [predicates]: empty for none
    links: Ints  # [links, 4]: sentence, predicate, word, label
    weights: Floats  # [links]: p(edge) p(label | edge)
    parents: Ints  # from 1, with 0 for Root, or UNKNOWN
    parent_scores: Floats
    conjuncts: Ints  # 1 if the word is a conjunct of its parent, 0 if not, or UNKNOWN


def convert_labels(labels: TeacherLabels, source: LabelSet, target: LabelSet) -> TeacherLabels:
    """Renumber kinds and labels. `target` has the schema and all the roles of `source`."""
    tag_count = len(SCHEMATA[source.schema].tags)
    roles = np.array([target.roles.index(role) for role in source.roles])
    kinds = [target.kinds.index(kind) if kind in target.kinds else UNKNOWN for kind in source.kinds]
    predicates, links = labels.predicates.copy(), labels.links.copy()
    predicates[:, 2] = np.array([*kinds, UNKNOWN])[predicates[:, 2]]
    links[:, 3] = roles[links[:, 3] // tag_count] * tag_count + links[:, 3] % tag_count
    return labels._replace(predicates=predicates, links=links)


def _pack_keys(columns: Ints) -> Ints:
    keys: Ints = columns @ _KEY_BASE ** np.arange(columns.shape[1])[::-1]
    return keys


def _count_votes(groups: Ints, values: NDArray[Any], weights: Floats) -> NDArray[Any]:
    """For each group 0, 1, ..., the value with the largest sum of `weights`."""
    distinct_values, codes = np.unique(values, return_inverse=True)
    keys = groups * len(distinct_values) + codes
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = first_indices[np.lexsort((-np.bincount(inverse, weights), groups[first_indices]))]
    winners: NDArray[Any] = values[order[np.diff(groups[order], prepend=-1) > 0]]
    return winners


def average_labels(teachers: Sequence[TeacherLabels]) -> TeacherLabels:
    """The ensemble of `teachers`, which share one label set.

    A teacher reports only the predicates that score above 0.5, so it counts as 0 for any other
    word of a sentence that fits its window.
    A predicate's links are the mean over the teachers that report it, scaled down if its mean
    score is below 0.5. Kinds, rolesets and parents are chosen by a vote, weighted by score.
    """
    if len(teachers) == 1:
        return teachers[0]
    joined = TeacherLabels(*map(np.concatenate, zip(*teachers, strict=True)))
    keys, first_indices, rows = np.unique(
        _pack_keys(joined.predicates[:, :2]), return_index=True, return_inverse=True
    )
    predicates, kinds = joined.predicates[first_indices], joined.predicates[:, 2]
    teacher_counts = np.sum([teacher.is_labelled for teacher in teachers], 0)
    scores = np.bincount(rows, joined.scores) / teacher_counts[predicates[:, 0]]
    predicates[:, 2] = _count_votes(rows, kinds, joined.scores * (kinds != UNKNOWN))
    rolesets = _count_votes(rows, joined.rolesets, joined.scores * (joined.rolesets != ""))

    _, first_indices, inverse = np.unique(
        _pack_keys(joined.links), return_index=True, return_inverse=True
    )
    links, scales = joined.links[first_indices], np.minimum(2 * scores, 1) / np.bincount(rows)
    weights = np.bincount(inverse, joined.weights)
    weights = weights * scales[keys.searchsorted(_pack_keys(links[:, :2]))]
    keep_mask = weights >= UNLIKELY

    words = np.tile(np.arange(len(teachers[0].parents)), len(teachers))
    parents = _count_votes(words, joined.parents, joined.parent_scores)
    parent_votes = joined.parent_scores * (joined.parents == parents[words])
    return TeacherLabels(
        teacher_counts > 0,
        predicates,
        scores.astype(np.float32),
        rolesets,
        links[keep_mask],
        weights[keep_mask].astype(np.float32),
        parents,
        (np.bincount(words, parent_votes) / len(teachers)).astype(np.float32),
        _count_votes(words, joined.conjuncts, parent_votes),
    )
