"""An exported folder's weights for the fused CPU path, with every shape checked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from srlfast import store
from srlfast.core.schemata import SCHEMATA
from srlfast.core.senses import SLOTS
from srlfast.core.spec import ARC_FEATURES, LABEL_DISTANCES, ModelSpec
from srlfast.errors import ModelError
from srlfast.kernels.cpu.graph_weights import Block, Dense, GraphWeights
from srlfast.store.exported import COLUMNS_SUFFIX, SCALE_SUFFIX, map_tensors, read_scalings
from srlfast.support.arrays import Floats

_BERT = "encoder.transformer.model."


class _Reader:
    """Hands out each tensor once, if it has the shape that the settings call for."""

    def __init__(self, folder: store.ModelFolder) -> None:
        self.left = map_tensors(folder.path / store.WEIGHTS)
        self._scalings = read_scalings(folder.path / store.graph_name("int8"))

    def tensor(self, name: str, *shape: int) -> NDArray[Any]:
        found = self.left.pop(name)
        if found.shape != shape or found.dtype not in (np.int8, np.float32):
            raise ValueError(f"{name} is {found.dtype} {found.shape}, where {shape} is due")
        return found

    def floats(self, name: str, *shape: int) -> Floats:
        return self.tensor(name, *shape).astype(np.float32, copy=False)

    def factors(self, name: str, size: int) -> Floats:
        return self.floats(name, size) if name in self.left else np.ones(size, np.float32)

    def widened(self, name: str, rows: int, columns: int) -> Floats:
        scales = self.factors(name + SCALE_SUFFIX, rows)[:, None]
        return np.asarray(self.tensor(name, rows, columns) * scales, np.float32)

    def norm(self, name: str, size: int) -> Floats:
        return np.stack([self.floats(f"{name}.{part}", size) for part in ("weight", "bias")])

    def dense(self, name: str, inputs: int, outputs: int, has_bias: bool = True) -> Dense:
        if not outputs:
            return _plain(np.zeros((0, inputs), np.float32), np.zeros(0, np.float32))
        weight = self.tensor(key := f"{name}.weight", outputs, inputs)
        bias = self.floats(f"{name}.bias", outputs) if has_bias else np.zeros(outputs, np.float32)
        if weight.dtype != np.int8:
            return _plain(weight, bias)
        scale, zero = self._scalings[key]
        steps = self.factors(key + COLUMNS_SUFFIX, inputs) / np.float32(scale)
        return Dense(weight, self.floats(key + SCALE_SUFFIX, outputs) * scale, bias, steps, zero)

    def as_floats(self, name: str, inputs: int, outputs: int) -> Dense:
        """For a small layer that is added to another."""
        layer = self.dense(name, inputs, outputs)
        return _plain(layer.weight * layer.scales[:, None] * layer.steps, layer.bias)


def _plain(weight: NDArray[Any], bias: Floats) -> Dense:
    return Dense(weight, np.ones_like(bias), bias, np.ones(weight.shape[1], np.float32), 0)


def _scaled(layer: Dense, factors: Any) -> Dense:
    return layer._replace(scales=layer.scales * factors, bias=layer.bias * factors)


def _block(reader: _Reader, name: str, hidden: int, heads: int, inner: int) -> Block:
    query, *others = (
        reader.dense(f"{name}.attention.self.{part}", hidden, hidden)
        for part in ("query", "key", "value")
    )
    if any(one.zero != query.zero or (one.steps != query.steps).any() for one in others):
        raise ValueError(f"the queries, keys and values of {name} have different int8 ranges")
    three = _scaled(query, (hidden // heads) ** -0.5), *others
    weight, scales, bias = (np.concatenate([one[at] for one in three]) for at in range(3))
    return Block(
        Dense(weight, scales, bias, query.steps, query.zero),
        reader.dense(f"{name}.attention.output.dense", hidden, hidden),
        reader.norm(f"{name}.attention.output.LayerNorm", hidden),
        reader.dense(f"{name}.intermediate.dense", hidden, inner),
        reader.dense(f"{name}.output.dense", inner, hidden),
        reader.norm(f"{name}.output.LayerNorm", hidden),
    )


def _encoder(reader: _Reader, spec: ModelSpec) -> dict[str, Any]:
    assert spec.transformer
    config, mixed, tables = spec.transformer.config, spec.settings.encoder.mix, f"{_BERT}embeddings"
    hidden, heads, layers = (
        config[f] for f in ("hidden_size", "num_attention_heads", "num_hidden_layers")
    )
    if min(heads, layers) < 1 or hidden % heads or mixed > layers + 1:
        raise ValueError(f"{layers} layers of {hidden} cannot have {heads} heads and mix {mixed}")
    places = config["max_position_embeddings"]
    positions = reader.widened(f"{tables}.position_embeddings.weight", places, hidden)
    kinds = config["type_vocab_size"]
    positions += reader.widened(f"{tables}.token_type_embeddings.weight", kinds, hidden)[0]
    positions = positions[config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0 :]
    if len(positions) < spec.max_size:
        raise ValueError(f"it has {len(positions)} positions for {spec.max_size} pieces")
    marks, mix = np.zeros((4, hidden), np.float32), np.zeros(layers + 1, np.float32)
    if spec.settings.graph.predicates != "found":
        marks[1:] = reader.widened("encoder.transformer.marks.weight", 3, hidden)
    mix[-mixed:] = np.exp(reader.floats("encoder.transformer.mix", mixed)) if mixed > 1 else 1
    pieces, inner = f"{tables}.word_embeddings.weight", config["intermediate_size"]
    return {
        "pieces": reader.tensor(pieces, config["vocab_size"], hidden),
        "piece_scales": reader.factors(pieces + SCALE_SUFFIX, config["vocab_size"]),
        "positions": positions,
        "marks": marks,
        "norm": reader.norm(f"{tables}.LayerNorm", hidden),
        "epsilon": float(config["layer_norm_eps"]),
        "heads": heads,
        "blocks": [
            _block(reader, f"{_BERT}encoder.layer.{at}", hidden, heads, inner)
            for at in range(layers)
        ],
        "mix": mix / mix.sum(),
    }


def _graph(reader: _Reader, spec: ModelSpec, hidden: int) -> dict[str, Any]:
    graph, vocabularies = spec.settings.graph, spec.vocabularies
    edge, label = graph.edge_size, graph.label_size
    biases = reader.as_floats("edges.head", edge, 1)
    if graph.distances:
        by_offset = reader.as_floats("distances", edge, 2 * graph.distances + 1)
        biases = _plain(by_offset.weight + biases.weight, by_offset.bias + biases.bias)
    rank = graph.rank if graph.second_order == "low-rank" and graph.steps else 0
    on = np.repeat([graph.siblings] * 2 + [graph.coparents] * 2 + [graph.grandchildren] * 3, rank)
    labels = len(vocabularies.roles) * len(SCHEMATA[graph.schema].tags)
    sense_size = len(reader.left["senses.0.bias"]) if spec.senses else 0
    return {
        "head": reader.dense("head.0", hidden, edge),
        "dependent": reader.dense("dependent.0", hidden, edge),
        "pair": reader.dense("edges.pair", edge, edge, has_bias=False),
        "biases": biases,
        "factors": _scaled(reader.dense("parts.factors", hidden, 7 * rank), on),
        "steps": graph.steps if rank else 0,
        "word": reader.dense("labeller.word", hidden, label),
        "predicate": reader.dense("labeller.predicate", hidden, label),
        "offsets": reader.widened("labeller.distance.weight", 2 * LABEL_DISTANCES + 1, label),
        "labels": reader.dense("labeller.output", 2 * label, labels),
        "kinds": reader.dense("kinds", hidden, len(vocabularies.kinds)),
        "sense_hidden": reader.dense("senses.0", hidden, sense_size),
        "senses": reader.dense("senses.2", sense_size, SLOTS if spec.senses else 0),
        "arc_hidden": reader.dense("arcs.hidden.0", hidden, graph.arc_size),
        "arcs": reader.dense("arcs.features", graph.arc_size, graph.arc_size and ARC_FEATURES),
    }


def read_graph_weights(folder: store.ModelFolder) -> GraphWeights:
    """The kernels check no bounds, so whatever disagrees with the settings is refused here."""
    try:
        reader = _Reader(folder)
        encoder = _encoder(reader, folder.spec)
        weights = GraphWeights(**encoder, **_graph(reader, folder.spec, encoder["pieces"].shape[1]))
        if reader.left:
            raise ValueError(f"they have no place for {min(reader.left)}")
    except (LookupError, TypeError, ValueError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(
            f"{folder.path / store.WEIGHTS}: the weights do not fit the model's settings "
            f"({detail}); restore the folder"
        ) from error
    return weights
