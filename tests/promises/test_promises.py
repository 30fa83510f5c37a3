"""Programs written for a release keep working, and what it stored still opens.

`record.py` wrote the directory `0.1.0` with commit 0c183f6, and `0.2.0` with commit 14dced6.
"""

import csv
import json
import pickle
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import record
from safetensors.numpy import load_file

from srlfast import Document, Parser, store
from srlfast.parser import pipeline_of
from srlfast.training.checkpoint import Checkpoint
from support import failure, structure

GOOD_RECORDS = [at for at in range(12) if at not in (1, 10)]
WIDENED = "train --train", "train --teacher"  # these now take several values
# Required again: the recipe can no longer follow --train. CHANGELOG.md has the upgrade step.
REQUIRED_AGAIN = "train recipe"

since_0_2_0 = pytest.mark.parametrize("release_directory", ["0.2.0"], indirect=True)


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release_directory(request):
    return Path(__file__).with_name(request.param)


@pytest.fixture
def surface(release_directory):
    return json.loads((release_directory / "surface.json").read_text())


@pytest.fixture
def results(release_directory):
    return json.loads((release_directory / "results.json").read_text())


@pytest.fixture
def stored(release_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release_directory, tmp_path / "stored"))


def holds(now, then):
    """Whether `now` has all that `then` had. It may have gained fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then, abs=0.02) if isinstance(then, float) else then)


def test_every_released_call_still_fits(surface):
    signatures = record.signatures()
    for name, before in surface.items():
        if ":" in name:
            now = signatures[name]
            in_order = [p for p in before if p[1] == "POSITIONAL_OR_KEYWORD"]
            assert now[: len(in_order)] == in_order, name
            assert all(p in now for p in before), name
            assert all(p[2] or p[1].startswith("VAR") for p in now if p not in before), name


def test_every_released_flag_still_works(surface):
    flags = record.flags()
    for name, before in surface.items():
        if ":" not in name:
            now = flags[name]
            assert now["default"] == before["default"], name
            assert now["nargs"] == before["nargs"] or name in (*WIDENED, REQUIRED_AGAIN), name
            assert now["choices"] is None or set(before["choices"]) <= set(now["choices"]), name
    commands = {name.split()[0] for name in surface}
    required = [n for n, flag in flags.items() if flag["required"] and n.split()[0] in commands]
    assert all(surface[name]["required"] for name in required if name != REQUIRED_AGAIN)


def test_pickled_and_json_results(release_directory, results):
    documents = pickle.loads((release_directory / "documents.pickle").read_bytes())
    assert documents == list(map(Document.from_dict, results["built-in"]))
    assert holds([document.to_dict() for document in documents], results["built-in"])
    records = documents[0].to_records()
    assert holds(records, results["records"])
    assert list(records[0])[: len(results["records"][0])] == list(results["records"][0])


@since_0_2_0
def test_pickled_events_keep_every_field(release_directory, results):
    events = pickle.loads((release_directory / "events.pickle").read_bytes())
    # `asdict` reads every current field, so it fails on a slot that the pickle leaves unset.
    actual = json.loads(json.dumps(list(map(asdict, events))))
    assert holds(actual, results["events"])
    assert list(actual[0])[: len(results["events"][0])] == list(results["events"][0])


@since_0_2_0
def test_stored_documents_give_the_same_events(results):
    documents = map(Document.from_dict, results["built-in"])
    events = [asdict(event) for document in documents for event in document.events()]
    assert holds(json.loads(json.dumps(events)), results["events"])


def test_a_pickled_parser_keeps_its_options(release_directory):
    parser = pickle.loads((release_directory / "parser.pickle").read_bytes())
    expected = Parser.load("fast-en", device="cpu", threads=1, min_score=0.25, kinds=["verb"])
    assert pipeline_of(parser).options == pipeline_of(expected).options
    assert parser.parse(record.TEXTS) == expected.parse(record.TEXTS)


@since_0_2_0
def test_a_pickled_parser_keeps_its_built_in_model(release_directory):
    parser = pickle.loads((release_directory / "tiny-parser.pickle").read_bytes())
    assert pipeline_of(parser).folder.path == store.read_model("tiny-en").path


@pytest.mark.parametrize(
    ("name", "backend"),
    [("words", "auto"), ("words", "onnx"), ("words", "torch"), ("spans", "auto")],
)
def test_a_model_folder_gives_the_frames_that_it_gave(release_directory, results, name, backend):
    documents = Parser.load(release_directory / name, device="cpu", backend=backend).parse(
        record.TEXTS
    )
    assert documents[0].sentences[0].frames[0].arguments
    assert holds([document.to_dict() for document in documents], results[name])


def assert_resumes_like_the_release(ok, command, output_name):
    _, stderr = ok(*command)
    assert "resuming at step 6" in stderr
    expected = json.loads(Path(f"{output_name}-finished.json").read_text())["about"]["training"]
    actual = store.read_model(output_name).about["training"]
    assert holds(actual["settings"], expected["settings"])
    assert actual["model_labelled_sentences"] == expected["model_labelled_sentences"] > 0
    actual_losses, expected_losses = (
        [epoch["loss"] for epoch in training["stages"]["model"]["history"]]
        for training in (actual, expected)
    )
    assert actual_losses == pytest.approx(expected_losses, rel=0.02)


@pytest.mark.parametrize("output_exists", [False, True])
def test_a_checkpoint_goes_on_with_its_teacher_labels(stored, ok, output_exists):
    if output_exists:  # the releases trained onto an existing model without --overwrite
        shutil.copytree("spans", "student")
    assert_resumes_like_the_release(ok, [*record.STUDENT, "--labels=student.labels"], "student")


@since_0_2_0
def test_a_muon_checkpoint_resumes_to_the_same_weights(stored, ok):
    assert_resumes_like_the_release(ok, record.MUON_RUN, "tuned")
    actual, expected = map(load_file, ["tuned/weights.safetensors", "tuned-finished.safetensors"])
    matrix_names = [name for name in expected if name.endswith("dense.weight")]
    assert matrix_names
    for name in matrix_names:
        np.testing.assert_allclose(actual[name], expected[name], atol=2e-6, err_msg=name)


@since_0_2_0
def test_a_checkpoint_with_removed_settings_resumes_with_its_command(stored, cli, ok, monkeypatch):
    cues = Path("cues.txt").read_text()
    Path("cues.txt").write_text("chase.01 ball")
    assert "another recipe or corpus" in cli(*record.REMOVED_RUN)[2]
    Path("cues.txt").write_text(cues)
    stored_weights, restored_weights = load_file("removed.checkpoint/model.safetensors"), {}
    restore = Checkpoint.restore

    def record_weights(checkpoint):
        is_restored = restore(checkpoint)
        restored_weights.update(checkpoint.trained_weights())
        return is_restored

    monkeypatch.setattr(Checkpoint, "restore", record_weights)
    _, stderr = ok(*record.REMOVED_RUN)
    assert restored_weights
    for name, weight in restored_weights.items():
        np.testing.assert_array_equal(weight, stored_weights[f"weights/{name}"], name)
    assert "train.row_weight, train.sense_cues: removed, and ignored" in " ".join(stderr.split())
    assert "resuming at step 6" in stderr
    assert len(store.read_model("removed").about["training"]["stages"]["model"]["history"]) == 3


@since_0_2_0
def test_a_killed_event_job_resumes_with_its_columns(stored, ok):
    command = *record.JOB, *record.KILLED["events.csv"]
    committed_size = json.loads(Path(".events.csv.srlfast").read_text())["tally"]["output_bytes"]
    committed = Path("events.csv.partial").read_bytes()[:committed_size]
    ok(*command, "-o", "events.csv", "--resume")
    assert Path("events.csv").read_bytes().startswith(committed)
    with open("events.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert {len(row) for row in rows} == {len(header)}
    assert sorted({int(row[header.index("input_id")]) for row in rows}) == GOOD_RECORDS


@pytest.mark.parametrize("release_directory", ["0.1.0"], indirect=True)
def test_an_onnx_job_resumes_without_onnxruntime_only_when_told(stored, cli, ok, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    command = *record.JOB, *record.KILLED["own.jsonl"], "-o", "own.jsonl", "--resume"
    assert "add --allow-model-change" in failure(cli(*command))
    ok(*command, "--allow-model-change")
    lines = Path("own.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == GOOD_RECORDS


@pytest.mark.parametrize("out", ["own.jsonl", "own.parquet"])
def test_a_killed_job_goes_on(stored, results, ok, out):
    ok(*record.JOB, *record.KILLED[out], "-o", out, "--resume")
    if out.endswith("parquet"):
        rows = pq.read_table(out).to_pylist()
    else:
        rows = list(map(json.loads, Path(out).read_text().splitlines()))
    assert [int(row["id"]) for row in rows] == GOOD_RECORDS
    for row in rows:
        sides = row, results["words"][int(row["id"]) % 2]
        now, then = (list(map(structure, Document.from_dict(side).sentences)) for side in sides)
        assert now == then
    assert len(Path(f"{out}.rejects.jsonl").read_text().splitlines()) == 2


def test_a_job_of_another_built_in_model_goes_on_only_when_told(stored, cli, ok, monkeypatch):
    monkeypatch.setattr(store, "BUILT_IN", Path("words").absolute())  # as after an upgrade
    command, journal = [*record.JOB, "-o", "built-in.csv"], Path(".built-in.csv.srlfast")
    before = json.loads(journal.read_text())
    kept = Path("built-in.csv.partial").read_bytes()[: before["tally"]["output_bytes"]]
    assert "add --allow-model-change" in failure(cli(*command, "--resume"))
    assert "give --resume too" in failure(cli(*command, "--allow-model-change"))
    command += "--resume", "--allow-model-change"
    assert "options changed" in failure(cli(*command, "--min-score=0.5"))
    assert json.loads(journal.read_text()) == before

    for _ in range(2):  # the second finds it finished, and still says so
        assert "the model changed after 4 documents" in ok(*command)[1]
    (change,) = json.loads(journal.read_text())["model_changes"]
    assert (change["after_records"], change["after_documents"]) == (5, 4)
    assert change["before"]["model"] == before["job"]["model"] != change["after"]["model"]
    assert Path("built-in.csv").read_bytes().startswith(kept)
    with open("built-in.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert sorted({int(row[0]) for row in rows}) == GOOD_RECORDS
    assert {len(row) for row in rows} == {len(header)}
