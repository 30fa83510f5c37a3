"""The plain PyTorch runtime: the reference that every faster path must agree with."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from srlfast.core.spec import Inputs, Rows, Targets
from srlfast.models.network import Network, Tensors
from srlfast.runtime import Placement

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}

# torch has one switch for the process, so the last of our threads to finish puts it back.
_SWITCH, _EXCLUDING, _CUDNN_WAS_ON = threading.Lock(), 0, False


def to_tensors(arrays: Inputs | Targets, device: torch.device) -> Tensors:
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    if device.type == "cuda":  # only a copy from pinned memory is asynchronous
        tensors = {name: tensor.pin_memory() for name, tensor in tensors.items()}
    return {name: tensor.to(device, non_blocking=True) for name, tensor in tensors.items()}


def place(network: Network, backend: str) -> tuple[torch.device, Placement]:
    weight = next(network.parameters())
    precision = next(name for name, dtype in DTYPES.items() if dtype == weight.dtype)
    return weight.device, Placement(backend, str(weight.device), precision)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """On an H100 torch prefers it, and it plans for about half a second for each new shape."""
    global _EXCLUDING, _CUDNN_WAS_ON
    with _SWITCH:
        if not _EXCLUDING:
            _CUDNN_WAS_ON = torch.backends.cuda.cudnn_sdp_enabled()
            torch.backends.cuda.enable_cudnn_sdp(False)
        _EXCLUDING += 1
    try:
        yield
    finally:
        with _SWITCH:
            _EXCLUDING -= 1
            if not _EXCLUDING:
                torch.backends.cuda.enable_cudnn_sdp(_CUDNN_WAS_ON)


@contextmanager
def inference() -> Iterator[None]:
    try:
        with torch.inference_mode(), without_cudnn_attention():
            yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(str(error)) from None


class EagerRuntime:
    workers = 1

    def __init__(self, network: Network) -> None:
        self._network, self._process = network, os.getpid()
        self._device, self.placement = place(network, "torch")
        self.batch_tokens = 1024 if self._device.type == "cpu" else 5000

    def run(self, inputs: Inputs) -> Rows:
        if os.getpid() != self._process:
            torch.set_num_threads(1)  # OpenMP's threads are gone after a fork, and it would wait
        with inference():
            rows = self._network(to_tensors(inputs, self._device))
        return Rows(**{name: tensor.cpu().numpy() for name, tensor in rows.items()})
