"""`make gpu-check`: the tests and the benchmarks on a GPU, in under eight minutes, as a report."""

import argparse
import importlib.util
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from srlfast.errors import SrlfastError
from srlfast.runtime.devices import check_torch_sees, named_gpu
from srlfast.support import hardware

# Each step is stopped at its limit, and the limits sum to 475 seconds.
_TEST_SECONDS, _BACKEND_SECONDS, _SHARED_SECONDS = 130, 35, 80
_KERNEL_SECONDS, _COMPILE_SECONDS = {"kernels": 135, "tiles": 25}, 80
_TESTS = (
    "tests/kernels/test_fused_kernels.py",
    "tests/runtime/test_devices.py",
    "tests/runtime/test_cuda_traps.py",
)


class _StepError(Exception):
    """A step that failed or ran out of time, with what it had printed."""

    def __init__(self, why: str, stdout: str, stderr: str) -> None:
        super().__init__(f"{why}\n{stdout[-3000:]}\n{stderr[-3000:]}".strip())
        self.stdout = stdout


def _python(arguments: Sequence[str], seconds: float) -> str:
    """Output goes to files: a pipe would stay open in the children of a process that is killed."""
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        command = sys.executable, "-u", *arguments
        try:
            status = subprocess.call(command, stdout=stdout, stderr=stderr, timeout=seconds)
            why = f"exit status {status}" if status else None
        except subprocess.TimeoutExpired:
            why = f"stopped after {seconds} seconds"
        stdout.seek(0)
        stderr.seek(0)
        if why:
            raise _StepError(why, stdout.read(), stderr.read())
        return stdout.read()


def run_tests() -> str:
    parallel = ["-n", str(min(8, hardware.usable_cores()))] * bool(
        importlib.util.find_spec("xdist")
    )
    return _python(["-m", "pytest", "-q", *parallel, *_TESTS], _TEST_SECONDS).splitlines()[-1]


def time_kernels(what: str, device: str, **options: Any) -> dict[str, Any]:
    """The rows of `what`, "kernels" or "tiles". Those before a failure are kept."""
    command = "-m", "srlfast.bench.kernel_bench", what, device, json.dumps(options)
    try:
        printed, result = _python(command, _KERNEL_SECONDS[what]), {}
    except _StepError as error:
        printed, result = error.stdout, {"failed": str(error)}
    whole = (line for line in printed.splitlines() if line.startswith("{") and line.endswith("}"))
    return result | {what: list(map(json.loads, whole))}


def time_backend(
    backend: str, device: str, precision: str = "fp16", sentences: int = 5000, processes: int = 1
) -> Any:
    options = f"--backend={backend} --device={device} --precision={precision} --repeats=3"
    options += f" --sentences={sentences} --processes={processes}"
    seconds = _SHARED_SECONDS if processes > 1 else _BACKEND_SECONDS
    return json.loads(_python(["-m", "srlfast", "bench", "--json", *options.split()], seconds))


def run_steps(steps: dict[str, Callable[[], Any]]) -> dict[str, Any]:
    """Each step's result, or `{"failed": why}`: one failure does not cost the other figures."""
    results = {}
    for name, step in steps.items():
        print(f"gpu-check: {name}", flush=True)
        try:
            results[name] = step()
        except Exception as error:
            results[name] = {"failed": str(error) or type(error).__name__}
    return results


def _failed(result: Any) -> bool:
    return isinstance(result, dict) and "failed" in result


def _kernel_table(records: list[dict[str, Any]]) -> list[str]:
    lines = ["| Kernel | Length | Run by | ms | Times triton's | Peak MiB |", "| --- " * 6 + "|"]
    fused = {(r["kernel"], r["length"]): r for r in records if r["implementation"] == "triton"}
    for r in records:
        ratio = r["milliseconds"] / fused[r["kernel"], r["length"]]["milliseconds"]
        peak = "not measured" if r["peak_bytes"] is None else f"{r['peak_bytes'] / 2**20:.1f}"
        cells = r["kernel"], r["length"], r["implementation"], f"{r['milliseconds']:.3f}"
        lines.append(f"| {' | '.join(map(str, cells))} | {ratio:.2f} | {peak} |")
    compiled = {
        (r["kernel"], r["length"]) for r in records if r["implementation"] == "torch.compile"
    }
    if missing := [
        f"{kernel} at {length}" for kernel, length in fused if (kernel, length) not in compiled
    ]:
        lines += "", f"`torch.compile` was not timed for {', '.join(missing)}."
    return lines


def _tile_table(records: list[dict[str, Any]]) -> list[str]:
    lines = ["| Kernel | Length | Configuration | ms | In use |", "| --- " * 5 + "|"]
    for r in records:
        config = ", ".join(f"{name} {value}" for name, value in r["config"].items())
        cells = r["kernel"], r["length"], config, f"{r['milliseconds']:.3f}", "yes" * r["default"]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return lines


def _section(result: Any) -> Iterator[str]:
    if isinstance(result, str):
        yield result
        return
    if "failed" in result:
        yield from ("Failed.", "", "```", result["failed"], "```", "")
    if "kernels" in result:
        yield from _kernel_table(result["kernels"])
    if "tiles" in result:
        yield from _tile_table(result["tiles"])
    if "sentences_per_second" in result:
        yield (
            "{sentences_per_second:,.0f} sentences a second ({spread[min]:,.0f} to "
            "{spread[max]:,.0f}) in {precision}, on {workload[name]}.".format(**result)
        )
    for row in result.get("processes", ()):
        yield "- Processes: {processes}. Sentences a second: {sentences_per_second:,.0f}.".format(
            **row
        )


def markdown(title: str, results: dict[str, Any]) -> str:
    lines = [f"# {title}", "", ", ".join(f"{k} {v}" for k, v in hardware.versions().items())]
    for name, result in results.items():
        lines += "", f"## {name}", "", *_section(result)
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("reports"))
    out = parser.parse_args().out
    try:
        device = named_gpu("cuda")
        check_torch_sees(device)
    except SrlfastError as error:
        sys.exit(f"gpu-check: {error}")
    import torch

    with_onnx = "onnxruntime-gpu" in hardware.versions()
    results = run_steps(
        {
            "Tests": run_tests,
            "Kernels": lambda: time_kernels("kernels", device, compile_seconds=_COMPILE_SECONDS),
            "Tiles": lambda: time_kernels("tiles", device),
            "Whole path, triton": lambda: time_backend("triton", device),
            "Whole path, triton, several processes": lambda: time_backend(
                "triton", device, processes=min(8, hardware.usable_cores())
            ),
            "Whole path, torch": lambda: time_backend("torch", device),
            "Whole path, onnx": lambda: (
                time_backend("onnx", device) if with_onnx else "Not run: needs onnxruntime-gpu."
            ),
        }
    )
    report = markdown(torch.cuda.get_device_name(device), results)
    out.mkdir(parents=True, exist_ok=True)
    (out / "gpu-check.md").write_text(report)
    (out / "gpu-check.json").write_text(json.dumps(results, indent=1))
    print(report)
    return int(any(map(_failed, results.values())))


if __name__ == "__main__":
    sys.exit(main())
