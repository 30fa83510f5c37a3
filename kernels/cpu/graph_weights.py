"""An exported word graph as plain arrays: what the kernels and their reference both start from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from srlfast.support.arrays import Floats


class Dense(NamedTuple):
    """y = (x @ weight.T) * scales + bias.

    For an int8 weight, x is first rounded to clip(round(x * steps) + zero, 0, 255) - zero.
    """

    weight: NDArray[np.int8] | Floats  # [outputs, inputs]
    scales: Floats  # [outputs]
    bias: Floats  # [outputs]
    steps: Floats  # [inputs]
    zero: int


class Block(NamedTuple):
    """A transformer layer. Each norm is [2, hidden]: gain and bias."""

    attention: Dense  # queries, keys and values, one after the other; the queries scaled
    merge: Dense
    merge_norm: Floats
    expand: Dense
    shrink: Dense
    shrink_norm: Floats


class GraphWeights(NamedTuple):
    pieces: NDArray[np.int8] | Floats  # [vocabulary, hidden]
    piece_scales: Floats  # [vocabulary]
    positions: Floats  # [most pieces, hidden], with the token type added
    marks: Floats  # [4, hidden]: added to a word's first piece
    norm: Floats
    epsilon: float
    heads: int
    blocks: list[Block]
    mix: Floats  # [blocks + 1]: the share of the embeddings, and of each block's output

    head: Dense
    dependent: Dense
    pair: Dense
    biases: Dense  # of a head: for each offset from -distances to distances
    factors: Dense  # a to g of `low_rank_mfvi`; no outputs in a first-order model
    steps: int

    word: Dense
    predicate: Dense
    offsets: Floats  # [2 LABEL_DISTANCES + 1, label size]
    labels: Dense
    kinds: Dense  # these have no outputs if the model lacks them
    sense_hidden: Dense
    senses: Dense
    arc_hidden: Dense
    arcs: Dense
