"""Weights as int8, and fixed ranges for the activations that meet them."""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from srlfast.core.spec import Inputs
from srlfast.models.encoder import Encoder
from srlfast.models.network import Network, Tensors
from srlfast.runtime.eager import EagerRuntime
from srlfast.store.exported import COLUMNS_SUFFIX, SCALE_SUFFIX, Scaling

_MIN_WEIGHTS = 1 << 14  # smaller matrices cost little, and stay exact
_OUTLIER = 3  # times the median channel
_SMOOTHING = 0.65
_WIDE = 768  # outputs
_SATURATING = 1 / 384  # of a narrowing layer's input channels


Ranges = dict[str, Scaling]  # by the name of the weight that the values meet


def quantise_rows(weight: Tensor, multiplied: bool) -> tuple[Tensor, Tensor]:
    """An int8 matrix, and one scale for each row.

    CPUs with AVX2 but no VNNI add two neighbouring u8 x s8 products in 16 bits, and saturate. So
    in a matrix that is `multiplied`, no such pair of weights sums past 128: 255 x 128 fits, every
    CPU computes the same integers, and less is lost than with 7-bit weights.
    """
    reach = weight.abs().amax(1)
    if multiplied:
        pairs = functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
        reach = torch.maximum(reach, pairs.sum(2).abs().amax(1))
    scale = (reach / 127).clamp(min=1e-12)  # rounding adds at most 1 to a pair's 127
    return (weight / scale[:, None]).round().to(torch.int8), scale


def _large(network: Network, kind: type[nn.Linear | nn.Embedding]) -> dict[str, nn.Module]:
    return {
        f"{name}.weight": module
        for name, module in network.named_modules()
        if isinstance(module, kind) and module.weight.numel() >= _MIN_WEIGHTS
    }


def _recurrent(network: Network) -> Ranges:
    """The matrices of each large sentence BiLSTM that multiply hidden states, which lie in ±1."""
    return {
        f"{name}.lstm.{key}": Scaling(1 / 127, 128)
        for name, module in network.named_modules()
        if isinstance(module, Encoder)
        and module.lstm
        and 4 * module.lstm.hidden_size**2 >= _MIN_WEIGHTS
        for key, _ in module.lstm.named_parameters()
        if key.startswith("weight") and not key.startswith("weight_ih_l0")
    }


def _observe(network: Network, batches: Iterable[Inputs]) -> dict[str, tuple[Tensor, Tensor]]:
    """The least and the greatest value of each input channel of each large linear layer."""
    bounds: dict[str, tuple[Tensor, Tensor]] = {}

    def observe(name: str, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].flatten(0, -2)
        seen = bounds.get(name) or [rows.new_zeros(rows.shape[1])]  # a range always holds 0
        rows = torch.cat([rows, torch.stack(list(seen))])
        bounds[name] = rows.amin(0), rows.amax(0)

    layers = _large(network, nn.Linear)
    hooks = [m.register_forward_pre_hook(partial(observe, name)) for name, m in layers.items()]
    runtime = EagerRuntime(network)
    for inputs in batches:
        runtime.run(inputs)
    for hook in hooks:
        hook.remove()
    return bounds


def _column_scales(weight: Tensor, reach: Tensor) -> Tensor | None:
    """Factors that move outlying input channels into the weights (SmoothQuant, Xiao et al.).

    A few channels after a LayerNorm or a GELU are many times larger than the rest, and would take
    most of the 256 steps. Scaling costs ONNX Runtime a pass over the input, so only wide and
    widening layers get it. The factors follow from the input alone: queries, keys and values are
    one product on the fused path.
    """
    outputs, inputs = weight.shape
    if outputs < min(2 * inputs, _WIDE) or reach.max() < _OUTLIER * reach.median():
        return None
    return reach.clamp(min=reach.max() / 100) ** -_SMOOTHING


def _covering(low: Tensor, high: Tensor, saturating: int = 0) -> Scaling:
    """The range of channels with these bounds, but for the `saturating` furthest on each side."""
    least, most = (float(side.topk(saturating + 1).values[-1]) for side in (-low, high))
    scale = max(most + least, 1e-6) / 255
    return Scaling(scale, round(least / scale))


def quantise(network: Network, batches: Iterable[Inputs]) -> tuple[Tensors, list[Ranges]]:
    """The state dict with its large matrices as int8, and the choices of their inputs' ranges.

    A range taken from the batch at run time would make a sentence's frames depend on its
    neighbours. These are fixed, from `batches`. The first choice holds every value seen. The
    second lets the few channels that peak after a GELU saturate, which gives the others finer
    steps; a model may or may not need those peaks.
    """
    weights, ranges, clipped = dict(network.state_dict()), _recurrent(network), {}
    for name, (low, high) in _observe(network, batches).items():
        columns = _column_scales(weights[name], torch.maximum(-low, high).clamp(min=1e-4))
        if columns is not None:
            weights[name], weights[name + COLUMNS_SUFFIX] = weights[name] / columns, columns
            low, high = low * columns, high * columns
        ranges[name] = _covering(low, high)
        outputs, inputs = weights[name].shape
        if inputs >= 2 * outputs:
            clipped[name] = _covering(low, high, int(inputs * _SATURATING))
    for name in (*ranges, *_large(network, nn.Embedding)):
        weights[name], weights[name + SCALE_SUFFIX] = quantise_rows(weights[name], name in ranges)
    clipped = ranges | clipped
    return weights, [ranges] if clipped == ranges else [ranges, clipped]
