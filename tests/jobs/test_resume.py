import errno
import gzip
import json
import multiprocessing
import os
import random
import signal

import pyarrow.parquet as pq
import pytest

from srlfast.jobs import sinks
from support import ROOT, failure, run_until_killed

RECORDS = 400


@pytest.fixture
def command(tmp_path):
    lines = [
        json.dumps({"id": n, "text": f"Mia sold {n} vans" + " today" * (n % 4)})
        for n in range(RECORDS)
    ]
    lines[100::100] = ["not JSON"] * 3
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    small_chunks = "--batch-tokens=8", "--threads=1", "--device=cpu"
    return ["parse", str(tmp_path / "in.jsonl"), "--on-error=skip", *small_chunks]


def ids(path):
    if path.suffix == ".parquet":
        return list(map(int, pq.read_table(path)["id"].to_pylist()))
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line)["id"] for line in data.splitlines()]


def check_same(tmp_path, ending):
    whole, out = tmp_path / f"whole{ending}", tmp_path / f"out{ending}"
    assert out.read_bytes() == whole.read_bytes()
    assert ids(out) == [n for n in range(RECORDS) if n not in (100, 200, 300)]
    rejects = [(tmp_path / f"{path.name}.rejects.jsonl").read_bytes() for path in (whole, out)]
    assert rejects[0] == rejects[1]


@pytest.mark.parametrize("ending", [".jsonl", ".parquet"])
def test_twenty_kills_at_random_moments(tmp_path, ok, command, ending, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    ok(*command, "-o", tmp_path / f"whole{ending}")
    rng, out = random.Random(0), tmp_path / f"out{ending}"
    resume, journal = [*command, "-o", str(out), "--resume"], tmp_path / f".{out.name}.srlfast"
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "warm"])
    reached = [0]
    for kill in range(20):
        # Somewhere in the next twentieth of the input, and at any point of writing a chunk.
        target = (kill + rng.random()) * RECORDS * 0.9 / 20
        job = context.Process(target=run_until_killed, args=[resume, target, rng.random() * 0.03])
        job.start()
        job.join()
        reached.append(json.loads(journal.read_bytes())["tally"]["records"])
        assert (job.exitcode, out.exists()) == (-signal.SIGKILL, False)
        assert max(target, reached[-2] + 1) <= reached[-1] < RECORDS
    ok(*resume)
    check_same(tmp_path, ending)


def fill_disk_after(monkeypatch, writes):
    append, left = sinks._append, iter(range(writes))

    def filling(file, data):
        if next(left, None) is None:
            monkeypatch.setattr(sinks, "_append", append)
            append(file, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return append(file, data)

    monkeypatch.setattr(sinks, "_append", filling)


def test_a_full_disk_and_what_is_then_refused(tmp_path, cli, command, monkeypatch):
    cli(*command, "-o", tmp_path / "whole.gz")
    command += ["-o", tmp_path / "out.gz"]
    fill_disk_after(monkeypatch, 15)
    assert "--resume goes on" in failure(cli(*command))
    assert "is unfinished" in failure(cli(*command))
    assert "its options changed" in failure(cli(*command, "--resume", "--min-score=0.5"))
    assert "precision changed" in failure(cli(*command, "--resume", "--precision=fp32"))
    source = tmp_path / "in.jsonl"
    original = source.read_text()
    source.write_text(original.replace("399 vans", "399 cars"))
    assert "its input changed" in failure(cli(*command, "--resume"))
    source.write_text(original)
    for _ in range(2):  # the second finds it finished
        assert "397 documents" in cli(*command, "--resume")[2]
        check_same(tmp_path, ".gz")


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_a_kill_just_before_the_last_rename(tmp_path, cli, monkeypatch, name):
    command = "parse", "--text=Go.", "-o", tmp_path / name
    with monkeypatch.context() as patch:
        patch.setattr(
            sinks.FileSink, "_publish", lambda _: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        assert cli(*command)[0] == 130
    assert "input changed" in failure(cli("parse", "--text=Stop.", *command[2:], "--resume"))
    assert cli(*command, "--resume")[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [f".{name}.srlfast", name]


def test_existing_output_is_never_overwritten_unasked(tmp_path, cli):
    out = tmp_path / "out.jsonl"
    out.write_text("precious")
    for extra in [], ["--resume"]:
        assert "--overwrite" in failure(cli("parse", "--text=Go.", "-o", out, *extra))
    assert "both input and output" in failure(cli("parse", out, "-o", out, "--overwrite"))
    assert out.read_text() == "precious"
    assert cli("parse", "--text=Go.", "-o", out, "--overwrite")[0] == 0
    assert json.loads(out.read_text())["text"] == "Go."
