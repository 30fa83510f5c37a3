"""PyTorch with the Triton kernels: bucketed batches, CUDA graphs, and one copy each way."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from srlfast.core.spec import PADDING, Inputs, ModelSpec, Rows
from srlfast.models.encoder import BiLSTM
from srlfast.models.network import Network, Tensors
from srlfast.models.transformer import TransformerWords
from srlfast.runtime.buckets import pad_to_bucket
from srlfast.runtime.eager import inference, place
from srlfast.runtime.replay import Cuda, Host
from srlfast.runtime.shortlist import Shortlist


class _Slot(NamedTuple):
    """One bucket: its inputs as one flat buffer on each side, and the step that reads them."""

    staging: Tensor
    flat: Tensor
    inputs: Tensors  # views of `flat`
    score: Callable[[], Tensors]


def _recordable(network: Network) -> bool:
    """A graph cannot record the host's part in a packed LSTM, or in attention without SDPA."""
    return not any(
        isinstance(part, BiLSTM) or (isinstance(part, TransformerWords) and not part.uses_sdpa)
        for part in network.modules()
    )


def _packed(tensors: Tensors) -> Tensor:
    """One int32 buffer, which holds the floats bit for bit."""
    flat = (tensor.flatten() for tensor in tensors.values())
    return torch.cat(
        [t.float().view(torch.int32) if t.is_floating_point() else t.int() for t in flat]
    )


def _unpacked(buffer: NDArray[np.int32], like: Tensors) -> dict[str, NDArray[Any]]:
    """Copies, since a view would keep the whole pinned buffer alive."""
    parts = np.split(buffer, np.cumsum([tensor.numel() for tensor in like.values()])[:-1])
    return {
        name: (
            part.view(np.float32).copy() if tensor.is_floating_point() else part.astype(np.int64)
        ).reshape(tensor.shape)
        for (name, tensor), part in zip(like.items(), parts, strict=True)
    }


class FusedRuntime:
    # While one worker holds the device, the others pad the next batch and decode the last.
    workers, batch_tokens = 3, 16_384

    def __init__(self, network: Network, spec: ModelSpec) -> None:
        network.fused = True
        self._network, self._spec = network, spec
        self._device, self.placement = place(network, "triton")
        self._shortlist = Shortlist(spec, self._device)
        self._slots: dict[tuple[tuple[int, ...], bool], _Slot] = {}
        self._lock = threading.Lock()
        self._reset()

    def _reset(self) -> None:
        self._slots.clear()
        self._steps = Cuda(self._device) if self._device.type == "cuda" else Host()

    def run(self, inputs: Inputs) -> Rows:
        padded = pad_to_bucket(inputs, self._spec.max_size)
        with self._lock:
            try:
                with inference(), self._steps.selected():
                    rows = self._score(padded, *inputs["marks"].shape)
                    wait = self._steps.fetch(_packed(rows))
            except MemoryError:
                self._reset()  # recorded graphs hold memory that smaller batches will need
                raise
        return self._shortlist.restore(_unpacked(wait().numpy(), rows))

    def _score(self, padded: Inputs, batch: int, n: int) -> Tensors:
        values = torch.from_numpy(np.concatenate([array.ravel() for array in padded.values()]))
        key = padded["marks"].shape, "forms" in padded
        if key not in self._slots:
            self._slots[key] = self._new_slot(padded, values)
        slot = self._slots[key]
        # The staging buffer is free again: picking the last batch's rows waited for the device.
        slot.flat.copy_(slot.staging.copy_(values), non_blocking=True)
        rows = self._network.rows(slot.score())
        m, every = slice(self._network.columns(n)), slice(None)
        real: dict[str, tuple[slice, ...]] = dict.fromkeys(("edges", "labels", "spans"), (every, m))
        real |= {"conjuncts": (slice(batch), m), "parents": (slice(batch), m, m)}
        rows = {name: tensor[real.get(name, every)] for name, tensor in rows.items()}
        lengths, forms = (slot.inputs["marks"] != PADDING).sum(1) - 1, slot.inputs.get("forms")
        return self._shortlist.reduce(rows, lengths, None if forms is None else forms[:, 1:])

    def _new_slot(self, padded: Inputs, values: Tensor) -> _Slot:
        staging = torch.empty(values.shape, dtype=values.dtype, pin_memory=self._steps.pinned)
        flat = values.to(self._device, copy=True)
        parts = flat.split([array.size for array in padded.values()])
        views = {
            name: part.view(padded[name].shape) for name, part in zip(padded, parts, strict=True)
        }

        def score() -> Tensors:
            return self._network.score(views)

        step = self._steps.record(score) if _recordable(self._network) else score
        return _Slot(staging, flat, views, step)
