"""This checkout against release 0.2.0: equal frames, and throughput with and without the network.

    git worktree add ../released 14dced6
    python scripts/against_release.py ../released NEWS [CORPUS]

First both versions load the release's `fast-en`, whose outputs are replayed from memory. Then each
built-in model runs against its namesake in the release, or against `fast-en` if it has none. Each
version has one thread, the token caches are cleared before each pass, and passes are interleaved.
"""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

HERE, PASSES = Path(__file__).resolve().parents[1], 5


class Replay:
    def __init__(self, run: Callable[[Any], Any]) -> None:
        self._run, self._answers = run, {}

    def __call__(self, inputs: Any) -> Any:
        key = tuple(array.tobytes() for array in inputs.values())
        if key not in self._answers:
            self._answers[key] = self._run(inputs)
        return self._answers[key]


@cache
def load(
    model: Path, news: str, replayed: bool
) -> tuple[dict[str, Callable[[], Any]], Callable[[], None], int]:
    """In a worker, with whichever srlfast it has: the paths, what empties the caches, the size."""
    from srlfast import Parser
    from srlfast.bench.timing import forget_words
    from srlfast.bench.workload import load_workload

    backend, work = "onnx" if replayed else "auto", load_workload(news)
    parser = Parser.load(model, backend=backend, device="cpu", threads=1)
    paths = {"raw text to Documents": lambda: parser.parse(work.texts)}
    paths["words to Sentences"] = lambda: parser.parse_tokens(work.words)
    if replayed:
        parser._pipeline.runtime.run = Replay(parser._pipeline.runtime.run)
        paths["raw text to table"] = lambda: parser.parse_table(work.texts)
    return paths, lambda: forget_words(parser._pipeline), len(work.words)


def rates(model: Path, news: str, replayed: bool) -> dict[str, float]:
    paths, forget, count = load(model, news, replayed)
    found = {}
    for name, work in paths.items():
        forget()
        start = time.perf_counter()
        work()
        found[name] = count / (time.perf_counter() - start)
    return found


def words_of(source: str) -> list[Any]:
    from srlfast.bench.workload import load_workload

    return load_workload(source).words


def frames(model: Path, words: list[Any]) -> list[Any]:
    """Without their scores, which rounding changes."""
    from srlfast import Parser

    return [
        [(f.text, f.roleset, [(a.role, a.start, a.end) for a in f.arguments]) for f in one.frames]
        for one in Parser.load(model, backend="onnx", device="cpu").parse_tokens(words)
    ]


def use(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))


if __name__ == "__main__":
    release, (news, *others) = Path(sys.argv[1]).resolve(), sys.argv[2:]
    model, spawn = release / "srlfast/builtin/fast-en", multiprocessing.get_context("spawn")
    old, new = (ProcessPoolExecutor(1, spawn, use, [p]) for p in (release, HERE))
    for source in news, *others:
        words = old.submit(words_of, source).result()
        pairs = zip(*(w.submit(frames, model, words).result() for w in (old, new)), strict=True)
        print(f"{source}: {sum(a != b for a, b in pairs)} of {len(words):,} sentences differ")

    def compare(title: str, released_model: Path, current_model: Path, replayed: bool) -> None:
        sides = (old, released_model), (new, current_model)
        runs = [
            [worker.submit(rates, folder, news, replayed).result() for worker, folder in sides]
            for _ in range(PASSES + 1)
        ][1:]  # the first pass records the answers, or warms up
        for name in runs[0][0]:
            before, now = (statistics.median(run[side][name] for run in runs) for side in (0, 1))
            print(f"{title}, {name}: {before:,.0f} released, {now:,.0f} now; {now / before:.2f}")

    compare("replayed", model, model, replayed=True)
    for config in sorted(HERE.glob("srlfast/builtin/*/srlfast.json")):
        namesake = model.with_name(config.parent.name)
        compare(namesake.name, namesake if namesake.exists() else model, config.parent, False)
