"""The weights and int8 ranges of an exported folder, read without torch or onnx."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Beside an int8 matrix: the scale of each of its rows, and perhaps of each of its columns.
SCALE_SUFFIX, COLUMNS_SUFFIX = ".int8_scale", ".int8_columns"

_DTYPES = {"F32": np.float32, "F16": np.float16, "I8": np.int8, "I64": np.int64}
# The numbers of the fields that are read, from onnx.proto.
_GRAPH, _NODES, _CONSTANTS = 7, 1, 5
_INPUTS, _OUTPUTS, _OPERATOR = 1, 2, 4
_NAME, _BYTES = 8, 9


class Scaling(NamedTuple):
    """x = (q - zero) * scale, for q from 0 to 255."""

    scale: float
    zero: int


class Stored(NamedTuple):
    """Where a tensor is in a safetensors file."""

    dtype: np.dtype[Any]
    shape: list[int]
    offset: int
    length: int


def stored_tensors(path: Path) -> dict[str, Stored]:
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(size))
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        (start, end), dtype = entry["data_offsets"], np.dtype(_DTYPES[entry["dtype"]])
        tensors[name] = Stored(dtype, entry["shape"], 8 + size + start, end - start)
    return tensors


def map_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """Read-only views of the file, which take no memory once they are dropped."""
    data = np.asarray(np.memmap(path, mode="r"))
    return {
        name: data[offset : offset + length].view(dtype).reshape(shape)
        for name, (dtype, shape, offset, length) in stored_tensors(path).items()
    }


def _fields(message: bytes) -> dict[int, list[Any]]:
    from google.protobuf import empty_pb2, unknown_fields

    fields = defaultdict(list)
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields


def read_scalings(path: Path) -> dict[str, Scaling]:
    """By a weight's name, the range of what it multiplies. Only the int8 graph holds these, as

    MatMulInteger(QuantizeLinear(x, scale, zero), Transpose(weight), zero).
    """
    graph = _fields(_fields(path.read_bytes())[_GRAPH][0])
    nodes = list(map(_fields, graph[_NODES]))
    inputs_of = {node[_OUTPUTS][0]: node[_INPUTS] for node in nodes}
    values = {tensor[_NAME][0]: tensor[_BYTES] for tensor in map(_fields, graph[_CONSTANTS])}
    scalings = {}
    for node in nodes:
        if node[_OPERATOR] == [b"MatMulInteger"]:
            (_, scale, zero), (weight,) = (inputs_of[name] for name in node[_INPUTS][:2])
            step = float(np.frombuffer(values[scale][0], np.float32)[0])
            scalings[weight.decode()] = Scaling(step, values[zero][0][0])
    return scalings
