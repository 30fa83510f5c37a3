"""The plain sentences that a teacher labels."""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from srlfast.corpus.formats import looks_like_corpus, read_corpus
from srlfast.corpus.frame_files import text_key
from srlfast.errors import InputError
from srlfast.support.files import read_lines
from srlfast.text.sentences import split_sentences
from srlfast.text.spelling import spell
from srlfast.training.recipe import DataSettings

_HEADLINE_WORDS = 20
_NOT_IN_HEADLINES = {"a", "an", "the", "."}


def read_excluded(paths: Sequence[str], encoding: str) -> Iterator[Sequence[str]]:
    """The sentences of corpora, or of text files: each line after its last tab, and its parts."""
    for path in paths:
        if looks_like_corpus(path, encoding):
            yield from (sentence.words for sentence in read_corpus(path, encoding))
            continue
        for _, line in read_lines(path, encoding):
            text = line.rpartition("\t")[2]
            yield from ([text], *(tokens.words for tokens in split_sentences(text)))


def sample_text(
    paths: Sequence[str], encoding: str, settings: DataSettings, exclude: Iterable[Sequence[str]]
) -> list[list[str]]:
    """Distinct sentences from each file in turn, up to `text_words`, and none of `exclude`.

    The choice does not depend on the training seed, so one folder of labels serves many runs.
    """
    rng, seen = random.Random(0), set(map(text_key, exclude))
    files = [_sentences(path, encoding) for path in paths]
    for sentences in files:
        rng.shuffle(sentences)
    chosen, total = [], 0
    for words in filter(None, chain.from_iterable(zip_longest(*files))):
        if 0 < settings.text_words <= total:
            break
        if (key := text_key(words)) not in seen:
            seen.add(key)
            if len(words) <= _HEADLINE_WORDS and rng.random() < settings.headlines:
                words = _as_headline(words)
            chosen.append(words)
            total += len(words)
    return chosen


def _sentences(path: str, encoding: str) -> list[list[str]]:
    found = (tokens for _, line in read_lines(path, encoding) for tokens in split_sentences(line))
    sentences = [list(map(sys.intern, filter(spell, tokens.words))) for tokens in found]
    if not any(sentences):
        raise InputError(f"{path}: no text; give --text files with a paragraph on each line")
    return sentences


def _as_headline(words: list[str]) -> list[str]:
    first, *rest = [word for word in words if word.lower() not in _NOT_IN_HEADLINES] or words
    return [first[0].upper() + first[1:], *rest]
