"""Split: from texts to words with their offsets, in sentences."""

from collections.abc import Callable, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from srlfast.support.arrays import Ints, bounds_of, counts_of, lengths_of
from srlfast.text.marks import IsWord
from srlfast.text.reading import Reading, read_tokens, read_unless_plain
from srlfast.text.sentences import may_divide, sentence_starts
from srlfast.text.spacy_words import split_like_spacy
from srlfast.text.tokens import Pass, Tokens
from srlfast.text.words import find_words


class Split(NamedTuple):
    """A chunk of texts, with all their words end to end."""

    texts: Sequence[str]
    words: list[str]
    offsets: Ints  # [words, 2]: start and end in the word's own text
    sentence_bounds: Ints  # [sentences + 1], counting words
    text_bounds: Ints  # [texts + 1], counting sentences
    read: list[str]  # what the model sees of each word: nothing, if it is a mark
    passes: Sequence[Pass] = ()  # for the sentences that are not read from start to end


Splitter = Callable[[Sequence[str], IsWord], Split]


def split_texts(texts: Sequence[str], is_word: IsWord) -> Split:
    readings = [read_unless_plain(text, is_word) for text in texts]
    if not any(readings):
        return _split_plain(texts)
    parts = []
    for is_plain, run in groupby(zip(texts, readings, strict=True), lambda pair: pair[1] is None):
        if is_plain:
            parts.append(_split_plain([text for text, _ in run]))
        else:
            parts += [_from_reading(text, reading) for text, reading in run if reading]
    return _end_to_end(parts)


def _split_plain(texts: Sequence[str]) -> Split:
    words, offsets, bounds = find_words(texts)
    starts, ends = offsets.T.tolist()
    firsts: list[int] = []
    text_bounds = [0]
    for text, (first, end) in zip(texts, pairwise(bounds.tolist()), strict=True):
        if first < end and may_divide(text, starts[end - 1]):
            pairs = list(zip(starts[first:end], ends[first:end], strict=True))
            firsts += [first + at for at in sentence_starts(text, Tokens(words[first:end], pairs))]
        elif first < end:
            firsts.append(first)
        text_bounds.append(len(firsts))
    sentence_bounds = np.array([*firsts, len(words)], np.int64)
    return Split(texts, words, offsets, sentence_bounds, np.array(text_bounds, np.int64), words)


def _from_reading(text: str, reading: Reading) -> Split:
    (words, offsets), read, starts, passes = reading
    pairs, bounds = np.array(offsets, np.int64).reshape(-1, 2), np.array([*starts, len(words)])
    return Split([text], list(words), pairs, bounds, np.array([0, len(starts)]), read, passes)


def _end_to_end(parts: Sequence[Split]) -> Split:
    firsts = bounds_of(lengths_of([part.words for part in parts])).tolist()
    return Split(
        [text for part in parts for text in part.texts],
        [word for part in parts for word in part.words],
        np.concatenate([part.offsets for part in parts]),
        bounds_of(np.concatenate([counts_of(part.sentence_bounds) for part in parts])),
        bounds_of(np.concatenate([counts_of(part.text_bounds) for part in parts])),
        [word for part in parts for word in part.read],
        [
            Pass([first + at for at in words], range(first + owned.start, first + owned.stop))
            for part, first in zip(parts, firsts, strict=False)
            for words, owned in part.passes
        ],
    )


def join_words(sentences: Sequence[Sequence[str]]) -> Split:
    """Each sentence as a text of its own: its words, with a space between each two."""
    words, bounds = list(chain.from_iterable(sentences)), bounds_of(lengths_of(sentences))
    lengths = lengths_of(words)
    before = bounds_of(lengths + 1)
    starts = before[:-1] - before[bounds[:-1]].repeat(counts_of(bounds))
    offsets = np.stack([starts, starts + lengths], 1)
    return Split(
        list(map(" ".join, sentences)), words, offsets, bounds, np.arange(len(bounds)), words
    )


def gather_tokens(
    texts: Sequence[str], sentences: Sequence[Sequence[Tokens]], is_word: IsWord
) -> Split:
    """Texts that were split elsewhere, with the sentences of each."""
    flat = list(chain.from_iterable(sentences))
    words = [word for tokens in flat for word in tokens.words]
    offsets = np.array([pair for tokens in flat for pair in tokens.offsets], np.int64)
    bounds = bounds_of(lengths_of([tokens.words for tokens in flat]))
    read = [w for pair in zip(texts, sentences, strict=True) for w in read_tokens(*pair, is_word)]
    return Split(
        texts, words, offsets.reshape(-1, 2), bounds, bounds_of(lengths_of(sentences)), read
    )


def split_texts_like_spacy(texts: Sequence[str], is_word: IsWord) -> Split:
    return gather_tokens(texts, list(map(split_like_spacy, texts)), is_word)
