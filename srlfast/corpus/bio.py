"""Spans as one tag for each word: `B-ARG0`, `I-ARG0`, `O`."""

from collections.abc import Iterable

from srlfast.core.propositions import Span


def flattened(spans: Iterable[Span]) -> list[Span]:
    """In text order. Of spans that overlap, the one that starts first stays."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def to_tags(spans: Iterable[Span], length: int) -> list[str]:
    tags = ["O"] * length
    for start, end, role, _ in flattened(spans):
        tags[start:end] = [f"B-{role}"] + [f"I-{role}"] * (end - start - 1)
    return tags


class TagError(ValueError):
    def __init__(self, word: int, tag: str) -> None:
        super().__init__(f'"{tag}" continues no span; start each span with B- or S- and its role')
        self.word = word


def from_tags(tagged: Iterable[tuple[int, str]]) -> list[Span]:
    """Read (word, tag) pairs in order. A span runs from `B-` or `S-` to its last `I-` or `E-`.

    Words that have no pair are skipped, so this also reads the graphs that tag boundaries only.
    """
    spans: list[Span] = []
    open_role = None
    for word, tag in tagged:
        prefix, _, role = tag.partition("-")
        if prefix in ("B", "S") and role:
            spans.append(Span(word, word + 1, role))
        elif prefix in ("I", "E") and role == open_role:
            spans[-1] = spans[-1]._replace(end=word + 1)
        elif tag != "O":
            raise TagError(word, tag)
        open_role = role if prefix in ("B", "I") else None
    return spans
