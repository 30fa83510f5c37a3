"""What this machine offers, found without importing torch."""

import ctypes
import math
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_FEATURES = ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "avx512_bf16", "amx_int8", "asimddp")
_DRIVER = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
_COUNT_DEVICES = """
import ctypes, sys
driver, count = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
print(0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value)
"""

SWAP_COMMAND = (
    'pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"'
)


def usable_cores(cgroup: Path = _CGROUP) -> int:
    """The cores that this process may run on, within its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:  # v2, v1
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                return min(cores or 1, math.ceil(quota / period))
    return cores or 1


def cuda_devices() -> int:
    """How many devices the NVIDIA driver reports; 0 without a driver."""
    try:
        ctypes.CDLL(_DRIVER)
    except OSError:
        return 0
    return _count_devices(_DRIVER, os.environ.get("CUDA_VISIBLE_DEVICES"))


@cache
def _count_devices(driver: str, _visible: str | None) -> int:
    """Another process asks, since the children of one that has called cuInit cannot use CUDA."""
    command = [sys.executable, "-I", "-S", "-c", _COUNT_DEVICES, driver]
    return int(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout or 0)


def cpu_name() -> str:
    """The processor, with the instruction sets that decide its int8 and bf16 speed."""
    with suppress(OSError):
        info = Path("/proc/cpuinfo").read_text()
        name = re.search(r"model name\s*: (.*)", info)
        features = [feature for feature in _FEATURES if re.search(rf"\b{feature}\b", info)]
        return f"{name[1] if name else platform.machine()} ({', '.join(features)})"
    return platform.processor() or platform.machine()


def versions() -> dict[str, str]:
    """Of Python, and of those of our dependencies that are installed."""
    found = {"python": platform.python_version()}
    base = "srlfast", "numpy", "numba", "tokenizers", "onnxruntime", "onnxruntime-gpu"
    for name in (*base, "torch", "transformers", "triton"):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def is_installed(*modules: str) -> bool:
    """Whether all `modules` can be imported, without importing them."""
    return all(map(find_spec, modules))


def onnxruntime_clash() -> str | None:
    if {"onnxruntime", "onnxruntime-gpu"} <= versions().keys():
        return f"onnxruntime and onnxruntime-gpu overwrite each other's files; run {SWAP_COMMAND}"
    return None
