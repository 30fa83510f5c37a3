"""Words as spaCy splits them, for programs that index their own Doc with our tags."""

from functools import cache
from importlib.util import find_spec
from typing import Any

from srlfast.support.safe import encodable
from srlfast.text.sentences import group_sentences, split_sentences
from srlfast.text.tokens import Tokens


@cache
def _tokenizer() -> Any:
    if not find_spec("spacy"):
        return None
    import spacy

    return spacy.blank("en").tokenizer


def split_like_spacy(text: str) -> list[Tokens]:
    """As `split_sentences`, but with spaCy's words where spaCy is installed."""
    if _tokenizer() is None:
        return split_sentences(text)
    words = (token for token in _tokenizer()(encodable(text)) if not token.is_space)
    return group_sentences(text, [(token.idx, token.idx + len(token)) for token in words])
