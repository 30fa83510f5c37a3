"""Lists whose items complete a stem, as in `The tenant must: (a) pay the rent; (b) clean`.

The stem and its items are one sentence. The network reads each item straight after its stem.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from srlfast.text.lines import BREAKS, BULLETS
from srlfast.text.tokens import Pass, Tokens

_NUMBER = r"(?:\d{1,2}(?:\.\d{1,2}){0,3}|[A-Za-z]|[ivx]{2,4})"
_MARKER = re.compile(
    rf"([{BULLETS}]|\({_NUMBER}\)|(?:[-*+–]|{_NUMBER}[.)]|\d{{1,2}}(?:\.\d{{1,2}}){{1,3}})(?=\s))"
)
STEM_END = re.compile(rf"[:—–]-?\s++{_MARKER.pattern}")
_MODALS = frozenset("can cannot could may might must shall should will would".split())
_OPEN_ENDS = _MODALS.union(
    "also and are be been by either for from has have if in include includes including is not n't "
    "of on or that to unless was were when where whether which who with".split()
)
_COMPLETE = frozenset(["below", "following", "follows", "these"])
_JOINTS = frozenset([";", ",", "and", "or", "."])
_MAX_STEM, _MAX_DEPTH = 60, 4


class StemList(NamedTuple):
    words: range
    passes: list[Pass]
    read: dict[int, str]  # for the colons and the markers


class _Item(NamedTuple):
    marker: range
    end: int
    style: str


def _marker(text: str, tokens: Tokens, at: int) -> _Item | None:
    """At the start of a line, or in brackets after a colon or between two items."""
    words, offsets = tokens
    match = _MARKER.match(text, offsets[at][0]) if at < len(words) else None
    if not match:
        return None
    on_new_line = any(char in BREAKS for char in text[offsets[at - 1][1] : offsets[at][0]])
    is_inline = match[1][-1] == ")" and (words[at - 1] in _JOINTS or words[at - 1] in ":-—–")
    if not (on_new_line or is_inline):
        return None
    end = at + sum(start < match.end(1) for start, _ in offsets[at : at + 8])
    style = re.sub(r"\d+", "1", re.sub("[a-z]", "a", re.sub(r"\b[ivx]+\b", "I", match[1])))
    return _Item(range(at, end), end, style) if end < len(words) else None


def _items(text: str, tokens: Tokens, at: int, starts: set[int]) -> Iterator[_Item]:
    """Up to the first sentence that starts with no marker."""
    item = _marker(text, tokens, at)
    while item:
        at, following = item.end + 1, None
        while at < len(tokens.words):
            if (following := _marker(text, tokens, at)) or at in starts:
                break
            at += 1
        yield item._replace(end=at)
        item = following


def _completes(stem: Sequence[str], item: Sequence[str]) -> bool:
    lowered = [word.lower() for word in stem]
    if not stem or _COMPLETE.intersection(lowered[-4:]):
        return False
    # After `are`, an item with a capital may be a sentence of its own.
    if lowered[-1] in (_OPEN_ENDS if item[0].islower() else (*_MODALS, "not", "to")):
        return True
    return item[0].islower() and (
        item[0] in ("to", "that")
        or item[-1] in (";", "and", "or")
        or not _MODALS.isdisjoint(lowered)
    )


def _read_with_stem(words: Sequence[str], stem: range, items: Sequence[_Item]) -> StemList:
    read, passes = dict.fromkeys(range(stem.stop, items[0].marker.start), ""), []
    stems = [(list(stem[-_MAX_STEM:]), items[0].style)]  # each with the style of its items
    for item, following in zip(items, [*items[1:], None], strict=True):
        read |= dict.fromkeys(item.marker, "")
        if words[item.marker.start - 1] not in _JOINTS and item.marker.start - 1 not in read:
            read[item.marker.start] = ","
        styles = [style for _, style in stems]
        del stems[styles.index(item.style) + 1 if item.style in styles else len(stems) :]
        own = list(range(item.marker.stop, item.end))
        while following and len(own) > 1 and words[own[-1]] in _JOINTS:
            own.pop()
        passes.append(Pass(stems[-1][0] + own, range(item.marker.start, item.end)))
        if following and words[own[-1]] in ":—–" and len(stems) < _MAX_DEPTH:
            read[own[-1]] = ""
            stems.append((stems[-1][0] + own[-_MAX_STEM:], following.style))
    whole = range(stem.start, items[-1].end)
    return StemList(
        whole, [Pass(list(whole), range(stem.start, items[0].marker.start)), *passes], read
    )


def find_lists(text: str, tokens: Tokens, starts: Sequence[int]) -> Iterator[StemList]:
    """`starts` has the first word of each sentence, as if there were no lists."""
    words, done, firsts = tokens.words, 0, set(starts)
    for match in STEM_END.finditer(text):
        colon = bisect_right(tokens.offsets, (match.start(), match.start() + 1)) - 1
        if colon < done or words[colon] != match[0][0]:
            continue
        stem = range(max(done, starts[bisect_right(starts, colon) - 1]), colon)
        items = _items(text, tokens, bisect_left(tokens.offsets, (match.start(1), 0)), firsts)
        first, last_words = next(items, None), words[max(stem.start, colon - _MAX_STEM) : colon]
        if first and _completes(last_words, words[first.marker.stop : first.end]):
            found = _read_with_stem(words, stem, [first, *items])
            done = found.words.stop
            yield found
