"""The distinct tokens of a dataset, each of which is looked up in the lexicon once."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from srlfast.support.arrays import Bools, Ints, bounds_of, group_sums, lengths_of
from srlfast.text.lexicon import SIZE, Ids, Lexicon
from srlfast.training.dataset.arrays import WORD, Ragged, make_records


class Vocabulary:
    def __init__(self, lexicon: Lexicon) -> None:
        self.spec, self._lexicon = lexicon.spec, lexicon
        self._indices: dict[str, int] = {}
        self.ids: Ids = lexicon.look_up([])  # the lexicon's row for each token index

    def encode_sentences(self, sentences: Sequence[Sequence[str]]) -> Ragged:
        """`WORD` records without syntax. New tokens are added to the vocabulary."""
        tokens = list(chain.from_iterable(sentences))
        if new_tokens := [token for token in dict.fromkeys(tokens) if token not in self._indices]:
            self._indices.update((token, i) for i, token in enumerate(new_tokens, len(self.ids)))
            self.ids = np.concatenate([self.ids, self._lexicon.look_up(new_tokens)])
        indices = np.fromiter(map(self._indices.__getitem__, tokens), np.int32, len(tokens))
        records = make_records(WORD, len(tokens), token=indices)
        return Ragged(bounds_of(lengths_of(sentences)), records)

    def compute_sizes(self, words: Ragged) -> Ints:
        """The encoder positions of each sentence, including its start and end."""
        return group_sums(self.ids[:, SIZE][words.records["token"]], words.offsets) + 2

    def fits_window(self, words: Ragged) -> Bools:
        mask: Bools = self.spec.fits(words.counts, self.compute_sizes(words))
        return mask
