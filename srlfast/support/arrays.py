"""Groups of unequal size in one flat array: group i runs from `bounds[i]` to `bounds[i + 1]`."""

from collections.abc import Collection, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]


def lengths_of(groups: Collection[Sized]) -> Ints:
    return np.fromiter(map(len, groups), np.int64, len(groups))


def objects(values: Collection[Any]) -> Objects:
    """Any values as a one-dimensional array, so that an array of indices can pick from them."""
    return np.fromiter(values, object, len(values))


def bounds_of(counts: NDArray[Any]) -> Ints:
    bounds = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=bounds[1:])
    return bounds


def counts_of(bounds: Ints) -> Ints:
    return bounds[1:] - bounds[:-1]


def owners(bounds: Ints) -> Ints:
    """The group of each element."""
    return np.arange(len(bounds) - 1).repeat(counts_of(bounds))


def group_sums(values: NDArray[Any], bounds: Ints) -> Ints:
    return counts_of(bounds_of(values)[bounds])


def pick_groups(bounds: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The indices of the elements of the `chosen` groups, end to end, and their new bounds."""
    starts = bounds[chosen]
    counts = bounds[chosen + 1] - starts
    picked = bounds_of(counts)
    return (starts - picked[:-1]).repeat(counts) + np.arange(picked[-1]), picked


def _slices(bounds: Ints) -> Iterator[slice]:
    ends = bounds.tolist()
    return map(slice, ends, ends[1:])


def as_lists[T](values: list[T], bounds: Ints) -> list[list[T]]:
    return list(map(values.__getitem__, _slices(bounds)))


def as_tuples[T](values: tuple[T, ...], bounds: Ints) -> list[tuple[T, ...]]:
    return list(map(values.__getitem__, _slices(bounds)))
