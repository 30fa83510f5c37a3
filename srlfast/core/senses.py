"""A model's index of PropBank rolesets: which ones a word can have, and what their roles mean."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from srlfast.core.propositions import KINDS, VERB_ROLES, Proposition
from srlfast.support.arrays import Ints, bounds_of, lengths_of, owners

# The network scores slots, and roleset r reads slot r % SLOTS. Only the rolesets of one word
# compete, and they are neighbours in the index, so 11,000 rolesets can share a small layer.
SLOTS = 512

# Added to a roleset's log count. The network learns what these leave unexplained.
OTHER_KIND = -2.0
PARTICLE_IN_VERB, PARTICLE_ELSEWHERE = 4.0, -2.0


class Roleset(NamedTuple):
    name: str  # as in sell.01
    roles: dict[str, str]  # ARG0: seller
    meaning: str = ""  # as in "commerce: seller giving in exchange for money"


class LemmaEntry(NamedTuple):
    """A lemma as one kind of word."""

    lemma: str
    kind: str
    forms: list[str]
    senses: list[tuple[int, str, int]]  # roleset number; its particles, as in "up"; count


class Candidate(NamedTuple):
    prior: float
    roleset: int
    lemma: str


class SenseTable(NamedTuple):
    """The index as flat arrays. A form has entries, and an entry has senses."""

    form_bounds: Ints  # [forms + 1], into form_entries
    form_entries: Ints
    entry_kinds: Ints  # [entries], as positions in KINDS
    entry_bounds: Ints  # [entries + 1], counting senses
    sense_rolesets: Ints  # [senses]
    sense_priors: NDArray[np.float64]  # [senses]: log(1 + count)
    sense_particles: Ints  # [senses, most particles], padded with -1


class SenseIndex:
    """Made from the text of `senses.json`."""

    def __init__(self, text: str) -> None:
        data = json.loads(text)
        self.text, self.credit = text, str(data["credit"])
        self.rolesets = list(starmap(Roleset, data["rolesets"]))
        lemmas, kinds, forms, senses = (
            zip(*data["entries"], strict=True) if data["entries"] else [()] * 4
        )
        self.lemmas: Sequence[str] = lemmas  # of the entries
        self._forms: dict[str, int] = {}
        numbers = [self._forms.setdefault(form, len(self._forms)) for own in forms for form in own]
        flat = list(chain.from_iterable(senses))
        phrasal = {at: words.split() for at, (_, words, _) in enumerate(flat) if words}
        # A number for each word that a phrasal roleset needs.
        self.particles = {word: at for at, word in enumerate(sorted(set(chain(*phrasal.values()))))}
        particles = np.full((len(flat), max(map(len, phrasal.values()), default=1)), -1, np.int64)
        for sense, words in phrasal.items():
            particles[sense, : len(words)] = [self.particles[word] for word in words]
        self.table = SenseTable(
            bounds_of(np.bincount(numbers)),
            owners(bounds_of(lengths_of(forms)))[np.argsort(numbers, kind="stable")],
            np.array(list(map(KINDS.index, kinds)), np.int64),
            bounds_of(lengths_of(senses)),
            np.array([roleset for roleset, _, _ in flat], np.int64),
            np.array([math.log1p(count) for _, _, count in flat]),
            particles,
        )

    @classmethod
    def of(
        cls, credit: str, rolesets: Iterable[Roleset], entries: Iterable[LemmaEntry]
    ) -> "SenseIndex":
        data = {"credit": credit, "rolesets": list(rolesets), "entries": list(entries)}
        return cls(json.dumps(data, separators=(",", ":")))

    @cached_property
    def entries(self) -> list[LemmaEntry]:
        """Read again when they are asked for: parsing needs only `table`, in far less memory."""
        return list(map(LemmaEntry._make, json.loads(self.text)["entries"]))

    @cached_property
    def roleset_indices(self) -> dict[str | None, int]:
        return {roleset.name: index for index, roleset in enumerate(self.rolesets)}

    def form_number(self, word: str) -> int:
        """Of a word in lower case, with its hyphens or failing that without; -1 if unknown."""
        number = self._forms.get(word, -1)
        return number if number >= 0 else self._forms.get(word.replace("-", ""), -1)

    @staticmethod
    def kind_numbers(kinds: Sequence[str]) -> Ints:
        """A model's kinds as `SenseTable.entry_kinds` numbers them, then -1 for no kind."""
        return np.array([*(KINDS.index(word_kind(kind)) for kind in kinds), -1], np.int64)

    def candidates(self, words: Sequence[str], proposition: Proposition) -> list[Candidate]:
        """The rolesets of the predicate's lemmas, each once. `words` are in lower case.

        A phrasal roleset needs its particles in the sentence.
        """
        kind = word_kind(proposition.kind)
        found: dict[int, Candidate] = {}
        form = self.form_number(words[proposition.predicate])
        start, end = self.table.form_bounds[form : form + 2] if form >= 0 else (0, 0)
        for number in self.table.form_entries[start:end]:
            lemma, own_kind, _, senses = self.entries[number]
            fit = 0.0 if kind in (own_kind, None) else OTHER_KIND
            for roleset, particles, count in senses:
                bonus = _particle_bonus(particles, words, proposition) if particles else 0.0
                if bonus is not None:
                    candidate = Candidate(math.log1p(count) + fit + bonus, roleset, lemma)
                    found[roleset] = max(candidate, found.get(roleset, candidate))
        return list(found.values())

    def choose(
        self, words: Sequence[str], proposition: Proposition, slots: Sequence[float]
    ) -> Proposition:
        """The proposition with its best roleset and that one's lemma, if its word is known.

        This is the plain reference of the kernel that parsing uses.
        """
        candidates = self.candidates(words, proposition)
        if not candidates:
            return proposition
        best = max(candidates, key=lambda c: c.prior + slots[c.roleset % SLOTS])
        return proposition._replace(lemma=best.lemma, roleset=self.rolesets[best.roleset].name)


def word_kind(kind: str | None) -> str | None:
    return "verb" if kind == "auxiliary" else kind


def _particle_bonus(particles: str, words: Sequence[str], proposition: Proposition) -> float | None:
    first, *others = particles.split()
    if first not in words or not all(word in words for word in others):
        return None
    verb = (span for span in proposition.spans if span.role in VERB_ROLES)
    inside = any(first in words[span.start : span.end] for span in verb)
    return PARTICLE_IN_VERB if inside else PARTICLE_ELSEWHERE
