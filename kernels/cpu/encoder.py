"""A BERT or RoBERTa encoder over sentences that lie end to end, with no padding."""

from typing import Any

from numpy.typing import NDArray

from srlfast.kernels.cpu.dense import (
    ADD,
    GELU_AND_FEED,
    STORE,
    feed,
    feed_rows,
    multiply,
    product,
    softmax,
    transpose,
)
from srlfast.kernels.cpu.jit import compiled, kernel
from srlfast.kernels.cpu.layout import CHUNK, Record
from srlfast.kernels.cpu.vectors import (
    LANES,
    first_lanes,
    load,
    load_bytes,
    read,
    root,
    splat,
    store,
    total,
)
from srlfast.support.arrays import Ints


@kernel
def embed(model: Record, x: int, piece: int, position: int) -> None:
    """x = the piece's row of the table, times its scale, plus its position's."""
    row, scale = piece * model.width, read(model.piece_scales + piece)
    for column in range(0, model.width, LANES):
        if model.int8_pieces:
            values = load_bytes(model.pieces + ((row + column) >> 2))
        else:
            values = load(model.pieces + row + column)
        store(x + column, values * scale + load(model.positions + position * model.width + column))


@kernel
def add_to(out: int, x: int, share: float, width: int) -> None:
    """out += share x."""
    for column in range(0, width, LANES):
        store(out + column, load(out + column) + load(x + column) * share)


@kernel
def normalise(model: Record, x: int, rows: int, norm: int, following: Record, fed: int) -> None:
    """x = (x - mean) / sqrt(variance + epsilon) gain + bias, which is also fed to `following`."""
    width = model.width
    for row in range(rows):
        at, sums, squares = x + row * width, splat(0.0), splat(0.0)
        for column in range(0, width, LANES):
            sums += load(at + column)
        mean = total(sums) / model.hidden
        for column in range(0, width, LANES):
            centred = first_lanes(load(at + column) - mean, model.hidden - column, 0.0)
            squares += centred * centred
        factor = 1.0 / root(total(squares) / model.hidden + model.epsilon)
        for column in range(0, width, LANES):
            y = (load(at + column) - mean) * factor * load(norm + column)
            y += load(norm + width + column)
            store(at + column, y)
            feed(following, fed + row * following.depth, column, y)


@kernel
def attend(model: Record, work: Record, projected: int, width: int, n: int) -> None:
    """context = softmax(keys queries^T)^T values for each head, from [n, 3 width]."""
    side, stride, size = (n + LANES - 1) & -LANES, 3 * width, model.head_size
    for head in range(0, model.heads * model.head_width, model.head_width):
        queries, keys, values = (
            projected + head,
            projected + head + width,
            projected + head + 2 * width,
        )
        transpose(work.turned, side, queries, stride, n, size)
        multiply(work.scores, side, keys, stride, 1, work.turned, side, n, size, n)
        softmax(work.scores, side, n)
        multiply(work.context + head, width, work.scores, 1, side, values, stride, n, n, size)


@kernel
def pool(model: Record, work: Record, first: Ints, last: Ints, share: float) -> None:
    """states += share (x[first] + x[last]) / 2, for each word."""
    for word in range(len(first) if share else 0):
        state = work.states + word * model.width
        add_to(state, work.x + first[word] * model.width, share / 2, model.width)
        add_to(state, work.x + last[word] * model.width, share / 2, model.width)


@compiled
def encode(
    models: NDArray[Any],
    blocks: NDArray[Any],
    works: NDArray[Any],
    pieces: Ints,
    bounds: Ints,
    first: Ints,
    last: Ints,
    marks: Ints,
) -> None:
    """Fill `work.states` for each word. `bounds`, `first` and `last` count through `pieces`."""
    model, work, rows = models[0], works[0], len(pieces)
    width, x, fed, sums = model.width, work.x, work.fed, work.sums
    for sentence in range(len(bounds) - 1):
        for row in range(bounds[sentence], bounds[sentence + 1]):
            embed(model, x + row * width, pieces[row], row - bounds[sentence])
    for word in range(len(marks)):
        add_to(x + first[word] * width, model.marks + marks[word] * width, 1.0, width)
        for column in range(0, width, LANES):
            store(work.states + word * width + column, splat(0.0))
    normalise(model, x, rows, model.norm, blocks[0].attention, fed)
    pool(model, work, first, last, model.share)
    for number in range(len(blocks)):
        block = blocks[number]
        merge, expand, shrink = block.merge, block.expand, block.shrink
        product(block.attention, fed, rows, STORE, work.projected, merge, sums)
        for sentence in range(len(bounds) - 1):
            start, n = bounds[sentence], bounds[sentence + 1] - bounds[sentence]
            attend(model, work, work.projected + start * 3 * merge.inputs, merge.inputs, n)
            feed_rows(merge, fed + start * merge.depth, work.context, n)
        product(merge, fed, rows, ADD, x, merge, sums)
        normalise(model, x, rows, block.merge_norm, expand, fed)
        for top in range(0, rows, CHUNK):
            count = min(CHUNK, rows - top)
            product(
                expand, fed + top * expand.depth, count, GELU_AND_FEED, work.wide_fed, shrink, sums
            )
            product(shrink, work.wide_fed, count, ADD, x + top * width, shrink, sums)
        following = blocks[min(number + 1, len(blocks) - 1)].attention
        normalise(model, x, rows, block.shrink_norm, following, fed)
        pool(model, work, first, last, block.share)
