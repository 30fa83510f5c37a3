"""The two spellings of roles: CoNLL-2005's `A0` and `AM-TMP`, and PropBank's `ARG0`, `ARGM-TMP`."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from srlfast.core.propositions import Proposition
from srlfast.corpus.sentence import LabelledSentence

_ROLE = re.compile(r"^((?:[RC]-)*A)(RG)?(?=[0-9AM](?:-|$))")


def roles_in(sentences: Iterable[LabelledSentence]) -> set[str]:
    return {span.role for s in sentences for p in s.propositions for span in p.spans}


def spelling(roles: Iterable[str]) -> str | None:
    """`ARG0` or `A0`, or None if the roles are of neither family."""
    matches = [match for role in roles if (match := _ROLE.match(role))]
    if not matches:
        return None
    return "ARG0" if any(match[2] for match in matches) else "A0"


def respell(role: str, like: str | None) -> str:
    return role if like is None else _ROLE.sub(r"\1RG" if like == "ARG0" else r"\1", role)


def base_role(role: str) -> str:
    """`ARG1` for `A1`, `C-ARG1` and `R-ARG1` alike."""
    return respell(role, "ARG0").removeprefix("C-").removeprefix("R-")


def respelt(propositions: Iterable[Proposition], like: str | None) -> tuple[Proposition, ...]:
    return tuple(
        p._replace(spans=tuple(span._replace(role=respell(span.role, like)) for span in p.spans))
        for p in propositions
    )


def in_one_spelling(corpora: Sequence[Sequence[LabelledSentence]]) -> list[LabelledSentence]:
    """The corpora end to end, with their roles spelt as in the first."""
    like, others = spelling(roles_in(corpora[0])), chain.from_iterable(corpora[1:])
    return [*corpora[0], *(s._replace(propositions=respelt(s.propositions, like)) for s in others)]
