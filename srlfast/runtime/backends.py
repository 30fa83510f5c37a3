"""The table of backends. A row names its reference, and `choice` checks it against that."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from srlfast import store
from srlfast.core.options import Options
from srlfast.core.spec import Inputs
from srlfast.errors import DeviceError, ModelError, needs_extra
from srlfast.runtime import Placement, Runtime, numba_support
from srlfast.runtime.devices import check_torch_sees, check_triton_runs, failing_as
from srlfast.runtime.numba_weights import read_graph_weights
from srlfast.support import hardware

if TYPE_CHECKING:
    from srlfast.models.network import Network

Probes = Callable[[], list[Inputs]]  # made only if a check needs them


class Backend(NamedTuple):
    open: Callable[[store.ModelFolder, Placement, Options, Probes], Runtime]
    precisions: Mapping[str, tuple[str, ...]]  # on cpu and on cuda, the default first
    chosen_on: tuple[str, ...]  # the kinds of device on which `auto` may take it
    holds: Callable[[store.ModelFolder, str], bool]  # whether a folder can serve a precision
    installed_for_cuda: Callable[[], bool]
    # What it must agree with on loading, on the CPU. Only torch and onnx are spared there: torch
    # defines the right answer, and an export writes no graph that differs from it.
    reference: Literal["torch", "onnx", "numpy"]
    cpu_modules: tuple[str, ...] = ()  # imports that it needs on a CPU and that may be missing
    checked_on: slice = slice(None)  # which of the probes
    passed_over: Callable[[store.ModelFolder], str | None] = lambda folder: None  # by `auto`: why


def _open_onnx(
    folder: store.ModelFolder, placement: Placement, options: Options, probes: Probes
) -> Runtime:
    from srlfast.runtime import onnx

    _, device, precision = placement
    graph = store.graph_name(precision)
    if graph not in folder.files:
        raise ModelError(
            f"{folder.path} has no {graph}; make it with srlfast export {folder.path} --out DIR"
        )
    if device == "cpu":
        threads = options.threads or hardware.usable_cores()
        return onnx.CpuRuntime(folder.path / graph, precision, threads)
    if clash := hardware.onnxruntime_clash():
        raise DeviceError(clash)
    if not onnx.has_cuda():
        raise DeviceError(f"this onnxruntime has no CUDA provider; run {hardware.SWAP_COMMAND}")
    return onnx.BoundRuntime(folder.path / graph, precision, device, probes()[1])


def _open_numba(
    folder: store.ModelFolder, placement: Placement, options: Options, _: Probes
) -> Runtime:
    if reason := numba_support.unfit_cpu():
        raise DeviceError(f"numba cannot run here: {reason}; give backend='onnx'")
    if reason := numba_support.unfit_model(folder):
        raise ModelError(f"numba cannot run {folder.path}: {reason}; give backend='auto'")
    from srlfast.runtime.numba_cpu import NumbaRuntime

    threads = options.threads or hardware.usable_cores()
    return NumbaRuntime(read_graph_weights(folder), folder.spec.settings.graph.schema, threads)


def _network(folder: store.ModelFolder, placement: Placement, options: Options) -> "Network":
    backend, device, precision = placement
    extra = "train" if (backend, device) == ("torch", "cpu") else "gpu"
    with needs_extra(extra, f"running {folder.path.name} in {backend}"):
        import torch

        from srlfast.models.weights import load_network
        from srlfast.runtime.eager import DTYPES
    check_torch_sees(device)
    if options.threads:
        torch.set_num_threads(options.threads)
    return load_network(folder.spec, folder.path / store.WEIGHTS).to(device, DTYPES[precision])


def _open_torch(
    folder: store.ModelFolder, placement: Placement, options: Options, _: Probes
) -> Runtime:
    network = _network(folder, placement, options)
    from srlfast.runtime.eager import EagerRuntime

    return EagerRuntime(network)


def _open_triton(
    folder: store.ModelFolder, placement: Placement, options: Options, _: Probes
) -> Runtime:
    check_triton_runs(placement.device)
    network = _network(folder, placement, options)
    from srlfast.kernels.self_check import check_kernels
    from srlfast.runtime.eager import DTYPES
    from srlfast.runtime.fused import FusedRuntime

    if placement.device != "cpu":  # the interpreter compiles nothing
        with failing_as(placement):
            check_kernels(folder.spec.settings.graph, DTYPES[placement.precision], placement.device)
    return FusedRuntime(network, folder.spec)


_TORCH = "torch", "transformers", "safetensors"

# The fastest first.
BACKENDS = {
    "triton": Backend(
        _open_triton,
        # On a CPU it is Triton's interpreter, which gets bf16 wrong.
        precisions={"cpu": ("fp32", "fp16"), "cuda": ("fp16", "bf16", "fp32")},
        chosen_on=("cuda",),
        holds=lambda folder, precision: True,
        installed_for_cuda=partial(hardware.is_installed, *_TORCH, "triton"),
        reference="torch",
    ),
    "numba": Backend(
        _open_numba,
        precisions={"cpu": ("int8",)},
        chosen_on=("cpu",),
        holds=lambda folder, precision: True,
        installed_for_cuda=lambda: False,
        reference="numpy",
        checked_on=slice(2, 3),  # one sentence runs every kernel, and NumPy is slow
        passed_over=numba_support.passed_over,
    ),
    "onnx": Backend(
        _open_onnx,
        precisions={"cpu": ("int8", "fp32"), "cuda": ("fp16", "fp32")},
        chosen_on=("cpu", "cuda"),
        holds=lambda folder, precision: store.graph_name(precision) in folder.files,
        installed_for_cuda=lambda: "onnxruntime-gpu" in hardware.versions(),
        cpu_modules=("onnxruntime",),
        reference="onnx",
    ),
    "torch": Backend(
        _open_torch,
        precisions={"cpu": ("fp32", "bf16", "fp16"), "cuda": ("fp32", "bf16", "fp16")},
        chosen_on=("cpu", "cuda"),
        holds=lambda folder, precision: True,
        installed_for_cuda=partial(hardware.is_installed, *_TORCH),
        cpu_modules=_TORCH,
        reference="torch",
    ),
}


def open_reference(
    name: str, folder: store.ModelFolder, options: Options, probes: Probes
) -> Runtime:
    if name != "numpy":
        return BACKENDS[name].open(folder, Placement(name, "cpu", "fp32"), options, probes)
    from srlfast.runtime.numba_cpu import NumpyRuntime

    return NumpyRuntime(read_graph_weights(folder))
