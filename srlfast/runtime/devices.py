"""Whether a device that was asked for is there, and what to do if it is not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from srlfast.errors import DeviceError, require
from srlfast.support import hardware


def named_gpu(device: str) -> str:
    """`cuda:N` for a GPU that was asked for by name, or an error if it is not there."""
    index, count = int(device.partition(":")[2] or 0), hardware.cuda_devices()
    if index >= count:
        raise DeviceError(
            f"device {device} was asked for, but the NVIDIA driver reports {count} GPUs; install "
            "the driver and check nvidia-smi and CUDA_VISIBLE_DEVICES, or use device='cpu'"
        )
    return f"cuda:{index}"


def check_torch_sees(device: str) -> None:
    import torch

    if device != "cpu" and not torch.cuda.is_available():
        raise DeviceError(
            f"torch {torch.__version__} cannot use {device}; install a CUDA build of torch that "
            "suits the driver (see pytorch.org), or use device='cpu'"
        )


def check_triton_runs(device: str) -> None:
    if device == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        raise DeviceError(
            "the Triton kernels need an NVIDIA GPU; use backend='onnx' on a CPU, or set "
            "TRITON_INTERPRET=1 to run them slowly in Triton's interpreter"
        )
    require("gpu", "backend triton", "triton")


@contextmanager
def failing_as(what: object) -> Iterator[None]:
    """Compilers and drivers raise all kinds of error."""
    try:
        yield
    except DeviceError:
        raise
    except Exception as error:
        raise DeviceError(f"{what} failed ({error}); try another backend") from error
