"""The rules of CoNLL-2005's `srl-eval.pl`, with spurious predicates costing precision.

That equals running the script both ways: recall from GOLD PRED, precision from PRED GOLD.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from srlfast.core.propositions import Proposition


class Unit(NamedTuple):
    """One argument as it is scored: a role and all its pieces, continuations included."""

    predicate: int
    role: str
    pieces: tuple[tuple[int, int], ...]


@dataclass
class Counts:
    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return 100 * self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return 100 * self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 200 * self.correct / (self.predicted + self.gold) if self.correct else 0.0

    def add(self, in_gold: bool, in_prediction: bool) -> None:
        self.correct += in_gold and in_prediction
        self.predicted += in_prediction
        self.gold += in_gold


@dataclass
class Score:
    overall: Counts = field(default_factory=Counts)
    predicates: Counts = field(default_factory=Counts)
    roles: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))  # V included


def units(propositions: Iterable[Proposition]) -> set[Unit]:
    """Join each `C-X` to the latest `X` before it; with none, it is an `X` itself."""
    found = set()
    for proposition in propositions:
        arguments: list[tuple[str, list[tuple[int, int]]]] = []
        latest: dict[str, list[tuple[int, int]]] = {}
        for span in proposition.spans:
            role = span.role.removeprefix("C-")
            if role == span.role or role not in latest:
                latest[role] = []
                arguments.append((role, latest[role]))
            # A span that holds others differs from the same span without them.
            latest[role] += [
                (inner.start, inner.end)
                for inner in proposition.spans
                if span.start <= inner.start and inner.end <= span.end
            ]
        found |= {Unit(proposition.predicate, role, tuple(pieces)) for role, pieces in arguments}
    return found


def score(
    gold: Iterable[Sequence[Proposition]], predicted: Iterable[Sequence[Proposition]]
) -> Score:
    """Score the propositions of each sentence. Predicates pair by position."""
    result = Score()
    for wanted, found in zip(gold, predicted, strict=True):
        wanted_words, found_words = ({p.predicate for p in side} for side in (wanted, found))
        for word in wanted_words | found_words:
            result.predicates.add(word in wanted_words, word in found_words)
        wanted_units, found_units = units(wanted), units(found)
        for unit in wanted_units | found_units:
            verdict = unit in wanted_units, unit in found_units
            result.roles[unit.role].add(*verdict)
            if unit.role != "V":
                result.overall.add(*verdict)
    return result
