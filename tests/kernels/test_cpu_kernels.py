"""The fused CPU kernels against NumPy, on awkward sizes, with a fence around every buffer."""

import os
import re
import subprocess
import sys

import numba
import numpy as np
import pytest

from srlfast.core.spec import ARC_FEATURES, LABEL_DISTANCES, NOT_PREDICATE, PREDICATE, UNDECIDED
from srlfast.kernels.cpu import dense, graph, layout, reference, targets, vectors
from srlfast.kernels.cpu.graph_weights import Block, Dense, GraphWeights
from srlfast.kernels.cpu.layout import padded, place_of
from srlfast.runtime.numba_cpu import NumbaRuntime

pytestmark = pytest.mark.skipif(not targets.best_target(), reason="needs an x86 CPU with AVX2")
SIZES = [1, 2, 7, 15, 16, 17, 31, 33, 65, 97, 131]
FENCE = 1 << 14  # words on each side


@pytest.fixture(autouse=True)
def fences(monkeypatch):
    """They are NaN, so that a read from one spoils the result too."""
    made, allocate = [], layout.allocate

    def fenced(words):
        made.append(allocate(words + 2 * FENCE))
        made[-1][:FENCE] = made[-1][-FENCE:] = np.nan
        return made[-1][FENCE : FENCE + words]

    monkeypatch.setattr(layout, "allocate", fenced)
    monkeypatch.setattr(layout, "reserve", fenced)
    yield
    assert all(np.isnan(one[:FENCE]).all() and np.isnan(one[-FENCE:]).all() for one in made)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def called(kernel):
    return numba.njit(lambda *arguments: kernel(*arguments))


def floats(rng, *shape, spread=1.0):
    return rng.normal(0, spread, shape).astype(np.float32)


def buffer(values, rows=None):
    """A copy with padded rows, and perhaps more of them."""
    copy = layout.rows_of(rows or len(values), values.shape[1])
    copy[: len(values)] = values
    return copy


def layer(rng, inputs, outputs, int8=False, spread=1.0):
    scales = (rng.uniform(0.5, 1.5, outputs) * spread / max(inputs, 1) ** 0.5).astype(np.float32)
    bias, steps = floats(rng, outputs, spread=0.2 * spread), np.ones(inputs, np.float32)
    if not int8:
        return Dense(floats(rng, outputs, inputs), scales, bias, steps, 0)
    weight = rng.integers(-64, 65, (outputs, inputs), np.int8)  # the most that cannot saturate
    steps *= 2.0 ** rng.integers(5, 8, inputs)  # exact products, so that both sides round alike
    return Dense(weight, scales / 2000, bias, steps, int(rng.integers(60, 200)))


def record(memory, one):
    return np.array([memory.layer(one)], layout.LAYER)[0]


def test_int8_product_is_compiled_to_the_target_instructions(rng):
    """Checks the machine code against the CPU features, independently of `best_target`."""
    features = targets.features()
    has_avx512_vnni = {"avx512bw", "avx512vnni"} <= features
    expected_instruction = "vpdpbusd" if has_avx512_vnni or "avxvnni" in features else "vpmaddubsw"
    expected_register = "zmm" if has_avx512_vnni else "ymm"
    product = called(dense.product)
    weights = record(layout.Memory(), layer(rng, 16, 16, int8=True))
    product(weights, 0, 0, dense.STORE, 0, weights, 0)  # zero rows: compiles, and accesses nothing
    (assembly,) = product.inspect_asm().values()
    actual = set(re.findall(r"\b(vpdpbusd|vpmaddubsw)\s.*%([xyz]mm)\d+$", assembly, re.MULTILINE))
    assert actual == {(expected_instruction, expected_register)}


@pytest.mark.skipif("NUMBA_CPU_FEATURES" in os.environ, reason="this is the run for that target")
@pytest.mark.parametrize("target", targets.TARGETS[1:], ids=lambda target: target.name)
def test_the_narrower_instruction_sets_pass_too(target):
    """They share the cache with this CPU's own code, and must not be served that."""
    if target == vectors.TARGET or not targets.features().issuperset(target.needs):
        pytest.skip("this CPU has it as its best, or lacks it")
    features = ",".join(f"+{feature}" for feature in target.needs)
    settings = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "product or whole"]
    subprocess.run(command, env=os.environ | settings, check=True)


def test_gelu_and_exp():
    @numba.njit
    def both(x, first, second, count):
        for at in range(0, count, vectors.LANES):
            vectors.store(first + at, dense.gelu(vectors.load(x + at)))
            vectors.store(second + at, dense.exp(vectors.load(x + at)))

    x = np.linspace(-50, 50, 4096, dtype=np.float32)[None]
    given, gelu, exp = buffer(x), buffer(x), buffer(x)
    both(*map(place_of, (given, gelu, exp)), x.size)
    np.testing.assert_allclose(gelu, reference.gelu(x), atol=3e-4)
    np.testing.assert_allclose(exp, np.exp(x), rtol=2e-5)


def test_product_with_each_ending(rng):
    product, feed_rows = called(dense.product), called(dense.feed_rows)
    for case in range(64):
        (rows, inputs, outputs), then = map(int, rng.choice(SIZES, 3)), case % 4
        first, second = layer(rng, inputs, outputs, case & 4), layer(rng, outputs, 3, case & 8)
        memory, x, before = layout.Memory(), floats(rng, rows, inputs), floats(rng, rows, outputs)
        own, following, given = record(memory, first), record(memory, second), buffer(x)
        spare = rows + vectors.ROWS + vectors.FLOAT_ROWS
        fed, sums = memory.zeros(spare * own["depth"]), memory.zeros(10 * vectors.COLUMNS)
        out, y = buffer(before), reference.dense(first, x)
        feed_rows(own, fed, place_of(given), rows)
        if then == dense.GELU_AND_FEED:
            onward, out = memory.zeros(spare * following["depth"]), layout.rows_of(rows, 3)
            product(own, fed, rows, then, onward, following, sums)
            product(following, onward, rows, dense.STORE, place_of(out), following, sums)
            wanted, slack = reference.dense(second, reference.gelu(y)), 0.05 if case & 8 else 1e-3
        else:
            product(own, fed, rows, then, place_of(out), own, sums)
            wanted, slack = [y, y + before, reference.leaky(y)][then], 2e-5
        np.testing.assert_allclose(out, wanted, atol=slack)


def test_transpose_and_multiply(rng):
    transpose, multiply = called(dense.transpose), called(dense.multiply)
    for _ in range(40):
        rows, depth, columns = map(int, rng.choice(SIZES, 3))
        left, right = (
            buffer(floats(rng, rows, depth), padded(rows, vectors.TALL_ROWS)),
            buffer(floats(rng, columns, depth)),
        )
        turned, side = layout.rows_of(padded(depth, vectors.LANES), columns), padded(columns)
        out = layout.rows_of(padded(rows, vectors.TALL_ROWS), columns)
        transpose(place_of(turned), side, place_of(right), padded(depth), columns, depth)
        assert np.array_equal(turned[:depth], right.T)
        operands = place_of(left), padded(depth), 1, place_of(turned), side
        multiply(place_of(out), side, *operands, rows, depth, columns)
        np.testing.assert_allclose(out[:rows], left[:rows] @ right.T, atol=1e-4)


def test_the_softmaxes(rng):
    softmax, log_softmax = called(dense.softmax), called(graph.log_softmax)
    for n in SIZES:
        x = floats(rng, n, n, spread=20)
        columns, row = buffer(x), buffer(x[:1])
        softmax(place_of(columns), padded(n), n)
        np.testing.assert_allclose(columns, np.exp(reference.log_softmax(x.T)).T, atol=2e-5)
        log_softmax(place_of(row), n)
        np.testing.assert_allclose(row, reference.log_softmax(x[:1]), atol=1e-4)


def random_weights(rng):
    """In fp32, where no rounding can hide a small fault. `product` alone knows about int8."""
    heads, size, layers = rng.integers(1, 4), rng.choice([1, 5, 16, 26, 33, 64]), rng.integers(1, 3)
    hidden, (inner, edge) = max(heads, 3) * size, rng.choice(SIZES, 2)
    label, labels, rank = 2 * rng.choice(SIZES), rng.choice(SIZES), rng.choice([0, 1, 7, 33])
    kinds, senses, reach = rng.choice([0, 4]), rng.choice([0, 70]), rng.choice([0, 3])
    arcs = rng.choice([0, 5, 200])

    def norm():
        return floats(rng, 2, hidden, spread=0.2) + np.float32([[1], [0]])

    def block():
        attention, merge = layer(rng, hidden, 3 * hidden, spread=0.5), layer(rng, hidden, hidden)
        expand, shrink = layer(rng, hidden, inner), layer(rng, inner, hidden)
        return Block(attention, merge, norm(), expand, shrink, norm())

    return GraphWeights(
        pieces=rng.integers(-127, 128, (50, hidden)).astype(rng.choice(["int8", "float32"])),
        piece_scales=floats(rng, 50, spread=0.02),
        positions=floats(rng, 512, hidden),
        marks=floats(rng, 4, hidden) * np.float32([[0], [0], [1], [1]]),
        norm=norm(),
        epsilon=1e-5,
        heads=max(heads, 3),
        blocks=[block() for _ in range(layers)],
        mix=rng.dirichlet([1] * (layers + 1)).astype(np.float32),
        head=layer(rng, hidden, edge),
        dependent=layer(rng, hidden, edge),
        pair=layer(rng, edge, edge, spread=0.3),
        biases=layer(rng, edge, 2 * reach + 1),
        factors=layer(rng, hidden, 7 * rank, spread=0.1),
        steps=rng.integers(1, 4) if rank else 0,
        word=layer(rng, hidden, label),
        predicate=layer(rng, hidden, label),
        offsets=floats(rng, 2 * LABEL_DISTANCES + 1, label),
        labels=layer(rng, 2 * label, labels),
        kinds=layer(rng, hidden, kinds),
        sense_hidden=layer(rng, hidden, 9 * bool(senses)),
        senses=layer(rng, 9 * bool(senses), senses),
        arc_hidden=layer(rng, hidden, arcs),
        arcs=layer(rng, arcs, arcs and ARC_FEATURES),
    )


def random_inputs(rng, lengths):
    """Words of one or two pieces. Some sentences have their predicates given."""
    shape = len(lengths), max(lengths) + 1
    real = np.arange(shape[1]) <= np.array(lengths)[:, None]
    counts = real * rng.integers(1, 3 if max(lengths) < 250 else 2, shape)
    counts[:, 0] = 1
    last, given = counts.cumsum(1) - 1, rng.random((len(lengths), 1)) < 0.5
    marks = np.where(given, rng.choice([NOT_PREDICATE] * 5 + [PREDICATE], shape), UNDECIDED)
    marks[:, 0] = UNDECIDED
    inside = np.arange(last.max() + 2) <= last[:, -1:] + 1
    return {
        "marks": marks * real,
        "pieces": rng.integers(50, size=inside.shape),
        "piece_mask": inside.astype(np.int64),
        "first": (last - counts + 1) * real,
        "last": last * real,
    }


@pytest.mark.parametrize("seed", range(24))
def test_the_whole_network(seed):
    """Embeddings, norms, attention, edges, mean field and labels, in a workspace that just fits."""
    rng = np.random.default_rng(seed)
    weights, compared = random_weights(rng), 0
    runtime = NumbaRuntime(weights, "BES", 1)
    runtime.batch_tokens = 1
    batches = [[1], *(rng.choice(SIZES[: 3 * at], 5 - at) for at in (1, 2, 3, 4)), [2] * 70]
    for lengths in batches + [[510]] * (seed < 2):
        inputs = random_inputs(rng, lengths)
        found, wanted = runtime.run(inputs), reference.score_batch(weights, inputs)
        assert np.array_equal(found.predicates, wanted.predicates)
        assert np.array_equal(found.kinds, wanted.kinds)
        np.testing.assert_allclose(found.scores, wanted.scores, atol=2e-3)
        np.testing.assert_allclose(found.edges, wanted.edges, atol=5e-3, rtol=2e-3)
        np.testing.assert_allclose(found.labels, wanted.labels[found.labelled], atol=5e-3)
        if wanted.senses is not None:
            np.testing.assert_allclose(found.senses, wanted.senses, atol=5e-3)
        if wanted.parents is not None:
            np.testing.assert_allclose(found.parents, wanted.parents, atol=5e-3)
            np.testing.assert_allclose(found.conjuncts, wanted.conjuncts, atol=5e-3)
        compared += found.labels.size
    assert compared
