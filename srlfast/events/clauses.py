"""A sentence's frames as clauses: auxiliaries left out, and each light verb joined to its noun."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from srlfast.frames import Frame, Sentence

NUMBERED = ("ARG0", "ARG1", "ARG2", "ARG3", "ARG4", "ARG5", "ARGA")
MODALS = {
    **{word: word for word in "can could may might must ought shall should will would".split()},
    "ca": "can",
    "sha": "shall",
    "wo": "will",
    "'ll": "will",
    "ll": "will",
    "'d": "would",
}
_HAVE = "have has had having 've".split()
# Verbs that act as modals before `to`. PropBank gives them frames with no arguments.
_BEFORE_TO = {
    **dict.fromkeys([*_HAVE, "got"], "have to"),
    "going": "going to",
    "gon": "going to",
    "used": "used to",
}
_NEGATIONS = frozenset(["not", "n't", "nt", "never"])
_BETWEEN = frozenset(
    "am is are was were be been being 'm 're 's do does did also already always even ever just "
    "now only still yet".split()
).union(_HAVE, MODALS, _NEGATIONS)
_ACTING = frozenset(["do", "give", "make", "take", None])  # light verbs whose subject is an agent
_NO_SUBJECT = frozenset(
    "after and as at before but by for how if in on once so then to what when where which while "
    "who why with".split()
)


class Part(NamedTuple):
    """An argument, with its role in PropBank's spelling."""

    role: str
    start: int
    end: int
    heads: tuple[int, ...] = ()


class Clause(NamedTuple):
    frame: "Frame"  # of a light verb's noun, if there is one
    verb: int  # the light verb, or else the predicate
    parts: list[Part]
    modal: str | None = None  # one that is no argument, as `have to`


def plain_words(sentence: "Sentence") -> list[str]:
    return [token.lower().replace("’", "'") for token in sentence.tokens]


def _parts(frame: "Frame") -> list[Part]:
    parts = []
    for one in frame.arguments:
        prefix, role = ("", one.role) if one.role[1:2] != "-" else (one.role[:2], one.role[2:])
        if role[:1] == "A" and role[1:2] in "012345AM":  # CoNLL-2005's A0 and AM-TMP
            role = "ARG" + role[1:]
        parts.append(Part(prefix + role, one.start, one.end, one.heads))
    return parts


def find_clauses(sentence: "Sentence", words: Sequence[str]) -> list[Clause]:
    clauses = {
        frame.predicate: Clause(frame, frame.predicate, _parts(frame))
        for frame in sentence.frames
        if frame.kind != "auxiliary"
    }
    for verb, noun in _light_pairs(clauses):
        if verb in clauses and noun in clauses and clauses[verb].verb == verb:
            clauses[noun] = _joined(clauses.pop(verb), clauses[noun], sentence, words)
    for at in list(clauses):
        if at in clauses:
            clauses[at] = _through_modal_verb(clauses[at], clauses, words)
    return list(clauses.values())


def _light_pairs(clauses: dict[int, Clause]) -> list[tuple[int, int]]:
    """(verb, noun), if either of the two names the other."""
    pairs = []
    for at, clause in clauses.items():
        for role, start, end, _ in clause.parts:
            if role in ("ARGM-LVB", "ARGM-PRR"):
                others = [other for other in range(start, end) if other in clauses]
                pairs += [(o, at) if role == "ARGM-LVB" else (at, o) for o in others[-1:]]
    return pairs


def _joined(verb: Clause, noun: Clause, sentence: "Sentence", words: Sequence[str]) -> Clause:
    parts = [part for part in noun.parts if part.role != "ARGM-LVB"]
    for part in verb.parts:
        if part.role != "ARGM-PRR" and not part.start <= noun.verb < part.end:
            parts = _with(parts, part)
    first = _auxiliaries_start(verb.verb, words)
    parts = _with_marks(parts, range(first, verb.verb), words)
    # The model can miss the subject. It is safe to add if only plain words come before the verb.
    before = words[:first]
    if (
        verb.frame.lemma in _ACTING
        and verb.verb < noun.verb
        and before
        and before[0] not in _NO_SUBJECT
        and before[-1] not in _NO_SUBJECT
        and all(word[:1].isalnum() or word in ("-", "'s") for word in before)
        and not any(f.predicate < first and f.kind != "noun" for f in sentence.frames)
        and not {"be", "been", "is", "are", "was", "were"} & {*words[verb.verb - 1 : verb.verb]}
    ):
        parts = _with(parts, Part("ARG0", 0, first))
    return Clause(noun.frame, verb.verb, sorted(parts, key=lambda part: part.start))


def _with(parts: list[Part], new: Part) -> list[Part]:
    """With `new` too, unless its role or any of its words is taken."""
    taken = (p.role == new.role or (p.start < new.end and new.start < p.end) for p in parts)
    return parts if any(taken) else [*parts, new]


def _auxiliaries_start(verb: int, words: Sequence[str]) -> int:
    """The first of the auxiliaries and adverbs that stand straight before a verb."""
    while verb and words[verb - 1] in _BETWEEN:
        verb -= 1
    return verb


def _with_marks(parts: list[Part], auxiliaries: range, words: Sequence[str]) -> list[Part]:
    for at in auxiliaries:
        if words[at] in _NEGATIONS:
            parts = _with(parts, Part("ARGM-NEG", at, at + 1))
        elif words[at] in MODALS and words[at] != "'d":  # which may be `had`
            parts = _with(parts, Part("ARGM-MOD", at, at + 1))
    return parts


def _through_modal_verb(clause: Clause, clauses: dict[int, Clause], words: Sequence[str]) -> Clause:
    """`do not have to leave` is one clause. The frame of `have` is taken out of `clauses`."""
    at = _auxiliaries_start(clause.verb, words) - 2
    if (
        at < 0
        or words[at + 1] not in ("to", "na", "ta")
        or words[at] not in _BEFORE_TO
        or at not in clauses
    ):
        return clause
    if any(part.role in NUMBERED for part in clauses[at].parts):
        return clause  # as in `the knife was used to cut it`
    parts = clause.parts
    for part in clauses.pop(at).parts:
        parts = _with(parts, part)
    parts = _with_marks(parts, range(_auxiliaries_start(at, words), at), words)
    return clause._replace(parts=parts, modal=_BEFORE_TO[words[at]])
