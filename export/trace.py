"""A network as a standard ONNX graph whose weights are still inputs, named as in PyTorch."""

import io
import warnings
from functools import partial

import onnx
import torch
from torch import Tensor, nn

from srlfast.core.spec import Inputs
from srlfast.export.lstm import traceable_run
from srlfast.models.encoder import BiLSTM
from srlfast.models.network import Network
from srlfast.models.transformer import TransformerWords
from srlfast.runtime.eager import to_tensors

OPSET = 20
_AXES = {
    "pieces": ("batch", "pieces"),
    "piece_mask": ("batch", "pieces"),
    "predicates": ("rows",),
    "scores": ("rows",),
    "kinds": ("rows",),
    "senses": ("rows",),
    "edges": ("rows", "columns"),
    "labels": ("rows", "columns"),
    "spans": ("rows", "columns"),
    "parents": ("batch", "columns", "columns"),
    "conjuncts": ("batch", "columns"),
}


class _Positional(nn.Module):
    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(dict(zip(self.names, inputs, strict=True))).values())


def trace(network: Network, example: Inputs) -> onnx.ModelProto:
    """Trace on a ragged `example` that has predicates. Batch and length stay dynamic.

    The network is changed for tracing, and is of no use afterwards. The TorchScript exporter is
    used since the number of rows depends on the data, and it traces that without guards. It
    takes the result of `unflatten` for a fixed shape, so the networks use `reshape`. The
    `torch.export` exporter emits different graphs, and does not support the LSTM in `lstm.py`.
    """
    for module in network.modules():
        if isinstance(module, TransformerWords):
            module.model.set_attn_implementation("eager")
        elif isinstance(module, BiLSTM):
            vars(module)["run"] = partial(traceable_run, module)
    tensors = to_tensors(example, torch.device("cpu"))
    buffer = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's doubts are settled by the parity check
        outputs = list(network(tensors))
        torch.onnx.export(
            _Positional(network, list(tensors)).eval(),
            tuple(tensors.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(tensors),
            output_names=outputs,
            dynamic_axes={
                name: dict(enumerate(_AXES.get(name, ("batch", "positions"))))
                for name in (*tensors, *outputs)
            },
            opset_version=OPSET,
            export_params=False,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    _tidy(model.graph, keep={*tensors, *outputs})
    return model


def _tidy(graph: onnx.GraphProto, keep: set[str]) -> None:
    """Drop the wrapper's prefix from weights, and the tracer's long names and source paths."""
    names = {value.name: value.name.removeprefix("network.") for value in graph.input}
    names |= {name: name for name in ("", *keep)}
    for value in graph.input:
        value.name = names[value.name]

    def rename(graph: onnx.GraphProto) -> None:
        for node in graph.node:
            node.name = node.doc_string = ""
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    rename(attribute.g)
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.setdefault(name, f"t{len(names)}") for name in node.output]
        for value in graph.output:
            value.name = names.get(value.name, value.name)
        del graph.value_info[:]

    rename(graph)
