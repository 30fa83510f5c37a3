import json
import subprocess
import sys

import pytest

from srlfast.bench import gpu_check
from srlfast.support import hardware
from support import ROOT

pytestmark = pytest.mark.skipif(hardware.cuda_devices() > 0, reason="rehearses without a GPU")


def test_the_steps_and_the_report_on_a_cpu():
    tiny = {"lengths": [2], "tokens": 2, "rank": 4, "repeats": 1}
    steps = {
        "Kernels": lambda: gpu_check.time_kernels(
            "kernels", "cpu", implementations=["triton", "eager"], **tiny
        ),
        "On a GPU": lambda: gpu_check.time_backend("triton", "cuda"),
        "On the CPU": lambda: gpu_check.time_backend(
            "onnx", "cpu", "int8", sentences=50, processes=2
        ),
    }
    _, kernels, failed, timed = gpu_check.markdown("Title", gpu_check.run_steps(steps)).split(
        "\n## "
    )
    assert kernels.count("| eager |") == kernels.count("| triton |") == 3
    assert "`torch.compile` was not timed for low_rank at 2, triaffine at 2, span at 2." in kernels
    assert "Failed." in failed
    assert "reports 0 GPUs" in failed
    assert "sentences a second" in timed
    assert timed.count("- Processes: ") == 2
    assert all((ROOT / path).exists() for path in gpu_check._TESTS)


def test_without_a_gpu_it_writes_no_report(tmp_path):
    command = [sys.executable, "-m", "srlfast.bench.gpu_check", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "out").exists()) == (1, False)
    assert "nvidia-smi" in done.stderr


def test_a_step_that_runs_out_of_time_keeps_what_it_printed(monkeypatch):
    row = {
        "kernel": "span",
        "length": 16,
        "config": {"tile": 32},
        "milliseconds": 1,
        "default": True,
    }

    def stopped(command, stdout, stderr, timeout):
        print(json.dumps(row), '{"kernel": "sp', sep="\n", file=stdout)
        print("compiling", file=stderr)
        raise subprocess.TimeoutExpired(command, timeout)

    monkeypatch.setattr(subprocess, "call", stopped)
    result = gpu_check.time_kernels("tiles", "cuda")
    assert result["tiles"] == [row]
    report = gpu_check.markdown("Title", {"Tiles": result})
    assert all(part in report for part in ("stopped after", "compiling", "| 1.000 | yes |"))
