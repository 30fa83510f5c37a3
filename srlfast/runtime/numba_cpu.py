"""The fused CPU path: a whole word graph in a few calls of compiled code, without the GIL."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srlfast.core.spec import Inputs, Rows
from srlfast.errors import ModelError
from srlfast.kernels.cpu import encoder, graph, layout, reference
from srlfast.kernels.cpu.graph_weights import GraphWeights
from srlfast.runtime import Placement
from srlfast.support.arrays import Bools, Floats, bounds_of, counts_of

# A word whose edge has a lower logit is labelled only if it could still be part of a span.
_ALWAYS_LABELLED = -5.0


class NumbaRuntime:
    batch_tokens = 384

    def __init__(self, weights: GraphWeights, schema: str, threads: int) -> None:
        self.placement, self.workers = Placement("numba", "cpu", "int8"), threads
        self._memory = layout.Memory()
        self._models, self._blocks = layout.pack(weights, self._memory)
        self._vocabulary = len(weights.pieces)
        self._positions = len(weights.positions)
        self._kinds, self._senses = len(weights.kinds.bias), len(weights.senses.bias)
        self._labels, self._has_arcs = len(weights.labels.bias), len(weights.arcs.bias) > 0
        self._two_edges = schema in ("BES", "BE")
        self._threads = threading.local()

    def run(self, inputs: Inputs) -> Rows:
        has_piece, has_word = inputs["piece_mask"] > 0, inputs["marks"] > 0
        pieces, marks = inputs["pieces"][has_piece], inputs["marks"][has_word]
        piece_bounds, bounds = bounds_of(has_piece.sum(1)), bounds_of(has_word.sum(1))
        first, last = ((inputs[k] + piece_bounds[:-1, None])[has_word] for k in ("first", "last"))
        if pieces.min() < 0 or pieces.max() >= self._vocabulary:
            raise ModelError("the model's weights lack pieces of its tokenizer; restore its folder")
        longest = int(counts_of(piece_bounds).max())
        assert longest <= self._positions, "a window is longer than the encoder"
        works = self._workspace(len(pieces), longest)
        encoder.encode(self._models, self._blocks, works, pieces, piece_bounds, first, last, marks)
        logits = np.zeros((*has_word.shape, has_word.shape[1]), np.float32)
        graph.score_edges(self._models, works, bounds, marks, logits)

        sentences, words = np.nonzero(logits[:, 0, 1:] > 0)
        edges, real = logits[sentences, words + 1, 1:], has_word[sentences, 1:]
        real[np.arange(len(words)), words] = False
        labelled = self._could_win(edges, real)
        rows, columns = np.nonzero(labelled)
        starts = bounds[sentences] + 1
        links = np.stack([rows, starts[rows] + columns], 1)
        outputs = (len(words), self._kinds), (len(words), self._senses), (len(links), self._labels)
        kinds, senses, labels = results = [layout.rows_of(*shape) for shape in outputs]
        graph.label(self._models, works, starts + words, links, *map(layout.place_of, results))
        parents = conjuncts = None
        if self._has_arcs:
            parents, conjuncts = np.zeros_like(logits[:, 1:, 1:]), np.zeros_like(logits[:, 0, 1:])
            graph.score_arcs(self._models, works, bounds, parents, conjuncts)
        return Rows(
            np.stack([sentences, words], 1),
            reference.sigmoid(logits[sentences, 0, words + 1]),
            edges,
            labels,
            kinds.argmax(1) if self._kinds else None,
            senses=senses if self._senses else None,
            labelled=labelled,
            parents=parents,
            conjuncts=conjuncts,
        )

    def _could_win(self, edges: Floats, real: Bools) -> Bools:
        """Labels only cost, so a span wins only if its edges' logits sum to more than 0."""
        gains = np.maximum(edges, 0) * real
        best = gains.max(1, initial=0) if self._two_edges else gains.sum(1)
        wanted: Bools = real & (edges > np.minimum(-best, _ALWAYS_LABELLED)[:, None])
        return wanted

    def _workspace(self, pieces: int, longest: int) -> NDArray[Any]:
        """This thread's own, which grows to the largest batch that it has had."""
        own, room = self._threads, getattr(self._threads, "room", (0, 0))
        if pieces > room[0] or longest > room[1]:
            room = max(pieces, room[0], self.batch_tokens), max(longest, room[1], 64)
            memory = layout.Memory()
            works = layout.workspace(self._models[0], self._blocks, *room, memory)
            own.room, own.memory, own.works = room, memory, works
        current: NDArray[Any] = own.works
        return current


class NumpyRuntime:
    """The same arithmetic without the kernels."""

    placement, workers, batch_tokens = Placement("numpy", "cpu", "int8"), 1, 384

    def __init__(self, weights: GraphWeights) -> None:
        self._weights = weights

    def run(self, inputs: Inputs) -> Rows:
        return reference.score_batch(self._weights, inputs)
