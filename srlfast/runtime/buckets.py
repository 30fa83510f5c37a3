"""Padding batches to a few fixed shapes, since a CUDA graph replays only the shape it recorded."""

import numpy as np

from srlfast.core.spec import UNDECIDED, Inputs
from srlfast.support.arrays import Ints

_MOST_PADDED = 1.2  # times a batch's real positions
_FEW_POSITIONS = 256  # of padding, which cost less than starting another batch


def count_bucket(count: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24, ..."""
    power = 1 << (count - 1).bit_length()
    return power * 3 // 4 if count <= power * 3 // 4 else power


def length_bucket(length: int) -> int:
    """The next of 8, 12, 16, ... 32, 40, 48, 56, 64, 80, ...: four to each doubling."""
    step = 1 << max(2, (length - 1).bit_length() - 3)
    return max(8, -(-length // step) * step)


def plan_buckets(sizes: Ints, budget: int) -> list[Ints]:
    """As `plan_batches`, with each batch the largest bucket that its sentences nearly fill."""
    order = np.argsort(-sizes, kind="stable")
    batches, start = [], 0
    while start < len(order):
        length = length_bucket(int(sizes[order[start]]))
        real = sizes[order[start : start + budget // length + 1]].cumsum()
        count, larger = 1, 2
        while count < len(real) and larger * length <= budget:
            filled = int(real[min(larger, len(real)) - 1])
            if larger * length > max(_MOST_PADDED * filled, filled + _FEW_POSITIONS):
                break
            count, larger = larger, count_bucket(larger + 1)
        batches.append(order[start : start + count])
        start += count
    return batches


def pad_to_bucket(inputs: Inputs, max_size: int) -> Inputs:
    """Words and pieces share one bucket, which keeps the number of shapes small."""
    batch = len(inputs["marks"])
    longest = max(array.shape[1] for array in inputs.values())
    length = max(longest, min(length_bucket(longest), max_size))
    padded = {}
    for name, array in inputs.items():
        padded[name] = np.zeros((count_bucket(batch), length, *array.shape[2:]), array.dtype)
        padded[name][:batch, : array.shape[1]] = array
    # A filler sentence is Root alone: with no position at all, attention would divide by zero.
    padded["marks"][batch:, 0] = UNDECIDED
    if "piece_mask" in padded:
        padded["piece_mask"][batch:, 0] = 1
    return padded
