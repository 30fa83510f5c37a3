"""Weights and scratch memory as the kernels read them: aligned, padded, and listed in records.

Every matrix is padded with zeros to a multiple of COLUMNS columns, so no kernel has a remainder.
"""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srlfast.core.spec import ARC_RANK
from srlfast.kernels.cpu.graph_weights import Block, Dense, GraphWeights
from srlfast.kernels.cpu.vectors import COLUMNS, FLOAT_COLUMNS, FLOAT_ROWS, LANES, ROWS, TALL_ROWS
from srlfast.support.arrays import Floats, Ints

Record = Any  # one element of a structured array, whose fields compiled code reads as attributes
CHUNK = 16 * ROWS  # the rows that go through a wide layer together, and stay in the cache
_SMALL = 1 << 14  # words


def _record(places: str, **others: Any) -> np.dtype[Any]:
    return np.dtype([*((name, np.int64) for name in places.split()), *others.items()], align=True)


# `depth` is the words in a row of its input buffer: `inputs` for fp32, a quarter for int8.
LAYER = _record("weights scales bias steps is_int8 inputs depth outputs", zero=np.float32)
BLOCK = _record(
    "merge_norm shrink_norm",
    **dict.fromkeys(["attention", "merge", "expand", "shrink"], LAYER),
    share=np.float32,
)
_HEADS = (
    "head dependent pair biases factors word predicate labels kinds arc_hidden arcs "
    "sense_hidden senses"
)
MODEL = _record(
    "pieces piece_scales int8_pieces positions marks norm offsets "
    "hidden width heads head_size head_width edge_size reach rank steps label_count",
    **dict.fromkeys(_HEADS.split(), LAYER),
    epsilon=np.float32,
    share=np.float32,
)
WORK = _record("x fed wide_fed sums projected context turned scores states heads left right words")


def padded(size: int, multiple: int = COLUMNS) -> int:
    return -(-size // multiple) * multiple


def allocate(words: int) -> NDArray[np.float32]:
    """Zeros that start at a multiple of 64 bytes."""
    spare = np.zeros(words + 16, np.float32)
    start = -(spare.ctypes.data // 4) % 16
    return spare[start : start + words]


def reserve(words: int) -> NDArray[np.float32]:
    """The same in pages of their own, which take memory only once they are written."""
    return np.frombuffer(mmap.mmap(-1, 4 * words + 1, access=mmap.ACCESS_COPY), np.float32, words)


def place_of(array: NDArray[Any]) -> int:
    return array.ctypes.data // 4


def rows_of(rows: int, columns: int) -> Floats:
    """For a kernel to fill: a view of [rows, columns] whose rows are padded."""
    return allocate(rows * padded(columns)).reshape(rows, padded(columns))[:, :columns]


class Memory:
    """Owns the arrays that records point to."""

    def __init__(self) -> None:
        self._arrays: list[NDArray[Any]] = []

    def zeros(self, words: int) -> int:
        self._arrays.append((reserve if words > _SMALL else allocate)(words))
        return place_of(self._arrays[-1])

    def table(self, values: NDArray[Any]) -> int:
        """A copy with its rows padded."""
        *rows, columns = values.shape
        shape = *rows, padded(columns)
        place = self.zeros(int(np.prod(shape)) * values.itemsize // 4)
        self._arrays[-1].view(values.dtype).reshape(shape)[..., :columns] = values
        return place

    def layer(self, layer: Dense, outputs: Ints | None = None, inputs: Ints | None = None) -> Any:
        """A LAYER. `outputs` and `inputs` say which of the layer's own stands at each, or -1."""
        outputs = _spaced(1, layer.weight.shape[0]) if outputs is None else outputs
        inputs = _spaced(1, layer.weight.shape[1]) if inputs is None else inputs
        weight, group = (
            _taken(_taken(layer.weight, outputs, 0), inputs, 1),
            4 // layer.weight.itemsize,
        )
        # [panel, depth, column, 4 bytes]: a tile reads its panel from start to end.
        words = weight.view(np.int32).reshape(
            len(outputs) // COLUMNS, COLUMNS, len(inputs) // group
        )
        # The bytes that are fed stand for themselves minus `zero`, which the bias makes up for.
        bias = layer.bias - layer.scales * (layer.zero * layer.weight.sum(1, dtype=np.float32))
        return (
            self.table(words.transpose(0, 2, 1)),
            *(self.table(_taken(values, outputs, 0)) for values in (layer.scales, bias)),
            self.table(_taken(layer.steps, inputs, 0)),
            group == 4,
            len(inputs),
            len(inputs) // group,
            len(outputs),
            layer.zero,
        )


def _spaced(parts: int, size: int, width: int | None = None) -> Ints:
    """Where `parts` runs of `size` values stand if each gets `width` places; -1 in between.

    An odd value stays at an odd place: weights are scaled so that those pairs cannot saturate.
    """
    width, own = padded(size) if width is None else width, np.arange(parts * size)
    order = np.full(padded(parts * width), -1)
    order[own // max(size, 1) * width + own % max(size, 1) + own // max(size, 1) * size % 2] = own
    return order


def _taken(values: NDArray[Any], order: Ints, axis: int) -> NDArray[Any]:
    if np.array_equal(order, np.arange(values.shape[axis])):
        return values
    zero = [(0, int(at == axis)) for at in range(values.ndim)]
    return np.pad(values, zero).take(order, axis)


def pack(weights: GraphWeights, memory: Memory) -> tuple[NDArray[Any], NDArray[Any]]:
    """One MODEL, and its BLOCKs."""
    hidden = weights.pieces.shape[1]
    size = hidden // weights.heads
    head_width = padded(size + size % 2, FLOAT_COLUMNS)
    by_head = _spaced(weights.heads, size, head_width)
    three = np.concatenate([np.where(by_head < 0, -1, by_head + at * hidden) for at in range(3)])

    def block(own: Block, share: float) -> Any:
        layers = memory.layer(own.attention, three), memory.layer(own.merge, inputs=by_head)
        norms = map(memory.table, (own.merge_norm, own.shrink_norm))
        return *norms, *layers, memory.layer(own.expand), memory.layer(own.shrink), share

    fields = {name: memory.layer(getattr(weights, name)) for name in _HEADS.split()}
    fields["labels"] = memory.layer(weights.labels, inputs=_spaced(2, weights.offsets.shape[1]))
    for name in "pieces", "piece_scales", "positions", "marks", "norm", "offsets":
        fields[name] = memory.table(getattr(weights, name))
    fields |= {
        "int8_pieces": weights.pieces.dtype == np.int8,
        "hidden": hidden,
        "width": padded(hidden),
        "heads": weights.heads,
        "head_size": size + size % 2,
        "head_width": head_width,
        "edge_size": len(weights.pair.bias),
        "reach": len(weights.biases.bias) // 2,
        "rank": len(weights.factors.bias) // 7,
        "steps": weights.steps,
        "label_count": len(weights.labels.bias),
        "epsilon": weights.epsilon,
        "share": weights.mix[0],
    }
    model = np.array([tuple(fields[name] for name in MODEL.names or ())], MODEL)
    return model, np.array(list(map(block, weights.blocks, weights.mix[1:])), BLOCK)


def workspace(
    model: Record, blocks: NDArray[Any], pieces: int, longest: int, memory: Memory
) -> NDArray[Any]:
    """One WORK, for batches of up to so many pieces in all and in one sentence."""
    layers = [model[name] for name in _HEADS.split()]
    layers += [blocks[0][name] for name in ("attention", "merge", "expand", "shrink")]
    depth, attention = max(layer["depth"] for layer in layers), blocks[0]["attention"]["outputs"]
    rows = pieces + ROWS + TALL_ROWS  # a tile may run past the last row
    side, edge, rank = padded(longest, FLOAT_COLUMNS), model["pair"]["outputs"], model["rank"]
    labels = model["word"]["outputs"]
    others = (model[name]["outputs"] for name in ("factors", "arc_hidden"))
    sizes = {
        "x": rows * model["width"],
        "fed": rows * max(layer["depth"] for layer in layers[:-1]),
        "wide_fed": (CHUNK + FLOAT_ROWS) * depth,
        "sums": (ROWS + FLOAT_ROWS) * COLUMNS,
        "projected": rows * max(attention, *others),
        "context": side * attention // 3,
        "turned": side * max(attention // 3, edge, 14 * rank + LANES, ARC_RANK),
        "scores": 6 * side * side,
        "states": rows * model["width"],
        "heads": rows * max(edge, model["biases"]["outputs"], labels, model["arcs"]["outputs"]),
        "left": rows * edge,
        "right": rows * edge,
        "words": rows * labels,
    }
    return np.array([tuple(memory.zeros(int(sizes[name])) for name in WORK.names or ())], WORK)
