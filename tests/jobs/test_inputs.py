import gzip
import json
import os
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from srlfast import Document
from support import SRLFAST, failure

ROWS = [("a1", "Zoë paid, “gladly”."), ("a2", 'He said "no"; we left.')]
CSV = 'id,text\na1,"Zoë paid, “gladly”."\na2,"He said ""no""; we left."\n'
SEMICOLONS = 'ID; Text;\na1;Zoë paid, “gladly”.;\n;;\na2; "He said ""no""; we left.";\n'
JSONL = "".join(json.dumps({"id": i, "text": t}, ensure_ascii=False) + "\n" for i, t in ROWS)


def read(stdout):
    return [(d["id"], d["text"]) for d in map(json.loads, stdout.splitlines())]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CSV.encode()),
        ("a.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", ("Quarterly notes, north\n\n" + CSV + "\n,\n").encode("utf-16")),
        ("a.CSV", ("sep=;\n" + SEMICOLONS).encode()),
        ("a.tsv", SEMICOLONS.replace('"";', '""|').replace(";", "\t").replace("|", ";").encode()),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("a.jsonl", ("\n" + JSONL + " \n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.jsonl.gz", gzip.compress(JSONL.encode("utf-16"), mtime=0)),
    ],
)
def test_files_as_people_save_them(tmp_path, cli, name, data):
    (tmp_path / name).write_bytes(data)
    assert read(cli("parse", tmp_path / name)[1]) == ROWS


def test_windows_1252_is_named_and_then_read(tmp_path, cli):
    (tmp_path / "a.csv").write_bytes(CSV.encode("cp1252"))
    assert "a.csv:2: byte 0xEB" in failure(cli("parse", tmp_path / "a.csv"))
    assert read(cli("parse", tmp_path / "a.csv", "--encoding=cp1252")[1]) == ROWS


def test_parquet_with_named_fields(tmp_path, cli):
    pq.write_table(pa.table({"key": [1, 2], "body": ["Go.", "Stop."]}), tmp_path / "a.parquet")
    assert "key, body; name one with --text-field" in failure(cli("parse", tmp_path / "a.parquet"))
    stdout = cli("parse", tmp_path / "a.parquet", "--text-field=body", "--id-field=key")[1]
    assert read(stdout) == [(1, "Go."), (2, "Stop.")]


def test_a_folder_gives_a_document_for_each_file(tmp_path, cli):
    for name in "b.txt", "a.txt", ".hidden":
        (tmp_path / name).write_text("One.\nTwo.")
    assert read(cli("parse", tmp_path)[1]) == [
        (str(tmp_path / n), "One.\nTwo.") for n in ("a.txt", "b.txt")
    ]


def test_standard_input_gives_what_python_gives(parser):
    command = [*SRLFAST, "parse", "--from=lines", "--device=cpu"]
    done = subprocess.run(command, input=b"Mia left.\n\nGo!", capture_output=True, check=True)
    found = [Document.from_dict(json.loads(line)) for line in done.stdout.splitlines()]
    assert (found, done.stderr) == (parser.parse(["Mia left.", "", "Go!"]), b"")


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "a").write_text("Mia left.\n" * 3000)
    command = [*SRLFAST, "parse", "--from=lines", tmp_path / "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdout.readline()
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.jsonl", b'{"text": "cut', "not valid JSON"),
        ("a.jsonl", b'{"text": "\xff"}', "save the file as UTF-8"),
        ("a.jsonl", b'{"text": null}', "expected a string"),
        ("a.jsonl", b'{"body": "x"}', "--text-field"),
        ("a.jsonl", b"[" * 100_000, "not valid JSON"),
        ("a.csv", b"a3,one, two", "3 cells under 2"),
        ("a.csv", b'a3,"one" two', "not valid CSV"),
        ("a.csv", b'a3,"never closed', "not valid CSV"),
        ("a.csv", b"a3,one,", "3 cells under 2"),
    ],
    ids=range(9),
)
def test_a_bad_record_stops_the_job_or_is_set_aside(tmp_path, cli, name, bad, cause):
    *before, last = (CSV if name == "a.csv" else "\n" + JSONL).encode().splitlines()
    path, out = tmp_path / name, tmp_path / "out.jsonl"
    path.write_bytes(b"\n".join([*before, bad, last]))
    result = cli("parse", path)
    assert f"{path}:3: " in failure(result)
    assert read(result[1]) == ROWS[:1]
    assert cause in failure(cli("parse", path, "-o", out))
    assert not out.exists()
    assert "1 rejected" in cli("parse", path, "-o", out, "--on-error=skip", "--resume")[2]
    assert read(out.read_text()) == ROWS
    rejected = json.loads((tmp_path / "out.jsonl.rejects.jsonl").read_text())
    assert (rejected["file"], rejected["line"]) == (str(path), 3)
    assert cause in rejected["reason"]


def test_shards_divide_the_input(tmp_path, cli):
    lines = [f"Line {n}." for n in range(9)]
    (tmp_path / "a").write_text("\n".join(lines))
    for shard in range(3):
        stdout = cli("parse", tmp_path / "a", "--from=lines", f"--shard={shard}/3")[1]
        assert [text for _, text in read(stdout)] == lines[shard::3]
    assert "0 to N - 1" in failure(cli("parse", tmp_path / "a", "--shard=3/3"))


def test_quotes_in_unquoted_tsv_are_text(tmp_path, cli):
    rows = [("1", '"Go," she said.'), ("2", '"We won'), ("3", 'It was 5"')]
    (tmp_path / "a.tsv").write_text("".join(f"{i}\t{t}\n" for i, t in [("id", "text"), *rows]))
    assert read(cli("parse", tmp_path / "a.tsv")[1]) == rows


def test_fields_are_never_guessed_or_ignored(tmp_path, cli):
    for name in "a.csv", "a.data":
        (tmp_path / name).write_text("id,type,body\n1,text,Mia left.\n2,link,Bob ran.\n")
    assert 'no column "text"' in failure(cli("parse", tmp_path / "a.csv"))
    assert "--from" in failure(cli("parse", tmp_path / "a.data", "--text-field=body"))


def test_a_damaged_file_is_one_reject(tmp_path, cli):
    (tmp_path / "1.jsonl.gz").write_bytes(gzip.compress(JSONL.encode(), mtime=0)[:30])
    (tmp_path / "2.jsonl").write_text(JSONL)
    command = "parse", tmp_path, "-o", tmp_path / "out.jsonl"
    assert "cut short" in failure(cli(*command))
    assert "1 rejected" in cli(*command, "--on-error=skip", "--resume")[2]
    assert read((tmp_path / "out.jsonl").read_text()) == ROWS


def test_rejects_never_take_the_place_of_something_else(tmp_path, cli):
    (tmp_path / "a").write_text("Go.")
    os.mkfifo(tmp_path / "fifo")
    for name in "a", "fifo":
        options = "-o", tmp_path / "out", "--overwrite", "--rejects", tmp_path / name
        assert name in failure(cli("parse", tmp_path / "a", *options))
        assert (tmp_path / name).exists()
