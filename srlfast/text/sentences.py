"""Where sentences end: at final punctuation, and at line breaks that are not mere wrapping."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from srlfast.text.lines import BREAKS, starts_after_lines
from srlfast.text.tokens import Offsets, Tokens
from srlfast.text.word_lists import LETTERED, OPENERS, STARTERS, TITLES
from srlfast.text.words import find_words

_SAID = re.compile(
    "said|says|wrote|(?:add|answer|ask|bark|begg?|bellow|call|cheer|chant|cri|declar|demand|enquir"
    "|exclaim|gasp|growl|hiss|holler|inquir|insist|jok|laugh|mutter|order|plead|protest|quipp?"
    "|repeat|repli|roar|scream|shout|shriek|snapp?|sobb?|tweet|urg|wail|warn|whisper|wonder|yell)"
    "(?:ed|e?s)"
)
_PRONOUNS = frozenset("He She It They We You Then".split())
_ADVERB = re.compile(r"\w+ly|Earlier|Last|Later|Next|Once|Today|Yesterday")
_CLOSERS = frozenset(['"', "'", "''", "”", "’", "»", ")", "]"])
_STOPS = ".!?…。"
_NUMBERING = re.compile(r"\d{1,2}(\.\d{1,2})*|[a-z]|[IVX]{1,4}|[ivx]{1,4}")
_SMILEY = re.compile("[:;=]-?[()DP]+")
_STOP = re.compile(f"[{_STOPS}](?![.!?…])|{_SMILEY.pattern}")
_STOP_OR_BREAK = re.compile(f"[{_STOPS}{BREAKS}]|{_SMILEY.pattern}")


def split_sentences(text: str) -> list[Tokens]:
    """The words of each sentence, with their offsets in `text`."""
    return group_sentences(text, list(zip(*find_words([text])[1].T.tolist(), strict=True)))


def group_sentences(text: str, offsets: Offsets) -> list[Tokens]:
    words = [text[start:end] for start, end in offsets]
    starts = sentence_starts(text, Tokens(words, offsets))
    return [Tokens(words[a:b], offsets[a:b]) for a, b in pairwise([*starts, len(words)])]


def may_divide(text: str, last_word: int) -> bool:
    """False if nothing before the offset `last_word` could end a sentence."""
    return _STOP_OR_BREAK.search(text, 0, last_word) is not None


def sentence_starts(text: str, tokens: Tokens) -> list[int]:
    """The index of each sentence's first word, for any splitting of `text` into words."""
    starts = {0, *_after_stops(text, tokens), *starts_after_lines(text, tokens)}
    return sorted(start for start in starts if start < len(tokens.words))


def _after_stops(text: str, tokens: Tokens) -> Iterator[int]:
    words, offsets = tokens
    for stop in _STOP.finditer(text):
        following = bisect_left(offsets, (stop.end(), 0))
        last = following - 1
        if last < 0 or offsets[last][1] != stop.end():
            continue
        while (
            following < len(words)
            and words[following] in _CLOSERS
            and offsets[following][0] == offsets[following - 1][1]
        ):
            following += 1
        if following < len(words) and _ends_sentence(text, tokens, last, following):
            yield following


def _ends_sentence(text: str, tokens: Tokens, last: int, following: int) -> bool:
    words, offsets = tokens
    stop, word = words[last], words[following]
    if word in (",", ";", ":") or word[0] in ".!?" or _SMILEY.fullmatch(word):
        return False
    if _SMILEY.fullmatch(stop):
        return word[0].isupper() or words[max(0, last - 1)][-1] in _STOPS
    if offsets[following][0] == offsets[following - 1][1] and stop != "。":
        return word in OPENERS and stop in ".!?"  # "...it ended.Then"
    at = following + (word in ('"', "“", "‘", "(") and following + 1 < len(words))
    word = words[at]
    if stop[0].isalnum():
        return _after_abbreviation(words, last, at)
    if stop.startswith(("..", "…")):
        return word[0].isupper()
    if following > last + 1:  # "Go!" she said.
        speaker = stop != "." and _names_speaker(words[following : following + 5])
        return not (word[0].islower() or speaker)
    if stop in "!?" and words[following] == "(" and word[0].isdigit():  # `Help! (1965)`
        return False
    return not (stop == "." and last and _is_label(text, tokens, last - 1, word))


def _is_label(text: str, tokens: Tokens, at: int, following: str) -> bool:
    """Whether the word before a full stop numbers an item, or is short for something."""
    words, offsets = tokens
    word, line = words[at], text[max(0, offsets[at][0] - 8) : offsets[at][0]].rstrip(" \t")
    if _NUMBERING.fullmatch(word) and (not at or line.endswith(("\n", "\r"))):
        return True
    if len(word) <= 2 and word.isdecimal() and line.endswith((".", ":")):  # `Do this: 1. Wait.`
        stands_alone = offsets[at - 1][1] < offsets[at][0] and len(words[at - 1]) == 1
        return stands_alone and (word == "1" or line.endswith("."))
    if following[0].isdigit() and word.lower() in ("no", "nos", "p", "art", "fig", "ch", "tel"):
        return True
    is_short = word.isalpha() and word.islower() and len(word) <= 3 and word not in STARTERS
    before = words[at - 1] if at else ""  # `(b. May 1949; div. 1964)`
    return is_short and (before == "(" or (before in (";", ",") and following[0].isdigit()))


def _after_abbreviation(words: Sequence[str], last: int, at: int) -> bool:
    """Whether the word at `at` starts a sentence."""
    stop, before, word = words[last], words[last - 1] if last else "", words[at]
    if stop[:-1] in TITLES or stop in ("e.g.", "i.e.", "v.", "E.g.") or not word[0].isupper():
        return False
    if len(stop) == 2:  # an initial, unless it is as in `vitamin D`
        if before.lower() in LETTERED and before.islower() and len(word.rstrip(".")) > 1:
            return True
        if word in ("A", "I") or before[-1:] in ("", "."):
            return word in OPENERS and len(word) > 1
    after_article = before.lower() in ("a", "an") or not last
    in_name = after_article or ("." in stop[:-1] and _goes_on_as_name(words[at : at + 3]))
    return word in OPENERS or (word.istitle() and word.lower() in STARTERS and not in_name)


def _goes_on_as_name(words: Sequence[str]) -> bool:
    """As after the initials of `U.N. Security Council`, `P.O. Box 9` or `U.S. Fish and Game`."""
    if _ADVERB.fullmatch(words[0]):
        return False
    word = next((word for word in words[1:] if word not in ("and", "&")), "I")
    return word != "I" and (word[0].isupper() or words[0] == "Box")


def _names_speaker(words: Sequence[str]) -> bool:
    """Whether they start as in `Tom yelled.` or `Mr. Oak asked her`."""
    for at, word in enumerate(words):
        if at and _SAID.fullmatch(word):
            return True
        if word in _PRONOUNS or not (word[0].isupper() or words[0] in ("The", "A", "His", "Her")):
            break
    return False
