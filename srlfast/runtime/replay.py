"""The few steps that only CUDA can take, and their plain stand-ins for a CPU."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from srlfast.models.network import Tensors

_CAPTURE = threading.Lock()  # PyTorch allows one capture at a time in a process, on all devices


class Host:
    """Runs a recorded step by calling it again, and copies at once."""

    pinned = False

    def record(self, step: Callable[[], Tensors]) -> Callable[[], Tensors]:
        return step

    def fetch(self, tensor: Tensor) -> Callable[[], Tensor]:
        return lambda: tensor

    def selected(self) -> AbstractContextManager[object]:
        return nullcontext()


class Cuda(Host):
    pinned = True

    def __init__(self, device: torch.device) -> None:
        self._device = device
        # Graphs may share memory, as each one's outputs are used up before the next one replays.
        # For that they must also be captured on one stream.
        self._pool, self._side = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)

    def record(self, step: Callable[[], Tensors]) -> Callable[[], Tensors]:
        side = self._side
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()  # kernels compile and cuBLAS takes its workspace outside the capture
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        # thread_local: another worker may be waiting for its copy meanwhile.
        with _CAPTURE, torch.cuda.graph(graph, self._pool, side, capture_error_mode="thread_local"):
            outputs = step()

        def replay() -> Tensors:
            graph.replay()
            return outputs

        return replay

    def fetch(self, tensor: Tensor) -> Callable[[], Tensor]:
        """Start a copy into pinned memory; the function returned waits for it."""
        host = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
        host.copy_(tensor, non_blocking=True)
        copied = torch.cuda.Event()
        copied.record()

        def wait() -> Tensor:
            copied.synchronize()
            return host

        return wait

    def selected(self) -> AbstractContextManager[object]:
        """Streams and events belong to the current device. The caller gets its own back."""
        return torch.cuda.device(self._device)
