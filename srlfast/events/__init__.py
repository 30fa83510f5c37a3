"""From frames to events: one row for each thing that a sentence says happened or holds."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from srlfast.events.clauses import MODALS, NUMBERED, Clause, Part, find_clauses, plain_words
from srlfast.events.unmarked import without_marks

if TYPE_CHECKING:
    from srlfast.frames import Sentence

_DENYING = frozenset(["no", "nobody", "none", "nothing", "neither"])
_NOT_DENYING = frozenset(["but", "doubt", "fewer", "just", "later", "less", "matter", "only"])


@dataclass(frozen=True, slots=True)
class Event:
    """`sentence` counts through the document; `predicate` and `parent` are token indices in it."""

    sentence: int
    sentence_text: str
    predicate: int
    predicate_text: str
    lemma: str | None
    roleset: str | None
    kind: str | None
    score: float
    agent: str | None
    patient: str | None
    arg2: str | None
    time: str | None
    place: str | None
    agent_heads: tuple[str, ...]
    patient_heads: tuple[str, ...]
    arg2_heads: tuple[str, ...]
    negated: bool
    modal: str | None
    parent: int | None
    parent_lemma: str | None
    parent_role: str | None


EVENT_FIELDS = tuple(field.name for field in fields(Event))


def sentence_events(text: str, number: int, sentence: "Sentence") -> list[Event]:
    if not sentence.frames:
        return []
    whole = text[sentence.offsets[0][0] : sentence.offsets[-1][1]]
    plain, places = without_marks(sentence)
    return _Reader(text, plain).events(number, whole, places)


class _Reader:
    """One sentence's clauses, and the questions that an event asks of them."""

    def __init__(self, text: str, sentence: "Sentence") -> None:
        self._text, self._sentence, self._words = text, sentence, plain_words(sentence)
        self._clauses = find_clauses(sentence, self._words)
        self._predicates = [clause.frame.predicate for clause in self._clauses]

    def events(self, number: int, whole: str, places: Sequence[int]) -> list[Event]:
        """`places` has the index that each token has in the caller's sentence."""
        events = []
        for clause, (parent, holder) in zip(self._clauses, self._parents(), strict=True):
            frame, roles = clause.frame, ("ARG0", "ARG1", "ARG2", "ARGM-TMP", "ARGM-LOC")
            agent, patient, arg2, time, place = (self._pieces(clause, role) for role in roles)
            # In `is not cold`, the negation is the verb's, and holds for the adjective too.
            said = (
                parent if parent and holder and _is_complement(clause, parent, holder) else clause
            )
            events.append(
                Event(
                    number,
                    whole,
                    places[frame.predicate],
                    frame.text,
                    frame.lemma,
                    frame.roleset,
                    frame.kind,
                    frame.score,
                    self._joined(agent),
                    self._joined(patient),
                    self._joined(arg2),
                    self._joined(time),
                    self._joined(place),
                    self._heads(agent),
                    self._heads(patient),
                    self._heads(arg2),
                    self._negated(clause) or self._negated(said),
                    self._modal(clause) or self._modal(said),
                    parent and places[parent.frame.predicate],
                    parent and parent.frame.lemma,
                    holder and holder.role.removeprefix("C-"),
                )
            )
        return events

    def _slice(self, start: int, end: int) -> str:
        offsets = self._sentence.offsets
        return self._text[offsets[start][0] : offsets[end - 1][1]]

    def _inside(self, part: Part) -> range:
        """The numbers of the clauses whose predicates stand in `part`."""
        return range(*(bisect_left(self._predicates, word) for word in (part.start, part.end)))

    def _parents(self) -> Sequence[tuple[Clause | None, Part | None]]:
        """For each clause, the one with the shortest argument that holds it, and that argument."""
        found: list[tuple[Clause | None, Part | None]] = [(None, None)] * len(self._clauses)
        pairs = [(clause, part) for clause in self._clauses for part in clause.parts]
        for clause, part in sorted(pairs, key=lambda pair: pair[1].start - pair[1].end):
            for inner in self._inside(part):
                if self._clauses[inner] is not clause:
                    found[inner] = clause, part
        return found

    def _pieces(self, clause: Clause, role: str) -> list[Part]:
        pieces = [part for part in clause.parts if part.role.removeprefix("C-") == role]
        for at, part in enumerate(pieces if role in ("ARG0", "ARG1") else ()):
            if self._words[part.start] == "by" and self._starts_phrase(part):
                is_passive = role == "ARG0" or not self._inside(part) or self._after_be(clause)
                pieces[at] = part._replace(start=part.start + is_passive)
        return pieces

    def _starts_phrase(self, part: Part) -> bool:
        """Not as in `by-products`."""
        return part.end - part.start > 1 and self._words[part.start + 1] != "-"

    def _after_be(self, clause: Clause) -> bool:
        return self._words[clause.verb - 1] in ("be", "been", "is", "are", "was", "were")

    def _joined(self, pieces: list[Part]) -> str | None:
        texts = [
            (" " if part.role.startswith("C-") else "; ") * bool(at)
            + self._slice(part.start, part.end)
            for at, part in enumerate(pieces)
        ]
        return "".join(texts) or None

    def _heads(self, pieces: list[Part]) -> tuple[str, ...]:
        """Those of the last piece of a divided clause, as in `Taxes, he said, will be cut`."""
        clauses = [part for part in pieces[1:] if self._inside(part)]
        heads = (clauses or pieces)[0].heads if pieces else ()
        return tuple(self._sentence.tokens[head] for head in heads)

    def _modal(self, clause: Clause) -> str | None:
        words = (self._words[part.start] for part in clause.parts if part.role == "ARGM-MOD")
        word = next(words, None)
        return MODALS.get(word, word) if word else clause.modal

    def _negated(self, clause: Clause) -> bool:
        return any(
            self._negates(clause, part)
            if part.role == "ARGM-NEG"
            else part.role in ("ARG0", "ARG1") and self._denies(clause, part)
            for part in clause.parts
        )

    def _negates(self, clause: Clause, part: Part) -> bool:
        """Not in `not only`, nor in `chose not to go`, where it is the next predicate's."""
        if self._words[part.start + 1 : part.start + 2] in (["only"], ["just"]):
            return False
        if part.start != clause.verb + 1 or clause.frame.lemma in ("be", "do", "have"):
            return True
        near = self._inside(part._replace(end=part.end + 3))
        others = (self._clauses[at] for at in near if self._clauses[at] is not clause)
        return not any(own[:3] == part[:3] for other in others for own in other.parts)

    def _denies(self, clause: Clause, part: Part) -> bool:
        """Whether the argument is `no government`, and not `no one came` or `no fewer than 9`."""
        start = part.start + (self._words[part.start] == "by")
        first, second, third = [*self._words[start : min(start + 3, part.end)], "", "", ""][:3]
        if any(own.role == f"R-{part.role}" for own in clause.parts):
            return False  # `nobody who came` does not deny the coming
        if (first, second) in (("not", "a"), ("not", "one")) or (first, third) == ("no", "one"):
            first, second = "nobody", ""
        if first not in _DENYING or second in _NOT_DENYING or third == "than":
            return False
        if first == "no" and not second[:1].isalnum():  # `No. 10`; `"No," he said`
            return False
        return part.role == "ARG0" or not self._is_statement(clause, part)

    def _is_statement(self, clause: Clause, part: Part) -> bool:
        """Whether the argument's first words are the subject of a verb in it."""
        if part.end <= clause.verb and self._words[part.end][:1].isalnum():
            return False  # it is this verb's own subject
        for inner in map(self._clauses.__getitem__, self._inside(part)):
            before = [
                own
                for own in inner.parts
                if own.end <= inner.verb and own.role.removeprefix("R-") in NUMBERED
            ]
            is_verb = inner.frame.kind in ("verb", None) or inner.verb != inner.frame.predicate
            is_finite = is_verb and (inner.modal or self._words[inner.verb - 1] != "to")
            if is_finite and [own.start for own in before] == [part.start]:
                return True
        return False


def _is_complement(clause: Clause, parent: Clause, holder: Part) -> bool:
    subjects = [part[1:3] for part in parent.parts if part.role == "ARG1"]
    return (clause.frame.kind, parent.frame.lemma, holder.role) == (
        "adjective",
        "be",
        "ARG2",
    ) and any(part[1:3] in subjects for part in clause.parts)
