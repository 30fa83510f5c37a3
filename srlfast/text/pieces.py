"""Word pieces from a `tokenizer.json`, with either generation of the tokenizers library."""

import json
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from tokenizers import Tokenizer


@lru_cache(1)  # loading a model asks twice
def piece_encoder(description: str) -> Callable[[str], list[int]]:
    """A function from text to ids, which adds no special token and reads `[SEP]` as text.

    A base install gets tokenizers 1.x, while transformers still asks for 0.x.
    """
    tokenizer: Any = Tokenizer.from_str(description)
    if hasattr(tokenizer, "compile"):
        encode = partial(tokenizer.compile().encode, encode_special_tokens=True)
    else:
        tokenizer.encode_special_tokens = True
        encode = tokenizer.encode
    return lambda text: encode(text, add_special_tokens=False).ids


@lru_cache(1)
def whole_words(description: str) -> dict[str, int]:
    """Words in lower case that are one piece however they are cased, so need no tokenizer call.

    That holds for the plain letters and digits of an uncased BERT vocabulary, which are most
    English words. For any other tokenizer the result is empty.
    """
    parts = json.loads(description)
    kinds = [(parts[key] or {}).get("type") for key in ("normalizer", "pre_tokenizer", "model")]
    if (
        kinds != ["BertNormalizer", "BertPreTokenizer", "WordPiece"]
        or not parts["normalizer"]["lowercase"]
        or not all(token["special"] for token in parts["added_tokens"])
    ):
        return {}
    pieces = parts["model"]["vocab"].items()
    return {piece: number for piece, number in pieces if piece.isascii() and piece.isalnum()}
