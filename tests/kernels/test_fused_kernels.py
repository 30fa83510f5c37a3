"""The Triton kernels against their references: on CUDA if there is one, else in the interpreter."""

from typing import Any

import pytest
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

pytest.importorskip("triton")

from srlfast.kernels.problems import PROBLEMS, random_inputs
from srlfast.kernels.triton import low_rank, span_siblings, triaffine, tuning

CUDA = torch.cuda.is_available()
DEVICE = "cuda" if CUDA else "cpu"
# The largest error allowed, as a share of the tensor's largest value, or of 1
TOLERANCE = {torch.float32: 2e-5, torch.float16: 5e-3, torch.bfloat16: 4e-2}
DTYPES = list(TOLERANCE) if CUDA else [torch.float32, torch.float16]

every_kernel = pytest.mark.parametrize("kernel", PROBLEMS)
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def inputs_for(
    kernel: str, lengths: list[int], dtype: torch.dtype = torch.float32, rank: int = 8
) -> list[Tensor]:
    return random_inputs(kernel, lengths, rank, dtype, DEVICE, predicates=2)


def results(function: Any, inputs: list[Tensor], steps: int) -> list[Tensor]:
    """The logits, then the gradient of each floating-point input under a random loss."""
    leaves = [tensor.detach().requires_grad_() for tensor in inputs[:-1]]
    logits = function(*leaves, inputs[-1], steps)
    grad = torch.randn(logits.shape, generator=torch.Generator().manual_seed(1)).to(logits)
    return [logits.detach(), *torch.autograd.grad(logits, leaves, grad)]


def check(kernel: str, inputs: list[Tensor], steps: int, clean: list[Tensor] | None = None) -> None:
    """Compare the kernel on `inputs` with the reference, in fp64, on `clean` or on the same."""
    *values, layout = clean or inputs
    expected = results(PROBLEMS[kernel].reference, [*(x.double() for x in values), layout], steps)
    found = results(PROBLEMS[kernel].fused, inputs, steps)
    assert [x.dtype for x in found] == [torch.float32, *(x.dtype for x in inputs[:-1])]
    if kernel == "triaffine":  # the biases' gradients are so large that they would hide the rest
        for side in found, expected:
            side.append(side[-1][..., :-1, :-1])
    # Given predicates have logits of 1000, which say nothing of the others' size.
    sizes = [expected[0].where(values[0].abs() < 500, 0), *expected[1:]]
    for ours, theirs, size in zip(found, expected, sizes, strict=True):
        tolerance = TOLERANCE[inputs[1].dtype] * size.abs().max().clamp(min=1).item()
        torch.testing.assert_close(ours.double(), theirs, rtol=2e-7, atol=tolerance)


@every_kernel
@every_dtype
@pytest.mark.parametrize("lengths", [[1], [2], [5, 2]], ids=str)
def test_short_and_ragged(kernel: str, dtype: torch.dtype, lengths: list[int]) -> None:
    check(kernel, inputs_for(kernel, lengths, dtype), steps=2 if len(lengths) > 1 else 1)


@pytest.mark.parametrize(
    ("kernel", "dtype", "length"),
    [
        (kernel, dtype, tile + 1)
        for kernel in (PROBLEMS if CUDA else ["low_rank", "span"])
        for dtype in DTYPES
        for tile in sorted({config.tile for config in tuning.TABLE[kernel].of(dtype)})
    ],
    ids=str,
)
def test_one_past_each_tile(kernel: str, dtype: torch.dtype, length: int) -> None:
    check(kernel, inputs_for(kernel, [length, 7], dtype), steps=2)


@every_dtype
def test_triaffine_one_past_a_small_tile(
    dtype: torch.dtype, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The interpreter is too slow for the triaffine's own tiles, so these are the least allowed."""
    small = (tuning.Config(tile=16, depth=32, warps=1),)
    for name in ("triaffine", "triaffine_gradient"):
        monkeypatch.setitem(tuning.TABLE, name, tuning.Buckets(small, small))
    check("triaffine", inputs_for("triaffine", [17], dtype), steps=1)


@every_kernel
def test_a_rank_of_several_uneven_blocks(kernel: str) -> None:
    check(kernel, inputs_for(kernel, [3], rank=37), steps=1)


@pytest.mark.parametrize(("kernel", "steps"), [("low_rank", 3), ("span", 3), ("triaffine", 9)])
def test_more_steps(kernel: str, steps: int) -> None:
    """Nine steps have more gradient terms than one product holds."""
    check(kernel, inputs_for(kernel, [3]), steps)


@pytest.mark.skipif(not CUDA, reason="the interpreter is too slow for the real sizes")
@every_kernel
@every_dtype
@pytest.mark.parametrize("lengths", [[31, 16], [128, 97, 2], [513]], ids=str)
def test_real_sizes(kernel: str, dtype: torch.dtype, lengths: list[int]) -> None:
    check(kernel, random_inputs(kernel, lengths, PROBLEMS[kernel].rank, dtype, DEVICE), steps=3)


@pytest.mark.parametrize(
    ("kernel", "n"),
    [("low_rank", 4), ("low_rank", 65), ("triaffine", 4), ("span", 4), ("span", 65)],
)
def test_given_predicates_wild_padding_and_strides(kernel: str, n: int) -> None:
    clean = inputs_for(kernel, [3, n], torch.float16)
    clean[0][:, 0, 1], clean[0][:, 0, 2] = 1000, -1000
    wild = [tensor.clone() for tensor in clean]
    for tensor in wild[2:4] if kernel == "span" else wild[1:2]:
        tensor[0, 3:] = 60000  # its square overflows fp16
    strided = [torch.stack([tensor, tensor], -1)[..., 1] for tensor in wild]
    check(kernel, strided, steps=1, clean=clean)


@pytest.mark.parametrize("m", [7, 67])
def test_span_masks_with_holes(m: int) -> None:
    *values, mask = random_inputs("span", [m], 8, torch.float32, DEVICE, predicates=3)
    mask[0, 0] = False
    mask[0, 1, : m // 2] = False
    mask[0, 2, 1::3] = False
    check("span", [*values, mask], steps=2)


def test_triaffine_in_chunks(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(triaffine, "CHUNK_BYTES", 2 * 3 * 3 * 32 * 32 * 4)  # two sentences
    check("triaffine", inputs_for("triaffine", [3, 2, 3]), steps=1)


class LargestTensor(TorchDispatchMode):
    """Notes the size of the largest tensor that any operation returns."""

    elements = 0

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            self.elements = max(self.elements, result.numel())
        return result


def largest_tensor(kernel: str, batch: int, n: int, monkeypatch: pytest.MonkeyPatch) -> int:
    """Over a forward and a backward pass at the real rank, on meta tensors and with no launches."""
    for module in (low_rank, triaffine, span_siblings):
        monkeypatch.setattr(module, "launch", lambda *_: None)
    problem = PROBLEMS[kernel]
    inputs = random_inputs(kernel, [n] * batch, problem.rank, torch.float16, "meta")
    with LargestTensor() as largest:
        logits = problem.forward(*inputs, 3, tuning.default(kernel, torch.float16, n))
        problem.backward(logits, *inputs, 3)
    return largest.elements


@pytest.mark.parametrize(("kernel", "planes"), [("low_rank", 1), ("triaffine", 160), ("span", 6)])
def test_nothing_cubic_is_written(
    kernel: str, planes: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert largest_tensor(kernel, 1, 513, monkeypatch) <= planes * 513**2


def test_the_contracted_weight_is_bounded(monkeypatch: pytest.MonkeyPatch) -> None:
    assert 2 * largest_tensor("triaffine", 32, 128, monkeypatch) <= triaffine.CHUNK_BYTES


@every_kernel
def test_operator_registration(kernel: str) -> None:
    *values, layout = inputs_for(kernel, [2], torch.float16, rank=4)
    values = [tensor.mT.contiguous().mT.requires_grad_() for tensor in values]
    torch.library.opcheck(getattr(torch.ops.srlfast, f"{kernel}_mfvi"), (*values, layout, 1))


@every_kernel
def test_autocast_does_not_change_the_products(kernel: str) -> None:
    with torch.autocast(DEVICE, torch.bfloat16):
        check(kernel, inputs_for(kernel, [3]), steps=1)


@every_kernel
def test_no_steps_and_no_sentences(kernel: str) -> None:
    inputs = inputs_for(kernel, [3])
    assert torch.equal(PROBLEMS[kernel].fused(*inputs, 0), inputs[0])
    empty = [tensor[:0] if len(tensor) == 1 else tensor for tensor in inputs]
    assert PROBLEMS[kernel].fused(*empty, 3).shape == empty[0].shape


@every_kernel
def test_wrong_arguments_are_refused(kernel: str) -> None:
    scores, first, *rest = inputs_for(kernel, [3])
    with pytest.raises(TypeError, match=r"scores is torch\.float16; it must be torch\.float32"):
        PROBLEMS[kernel].fused(scores.half(), first, *rest, 1)
    with pytest.raises(ValueError, match=r"has shape \[1, 1, "):
        PROBLEMS[kernel].fused(scores, first[:, :1], *rest, 1)


@pytest.mark.skipif(CUDA, reason="only the interpreter gets bf16 wrong")
@every_kernel
def test_the_interpreter_refuses_bf16(kernel: str) -> None:
    with pytest.raises(TypeError, match="use fp16 or fp32"):
        PROBLEMS[kernel].fused(*inputs_for(kernel, [3], torch.bfloat16), 1)


@pytest.mark.skipif(not CUDA, reason="CUDA graphs need a GPU")
@every_kernel
@pytest.mark.parametrize("n", [16, 130])
def test_a_cuda_graph_replays_on_new_inputs(kernel: str, n: int) -> None:
    fused, static = PROBLEMS[kernel].fused, inputs_for(kernel, [n, n], torch.float16)
    fused(*static, 3)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = fused(*static, 3)
    fresh = inputs_for(kernel, [5, n], torch.float16)
    for old, new in zip(static, fresh, strict=True):
        old.copy_(new)
    graph.replay()
    torch.testing.assert_close(logits, fused(*fresh, 3), rtol=0, atol=TOLERANCE[torch.float16])
