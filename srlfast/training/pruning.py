"""Structured pruning of a BERT encoder: layers, feed-forward units, attention heads and width."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from srlfast.core.spec import ModelSpec
from srlfast.models.network import Network, Tensors
from srlfast.models.transformer import TransformerWords
from srlfast.models.weights import build_network

_RIDGE = 1e-3  # as a fraction of the units' mean variance
_ATTENTION_WEIGHT = re.compile(r"\.layer\.(\d+)\.attention\.(?:(self)\.|output\.dense\.weight)")

Sample = list[tuple[Tensors, Tensors]]  # the inputs and targets that rank the candidates


class Shape(NamedTuple):
    """The fields are keys of the transformer's configuration."""

    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int


def list_encoders(network: Network) -> list[Any]:
    return [module.model for module in network.modules() if isinstance(module, TransformerWords)]


def rebuild_network(
    spec: ModelSpec, network: Network, shape: Shape, weights: Tensors
) -> tuple[ModelSpec, Network]:
    """A network of `shape` with `weights`, on the device and with the kernels of `network`."""
    spec = _reshape_spec(spec, shape)
    rebuilt = build_network(spec).to(next(network.parameters()).device)
    rebuilt.load_state_dict(weights)
    rebuilt.fused = network.fused
    return spec, rebuilt


def _reshape_spec(spec: ModelSpec, shape: Shape) -> ModelSpec:
    assert spec.transformer
    config = spec.transformer.config | shape._asdict()
    return replace(spec, transformer=replace(spec.transformer, config=config))


def prune_network(
    spec: ModelSpec, network: Network, shape: Shape, sample: Sample
) -> tuple[ModelSpec, Network]:
    """Prune to `shape` in one step. `network` is modified, and unusable afterwards."""
    (encoder,) = list_encoders(network.eval())
    layers = encoder.encoder.layer
    with torch.no_grad():
        while len(layers) > shape.num_hidden_layers:
            losses = [_compute_loss_without(network, layers, i, sample) for i in range(len(layers))]
            del layers[losses.index(min(losses))]
        if shape.intermediate_size < encoder.config.intermediate_size:
            for layer in layers:
                activations = _collect_activations(network, layer, sample)
                _prune_units(layer, activations, shape.intermediate_size)
    weights = network.state_dict()
    if shape.hidden_size < encoder.config.hidden_size:
        weights = _prune_width(spec, network, shape, sample)
    return rebuild_network(spec, network, shape, weights)


def _compute_loss_without(
    network: Network, layers: nn.ModuleList, index: int, sample: Sample
) -> float:
    layer = layers.pop(index)
    loss = sum(network.loss(*batch).item() for batch in sample)
    layers.insert(index, layer)
    return loss


def _collect_activations(network: Network, layer: Any, sample: Sample) -> Tensor:
    """[subwords, units], without padding."""
    outputs: list[Tensor] = []
    with layer.intermediate.register_forward_hook(lambda _, __, output: outputs.append(output)):
        for inputs, _ in sample:
            network.score(inputs)
            outputs[-1] = outputs[-1][inputs["piece_mask"].bool()]
    return torch.cat(outputs).double()


def _prune_units(layer: Any, activations: Tensor, unit_count: int) -> None:
    """Keep the units with the largest output variance, and refit their weights by least squares."""
    first, second = layer.intermediate.dense, layer.output.dense
    weight, mean = second.weight.double(), activations.mean(0)  # [size, all units]; [all units]
    covariance = activations.T.cov()
    indices = _select_largest(covariance.diagonal() * weight.square().sum(0), unit_count)
    ridge = _RIDGE * covariance.diagonal().mean() * torch.eye(unit_count).to(weight)
    target = weight @ covariance[:, indices] + weight[:, indices] @ ridge
    fitted = torch.linalg.solve(covariance[indices][:, indices] + ridge, target, left=False)
    second.bias += weight @ mean - fitted @ mean[indices]
    second.weight = nn.Parameter(fitted.float())
    first.weight, first.bias = (
        nn.Parameter(first.weight[indices]),
        nn.Parameter(first.bias[indices]),
    )


def _select_largest(importance: Tensor, count: int) -> Tensor:
    return importance.topk(count).indices.sort().values


def _compute_importance(network: Network, sample: Sample) -> tuple[Tensor, Tensor]:
    """The squared first-order change of the loss without each dimension, and without each head.

    Returns [hidden] and [layers, heads], summed over the batches of `sample`.
    """
    (encoder,) = list_encoders(network)
    norms = [module for module in encoder.modules() if isinstance(module, nn.LayerNorm)]
    gains = [parameter for norm in norms for parameter in (norm.weight, norm.bias)]
    projections = [layer.attention.output.dense.weight for layer in encoder.encoder.layer]
    parameters = [parameter.requires_grad_() for parameter in (*gains, *projections)]
    dimensions, heads = [], []
    for batch in sample:
        # An LSTM has no backward pass in cuDNN's evaluation mode.
        with torch.backends.cudnn.flags(enabled=False):
            gradients = torch.autograd.grad(network.loss(*batch), parameters)
        changes = [p.detach() * gradient for p, gradient in zip(parameters, gradients, strict=True)]
        dimensions.append(torch.stack(changes[: len(gains)]).sum(0))
        columns = torch.stack(changes[len(gains) :]).sum(1)  # [layers, hidden]
        heads.append(columns.unflatten(1, (encoder.config.num_attention_heads, -1)).sum(2))
    return torch.stack(dimensions).square().sum(0), torch.stack(heads).square().sum(0)


def _prune_width(spec: ModelSpec, network: Network, shape: Shape, sample: Sample) -> Tensors:
    """The weights of `network` for the most important hidden dimensions and attention heads."""
    dimension_importance, head_importance = _compute_importance(network, sample)
    dimensions = _select_largest(dimension_importance, shape.hidden_size)
    heads = _select_largest(head_importance, shape.num_attention_heads)  # [layers, heads]
    head_size, hidden_size = shape.hidden_size // heads.shape[1], len(dimension_importance)
    head_columns = (heads[..., None] * head_size + torch.arange(head_size).to(heads)).flatten(1)
    with torch.device("meta"):
        targets = build_network(_reshape_spec(spec, shape)).state_dict()
    weights = {}
    for name, weight in network.state_dict().items():
        match = _ATTENTION_WEIGHT.search(name)
        head_axis = (0 if match[2] else 1) if match else None
        for axis, size in enumerate(weight.shape):
            if match and axis == head_axis:
                weight = weight.index_select(axis, head_columns[int(match[1])])
            elif size != targets[name].shape[axis]:
                # The encoder's other word features follow the transformer's, and all remain.
                indices = torch.cat([dimensions, torch.arange(hidden_size, size).to(dimensions)])
                weight = weight.index_select(axis, indices)
        weights[name] = weight
    return weights
