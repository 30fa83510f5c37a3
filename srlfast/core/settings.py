"""The settings of a model, and the strict reader that fills them from TOML or JSON."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from srlfast.errors import OptionError

INLINE = {"inline": True}  # marks a group of settings whose keys stand in the table around it


class Range(NamedTuple):
    low: float
    high: float = math.inf


Count = Annotated[int, Range(0)]
Size = Annotated[int, Range(1)]
Share = Annotated[float, Range(0, 1)]
Amount = Annotated[float, Range(0)]


@dataclass(frozen=True)
class EncoderSettings:
    """Word features side by side, then an optional BiLSTM. A size of 0 leaves a feature out."""

    transformer: str = ""
    transformer_layers: Count = 0
    hidden_size: Count = 0
    feed_forward: Count = 0
    mix: Size = 1
    freeze: Literal["nothing", "embeddings", "all"] = "nothing"
    frozen_layers: Count = 0
    word_size: Count = 0
    lemma_size: Count = 0
    char_size: Count = 0
    char_embedding_size: Size = 50
    vectors: str = ""
    vectors_width: Size = 300
    vectors_size: Size = 125
    vectors_limit: Count = 100_000
    min_count: Size = 7
    predicate_size: Size = 100
    predicate_lemma_size: Count = 0
    input_dropout: Share = 0.0
    lstm_layers: Count = 0
    lstm_size: Size = 600
    dropout: Share = 0.1


@dataclass(frozen=True)
class GraphSettings:
    """The scorer above the encoder, and its decoder."""

    family: Literal["words", "spans"] = "words"
    predicates: Literal["found", "given", "either"] = "found"
    schema: Literal["BES", "BE", "BIES", "BII"] = "BES"
    second_order: Literal["none", "low-rank", "full"] = "low-rank"
    siblings: bool = True
    coparents: bool = True
    grandchildren: bool = True
    steps: Count = 3
    rank: Size = 64
    edge_size: Size = 256
    label_size: Size = 256
    labeller: Literal["biaffine", "mlp"] = "biaffine"
    distances: Count = 0
    self_loops: bool = True
    kinds: bool = False
    arc_size: Count = 0
    dropout: Share = 0.1
    label_weight: Share = 0.06
    loss: Literal["mean", "sum"] = "mean"
    viterbi: Literal["conflicts", "always", "never"] = "conflicts"
    unique_roles: bool = False
    threshold: Share = 0.0
    score_slope: Amount = 1.0
    score_shift: Annotated[float, Range(-100, 100)] = 0.0
    window: Annotated[int, Range(8, 512)] = 256


@dataclass(frozen=True)
class PrunerSettings:
    """The first stage of a span graph, which keeps `ratio * n + extra` spans of n words."""

    scorer: Literal["biaffine", "mlp", "none"] = "biaffine"
    ratio: Annotated[float, Range(0.1)] = 1.0
    extra: Count = 0
    size: Size = 600


@dataclass(frozen=True)
class ModelSettings:
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    graph: GraphSettings = field(default_factory=GraphSettings)
    pruner: PrunerSettings = field(default_factory=PrunerSettings)


def _keys(kind: Any) -> dict[str, Any]:
    """The type of each key of a table, with those of its inline groups."""
    keys: dict[str, Any] = {}
    for item in fields(kind):
        keys |= _keys(item.type) if item.metadata == INLINE else {item.name: item.type}
    return keys


def _grouped(kind: Any, values: Mapping[str, Any]) -> Any:
    groups = {f.name: _grouped(f.type, values) for f in fields(kind) if f.metadata == INLINE}
    return kind(**{f.name: values[f.name] for f in fields(kind) if f.name in values}, **groups)


def as_tables(settings: Any) -> dict[str, Any]:
    """The inverse of `read_settings`."""
    table: dict[str, Any] = {}
    for item in fields(settings):
        value = getattr(settings, item.name)
        value = as_tables(value) if is_dataclass(value) else value
        table |= value if item.metadata == INLINE else {item.name: value}
    return table


def read_settings[T](kind: type[T], table: Mapping[str, Any], place: str, prefix: str = "") -> T:
    """Build the dataclass `kind` from nested tables, refusing unknown keys and wrong values."""
    types, values = _keys(kind), {}
    for key, value in table.items():
        if key not in types:
            close = difflib.get_close_matches(key, types, n=1)
            remedy = f"did you mean {prefix}{close[0]}?" if close else f"use {', '.join(types)}"
            raise OptionError(f"{place}: unknown setting {prefix}{key}; {remedy}")
        values[key] = _checked(types[key], value, place, prefix + key)
    settings: T = _grouped(kind, values)
    return settings


def _checked(kind: Any, value: Any, place: str, key: str) -> Any:
    if get_origin(kind) is Literal:
        valid, expected = value in get_args(kind), "one of " + ", ".join(get_args(kind))
    elif get_origin(kind) is Annotated:
        number, (low, high) = get_args(kind)
        valid = type(value) in (int, number) and low <= value <= high and math.isfinite(value)
        expected = "a whole number" if number is int else "a number"
        expected += f" of {low} or more" if high == math.inf else f" from {low} to {high}"
        value = number(value) if valid else value
    elif isinstance(kind, type) and is_dataclass(kind):
        if isinstance(value, Mapping):
            return read_settings(kind, value, place, f"{key}.")
        valid, expected = False, f"a [{key}] table"
    else:
        valid, expected = type(value) is kind, "true or false" if kind is bool else "a string"
    if not valid:
        raise OptionError(f"{place}: {key} is {value!r}; give {expected}")
    return value
