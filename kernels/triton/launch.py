"""The host side that the fused operators share: argument checks, launches and registration."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import triton
from srlfast.kernels.triton.tuning import Config

if TYPE_CHECKING:
    from torch._library.custom_ops import CustomOpDef

DTYPES = (torch.float32, torch.float16, torch.bfloat16)


def expect(name: str, tensor: Tensor, shape: tuple[int, ...], *dtypes: torch.dtype) -> None:
    """Refuse a tensor that a kernel would misread."""
    if tensor.shape != shape:
        raise ValueError(f"{name} has shape {list(tensor.shape)}; it must be {list(shape)}")
    if tensor.dtype not in dtypes:
        raise TypeError(f"{name} is {tensor.dtype}; it must be {' or '.join(map(str, dtypes))}")
    if tensor.dtype == torch.bfloat16 and triton.knobs.runtime.interpret:
        raise TypeError(f"{name} is bf16, which Triton's interpreter gets wrong; use fp16 or fp32")


def packed(tensor: Tensor) -> Tensor:
    """`tensor`, contiguous and on a 16-byte boundary: Triton compiles anew for other alignments."""
    if tensor.is_contiguous() and tensor.data_ptr() % 16 == 0:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def tiles(size: int, tile: int) -> int:
    """How many tiles cover `size`."""
    return -(-size // tile)


def launch(
    kernel: Any, grid: tuple[int, ...], config: Config, rank: int, *arguments: Tensor | int
) -> None:
    """Run `kernel` on the device of its first argument. Its last three are RANK, TILE and DEPTH."""
    with torch.cuda.device_of(arguments[0]):
        kernel[grid](
            *arguments,
            RANK=rank,
            TILE=config.tile,
            DEPTH=config.depth,
            num_warps=config.warps,
            num_stages=config.stages,
            enable_fp_fusion=True,
        )


def register(forward: "CustomOpDef", backward: "CustomOpDef") -> None:
    """Give two operators their fake implementations, and make one the other's derivative.

    `forward` takes (scores, *parameters, lengths or mask, steps). `backward` takes the gradient of
    the logits and then the same, and returns the gradients of the scores and the parameters. Only
    the inputs are kept between the two.
    """

    def fake_forward(scores: Tensor, *_: Any) -> Tensor:
        return scores.new_empty(scores.shape)

    def fake_backward(_: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
        return tuple(tensor.new_empty(tensor.shape) for tensor in inputs[:-2])

    def keep(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:-1])
        ctx.steps = inputs[-1]

    def differentiate(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        with torch.autocast(grad.device.type, enabled=False):
            return (*backward(grad, *ctx.saved_tensors, ctx.steps), None, None)

    forward.register_fake(fake_forward)
    backward.register_fake(fake_backward)
    forward.register_autograd(differentiate, setup_context=keep)
