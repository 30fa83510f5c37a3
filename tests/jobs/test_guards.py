"""Nothing is written over, left out or taken in without a word."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from srlfast.jobs import inputs
from srlfast.jobs.sinks import FileSink
from support import SRLFAST, failure


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, corpus_file):
    monkeypatch.chdir(tmp_path)
    Path("d").mkdir()
    Path("d/a.txt").write_text("Mia left.")
    shutil.copy(corpus_file, "g")


@pytest.mark.parametrize(
    "command",
    [
        "convert g g --to props",
        "convert g link --to props",
        "convert hard g --to props",
        "convert c c/g.conll --to props",
        "convert g d/a.txt --documents d/a.txt --to ewt",
        "eval g --props g",
        "eval hard --pred g --props ./d/../g",
        "bench g --plot g",
        "parse d -o d/a.txt --overwrite",
        "parse d/a.txt --ray -o d --overwrite",
    ],
)
def test_no_command_writes_over_its_input(cli, command):
    os.symlink("g", "link")
    os.link("g", "hard")
    os.mkdir("c")
    os.link("g", "c/g.conll")
    before = Path("g").read_bytes()
    assert "both input and output" in failure(cli(*command.split()))
    assert (Path("g").read_bytes(), Path("d/a.txt").read_text()) == (before, "Mia left.")


def test_a_folder_with_links_hidden_files_and_earlier_output(ok):
    os.mkdir("e")
    for name in "e/b.txt", "d/.notes", "e/g.conll":
        shutil.copy("g" if "conll" in name else "d/a.txt", name)
    assert "left out files that do not end in" in ok("convert", "e", "x", "--to=ewt")[1]
    os.remove("e/g.conll")
    os.symlink("../e", "d/linked")
    os.symlink("../d", "e/back")
    for _ in range(2):
        assert (
            "hidden files and broken links: d/.notes"
            in ok("parse", "d", "-o", "d/1.jsonl", "--overwrite")[1]
        )
    stdout, stderr = ok("parse", "d")
    assert [json.loads(line)["id"] for line in stdout.splitlines()] == ["d/a.txt", "d/linked/b.txt"]
    assert "own earlier output: d/1.jsonl" in stderr


@pytest.mark.parametrize(
    ("name", "cause"), [("a.csv", 'no column "text"'), ("a.jsonl", "not valid JSON")]
)
def test_a_job_with_no_good_record_fails_and_leaves_nothing(cli, name, cause):
    Path(name).write_text("id,body\n1,Go.\n")
    assert cause in failure(cli("parse", name, "--on-error=skip", "-o", "out/o.jsonl"))
    assert os.listdir("out") == []


def test_an_input_that_is_cut_short_keeps_the_work(cli, ok, monkeypatch):
    text, commit = "".join(f"Mia sold {n} boats.\n" for n in range(1500)), FileSink.commit
    command = "parse", "a", "--from=lines", "--batch-tokens=64", "--on-error=skip", "--resume", "-o"
    Path("a").write_text(text)
    ok(*command, "whole.jsonl")
    with monkeypatch.context() as patch:
        patch.setattr(FileSink, "commit", lambda sink: (commit(sink), os.truncate("a", 20_001)))
        assert "cut short while the job ran" in failure(cli(*command, "cut.jsonl"))
    assert inputs.size_of("cut.jsonl.partial")
    Path("a").write_text(text)
    ok(*command, "cut.jsonl")
    assert Path("cut.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


def test_the_name_decides_the_format_or_there_is_a_warning(ok):
    command = "parse", "--text=Mia sold the boat.", "-o"
    ok(*command, "o.CSV.GZ")
    assert b",the boat," in gzip.decompress(Path("o.CSV.GZ").read_bytes())
    ok(*command, "o.tsv")
    assert Path("o.tsv").read_text().startswith("document\tid\t")
    assert "writing JSON lines to o.conll" in ok(*command, "o.conll")[1]
    Path("t.csv").write_text("id,text\na;=1+1;b,Mia left.\n")
    assert ',"a;=1+1;b",' in ok("parse", "t.csv", "--to=csv")[0]
    for column in "text", "sentence":
        Path("t.csv").write_text(f"id,{column}\n1,Go.\n")
        assert json.loads(ok("parse", "t.csv", "--to=allennlp")[0])["words"] == ["Go", "."]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["parse", "d", "--encoding=hex"], "unknown encoding"),
        (["info", "--model", "m" * 5000], "not a model folder"),
        (["parse", "--\x1b[2J"], "\\x1b[2J"),
        (["parse", "--to=allennlp", "--text", "a " * 60_000], "the limit is 100,000"),
        (["train", "deep.toml", "--train=g", "--dev=g", "--out=m"], "nested past the limit"),
    ],
    ids=range(5),
)
def test_one_line_and_no_traceback(cli, arguments, cause):
    Path("deep.toml").write_text("a = " + "[" * 100_000)
    assert cause in failure(cli(*arguments))


@pytest.mark.parametrize(
    "damage",
    [(b'"records": 1', b'"records": "x"'), (b"{", b"\xff"), (b'"job": {', b'"job": 1, "x": {')],
)
def test_a_damaged_journal(cli, ok, damage):
    ok("parse", "d", "-o", "o.jsonl")
    journal = Path(".o.jsonl.srlfast")
    journal.write_bytes(journal.read_bytes().replace(*damage))
    assert "is damaged" in failure(cli("parse", "d", "-o", "o.jsonl", "--resume"))


@pytest.mark.parametrize(
    ("shell", "cause"),
    [
        ("<&-", "input is closed"),
        ("d >&-", "output is closed"),
        ("-o g --overwrite <g", "both input"),
    ],
)
def test_standard_streams(shell, cause):
    done = subprocess.run(
        ["sh", "-c", f'"$@" parse {shell}', "-", *SRLFAST], capture_output=True, text=True
    )
    assert cause in failure((done.returncode, "", done.stderr))


def test_a_terminal_that_lacks_a_character():
    command = [*SRLFAST, "bench", "--sentences=50", "--repeats=1", "--device=cpu"]
    assert b"\\xb5s a sentence" in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )


def test_a_file_that_took_the_place_of_an_output_is_an_input(cli, ok):
    ok("parse", "--text=Go.", "-o", "d/b.txt")
    Path("d/b.txt").write_text("My own notes.")
    assert "both input and output" in failure(cli("parse", "d", "-o", "d/b.txt", "--overwrite"))
