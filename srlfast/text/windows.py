"""Overlapping windows over a sentence that is too long for the network."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple


class Window(NamedTuple):
    start: int
    end: int
    owned: range  # the predicates for which this window answers


def cut_windows(pieces: Sequence[int], max_words: int, max_pieces: int) -> Iterator[Window]:
    """Windows over words of `pieces` pieces each, every one starting halfway through the last.

    Each word is owned by exactly one window. Neighbours divide their overlap in the middle, so a
    predicate sees about a quarter of a window or more on either side.
    """
    before = [0, *accumulate(pieces)]
    start = owned_from = 0
    while True:
        fitting = bisect_right(before, before[start] + max_pieces) - 1
        end = max(start + 1, min(start + max_words, fitting))
        if end == len(pieces):
            yield Window(start, end, range(owned_from, end))
            return
        following = (start + end + 1) // 2
        owned_to = max(owned_from, (following + end) // 2)
        yield Window(start, end, range(owned_from, owned_to))
        start, owned_from = following, owned_to
