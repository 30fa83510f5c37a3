"""Choosing on dev which arguments to keep, and making their scores the odds of being right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from srlfast.core.propositions import Proposition
from srlfast.core.spec import ModelSpec
from srlfast.pipeline.flow import Pipeline
from srlfast.scoring.breakdown import verdicts
from srlfast.scoring.evaluation import Corpus, evaluate, evaluate_as_trained, gold_predicates
from srlfast.scoring.scorer import score

ENOUGH_ARGUMENTS = 500
_THRESHOLDS = (0.0, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)


def _above(found: Sequence[Sequence[Proposition]], least: float) -> list[list[Proposition]]:
    return [
        [p._replace(spans=tuple(s for s in p.spans if s.score >= least)) for p in propositions]
        for propositions in found
    ]


def calibrate_scores(
    pipeline: Pipeline, corpora: Sequence[Corpus], given_corpora: Sequence[Corpus] = ()
) -> ModelSpec | None:
    """The spec with the threshold of best mean F1 over all corpora, and with Platt's scaling.

    `given_corpora` are scored with their predicates given. Returns `None` if fewer than
    `ENOUGH_ARGUMENTS` arguments remain.
    """
    raw = pipeline.spec.with_graph(threshold=0.0, score_slope=1.0, score_shift=0.0)
    unscaled = Pipeline(replace(pipeline.folder, spec=raw), pipeline.runtime)
    evaluations = [evaluate_as_trained(unscaled, corpus) for corpus in corpora]
    evaluations += [evaluate(unscaled, corpus, gold_predicates(corpus)) for corpus in given_corpora]
    results = [([s.propositions for s in e.gold], e.found) for e in evaluations]

    def sum_f1(threshold: float) -> float:
        return sum(score(gold, _above(found, threshold)).overall.f1 for gold, found in results)

    threshold = max(_THRESHOLDS, key=sum_f1)
    pairs = [pair for gold, found in results for pair in verdicts(gold, _above(found, threshold))]
    if len(pairs) < ENOUGH_ARGUMENTS:
        return None
    slope, shift = fit_platt(np.array(pairs))
    return raw.with_graph(threshold=threshold, score_slope=slope, score_shift=shift)


def fit_platt(pairs: np.ndarray) -> tuple[float, float]:
    """The a and b of p(right) = sigmoid(a logit(score) + b), from [k, 2]: score, right."""
    scores, right = torch.from_numpy(pairs).unbind(1)
    line = torch.zeros(2, dtype=scores.dtype, requires_grad=True)  # log a, so the order holds; b
    optimiser = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> float:
        optimiser.zero_grad()
        logits = line[0].exp() * scores.logit(1e-6) + line[1]
        value = functional.binary_cross_entropy_with_logits(logits, right)
        value = value + 1e-4 * line.square().sum()  # finite even if dev has no errors
        value.backward()
        return value.item()

    optimiser.step(loss)
    return round(line[0].exp().item(), 4), round(line[1].item(), 4)
