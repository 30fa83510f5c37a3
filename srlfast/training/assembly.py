"""Assembling a run's training set from its corpus, trees, frame examples and teacher labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.progress import Progress

from srlfast import store
from srlfast.core.options import Options
from srlfast.corpus.frame_files import FrameFiles
from srlfast.corpus.sentence import LabelledSentence
from srlfast.corpus.trees import Tree
from srlfast.errors import InputError
from srlfast.scoring.evaluation import Corpus
from srlfast.training.dataset.arrays import Dataset, write_dataset
from srlfast.training.dataset.gold import encode_gold, select_fitting, select_frame_examples
from srlfast.training.dataset.negative_examples import generate_negative_examples
from srlfast.training.dataset.sampling import TrainingSet
from srlfast.training.dataset.syntax import add_trees, match_trees
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.distillation.label_store import LabelStore
from srlfast.training.distillation.labelling import Sentences, get_label_set
from srlfast.training.distillation.targets import complete_examples, encode_labels
from srlfast.training.recipe import Recipe


@dataclass(frozen=True)
class AuxiliaryData:
    """What a run learns from in addition to its corpus."""

    frames: FrameFiles | None = None
    text: Sentences = ()
    teachers: Sequence[store.ModelFolder] = ()
    labels: Path | None = None  # the directory of teacher labels, or None without distillation
    trees: Sequence[Tree] = ()


class DataSummary(NamedTuple):
    sentence_counts: Counter[str]  # by source: corpus, frames, text, trees and negative
    dropped_counts: Counter[str]  # gold spans, by reason


def assemble_training_set(
    recipe: Recipe,
    corpus: Corpus,
    data: AuxiliaryData,
    vocabulary: Vocabulary,
    directory: Path,
    options: Options,
    progress: Progress,
) -> tuple[TrainingSet, DataSummary]:
    """Label the text where necessary, and write all sources to `directory` as one dataset."""
    summary = DataSummary(Counter(), Counter())
    fitting = select_fitting(corpus, vocabulary, summary.dropped_counts)
    if not fitting:
        raise InputError(
            f"every training sentence exceeds graph.window={recipe.graph.window}; increase it"
        )

    def iterate_sources() -> Iterator[tuple[str, Dataset]]:
        gold = encode_gold(fitting, vocabulary, summary.dropped_counts)
        trees, other_trees = match_trees(fitting, data.trees) if recipe.uses_trees else ([], [])
        yield "corpus", add_trees(gold, trees) if trees else gold
        yield from _iterate_labelled(data, vocabulary, options, progress)
        other_trees = [tree for tree in other_trees if len(tree.words) <= recipe.graph.window]
        words = vocabulary.encode_sentences([tree.words for tree in other_trees])
        yield "trees", add_trees(Dataset.from_words(words, is_partial=True), other_trees)
        negative_examples = generate_negative_examples(corpus, recipe.train.data.not_prose)
        yield "negative", encode_gold(negative_examples, vocabulary)

    def iterate_parts() -> Iterator[Dataset]:
        for source, part in iterate_sources():
            indices = np.flatnonzero(vocabulary.fits_window(part.words))
            summary.sentence_counts[source] += len(indices)
            yield part.select_sentences(indices)

    dataset = write_dataset(iterate_parts(), directory)
    repeats = np.tile(np.arange(len(fitting)), recipe.train.data.corpus_repeats - 1)
    indices = np.concatenate([repeats, np.arange(dataset.sentence_count)])
    return TrainingSet(dataset, vocabulary, indices), summary


def _iterate_labelled(
    data: AuxiliaryData, vocabulary: Vocabulary, options: Options, progress: Progress
) -> Iterator[tuple[str, Dataset]]:
    """The frame examples and the text. Without a teacher, the examples stay partial."""
    spec = vocabulary.spec
    examples: list[LabelledSentence] = (
        select_frame_examples(data.frames, spec) if data.frames else []
    )
    if data.labels is None:
        yield "frames", encode_gold(examples, vocabulary, is_partial=True)
        return
    all_sentences = [*(example.words for example in examples), *data.text]
    label_store = LabelStore(data.labels, all_sentences, data.teachers, get_label_set(spec))
    label_store.write_missing_parts(options, progress)
    for sentences, labels in label_store.read_parts():
        part = encode_labels(sentences, labels, vocabulary)
        gold, examples = examples[: len(sentences)], examples[len(sentences) :]
        if gold:
            labelled = part.select_sentences(np.arange(len(gold)))
            yield "frames", complete_examples(encode_gold(gold, vocabulary), labelled)
        indices = np.flatnonzero(labels.is_labelled)
        yield "text", part.select_sentences(indices[indices >= len(gold)])
