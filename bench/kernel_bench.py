"""Time each fused kernel against its reference, in eager PyTorch and under `torch.compile`.

Every implementation gets the same inputs, a batch of `tokens // length` full sentences, and the
references compute in the dtype that the kernels read. Times are for the forward pass, with the
launch overhead inside the clock and compiling outside it.
"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from srlfast.kernels.problems import PROBLEMS, random_inputs
from srlfast.kernels.triton import tuning

LENGTHS = (16, 32, 64, 128, 256)
IMPLEMENTATIONS = ("triton", "eager", "torch.compile")
_STEPS = 3


@dataclass(frozen=True)
class KernelTiming:
    """One implementation of one kernel at one length."""

    kernel: str
    length: int
    batch: int
    implementation: str
    milliseconds: float  # the median
    spread_milliseconds: float  # the slowest run less the fastest
    peak_bytes: int | None  # beyond the inputs; None on a CPU


@dataclass(frozen=True)
class ConfigTiming:
    """One launch configuration of one kernel at one length."""

    kernel: str
    length: int
    config: tuning.Config
    default: bool
    milliseconds: float


def _seconds(run: Callable[[], Tensor], device: torch.device) -> float:
    """One run, until the device has finished it."""
    start = time.perf_counter()
    run()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter() - start


def _milliseconds(run: Callable[[], Tensor], device: torch.device, repeats: int) -> list[float]:
    _seconds(run, device)
    return [1000 * _seconds(run, device) for _ in range(repeats)]


def _peak_bytes(run: Callable[[], Tensor], device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device)
    run()
    return torch.cuda.max_memory_allocated(device) - before


def _inputs(
    kernel: str,
    length: int,
    tokens: int,
    rank: int | None,
    dtype: torch.dtype,
    device: torch.device,
) -> list[Tensor]:
    lengths = [length] * max(tokens // length, 1)
    return random_inputs(kernel, lengths, rank or PROBLEMS[kernel].rank, dtype, device)


@torch.no_grad()
def compare_kernels(
    device: torch.device | str,
    lengths: Sequence[int] = LENGTHS,
    *,
    implementations: Sequence[str] = IMPLEMENTATIONS,
    dtype: torch.dtype = torch.float16,
    tokens: int = 4096,
    rank: int | None = None,
    repeats: int = 20,
    compile_seconds: float = 150.0,
) -> Iterator[KernelTiming]:
    """Time and peak memory per kernel, length and implementation. `rank` defaults to the models'.

    `torch.compile` compiles for each shape, which is its best case. Once that has taken
    `compile_seconds` in all, its remaining rows are left out, each with a warning.
    """
    if unknown := set(implementations) - set(IMPLEMENTATIONS):
        raise ValueError(
            f"unknown implementations {sorted(unknown)}; choose from {IMPLEMENTATIONS}"
        )
    device = torch.device(device)
    for length in lengths:
        for kernel, problem in PROBLEMS.items():
            inputs = _inputs(kernel, length, tokens, rank, dtype, device)
            narrow = inputs[0].to(dtype), *inputs[1:]  # a reference follows the scores' dtype
            for name in implementations:
                run = partial(problem.reference, *narrow, _STEPS)
                if name == "triton":
                    run = partial(problem.fused, *inputs, _STEPS)
                if name == "torch.compile":
                    if compile_seconds <= 0:
                        message = f"no time left to compile {kernel} at length {length}"
                        warnings.warn(f"{message}; raise compile_seconds", stacklevel=2)
                        continue
                    torch.compiler.reset()  # or the limit on recompiles would apply across shapes
                    compiled = torch.compile(problem.reference, fullgraph=True, dynamic=False)
                    run = partial(compiled, *narrow, _STEPS)
                    compile_seconds -= _seconds(run, device)
                times = _milliseconds(run, device, repeats)
                figures = (
                    statistics.median(times),
                    max(times) - min(times),
                    _peak_bytes(run, device),
                )
                yield KernelTiming(kernel, length, len(inputs[0]), name, *figures)


@torch.no_grad()
def sweep_configs(
    device: torch.device | str,
    lengths: Sequence[int] = LENGTHS,
    *,
    dtype: torch.dtype = torch.float16,
    tokens: int = 4096,
    rank: int | None = None,
    repeats: int = 20,
) -> Iterator[ConfigTiming]:
    """Time every launch configuration that can run each length, to check the table's choice."""
    device = torch.device(device)
    for length in lengths:
        for kernel, problem in PROBLEMS.items():
            inputs = _inputs(kernel, length, tokens, rank, dtype, device)
            for config in tuning.alternatives(kernel, dtype, length):
                run = partial(problem.forward, *inputs, _STEPS, config)
                median = statistics.median(_milliseconds(run, device, repeats))
                default = config == tuning.default(kernel, dtype, length)
                yield ConfigTiming(kernel, length, config, default, median)


if __name__ == "__main__":  # a line as soon as it is measured, so that a time-out loses no other
    measure: Any = {"kernels": compare_kernels, "tiles": sweep_configs}[sys.argv[1]]
    for record in measure(sys.argv[2], **json.loads(sys.argv[3])):
        print(json.dumps(asdict(record)), flush=True)
