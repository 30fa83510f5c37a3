"""A sentence as a corpus holds it."""

from typing import NamedTuple

from srlfast.core.propositions import Proposition

_AUXILIARIES = {"be.03", "have.01", "do.01", "get.24"}
_KIND_OF_TAG = {"V": "verb", "N": "noun", "J": "adjective"}


class LabelledSentence(NamedTuple):
    words: tuple[str, ...]  # empty strings where the file has no words, as in a lone .props
    propositions: tuple[Proposition, ...]
    document: str = "-"
    number: int = 0  # of the sentence (EWT) or of the document's part (CoNLL-2012)
    tags: tuple[str, ...] = ()
    tree: tuple[str, ...] = ()


def predicate_kind(tag: str, roleset: str | None) -> str | None:
    """The kind of a predicate, from its treebank tag and its roleset."""
    return "auxiliary" if roleset in _AUXILIARIES else _KIND_OF_TAG.get(tag[:1])
