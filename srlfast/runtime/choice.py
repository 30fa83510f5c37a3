"""Choosing a backend, device and precision, and opening them only if they pass their check."""

import warnings

from srlfast import store
from srlfast.core.options import Options
from srlfast.errors import DeviceError, OptionError, SrlfastError
from srlfast.runtime import Placement, Runtime, numba_support
from srlfast.runtime.backends import BACKENDS, Probes, open_reference
from srlfast.runtime.devices import failing_as, named_gpu
from srlfast.runtime.halving import HalvingRuntime
from srlfast.runtime.parity import TOLERANCES, divergence
from srlfast.support import hardware


def open_runtime(folder: store.ModelFolder, options: Options, probes: Probes) -> Runtime:
    """The first candidate that opens and agrees with its reference. Only `auto` has several."""
    *others, last = _candidates(folder, options)
    for name, device in others:
        try:
            return _open_checked(folder, options, name, device, probes)
        except (SrlfastError, RuntimeError) as error:
            warnings.warn(f"not using {name} on {device}: {error}", stacklevel=5)
    runtime = _open_checked(folder, options, *last, probes)
    if others:
        warnings.warn(f"running {runtime.placement} instead", stacklevel=5)
    return runtime


def why_chosen(folder: store.ModelFolder, options: Options, placement: Placement) -> str:
    if options.backend != "auto":
        return "it was asked for"
    if placement.device != "cpu":
        return "it is the fastest that is installed and passes its check on this GPU"
    if placement.backend == "numba":
        return f"the fused CPU path runs this model, and has code for {numba_support.target_name()}"
    reason = numba_support.passed_over(folder) or f"that has no {placement.precision}"
    if not hardware.is_installed("onnxruntime"):
        reason += "; not onnx, since onnxruntime is not installed"
    return f"not numba, since {reason}"


def _preferred(folder: store.ModelFolder, options: Options, kind: str) -> list[str]:
    """The backends for a kind of device, the fastest first."""
    if options.backend != "auto":
        return [options.backend]
    order = [name for name, backend in BACKENDS.items() if kind in backend.chosen_on]
    order = [name for name in order if not BACKENDS[name].passed_over(folder)]
    able = [n for n in order if options.precision in ("auto", *BACKENDS[n].precisions[kind])]
    return [name for name in able if BACKENDS[name].holds(folder, "fp32")] or able or order


def _select_cpu_backend(folder: store.ModelFolder, options: Options) -> str:
    """The fastest installed backend, or else the fastest, whose error names what to install."""
    names = _preferred(folder, options, "cpu")
    installed = (name for name in names if hardware.is_installed(*BACKENDS[name].cpu_modules))
    return next(installed, names[0])


def _candidates(folder: store.ModelFolder, options: Options) -> list[tuple[str, str]]:
    on_cpu = [(_select_cpu_backend(folder, options), "cpu")]
    if options.device == "cpu":
        return on_cpu
    if options.device == "auto" and (options.precision == "int8" or not hardware.cuda_devices()):
        return on_cpu
    device = named_gpu(options.device.replace("auto", "cuda"))
    wanted = _preferred(folder, options, "cuda")
    installed = [(name, device) for name in wanted if BACKENDS[name].installed_for_cuda()]
    if options.device == "auto" and options.backend == "auto":
        return installed + on_cpu
    if options.device == "auto" and "cpu" in BACKENDS[options.backend].chosen_on:
        return installed or on_cpu
    return installed or [(wanted[0], device)]  # which fails, and says what to install


def _open_checked(
    folder: store.ModelFolder, options: Options, name: str, device: str, probes: Probes
) -> Runtime:
    backend, precision = BACKENDS[name], options.precision
    able = backend.precisions.get(device.partition(":")[0])
    if able is None:
        raise OptionError(f"{name} does not run on {device}; give device='cpu' or another backend")
    if precision == "auto":
        precision = next((one for one in able if backend.holds(folder, one)), able[-1])
    if precision not in able:
        raise OptionError(f"{name} on {device} has no {precision}; give {', '.join(able)}")
    runtime = backend.open(folder, Placement(name, device, precision), options, probes)
    if (name, device) == (backend.reference, "cpu"):
        return runtime
    runtime = HalvingRuntime(runtime)
    reference = open_reference(backend.reference, folder, options, probes)
    with failing_as(runtime.placement):
        distance = divergence(reference, runtime, probes()[backend.checked_on])
    if distance > TOLERANCES[precision]:
        raise DeviceError(
            f"{runtime.placement} differs from the reference by {distance:.1%}, so it is not "
            "used; try precision='fp32' or another backend"
        )
    return runtime
