"""Runtimes that stand in for a real one while it is measured. Each runs on the calling thread."""

import numpy as np

from srlfast.core.spec import Inputs, Rows
from srlfast.runtime import Runtime
from srlfast.runtime.buckets import count_bucket, length_bucket


class _OneThread:
    workers = 1

    def __init__(self, inner: Runtime) -> None:
        self._inner, self.placement, self.batch_tokens = inner, inner.placement, inner.batch_tokens


class Counted(_OneThread):
    """Counts the encoder's positions, without and with their padding."""

    real = padded = 0

    def run(self, inputs: Inputs) -> Rows:
        positions = inputs.get("piece_mask", inputs["marks"])
        count, length = positions.shape
        if self.placement.bucketed:
            count, length = count_bucket(count), length_bucket(length)
        self.real += int(np.count_nonzero(positions))
        self.padded += count * length
        return self._inner.run(inputs)


class Replayed(_OneThread):
    """Answers a batch that it has seen before from memory."""

    def __init__(self, inner: Runtime) -> None:
        super().__init__(inner)
        self._answers: dict[tuple[bytes, ...], Rows] = {}

    def run(self, inputs: Inputs) -> Rows:
        key = tuple(array.tobytes() for array in inputs.values())
        if key not in self._answers:
            self._answers[key] = self._inner.run(inputs)
        return self._answers[key]
