"""ONNX Runtime, on CPU cores or on a CUDA device."""

import json
import os
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from srlfast.core.spec import Inputs, Rows
from srlfast.errors import DeviceError, ModelError, needs_extra
from srlfast.runtime import Placement

# Unless this is set before it is imported, ONNX Runtime sends usage events to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
with needs_extra(None, "the onnx backend"):
    import onnxruntime as onnxruntime

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_PRODUCTS = ("MatMul", "Gemm", "LSTM", "Attention")
_OUT_OF_MEMORY = ("out of memory", "failed to allocate", "alloc_failed", "bad_alloc")


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


def _session(path: Path, options: Any, provider: str, settings: dict[str, Any]) -> Any:
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # one plan would be kept for every input shape
    # Measured at several times the cost of the Add and LayerNormalization that it replaces.
    slower = ["SkipLayerNormFusion"] if provider == CPU else []
    try:
        return onnxruntime.InferenceSession(
            path, options, [(provider, settings)], disabled_optimizers=slower, enable_fallback=0
        )
    except Exception as error:  # its errors share no narrower base
        kind = ModelError if provider == CPU else DeviceError
        raise kind(f"{path}: ONNX Runtime cannot open it on {provider}: {error}") from error


class CpuRuntime:
    """One single-threaded run for each core: side by side they beat one run on all the cores.

    A session without threads of its own also survives a fork.
    """

    batch_tokens = 384

    def __init__(self, path: Path, precision: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = _session(path, options, CPU, {})
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.placement, self.workers = Placement("onnx", "cpu", precision), threads

    def run(self, inputs: Inputs) -> Rows:
        return Rows(**dict(zip(self._outputs, self._session.run(None, inputs), strict=True)))


class BoundRuntime:
    """A session whose outputs stay on its device until all of them are ready."""

    workers, batch_tokens = 2, 16_384

    def __init__(self, path: Path, precision: str, device: str, probe: Inputs) -> None:
        self.placement = Placement("onnx", device, precision)
        kind, _, index = device.partition(":")
        self._device = kind, int(index or 0)
        provider, settings = CPU, {}
        if kind == "cuda":
            provider, settings = CUDA, {"device_id": self._device[1], "use_tf32": 0}
            with redirect_stdout(sys.stderr):  # it prints, and the frames may be going there
                onnxruntime.preload_dlls()  # CUDA and cuDNN from their pip packages, if there
        with tempfile.TemporaryDirectory() as scratch:
            options = onnxruntime.SessionOptions()
            options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/placement"
            self._session = _session(path, options, provider, settings)
            self._outputs = [output.name for output in self._session.get_outputs()]
            if provider not in self._session.get_providers():
                raise DeviceError(
                    f"ONNX Runtime could not start {provider}; install the CUDA and cuDNN that it "
                    'needs with pip install "onnxruntime-gpu[cuda,cudnn]"'
                )
            self.run(probe)
            check_products_ran_on(provider, Path(self._session.end_profiling()))

    def run(self, inputs: Inputs) -> Rows:
        binding = self._session.io_binding()
        try:
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            for name in self._outputs:
                binding.bind_output(name, *self._device)
            self._session.run_with_iobinding(binding)
        except Exception as error:
            if any(sign in str(error).lower() for sign in _OUT_OF_MEMORY):
                raise MemoryError(str(error)) from None
            raise
        return Rows(**dict(zip(self._outputs, binding.copy_outputs_to_cpu(), strict=True)))


def check_products_ran_on(provider: str, profile: Path) -> None:
    """A provider can start and still leave the graph to the CPU; the profile says who ran what."""
    nodes = [event["args"] for event in json.loads(profile.read_bytes()) if event["cat"] == "Node"]
    products = [node for node in nodes if any(op in node.get("op_name", "") for op in _PRODUCTS)]
    astray = {node["op_name"] for node in products if node["provider"] != provider}
    if astray or not products:
        raise DeviceError(
            f"{provider} did not take the graph: {', '.join(sorted(astray)) or 'nothing'} ran "
            "elsewhere; upgrade onnxruntime-gpu, or use backend='triton'"
        )
