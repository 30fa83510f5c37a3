"""Matrix products, and what is done to their results on the way out."""

from srlfast.core.spec import LEAK
from srlfast.kernels.cpu.jit import inlined, kernel
from srlfast.kernels.cpu.layout import CHUNK, Record
from srlfast.kernels.cpu.vectors import (
    COLUMNS,
    FLOAT_COLUMNS,
    FLOAT_ROWS,
    LANES,
    ROWS,
    TALL_ROWS,
    Vector,
    float_tile,
    int8_tile,
    load,
    maximum,
    minimum,
    nearest,
    splat,
    store,
    store_bytes,
    tall_tile,
    turn_square,
    two_to_the,
)

# What `product` does with y.
STORE, ADD, LEAKY, GELU_AND_FEED = range(4)


@inlined
def gelu(x: Vector) -> Vector:
    """x Phi(x), with Phi as an odd polynomial on -4 to 4. The error is under 0.0002."""
    held = minimum(maximum(x, -4.0), 4.0)
    s = held * held
    p = ((2.258823384e-08 * s - 1.588828434e-06) * s + 4.776391193e-05) * s - 8.121877051e-04
    p = ((p * s + 8.763691992e-03) * s - 6.455441395e-02) * s + 3.978702669e-01
    return x * (held * p + 0.5)


@inlined
def exp(x: Vector) -> Vector:
    """2^n 2^f for x = (n + f) log 2. x is held within +-55, so no later product is subnormal."""
    power = minimum(maximum(x, -55.0), 55.0) * 1.4426950409
    whole = nearest(power)
    f = power - whole
    p = ((1.3395402e-03 * f + 9.6708677e-03) * f + 5.5503404e-02) * f + 2.4022210e-01
    return ((p * f + 6.9314720e-01) * f + 1.0) * two_to_the(whole)


@inlined
def feed(layer: Record, row: int, column: int, values: Vector) -> None:
    """Write `values` into the row of an input buffer that starts at `row`, as `layer` reads it."""
    if layer.is_int8:
        store_bytes(row + (column >> 2), values * load(layer.steps + column) + layer.zero)
    else:
        store(row + column, values)


@kernel
def feed_rows(layer: Record, fed: int, x: int, rows: int) -> None:
    for row in range(rows):
        for column in range(0, layer.inputs, LANES):
            feed(layer, fed + row * layer.depth, column, load(x + row * layer.inputs + column))


@kernel
def product(
    layer: Record, fed: int, rows: int, then: int, out: int, following: Record, sums: int
) -> None:
    """y = (fed @ weights) scales + bias, which `then` stores in `out` or feeds to `following`.

    One panel of weights stays in the first cache while a chunk of rows passes by it.
    """
    depth, width = layer.depth, layer.outputs
    for chunk in range(0, rows, CHUNK):
        for panel in range(0, width, COLUMNS):
            weights = layer.weights + panel * depth
            for top in range(chunk, min(chunk + CHUNK, rows), ROWS):
                if layer.is_int8:
                    int8_tile(sums, COLUMNS, fed + top * depth, depth, 1, weights, COLUMNS, depth)
                else:
                    left = fed + top * depth
                    multiply(sums, COLUMNS, left, depth, 1, weights, COLUMNS, ROWS, depth, COLUMNS)
                for row in range(top, min(top + ROWS, rows)):
                    for lane in range(0, COLUMNS, LANES):
                        column = panel + lane
                        y = load(sums + (row - top) * COLUMNS + lane)
                        y = y * load(layer.scales + column) + load(layer.bias + column)
                        at = out + row * width + column
                        if then == GELU_AND_FEED:
                            feed(following, out + row * following.depth, column, gelu(y))
                        elif then == ADD:
                            store(at, y + load(at))
                        else:
                            store(at, maximum(y, y * LEAK) if then == LEAKY else y)


@kernel
def multiply(
    out: int,
    out_stride: int,
    left: int,
    row_stride: int,
    step: int,
    right: int,
    right_stride: int,
    rows: int,
    depth: int,
    columns: int,
) -> None:
    """out[i, j] = sum_k left[i row_stride + k step] right[k, j] in fp32, in whole tiles."""
    wide = (columns + LANES - 1) & -FLOAT_COLUMNS  # what is left fits one vector
    for row in range(0, rows, FLOAT_ROWS):
        for column in range(0, wide, FLOAT_COLUMNS):
            at, own = out + row * out_stride + column, left + row * row_stride
            float_tile(at, out_stride, own, row_stride, step, right + column, right_stride, depth)
    for row in range(0, rows if wide < columns else 0, TALL_ROWS):
        at, own = out + row * out_stride + wide, left + row * row_stride
        tall_tile(at, out_stride, own, row_stride, step, right + wide, right_stride, depth)


@kernel
def transpose(out: int, out_stride: int, x: int, stride: int, rows: int, columns: int) -> None:
    """out[j, i] = x[i, j] for whole vectors of j, with zeros in the rest of each row of `out`."""
    for column in range(0, columns, LANES):
        for row in range(0, out_stride, LANES):
            at = x + row * stride + column
            turn_square(out + column * out_stride + row, out_stride, at, stride, rows - row)


@kernel
def softmax(scores: int, stride: int, n: int) -> None:
    """Each column of [n, n] becomes exp(column - max) / sum. No step crosses lanes."""
    for column in range(scores, scores + n, LANES):
        top, sums = load(column), splat(0.0)
        for row in range(n):
            top = maximum(top, load(column + row * stride))
        for row in range(n):
            values = exp(load(column + row * stride) - top)
            store(column + row * stride, values)
            sums += values
        factor = 1.0 / sums
        for row in range(n):
            store(column + row * stride, load(column + row * stride) * factor)
