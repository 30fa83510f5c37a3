"""Compile every launch configuration for the A100 and the H100, with no GPU, and report on each.

Run it as `python -m srlfast.kernels.audit`, without TRITON_INTERPRET. The launches are recorded
from the operators and specialised by Triton's own rules, so they are what a GPU would run.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import JITFunction, create_function_from_signature

from srlfast.kernels.problems import PROBLEMS, random_inputs
from srlfast.kernels.triton import tuning
from srlfast.kernels.triton.launch import DTYPES

SHARED_BYTES = {80: 163 << 10, 90: 227 << 10}  # the most for one block, by compute capability


@dataclass(frozen=True)
class Variant:
    """All that Triton compiles by: launches with equal variants share one binary."""

    kernel: Any
    specialisation: tuple[tuple[str, Any], ...]  # per argument, its type and its value or alignment
    options: tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Report:
    """What one variant needs on one architecture."""

    kernel: str
    dtype: str
    tile: int
    capability: int
    shared_bytes: int
    registers: int
    spilled_bytes: int
    tensor_core_instructions: int

    def faults(self) -> list[str]:
        multiplies = not self.kernel.startswith("span_siblings")  # which has only running sums
        checks = {
            "too much shared memory": self.shared_bytes > SHARED_BYTES[self.capability],
            "no tensor-core instructions": multiplies and self.tensor_core_instructions == 0,
            "spills": self.spilled_bytes > 0,
        }
        return [fault for fault, found in checks.items() if found]


def _without_data(tensor: torch.Tensor) -> torch.Tensor:
    size = tensor.untyped_storage().nbytes() // tensor.element_size()
    storage = torch.empty(size, dtype=tensor.dtype, device="meta")
    return storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def variants(kernel: str, inputs: Sequence[torch.Tensor], steps: int) -> list[Variant]:
    """What a forward and a backward pass on `inputs` would compile. Nothing is launched."""
    if triton.knobs.runtime.interpret:
        raise RuntimeError("Triton's interpreter compiles nothing; unset TRITON_INTERPRET")
    backend = make_backend(GPUTarget("cuda", 90, 32))
    found = []

    def record(function: Any, *arguments: Any, grid: Any, warmup: bool, **keywords: Any) -> None:
        bind = create_function_from_signature(function.signature, function.params, backend)
        _, specialisation, options = bind(*arguments, **keywords)
        found.append(Variant(function, tuple(specialisation), tuple(options.items())))

    # Meta tensors keep their strides and offsets, and make the work around the launches free.
    problem, tensors = PROBLEMS[kernel], [_without_data(tensor) for tensor in inputs]
    config = tuning.default(kernel, inputs[1].dtype, inputs[0].shape[2])
    with mock.patch.object(JITFunction, "run", record):
        problem.backward(problem.forward(*tensors, steps, config), *tensors, steps)
    return list(dict.fromkeys(found))


def all_variants(dtype: torch.dtype) -> list[Variant]:
    """The variants of every bucket of every operator, at the ranks that the models use."""
    found = []
    for kernel, problem in PROBLEMS.items():
        *bounded, _ = tuning.TABLE[kernel].of(dtype)
        for length in [1, *(config.tile + 1 for config in bounded)]:
            inputs = random_inputs(kernel, [length], problem.rank, dtype, "cpu")
            found += variants(kernel, inputs, steps=1)
    return list(dict.fromkeys(found))


def _usage(cubin: bytes) -> dict[str, int]:
    """cuobjdump's counts for a binary: REG, STACK, LOCAL and so on."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", str(path)]
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {name: int(count) for name, count in re.findall(r"\b([A-Z]+):(\d+)", text)}


def compile_variant(variant: Variant, dtype: torch.dtype, capability: int) -> Report:
    target = GPUTarget("cuda", capability, 32)
    backend = make_backend(target)
    signature, constants, attributes = {}, {}, {}
    for index, (kind, detail) in enumerate(variant.specialisation):
        name = variant.kernel.arg_names[index]
        signature[name] = kind
        if kind == "constexpr":
            constants[name] = detail
        elif detail:
            attributes[index,] = backend.parse_attr(detail)
    binary = triton.compile(
        ASTSource(variant.kernel, signature, constants, attributes),
        target=target,
        options=dict(variant.options),
    )
    usage = _usage(binary.asm["cubin"])
    return Report(
        kernel=f"{variant.kernel.__module__.rpartition('.')[2]}.{variant.kernel.__name__}",
        dtype=str(dtype).removeprefix("torch."),
        tile=constants["TILE"],
        capability=capability,
        shared_bytes=binary.metadata.shared,
        registers=usage["REG"],
        spilled_bytes=usage["STACK"] + usage["LOCAL"],
        tensor_core_instructions=len(re.findall(r"\b(?:mma\.sync|wgmma\.mma)", binary.asm["ptx"])),
    )


def audit(dtype: torch.dtype, capabilities: Sequence[int] = (80, 90)) -> Iterator[Report]:
    """A report for each variant on each architecture."""
    for variant in all_variants(dtype):
        for capability in capabilities:
            yield compile_variant(variant, dtype, capability)


def main() -> int:
    """Print the table. The exit status is 1 if any row has a fault."""
    row = "{:<28} {:<9} {:>4} {:>6} {:>7} {:>9} {:>7} {:>5}  {}"
    needs_header = ("shared", "registers", "spilled", "mma")
    print(row.format("kernel", "dtype", "tile", "target", *needs_header, "verdict"))
    failed = False
    for report in chain.from_iterable(map(audit, DTYPES)):
        name = (report.kernel, report.dtype, report.tile, f"sm_{report.capability}")
        needs = (report.shared_bytes, report.registers, report.spilled_bytes)
        verdict = ", ".join(report.faults()) or "ok"
        print(row.format(*name, *needs, report.tensor_core_instructions, verdict), flush=True)
        failed |= bool(report.faults())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
