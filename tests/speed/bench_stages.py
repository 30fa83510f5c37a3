"""pytest-benchmark suites for the whole path, each stage and each decoder: `make bench`.

Set SRLFAST_BENCH to a corpus or a text file to use it in place of the built-in workload.
"""

import os

import numpy as np
import pytest

from srlfast.bench.timing import forget_words
from srlfast.bench.workload import load_workload
from srlfast.core.schemata import SCHEMATA
from srlfast.kernels.cpu import span_dp, viterbi
from srlfast.pipeline import present
from srlfast.pipeline.batch import pad_batch, plan_batches
from srlfast.pipeline.columns import Parsed
from srlfast.pipeline.encode import encode_lists, to_windows
from srlfast.pipeline.split import join_words, split_texts


@pytest.fixture(scope="module")
def workload():
    return load_workload(os.environ.get("SRLFAST_BENCH"), 1000)


@pytest.fixture(scope="module")
def batches(pipeline, workload):
    encoded = to_windows(encode_lists(pipeline.lexicon, workload.words), pipeline.spec).encoded
    return list(map(encoded.pick, plan_batches(encoded.sizes(), pipeline.batch_tokens)))


@pytest.fixture
def timed(benchmark, pipeline, workload, request):
    """Times work over the whole workload with cold word caches, and prints its rate."""

    def run(work):
        result = benchmark.pedantic(
            work, setup=lambda: forget_words(pipeline), rounds=5, warmup_rounds=1
        )
        rate = benchmark.extra_info["sentences_per_second"] = (
            len(workload.words) / benchmark.stats["median"]
        )
        print(f"\n{request.node.name}: {rate:,.0f} a second, of {workload.mean_length:.1f} words")
        return result

    return run


def test_parse_tokens(timed, parser, workload):
    assert len(timed(lambda: parser.parse_tokens(workload.words))) == len(workload.words)


def test_raw_text(timed, parser, workload):
    assert len(timed(lambda: parser.parse(workload.texts))) == len(workload.texts)


def test_table(timed, parser, workload):
    assert timed(lambda: parser.parse_table(workload.texts))["role"]


def test_split(timed, workload):
    assert timed(lambda: split_texts(workload.texts, max)).words


def test_encode(timed, pipeline, workload):
    assert timed(lambda: encode_lists(pipeline.lexicon, workload.words)).ids.any()


def test_batch(timed, pipeline, batches):
    assert all(timed(lambda: [pad_batch(batch, pipeline.spec) for batch in batches]))


def test_network_on_one_thread(timed, pipeline, batches):
    inputs = [pad_batch(batch, pipeline.spec) for batch in batches]
    assert all(timed(lambda: list(map(pipeline.runtime.run, inputs))))


def test_present(timed, pipeline, workload):
    done = pipeline.finish(pipeline.start(join_words(workload.words)))
    assert timed(lambda: present.sentences(Parsed(done.split, done.found, done.names)))


@pytest.fixture
def rows():
    """1,000 predicates with 25 columns each."""
    rng = np.random.default_rng(0)
    return (
        rng,
        rng.normal(-1, 2, (1000, 25)).astype(np.float32),
        (rng.integers(25, size=1000), np.full(1000, 25)),
    )


@pytest.mark.parametrize("name", SCHEMATA)
def test_viterbi(benchmark, rows, name):
    (rng, edges, where), table = rows, SCHEMATA[name].table(58)
    labels = -rng.exponential(3, (*edges.shape, table.max() + 1)).astype(np.float32)
    assert len(benchmark(viterbi.decode_word_rows, edges, labels, *where, table, viterbi.ALWAYS)[0])


def test_span_dp(benchmark, rows):
    rng, edges, where = rows
    labels = -rng.exponential(3, (*edges.shape, 58)).astype(np.float32)
    spans = np.tile([(start, min(25, start + 1 + start % 3)) for start in range(25)], (1000, 1, 1))
    assert len(benchmark(span_dp.decode_span_rows, edges, labels, spans, *where)[0])
