"""Tying a traced graph to the safetensors file, so that every graph shares one set of weights."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from srlfast.export.lstm import cell_graph
from srlfast.export.quantise import Ranges
from srlfast.store.exported import COLUMNS_SUFFIX, SCALE_SUFFIX, stored_tensors


def external_tensors(path: Path) -> dict[str, TensorProto]:
    """Each tensor of a safetensors file, as ONNX external data: an offset into that very file."""
    tensors = {}
    for name, (dtype, shape, offset, length) in stored_tensors(path).items():
        tensor = TensorProto(
            name=name, dims=shape, data_type=helper.np_dtype_to_tensor_dtype(dtype)
        )
        place = {"location": path.name, "offset": offset, "length": length}
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        tensors[name] = tensor
    return tensors


class _Linker:
    """Rewrites the nodes in order. Those that read only weights are folded when the graph loads."""

    def __init__(
        self, graph: onnx.GraphProto, stored: dict[str, TensorProto], ranges: Ranges
    ) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._stored, self._ranges = stored, ranges
        self._types = {
            v.name: v.type.tensor_type.elem_type for v in graph.input if v.name in stored
        }
        self._transposed = {
            node.output[0]: node.input[0]
            for node in graph.node
            if node.op_type == "Transpose" and node.input[0] in stored
        }
        self._sources = {name: name for name in stored}  # a weight that each value is made from
        for node in graph.node:
            if node.input and node.input[0] in self._sources:
                self._sources |= dict.fromkeys(node.output, self._sources[node.input[0]])
        self._made: dict[Any, str] = {}

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        """The output of a node, which is added unless an equal one exists."""
        key = kind, inputs, repr(attributes)
        if key not in self._made:
            self._made[key] = f"w{len(self._made)}"
            self.nodes.append(helper.make_node(kind, inputs, [self._made[key]], **attributes))
        return self._made[key]

    def _constant(self, value: Any, dtype: type) -> str:
        key = repr(value), dtype
        if key not in self._made:
            self._made[key] = f"w{len(self._made)}"
            self.constants.append(numpy_helper.from_array(np.array(value, dtype), self._made[key]))
        return self._made[key]

    def _by_columns(self, value: str, name: str) -> str:
        columns = name + COLUMNS_SUFFIX
        return self._op("Mul", value, columns) if columns in self._stored else value

    def _widened(self, name: str, rows: str | None = None) -> str:
        """A weight in the type that the graph expects, or only the `rows` of it."""
        value, kind = name, self._stored[name].data_type
        if kind == TensorProto.INT8:
            scale = name + SCALE_SUFFIX
            if rows:
                value, scale = self._op("Gather", value, rows), self._op("Gather", scale, rows)
            scale = self._op("Unsqueeze", scale, self._constant([-1], np.int64))
            kind = TensorProto.FLOAT
            value = self._by_columns(self._op("Mul", self._op("Cast", value, to=kind), scale), name)
        wanted = self._types[name]
        return value if kind == wanted else self._op("Cast", value, to=wanted)

    def _range(self, name: str) -> tuple[str, str]:
        """The step and the origin of the values that meet the weight `name`."""
        scale, zero = self._ranges[name]
        return self._constant(scale, np.float32), self._constant(zero, np.uint8)

    def _product(self, activation: str, name: str) -> str:
        """activation @ weight^T in integers, as the pattern that ONNX Runtime fuses."""
        step, origin = self._range(name)
        quantised = self._op("QuantizeLinear", self._by_columns(activation, name), step, origin)
        sums = self._op("MatMulInteger", quantised, self._op("Transpose", name), origin)
        # A 1 that is known only at run time. Folded into one constant, the two scales would no
        # longer match the pattern, and the sums would take three more passes over memory.
        one = self._op("Cast", self._op("Sign", self._op("Size", "marks")), to=TensorProto.FLOAT)
        scales = self._op("Mul", self._op("Mul", step, one), name + SCALE_SUFFIX)
        return self._op("Mul", self._op("Cast", sums, to=TensorProto.FLOAT), scales)

    def _direction(self, inputs: str, recurrent: str, size: int) -> str:
        """[n, batch, size]: one pass over `inputs` of the LSTM whose weight_hh is `recurrent`."""
        stem, _, layer = recurrent.rpartition("weight_hh")
        weight, *biases = (stem + part + layer for part in ("weight_ih", "bias_ih", "bias_hh"))
        if weight in self._ranges:
            gates = self._product(inputs, weight)
        else:
            gates = self._op("MatMul", inputs, self._op("Transpose", weight))
        batch = self._op("Shape", inputs, start=1, end=2)
        shape = self._op("Concat", batch, self._constant([size], np.int64), axis=0)
        zeros = self._op("ConstantOfShape", shape)
        step, origin = self._range(recurrent)
        scales = self._op("Mul", step, recurrent + SCALE_SUFFIX)
        body = cell_graph(self._op("Transpose", recurrent), scales, step, origin)
        operands = zeros, zeros, self._op("Add", gates, self._op("Add", *biases))
        outputs = [f"{scales}{part}" for part in "hcy"]
        self.nodes.append(helper.make_node("Scan", operands, outputs, body=body, num_scan_inputs=1))
        return outputs[2]

    def _lstm(self, node: NodeProto, size: int) -> str:
        """An LSTM node's states, [n, 2, batch, size]. Those of the padding are not zero."""
        inputs, recurrent = node.input[0], self._sources[node.input[2]]
        lengths = self._op("Cast", node.input[4], to=TensorProto.INT64)
        backwards = self._op("ReverseSequence", inputs, lengths)
        reverse = self._direction(backwards, f"{recurrent}_reverse", size)
        both = (
            self._direction(inputs, recurrent, size),
            self._op("ReverseSequence", reverse, lengths),
        )
        axis = self._constant([1], np.int64)
        return self._op("Concat", *(self._op("Unsqueeze", one, axis) for one in both), axis=1)

    def _replacement(self, node: NodeProto) -> str | None:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        kind, inputs = node.op_type, node.input
        if kind == "MatMul" and self._transposed.get(inputs[1]) in self._ranges:
            return self._product(inputs[0], self._transposed[inputs[1]])
        if kind == "Gemm" and inputs[1] in self._ranges and attributes.get("transB"):
            return self._op("Add", self._product(inputs[0], inputs[1]), self._widened(inputs[2]))
        if kind == "LSTM" and self._sources[inputs[2]] in self._ranges:
            return self._lstm(node, attributes["hidden_size"])
        table = kind == "Gather" and inputs[0] + SCALE_SUFFIX in self._stored
        if table and not attributes.get("axis"):
            return self._widened(inputs[0], rows=inputs[1])
        return None

    def add(self, node: NodeProto) -> None:
        if result := self._replacement(node):
            self.nodes.append(helper.make_node("Identity", [result], node.output[:1]))
        else:
            node.input[:] = [self._widened(x) if x in self._types else x for x in node.input]
            self.nodes.append(node)


def link(traced: onnx.ModelProto, weights: Path, ranges: Ranges) -> onnx.ModelProto:
    """A graph that reads `weights`, and multiplies in int8 wherever `ranges` names a weight."""
    model = onnx.load_from_string(traced.SerializeToString())
    graph, stored = model.graph, external_tensors(weights)
    linker = _Linker(graph, stored, ranges)
    for node in graph.node:
        linker.add(node)
    needed, nodes = {value.name for value in graph.output}, []
    for node in reversed(linker.nodes):
        if needed.intersection(node.output):
            needed.update(_reads(node))
            nodes.append(node)
    inputs = [value for value in graph.input if value.name not in stored]
    tensors = [t for t in (*stored.values(), *linker.constants) if t.name in needed]
    graph.CopyFrom(helper.make_graph(nodes[::-1], "srlfast", inputs, graph.output, tensors))
    return model


def _reads(node: NodeProto) -> set[str]:
    inner = (child for attribute in node.attribute for child in attribute.g.node)
    return set(node.input).union(*map(_reads, inner))
