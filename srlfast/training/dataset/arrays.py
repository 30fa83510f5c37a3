"""Training sentences and their labels as flat arrays, in memory or memory-mapped."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from srlfast.support.arrays import Bools, Ints, bounds_of, counts_of, owners, pick_groups

Records = NDArray[np.void]
UNKNOWN = -1

# Word indices count from 0 within a sentence. A parent counts from 1, with 0 for Root.
WORD = np.dtype([("token", "i4"), ("parent", "i2"), ("relation", "i1"), ("conjunct", "i1")])
PREDICATE = np.dtype([("word", "i2"), ("kind", "i2"), ("score", "f4"), ("roleset", "i4")])
# An edge and one of its labels. The weight is p(edge) p(label | edge), which is 1 for gold.
LINK = np.dtype([("predicate", "i2"), ("word", "i2"), ("label", "i2"), ("weight", "f2")])
# The targets of a span graph, and constituents. `last` is inclusive.
SPAN = np.dtype([("predicate", "i2"), ("first", "i2"), ("last", "i2"), ("role", "i2")])
BRACKET = np.dtype([("first", "i2"), ("last", "i2"), ("category", "i2")])


def make_records(dtype: np.dtype[np.void], count: int, **fields: Any) -> Records:
    """`count` records. A field that is missing from `fields` is `UNKNOWN`."""
    records = np.full(count, UNKNOWN, dtype)
    for name, values in fields.items():
        records[name] = values
    return records


class Ragged(NamedTuple):
    """Sentence i has `records[offsets[i] : offsets[i + 1]]`."""

    offsets: Ints
    records: Records

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[Any]], dtype: np.dtype[np.void]) -> "Ragged":
        records = np.array([record for records in lists for record in records], dtype)
        return cls(bounds_of(np.array(list(map(len, lists)), np.int64)), records)

    @classmethod
    def from_sentence_indices(cls, indices: Ints, records: Records, count: int) -> "Ragged":
        """Group `records` into `count` sentences by their sentence `indices`, in stable order."""
        offsets = bounds_of(np.bincount(indices, minlength=count))
        return cls(offsets, records[np.argsort(indices, kind="stable")])

    @property
    def counts(self) -> Ints:
        return counts_of(self.offsets)

    @property
    def sentence_indices(self) -> Ints:
        return owners(self.offsets)

    def select_sentences(self, indices: Ints) -> "Ragged":
        record_indices, offsets = pick_groups(self.offsets, indices)
        return Ragged(offsets, self.records.take(record_indices))

    def filter_records(self, keep_mask: Bools) -> "Ragged":
        return Ragged(bounds_of(keep_mask)[self.offsets], self.records[keep_mask])

    def merge_records(self, other: "Ragged") -> "Ragged":
        """Each sentence's own records, followed by those that it has in `other`."""
        indices = np.concatenate([self.sentence_indices, other.sentence_indices])
        records = np.concatenate([self.records, other.records])
        return Ragged.from_sentence_indices(indices, records, len(self.offsets) - 1)


class Dataset(NamedTuple):
    is_partial: Bools  # [sentences]: whether words outside `predicates` may be predicates too
    words: Ragged
    predicates: Ragged
    links: Ragged
    spans: Ragged
    brackets: Ragged

    @classmethod
    def from_words(cls, words: Ragged, is_partial: bool) -> "Dataset":
        """Sentences without predicates or constituents."""
        offsets = np.zeros_like(words.offsets)
        empty = (Ragged(offsets, make_records(dtype, 0)) for dtype in _DTYPES[1:])
        return cls(np.full(len(offsets) - 1, is_partial), words, *empty)

    @property
    def sentence_count(self) -> int:
        return len(self.is_partial)

    @property
    def groups(self) -> tuple[Ragged, ...]:
        return self[1:]

    def select_sentences(self, indices: Ints) -> "Dataset":
        groups = (group.select_sentences(indices) for group in self.groups)
        return Dataset(self.is_partial[indices], *groups)


_DTYPES = WORD, PREDICATE, LINK, SPAN, BRACKET


def write_dataset(parts: Iterable[Dataset], directory: Path) -> Dataset:
    """Append `parts` to one file for each group, and return their concatenation, memory-mapped."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"{name}.bin" for name in Dataset._fields[1:]]
    partial_masks, counts = [], []
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for part in parts:
            partial_masks.append(part.is_partial)
            counts.append([group.counts for group in part.groups])
            for group, file in zip(part.groups, files, strict=True):
                file.write(group.records.tobytes())
    groups = []
    for path, dtype, group_counts in zip(paths, _DTYPES, zip(*counts, strict=True), strict=True):
        offsets = bounds_of(np.concatenate(group_counts))
        # An empty file cannot be mapped.
        records = np.asarray(np.memmap(path, dtype, "r")) if offsets[-1] else make_records(dtype, 0)
        groups.append(Ragged(offsets, records))
    return Dataset(np.concatenate(partial_masks), *groups)
