"""Encode: from words to their ids, in windows that fit the network."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from srlfast.core.spec import NOT_PREDICATE, PREDICATE, UNDECIDED, ModelSpec
from srlfast.support.arrays import (
    Bools,
    Ints,
    bounds_of,
    counts_of,
    group_sums,
    lengths_of,
    pick_groups,
)
from srlfast.text.lexicon import SIZE, VISIBLE, Ids, Lexicon
from srlfast.text.tokens import Pass
from srlfast.text.windows import cut_windows

Given = Sequence[Sequence[int] | None] | None  # each sentence's predicates; None: find them


class Encoded(NamedTuple):
    """Sentences, or windows of them, with their words end to end."""

    ids: Ids
    marks: Ints  # [words]: UNDECIDED, NOT_PREDICATE or PREDICATE
    bounds: Ints

    def sizes(self) -> Ints:
        """The positions that each takes in the encoder, with the two at its ends."""
        return group_sums(self.ids[:, SIZE], self.bounds) + 2

    def pick(self, chosen: Ints) -> "Encoded":
        words, bounds = pick_groups(self.bounds, chosen)
        return Encoded(self.ids.take(words, 0), self.marks[words], bounds)


class Windows(NamedTuple):
    """What the network reads of a chunk. Most windows are whole sentences."""

    encoded: Encoded
    places: Ints  # [words]: where each stands among the chunk's words
    owned: Bools  # [words]: whether this window answers for it as a predicate


def encode(lexicon: Lexicon, words: Sequence[str], bounds: Ints, given: Given = None) -> Encoded:
    marks = np.full(len(words), UNDECIDED, np.int64)
    for sentence, predicates in enumerate(given or ()):
        if predicates is not None:
            own = marks[bounds[sentence] : bounds[sentence + 1]]
            own[:] = NOT_PREDICATE
            own[list(predicates)] = PREDICATE
    return Encoded(lexicon.look_up(words), marks, bounds)


def encode_lists(
    lexicon: Lexicon, sentences: Sequence[Sequence[str]], given: Given = None
) -> Encoded:
    words = list(chain.from_iterable(sentences))
    return encode(lexicon, words, bounds_of(lengths_of(sentences)), given)


def to_windows(sentences: Encoded, spec: ModelSpec, passes: Sequence[Pass] = ()) -> Windows:
    """Leave out what can have no frame or has nothing to read, and cut what is too long."""
    ids, marks, bounds = sentences
    lengths, read = counts_of(bounds), (ids[:, VISIBLE] > 0) | (marks == PREDICATE)
    wanted = group_sums(read & (marks != NOT_PREDICATE), bounds) > 0
    wanted[bounds.searchsorted([one.words[0] for one in passes], "right") - 1] = False
    whole = wanted & (group_sums(read, bounds) == lengths) & spec.fits(lengths, sentences.sizes())
    if whole.all():
        return Windows(sentences, np.arange(len(ids)), read)
    places, whole_bounds = pick_groups(bounds, np.flatnonzero(whole))
    parts, counts = [(places, read[places])], counts_of(whole_bounds).tolist()
    others = (range(*bounds[at : at + 2]) for at in np.flatnonzero(wanted & ~whole))
    for words, answered in chain(((own, own) for own in others), passes):
        visible = np.array(words)[read[words]]
        for inside, owned in _divided(visible, ids, spec) if len(visible) else ():
            owned &= (answered.start <= inside) & (inside < answered.stop)
            if owned.any():
                parts.append((inside, owned))
                counts.append(len(inside))
    places, owned = map(np.concatenate, zip(*parts, strict=True))
    encoded = Encoded(ids[places], marks[places], bounds_of(np.array(counts, np.int64)))
    return Windows(encoded, places, owned)


def _divided(places: Ints, ids: Ids, spec: ModelSpec) -> Iterator[tuple[Ints, Bools]]:
    sizes = ids[places, SIZE].tolist()
    for start, end, owned in cut_windows(sizes, spec.settings.graph.window, spec.max_size - 2):
        inside = np.arange(start, end)
        yield places[inside], (owned.start <= inside) & (inside < owned.stop)
