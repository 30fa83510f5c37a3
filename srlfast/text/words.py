"""Words as the English Web Treebank splits them: `do` `n't`, `15` `-` `year`, `U.S.`, `e-mail`."""

import re
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from srlfast.support.arrays import Ints, bounds_of, counts_of, lengths_of
from srlfast.text.word_lists import ABBREVIATIONS

_PREFIX = (
    "a|ante|anti|arch|bi|bio|co|counter|cross|cyber|de|e|eco|ex|extra|inter|intra|macro|mega|micro"
    "|mid|mini|mis|multi|neo|non|over|pan|para|post|pre|pro|pseudo|quasi|re|semi|sub|super|tri"
    "|ultra|un|under|uni|vice|x"
)
# Marks that belong to the character before them: accents, soft hyphens, joiners, emoji modifiers.
_MARK = r"\u0300-\u036f\u00ad\u200c\u200d\u2060\ufe0f\U0001f3fb-\U0001f3ff"
_LETTER = rf"(?:[^\W_]|[{_MARK}])"
_APOSTROPHE = "['’‘ʼ´`]"
_CLITIC = rf"(?i:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|d|m|re|ve|ll))(?!{_LETTER})"
_RUN = rf"(?:(?!{_CLITIC}){_LETTER})++"
# The first of two words that are written as one.
_FUSED = r"""
      (?i:(?:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b)|out(?=ta\b)))
    | (?i:(?:do|does|did|is|are|was|were|would|could|should)(?=nt\b))
    | (?i:(?:must|need|have|has|had|ai|ca|wo)(?=nt\b))
    | [Ii](?=m\b|ve\b) | (?i:(?:that|what|who|where|t?here|s?he)(?=s\b)|(?:you|they)(?=(?:re|d)\b))
    | (?i:(?:you|they|we|would|could|should|must|might)(?=ve\b)|(?:you|they|it|that)(?=ll\b))
"""

# Each choice either consumes what it scans or is bounded, so the time is linear in any text.
_TOKEN = re.compile(
    rf"""
      (?i:https?://|ftp://|www\.|mailto:)[^<>"“”]{{0,2000}}[^<>"“”.,;:!?'’)\]]
    | \w[\w.+'-]{{0,63}}+@[\w-]++(?:\.[\w-]++)*+
    | {_CLITIC}
    | (?:[A-Za-z]\.){{2,8}}(?!\w)
    | Ph\.D\.(?![.\w])
    | {_FUSED}
    | (?:\d{{3}}[-.])?\d{{3}}-\d{{4}}(?![\w-]) | \d{{4}}-\d\d-\d\d(?!\w)
    | {_APOSTROPHE}\d\ds?(?![\w'’])
    | \d++(?:[.,:]\d++|/\d++)*+(?=(?i:[ap]m|k|m|mm|cm|km|kg|lbs?|oz|mph|ft|[gm]b|mins?|hrs?|bn)\b)
    | (?:\d++(?:[.,:/]\d++)++|(?<![\w.])\.\d++)
    | (?i:b/c|w/o|w/|n/a|c/o)(?!\w) | [A-Z]{{1,2}}\$
    | (?i:(?:{_PREFIX})[-‐‑](?={_LETTER}))?{_RUN}
      (?:(?:_++|(?<=[A-Z])&(?=[A-Z])|\.(?=[a-z]{{2,4}}\b)|(?!{_CLITIC}){_APOSTROPHE}){_RUN})*+
    | [:;=]-?[()DP]++(?!\w)
    | [.!?]++ | [-=]++ | `` | '' | ([*_~+<>\#$/])\1*+
    | .(?:\u200d.|[{_MARK}])*+
    """,
    re.VERBOSE | re.DOTALL,
)
_PLAIN = re.compile(rf"(?!{_FUSED})([A-Za-z]++)(,?)", re.VERBOSE)  # most need no more than this
# A short name with no vowel, or with an ending that English words lack: Mgr, Natl, Asst, Govt.
_UNSPEAKABLE = re.compile(
    r"(?![HNS]m++$|Ng$|Ps*+t$)(?:[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,4}|[A-Z][a-z]{0,3}(?:tl|sst|vt|sn|dg|mt|gr))"
)
_UNSPACED = re.compile(r"[^\s\u200b\ufeff]+")
_IS_SOLID = np.array([not chr(code).isspace() for code in range(0x3002)])  # no space is higher
_MAX_CACHED, _MAX_CACHED_LENGTH = 18_000, 40


def _cut(unspaced: str) -> list[str]:
    """The words of the text between two spaces."""
    words = [word[0] for word in _TOKEN.finditer(unspaced)]
    if "." not in words:
        return words
    joined: list[str] = []
    for word, following in zip(words, [*words[1:], " "], strict=True):
        if word == "." and joined and not following[0].isalnum() and _is_abbreviation(joined[-1]):
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _is_abbreviation(word: str) -> bool:
    return word in ABBREVIATIONS or _UNSPEAKABLE.fullmatch(word) is not None


def split_words(text: str) -> list[tuple[int, int]]:
    """The (start, end) of each word. Together they cover all but the white space.

    This is the plain reference of `find_words`.
    """
    return [
        extent
        for unspaced in _UNSPACED.finditer(text)
        for extent in pairwise(accumulate(map(len, _cut(unspaced[0])), initial=unspaced.start()))
    ]


class _Cuts(dict[str, tuple[str, ...]]):
    """A bounded cache from the text between two spaces to its words."""

    def __missing__(self, unspaced: str) -> tuple[str, ...]:
        if plain := _PLAIN.fullmatch(unspaced):
            words = plain.groups() if plain[2] else (unspaced,)
        else:
            words = tuple(_cut(unspaced))
        if len(self) >= _MAX_CACHED:
            self.clear()
        if len(unspaced) <= _MAX_CACHED_LENGTH:
            self[unspaced] = words
        return words


cached_cuts = _Cuts()


def find_words(texts: Sequence[str]) -> tuple[list[str], Ints, Ints]:
    """All the texts' words, their [words, 2] offsets in their own text, and each text's bounds."""
    joined = " ".join(texts).replace("\u200b", " ").replace("\ufeff", " ")
    words = list(chain.from_iterable(map(cached_cuts.__getitem__, joined.split())))
    # The words cover all but the white space, so their lengths say where each one starts.
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    lengths = lengths_of(words)
    starts = np.flatnonzero(_IS_SOLID.take(codes, mode="clip"))[bounds_of(lengths)[:-1]]
    text_starts = bounds_of(lengths_of(texts) + 1)
    bounds = starts.searchsorted(text_starts)
    starts -= text_starts[:-1].repeat(counts_of(bounds))
    return words, np.stack([starts, starts + lengths], 1), bounds
