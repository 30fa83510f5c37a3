"""The ids of words, looked up once for each distinct word and kept."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from srlfast.core.spec import FIRST_ID, UNKNOWN_ID, ModelSpec
from srlfast.errors import needs_extra
from srlfast.support.arrays import lengths_of
from srlfast.text.pieces import piece_encoder, whole_words
from srlfast.text.spelling import spell

MAX_PIECES_PER_WORD = 8
MAX_CHARS_PER_WORD = 20
_MAX_READ = 80  # a word's characters past this are never looked at
_MAX_CACHED = 24_000

Ids = NDArray[np.int32]  # [words, columns], with these columns:
SIZE = 0  # positions in the encoder: its pieces, or 1 if the encoder reads none
VISIBLE = 1  # whether it has anything to read
FORM, LEMMA, VECTOR = 2, 3, 4
SENSE_FORM, PARTICLE = 5, 6  # its numbers in the sense index, or -1
PIECES = slice(7, 7 + MAX_PIECES_PER_WORD)
CHARS = slice(PIECES.stop, PIECES.stop + MAX_CHARS_PER_WORD)  # only if the encoder reads them


def lemmatise(word: str) -> str:
    """The lemma feature of a spelt word. Gold lemmas are never used: they give predicates away."""
    with needs_extra("lemmas", "a model with lemma inputs"):
        import simplemma
    return simplemma.lemmatize(word.lower(), lang="en").lower() if word else word


def _numbered(entries: Sequence[str]) -> dict[str, int]:
    return {entry: number for number, entry in enumerate(entries, FIRST_ID)}


def _padded(rows: Sequence[Sequence[int]], width: int) -> Ids:
    array = np.zeros((len(rows), width), np.int32)
    array[np.arange(width) < lengths_of(rows)[:, None]] = list(chain.from_iterable(rows))
    return array


class Lexicon:
    """From tokens, as the user wrote them, to their ids. Threads may share it."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec, vocabularies = spec, spec.vocabularies
        self._forms, self._lemmas = _numbered(vocabularies.words), _numbered(vocabularies.lemmas)
        self._vectors, self._chars = _numbered(vocabularies.vectors), _numbered(vocabularies.chars)
        self._width = (CHARS if spec.settings.encoder.char_size else PIECES).stop
        self._encode = piece_encoder(spec.transformer.tokenizer) if spec.transformer else None
        self._whole = whole_words(spec.transformer.tokenizer) if spec.transformer else {}
        self._cache: dict[str, bytes] = {}

    def __len__(self) -> int:
        return len(self._cache)

    def clear(self) -> None:
        self._cache = {}  # a new one, since another thread may be reading the old

    def look_up(self, tokens: Sequence[str]) -> Ids:
        cache = self._cache
        if new := set(tokens).difference(cache):
            if max(map(len, new)) > _MAX_READ:
                return self.look_up([token[:_MAX_READ] for token in tokens])
            rows = self._ids(list(map(spell, new))).view(f"V{4 * self._width}")
            cache.update(zip(new, rows.ravel().tolist(), strict=True))
            if len(cache) > _MAX_CACHED:
                self.clear()
        # Joining bytes copies every row in one call, with no Python step for each word.
        flat = np.frombuffer(b"".join(map(cache.__getitem__, tokens)), np.int32)
        return flat.reshape(len(tokens), self._width)

    def size(self, tokens: Sequence[str]) -> int:
        """The positions that a sentence takes in the encoder, with the two at its ends."""
        return int(self.look_up(tokens)[:, SIZE].sum()) + 2

    def is_word(self, first: str, second: str) -> bool:
        """Whether the vocabulary knows two halves better as one word than apart."""
        whole, *halves = self.look_up([first + second, first, second])
        is_predicate = self.spec.senses is not None and whole[SENSE_FORM] >= 0
        return bool(is_predicate or whole[SIZE] < sum(half[SIZE] for half in halves))

    def _ids(self, words: list[str]) -> Ids:
        ids, lowered = np.zeros((len(words), self._width), np.int32), list(map(str.lower, words))
        ids[:, SIZE], ids[:, VISIBLE] = 1, lengths_of(words) > 0
        ids[:, FORM : VECTOR + 1] = UNKNOWN_ID
        for column, known, keys in (
            (FORM, self._forms, lowered),
            (LEMMA, self._lemmas, map(lemmatise, words)),
            (VECTOR, self._vectors, lowered),
        ):
            if known:
                ids[:, column] = [known.get(key, UNKNOWN_ID) for key in keys]
        if senses := self.spec.senses:
            ids[:, SENSE_FORM] = list(map(senses.form_number, lowered))
            ids[:, PARTICLE] = [senses.particles.get(word, -1) for word in lowered]
        if self._encode:
            ids[:, PIECES.start] = [self._whole.get(word, -1) for word in lowered]
            others = np.flatnonzero(ids[:, PIECES.start] < 0)
            pieces = [self._pieces(words[at]) for at in others.tolist()]
            ids[others, SIZE] = lengths_of(pieces)
            ids[others, PIECES] = _padded(pieces, MAX_PIECES_PER_WORD)
        if self._chars:
            ids[:, CHARS] = _padded(list(map(self._characters, words)), MAX_CHARS_PER_WORD)
        return ids

    def _pieces(self, word: str) -> list[int]:
        assert self._encode and self.spec.transformer
        # Byte-level vocabularies tell the start of a word by the space before it.
        pieces = self._encode(" " + word) or [self.spec.transformer.unknown_id]
        del pieces[MAX_PIECES_PER_WORD - 1 : -1]
        return pieces

    def _characters(self, word: str) -> list[int]:
        return [self._chars.get(char, UNKNOWN_ID) for char in word[:MAX_CHARS_PER_WORD] or " "]
