"""One text as the model reads it: without marks, and with each list item after its stem."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from srlfast.text.lists import STEM_END, find_lists
from srlfast.text.marks import IsWord, Prose, without_marks
from srlfast.text.sentences import sentence_starts
from srlfast.text.tokens import Pass, Tokens
from srlfast.text.words import find_words

_UNSPACED = re.compile(r"[^\s\u200b\ufeff]+")
_CLOSING = re.compile(r"(?:\ ?\[[^\[\]]*+\](?!\()(?::\s?\d++)?|\S)*+")


class Reading(NamedTuple):
    tokens: Tokens  # of the text as it was given, marks included
    read: list[str]  # what the model sees of each
    starts: list[int]  # the first token of each sentence
    passes: list[Pass]  # for the sentences that are not read from start to end


def read_unless_plain(text: str, is_word: IsWord) -> Reading | None:
    """None if the model reads the text just as it stands."""
    prose = without_marks(text, is_word)
    clean = prose.text if prose else text
    if not (prose or STEM_END.search(clean)):
        return None
    words, offsets, _ = find_words([clean])
    tokens = Tokens(words, list(zip(*offsets.T.tolist(), strict=True)))
    starts, read, passes = sentence_starts(clean, tokens), list(words), []
    inner: set[int] = set()
    for found in find_lists(clean, tokens, starts):
        inner.update(found.words[1:])
        passes += found.passes
        for at, word in found.read.items():
            read[at] = word
    starts = sorted({*starts, *(one.owned.stop for one in passes)} - inner - {len(words)})
    reading = Reading(tokens, read, starts, passes)
    return _with_marks(text, prose, reading) if prose else reading


def _with_marks(text: str, prose: Prose, clean: Reading) -> Reading:
    """Move to the given text, where each mark is a token that is not read.

    Footnote marks, and those that touch a sentence's end, belong to it. Others start the next.
    """
    offsets: list[tuple[int, int]] = []
    read: list[str] = []
    places, firsts, at = [], [], 0
    extents = [(int(prose.starts[a]), int(prose.ends[b - 1])) for a, b in clean.tokens.offsets]
    for (start, end), word in zip([*extents, (len(text), 0)], [*clean.read, ""], strict=True):
        marks = [mark.span() for mark in _UNSPACED.finditer(text, at, start)]
        closing = _CLOSING.match(text, at, start) if offsets else None
        firsts.append(len(offsets) + sum(bool(closing and a < closing.end()) for a, _ in marks))
        places.append(len(offsets) + len(marks))
        offsets += [*marks, (start, end)]
        read += [*[""] * len(marks), "" if word == "•" and text[start] == "<" else word]  # <li>
        at = end
    del offsets[-1], read[-1]
    passes = [
        Pass(
            [places[word] for word in one.words],
            range(*(places[i] for i in (one.owned.start, one.owned.stop))),
        )
        for one in clean.passes
    ]
    starts = [firsts[start] for start in clean.starts] or [0] * bool(offsets)
    return Reading(Tokens([text[a:b] for a, b in offsets], offsets), read, starts, passes)


def read_tokens(text: str, sentences: Sequence[Tokens], is_word: IsWord) -> list[str]:
    """What the model sees of words that were split elsewhere."""
    prose = without_marks(text, is_word)
    if prose is None:
        return [word for tokens in sentences for word in tokens.words]
    flat = [end for tokens in sentences for pair in tokens.offsets for end in pair]
    extents = list(pairwise(prose.starts.searchsorted(flat).tolist()))[::2]
    return [prose.text[start:end] for start, end in extents]
