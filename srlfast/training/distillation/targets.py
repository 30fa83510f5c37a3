"""Teacher labels as a dataset, in which gold annotation takes precedence."""

import numpy as np

from srlfast.training.dataset.arrays import LINK, PREDICATE, UNKNOWN, Dataset, Ragged, make_records
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.distillation.labelling import Sentences
from srlfast.training.distillation.labels import TeacherLabels


def encode_labels(sentences: Sentences, labels: TeacherLabels, vocabulary: Vocabulary) -> Dataset:
    """One dataset row for each of `sentences`. An unlabelled sentence is partial."""
    words, senses = vocabulary.encode_sentences(sentences), vocabulary.spec.senses
    words.records["parent"], words.records["conjunct"] = labels.parents, labels.conjuncts
    indices = senses.roleset_indices if senses else {}
    rolesets = [indices.get(name, UNKNOWN) for name in labels.rolesets.tolist()]
    rows, word, kind = labels.predicates.T
    predicates = make_records(
        PREDICATE, len(rows), word=word, kind=kind, score=labels.scores, roleset=rolesets
    )
    link_rows, predicate, word, label = labels.links.T
    links = make_records(
        LINK, len(link_rows), predicate=predicate, word=word, label=label, weight=labels.weights
    )
    return Dataset.from_words(words, is_partial=False)._replace(
        is_partial=~labels.is_labelled,
        predicates=Ragged.from_sentence_indices(rows, predicates, len(sentences)),
        links=Ragged.from_sentence_indices(link_rows, links, len(sentences)),
    )


def complete_examples(gold: Dataset, labelled: Dataset) -> Dataset:
    """Each sentence's single predicate from `gold`, and all its other labels from `labelled`."""
    gold_records, predicates, links = gold.predicates.records.copy(), *labelled[2:4]
    is_gold = predicates.records["word"] == gold_records["word"][predicates.sentence_indices]
    teacher_kinds = np.full(len(gold_records), UNKNOWN)
    teacher_kinds[predicates.sentence_indices[is_gold]] = predicates.records["kind"][is_gold]
    is_unknown = gold_records["kind"] == UNKNOWN
    gold_records["kind"][is_unknown] = teacher_kinds[is_unknown]
    link_mask = links.records["predicate"] != gold_records["word"][links.sentence_indices]
    return labelled._replace(
        predicates=gold.predicates._replace(records=gold_records).merge_records(
            predicates.filter_records(~is_gold)
        ),
        links=gold.links.merge_records(links.filter_records(link_mask)),
    )
