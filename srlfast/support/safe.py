"""Keeping users' text as text, where a terminal or a spreadsheet would act on it."""

import re

# Control characters, the marks that reverse the direction of text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DELIMITING = re.compile('[,;|"\t\r\n]')


def _escaped(match: re.Match[str]) -> str:
    return " " if match[0] in "\t\n\r" else ascii(match[0])[1:-1]


def printable(text: str) -> str:
    """One line, with what a terminal would obey written as an escape such as `\\x1b`."""
    return _UNPRINTABLE.sub(_escaped, text)


def encodable(text: str) -> str:
    """Lone surrogates have no UTF-8. Each becomes one U+FFFD, so offsets hold."""
    return _SURROGATE.sub("\ufffd", text)


def spreadsheet_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe, and escapes are spelt.

    It is quoted if it holds any delimiter, since a spreadsheet may split at another than ours.
    """
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = "'" + text
    text = _CONTROL.sub(_escaped, text)
    return '"' + text.replace('"', '""') + '"' if _DELIMITING.search(text) else text
