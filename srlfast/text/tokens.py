"""The words of a sentence or a text."""

from collections.abc import Sequence
from typing import NamedTuple

Offsets = Sequence[tuple[int, int]]


class Tokens(NamedTuple):
    words: Sequence[str]
    offsets: Offsets


class Pass(NamedTuple):
    """Words that the network reads together, and those of them that it answers for."""

    words: list[int]
    owned: range
