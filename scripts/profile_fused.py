"""Where the fused CPU path spends its time on one core, each part beside its own limit.

    python scripts/profile_fused.py TEXT [MODEL]

Each part runs alone on the same batches, and keeps its best time of several turns. The limit of a
product is its multiply-adds at the rate of its tile when all operands are in the first cache.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from srlfast import store
from srlfast.bench.timing import seconds
from srlfast.bench.workload import load_workload
from srlfast.kernels.cpu import dense, encoder, graph, layout, vectors
from srlfast.kernels.cpu.layout import CHUNK
from srlfast.pipeline.batch import pad_batch, plan_batches
from srlfast.pipeline.encode import encode_lists
from srlfast.runtime.numba_cpu import NumbaRuntime
from srlfast.runtime.numba_weights import read_graph_weights
from srlfast.support.arrays import bounds_of
from srlfast.text.lexicon import Lexicon

TURNS, SENTENCES, DEPTH, TILES = 15, 150, 96, 5000
PROJECT, ATTEND, MERGE, NORMALISE, EXPAND, SHRINK, INT8_TILES, FLOAT_TILES = range(8)


@numba.njit
def run_part(part: int, models: Any, blocks: Any, works: Any, bounds: Any) -> None:
    """One part of every block, as `encoder.encode` calls it."""
    model, work, rows = models[0], works[0], bounds[-1]
    x, fed, wide, sums, out = work.x, work.fed, work.wide_fed, work.sums, work.projected
    for block in blocks:
        merge, expand, shrink = block.merge, block.expand, block.shrink
        if part == PROJECT:
            dense.product(block.attention, fed, rows, dense.STORE, out, merge, sums)
        for at in range(len(bounds) - 1 if part == ATTEND else 0):
            start, n = bounds[at], bounds[at + 1] - bounds[at]
            encoder.attend(model, work, out + start * 3 * merge.inputs, merge.inputs, n)
            dense.feed_rows(merge, fed + start * merge.depth, work.context, n)
        if part == MERGE:
            dense.product(merge, fed, rows, dense.ADD, x, merge, sums)
        for _ in range(2 if part == NORMALISE else 0):
            encoder.normalise(model, x, rows, block.merge_norm, expand, fed)
        for top in range(0, rows, CHUNK):
            count, left = min(CHUNK, rows - top), fed + top * expand.depth
            if part == EXPAND:
                dense.product(expand, left, count, dense.GELU_AND_FEED, wide, shrink, sums)
            if part == SHRINK:
                dense.product(shrink, wide, count, dense.ADD, x + top * model.width, shrink, sums)
    for _ in range(TILES if part == INT8_TILES else 0):
        vectors.int8_tile(sums, vectors.COLUMNS, fed, DEPTH, 1, wide, vectors.COLUMNS, DEPTH)
    for _ in range(TILES if part == FLOAT_TILES else 0):
        vectors.float_tile(sums, vectors.COLUMNS, x, DEPTH, 1, out, vectors.FLOAT_COLUMNS, DEPTH)


def clocked(function: Callable[..., None], spent: dict[str, float]) -> Callable[..., None]:
    def run(*arguments: Any) -> None:
        spent[function.__name__] = seconds(lambda: function(*arguments))[0]

    return run


def turn(
    runtime: NumbaRuntime, inputs: Any, spent: dict[str, float]
) -> Iterator[tuple[Any, float]]:
    whole = seconds(lambda: runtime.run(inputs))[0]
    yield from (("network", whole), ("NumPy between the kernels", whole - sum(spent.values())))
    yield from spent.items()
    bounds = bounds_of(inputs["piece_mask"].sum(1))
    records = runtime._models, runtime._blocks, runtime._workspace(0, 0), bounds
    for part in range(8):
        yield part, seconds(lambda part=part: run_part(part, *records))[0]


def main(text: str, model: str | None = None) -> None:
    folder, spent = store.read_model(model), {}
    runtime = NumbaRuntime(read_graph_weights(folder), folder.spec.settings.graph.schema, 1)
    words = load_workload(text).sample(SENTENCES).words
    encoded = encode_lists(Lexicon(folder.spec), words)
    sizes = encoded.sizes()
    plan = plan_batches(sizes, runtime.batch_tokens)
    batches = [pad_batch(encoded.pick(members), folder.spec) for members in plan]
    for module, name in (encoder, "encode"), (graph, "score_edges"), (graph, "label"):
        setattr(module, name, clocked(getattr(module, name), spent))
    best: dict[Any, Any] = defaultdict(lambda: np.full(len(batches), np.inf))
    for _ in range(TURNS):
        for at, inputs in enumerate(batches):
            for part, elapsed in turn(runtime, inputs, spent):
                best[part][at] = min(best[part][at], elapsed)

    int8 = TILES * DEPTH * 4 * vectors.ROWS * vectors.COLUMNS / best[INT8_TILES].min()
    fp32 = TILES * DEPTH * vectors.FLOAT_ROWS * vectors.FLOAT_COLUMNS / best[FLOAT_TILES].min()
    print(f"{vectors.TARGET.name}: {int8 / 1e9:.0f} G int8 and {fp32 / 1e9:.0f} G fp32 a second")
    blocks, top = runtime._blocks, runtime._models[0]

    def products(rows: float, *layers: layout.Record) -> float:
        rates = ((one, np.where(one["is_int8"], int8, fp32)) for one in layers)
        return rows * sum((one["inputs"] * one["outputs"] / rate).sum() for one, rate in rates)

    n = np.array(list(map(len, words))) + 1
    per_word = (top[name] for name in ("head", "dependent", "pair", "biases", "factors", "word"))
    per_pair = top["edge_size"] + top["rank"] * (3 + 6 * top["steps"])
    rows = {
        "Queries, keys and values": (PROJECT, products(sizes.sum(), blocks["attention"])),
        "Attention": (ATTEND, len(blocks) * 2 * top["hidden"] * (sizes**2).sum() / fp32),
        "Attention's output": (MERGE, products(sizes.sum(), blocks["merge"])),
        "Feed-forward in, with GELU": (EXPAND, products(sizes.sum(), blocks["expand"])),
        "Feed-forward out": (SHRINK, products(sizes.sum(), blocks["shrink"])),
        "Layer norms": (NORMALISE, 0),
        "Edges and mean field": (
            "score_edges",
            products(n.sum(), *per_word) + per_pair * (n**2).sum() / fp32,
        ),
        "Labels, kinds and senses": ("label", 0),
        "NumPy between the kernels": ("NumPy between the kernels", 0),
    }
    rows["The whole network"] = "network", sum(limit for _, limit in rows.values())
    for name, (part, limit) in rows.items():
        time, limit = (1e6 * value / len(words) for value in (best[part].sum(), limit))
        beside = f"{limit:.0f} | {limit / time:.0%}" if limit else "|"
        print(f"| {name} | {time:.0f} | {beside} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
