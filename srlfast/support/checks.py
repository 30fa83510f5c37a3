"""Checks of what callers pass to a `Parser`."""

import operator
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from srlfast.errors import InputError, InputTypeError

MAX_CHARACTERS = 10_000_000


class Passage(NamedTuple):
    """A text to parse, with what the caller wants back beside its result."""

    id: Any
    text: str
    context: Any = None


def shown(value: object) -> str:
    return "None" if value is None else f"{type(value).__name__} {reprlib.repr(value)}"


def as_list(value: Any, place: str, expected: str) -> list[Any]:
    return list(as_iterable(value, place, expected))


def as_iterable(value: Any, place: str, expected: str) -> Iterable[Any]:
    # A data frame would iterate over the names of its columns.
    single = isinstance(value, str | bytes | bytearray | Mapping) or hasattr(value, "columns")
    if single or not isinstance(value, Iterable):
        raise InputTypeError(f"{place}: expected {expected}, got {shown(value)}")
    return value


def check_length(characters: int, place: str, limit: int = MAX_CHARACTERS) -> None:
    if characters > limit:
        raise InputError(
            f"{place}: {characters:,} characters, and the limit is {limit:,}; "
            "divide it into smaller documents"
        )


def checked_text(item: Any, place: str, context: Any = None) -> Passage:
    """From a string, or from a mapping with `text` and perhaps `id`."""
    identifier = None
    if not isinstance(item, str) and isinstance(item, Mapping) and "text" in item:
        identifier, item = item.get("id"), item["text"]
    if not isinstance(item, str):
        remedy = "; decode it first" if isinstance(item, bytes) else ""
        raise InputTypeError(f"{place}: expected a string, got {shown(item)}{remedy}")
    check_length(len(item), place)
    return Passage(identifier, item, context)


def is_one_text(value: Any) -> bool:
    return isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)


def checked_texts(texts: Any, place: str) -> list[Passage]:
    """One text or several, all checked before any work is done."""
    if is_one_text(texts):
        return [checked_text(texts, place)]
    items = as_iterable(texts, place, "a string or a list of strings")
    return [checked_text(item, f"texts[{index}]") for index, item in enumerate(items)]


def checked_sentences(sentences: Any) -> list[list[str]]:
    expected = 'a list of words, as in parse_tokens([["Mia", "left"]])'
    checked = []
    for index, sentence in enumerate(as_iterable(sentences, "sentences", "a list of word lists")):
        words = as_list(sentence, f"sentences[{index}]", expected)
        try:
            check_length(len(" ".join(words)), f"sentences[{index}]")
        except TypeError:
            at, word = next(pair for pair in enumerate(words) if not isinstance(pair[1], str))
            message = f"sentences[{index}][{at}]: expected a string, got {shown(word)}"
            raise InputTypeError(message) from None
        checked.append(words)
    return checked


def checked_predicates(predicates: Any, sentences: list[list[str]]) -> list[list[int]]:
    expected = "a list of word indices for each sentence, as in predicates=[[1]]"
    lists = as_list(predicates, "predicates", expected)
    if len(lists) != len(sentences):
        raise InputError(
            f"predicates: {len(lists)} lists for {len(sentences)} sentences; expected {expected}"
        )
    checked = []
    for index, (given, words) in enumerate(zip(lists, sentences, strict=True)):
        place, positions = f"predicates[{index}]", set()
        for value in as_iterable(given, place, expected):
            if isinstance(value, bool) or not hasattr(value, "__index__"):
                raise InputTypeError(f"{place}: expected a word index, got {shown(value)}")
            if not 0 <= value < len(words):
                raise InputError(
                    f"{place}: {value} is out of range; "
                    f"expected an index from 0 that is below the sentence's {len(words)} words"
                )
            positions.add(operator.index(value))
        checked.append(sorted(positions))
    return checked
