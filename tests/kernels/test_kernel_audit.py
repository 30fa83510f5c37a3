"""Every launch configuration, compiled for real GPUs by a process without the interpreter."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import pytest
import torch

pytest.importorskip("triton")

from srlfast.kernels import audit
from srlfast.kernels.problems import PROBLEMS, random_inputs
from srlfast.kernels.triton import tuning

# fp16 and bf16 share their configurations, so between them each one meets both architectures.
# `python -m srlfast.kernels.audit` compiles every pairing.
TARGETS = {torch.float32: (80, 90), torch.float16: (90,), torch.bfloat16: (80,)}
# The kernels that each table launches: with a resident configuration, and with any other
LAUNCHED = {
    "low_rank": (["low_rank._resident"], ["low_rank._gather", "low_rank._update"]),
    "triaffine": ([], ["triaffine._messages"]),
    "triaffine_gradient": ([], ["triaffine._pair_sums"]),
    "span": (["span_siblings._resident"], ["span_siblings._messages"]),
    "span_gradient": ([], ["span_siblings._factor_grads"]),
}


def misaligned(tensor: torch.Tensor) -> torch.Tensor:
    return torch.cat([tensor.flatten()[:1], tensor.flatten()])[1:].view_as(tensor)


def unaudited_launches() -> list[str]:
    """The shapes, step counts and alignments that would compile something new."""
    known, new = set(audit.all_variants(torch.float16)), []
    shapes = [(1, 1, 1), (16, 16, 8), (3, 47, 3), (2, 128, 16), (7, 513, 2)]
    for (kernel, problem), (batch, n, steps) in product(PROBLEMS.items(), shapes):
        inputs = random_inputs(kernel, [n] * batch, problem.rank, torch.float16, "meta")
        for tensors in (inputs, [misaligned(tensor) for tensor in inputs]):
            if not known.issuperset(audit.variants(kernel, tensors, steps)):
                new.append(f"{kernel}: batch {batch}, length {n}, {steps} steps")
    return new


def run_audit() -> dict[str, Any]:
    """Run this file as a script. Triton chooses its interpreter once, on import."""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_every_configuration_compiles_cleanly_and_once() -> None:
    """It fits shared memory, uses tensor cores and does not spill; and none is left out."""
    findings = run_audit()
    reports = [audit.Report(**row) for row in findings["reports"]]
    print(*reports, sep="\n")
    assert [report for report in reports if report.faults()] == []
    expected = {
        (kernel, str(dtype).removeprefix("torch."), config.tile, capability)
        for (name, buckets), dtype in product(tuning.TABLE.items(), TARGETS)
        for config, capability in product(buckets.of(dtype), TARGETS[dtype])
        for kernel in LAUNCHED[name][0 if config.resident else 1]
    }
    assert {(r.kernel, r.dtype, r.tile, r.capability) for r in reports} == expected
    assert findings["unaudited"] == [], "a new length or batch size must not mean a new compile"


def test_each_fault_is_named() -> None:
    good = audit.Report("kernel", "float16", 64, 80, 1024, 128, 0, 4)
    assert good.faults() == []
    assert replace(good, shared_bytes=200 << 10).faults() == ["too much shared memory"]
    assert replace(good, shared_bytes=200 << 10, capability=90).faults() == []
    assert replace(good, spilled_bytes=8).faults() == ["spills"]
    assert replace(good, tensor_core_instructions=0).faults() == ["no tensor-core instructions"]


if __name__ == "__main__":
    rows = [asdict(row) for dtype in TARGETS for row in audit.audit(dtype, TARGETS[dtype])]
    print(json.dumps({"reports": rows, "unaudited": unaudited_launches()}))
