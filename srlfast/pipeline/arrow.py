"""A parsed chunk as an Arrow table, built from its arrays."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from srlfast.errors import needs_extra
from srlfast.pipeline.columns import Parsed
from srlfast.support.arrays import Ints
from srlfast.support.safe import encodable

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa

_TEXT, _INT, _SCORE = pa.string(), pa.int32(), pa.float32()
# The columns that hold no text.
_TYPES = {
    **dict.fromkeys("start end char_start char_end predicate sentence parent".split(), _INT),
    **dict.fromkeys(
        [
            "agent_heads",
            "patient_heads",
            "arg2_heads",
        ],
        pa.list_(_TEXT),
    ),
    "document": pa.int64(),
    "score": _SCORE,
    "predicate_score": _SCORE,
    "negated": pa.bool_(),
    "heads": pa.list_(_INT),
}


def as_text(value: Any) -> str | None:
    """An id or a kept field."""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str)
    return None if value is None else encodable(str(value))


def _array(name: str, values: Any) -> pa.Array:
    kind = _TYPES.get(name, _TEXT)
    try:
        return values if isinstance(values, pa.Array) else pa.array(values, kind)
    except UnicodeEncodeError:  # a lone surrogate, which JSON input can hold and Arrow cannot
        mended = (as_text(v) if kind == _TEXT else list(map(as_text, v)) for v in values)
        return pa.array(mended, kind)


def _lists(values: pa.Array, bounds: Ints) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)


def _structs(columns: Mapping[str, Any]) -> pa.Array:
    return pa.StructArray.from_arrays([_array(*pair) for pair in columns.items()], list(columns))


def sentence_lists(parsed: Parsed, heads: bool = True) -> pa.Array:
    """A list of sentences for each text."""
    split = parsed.split
    fields = {name: column for name, column in parsed.arguments.items() if heads or name != "heads"}
    frames = {**parsed.frames, "arguments": _lists(_structs(fields), parsed.found.frame_bounds)}
    pairs = _lists(pa.array(split.offsets.ravel(), _INT), 2 * np.arange(len(split.words) + 1))
    columns = {
        "tokens": _lists(_array("word", split.words), split.sentence_bounds),
        "offsets": _lists(pairs, split.sentence_bounds),
        "frames": _lists(_structs(frames), parsed.sentence_frames),
    }
    return _lists(_structs(columns), split.text_bounds)


def sentences_column(chunks: Iterable[Parsed]) -> pa.ChunkedArray:
    return pa.chunked_array(list(map(sentence_lists, chunks)))


def arrow_table(columns: Mapping[str, Any], carried: Mapping[str, Sequence[Any]]) -> pa.Table:
    """Our `columns`, and then those that are `carried` from the input. They and `id` are text."""
    own = {**columns, "id": list(map(as_text, columns["id"]))}
    arrays = {name: _array(name, values) for name, values in own.items()}
    return pa.table(arrays | {k: pa.array(map(as_text, v), _TEXT) for k, v in carried.items()})
