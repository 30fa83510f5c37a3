"""The kernel benchmark runs and returns complete records. Nothing here depends on a speed."""

from dataclasses import replace
from itertools import product

import pytest
import torch

pytest.importorskip("triton")

from srlfast.bench.kernel_bench import compare_kernels, sweep_configs
from srlfast.kernels.problems import PROBLEMS
from srlfast.kernels.triton import tuning

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TINY = {"tokens": 2, "rank": 4, "repeats": 1}


def test_every_kernel_and_implementation_has_a_record(monkeypatch: pytest.MonkeyPatch) -> None:
    compile_ = torch.compile  # traced for real, but without Inductor's slow code generation
    monkeypatch.setattr(torch, "compile", lambda f, **kw: compile_(f, backend="eager", **kw))
    records = list(compare_kernels(DEVICE, [2], **TINY))
    expected = product(PROBLEMS, ["triton", "eager", "torch.compile"])
    assert [(record.kernel, record.implementation) for record in records] == list(expected)
    assert {(record.length, record.batch) for record in records} == {(2, 1)}
    assert {record.peak_bytes is None for record in records} == {DEVICE == "cpu"}


def test_rows_left_out_for_lack_of_time_are_announced() -> None:
    names = ["eager", "torch.compile"]
    with pytest.warns(UserWarning, match="no time left to compile"):
        records = list(
            compare_kernels(DEVICE, [2], implementations=names, compile_seconds=0, **TINY)
        )
    assert {record.implementation for record in records} == {"eager"}


def test_an_unknown_implementation_is_refused() -> None:
    with pytest.raises(ValueError, match="'cuda'"):
        next(compare_kernels(DEVICE, implementations=["cuda"]))


def test_the_sweep_covers_the_table_and_marks_the_default() -> None:
    records = list(sweep_configs(DEVICE, [1], **TINY | {"tokens": 1}))
    for kernel in PROBLEMS:
        rows = [record for record in records if record.kernel == kernel]
        assert tuple(row.config for row in rows) == tuning.TABLE[kernel].half
        assert [row.config for row in rows if row.default] == [tuning.TABLE[kernel].half[0]]


def test_the_references_are_timed_in_the_dtype_of_the_kernels(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    results = []
    for name, problem in PROBLEMS.items():
        spy = replace(
            problem, reference=lambda *inputs, f=problem.reference: results.append(f(*inputs))
        )
        monkeypatch.setitem(PROBLEMS, name, spy)
    list(compare_kernels(DEVICE, [2], implementations=["eager"], **TINY))
    assert {result.dtype for result in results} == {torch.float16}
