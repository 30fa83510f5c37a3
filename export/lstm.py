"""A BiLSTM as ONNX's own LSTM nodes, or as a Scan in int8, for which ONNX has no LSTM."""

import re
from typing import Any

import torch
from onnx import GraphProto, TensorProto, parser
from torch import Tensor

from srlfast.models.encoder import BiLSTM


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        _: Any, x: Tensor, w: Tensor, r: Tensor, b: Tensor, lengths: Tensor, size: int
    ) -> Any:
        # The tracer needs only the shapes: [n, 2, batch, size] and [2, batch, size].
        return x.new_zeros(len(x), 2, len(lengths), size), x.new_zeros(2, len(lengths), size)

    @staticmethod
    def symbolic(graph: Any, x: Any, w: Any, r: Any, b: Any, lengths: Any, size: int) -> Any:
        lengths = graph.op("Cast", lengths, to_i=TensorProto.INT32)
        attributes = {"hidden_size_i": size, "direction_s": "bidirectional"}
        return graph.op("LSTM", x, w, r, b, lengths, outputs=2, **attributes)


_run_layer: Any = _Layer.apply


def _both_directions(lstm: BiLSTM, name: str) -> Tensor:
    """PyTorch orders the gates input, forget, cell, output; ONNX input, output, forget, cell."""
    gates = (getattr(lstm, name + end).split(lstm.hidden_size) for end in ("", "_reverse"))
    return torch.stack([torch.cat([i, o, f, c]) for i, f, c, o in gates])


def traceable_run(lstm: BiLSTM, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Stands in for `BiLSTM.run` while a graph is traced."""
    states, (batch, n), size = inputs.transpose(0, 1), inputs.shape[:2], lstm.hidden_size
    for layer in range(lstm.num_layers):
        names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        w, r, *biases = (_both_directions(lstm, f"{name}_l{layer}") for name in names)
        states, final = _run_layer(states, w, r, torch.cat(biases, 1), lengths, size)
        states = states.transpose(1, 2).reshape(n, batch, 2 * size)
    return states.transpose(0, 1), final.transpose(0, 1).reshape(batch, 2 * size)


def cell_graph(weight: str, scales: str, step: str, origin: str) -> GraphProto:
    """The body of a Scan: one LSTM step, with the hidden state multiplied in integers.

    It reads the int8 `weight` [size, 4 size], the product's `scales` and the hidden state's `step`
    and `origin` from the graph around it. Its own names start with that of `scales`.
    """
    text = f"""
    cell (float[batch, size] _h, float[batch, size] _c, float[batch, width] _x)
        => (float[batch, size] _h2, float[batch, size] _c2, float[batch, size] _y) {{
        _q = QuantizeLinear(_h, {step}, {origin})
        _sums = MatMulInteger(_q, {weight}, {origin})
        _wide = Cast <to = {TensorProto.FLOAT}> (_sums)
        _product = Mul(_wide, {scales})
        _gates = Add(_product, _x)
        _i, _f, _g, _o = Split <axis = 1, num_outputs = 4> (_gates)
        _input = Sigmoid(_i)
        _forget = Sigmoid(_f)
        _cell = Tanh(_g)
        _output = Sigmoid(_o)
        _kept = Mul(_forget, _c)
        _added = Mul(_input, _cell)
        _c2 = Add(_kept, _added)
        _squashed = Tanh(_c2)
        _h2 = Mul(_output, _squashed)
        _y = Identity(_h2)
    }}"""
    return parser.parse_graph(re.sub(r"\b_", f"{scales}_", text))
