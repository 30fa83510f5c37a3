"""No command replaces an output without --overwrite, and a replaced output keeps its mode."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from srlfast import store
from srlfast.jobs.sinks import FileSink
from srlfast.training.trainer import Trainer
from support import ROOT, failure, tiny_settings

FIXTURES = ROOT / "tests/promises/0.2.0"
TRAIN = "train", "word-graph-lstm", "--train=gold", "--dev=gold", "--out=own", "--device=cpu"
TRAIN += *tiny_settings("word-graph-lstm"), "--epochs=2", "--set=train.checkpoint_seconds=0"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, corpus_file):
    monkeypatch.chdir(tmp_path)
    shutil.copy(corpus_file, "gold")
    Path("records.jsonl").write_text('{"text": "Mia left."}\nnot JSON\n')


def get_mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def read_tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_refused(cli, *command):
    expected = read_tree()
    assert "pass --overwrite" in failure(cli(*command))
    assert read_tree() == expected


@pytest.mark.parametrize(
    ("command", "output_name"),
    [
        ("convert gold out.props --to=props", "out.props"),
        ("eval gold --pred=gold --props=out.props", "out.props"),
        ("eval gold --pred=gold --plot=out.svg", "out.svg"),
        ("bench --sentences=50 --repeats=1 --model=tiny-en --plot=out.svg", "out.svg"),
        ("parse --text=Go. -o out.jsonl", "out.jsonl"),
        ("parse --text=Go. -o out.parquet", "out.parquet"),
        ("parse records.jsonl --on-error=skip -o out.csv --rejects=bad.jsonl", "bad.jsonl"),
    ],
)
def test_a_file_is_replaced_only_with_overwrite_and_keeps_its_mode(cli, ok, command, output_name):
    Path(output_name).write_text("user data")
    os.chmod(output_name, 0o600)
    assert_refused(cli, *command.split())
    ok(*command.split(), "--overwrite")
    assert Path(output_name).read_bytes() not in (b"", b"user data")
    assert get_mode(output_name) == 0o600


@pytest.mark.parametrize("mode", [0o400, 0o640, 0o666, 0o755], ids=oct)
@pytest.mark.parametrize("command", ["convert gold --to=props", "parse --text=Go. --to=csv -o"])
def test_overwrite_through_a_symlink_keeps_the_link_and_any_mode(cli, ok, command, mode):
    Path("target").write_text("user data")
    os.chmod("target", mode)
    os.symlink("target", "link")
    assert_refused(cli, *command.split(), "link")
    ok(*command.split(), "link", "--overwrite")
    assert Path("link").is_symlink()
    assert Path("target").read_text() != "user data"
    assert get_mode("target") == mode


def test_an_unfinished_job_is_as_private_as_the_file_that_it_replaces(cli, monkeypatch):
    def interrupt(sink):
        raise KeyboardInterrupt

    Path("out.jsonl").touch(0o600)
    monkeypatch.setattr(FileSink, "finish", interrupt)
    assert cli("parse", "--text=Go.", "-o", "out.jsonl", "--overwrite")[0] == 130
    assert get_mode("out.jsonl.partial") == 0o600


def test_a_named_pipe_is_written_to_and_not_replaced(ok):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        ok("convert", "gold", "pipe", "--to=ewt")
        assert reader.read() == Path("gold").read_bytes()
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("existing_name", ["own", ".own.previous"])
@pytest.mark.parametrize(
    "command",
    [("export", "--out=own"), ("export", FIXTURES / "words", "--out=own"), TRAIN],
    ids=["export-default", "export", "train"],
)
def test_a_model_is_not_replaced_without_overwrite(cli, command, existing_name):
    """A replacement that was killed between its two renames leaves the model in `.own.previous`."""
    shutil.copytree(FIXTURES / "spans", existing_name)
    assert_refused(cli, *command)


def test_fine_tuning_in_place_needs_overwrite(cli):
    shutil.copytree(FIXTURES / "base", "own")
    assert_refused(cli, "train", "fast-en", "--init=own", "--train=gold", "--out=own")


@pytest.mark.parametrize(
    "command", [("export", FIXTURES / "words", "--out=own"), TRAIN], ids=["export", "train"]
)
def test_overwrite_replaces_a_model_and_keeps_its_modes(ok, command):
    shutil.copytree(FIXTURES / "spans", "own")
    os.chmod("own", 0o750)
    os.chmod(f"own/{store.WEIGHTS}", 0o600)
    ok(*command, "--overwrite")
    assert store.read_model("own").spec.settings.graph.family == "words"
    assert (get_mode("own"), get_mode(f"own/{store.WEIGHTS}")) == (0o750, 0o600)


def test_an_empty_directory_and_export_in_place_need_no_overwrite(ok):
    os.mkdir("own")
    ok("export", FIXTURES / "words", "--out=own")
    ok("export", "own", "--out=./own/")
    assert store.read_model("own").files == store.read_model(FIXTURES / "words").files


def test_a_model_written_during_training_is_not_replaced(cli, ok, monkeypatch):
    fit = Trainer.fit

    def fit_and_write_model(*arguments):
        shutil.copytree(FIXTURES / "spans", "own")
        return fit(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "fit", fit_and_write_model)
        status, _, stderr = cli(*TRAIN)
    assert status == 1
    assert "pass --overwrite" in stderr
    assert store.read_model("own").spec.settings.graph.family == "spans"
    assert_refused(cli, *TRAIN)
    assert "resuming" in ok(*TRAIN, "--overwrite")[1]
    assert store.read_model("own").spec.settings.graph.family == "words"
