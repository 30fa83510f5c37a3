"""A sentence without the tokens that are markup, so that `**no** bill` starts with `no`."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from srlfast.frames import Sentence

_MARK = re.compile(r"[*_`~>]+|[*_`]*(?:<[/\w].*|\[.+\]|\]\(.*)|.+>")
_MAYBE = re.compile(r"[*_`~<>\]]")


def without_marks(sentence: "Sentence") -> tuple["Sentence", Sequence[int]]:
    """With the index that each of its tokens had."""
    tokens = sentence.tokens
    if not _MAYBE.search("".join(tokens)):
        return sentence, range(len(tokens))
    used = {frame.predicate for frame in sentence.frames}
    for frame in sentence.frames:
        used.update([frame.start, frame.end - 1])
        used.update(word for a in frame.arguments for word in (a.start, a.end - 1, *a.heads))
    kept = [at for at, token in enumerate(tokens) if at in used or not _MARK.fullmatch(token)]

    def moved(span: Any, **others: Any) -> Any:
        ends = {name: bisect_left(kept, getattr(span, name)) for name in ("start", "end")}
        return replace(span, **ends, **others)

    frames = []
    for frame in sentence.frames:
        arguments = (
            moved(a, heads=tuple(bisect_left(kept, h) for h in a.heads)) for a in frame.arguments
        )
        frames.append(
            moved(frame, predicate=bisect_left(kept, frame.predicate), arguments=tuple(arguments))
        )
    offsets = tuple(sentence.offsets[at] for at in kept)
    return replace(
        sentence, tokens=tuple(tokens[at] for at in kept), offsets=offsets, frames=tuple(frames)
    ), kept
