"""Which line breaks end a sentence, and which are mere wrapping."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from srlfast.text.tokens import Tokens
from srlfast.text.word_lists import OPENERS, TITLES

BREAKS = "\n\r\v\f\x85\u2028\u2029"
BULLETS = "•·◦▪‣●○■□➢►\uf0a7\uf0b7"  # the last two are Word's
_UNFINISHED = frozenset(
    ", ( - a an and as at but by for from her his in is its of on or our that the their to was "
    "were with".split()
)
_LINE = re.compile(f"[^{BREAKS}]*+(?:\r\n|.|$)", re.DOTALL)
_ITEM = re.compile(
    rf"\s*(?:[{BULLETS}]|(?:[-*+–]|#{{1,6}}|(\(?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)]))\s)"
)
_MIN_WRAP, _MAX_WRAP = 30, 132
Line = re.Match[str]


def _runs_on(above: Line, line: Line) -> bool:
    """Whether a sentence plainly goes on from one line to the next."""
    return (
        (above[0].rstrip()[-1].isalnum() or above[0].rstrip()[-1] == ",")
        and line[0].lstrip()[0].islower()
        and not _ITEM.match(line[0])
    )


def _paragraphs(text: str) -> list[list[Line]]:
    """In text that has a blank line after every line, as `\\r\\r\\n` gives, it takes two."""
    lines = [(at, line) for at, line in enumerate(_LINE.finditer(text)) if line[0].strip()]
    gaps = [(b - a, _runs_on(above, line)) for (a, above), (b, line) in pairwise(lines)]
    doubled = [runs_on for gap, runs_on in gaps if gap == 2]
    is_doubled = all(gap > 1 for gap, _ in gaps) and sum(doubled) >= max(2, 0.3 * len(doubled))
    if is_doubled:
        widths = [len(line[0]) for _, line in lines]
        full = [width for width, (_, runs_on) in zip(widths, gaps, strict=False) if runs_on]
        is_doubled = 0.7 * max(widths) <= median(full) <= _MAX_WRAP
    step = 2 if is_doubled or "\r\r\n" in text else 1
    paragraphs: list[list[Line]] = []
    for (_, line), (gap, _) in zip(lines, [(step + 1, False), *gaps], strict=False):
        if gap > step:
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def starts_after_lines(text: str, tokens: Tokens) -> Iterator[int]:
    paragraphs = _paragraphs(text)
    pairs = [pair for lines in paragraphs for pair in pairwise(lines)]
    # Lines that a sentence plainly runs on from show the width at which the text was wrapped.
    full = [len(above[0].rstrip()) for above, line in pairs if _runs_on(above, line)]
    usual = median(full) if full and 4 * len(full) >= len(pairs) else None
    for lines in paragraphs:
        yield bisect_left(tokens.offsets, (lines[0].start(), 0))
        yield from _inside_paragraph(lines, tokens, usual)


def _inside_paragraph(lines: Sequence[Line], tokens: Tokens, usual: float | None) -> Iterator[int]:
    width = max(len(line[0].rstrip()) for line in lines)
    in_list = False
    for above, line in pairwise(lines):
        in_list = in_list or bool(_ITEM.match(above[0]))
        first = bisect_left(tokens.offsets, (line.start(), 0))
        if not 0 < first < len(tokens.words):
            continue
        before, word = tokens.words[first - 1], tokens.words[first]
        # A wrapped line is broken only because the next word did not fit.
        filled = len(above[0].rstrip()) + 1 + len(line[0].split(None, 1)[0])
        wrapped = _MIN_WRAP <= width <= _MAX_WRAP and filled >= 0.8 * width
        surely = usual is not None and usual <= _MAX_WRAP and filled >= 0.8 * usual
        if item := _ITEM.match(line[0]):
            is_dash = surely and item[0].strip() in "-–" and before[-1].isalpha() and not in_list
            if not (is_dash or (item[1] and (wrapped or surely) and before in _UNFINISHED)):
                yield first  # but not in "...at the age of\n25. He"
        elif before in _UNFINISHED or (before[-1] == "." and before[:-1] in TITLES):
            continue
        elif (
            above[0][0] == "#"
            or not (wrapped or surely or word[0].islower())
            or (word in OPENERS and word != "I" and not (surely and before == ":"))
        ):
            yield first
