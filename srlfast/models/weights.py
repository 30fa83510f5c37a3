"""Building a network from its spec, and moving its weights to and from safetensors."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from srlfast.core.spec import ModelSpec
from srlfast.errors import ModelError
from srlfast.models.network import Network, Tensors
from srlfast.models.span_graph import SpanGraph
from srlfast.models.word_graph import WordGraph
from srlfast.store.exported import COLUMNS_SUFFIX, SCALE_SUFFIX


def build_network(spec: ModelSpec) -> Network:
    return WordGraph(spec) if spec.settings.graph.family == "words" else SpanGraph(spec)


def plain_tensors(tensors: Tensors) -> Tensors:
    """Copies that safetensors accepts: on the CPU, contiguous, and sharing no memory."""
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def save_weights(network: Network, path: Path) -> None:
    save_file(plain_tensors(network.state_dict()), path)


def read_weights(path: Path) -> Tensors:
    """The weights in fp32, with those that are stored as int8 widened."""
    weights = load_file(path)
    for name in [name for name in weights if name.endswith(SCALE_SUFFIX)]:
        matrix = name.removesuffix(SCALE_SUFFIX)
        weights[matrix] = weights[matrix].float() * weights.pop(name)[:, None]
        weights[matrix] *= weights.pop(matrix + COLUMNS_SUFFIX, 1)
    return weights


def load_network(spec: ModelSpec, path: Path) -> Network:
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random state
        network = build_network(spec)
    try:
        network.load_state_dict(read_weights(path))
    except RuntimeError as error:
        detail = " ".join(str(error).split()[:40])
        raise ModelError(
            f"{path}: the weights do not fit the model's settings ({detail}); restore the folder"
        ) from error
    return network.eval()
