"""Where the errors are: scores by width, length, kind and genre; confused roles; calibration."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from srlfast.core.propositions import VERB_ROLES, Proposition
from srlfast.corpus.sentence import LabelledSentence
from srlfast.scoring.scorer import Counts, units

NO_ROLE = "(none)"
_WIDTHS = {"1": 1, "2-3": 3, "4-7": 7, "8+": None}
_LENGTHS = {"1-10": 10, "11-20": 20, "21-30": 30, "31-40": 40, "41+": None}


def _bin(bins: dict[str, int | None], size: int) -> str:
    return next(name for name, most in bins.items() if most is None or size <= most)


def _genre(document: str) -> str | None:
    """From EWT's `google/ewt/email/...` or OntoNotes' `nw/wsj/...`."""
    first, slash, _ = document.removeprefix("google/ewt/").partition("/")
    return first if slash else None


@dataclass
class Breakdown:
    widths: dict[str, Counts] = field(default_factory=lambda: {k: Counts() for k in _WIDTHS})
    lengths: dict[str, Counts] = field(default_factory=lambda: {k: Counts() for k in _LENGTHS})
    kinds: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    genres: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    # (gold role, predicted role) of arguments with one predicate and extent; else NO_ROLE.
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)


def break_down(
    gold: Iterable[LabelledSentence], predicted: Iterable[Sequence[Proposition]]
) -> Breakdown:
    result = Breakdown()
    for sentence, propositions in zip(gold, predicted, strict=True):
        wanted, found = (
            {unit for unit in units(side) if unit.role != "V"}
            for side in (sentence.propositions, propositions)
        )
        # A predicate that gold lacks counts under the kind that was predicted.
        kinds = {p.predicate: p.kind for p in (*propositions, *sentence.propositions)}
        for unit in wanted | found:
            if kind := kinds[unit.predicate]:
                result.kinds[kind].add(unit in wanted, unit in found)
            if genre := _genre(sentence.document):
                result.genres[genre].add(unit in wanted, unit in found)
            width = sum(end - start for start, end in unit.pieces)
            result.widths[_bin(_WIDTHS, width)].add(unit in wanted, unit in found)
            result.lengths[_bin(_LENGTHS, len(sentence.words))].add(unit in wanted, unit in found)
        left, right = ({(u.predicate, u.pieces): u.role for u in side} for side in (wanted, found))
        for extent in left.keys() | right.keys():
            result.confusion[left.get(extent, NO_ROLE), right.get(extent, NO_ROLE)] += 1
    return result


def verdicts(
    gold: Iterable[Sequence[Proposition]], predicted: Iterable[Sequence[Proposition]]
) -> list[tuple[float, bool]]:
    """Each predicted argument's score, and whether gold has that span with that role."""
    pairs = []
    for wanted, found in zip(gold, predicted, strict=True):
        right = {(p.predicate, span[:3]) for p in wanted for span in p.spans}
        spans = ((p.predicate, s) for p in found for s in p.spans if s.role not in VERB_ROLES)
        pairs += [(span.score, (predicate, span[:3]) in right) for predicate, span in spans]
    return pairs


def calibration_error(pairs: Sequence[tuple[float, bool]]) -> float | None:
    """The mean gap between score and accuracy over ten equal bins, weighted by their sizes."""
    scores, right = np.array(pairs, np.float64).reshape(-1, 2).T
    if (scores == 1).all():  # a file of predictions has no scores
        return None
    gaps = np.bincount((scores * 10).astype(int).clip(max=9), scores - right)
    return float(np.abs(gaps).sum() / len(scores))


def roleset_accuracy(
    gold: Iterable[Sequence[Proposition]], predicted: Iterable[Sequence[Proposition]]
) -> float | None:
    """The percentage of gold's rolesets that were predicted; a missed predicate counts as wrong."""
    right, total, named = 0, 0, False
    for wanted, found in zip(gold, predicted, strict=True):
        chosen = {p.predicate: p.roleset for p in found if p.roleset}
        right += sum(chosen.get(p.predicate) == p.roleset for p in wanted if p.roleset)
        total, named = total + sum(bool(p.roleset) for p in wanted), named or bool(chosen)
    return 100 * right / total if total and named else None
