"""Going on with smaller batches when the device runs out of memory."""

import os
import warnings
from typing import Any

import numpy as np

from srlfast.core.spec import Inputs, Rows
from srlfast.errors import DeviceError
from srlfast.runtime import Runtime


class HalvingRuntime:
    def __init__(self, inner: Runtime) -> None:
        self._inner, self._process = inner, os.getpid()
        self._too_large = np.inf  # the fewest positions that have failed so far
        self.placement, self.workers = inner.placement, inner.workers
        self.batch_tokens = inner.batch_tokens

    def run(self, inputs: Inputs) -> Rows:
        if self._process != os.getpid() and self.placement.device != "cpu":
            raise DeviceError("CUDA does not survive fork; start the processes with spawn")
        batch, n = inputs["marks"].shape
        if batch == 1 or batch * n < self._too_large:
            try:
                return self._inner.run(inputs)
            except MemoryError:
                if batch == 1:
                    raise DeviceError(
                        f"{self.placement.device} has no memory for one sentence of {n - 1} "
                        "words; free some, or use device='cpu'"
                    ) from None
            # Outside the handler, whose traceback would keep the failed batch's tensors alive.
            self._too_large = min(self._too_large, batch * n)
            warnings.warn(f"{self.placement.device} ran out of memory; halving", stacklevel=1)
        half = batch // 2
        first = self.run({name: array[:half] for name, array in inputs.items()})
        second = self.run({name: array[half:] for name, array in inputs.items()})
        second = second._replace(predicates=second.predicates + np.array([half, 0]))
        return Rows(*map(_joined, first, second))


def _joined(first: Any, second: Any) -> Any:
    return None if first is None else np.concatenate([first, second])
