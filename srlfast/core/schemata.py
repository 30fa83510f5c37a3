"""Zhou et al.'s four ways of writing spans as edges from a predicate to words (section 3.1)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from srlfast.support.arrays import Ints

NO_EDGE = -1


class Schema(NamedTuple):
    """The tag of a one-word span, and of the first, inner and last words of a longer one."""

    single: str
    first: str
    inner: str | None  # None: inner words get no edge
    last: str

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(tag for tag in self if tag))

    def edges(self, start: int, end: int) -> Iterator[tuple[int, str]]:
        """Yield (word, tag) for the span from `start` to the exclusive `end`."""
        if end - start == 1:
            yield start, self.single
            return
        yield start, self.first
        if self.inner:
            yield from ((word, self.inner) for word in range(start + 1, end - 1))
        yield end - 1, self.last

    def label(self, role: int, tag: str | None) -> int:
        """The network's label number for a role's number and a tag."""
        return role * len(self.tags) + self.tags.index(tag) if tag else NO_EDGE

    def table(self, roles: int) -> Ints:
        """[roles, 4]: each role's labels as single, first, inner and last word."""
        labels = [[self.label(role, tag) for tag in self] for role in range(roles)]
        return np.array(labels, np.int64).reshape(roles, 4)


SCHEMATA = {
    "BES": Schema("S", "B", None, "E"),
    "BE": Schema("B", "B", None, "E"),
    "BIES": Schema("S", "B", "I", "E"),
    "BII": Schema("B", "B", "I", "I"),
}
