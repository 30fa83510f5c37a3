"""`srlfast parse --processes`."""

import json
import multiprocessing

import pytest

from srlfast.jobs import sinks
from support import failure


@pytest.fixture
def command(tmp_path):
    lines = [json.dumps({"id": n, "text": f"Mia sold {n} vans.", "by": n}) for n in range(200)]
    lines[70] = "not JSON"
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    options = "--on-error=skip --batch-tokens=8 --threads=1 --device=cpu --keep=by"
    return "parse", tmp_path / "in.jsonl", *options.split()


def test_a_job_outlives_a_dead_process_and_has_the_bytes_of_one(
    cli, ok, command, tmp_path, monkeypatch
):
    ok(*command, "-o", tmp_path / "one.csv")
    commit, others, commits = sinks.FileSink.commit, multiprocessing.active_children(), []

    def fatal(sink):
        commit(sink)
        commits.append(sink.tally.records)
        if len(commits) == 4:
            next(one for one in multiprocessing.active_children() if one not in others).kill()

    monkeypatch.setattr(sinks.FileSink, "commit", fatal)
    shared = *command, "-o", tmp_path / "two.csv", "--processes=2"
    message = failure(cli(*shared))
    assert "process died" in message
    assert "--resume" in message
    assert 0 < commits[-1] < 200
    assert "199 documents" in ok(*shared, "--resume")[1]
    for ending in "csv", "csv.rejects.jsonl":
        one, two = (tmp_path / f"{name}.{ending}" for name in ("one", "two"))
        assert one.read_bytes() == two.read_bytes()
    assert multiprocessing.active_children() == others


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--processes=0", "1 or more"),
        ("--processes=100000", "too many"),
        ("--processes=2 --ray", "its own processes"),
        ("--processes=2 --to=brackets --least-certain", "in one process"),
    ],
)
def test_what_cannot_be_shared_is_refused(cli, options, said):
    status, _, stderr = cli("parse", "--text=Go.", *options.split())
    assert status
    assert said in stderr
