"""Scoring a model or a file against a gold corpus, in the corpus's own conventions."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from srlfast.core.propositions import Proposition, propositions_of
from srlfast.core.spec import ModelSpec
from srlfast.corpus.roles import respelt, roles_in, spelling
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError
from srlfast.pipeline.encode import Given
from srlfast.pipeline.flow import Pipeline
from srlfast.scoring.breakdown import break_down, calibration_error, roleset_accuracy, verdicts
from srlfast.scoring.scorer import Counts, Score, score

Corpus = Sequence[LabelledSentence]
Predictions = Sequence[Sequence[Proposition]]

_ENOUGH_PREDICATES = 1000  # to tell a kind that is never marked from one that happens to lack
_MOST_GENRES = 20  # more folders than this are not genres


class Setting(NamedTuple):
    """How a model is to be scored on a corpus."""

    predicates: list[list[int]] | None
    notes: list[str]


class Evaluation(NamedTuple):
    gold: Corpus
    found: Predictions  # in gold's spelling
    score: Score


def gold_predicates(corpus: Corpus) -> list[list[int]]:
    return [[p.predicate for p in sentence.propositions] for sentence in corpus]


def choose_setting(spec: ModelSpec, corpus: Corpus, given: bool = False) -> Setting:
    """End to end, unless the two disagree on what counts as a predicate."""
    ours, theirs = spelling(spec.vocabularies.roles), spelling(roles_in(corpus))
    kinds = [p.kind for sentence in corpus for p in sentence.propositions if p.kind]
    unmarked = sorted(set(spec.vocabularies.kinds) - set(kinds))
    reason = None
    if ours and theirs and ours != theirs:
        reason = f"the model and the corpus follow different conventions ({ours} against {theirs})"
    elif unmarked and len(kinds) >= _ENOUGH_PREDICATES:
        reason = f"the corpus follows other conventions, and marks no {' or '.join(unmarked)}"
    elif spec.settings.graph.predicates == "given" and not given:
        reason = "the model needs its predicates given"
    notes = [f"{reason}, so it is scored on the corpus's own predicates"] if reason else []
    return Setting(gold_predicates(corpus) if given or reason else None, notes)


def judge(corpus: Corpus, predictions: Iterable[Sequence[Proposition]]) -> Evaluation:
    """Score predictions, after spelling their roles as the corpus does."""
    like = spelling(roles_in(corpus))
    found = [respelt(propositions, like) for propositions in predictions]
    return Evaluation(corpus, found, score((s.propositions for s in corpus), found))


def evaluate(pipeline: Pipeline, corpus: Corpus, given: Given = None) -> Evaluation:
    """Label the corpus's words, with the predicates `given` or end to end, and score that."""
    sentences = pipeline.sentences([sentence.words for sentence in corpus], given)
    return judge(corpus, map(propositions_of, sentences))


def evaluate_as_trained(pipeline: Pipeline, corpus: Corpus) -> Evaluation:
    """End to end, unless the model cannot find predicates."""
    needs_given = pipeline.spec.settings.graph.predicates == "given"
    return evaluate(pipeline, corpus, gold_predicates(corpus) if needs_given else None)


def corpus_f1(pipeline: Pipeline, corpus: Corpus) -> float:
    return evaluate_as_trained(pipeline, corpus).score.overall.f1


def _could_be(predicted: LabelledSentence, gold: LabelledSentence) -> bool:
    if any(gold.words):
        return predicted.words == gold.words
    return len(predicted.words) == len(gold.words) and bool(gold.propositions)


def aligned(gold: Corpus, predicted: Corpus, path: str) -> Predictions:
    """The propositions of a file of predictions, which must hold the gold sentences."""
    if len(predicted) < len(gold) and all(sentence.propositions for sentence in predicted):
        # deep_srl's lines drop the sentences that have no predicate.
        rest, padded = list(reversed(predicted)), []
        for sentence in gold:
            same = rest and _could_be(rest[-1], sentence)
            padded.append(rest.pop() if same else sentence._replace(propositions=()))
        predicted = predicted if rest else padded
    remedy = "predict on the gold file's own words, in its order"
    for number, (wanted, found) in enumerate(zip(gold, predicted, strict=False), 1):
        if len(wanted.words) != len(found.words):
            raise InputError(
                f"{path}: sentence {number} has {len(found.words)} words, and the gold one "
                f"{len(wanted.words)}; {remedy}"
            )
    if len(gold) != len(predicted):
        raise InputError(f"{path}: {len(predicted)} sentences, and gold has {len(gold)}; {remedy}")
    return [sentence.propositions for sentence in predicted]


def suspect_ends(evaluation: Evaluation) -> list[str]:
    """A note if the predictions would score far better with every span a word shorter or longer."""
    wanted = [sentence.propositions for sentence in evaluation.gold]
    for step, what in (-1, "exclusive ends"), (1, "ends that are one word early"):
        moved = [
            [p._replace(spans=tuple(s._replace(end=s.end + step) for s in p.spans)) for p in own]
            for own in evaluation.found
        ]
        if (f1 := score(wanted, moved).overall.f1) > 2 * evaluation.score.overall.f1 + 10:
            return [
                f"warning: the spans seem to have {what}, and would score {f1:.1f} if each were "
                f"one word {'shorter' if step < 0 else 'longer'}; write inclusive ends"
            ]
    return []


def for_official_script(gold: Corpus, predictions: Predictions) -> list[LabelledSentence]:
    """The predictions with gold's lemmas, since `srl-eval.pl` pairs predicates by lemma too."""
    sentences = []
    for sentence, propositions in zip(gold, predictions, strict=True):
        lemmas = {p.predicate: p.lemma for p in sentence.propositions}
        named = tuple(p._replace(lemma=lemmas.get(p.predicate)) for p in propositions)
        sentences.append(sentence._replace(propositions=named))
    return sentences


def _figures(counts: Counts) -> dict[str, float]:
    rates = {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
    return {name: round(rate, 4) for name, rate in rates.items()} | asdict(counts)


def report(evaluation: Evaluation) -> dict[str, Any]:
    """All that `srlfast eval` shows, as plain data. Rates are in percent."""
    gold, predictions, result = evaluation
    wanted = [sentence.propositions for sentence in gold]
    parts = break_down(gold, predictions)
    roles = sorted(result.roles, key=lambda role: (role == "V", -result.roles[role].gold, role))
    confusion: dict[str, dict[str, int]] = {}
    for (role, found), count in sorted(parts.confusion.items()):
        confusion.setdefault(role, {})[found] = count
    genres = parts.genres if 1 < len(parts.genres) <= _MOST_GENRES else {}
    return _figures(result.overall) | {
        "predicate_f1": round(result.predicates.f1, 4),
        "roleset_accuracy": roleset_accuracy(wanted, predictions),
        "calibration_error": calibration_error(verdicts(wanted, predictions)),
        "sentences": len(gold),
        "roles": {role: _figures(result.roles[role]) for role in roles},
        "widths": {name: _figures(counts) for name, counts in parts.widths.items()},
        "lengths": {name: _figures(counts) for name, counts in parts.lengths.items()},
        "kinds": {name: _figures(parts.kinds[name]) for name in sorted(parts.kinds)},
        "genres": {name: _figures(genres[name]) for name in sorted(genres)},
        "confusion": confusion,
    }
