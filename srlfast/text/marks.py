"""Marks that are not prose, which the model never sees: tags, emphasis, footnotes, mail quotes."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from srlfast.support.arrays import Ints

IsWord = Callable[[str, str], bool]  # whether two halves that a line end parts are one word
Edit = tuple[int, int, str]  # start, end, and what is read in their place

_BLOCKS = frozenset(
    "article aside blockquote body dd div dl dt figcaption figure footer form h1 h2 h3 h4 h5 h6 "
    "head header hr html li main nav ol p pre section table tbody td th thead title tr ul".split()
)
_INLINE = frozenset(
    "a abbr b br cite code em font i img link meta small span strong sub sup u wbr".split()
)

# Each choice is bounded or stops at the next of its kind, so the time is linear in any text.
_MARKUP = re.compile(
    r"""
      <(?i:(?P<code>script|style)\b[^<>]{0,999}+>(?=[^<]{0,999}?[\n;{])
        (?:[^<]|<(?!/?(?P=code)))*+</(?P=code)>)
    | <!--(?:[^<-]|<(?!!--)|-(?!->))*+--> | <[!?](?i:doctype|xml)[^<>]{0,999}+>
    | <(?<=[.,;:!?"”)]<)sup\b[^<>]{0,200}+>(?:[^<]|<(?!/?sup)){0,400}+</sup>
    | </?(?P<tag>[A-Za-z][\w:-]{0,30}+)(?:\s(?=[^<>=]{0,60}+=)[^<>]{0,2000}+|\s?/?)>
    | &(?P<entity>\#\d{1,7}|\#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8}\d?);
    | \[(?P<note>(?:(?<=[^\s(\[]\[)|(?<=[.,;:!?"”)\]]\ \[))
        (?:\d{1,3}(?:\ ?[,–-]\ ?\d{1,3}){0,9}|[a-z]
          |(?:note|nb)\ \d+|\^\w{1,20}|edit|[a-z]{3,13}\ needed|wh\w{1,3}\?
          |(?<=[.\]]\[)[a-z][a-z\ ?]{3,30})
      )\](?![a-z(])(?::\s?\d{1,4}(?:[–-]\d{1,4})?(?=\s[A-Z]))?
    | (?<=[a-z]{4}\.)(?:\(\d\d?\)|\d\d?|\*)(?=\s[A-Z])
    | (?P<raised>(?<=[.,;:!?"”)])[¹²³⁰⁴-⁹†‡]++)
    """,
    re.VERBOSE,
)
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:-]{0,30}+)>")
_EMPHASIS = re.compile(
    r"([*_`~])(?<![\w*`~].)(\1{0,2}+)"
    r"(?=[^\s*_`](?:(?:(?!\n\n|\1\2\W).){0,300}?(?<=\S))(\1\2)(?!\w))",
    re.DOTALL,
)
_LINK = re.compile(
    r"\[(?=[^\[\]]{0,300}+(\]\((?:https?:|www\.|[/.#]|[\w-]++[./])"
    r"(?:[^\s()]|\([^\s()]*+\)){0,2000}+(?: \"[^\"]{0,200}\")?\)))"
)
_QUOTED = re.compile(
    r"(?<![^\n\r])[ \t]{0,8}+(?:>(?![\d=$.])[ \t]?+|\|(?: |(?=[\r\n]))(?![^|\r\n]*+\|))++"
)
_RETWEET = re.compile(r"(?<![^\n\r])\s?(?:[RM]T @\w{1,30}+:? )++")
_BROKEN = re.compile(
    r"[-‐\u00ad](?<=[A-Za-z].)[ \t]?(?:\r\r?\n|[\r\n]){1,2}+[ \t>]{0,30}+"
    r"(?=([a-z]{1,40}+|[A-Z]{2,40}+)\S{0,40}+( ?))"
)
_LINE_REST, _BREAK = re.compile(r"[^\r\n]*+(\r*+\n|\r?)"), re.compile(r"[\r\n]")
_BLANK = re.compile(r"\s*")
_LAST_WORD = re.compile(r"[A-Za-z]*+")
_MAYBE = re.compile(r"[<&\[*_`~>|@\r\n¹²³⁰⁴-⁹†‡]")
_MAYBE_NUMBERED = re.compile(r"\.[\d(](?<=[a-z]..)")


class Prose(NamedTuple):
    """A text as it is read, with where each of its characters starts and ends in the given one."""

    text: str
    starts: Ints
    ends: Ints


def _markup(text: str) -> Iterator[Edit]:
    closed = {name.lower() for name in _CLOSING_TAG.findall(text)} - {"script"}
    for mark in _MARKUP.finditer(text):
        tag, read = (mark["tag"] or "").lower(), " "
        if mark["entity"]:
            read = html.unescape(mark[0])
        elif tag in _BLOCKS or tag == "br":
            read = "\n" if tag == "br" else "\n\n•" if mark[0][:3].lower() == "<li" else "\n\n"
        elif tag:
            read = "" if tag in _INLINE else " " if tag in closed else mark[0]
        if len(read) < len(mark[0]) and not (mark["entity"] and len(read) > 1):
            yield *mark.span(), read


def _markdown(text: str) -> Iterator[Edit]:
    for mark in _EMPHASIS.finditer(text):
        if mark[0] != "~":
            yield from ((*mark.span(), ""), (*mark.span(3), ""))
    for mark in _LINK.finditer(text):
        start = mark.start() - (text[mark.start() - 1 : mark.start()] == "!")
        yield from ((start, mark.end(), ""), (*mark.span(1), ""))


def _quotes(text: str) -> Iterator[Edit]:
    """Where the depth of quoting changes, so does the speaker, and a paragraph ends."""
    lines = list(_QUOTED.finditer(text)) if ">" in text or "|" in text else []
    for mark, following in zip(lines, [*lines[1:], None], strict=False):
        yield *mark.span(), ""
        end = _LINE_REST.match(text, mark.end())
        assert end
        depths = {one[0].count(">") for one in (mark, following) if one}
        if end[1] and not (
            following and len(depths) == 1 and _BLANK.fullmatch(text, end.end(), following.start())
        ):
            yield *end.span(1), "\n\n\n"
    if "T @" in text:
        yield from ((*mark.span(), "") for mark in _RETWEET.finditer(text))


def _broken_words(text: str, is_word: IsWord) -> Iterator[Edit]:
    """The line end moves to after the word, which loses its hyphen unless it is `well-known`."""
    for mark in _BROKEN.finditer(text):
        first = _LAST_WORD.match(text[max(0, mark.start() - 40) : mark.start()][::-1])
        assert first
        if mark[1] not in ("and", "or", "to") or is_word(
            first[0][::-1], mark[1]
        ):  # `pre- and post-`
            alike = first[0][0].isupper() == mark[1][0].isupper() or len(first[0]) == 1
            joined = mark[0][0] == "\u00ad" or (alike and is_word(first[0][::-1], mark[1]))
            yield mark.start() + (not joined), mark.end(), ""
            if mark[2]:
                yield *mark.span(2), "".join(_BREAK.findall(mark[0]))


def without_marks(text: str, is_word: IsWord) -> Prose | None:
    """None if the text has no marks."""
    if not (_MAYBE.search(text) or _MAYBE_NUMBERED.search(text)):
        return None
    edits = sorted(
        [*_markup(text), *_markdown(text), *_quotes(text), *_broken_words(text, is_word)]
    )
    if not edits:
        return None
    parts: list[str] = []
    starts: list[Iterable[int]] = []
    ends: list[Iterable[int]] = []
    at = 0
    for start, end, read in [*edits, (len(text), len(text), "")]:
        if start >= at:  # of two that overlap, the first counts
            parts += text[at:start], read
            starts += range(at, start), [start] * len(read)
            ends += range(at + 1, start + 1), [end] * len(read)
            at = end
    places = (np.fromiter(chain.from_iterable(side), np.int64) for side in (starts, ends))
    return Prose("".join(parts), *places)
