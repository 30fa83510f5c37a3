"""Time and memory of whole processes, from one sentence to a million. Linux only.

    python scripts/scale_study.py STUDY TEXT

STUDY is `start`, `cores`, `tenfold`, `million` or `ray`. TEXT's sentences are repeated as needed.
"""

import filecmp
import math
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from srlfast import Parser
from srlfast.bench.timing import seconds
from srlfast.bench.workload import load_workload

SRLFAST = sys.executable, "-m", "srlfast"


def memory(process: subprocess.Popen[bytes]) -> dict[str, float]:
    lines = (line.split() for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return {name: int(rest[0]) * 1024 / 1e6 for name, *rest in lines if name.startswith("Vm")}


def write_lines(path: Path, texts: list[str], count: int) -> Path:
    path.write_text("".join(f"{text}\n" for text in islice(cycle(texts), count)))
    return path


Sample = tuple[int, float, float]  # bytes written; megabytes now, and at the peak


def job(lines: Path, name: str = "out", kill_at: float = math.inf) -> tuple[float, list[Sample]]:
    """Seconds for `srlfast parse`, which is killed when it has written `kill_at` bytes."""
    out, samples, start = lines.with_name(f"{lines.stem}-{name}.jsonl"), [], time.perf_counter()
    command = [*SRLFAST, "parse", lines, "--from=lines", "-o", out, "--resume"]
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            try:
                size, used = Path(f"{out}.partial").stat().st_size, memory(process)
                samples.append((size, used["VmRSS:"], used["VmHWM:"]))
                if size >= kill_at:
                    process.kill()
            except (FileNotFoundError, KeyError):
                pass  # it has not started, or has just ended
            time.sleep(0.1)
    assert process.returncode == (0 if kill_at == math.inf else -signal.SIGKILL)
    return time.perf_counter() - start, samples


def start(texts: list[str], folder: Path) -> None:
    """To the first result, with an empty cache of compiled code and then with a full one."""

    def first_result(cache: int) -> float:
        command, began = [*SRLFAST, "parse", "--text", texts[0]], time.perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / str(cache))}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            assert process.stdout.readline()
            return time.perf_counter() - began

    for name, caches in ("first run", range(3)), ("later runs", [0] * 7):
        times = list(map(first_result, caches))
        print(
            f"{name}: median {statistics.median(times):.2f} s, {min(times):.2f} to {max(times):.2f}"
        )


def cores(texts: list[str], _: Path) -> None:
    parsers = [Parser.load(threads=threads) for threads in (1, 2)]
    pairs = [[seconds(lambda p=p: p.parse(texts))[0] for p in parsers] for _ in range(6)][1:]
    ratios = sorted(one / two for one, two in pairs)
    print(f"two cores against one: {ratios[2]:.2f}, {ratios[0]:.2f} to {ratios[-1]:.2f}")


def tenfold(texts: list[str], folder: Path) -> None:
    parser = Parser.load()
    parser.parse(texts[:100])
    for count in 1_000, 10_000:
        elapsed, _ = seconds(lambda n=count: sum(1 for _ in parser.pipe(islice(cycle(texts), n))))
        _, samples = job(write_lines(folder / f"{count}.txt", texts, count))
        print(f"{count:,}: {elapsed:.2f} s in pipe; the command peaks at {samples[-1][2]:.0f} MB")


def million(texts: list[str], folder: Path) -> None:
    """Once undisturbed, and once with 20 kills."""
    lines = write_lines(folder / "million.txt", texts, 1_000_000)
    elapsed, samples = job(lines, "whole")
    total = samples[-1][0]
    early = next(used for size, used, _ in samples if size >= total / 20)
    print(f"{elapsed:.0f} s, {1e6 / elapsed:,.0f} a second; {total / 1e9:.2f} GB of JSON lines")
    print(
        f"{early:.0f} MB after 50,000, {samples[-3][1]:.0f} at the end, peak {samples[-1][2]:.0f}"
    )
    kills = sorted(random.Random(0).sample(range(1, 100), 20))
    runs = [job(lines, "killed", total * at / 100) for at in (*kills, math.inf)]
    same = filecmp.cmp(folder / "million-whole.jsonl", folder / "million-killed.jsonl", False)
    seconds_in_all, peak = sum(run[0] for run in runs), max(run[1][-1][2] for run in runs)
    print(f"with 20 kills: {seconds_in_all:.0f} s, peak {peak:.0f} MB, the same bytes: {same}")


def ray(texts: list[str], _: Path) -> None:
    """Two nodes of one core each against one process on both cores, with the actors' start."""
    from srlfast.batches import parse_dataset
    from srlfast.jobs.cluster import private_ray

    parser, many = Parser.load(threads=2), list(islice(cycle(texts), 30_000))
    alone = 5_000 / seconds(lambda: sum(1 for _ in parser.pipe(many[:5_000])))[0]
    with private_ray():
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
        cluster.add_node(num_cpus=1)
        ray.init(cluster.address)
    try:
        dataset = ray.data.from_items([{"text": text} for text in many], override_num_blocks=30)
        elapsed, rows = seconds(lambda: parse_dataset(dataset, actors=2).materialize().count())
    finally:
        ray.shutdown()
        cluster.shutdown()
    print(f"one process {alone:,.0f} a second; Ray {rows / elapsed:,.0f}")


if __name__ == "__main__":
    study = {run.__name__: run for run in (start, cores, tenfold, million, ray)}[sys.argv[1]]
    workload = load_workload(sys.argv[2])
    print(f"{len(workload.texts):,} sentences of {workload.mean_length:.1f} words")
    with tempfile.TemporaryDirectory() as scratch:
        study([" ".join(text.split()) for text in workload.texts], Path(scratch))
