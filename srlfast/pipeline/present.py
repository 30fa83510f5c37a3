"""Present: Python objects for single frames, made last and only for a caller who wants them."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import repeat
from typing import Any

import numpy as np

from srlfast.frames import Argument, Document, Frame, Sentence
from srlfast.pipeline.columns import Columns, Parsed
from srlfast.support.arrays import Ints, as_lists, as_tuples, objects
from srlfast.support.collector import without_collecting


def listed(columns: Columns) -> dict[str, list[Any]]:
    return {name: column.tolist() for name, column in columns.items()}


def _instances[T](kind: type[T], /, **columns: Sequence[Any]) -> tuple[T, ...]:
    """Frozen dataclasses, filled a field at a time: three times as fast as calling `kind`."""
    made = tuple(map(object.__new__, repeat(kind, len(next(iter(columns.values()))))))
    for field in fields(kind):  # type: ignore[arg-type]
        deque(map(getattr(kind, field.name).__set__, made, columns[field.name]), maxlen=0)
    return made


@without_collecting()
def sentences(parsed: Parsed) -> tuple[Sentence, ...]:
    split = parsed.split
    arguments = _instances(Argument, **listed(parsed.arguments))
    grouped = as_tuples(arguments, parsed.found.frame_bounds)
    frames = _instances(Frame, **listed(parsed.frames), arguments=grouped)
    return _instances(
        Sentence,
        tokens=as_tuples(tuple(split.words), split.sentence_bounds),
        offsets=as_tuples(_pairs(split.offsets), split.sentence_bounds),
        frames=as_tuples(frames, parsed.sentence_frames),
    )


def _pairs(offsets: Ints) -> tuple[tuple[int, int], ...]:
    """Equal pairs share one tuple. Short texts have few, which spares the garbage collector."""
    distinct, inverse = np.unique(offsets[:, 0] << 32 | offsets[:, 1], return_inverse=True)
    pairs = zip((distinct >> 32).tolist(), (distinct & 0xFFFFFFFF).tolist(), strict=True)
    return tuple(objects(list(pairs))[inverse].tolist())


def documents(parsed: Parsed, ids: Sequence[Any]) -> list[Document]:
    grouped = as_tuples(sentences(parsed), parsed.split.text_bounds)
    return list(map(Document, ids, parsed.split.texts, grouped))


def dicts(columns: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]


@without_collecting()
def sentence_dicts(parsed: Parsed) -> list[list[dict[str, Any]]]:
    """Each text's sentences as `Document.to_dict()` has them, without making the `Document`."""
    split = parsed.split
    columns = listed(parsed.arguments)
    columns["heads"] = list(map(list, columns["heads"]))
    arguments = as_lists(dicts(columns), parsed.found.frame_bounds)
    frames = dicts(listed(parsed.frames) | {"arguments": arguments})
    found: dict[str, Sequence[Any]] = {
        "tokens": as_lists(split.words, split.sentence_bounds),
        "offsets": as_lists(split.offsets.tolist(), split.sentence_bounds),
        "frames": as_lists(frames, parsed.sentence_frames),
    }
    return as_lists(dicts(found), split.text_bounds)
