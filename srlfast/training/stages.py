"""What a run trains, in order: a span graph's pruner first, and then the model."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from srlfast.corpus.sentence import LabelledSentence
from srlfast.models.network import Network
from srlfast.models.span_graph import SpanGraph
from srlfast.models.word_graph import WordGraph
from srlfast.pipeline.batch import plan_batches
from srlfast.pipeline.flow import Pipeline
from srlfast.runtime.eager import to_tensors
from srlfast.scoring.evaluation import corpus_f1
from srlfast.training.auxiliary_losses import WithSyntaxLosses
from srlfast.training.dataset.gold import encode_gold, select_fitting
from srlfast.training.dataset.padding import pad_sentences
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.recipe import LossSettings, TrainSettings
from srlfast.training.trainer import Stage


def compute_pruner_recall(
    network: SpanGraph, pipeline: Pipeline, corpus: Sequence[LabelledSentence]
) -> float:
    """The percentage of the corpus's argument spans that are among the candidates."""
    vocabulary, device = Vocabulary(pipeline.lexicon), next(network.parameters()).device
    dataset = encode_gold(select_fitting(corpus, vocabulary, Counter()), vocabulary)
    is_given = np.ones(dataset.sentence_count, np.bool_)
    recalled_count = 0
    for indices in plan_batches(vocabulary.compute_sizes(dataset.words), pipeline.batch_tokens):
        batch = pad_sentences(dataset.select_sentences(indices), is_given[indices], vocabulary)
        with torch.inference_mode():
            tensors = network.candidates(to_tensors(batch.inputs, device))
        spans = batch.targets["spans"]  # sentence, predicate, first, last, role
        first, last, is_valid = (tensor.cpu().numpy()[spans[:, 0]] for tensor in tensors)
        matches = (first == spans[:, 2:3]) & (last == spans[:, 3:4]) & is_valid
        recalled_count += int(matches.any(1).sum())
    return 100 * recalled_count / max(len(dataset.spans.records), 1)


def build_stages(
    network: Network, pipeline: Pipeline, dev: Sequence[LabelledSentence], settings: TrainSettings
) -> list[Stage]:
    learner: Network | WithSyntaxLosses = network
    # The checkpoint of a run with `row_weight` has the wrapper's weight names.
    is_wrapped = settings.losses != LossSettings() or settings.removed.row_weight
    if isinstance(network, WordGraph) and is_wrapped:
        learner = WithSyntaxLosses(network, settings.losses)
    model = Stage("model", learner, learner.loss, "F1", lambda: corpus_f1(pipeline, dev))
    if not isinstance(network, SpanGraph) or network.pruner is None:
        return [model]
    pruner, graph = network.pruner, network
    return [
        Stage(
            "pruner",
            pruner,
            pruner.loss,
            "recall",
            lambda: compute_pruner_recall(graph, pipeline, dev),
        ),
        model,
    ]
