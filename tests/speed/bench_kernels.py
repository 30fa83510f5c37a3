"""pytest-benchmark suites for the mean-field kernels and their references: `make bench`."""

import pytest
import torch

from srlfast.kernels.problems import PROBLEMS, random_inputs

GPU = torch.cuda.is_available()


@pytest.mark.parametrize("implementation", ["reference", "fused"])
@pytest.mark.parametrize("length", [16, 32, 64])
@pytest.mark.parametrize("kernel", PROBLEMS)
def test_mean_field(benchmark, kernel, length, implementation):
    if implementation == "fused" and not GPU:
        pytest.skip("the interpreter's time says nothing")
    where = (torch.float16, torch.device("cuda")) if GPU else (torch.float32, torch.device("cpu"))
    inputs = random_inputs(kernel, [length] * (256 // length), PROBLEMS[kernel].rank, *where)
    infer = getattr(PROBLEMS[kernel], implementation)
    benchmark.group = f"{kernel}, length {length}"
    # Reading the result waits for the device.
    assert benchmark(lambda: infer(*inputs, 3).isfinite().all().item())
