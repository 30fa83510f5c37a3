"""The head words of spans, from the network's view of the dependency tree."""

import numpy as np

from srlfast.support.arrays import Floats, Ints


def find_heads(parents: Floats, conjuncts: Floats, sentences: Ints, spans: Ints) -> Ints:
    """[heads, 2]: span and word, in that order. The first two arrays are those of `Rows`.

    A span's first head is its word whose parent most likely lies outside it. The others are that
    word's conjuncts.
    """
    words, starts, ends = np.arange(parents.shape[1]), spans[:, :1], spans[:, 1:]
    sums = np.zeros((len(parents), len(words) + 1, len(words)), np.float32)
    parents.transpose(0, 2, 1).cumsum(1, out=sums[:, 1:])  # [batch, parents so far, word]
    within = sums[sentences, ends[:, 0]] - sums[sentences, starts[:, 0]]
    inside = (starts <= words) & (words < ends)
    first = np.where(inside, within, np.inf).argmin(1)[:, None]
    joined_to = np.where(conjuncts > 0, parents.argmax(2), -1)[sentences]
    return np.argwhere((words == first) | (inside & (words > first) & (joined_to == first)))
