"""Batch: windows of similar length, padded into the network's input arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from srlfast.core.spec import ROOT_ID, UNDECIDED, Inputs, ModelSpec, TransformerSpec
from srlfast.pipeline.encode import Encoded
from srlfast.support.arrays import Bools, Ints, counts_of
from srlfast.text import lexicon

_PIECE_COLUMNS = np.arange(lexicon.MAX_PIECES_PER_WORD)


def plan_batches(sizes: Ints, budget: int) -> list[Ints]:
    """Group indices by size, longest first, so that no padded batch of several exceeds `budget`."""
    order = np.argsort(-sizes, kind="stable")
    batches, start = [], 0
    while start < len(order):
        count = max(1, budget // int(sizes[order[start]]))
        batches.append(order[start : start + count])
        start += count
    return batches


def pad_batch(batch: Encoded, spec: ModelSpec, forms: bool = False) -> Inputs:
    """The network's inputs. Word arrays are [batch, n] with Root at 0; padding is 0."""
    ids, lengths = batch.ids, counts_of(batch.bounds)
    real = np.arange(lengths.max() + 1) <= lengths[:, None]
    real[:, 0] = False
    inputs = {"marks": _spread(batch.marks, real, UNDECIDED)}
    if spec.transformer:
        inputs |= _pad_pieces(ids, real, spec.transformer)
    for name, column, is_read in (
        ("words", lexicon.FORM, spec.settings.encoder.word_size),
        ("lemmas", lexicon.LEMMA, spec.vocabularies.lemmas),
        ("vectors", lexicon.VECTOR, spec.vocabularies.vectors),
        ("forms", lexicon.SENSE_FORM, forms and spec.senses),
    ):
        if is_read:
            inputs[name] = _spread(ids[:, column], real, ROOT_ID)
    if spec.settings.encoder.char_size:
        inputs["chars"] = _spread(ids[:, lexicon.CHARS], real, 0)  # [batch, n, chars]
        inputs["chars"][:, 0, 0] = ROOT_ID
    return inputs


def _spread(values: NDArray[Any], real: Bools, root: int) -> Ints:
    array = np.zeros(real.shape + values.shape[1:], np.int64)
    array[real], array[:, 0] = values, root
    return array


def _pad_pieces(ids: lexicon.Ids, real: Bools, transformer: TransformerSpec) -> Inputs:
    counts = _spread(ids[:, lexicon.SIZE], real, 0)
    last = counts.cumsum(1)  # the start piece is at 0, and stands for Root
    ends = last[:, -1] + 1
    inside = np.arange(ends.max() + 1) < ends[:, None]
    pieces = np.full(inside.shape, transformer.padding_id, np.int64)
    pieces[:, 0] = transformer.start_id
    own = ids[:, lexicon.PIECES][ids[:, lexicon.SIZE, None] > _PIECE_COLUMNS]
    pieces[:, 1:][inside[:, 1:]] = own
    closing = np.arange(len(ends)), ends
    pieces[closing], inside[closing] = transformer.end_id, True
    last *= real
    return {
        "pieces": pieces,  # [batch, pieces]
        "piece_mask": inside.astype(np.int64),
        "first": last - counts + real,  # [batch, n]: where each word's pieces start
        "last": last,
    }
