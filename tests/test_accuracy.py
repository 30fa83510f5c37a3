"""Minimum F1 of the built-in models."""

import pytest
from accuracy_corpus import ACCURACY_CORPUS

from srlfast import store
from srlfast.pipeline.loading import load_pipeline
from srlfast.scoring.evaluation import evaluate, gold_predicates, judge
from support import ewt

MINIMUM_SYNTHETIC_F1 = 90.0
# End to end, and with predicates given.
MINIMUM_EWT_F1 = {"fast-en": (82.3, 83.4), "tiny-en": (82.0, 82.9)}

pytestmark = [
    pytest.mark.parametrize("model_name", store.built_in_names()),
    pytest.mark.parametrize("has_gold_predicates", [False, True], ids=["end-to-end", "given"]),
]


def run_evaluation(model_name, corpus, has_gold_predicates):
    predicates = gold_predicates(corpus) if has_gold_predicates else None
    return evaluate(load_pipeline(model_name), corpus, predicates)


def test_f1_on_synthetic_sentences_reaches_the_floor(model_name, has_gold_predicates):
    predictions = run_evaluation(model_name, ACCURACY_CORPUS, has_gold_predicates).found
    # The corpus labels only main verbs, so other predicted frames are not errors.
    verb_frames = [
        [frame for frame in frames if frame.kind == "verb" or frame.predicate in gold_indices]
        for frames, gold_indices in zip(predictions, gold_predicates(ACCURACY_CORPUS), strict=True)
    ]
    assert judge(ACCURACY_CORPUS, verb_frames).score.overall.f1 >= MINIMUM_SYNTHETIC_F1


def test_f1_on_ewt_reaches_the_floor(model_name, has_gold_predicates):
    evaluation = run_evaluation(model_name, ewt("test"), has_gold_predicates)
    assert evaluation.score.overall.f1 >= MINIMUM_EWT_F1[model_name][has_gold_predicates]
