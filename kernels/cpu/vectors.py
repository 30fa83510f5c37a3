"""The vocabulary of the fused CPU path: vectors of fp32, and tiles of matrix products.

A place in memory is an integer that counts 4-byte words from address 0, so `at + 1` is the next
fp32 value, or the next four bytes. Nothing checks bounds. A vector has `LANES` values, takes
`+`, `-`, `*` and `/` with another or with a number, and exists only inside compiled code.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from srlfast.kernels.cpu.targets import TARGETS, best_target

TARGET = best_target() or TARGETS[-1]
LANES = TARGET.lanes
ROWS, COLUMNS = TARGET.rows, TARGET.vectors * LANES  # of an int8 tile
FLOAT_ROWS, FLOAT_COLUMNS = 4, 2 * LANES  # of an fp32 tile, which suits a sentence's small matrices
TALL_ROWS = 2 * FLOAT_ROWS  # of an fp32 tile that is one vector wide, with as many sums under way

Vector = Any  # for annotations
_F32, _I8, _I16, _I32, _I64 = ir.FloatType(), *map(ir.IntType, (8, 16, 32, 64))
_FLOATS, _INTS, _BYTES = (ir.VectorType(kind, LANES) for kind in (_F32, _I32, _I8))


class _VectorType(types.Type):
    pass


_vector, _int, _float, _void = _VectorType(f"vector{LANES}"), types.int64, types.float32, types.void
register_model(_VectorType)(partial(models.PrimitiveModel, be_type=_FLOATS))


def _declare(key: Any, emit: Callable[..., Any], returns: Any, *takes: Any) -> None:
    """Let compiled code call `key`, as the LLVM IR that `emit(builder, *operands)` writes."""

    def generic(_: Any, given: Any, keywords: Any) -> Any:
        fits = len(given) == len(takes) and (_vector in given) == (_vector in takes)
        return returns(*takes) if fits else None

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        result = emit(builder, *operands)
        return context.get_dummy_value() if returns is _void else result

    template = type(key.__name__, (AbstractTemplate,), {"key": key, "generic": generic})
    infer_global(key, types.Function(template))
    lower_builtin(key, *takes)(lower)


def _word(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """The function is written with the builder as its first argument, and called without it."""

    def define(emit: Callable[..., Any]) -> Any:
        _declare(emit, emit, returns, *takes)
        return emit

    return define


def _call(b: Any, name: str, returns: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(returns, [operand.type for operand in operands])
    return b.call(cgutils.get_or_insert_function(b.module, kind, name), operands)


def _pointer(b: Any, at: Any, kind: Any) -> Any:
    return b.inttoptr(b.shl(at, _I64(2)), kind.as_pointer())


def _offset(b: Any, pointer: Any, words: Any, kind: Any) -> Any:
    words = _I64(words) if isinstance(words, int) else words
    return b.bitcast(b.gep(pointer, [words]), kind.as_pointer())


def _lanes(b: Any, first: Any, second: Any, picks: Any) -> Any:
    return b.shuffle_vector(first, second, ir.VectorType(_I32, len(picks))(list(picks)))


def _spread(b: Any, value: Any) -> Any:
    one = b.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _I32(0))
    return _lanes(b, one, one, [0] * LANES)


def _rounded(b: Any, values: Any) -> Any:
    """Integers whose low 22 bits are the nearest to `values`: adding 1.5 x 2^23 leaves no more."""
    return b.bitcast(b.fadd(values, _FLOATS(1.5 * 2**23)), _INTS)


@lower_cast(types.Number, _vector)
def _number_as_vector(context: Any, builder: Any, source: Any, _: Any, value: Any) -> Any:
    return _spread(builder, context.cast(builder, value, source, _float))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _emit = partial(getattr(ir.IRBuilder, _instruction), flags=["contract"])  # may become an FMA
    for _operator in getattr(operator, _name), getattr(operator, f"i{_name}"):
        _declare(_operator, _emit, _vector, _vector, _vector)


@_word(_vector, _float)
def splat(b: Any, value: Any) -> Any:
    return _spread(b, value)


@_word(_vector, _int)
def load(b: Any, at: Any) -> Any:
    return b.load(_pointer(b, at, _FLOATS), align=4)


@_word(_void, _int, _vector)
def store(b: Any, at: Any, values: Any) -> None:
    b.store(values, _pointer(b, at, _FLOATS), align=4)


@_word(_float, _int)
def read(b: Any, at: Any) -> Any:
    return b.load(_pointer(b, at, _F32))


@_word(_void, _int, _float)
def write(b: Any, at: Any, value: Any) -> None:
    b.store(value, _pointer(b, at, _F32))


@_word(_vector, _int)
def load_bytes(b: Any, at: Any) -> Any:
    """From signed bytes."""
    return b.sitofp(b.load(_pointer(b, at, _BYTES), align=4), _FLOATS)


@_word(_void, _int, _vector)
def store_bytes(b: Any, at: Any, values: Any) -> None:
    """As unsigned bytes: rounded to even, and held within 0 to 255."""
    held = minimum(b, maximum(b, values, _FLOATS(0.0)), _FLOATS(255.0))
    b.store(b.trunc(_rounded(b, held), _BYTES), _pointer(b, at, _BYTES), align=4)


@_word(_vector, _vector, _vector)
def maximum(b: Any, first: Any, second: Any) -> Any:
    return b.select(b.fcmp_ordered(">", first, second), first, second)


@_word(_vector, _vector, _vector)
def minimum(b: Any, first: Any, second: Any) -> Any:
    return b.select(b.fcmp_ordered("<", first, second), first, second)


@_word(_vector, _vector)
def nearest(b: Any, values: Any) -> Any:
    """The nearest whole numbers."""
    return _call(b, f"llvm.rint.v{LANES}f32", _FLOATS, values)


@_word(_vector, _vector)
def two_to_the(b: Any, whole: Any) -> Any:
    """For whole numbers from -126 to 127."""
    return b.bitcast(b.shl(b.add(_rounded(b, whole), _INTS(127)), _INTS(23)), _FLOATS)


@_word(_vector, _vector, _int, _vector)
def first_lanes(b: Any, values: Any, count: Any, others: Any) -> Any:
    """`values` in the first `count` lanes, and `others` in the rest."""
    inside = b.icmp_signed("<", _INTS(list(range(LANES))), _spread(b, b.trunc(count, _I32)))
    return b.select(inside, values, others)


def _across(combine: Callable[[Any, Any, Any], Any], b: Any, values: Any) -> Any:
    for step in range(LANES.bit_length() - 1):
        partners = [lane ^ (1 << step) for lane in range(LANES)]
        values = combine(b, values, _lanes(b, values, values, partners))
    return values


@_word(_vector, _vector)
def total(b: Any, values: Any) -> Any:
    """The sum of the lanes, in every lane."""
    return _across(ir.IRBuilder.fadd, b, values)


@_word(_vector, _vector)
def largest(b: Any, values: Any) -> Any:
    """The largest lane, in every lane."""
    return _across(maximum, b, values)


@_word(_vector, _vector)
def root(b: Any, values: Any) -> Any:
    return _call(b, f"llvm.sqrt.v{LANES}f32", _FLOATS, values)


@_word(_vector, _vector)
def log_of_first(b: Any, values: Any) -> Any:
    """The logarithm of the first lane, in every lane."""
    return _spread(b, _call(b, "llvm.log.f32", _F32, b.extract_element(values, _I32(0))))


@_word(_void, *[_int] * 5)
def turn_square(b: Any, out: Any, out_stride: Any, x: Any, stride: Any, rows: Any) -> None:
    """out[j, i] = x[i, j] for LANES by LANES values, or 0 for i >= rows, which are not read."""
    lines = []
    for row in map(_I64, range(LANES)):
        inside = b.icmp_signed("<", row, rows)
        at = b.select(inside, b.add(x, b.mul(row, stride)), out)
        lines.append(b.select(inside, load(b, at), _FLOATS(0.0)))
    half = LANES // 2
    zips = [[start + at // 2 + at % 2 * LANES for at in range(LANES)] for start in (0, half)]
    for _ in range(half.bit_length()):
        lines = [_lanes(b, lines[at], lines[at + half], z) for at in range(half) for z in zips]
    for row, line in enumerate(lines):
        store(b, b.add(out, b.mul(_I64(row), out_stride)), line)


def _dot(b: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """In each lane, sums + the four products of unsigned `inputs` and signed `weights`."""
    if TARGET.has_dot:
        return _call(b, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", _INTS, sums, inputs, weights)
    # Pairs of products are added in 16 bits. The export scales weights so that none saturates.
    as_bytes, shorts = ir.VectorType(_I8, 32), ir.VectorType(_I16, 16)
    operands = (b.bitcast(side, as_bytes) for side in (inputs, weights))
    pairs = _call(b, "llvm.x86.avx2.pmadd.ub.sw", shorts, *operands)
    return b.add(sums, _call(b, "llvm.x86.avx2.pmadd.wd", _INTS, pairs, shorts(1)))


def _multiply_add(b: Any, sums: Any, left: Any, right: Any) -> Any:
    return _call(b, f"llvm.fma.v{LANES}f32", _FLOATS, left, right, sums)


def _tile(step: Any, kind: Any, rows: int, vectors: int, b: Any, *operands: Any) -> None:
    """out[r, :] = sum over k < depth of left[r, k] right[k, :], with every sum in a register."""
    out, out_stride, left, row_stride, left_step, right, right_stride, depth = operands
    out, left, right = (_pointer(b, at, _I32) for at in (out, left, right))
    cells = [(row, column) for row in range(rows) for column in range(vectors)]
    sums = {cell: cgutils.alloca_once_value(b, kind(None)) for cell in cells}
    starts = [b.gep(left, [b.mul(row_stride, _I64(row))]) for row in range(rows)]
    with cgutils.for_range(b, depth) as loop:
        line = b.gep(right, [b.mul(loop.index, right_stride)])
        across = [b.load(_offset(b, line, at * LANES, kind), align=4) for at in range(vectors)]
        for row, start in enumerate(starts):
            one = _spread(b, b.load(_offset(b, start, b.mul(loop.index, left_step), kind.element)))
            for column, values in enumerate(across):
                b.store(step(b, b.load(sums[row, column]), one, values), sums[row, column])
    for row, column in cells:
        value, line = b.load(sums[row, column]), b.gep(out, [b.mul(out_stride, _I64(row))])
        value = b.sitofp(value, _FLOATS) if kind == _INTS else value
        b.store(value, _offset(b, line, column * LANES, _FLOATS), align=4)


@_word(_void, *[_int] * 8)
def int8_tile(b: Any, *operands: Any) -> None:
    """ROWS by COLUMNS sums as fp32. Each value of `left` and `right` is four bytes."""
    _tile(_dot, _INTS, ROWS, TARGET.vectors, b, *operands)


@_word(_void, *[_int] * 8)
def float_tile(b: Any, *operands: Any) -> None:
    """FLOAT_ROWS by FLOAT_COLUMNS sums."""
    _tile(_multiply_add, _FLOATS, FLOAT_ROWS, FLOAT_COLUMNS // LANES, b, *operands)


@_word(_void, *[_int] * 8)
def tall_tile(b: Any, *operands: Any) -> None:
    """TALL_ROWS by LANES sums."""
    _tile(_multiply_add, _FLOATS, TALL_ROWS, 1, b, *operands)
